"""That the benchmarks run, and report what they measure. No time is judged here."""

import shutil
import sys
import xml.etree.ElementTree as ET

import pytest

from support import BUILD, REPOSITORY, execute, program, run, run_python

MIB = 2**20


@pytest.fixture
def checkout(tmp_path):
    """A copy of the benchmarks and their page, which they may rewrite."""
    shutil.copytree(REPOSITORY / "bench", tmp_path / "bench")
    (tmp_path / "docs").mkdir()
    shutil.copy(REPOSITORY / "docs" / "performance.md", tmp_path / "docs")
    return tmp_path


def bench(checkout, *arguments):
    env = {"GLASSHEAP_BUILD": BUILD}
    # The section `card` takes minutes, and other slow tests compile beside it.
    return execute(sys.executable, checkout / "bench" / "run.py", *arguments, env=env, timeout=1200)


def test_sections_rewrite_their_own_tables_and_name_a_missed_target(checkout):
    traces = checkout / "traces"
    traces.mkdir()
    (traces / "whole.csv").write_text(f"a,0,{640 * MIB},0\nf,0\n" * 4)
    (traces / "tiny.csv").write_text(f"a,0,{MIB},0\n")  # No driver maps less than 2 MiB.
    page = checkout / "docs" / "performance.md"
    end = "<!-- bench: end of memory -->"
    rest = page.read_text().partition(end)[2]

    result = bench(checkout, "card", "memory", "--no-own", "--traces", traces).ok()
    printed = result.stdout
    assert "by recorded traces | at most 1.015 | 2.000 (tiny†) | not on tiny† |" in printed
    assert "| capacity needed by large traces | at most 1.01 | 1.000 | yes |" in printed
    assert "| whole† | 0.62 | 1.000 | 1.000 | 1.000 | 1.000 | 1.000 | 1.000 |" in printed
    assert "| whole†, large | 60.00 |" in printed
    assert "tiny.csv cannot be scaled" in result.stderr
    assert " (212 ms) |\n" in printed  # Expandable segments: 3,072 pages at 69 microseconds.
    assert page.read_text().endswith(printed[printed.rindex("On the simulated") :] + end + rest)
    assert str(checkout) not in printed
    assert "tiny†" in ET.parse(page.with_suffix(".svg")).getroot().itertext()


def test_a_loop_reports_the_devices_counts_or_that_it_did_not_fit():
    loops = REPOSITORY / "bench" / "programs" / "card_loops.py"
    result = run_python(loops, "empty_cache", simulate="80GiB", allocator="native").json()
    # Each of a step's 48 blocks is a segment, allocated and freed.
    assert (result["calls"], result["late_calls"], result["most_calls"]) == (8 * 96, 4 * 96, 96)
    assert (result["late_steps"], result["mappings"]) == (4, 48)
    assert run_python(loops, "nearly_full", allocator="native").json() == {"completed": False}


def test_a_folder_without_traces_changes_nothing(checkout):
    page = checkout / "docs" / "performance.md"
    before = page.read_text()
    result = bench(checkout, "speed", "--traces", checkout / "missing")
    assert result.returncode == 1
    assert "missing has no file" in result.stderr
    assert page.read_text() == before


def test_the_reclaim_pattern_reclaims_and_the_steady_one_does_not():
    flags = ["--benchmark_filter=Steady|Reclaim", "--benchmark_min_time=0.001"]
    results = run(program("glassheap_patterns"), *flags, "--benchmark_format=json").json()
    steady, reclaim = sorted(results["benchmarks"], key=lambda r: r["name"], reverse=True)
    assert steady["memory_calls"] == steady["device_waits"] == 0
    assert reclaim["device_waits"] > 0


@pytest.mark.slow
def test_every_section_runs(checkout):
    for section in ("card", "memory", "speed", "patterns", "python", "watching"):
        assert "| --- |" in bench(checkout, section, "--rounds", "1").ok().stdout
