"""Reading parts of a safetensors file by byte range, so that neither a disk's nor S3's is ever held whole."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from descant.runtime.storage import Location

_DTYPES = {"BOOL": "?", "U8": "u1", "I16": "<i2", "I32": "<i4", "I64": "<i8", "F16": "<f2", "F32": "<f4", "F64": "<f8"}


class TensorFile:
    def __init__(self, path: Location) -> None:
        self.path = path
        self._start = 8 + int.from_bytes(self._fetch([(0, 8)])[0], "little")
        self.header: dict[str, Any] = json.loads(self._fetch([(8, self._start)])[0])

    def read(self, names: Sequence[str], rows: slice = slice(None)) -> list[NDArray[Any]]:
        """Those rows of each named array. The arrays are read-only."""
        spans, layouts = [], []
        for stored in map(self.header.__getitem__, names):
            dtype, (n_rows, *row) = np.dtype(_DTYPES[stored["dtype"]]), stored["shape"] or [1]
            first, last, _ = rows.indices(n_rows)
            start, size = self._start + stored["data_offsets"][0], dtype.itemsize * math.prod(row)
            spans.append((start + first * size, start + last * size))
            layouts.append((dtype, (last - first, *row) if stored["shape"] else ()))
        parts = zip(self._fetch(spans), layouts, strict=True)
        return [np.frombuffer(raw, dtype).reshape(shape) for raw, (dtype, shape) in parts]

    def _fetch(self, spans: list[tuple[int, int]]) -> list[bytes]:
        if not isinstance(self.path, Path):
            starts, ends = map(list, zip(*spans, strict=True))
            parts = self.path.fs.cat_ranges([self.path.path] * len(spans), starts, ends)
            if error := next((part for part in parts if isinstance(part, Exception)), None):
                raise error
            return parts
        parts = []
        with self.path.open("rb", buffering=0) as file:
            for start, end in spans:
                file.seek(start)
                parts.append(file.read(end - start))
        return parts
