"""Usage: loads.py LOAD  Runs one load that makes many driver calls, and prints JSON.

Sizes are shares of the card's memory, and the same under each allocator.
"""

import json
import multiprocessing
import random
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import torch

MIB = 1 << 20
PROCESSES = 4
FORK = multiprocessing.get_context("fork")  # Before CUDA starts, so it is safe.
all_ready = FORK.Barrier(PROCESSES)
generator = random.Random(0)

Figures = dict[str, float]


def start() -> int:
    """Loads the kernels, which a full card has no room for. Returns the memory that is free."""
    block(4 * MIB).fill_(1).aminmax()
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    return int(torch.cuda.mem_get_info()[0])


def block(size: float) -> torch.Tensor:
    return torch.empty(int(size) // 4, dtype=torch.int32, device="cuda")


def timed_block(size: float, times: list[float]) -> torch.Tensor:
    """Only a request that succeeds is timed: explaining a failure is no part of these loads."""
    before = time.perf_counter()
    tensor = block(size)
    times.append(1000 * (time.perf_counter() - before))
    return tensor


def full_card() -> Figures:
    """Fills the card, frees every other block, and fills it again with longer ones."""
    memory = start()
    spare = block(64 * MIB)  # Makes room for reading the values at the end.
    blocks: dict[int, torch.Tensor] = {}
    times: list[float] = []

    def fill(share: float) -> None:
        size = share * memory
        while size >= 16 * MIB:
            number = len(times) + 1
            try:
                blocks[number] = timed_block(size * generator.uniform(0.5, 1), times).fill_(number)
            except torch.OutOfMemoryError:
                size /= 4

    fill(0.01)
    for number in list(blocks)[::2]:
        del blocks[number]
    fill(0.04)
    del spare
    wrong = sum(any(end.item() != key for end in each.aminmax()) for key, each in blocks.items())
    held = sum(each.nbytes for each in blocks.values())
    return {"share_held": held / memory, "wrong_blocks": wrong, "allocating_ms": sum(times)}


def steps_that_empty_the_cache(memory: float, count: int) -> list[float]:
    times = []
    for _ in range(count):
        before = time.perf_counter()
        work = [block(memory * generator.uniform(0.005, 0.015)).fill_(1) for _ in range(48)]
        del work
        torch.cuda.empty_cache()
        torch.cuda.synchronize()
        times.append(1000 * (time.perf_counter() - before))
    return times


def empty_cache_loop() -> Figures:
    """Each step takes about half of the card, and gives it back."""
    return {"median_step_ms": statistics.median(steps_that_empty_the_cache(start(), 7))}


def worst_stalls() -> Figures:
    """A server: weights take half of the card, and caches of all sizes come and go up to 90%."""
    memory = start()
    weights = block(memory / 2)
    caches: list[torch.Tensor] = []
    times: list[float] = []
    held = weights.nbytes
    for _ in range(10000):
        size = memory * 2 ** generator.uniform(-12.6, -5.6)
        while held + size > 0.9 * memory:
            held -= caches.pop(generator.randrange(len(caches))).nbytes
        caches.append(timed_block(size, times).fill_(1))
        held += caches[-1].nbytes
    torch.cuda.synchronize()
    return {
        "worst_ms": max(times),
        "percentile_99_ms": statistics.quantiles(times, n=100)[-1],
        "allocating_ms": sum(times),
    }


def one_of_many(rank: int) -> float:
    torch.cuda.set_device(rank % torch.cuda.device_count())
    start()
    share = torch.cuda.mem_get_info()[1] / PROCESSES
    all_ready.wait(300)
    return statistics.median(steps_that_empty_the_cache(share, 7))


def many_processes() -> Figures:
    """Each mapping takes a lock that all processes share, so ranks wait for each other."""
    with ProcessPoolExecutor(PROCESSES, FORK) as pool:
        medians = list(pool.map(one_of_many, range(PROCESSES)))
    return {"processes": PROCESSES, "median_step_ms": max(medians)}


LOADS: list[Callable[[], Figures]] = [full_card, empty_cache_loop, worst_stalls, many_processes]

if __name__ == "__main__":
    print(json.dumps({load.__name__: load for load in LOADS}[sys.argv[1]]()))
