"""What this machine can do at best."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from descant.runtime.devices import DTYPES, Precision

TUNE = Path(__file__).parent.parent / "evaluation/songs/harbour.musicxml"


def best_time_s(work: Callable[[], object], device: torch.device, repeats: int = 8) -> float:
    times_s = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        if device.type == "cuda":
            torch.cuda.synchronize()
        times_s.append(time.perf_counter() - start)
    return min(times_s)


def product_peak(device: torch.device, precision: Precision) -> float:
    """Operations a second in the fastest of several large matrix products."""
    rates = []
    for size in (1024, 2048, 4096) if device.type == "cpu" else (4096, 8192):
        a, b = torch.randn(2, size, size, device=device).to(DTYPES[precision])
        rates += [2 * size**3 / best_time_s(partial(torch.mm, a, other), device, 4) for other in (b, b.T)]
    return max(rates)


def read_bandwidth(device: torch.device) -> float:
    """Bytes a second, in the faster of two passes over far more memory than any cache holds."""
    values = torch.ones(2**28, device=device)
    return values.nbytes / min(best_time_s(work, device) for work in (values.sum, values.view(torch.int32).max))
