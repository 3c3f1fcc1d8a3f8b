"""Counters, sites, tags, measurements and pressure callbacks, from Python."""

import textwrap

from support import glassheap, run_forked

MIB = 1 << 20
PRELUDE = (
    "import pytest, threading, torch, glassheap; MIB = 1 << 20; "
    "take = __import__('functools').partial(torch.empty, dtype=torch.uint8, device='cuda')"
)


def run(text, **options):
    """The text begins in line 2."""
    return run_forked(PRELUDE + textwrap.dedent(text), **options)


def by_tag(dump):
    groups = glassheap("report", dump, "--by", "tag", "--json").json()["devices"][0]["groups"]
    return {group["name"]: group["live"] for group in groups if group["live"]}


def test_counters_and_sites_add_up():
    run("""
        assert glassheap.counters() == (0,) * 7 and glassheap.sites() == []
        kept = take(40 * MIB)
        take(100 * MIB)
        torch.cuda.reset_peak_memory_stats()
        now = glassheap.counters()
        assert (now.live, now.peak_live) == (40 * MIB, 140 * MIB)
        assert now.reserved == now.live + now.pending + now.cached == torch.cuda.memory_reserved()
        assert now == glassheap.counters(0) == glassheap.counters("cuda:0")
        rows = glassheap.sites()
        assert rows[0] == ("script.py:3", 40 * MIB, 0, 0)
        assert ("script.py:4", 0, 0, 100 * MIB) in rows
        assert sum(row.cached for row in rows) == now.cached
        with pytest.raises(RuntimeError, match="Invalid device"):
            glassheap.counters(256)
        with pytest.raises(ValueError, match="CUDA device"):
            glassheap.sites("cpu")
        """).ok()


def test_tags_nest_and_follow_into_backward():
    result = run("""
        first, second = (torch.ones(MIB * n, device="cuda", requires_grad=True) for n in (1, 2))
        with glassheap.tag("model"):
            with glassheap.tag("kv cache"):
                cache = take(20 * MIB)
            loss = first.sin().sum()
            thread = threading.Thread(target=lambda: globals().update(other=take(3 * MIB)))
            thread.start()
            thread.join()
        loss.backward()
        loss = second.sin().sum()
        with glassheap.tag("update"):
            loss.backward()
        del loss
        """).ok()
    dump = result.dumps("exit")[-1]
    expected = {"model/kv cache": 20, "model": 4, "update": 8, "(no tag)": 15}
    assert by_tag(dump) == {name: size * MIB for name, size in expected.items()}
    for view in (["report"], ["map"], ["map", "--by", "tag"]):
        assert "model/kv cache" in glassheap(*view, dump).ok().stdout


def test_tags_may_end_in_any_order_and_on_any_thread():
    result = run("""
        outer, inner = glassheap.tag("a"), glassheap.tag("b")
        outer.__enter__(), inner.__enter__()
        outer.__exit__(None, None, None)
        one = take(MIB)
        thread = threading.Thread(target=inner.__exit__, args=(None, None, None))
        thread.start(), thread.join()
        two = take(2 * MIB)
        try:
            with glassheap.tag("c"):
                raise KeyError
        except KeyError as error:
            kept, three = error, take(3 * MIB)
        with pytest.raises(ValueError, match="needs a name"), glassheap.tag(""):
            pass
        """).ok()
    assert by_tag(result.dumps("exit")[-1]) == {"b": MIB, "(no tag)": 5 * MIB}


def test_an_oom_names_the_tags_as_text():
    result = run("""
        with glassheap.tag("kv\\x1b[31m\\ncache"):
            cache = take(800 * MIB)
        with glassheap.tag("decode"):
            take(400 * MIB)
        """)
    message = result.stderr.rpartition("CUDA out of memory")[2]
    assert "Its tag is `decode`." in message
    assert r"By tag: kv\x1b[31m\x0acache 800.00 MiB" in message
    assert len(message.splitlines()) <= 20


