"""A recording, as a layout lists it: its files, and whatever is already known of it."""

from descant.data.manifest import Split
from descant.runtime.config import Config
from descant.score.plan import Segment

Pitch = tuple[float, float, int]
"""A note's start and end, and its MIDI pitch."""


class SetAside(Exception):
    """Why one recording can't be used. The others go on."""


class Recording(Config):
    """Paths are relative to the source."""

    id: str
    song: str
    """Recordings of one song share a split."""
    split: Split | None = None
    singer: str = ""
    language: str | None = None
    captions: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()

    mix: str | None = None
    """Audio that may hold a voice, a band or both."""
    vocal: str | None = None
    accompaniment: tuple[str, ...] = ()
    """Stems, to be added up."""
    span_s: tuple[float, float] | None = None
    """The part to use, if the file is longer than that."""

    lyrics: str | None = None
    """An LRC, text, TextGrid or score file."""
    text: str = ""
    phonemes: tuple[Segment, ...] = ()
    pitches: tuple[Pitch, ...] = ()
    curated: bool = False
    """Whether it is from a published corpus, whose names need no screening."""
    fault: str = ""
    """What the layout found wrong with it."""

    @property
    def files(self) -> list[str]:
        return [name for name in (self.mix, self.vocal, *self.accompaniment, self.lyrics) if name]
