"""NCCL must not register pages, and a value that the user has chosen stands."""

import pytest
from configurations import options

from support import run_forked, run_python

NAME = "NCCL_GRAPH_REGISTER"
# Prints the variable as NCCL sees it, and what a tensor is made of.
SHOW = f"""
tensor = torch.empty(1, device="cuda")
getenv = ctypes.CDLL(None).getenv
getenv.restype = ctypes.c_char_p
value = getenv(b"{NAME}")
backing = "pages" if torch.cuda.memory_snapshot()[0]["is_expandable"] else "segments"
print(json.dumps([None if value is None else value.decode(), backing]))
"""
IMPORTS = "import ctypes, json, os, torch"


def install(tmp_path, variables, file="", then=""):
    """Runs a program that installs Glassheap itself, with this in NCCL's configuration file."""
    (tmp_path / "nccl.conf").write_text(file)
    variables = variables | {"NCCL_CONF_FILE": str(tmp_path / "nccl.conf")}
    lines = [IMPORTS, f"os.environ.pop('{NAME}', None)", f"os.environ.update({variables!r})"]
    lines += ["import glassheap", "glassheap.install()", then, SHOW]
    return run_forked("\n".join(lines), **options("native"))


def test_glassheap_run_turns_registration_off():
    chosen = options("pages", NCCL_GRAPH_REGISTER=None, NCCL_CONF_FILE="/dev/null")
    assert run_python(IMPORTS + SHOW, **chosen).json() == ["0", "pages"]


@pytest.mark.parametrize(
    ("variables", "file", "expected"),
    [
        ({}, "", ["0", "pages"]),
        ({NAME: ""}, "", ["0", "pages"]),
        ({NAME: "0"}, "", ["0", "pages"]),
        ({NAME: "1"}, "", ["1", "segments"]),
        ({}, f"NCCL_DEBUG=WARN\n{NAME}=1", [None, "segments"]),
        ({}, f"{NAME}=0\n{NAME}=1\n", [None, "pages"]),
        ({}, f"#{NAME}=1\n", ["0", "pages"]),
        ({NAME: "0"}, f"{NAME}=1\n", ["0", "pages"]),
    ],
)
def test_the_users_value_counts_as_it_does_for_nccl(tmp_path, variables, file, expected):
    result = install(tmp_path, variables, file)
    assert result.json() == expected
    assert result.stderr.count(NAME) == (expected[1] == "segments")


def test_segments_leave_it_alone(tmp_path):
    assert install(tmp_path, {"GLASSHEAP": "backing=segments"}).json() == [None, "segments"]


def test_spilling_turns_it_off_with_segments_too(tmp_path):
    result = install(tmp_path, {"GLASSHEAP": "backing=segments,spill=1GiB"})
    assert result.json() == ["0", "segments"]


def test_the_program_may_turn_it_on_before_cuda_starts_and_is_told_once(tmp_path):
    then = f"os.environ['{NAME}'] = '1'; torch.cuda.init(); "
    then += "torch._C._accelerator_setAllocatorSettings('expandable_segments:True')"
    result = install(tmp_path, {}, then=then)
    assert result.json() == ["1", "segments"] and result.stderr.count(NAME) == 1
