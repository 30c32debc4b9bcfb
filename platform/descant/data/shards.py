"""Shards: arrays with one row per frame, cached beside the corpus in safetensors files and read by byte range.

A shard's name covers its songs and whatever made its arrays, so a stale one is never read.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save

from descant.data.catalogue import SONGS_PER_SHARD, Catalogue, Group
from descant.data.manifest import Song, Source
from descant.runtime.storage import Location, fingerprint, locate, names_in, write_bytes
from descant.runtime.tensor_files import TensorFile
from descant.score.frames import Frames

FORMAT = 1
LENGTH_STEP = 16
"""Songs whose lengths round down to the same multiple of this can share a batch."""
_OPEN_SHARDS = 256


@dataclass(frozen=True)
class Extractor:
    """One kind of array that can be computed from a song."""

    name: str
    source: Source
    """The file of the song that it reads."""
    key: str
    """Changes whenever `extract` would give something else: for codes, the codec's fingerprint."""
    extract: Callable[[Song], Frames]

    @property
    def folder(self) -> str:
        return f"cache/{self.name.replace(' ', '-')}-{fingerprint(str(FORMAT), self.key)}"


@dataclass(frozen=True)
class Crop:
    song: Song
    start: int
    n_frames: int
    frames: Frames


class Shards:
    """The songs of one or more corpora. Beyond a few numbers a song, its memory does not grow with them."""

    def __init__(self, catalogues: Sequence[Catalogue], extractors: Sequence[Extractor]) -> None:
        self.catalogues, self.extractors = catalogues, extractors
        self._roots = [locate(each.root) for each in catalogues]
        self._firsts = np.cumsum([0, *(len(each.lengths) for each in catalogues)])
        lengths = [np.array(each.lengths) for each in catalogues]
        self.lengths = np.concatenate(lengths)
        self._odds = np.concatenate([each.weight * n / n.sum() for each, n in zip(catalogues, lengths, strict=True)])
        self._ends = self._odds.cumsum()
        self._open = lru_cache(_OPEN_SHARDS)(self._open_group)
        self._alike = lru_cache(None)(self._find_alike)

    def missing(self, extractor: Extractor) -> Iterator[Callable[[], None]]:
        """A job for each shard that is still to be computed."""
        for root, catalogue in zip(self._roots, self.catalogues, strict=True):
            present = set(names_in(root / extractor.folder))
            for name in catalogue.groups:
                if _shard(root, Group.open(root, name), extractor).name not in present:
                    yield partial(_fill, root, name, extractor)

    def draw_song(self, rng: np.random.Generator, length: int | None = None, longest: int = 0) -> int:
        """A song, by its corpus's weight and its own length; or one of those whose `row_length` is `length`."""
        if length is None:
            return int(np.searchsorted(self._ends, rng.random() * self._ends[-1]))
        songs, ends = self._alike(length, longest)
        return int(songs[np.searchsorted(ends, rng.random() * ends[-1])])

    def row_length(self, songs: int | slice, longest: int) -> NDArray[np.int64]:
        """The frames of a row that a song fills with no padding."""
        lengths = self.lengths[songs]
        return np.where(lengths >= longest, longest, np.maximum(lengths // LENGTH_STEP, 1) * LENGTH_STEP)

    def crop(self, song: int, rng: np.random.Generator, n_frames: int) -> Crop:
        """`n_frames` from a random place. A song that is too short goes on as its last frame."""
        # Drawing past both ends makes openings and endings as common as middles.
        latest = max(0, int(self.lengths[song]) - n_frames)
        start = int(np.clip(rng.integers(-n_frames // 2, latest + n_frames // 2 + 1), 0, latest))
        corpus = int(np.searchsorted(self._firsts, song, side="right")) - 1
        index, place = divmod(song - int(self._firsts[corpus]), SONGS_PER_SHARD)
        group, files = self._open(corpus, index)
        frames = {}
        for file, names in files:
            arrays = file.read([f"{place}/{name}" for name in names], slice(start, start + n_frames))
            for name, array in zip(names, arrays, strict=True):
                frames[name] = array.take(np.arange(n_frames), axis=0, mode="clip")
        return Crop(Song(self._roots[corpus], group.entries[place]), start, n_frames, frames)

    def _open_group(self, corpus: int, index: int) -> tuple[Group, list[tuple[TensorFile, list[str]]]]:
        root = self._roots[corpus]
        group = Group.open(root, self.catalogues[corpus].groups[index])
        files = [TensorFile(_shard(root, group, extractor)) for extractor in self.extractors]
        return group, [(file, [key[2:] for key in file.header if key.startswith("0/")]) for file in files]

    def _find_alike(self, length: int, longest: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        songs = np.flatnonzero(self.row_length(slice(None), longest) == length)
        return songs, self._odds[songs].cumsum()


def _shard(root: Location, group: Group, extractor: Extractor) -> Location:
    return root / extractor.folder / f"{group.stamps[extractor.source]}.safetensors"


def _fill(root: Location, name: str, extractor: Extractor) -> None:
    group = Group.open(root, name)
    arrays = {
        f"{place}/{key}": np.ascontiguousarray(array)
        for place, entry in enumerate(group.entries)
        for key, array in extractor.extract(Song(root, entry)).items()
    }
    write_bytes(_shard(root, group, extractor), save(arrays))
