"""A corpus on disk: `manifest.jsonl` lists songs, and each song has stems and a file of labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import Field, NonNegativeFloat, ValidationError

from descant.audio.files import Samples, read_audio, read_excerpt
from descant.runtime.config import Config, describe
from descant.runtime.errors import DescantError
from descant.runtime.storage import Location, fingerprint, locate, on_disk, write_text
from descant.score.model import Score
from descant.score.plan import Segment
from descant.score.words import gather_lines, line_text

MANIFEST = "manifest.jsonl"

Split = Literal["train", "validation"]
Stem = Literal["vocal", "accompaniment"]
Source = Literal[Stem, "labels", "music", "words"]

_S3_BLOCK = 2**18
_Stored = TypeVar("_Stored", bound=Config)


class Labels(Config):
    """What a song's audio holds, in seconds from its first sample."""

    score: Score
    phonemes: tuple[Segment, ...]
    words: tuple[Segment, ...] = ()
    """Where lyrics were aligned, each word in a segment's `phoneme`."""


class TimedLine(Config):
    text: str
    start_s: NonNegativeFloat
    grade: float = Field(1, ge=0, le=1)
    """How well it stands alone. The lyric model learns from every line, and writes like those of grade 1."""


class LyricSheet(Config):
    lines: tuple[TimedLine, ...]


class Entry(Config):
    """One line of the manifest. Paths are relative to the corpus."""

    format: Literal[1] = 1
    id: str
    split: Split
    duration_s: float
    singer: str
    language: str
    captions: tuple[str, ...]
    tags: tuple[str, ...]
    vocal: str | None = None
    accompaniment: str | None = None
    labels: str | None = None
    """A component trains on the songs that have the files it needs."""
    sung: bool = True
    """Whether the labels time the vocal's notes and phonemes."""
    origin: tuple[str, float] | None = None
    """The recording that a clip was cut from, and where in it the clip starts."""
    recording: str | None = None
    lyrics: str | None = None
    """Audio and a `LyricSheet` that only the lyric models read."""
    album: str = ""

    @property
    def music(self) -> str | None:
        """The file that the lyric models hear, and below, the one that has its lines."""
        return self.recording or self.accompaniment

    @property
    def words(self) -> str | None:
        return self.lyrics or (self.labels if self.sung else None)


@dataclass(frozen=True)
class Song:
    """An entry, and the way to its files."""

    root: Location
    entry: Entry

    def path(self, source: Source) -> Location:
        return self.root / getattr(self.entry, source)

    def audio(self, stem: Literal[Stem, "music"]) -> tuple[Samples, int]:
        with on_disk(self.path(stem)) as file:
            return read_audio(file)

    def excerpt(self, stem: Stem, start_s: float, duration_s: float, sample_rate: int) -> Samples:
        if isinstance(path := self.path(stem), Path):
            return read_excerpt(path, start_s, duration_s, sample_rate)
        with path.fs.open(path.path, block_size=_S3_BLOCK, cache_type="blockcache") as file:
            return read_excerpt(file, start_s, duration_s, sample_rate)

    def labels(self) -> Labels:
        return self._read(Labels, "labels")

    def lines(self) -> Sequence[TimedLine]:
        if self.entry.lyrics:
            return self._read(LyricSheet, "words").lines
        sung = gather_lines(self.labels().score.notes)
        return [TimedLine(text=line_text(line), start_s=max(0, line[0].start_s)) for line in sung]

    def _read(self, kind: type[_Stored], source: Source) -> _Stored:
        try:
            return kind.model_validate_json(self.path(source).read_bytes())
        except ValidationError as error:
            raise DescantError(f"{self.path(source)}: {describe(error)}. Mend it, or take its song out.") from None


@dataclass(frozen=True)
class Corpus:
    root: Location
    entries: tuple[Entry, ...]

    @classmethod
    def open(cls, place: "str | Location") -> "Corpus":
        root = locate(place)
        path = root / MANIFEST
        if not path.is_file():
            raise DescantError(
                f"{root} is not a finished corpus: it has no {MANIFEST}. "
                "Make one, or finish this one, with `descant corpus import` or `practice`."
            )
        entries = []
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            try:
                entries += [Entry.model_validate_json(line)] if line.strip() else []
            except ValidationError as error:
                raise DescantError(f"{path}, line {number}: {describe(error)}. Mend or remove that line.") from None
        return cls(root, tuple(entries))

    def save(self) -> None:
        write_text(self.root / MANIFEST, "".join(f"{entry.model_dump_json()}\n" for entry in self.entries))

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(*(entry.model_dump_json() for entry in self.entries))

    @property
    def duration_s(self) -> float:
        return sum(entry.duration_s for entry in self.entries)

    def having(self, sources: Sequence[str], split: Split) -> list[Entry]:
        """The songs whose entries have those fields set."""
        return [e for e in self.entries if e.split == split and all(getattr(e, source) for source in sources)]

    def song(self, entry: Entry) -> Song:
        return Song(self.root, entry)

    def version(self, name: str) -> str:
        """Changes when the named file does."""
        if isinstance(path := self.root / name, Path):
            return f"{(status := path.stat()).st_size} {int(status.st_mtime)}"
        return self._tags[path.path]

    @cached_property
    def _tags(self) -> dict[str, str]:
        """One listing costs S3 a thousandth of the requests that asking for each file would."""
        assert not isinstance(self.root, Path)
        return {key: facts["ETag"] for key, facts in self.root.fs.find(self.root.path, detail=True).items()}
