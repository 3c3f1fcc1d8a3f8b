"""Reads the verb and hands over to it."""

import sys
from collections.abc import Callable
from pathlib import Path

from development import demo, gpu_check, libraries, lint, matrix, testing
from development.builds import build, configure
from development.environments import variables
from development.places import BUILD, PYTHON, ROOT
from development.shell import Failure, status

Verb = Callable[[list[str]], int]
_OWN_HELP = "[--help] ..."


def _build(targets: list[str]) -> int:
    configure()
    build(BUILD, *targets)
    return 0


def _script(path: str, *targets: str) -> Verb:
    """A verb that builds targets, then runs one of the project's scripts in the environment."""

    def verb(arguments: list[str]) -> int:
        _build(list(targets))
        env = {**variables(), "PYTHONPATH": str(ROOT / "tools")}
        return status(PYTHON, ROOT / path, *arguments, env=env, cwd=Path.cwd())

    return verb


def _soak(arguments: list[str]) -> int:
    _build(["glassheap_soak"])
    return status(BUILD / "bin/glassheap_soak", *arguments)


# Each verb's arguments, what it does, and its function.
VERBS: dict[str, tuple[str, str, Verb]] = {
    "demo": ("", "run the demo, on a GPU or else on the simulated device", demo.main),
    "test": (
        f"[{'|'.join(testing.STAGES)}]...",
        "run the tests (default: all but slow)",
        testing.main,
    ),
    "lint": ("[PATH]...", "check format, lint, types, locking and layers", lint.main),
    "build": ("[TARGET]...", "only set up and build", _build),
    "libraries": ("", "only download the C++ libraries that CMake needs", libraries.main),
    "bench": (_OWN_HELP, "run the benchmarks", _script("bench/run.py", "all")),
    "fuzz": (_OWN_HELP, "fuzz the parsers", _script("tests/fuzz/run.py", "glassheap_product")),
    "soak": ("[OPERATIONS [SEED]]", "run the model test for long", _soak),
    "mutate": (
        "[NAME]...",
        "break each safety rule, and see a test catch it",
        _script("tests/mutations/run.py", "model_test", "heap_test"),
    ),
    "gpu-check": (_OWN_HELP, "check on a real GPU, or pack for one", gpu_check.main),
    "matrix": (f"[{'|'.join(matrix.VERSIONS)}]...", "test other PyTorch versions", matrix.main),
}


def _usage() -> str:
    rows = [f"  {f'{verb} {given}':48}{what}" for verb, (given, what, _) in VERBS.items()]
    heading = "Usage: tools/dev VERB. Each verb first sets up .venv/ and .build/ if needed.\n"
    return "\n".join([heading, *rows])


def main(arguments: list[str]) -> int | str:
    if not arguments or arguments[0] not in VERBS:
        if arguments in (["--help"], ["-h"], ["help"]):
            print(_usage())
            return 0
        return _usage()
    verb, *rest = arguments
    given, _, function = VERBS[verb]
    if {"--help", "-h"} & set(rest) and given != _OWN_HELP:
        print(_usage())
        return 0
    try:
        return function(rest)
    except Failure as failure:
        return f"tools/dev: {failure}"
    except KeyboardInterrupt:
        return 130


sys.exit(main(sys.argv[1:]))
