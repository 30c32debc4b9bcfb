"""Cutting a recording into clips of 6 to 10 seconds, at the ends of lines."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from descant.data.preparing.alignment import TimedLine
from descant.runtime.timing import FRAME_RATE

SHORTEST, LONGEST = 6 * FRAME_RATE, 10 * FRAME_RATE
_LEAST = FRAME_RATE
# What a cut costs: in a rest, between lines that touch, between words, and inside one.
_IN_REST, _AT_LINE, _AT_WORD, _IN_WORD = 0.1, 1.0, 8.0, 40.0
_PER_SECOND_SHORT = 6.0
_MARGIN = 5


def cut_clips(energy: NDArray[np.float32], lines: Sequence[TimedLine]) -> list[tuple[int, int]]:
    """Frames that cover the whole recording. With no `lines`, it is cut where the vocal's `energy` is lowest."""
    if len(energy) <= LONGEST:
        return [(0, len(energy))]
    costs = np.append(_IN_REST + (0 if lines else _AT_WORD) * energy, 0)
    for line in lines:
        costs[max(0, _frame(line.start_s) - _MARGIN) : _frame(line.end_s) + _MARGIN] = _AT_LINE
    for line in lines:
        costs[_frame(line.start_s) + 1 : _frame(line.end_s)] = _AT_WORD
        for word in line.words:
            costs[_frame(word.phonemes[0].start_s) + 1 : _frame(word.phonemes[-1].end_s)] = _IN_WORD
    # A clip that ends at a frame, by how far back it starts.
    lengths = _PER_SECOND_SHORT * (SHORTEST - np.arange(LONGEST, _LEAST - 1, -1)).clip(min=0) / FRAME_RATE
    best, starts = np.full(LONGEST + len(costs), np.inf), np.zeros(len(costs), dtype=int)
    best[LONGEST] = 0
    for end in range(_LEAST, len(costs)):
        choices = best[end : end + len(lengths)] + lengths
        pick = int(choices.argmin())
        best[LONGEST + end], starts[end] = choices[pick] + costs[end], end - LONGEST + pick
    edges = [len(energy)]
    while edges[-1]:
        edges.append(int(starts[edges[-1]]))
    return list(pairwise(reversed(edges)))


def _frame(time_s: float) -> int:
    return round(time_s * FRAME_RATE)
