"""Descant: a score with lyrics and a text prompt in; a vocal, an accompaniment and their mix out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from descant.runtime.privacy import disable_telemetry

if TYPE_CHECKING:
    from descant.inference.api import accompany, load_models, lyrics, sing, stream
    from descant.inference.lyrics import Line
    from descant.inference.song import Song, SongStream
    from descant.runtime.errors import DescantError
    from descant.score.model import Score
    from descant.score.reading import read_score
    from descant.serving.client import Client

__all__ = [
    "Client",
    "DescantError",
    "Line",
    "Score",
    "Song",
    "SongStream",
    "accompany",
    "load_models",
    "lyrics",
    "read_score",
    "sing",
    "stream",
]

disable_telemetry()

_HOMES = {
    "Client": "serving.client",
    "DescantError": "runtime.errors",
    "Line": "inference.lyrics",
    "Score": "score.model",
    "Song": "inference.song",
    "SongStream": "inference.song",
    "accompany": "inference.api",
    "load_models": "inference.api",
    "lyrics": "inference.api",
    "read_score": "score.reading",
    "sing": "inference.api",
    "stream": "inference.api",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that reading a score does not load torch."""
    if name not in _HOMES:
        raise AttributeError(f"module 'descant' has no attribute {name!r}")
    return getattr(import_module(f"descant.{_HOMES[name]}"), name)
