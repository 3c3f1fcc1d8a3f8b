"""tools/dev demo."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from development import libraries
from development.builds import build, configure, generate
from development.environments import set_up_torch
from development.places import BUILD, PYTHON, ROOT
from development.shell import announce, status
from development.system import has_gpu, set_up_toolchain

FOLDER = ROOT / ".build-demo"
_OPTIONS = [
    "-DGLASSHEAP_DEMO_ONLY=ON",
    "-DGLASSHEAP_TESTS=OFF",
    "-DCMAKE_CXX_FLAGS_RELEASE=-DNDEBUG",
]


def build_demo(env: dict[str, str] | None = None) -> None:
    """Builds only what the demo runs, and unoptimised, which takes a fraction of the time."""
    set_up_toolchain()
    with ThreadPoolExecutor() as pool:
        torch = pool.submit(set_up_torch)
        libraries.fetch_missing()
        if not (FOLDER / "build.ninja").exists():
            announce("Demo, step 1 of 3: what needs no PyTorch, while that is being installed")
            generate(FOLDER, *_OPTIONS, "-DCMAKE_DISABLE_FIND_PACKAGE_Python=ON", env=env)
            build(FOLDER, "glassheap_views")
        torch.result()
    announce("Demo, step 2 of 3: the allocator, the simulated device and the demo")
    python = [f"-DPython_EXECUTABLE={PYTHON}", "-DCMAKE_DISABLE_FIND_PACKAGE_Python=OFF"]
    generate(FOLDER, *_OPTIONS, *python, env=env)
    build(FOLDER, "glassheap_demo")


def _command(folder: Path) -> Path:
    return folder / "glassheap/bin/glassheap"


def main(arguments: list[str]) -> int:
    # Where the full build has been made, bringing it up to date is quicker.
    folder = BUILD if _command(BUILD).exists() else FOLDER
    if folder == BUILD:
        configure()
        build(BUILD, "glassheap_demo")
    else:
        build_demo()
        announce("Demo, step 3 of 3: running it")
    options = ["--out", str(folder / "demo-dumps")]
    if not has_gpu():
        announce("No GPU with a driver for CUDA 13 was found: running on the simulated device")
        options += ["--simulate", "1GiB"]
    code = status(
        _command(folder), "run", *options, "--", folder / "bin/glassheap_demo", *arguments
    )
    if folder == FOLDER:
        print(
            f"\nThe command of this quick build is {os.path.relpath(_command(folder))}.\n"
            "It has no Python module and no `replay`. To get all of Glassheap in .venv/, run\n"
            "  tools/dev build glassheap_product",
            file=sys.stderr,
        )
    return code
