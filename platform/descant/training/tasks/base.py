"""A task: a component's data and losses. The loop knows nothing else of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from descant.data import extractors
from descant.data.catalogue import Catalogue
from descant.data.manifest import Song, Split, Stem
from descant.data.shards import Crop, Extractor, Shards
from descant.models.vocoder import Vocoder
from descant.score.frames import Frames
from descant.training.settings import NO_AUGMENTATION, Augmentation, Settings

Batch = dict[str, Tensor]
Losses = dict[str, Tensor]
Metrics = dict[str, float]


@dataclass(frozen=True)
class Context:
    component: str
    settings: Settings[Any]
    catalogues: Mapping[Split, Sequence[Catalogue]]
    parents: Mapping[str, Any]
    """The frozen models that the component is trained against, and below, their fingerprints."""
    fingerprints: Mapping[str, str]
    vocoder: Callable[[], Vocoder | None] = lambda: None
    """Loads the vocoder for the component's stem, if the set has one yet."""

    @property
    def stem(self) -> Stem:
        return stem_of(self.component)

    def codes(self, stem: Stem, noise_rms: float = 0) -> Extractor:
        return extractors.codes(stem, self.parents[f"{stem}-codec"], self.fingerprints[f"{stem}-codec"], noise_rms)


@dataclass(frozen=True)
class Preview:
    """What validation shows of a model, beside its losses."""

    audio: dict[str, Tensor] = field(default_factory=dict)
    sample_rate: int = 0
    pictures: dict[str, Tensor] = field(default_factory=dict)
    """Each is [across, up]."""
    figures: Metrics = field(default_factory=dict)


class Task(ABC):
    def __init__(self, model: Any, context: Context) -> None:
        self.model, self.context = model, context
        self.schedule, self.augment = context.settings.train, context.settings.augment
        self.shards = {split: Shards(each, self.extractors()) for split, each in context.catalogues.items()}

    @staticmethod
    def sources(component: str) -> tuple[str, ...]:
        """The fields that a song's entry must have."""
        return (stem_of(component),)

    @staticmethod
    def complete(settings: Settings[Any], songs: Sequence[Song]) -> Any:
        """The model's config, with its tables grown to cover the songs."""
        return settings.model

    def initialise(self) -> None:
        """Set the first weights of a model that starts from nothing."""

    def extend(self, known: Any) -> None:
        """Prepare a model that starts from earlier weights, whose config `known` may have had shorter tables."""

    def extractors(self) -> Sequence[Extractor]:
        return []

    def count_tokens(self, n_frames: int) -> int:
        """In a row of that length."""
        return n_frames

    @abstractmethod
    def example(self, crop: Crop, rng: np.random.Generator, augment: Augmentation) -> Frames:
        """One row of a batch. All that is random in a row comes from `rng`."""

    @abstractmethod
    def losses(self, batch: Batch) -> Losses:
        """Named means over the rows. Their sum is minimised."""

    @abstractmethod
    def preview(self, model: Any) -> Preview:
        """One worker calls this, with a whole copy of the model."""

    def games(self) -> dict[str, tuple[nn.Module, Callable[[Batch], Losses]]]:
        """Each network that learns, with its losses, in the order that they are taken."""
        return {"model": (self.model, self.losses)}

    def to(self, device: torch.device) -> Self:
        for module in (*(network for network, _ in self.games().values()), *self.context.parents.values()):
            module.to(device)
        self.device = device
        return self

    def samples(self, songs: Sequence[int]) -> Batch:
        """A fixed row from each of those validation songs."""
        rng, shards = np.random.default_rng(0), self.shards["validation"]
        rows = [self.example(shards.crop(song, rng, self.schedule.frames), rng, NO_AUGMENTATION) for song in songs]
        return on_device(stack(rows), self.device)


def stem_of(component: str) -> Stem:
    return "vocal" if component.startswith(("vocal", "svs")) else "accompaniment"


def stack(rows: Sequence[Frames]) -> Batch:
    return {name: torch.from_numpy(np.stack([row[name] for row in rows])) for name in rows[0]}


def on_device(batch: Batch, device: torch.device) -> Batch:
    return {name: values.to(device, non_blocking=True) for name, values in batch.items()}


def grown(table: Sequence[str], entries: Sequence[str]) -> tuple[str, ...]:
    """`table`, followed by the entries that it lacks."""
    return tuple(dict.fromkeys([*table, *entries]))
