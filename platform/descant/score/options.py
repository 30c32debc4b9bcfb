"""What a user can ask of the reading of a score."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import ConfigDict, Field

from descant.runtime.config import Config
from descant.score.limits import BPM_RANGE


class Options(Config):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    part: str | None = None
    """A part's name, id or number from 1."""
    verse: Annotated[int, Field(ge=1)] | Literal["all"] | None = None
    transpose: int = Field(0, ge=-48, le=48)
    """In semitones."""
    tempo: float | None = Field(None, ge=BPM_RANGE[0], le=BPM_RANGE[1])
    """Quarter notes a minute where the singing starts. The other tempos keep their proportion."""
    intro: int = Field(0, ge=0, le=64)
    """Bars of accompaniment to add ahead of the score."""
    lyrics: Path | None = None
    """A text file of words to sing in place of the score's."""
    encoding: str | None = None
    """Of the lyrics file if there is one, and otherwise of the score."""
    language: Literal["en", "zh"] | None = None
    """How to read words in Latin letters. Without it, the words decide."""
    tutti: ClassVar[bool] = False
    """Whether the result is an `Ensemble`."""

    @property
    def replaces_words(self) -> bool:
        return self.lyrics is not None


class EnsembleOptions(Options):
    tutti: ClassVar[bool] = True


class MelodyOptions(Options):
    """For a tune that needs no words, since they are yet to be written."""

    @property
    def replaces_words(self) -> bool:
        return True
