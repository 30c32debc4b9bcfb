"""What an import is asked to do, and what it leaves of each recording."""

from pydantic import Field

from descant.data.manifest import Entry
from descant.data.preparing.letters import RECOGNISER
from descant.data.preparing.separation import SEPARATOR
from descant.runtime.config import Config

CLIPS, OUTCOME, SUMMARY = "clips", "outcome.json", "import.json"


class Options(Config):
    """A recording is prepared again when one of these changes."""

    language: str | None = None
    encoding: str | None = None
    solo: bool | None = None
    """Whether files that are not named as stems are a voice alone. If not given, each is listened to."""
    separator: str = SEPARATOR
    recogniser: str = RECOGNISER
    captioner: str | None = None


class Drop(Config):
    recording: str
    reason: str
    part: str = ""
    """Which part lost its labels; the whole recording is left out if this is empty."""


class Outcome(Config):
    entries: tuple[Entry, ...] = ()
    drops: tuple[Drop, ...] = ()
    lines: int = 0
    lines_lost: int = 0
    """Of the lyrics that were aligned."""
    seconds: float = 0
    steps_s: dict[str, float] = Field(default_factory=dict)
    """The time that each step took."""


class Summary(Config):
    """A corpus's `import.json`."""

    layout: str
    source: str
    recordings: int = 0
    drops: tuple[Drop, ...] = ()
    lines: int = 0
    lines_lost: int = 0