def test_measurements_nest_and_leave_pytorchs_peak_alone():
    run("""
        take(300 * MIB)
        earlier = take(50 * MIB)
        with glassheap.measure() as outer:
            kept = take(10 * MIB)
            with glassheap.measure() as inner:
                take(30 * MIB)
            assert outer.peak == 40 * MIB
        take(200 * MIB)
        assert (outer.peak, outer.retained) == (40 * MIB, 10 * MIB)
        assert (inner.peak, inner.retained) == (30 * MIB, 0)
        assert outer.peak_sites == [("script.py:7", 30 * MIB), ("script.py:5", 10 * MIB)]
        assert outer.retained_sites == [("script.py:5", 10 * MIB)]
        assert torch.cuda.max_memory_allocated() == 300 * MIB
        with glassheap.measure() as freeing:
            del earlier
            take(20 * MIB)
        assert (freeing.peak, freeing.retained) == (0, 0)
        """).ok()


def test_a_workspace_is_not_retained():
    run("""
        layer = torch.nn.Linear(64, 64).cuda()
        with glassheap.measure() as measured:
            layer(torch.ones(64, 64, device="cuda")).sum().backward()
            layer.zero_grad()
        assert (measured.retained, measured.retained_sites) == (0, [])
        assert measured.peak > MIB
        """).ok()


def test_a_server_evicts_its_cache_under_pressure():
    result = run("""
        cache, asked = [take(100 * MIB) for _ in range(10)], []
        @glassheap.on_pressure
        def evict(device, lacking):
            asked.append((device, lacking // MIB))
            del cache[0]
        request = take(300 * MIB)
        assert asked == [(0, 276), (0, 176), (0, 76)], asked
        assert torch.cuda.memory_stats()["num_ooms"] == 0
        glassheap.on_pressure(None)
        with pytest.raises(torch.OutOfMemoryError):
            take(300 * MIB)
        assert len(cache) == 7
        """).ok()
    assert len(result.dumps("oom")) == 1


def test_callbacks_that_throw_allocate_or_free_nothing_leave_an_ordinary_oom():
    result = run("""
        held, calls = take(1000 * MIB), []
        glassheap.on_pressure(lambda *_: calls.append("nothing"))
        glassheap.on_pressure(lambda *_: (calls.append("throws"), 1 / 0))
        glassheap.on_pressure(lambda *_: (calls.append("too much"), take(500 * MIB)))
        glassheap.on_pressure(lambda *_: (calls.append("churns"), take(MIB), glassheap.report()))
        with pytest.raises(torch.OutOfMemoryError, match="100.00 MiB"):
            take(100 * MIB)
        assert calls == ["nothing", "throws", "too much", "churns"]
        with pytest.raises(torch.OutOfMemoryError):
            take(2000 * MIB)
        assert len(calls) == 4, "freeing cannot help a request that is larger than the device"
        """).ok()
    assert "ZeroDivisionError" in result.stderr


def test_a_callback_gains_nothing_by_its_own_pending_temporaries():
    run("""
        small, held, side, calls = take(512), take(1000 * MIB), torch.cuda.Stream(), []
        @glassheap.on_pressure
        def churn(*_):
            calls.append("churns")
            if len(calls) < 5:
                take(512).record_stream(side)
        with pytest.raises(torch.OutOfMemoryError):
            take(100 * MIB)
        assert len(calls) == 1
        """).ok()


def test_a_callback_may_free_what_another_library_holds():
    run("""
        import ctypes
        small, theirs, cuda = take(512), ctypes.c_void_p(), ctypes.CDLL(None)
        assert cuda.cudaMalloc(ctypes.byref(theirs), ctypes.c_size_t(800 * MIB)) == 0
        glassheap.on_pressure(lambda *_: cuda.cudaFree(theirs))
        take(400 * MIB)
        """).ok()


def test_a_callback_runs_inside_a_backward_pass_beside_busy_threads():
    run("""
        weight = torch.ones(50 * MIB, device="cuda", requires_grad=True)
        loss = weight.sin().sum()
        cache = [take(100 * MIB) for _ in range(8)]
        glassheap.on_pressure(lambda *_: cache.pop())
        def read():
            for _ in range(50):
                with glassheap.tag("t"), glassheap.measure():
                    take(512), glassheap.counters(), glassheap.sites()
        threads = [threading.Thread(target=read) for _ in range(3)]
        for thread in threads:
            thread.start()
        loss.backward()
        for thread in threads:
            thread.join()
        assert 0 < len(cache) < 8
        """).ok()
