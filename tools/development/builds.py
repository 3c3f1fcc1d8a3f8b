"""Configures and builds with CMake."""

import os
import shutil
from pathlib import Path

from development import libraries
from development.environments import set_up
from development.places import BUILD, CACHE, PYTHON, ROOT
from development.shell import CORES, announce, output, run
from development.system import optional_program


def _ccache_launcher(base: Path, any_folder: bool) -> str:
    ccache = optional_program("ccache")
    if not ccache:
        return ""
    settings = [
        f"CCACHE_DIR={os.environ.get('CCACHE_DIR', CACHE / 'ccache')}",
        f"CCACHE_BASEDIR={base}",
        # Linking a header into a new environment makes it look as if it had just changed. Without
        # the other two, nothing that uses a precompiled header is cached.
        "CCACHE_SLOPPINESS=include_file_ctime,pch_defines,time_macros",
        # Otherwise debug information, which sites are read from, always names this checkout.
        *(["CCACHE_NOHASHDIR=1"] if any_folder else []),
    ]
    return ";".join(["env", *settings, ccache])


def ccache_variables(base: Path = ROOT, any_folder: bool = False) -> dict[str, str]:
    """Makes CMake compile through ccache, which shares objects between copies of `base`."""
    launcher = _ccache_launcher(base, any_folder)
    return {f"CMAKE_{language}_COMPILER_LAUNCHER": launcher for language in ("C", "CXX")}


def generate(folder: Path, *options: str, env: dict[str, str] | None = None) -> None:
    """Runs CMake's configure step."""
    announce(f"Configuring {folder.name}")
    env = dict(env or {})
    if shutil.which("ld.lld"):
        env["LDFLAGS"] = f"-fuse-ld=lld {os.environ.get('LDFLAGS', '')}"
    output("cmake", "-S", ROOT, "-B", folder, "-GNinja", *options, env=env)


def configure(
    folder: Path = BUILD, *options: str, python: Path = PYTHON, any_folder: bool = False
) -> None:
    """Configures a build folder once. `any_folder` accepts objects compiled in other checkouts."""
    if python == PYTHON:
        set_up()
    libraries.fetch_missing()
    if not any((folder / name).exists() for name in ("build.ninja", "Makefile")):
        env = ccache_variables(ROOT, any_folder)
        generate(folder, f"-DPython_EXECUTABLE={python}", *options, env=env)


def build(folder: Path = BUILD, *targets: str) -> None:
    announce(f"Building {', '.join(targets) or 'everything'} in {folder.name}")
    options = ["--parallel", str(CORES), "--target", *(targets or ["all"])]
    progress = os.environ.get("NINJA_STATUS", "[%f/%t, %e s] ")
    run("cmake", "--build", folder, *options, env={"NINJA_STATUS": progress})
