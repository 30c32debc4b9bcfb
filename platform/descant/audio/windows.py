"""Running a function of bounded reach over a stream, as if over the whole of it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import soxr

from descant.audio.files import Samples


class Window(NamedTuple):
    samples: Samples
    new: slice
    """The part that no other window gives. The rest is context."""
    last: bool


def windows(chunks: Iterable[Samples], reach: int, unit: int) -> Iterator[Window]:
    """Each starts at a multiple of `unit`, as does its new part, which has `reach` samples or an end on each side."""
    held, done, reach = None, 0, -(-reach // unit) * unit
    for chunk in chunks:
        held = chunk if held is None else np.concatenate([held, chunk])
        if (ready := (len(held) - reach) // unit * unit) > done:
            yield Window(held, slice(done, ready), False)
            held, done = held[max(0, ready - reach) :], min(ready, reach)
    if held is not None:
        yield Window(held, slice(done, len(held)), True)


def resampled(chunks: Iterable[Samples], source_rate: float, target_rate: float, length: int) -> Iterator[Samples]:
    """Cut or padded to `length` samples."""
    converter = None if source_rate == target_rate else soxr.ResampleStream(source_rate, target_rate, 1)
    for chunk in chunks:
        yield (chunk := (converter.resample_chunk(chunk) if converter else chunk)[:length])
        length -= len(chunk)
    nothing = np.zeros(0, dtype=np.float32)
    rest = (converter.resample_chunk(nothing, last=True) if converter else nothing)[:length]
    yield np.pad(rest, (0, length - len(rest)))
