"""Usage: training.py losses|speed|times  Trains a small GPT and prints JSON."""

import ctypes
import gc
import hashlib
import json
import os
import random
import statistics
import sys
import time
from collections.abc import Callable

import torch
from torch import nn

LENGTH = 256
# The memory for the search for the largest batch, so that it takes no longer on a larger card.
ROOM = 16 << 30


class Trainer:
    def __init__(self, layers: int, width: int, vocabulary: int) -> None:
        torch.manual_seed(0)
        self.vocabulary = vocabulary
        with torch.device("cuda"):
            self.embedding = nn.Embedding(vocabulary, width)
            self.layers = nn.ModuleList(
                nn.TransformerEncoderLayer(
                    width, width // 64, 4 * width, batch_first=True, norm_first=True
                )
                for _ in range(layers)
            )
            self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, vocabulary))
        self.model = nn.ModuleList([self.embedding, self.layers, self.head])
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=1e-3)

    def step(self, batch: int, length: int) -> torch.Tensor:
        """Learns to count: each token is followed by the next number."""
        self.optimizer.zero_grad()
        first = torch.randint(self.vocabulary, (batch, 1), device="cuda")
        tokens = (first + torch.arange(length + 1, device="cuda")) % self.vocabulary
        mask = nn.Transformer.generate_square_subsequent_mask(length, device="cuda")
        with torch.autocast("cuda", torch.bfloat16):
            hidden = self.embedding(tokens[:, :-1])
            for layer in self.layers:
                hidden = layer(hidden, mask, is_causal=True)
            logits = self.head(hidden).flatten(0, 1)
            loss = nn.functional.cross_entropy(logits, tokens[:, 1:].flatten())
        del logits, hidden
        loss.backward()
        self.optimizer.step()
        return loss.detach()


def ragged(count: int) -> list[int]:
    generator = random.Random(0)
    return [generator.randrange(LENGTH // 4, LENGTH + 1) for _ in range(count)]


def losses() -> dict[str, object]:
    """Ragged batches keep the allocator rearranging its memory while the kernels run."""
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    torch.use_deterministic_algorithms(True)
    trainer = Trainer(layers=4, width=512, vocabulary=16384)
    # cuDNN's attention builds a plan for each new length, which would take most of the time.
    with nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
        values = [trainer.step(32, length) for length in ragged(40)]
    weights = nn.utils.parameters_to_vector(trainer.model.parameters()).detach().cpu()
    return {
        "losses": [value.item().hex() for value in values],
        "weights_sha256": hashlib.sha256(weights.numpy().tobytes()).hexdigest(),
    }


def step_times(trainer: Trainer, lengths: list[int]) -> dict[str, float]:
    """Of the second pass over the lengths; the first warms up the allocator and the kernels."""
    times = []
    for length in 2 * lengths:
        start = time.perf_counter()
        trainer.step(16, length)
        torch.cuda.synchronize()
        times.append(1000 * (time.perf_counter() - start))
    low, median, high = statistics.quantiles(times[len(lengths) :], n=4)
    return {
        "first_pass_ms": sum(times[: len(lengths)]),
        "median_ms": median,
        "quartile_1_ms": low,
        "quartile_3_ms": high,
    }


def largest(fits: Callable[[int], bool]) -> int:
    good, bad = 0, 64
    while fits(bad):
        good, bad = bad, 2 * bad
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if fits(middle) else (good, middle)
    return good


def leave_room() -> None:
    """Takes the rest from the driver. Under a cap instead, the driver would never refuse."""
    excess = torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() - ROOM
    address, size = ctypes.c_uint64(), ctypes.c_size_t(excess)
    if excess > 0 and ctypes.CDLL("libcuda.so.1").cuMemAlloc_v2(ctypes.byref(address), size):
        raise RuntimeError(f"could not set {excess} bytes aside")


def speed(search: bool) -> dict[str, object]:
    torch.backends.cuda.enable_cudnn_sdp(False)
    trainer = Trainer(layers=12, width=768, vocabulary=50304)
    starved: list[str] = []  # A library, or the loading of a kernel, found the device full.

    def fits(batch: int) -> bool:
        trainer.optimizer.zero_grad()
        gc.collect()
        torch.cuda.empty_cache()
        try:
            for length in (LENGTH * 3 // 4, LENGTH, LENGTH):
                trainer.step(batch, length)
        except torch.OutOfMemoryError:
            return False
        except RuntimeError as error:
            if "out of memory" not in str(error) and "CUBLAS_STATUS" not in str(error):
                raise
            starved.append(f"batch {batch}: {str(error).splitlines()[0]}")
            return False
        return True

    result: dict[str, object] = {
        "fixed": step_times(trainer, [LENGTH] * 25),
        "ragged": step_times(trainer, ragged(25)),
        "peak_reserved": torch.cuda.max_memory_reserved(),
    }
    if search:
        leave_room()
        result |= {"largest_batch": largest(fits), "failures_outside_the_allocator": starved}
    return result


if __name__ == "__main__":
    print(json.dumps(losses() if sys.argv[1] == "losses" else speed(sys.argv[1] == "speed")))
