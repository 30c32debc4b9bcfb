"""What is stored of a song."""

from typing import Literal

from descant.runtime.config import Config
from descant.score.model import Score
from descant.serving.sets import Pin


class Song(Config):
    """As the API shows it."""

    id: str
    status: Literal["queued", "running", "done", "failed", "cancelled"] = "queued"
    error: str | None = None
    """Why it failed, or why its last attempt did."""
    progress: float = 0
    attempts: int = 0
    prompt: str
    seed: int
    singer: str | None = None
    models: Pin
    duration_s: float
    sample_rate: int
    lyrics: str | None = None
    """Timed lines in the LRC format."""
    new_words: str | None = None
    notices: tuple[str, ...] = ()
    files: tuple[str, ...] = ()

    @property
    def has_ended(self) -> bool:
        return self.status not in ("queued", "running")


class State(Config):
    format: Literal[1] = 1
    owner: str
    song: Song

    def changed(self, **changes: object) -> "State":
        return self.model_copy(update={"song": self.song.model_copy(update=changes)})


class Source(Config):
    """A score with its words set, or else nothing, and a recording lies beside it."""

    format: Literal[1] = 1
    score: Score | None = None


class Lease(Config):
    holder: str
    renewed: float
