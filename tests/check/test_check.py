"""GLASSHEAP=check=1 in PyTorch programs. cudaMemset on a raw pointer is the faulty kernel."""

import textwrap

import pytest

from support import run_forked, run_python

CHECK = {"settings": "check=1", "simulate": "512MiB"}
PRELUDE = (
    "import ctypes, pytest, torch, glassheap; cuda = ctypes.CDLL(None); "
    "scribble = lambda at, count: cuda.cudaMemset(ctypes.c_void_p(at), 0, ctypes.c_size_t(count))"
)


def program(text):
    """The text begins in line 2."""
    return PRELUDE + textwrap.dedent(text)


def findings(result):
    return result.report("exit")["devices"][0]["findings"]


def test_run_check_fails_on_a_write_past_the_end():
    text = """
        tensor = torch.empty(250, device="cuda")
        scribble(tensor.data_ptr(), 1008)
        del tensor
        """
    result = run_python(program(text), flags=["--check"])
    assert result.returncode == 3
    (finding,) = findings(result)
    expected = {
        "kind": "corruption",
        "damage": "past_end",
        "offset": 1000,
        "size": 1000,
        "bytes": 8,
    }
    assert finding | expected | {"where": "script.py:2", "freed_at": "script.py:4"} == finding
    assert "8 bytes were written past the end of a tensor of 1,000 bytes" in result.stderr
    assert result.dumps("corruption")


def test_check_raises_once_for_a_write_after_the_free():
    text = """
        tensor = torch.empty(1 << 20, device="cuda")
        stale = tensor.data_ptr()
        del tensor
        other = torch.empty(1 << 20, device="cuda")
        glassheap.check()
        scribble(stale + 4096, 64)
        words = "after its free, from offset 4,096 on.*at script.py:2 and freed at script.py:4"
        with pytest.raises(RuntimeError, match=words):
            glassheap.check()
        glassheap.check()
        """
    result = run_forked(program(text), **CHECK).ok()
    assert [finding["damage"] for finding in findings(result)] == ["after_free"]


def test_fresh_and_freed_memory_is_nan_in_every_float_type():
    text = """
        names = "float64 float32 float16 bfloat16 float8_e4m3fn float8_e5m2"
        for name in names.split():
            fresh = torch.empty(999, dtype=getattr(torch, name), device="cuda")
            assert fresh.cpu().float().isnan().all()
        tensor = torch.zeros(256).cuda()
        stale, copy = tensor.data_ptr(), torch.zeros(256)
        del tensor
        cuda.cudaMemcpy(*map(ctypes.c_void_p, (copy.data_ptr(), stale, 1024)), 2)
        assert copy.isnan().all()
        """
    assert findings(run_forked(program(text), **CHECK).ok()) == []


def test_a_forgotten_record_stream_shows():
    text = """
        side = torch.cuda.Stream()
        tensor = torch.empty(4096, device="cuda")
        stale = tensor.data_ptr()
        del tensor
        cuda.cudaMemsetAsync(*map(ctypes.c_void_p, (stale, 0, 64, side.cuda_stream)))
        """
    (finding,) = findings(run_forked(program(text), **CHECK).ok())
    assert "record_stream()" in finding["advice"]


@pytest.mark.parametrize("stream", ["own", "torch.cuda.ExternalStream(own.cuda_stream)"])
def test_a_stream_that_only_copies_may_be_waited_for_after_the_free(stream):
    text = f"""
        cuda.glassheap_sim_set(b"referee", 1)
        cuda.glassheap_sim_take_violations.restype = ctypes.c_char_p
        own, main = torch.cuda.Stream(), torch.cuda.current_stream()
        side, host = {stream}, torch.empty(1 << 20).pin_memory()
        tensor = torch.zeros(1 << 20).cuda()
        side.wait_stream(main)
        with torch.cuda.stream(side):
            host.copy_(tensor, non_blocking=True)
        del tensor
        main.wait_stream(side)
        torch.empty(1 << 20, device="cuda")
        assert not cuda.glassheap_sim_take_violations()
        """
    assert findings(run_forked(program(text), **CHECK).ok()) == []


CORRECT = """
    import json
    cuda.glassheap_sim_set(b"referee", 1)
    cuda.glassheap_sim_take_violations.restype = ctypes.c_char_p
    layers = torch.nn.Linear(256, 1000), torch.nn.GELU(), torch.nn.Linear(1000, 9)
    model = torch.nn.Sequential(*layers).cuda()
    compiled = torch.compile(model, backend="aot_eager")
    optimizer = torch.optim.Adam(model.parameters())
    side, seen = torch.cuda.Stream(), []
    for step in range(6):
        with torch.cuda.stream(side):
            batch = torch.ones(4000, 256).cuda()
        torch.cuda.current_stream().wait_stream(side)
        batch.record_stream(torch.cuda.current_stream())
        compiled(batch).sum().backward()
        seen.append(torch.cuda.memory_allocated())
        optimizer.step()
        optimizer.zero_grad()
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad(), torch.cuda.graph(graph):
        output = model(batch)
    for _ in range(3):
        graph.replay()
        seen.append(torch.cuda.memory_allocated())
    assert not cuda.glassheap_sim_take_violations()
    print(json.dumps([*seen, torch.cuda.max_memory_allocated()]))
    """


def test_a_correct_program_has_no_finding_and_the_same_memory_allocated():
    checked = run_python(program(CORRECT), simulate="512MiB", flags=["--check"])
    plain = run_forked(program(CORRECT), imports=("torch", "torch._dynamo"))
    assert checked.json() == plain.json()
    assert findings(checked) == []


def test_check_without_the_setting_says_so():
    text = """
        with pytest.raises(RuntimeError, match="check=1"):
            glassheap.check()
        """
    run_forked(program(text)).ok()


@pytest.mark.parametrize("allocator", ["native", "expandable"])
def test_run_check_needs_glassheap(allocator):
    result = run_python("", allocator=allocator, flags=["--check"])
    assert (result.returncode, "--check" in result.stderr) == (2, True)
