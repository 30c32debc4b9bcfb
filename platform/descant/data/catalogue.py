"""A catalogue: what a worker needs to find any song of a corpus without reading its manifest."""

from collections.abc import Sequence
from typing import Self, get_args

from descant.data.manifest import Corpus, Entry, Source
from descant.runtime.config import Config
from descant.runtime.errors import DescantError
from descant.runtime.storage import Location, fingerprint, names_in, write_text
from descant.runtime.timing import count_frames

SONGS_PER_SHARD = 32
_GROUPS = "cache/songs"


class Group(Config):
    """The songs that share a shard."""

    entries: tuple[Entry, ...]
    stamps: dict[Source, str]
    """For each kind of file, a name that changes when one of the songs' does."""

    @classmethod
    def open(cls, root: Location, name: str) -> Self:
        return cls.model_validate_json((root / _GROUPS / name).read_bytes())


class Catalogue(Config):
    root: str
    weight: float
    groups: tuple[str, ...]
    lengths: tuple[int, ...]
    """Each song's, in frames."""

    @classmethod
    def write(cls, corpus: Corpus, entries: Sequence[Entry], weight: float) -> Self:
        """Put the groups of `entries` in the corpus's cache."""
        present, names = set(names_in(corpus.root / _GROUPS)), []
        for first in range(0, len(entries), SONGS_PER_SHARD):
            songs = tuple(entries[first : first + SONGS_PER_SHARD])
            stamps = {source: fingerprint(*(_stamp(corpus, e, source) for e in songs)) for source in get_args(Source)}
            text = Group(entries=songs, stamps=stamps).model_dump_json()
            names.append(f"{fingerprint(text)}.json")
            if names[-1] not in present:
                write_text(corpus.root / _GROUPS / names[-1], text)
        lengths = tuple(count_frames(entry.duration_s) for entry in entries)
        return cls(root=str(corpus.root), weight=weight, groups=tuple(names), lengths=lengths)


def _stamp(corpus: Corpus, entry: Entry, source: Source) -> str:
    name = getattr(entry, source)
    try:
        return f"{name} {entry.duration_s} {name and corpus.version(name)}"
    except (FileNotFoundError, KeyError):
        raise DescantError(
            f"{corpus.root / name} is missing. Restore it, or take its song out of the manifest."
        ) from None
