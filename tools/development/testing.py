"""tools/dev test."""

import functools
from collections.abc import Callable

from development import demo
from development.builds import build, ccache_variables, configure
from development.environments import set_up
from development.places import BUILD, ROOT
from development.shell import Failure, capture
from development.system import optional_program
from development.tally import Tally, ctest, pytest, run_stages


def _cpp() -> Tally:
    configure()
    build()
    return ctest(BUILD)


def _sanitized(sanitizers: str, label: str, tests: str = "*") -> Tally:
    folder = ROOT / f".build-{sanitizers.partition(',')[0]}"
    options = [f"-DGLASSHEAP_SANITIZE={sanitizers}", "-DCMAKE_CXX_FLAGS_RELEASE=-O1"]
    configure(folder, *options, "-DGLASSHEAP_BENCHMARKS=OFF", any_folder=True)
    build(folder, f"glassheap_{label}_tests")
    # Older sanitizer runtimes cannot start under the address randomisation of newer kernels.
    fixed_addresses = ["setarch", "--addr-no-randomize"]
    launcher = fixed_addresses if capture(*fixed_addresses, "true")[0] == 0 else []
    env = {
        "UBSAN_OPTIONS": "print_stacktrace=1",
        "TSAN_OPTIONS": f"suppressions='{ROOT}/tests/threads/suppressions.txt'",
        "GTEST_FILTER": tests,
    }
    return ctest(folder, "-L", label, launcher=launcher, env=env)


def _python(*options: str) -> Tally:
    configure()
    build()
    optional_program("chromium")  # For the HTML page's tests.
    return pytest(BUILD, "--durations=10", *options)


def _demo() -> Tally:
    set_up()
    # The demo itself builds without ccache, which only slows a first build down.
    demo.build_demo(ccache_variables())
    return pytest(demo.FOLDER, "tests/demo")


STAGES: dict[str, Callable[[], Tally]] = {
    "cpp": _cpp,
    # The model has one thread, and would take minutes here.
    "thread": functools.partial(_sanitized, "thread", "threaded", "-Model*"),
    "address": functools.partial(_sanitized, "address,undefined", "core"),
    "python": _python,
    "demo": _demo,
    "slow": functools.partial(_python, "-m", "slow"),
}
_USUAL = [stage for stage in STAGES if stage != "slow"]


def main(stages: list[str]) -> int:
    if unknown := set(stages) - set(STAGES):
        raise Failure(f"no stage is called {min(unknown)}; there are {', '.join(STAGES)}")
    return run_stages(stages or _USUAL, lambda stage: STAGES[stage]())
