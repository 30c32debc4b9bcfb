"""Forced alignment: the likeliest way through a chain of states, some of which may be skipped."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from descant.data.recording import SetAside

_MOST_CELLS = 1_500_000_000
_OUT_OF_TIME = 4.0
"""The cost of each frame that a state takes outside its own span."""


class State(NamedTuple):
    symbol: int
    optional: bool = False
    """No two optional states may be neighbours."""
    first: float = 0
    last: float = np.inf
    """The frames between which it is expected."""


def best_path(scores: NDArray[np.float32], states: Sequence[State]) -> NDArray[np.int64]:
    """Each frame's state, from the log score, [frames, symbols], of each symbol there."""
    symbols, optional, first, last = map(np.array, zip(*states, strict=True))
    if len(scores) < np.count_nonzero(~optional):
        raise SetAside("it has more words than fit in its length")
    if len(scores) * len(states) > _MOST_CELLS:
        raise SetAside("it has too many words to align at once; cut it into songs")
    # Two places stand before the chain. A path sets out from the second.
    totals = np.full(len(states) + 2, -np.inf, dtype=np.float32)
    totals[1] = 0
    skipping = np.where(np.append(False, optional[:-1]), 0, -np.inf).astype(np.float32)
    moves = np.empty((len(scores), len(states)), dtype=np.uint8)
    for frame, row in enumerate(scores):
        stay, step, skip = totals[2:], totals[1:-1], totals[:-2] + skipping
        nearer = np.maximum(stay, step)
        moves[frame] = np.where(skip > nearer, 2, step > stay)
        totals[2:] = np.maximum(nearer, skip) + row[symbols] - _OUT_OF_TIME * ((frame < first) | (frame > last))
        totals[1] = -np.inf
    at = len(states) - 1 - int(optional[-1] and totals[-2] > totals[-1])
    path = np.empty(len(scores), dtype=np.int64)
    for frame in range(len(scores) - 1, -1, -1):
        path[frame], at = at, at - int(moves[frame, at])
    return path
