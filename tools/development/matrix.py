"""tools/dev matrix."""

from development.builds import build, configure
from development.environments import version_environment
from development.places import ROOT
from development.shell import Failure
from development.system import set_up_toolchain
from development.tally import Tally, pytest, run_stages

# PyTorch and Python: one build for each minor release of PyTorch, and each Python at least once.
# PyPI's 2.10 is built for CUDA 12, and the later ones for CUDA 13.
VERSIONS = {
    "newest": ("2.16.0", "3.14"),
    "oldest": ("2.10.0", "3.11"),
    "2.13": ("2.13.0", "3.13"),
    "2.12": ("2.12.1", "3.12"),
    "2.14": ("2.14.1", "3.13"),
    "2.15": ("2.15.0", "3.14"),
    "pinned": ("2.11.0", "3.12"),
}
# The suites that depend on the internals of either, and the targets that they need.
SUITES = ["tests/contract", "tests/cases", "tests/holders"]
TARGETS = ["glassheap_contract", "cpp_cases", "unknown_python_module"]


def _check(name: str) -> Tally:
    torch, python = VERSIONS.get(name) or name.partition(":")[::2]
    if not python:
        raise Failure(f"{name} is not one of {', '.join(VERSIONS)}, nor of the form 2.13.0:3.13")
    environment = version_environment(torch, python)
    folder, interpreter = ROOT / f".build-{environment.name}", environment / "bin" / "python"
    # The versions share the objects that include no header of either.
    configure(folder, "-DGLASSHEAP_BENCHMARKS=OFF", python=interpreter, any_folder=True)
    build(folder, *TARGETS)
    return pytest(folder, *SUITES, python=interpreter)


def main(names: list[str]) -> int:
    set_up_toolchain()
    return run_stages(names or VERSIONS, _check)
