"""Breaks the heap in one way after another, and says which test caught each.

usage: run.py [TEXT...]    only the mutations whose name contains one of them

Each mutated file is compiled in a scratch folder and linked ahead of the heap's library, so neither
the source nor the built files change. model_test and heap_test must have been built, with Ninja.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from mutations import MUTATIONS, Mutation

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GLASSHEAP_BUILD", ROOT / ".build"))
# The quick tests first. Those that sabotage the driver are left out: they expect to fail.
SUITES = (
    ("model_test", "*Rule*:Regression.*-*Fails*:*NotEnough*"),
    ("heap_test", "*"),
    ("model_test", "Model.*"),
)
# Not time by the clock, which on a busy machine would count a slow pass as a catch. A thread that
# waits for the heap's lock keeps looking at it, so a deadlock uses this up too.
CPU_SECONDS = 30


def with_option(command: list[str], option: str, value: Path) -> list[str]:
    at = command.index(option) + 1
    return [*command[:at], str(value), *command[at + 1 :]]


def mutated_source(mutation: Mutation) -> str:
    source = (ROOT / "allocator" / mutation.file).read_text()
    pattern = r"\s*".join(re.escape(word) for word in mutation.old.split())
    text, count = re.subn(pattern, lambda _: mutation.new, source)
    if count != 1:
        raise LookupError(f"{mutation.name}: its text occurs {count} times in {mutation.file}")
    return text


def link_command(program: str) -> list[str]:
    ninja = ["ninja", "-C", str(BUILD), "-t", "commands", "-s", f"bin/{program}"]
    line = subprocess.run(ninja, check=True, capture_output=True, text=True).stdout
    line = line.replace("\\$", "$")  # shlex leaves that escape in, and it would spoil $ORIGIN.
    return next(shlex.split(part) for part in line.split(" && ") if " -o " in part)


def build_mutants(mutation: Mutation, folder: Path) -> None:
    source, compiled = folder / "mutant.cc", folder / "mutant.o"
    source.write_text(mutated_source(mutation))
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    entry = next(e for e in entries if e["file"].endswith(f"/allocator/{mutation.file}"))
    command = with_option(with_option(shlex.split(entry["command"]), "-c", source), "-o", compiled)
    subprocess.run([*command, "-O0", "-w"], cwd=entry["directory"], check=True)
    for program in dict(SUITES):
        linker, *arguments = with_option(link_command(program), "-o", folder / program)
        subprocess.run([linker, compiled, *arguments], cwd=BUILD, check=True)


def catcher(folder: Path) -> str | None:
    """The first test, of the programs in `folder`, that fails, crashes or hangs."""
    for program, suite in SUITES:
        limited = ["prlimit", f"--cpu={CPU_SECONDS}", "--core=0", str(folder / program)]
        command = [*limited, f"--gtest_filter={suite}", "--gtest_fail_fast"]
        result = subprocess.run(command, capture_output=True, check=False)
        if result.returncode == 0:
            continue
        how = " (crashes or hangs)" if result.returncode < 0 else ""
        text = result.stdout.decode(errors="replace")
        if "[ RUN" not in text:
            raise RuntimeError(f"{program} did not start")
        failed = re.findall(r"\[  FAILED  \] ([\w./]+)", text)
        name = failed[0] if failed else re.findall(r"\[ RUN      \] (\S+)", text)[-1]
        reason = re.search(r'"(seed \d+, step [^"]*)"', text)
        return f"{name}{how}" + (f": {reason[1]}" if reason else "")
    return None


def main() -> int:
    wanted = sys.argv[1:] or [""]
    chosen = [mutation for mutation in MUTATIONS if any(text in mutation.name for text in wanted)]
    if not chosen:
        sys.exit(f"no mutation's name contains any of {wanted}")
    if failing := catcher(BUILD / "bin"):
        sys.exit(f"{failing} fails with no mutation")
    caught = 0
    for mutation in chosen:
        # Beside bin/, since the program finds the simulated device relative to itself.
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:
            build_mutants(mutation, Path(folder))
            test = catcher(Path(folder))
        caught += test is not None
        print(f"{mutation.name}\n    {test or 'NOT CAUGHT'}", flush=True)
    print(f"{caught} of {len(chosen)} mutations were caught")
    return 0 if caught == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
