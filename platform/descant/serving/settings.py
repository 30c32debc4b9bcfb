"""What the service is told."""

import hashlib
import os
from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, ValidationError

from descant.inference.decoding.precision import Precision
from descant.runtime.config import Config, describe
from descant.runtime.errors import DescantError

KEYS = "DESCANT_API_KEYS"
_SHORTEST_KEY = 16


class Settings(Config):
    models: str = "starter"
    songs: str | None = None
    """A folder or s3:// URL for songs and their states. Without one, `songs` under DESCANT_HOME."""
    precision: Precision = "auto"
    keep_hours: PositiveFloat = 168

    upload_mb: PositiveFloat = 100
    longest_s: int = Field(900, ge=1, le=3600)
    queue: PositiveInt = 128
    queue_per_key: PositiveInt = 32
    """Songs that are queued or running, with requests that are still being read."""
    running: PositiveInt = 8
    """Songs at once, for each ingress."""
    stall_s: PositiveFloat = 600
    """An attempt that gives no audio for this long has failed."""
    lease_s: PositiveFloat = 15
    """An ingress that is silent for this long loses its songs to another."""
    poll_s: PositiveFloat = 10
    """How often the alias of a models:/ reference is looked up."""

    ingresses: PositiveInt = 1
    max_replicas: PositiveInt = 2
    target_songs: PositiveFloat = 6
    """A stage gains a replica when each has had more songs than this for `upscale_s`."""
    upscale_s: NonNegativeFloat = 30
    downscale_s: NonNegativeFloat = 300
    cpus: NonNegativeFloat = 0.1
    gpus: NonNegativeFloat = 0
    """What each replica of a stage reserves."""

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        """`given`, over the DESCANT_SERVE_* variables."""
        prefix = "DESCANT_SERVE_"
        found = {name.removeprefix(prefix).lower(): x for name, x in os.environ.items() if name.startswith(prefix)}
        try:
            # Kubernetes sets variables of its own for a Service named descant-serve.
            return cls(**{name: x for name, x in found.items() if name in cls.model_fields} | dict(given))
        except ValidationError as error:
            raise DescantError(f"Bad setting {describe(error)}.") from None


def key_digests() -> frozenset[str]:
    """Of the API keys in the environment. The keys themselves go no further."""
    keys = os.environ.get(KEYS, "").replace(",", " ").split()
    if any(len(key) < _SHORTEST_KEY or not key.isascii() for key in keys):
        raise DescantError(f"Each key in {KEYS} must have {_SHORTEST_KEY} or more ASCII characters. Use random ones.")
    return frozenset(map(digest, keys))


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:32]
