"""Training a feature codec: k-means starts the codebooks, and gradients refine them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from descant.data import extractors
from descant.data.shards import Crop, Extractor
from descant.models.codec import FeatureCodec, nearest
from descant.score.frames import Frames
from descant.training.settings import Augmentation
from descant.training.tasks.base import Batch, Losses, Preview, Task, stack

_POINTS_PER_CODE = 100
_ROUNDS = 10
_PREVIEW_SONGS = 8


class CodecTask(Task):
    model: FeatureCodec

    def extractors(self) -> Sequence[Extractor]:
        return [extractors.features(self.context.stem, self.model)]

    def example(self, crop: Crop, rng: np.random.Generator, augment: Augmentation) -> Frames:
        return crop.frames

    @torch.no_grad()
    def initialise(self) -> None:
        rng, shards, n_frames = np.random.default_rng(self.schedule.seed), self.shards["train"], self.schedule.frames
        rows = range(-(-_POINTS_PER_CODE * self.model.config.size // n_frames))
        batch = stack([shards.crop(shards.draw_song(rng), rng, n_frames).frames for _ in rows])
        residual = batch["features"].flatten(0, 1).float().to(self.device)
        for span, book in zip(self.model.spans, self.model.books, strict=True):
            points = residual[:, span].contiguous()
            book.copy_(k_means(points, len(book)))
            residual[:, span] -= book[nearest(points, book)]

    def losses(self, batch: Batch) -> Losses:
        errors = self.model(batch["features"].flatten(0, 1))[1]
        return {f"book_{index}": error for index, error in enumerate(errors)}

    def preview(self, model: FeatureCodec) -> Preview:
        """A feature codec has no decoder of its own, so it is seen and not heard."""
        real = self.samples(range(min(_PREVIEW_SONGS, len(self.shards["validation"].lengths))))["features"]
        real = real.flatten(0, 1).float()
        return Preview(pictures={"made": model.codebooks().add_up(model(real)[0][None])[0], "real": real})


def k_means(points: Tensor, size: int) -> Tensor:
    centres = points[torch.randperm(len(points))[:size]]
    for _ in range(_ROUNDS):
        owners = nearest(points, centres)
        counts = torch.bincount(owners, minlength=size)[:, None]
        means = torch.zeros_like(centres).index_add_(0, owners, points) / counts.clamp(min=1)
        # A centre that owns nothing moves to a point that is served badly.
        errors = (points - means[owners]).square().sum(-1)
        centres = torch.where(counts > 0, means, points[torch.multinomial(errors + 1e-9, size)])
    return centres
