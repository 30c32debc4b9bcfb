"""A Bloom filter of training lines, so that a bundle can tell a copy without holding the text."""

from base64 import b64decode, b64encode
from collections.abc import Collection, Sequence
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

_BYTES_PER_LINE, _PROBES = 1.5, 8
"""With these, 3 new lines in 1,000 are taken for copies. No copy is missed."""


def make_filter(lines: Collection[str]) -> str:
    bits = np.zeros(8 * round(_BYTES_PER_LINE * len(lines) + 8), dtype=bool)
    bits[_probes(lines) % len(bits)] = True
    return b64encode(np.packbits(bits).tobytes()).decode()


class LineFilter:
    def __init__(self, filters: Sequence[str]) -> None:
        self._tables = [np.unpackbits(np.frombuffer(b64decode(text), dtype=np.uint8)) for text in filters]

    def holds(self, lines: Sequence[str]) -> NDArray[np.bool_]:
        probes, found = _probes(lines), np.zeros(len(lines), dtype=bool)
        for bits in self._tables:
            found |= bits[probes % len(bits)].all(axis=1)
        return found


def _probes(lines: Collection[str]) -> NDArray[np.uint32]:
    digests = b"".join(blake2b(line.encode(), digest_size=4 * _PROBES).digest() for line in lines)
    return np.frombuffer(digests, dtype="<u4").reshape(-1, _PROBES)
