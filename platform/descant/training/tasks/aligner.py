"""Training the phoneme aligner on labelled singing, made to sound like other singers in other rooms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from descant.data import extractors
from descant.data.manifest import Song
from descant.data.shards import Crop, Extractor
from descant.models.aligner import Aligner, AlignerConfig
from descant.score.frames import Frames
from descant.score.language.phonemes import phonemes_of
from descant.training.settings import Augmentation, Settings
from descant.training.tasks.base import Batch, Losses, Preview, Task, grown

_SCALE, _CENTRE = 4, -8
"""Of `log_mel`."""


class AlignerTask(Task):
    model: Aligner

    @staticmethod
    def sources(component: str) -> tuple[str, ...]:
        return "vocal", "labels", "sung"

    @staticmethod
    def complete(settings: Settings[Any], songs: Sequence[Song]) -> AlignerConfig:
        names = [name for language in sorted({song.entry.language for song in songs}) for name in phonemes_of(language)]
        return settings.model.model_copy(update={"phonemes": grown(settings.model.phonemes, names)})

    def extractors(self) -> Sequence[Extractor]:
        return [extractors.spectrogram("vocal"), extractors.plan(self.model.config.phonemes)]

    def example(self, crop: Crop, rng: np.random.Generator, augment: Augmentation) -> Frames:
        mel = crop.frames["vocal"].astype(np.float32)
        return {
            "mel": _disguise(mel, rng) if augment.spectrogram else mel,
            "phoneme": crop.frames["phonemes"][:, 0].astype(np.int64),
            "turning": (crop.frames["clocks_s"][:, :2].min(-1) < 0.07) & (crop.frames["phonemes"][:, 0] > 0),
            "mandarin": np.array(crop.song.entry.language.startswith("zh")),
        }

    def losses(self, batch: Batch) -> Losses:
        """Frames near a boundary count most. Those of a clip's second language don't count."""
        logits = self._logits(self.model, batch)
        counted = logits.gather(-1, batch["phoneme"][..., None])[..., 0].isfinite()
        errors = F.cross_entropy(logits.flatten(0, 1), (batch["phoneme"] * counted).flatten(), reduction="none")
        return {"phonemes": (errors * ((0.5 + batch["turning"]) * counted).flatten()).mean()}

    def preview(self, model: Aligner) -> Preview:
        batch = self.samples(range(min(64, len(self.shards["validation"].lengths))))
        logits = self._logits(model, batch)
        pictures = {"made": logits[0].softmax(-1), "real": F.one_hot(batch["phoneme"][0], logits.shape[-1])}
        return Preview(
            pictures=pictures, figures={"accuracy": float((logits.argmax(-1) == batch["phoneme"]).float().mean())}
        )

    def _logits(self, model: Aligner, batch: Batch) -> Tensor:
        rivals = torch.where(batch["mandarin"][:, None], model.rivals(True), model.rivals(False))
        return model(batch["mel"]).masked_fill(~rivals[:, None], -torch.inf)


def _disguise(mel: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
    """Another length of throat, another microphone, an echo and noise."""
    n_frames, n_bands = mel.shape
    bands = np.arange(n_bands)

    def curve(spread: float) -> NDArray[np.float64]:
        return np.interp(bands, np.linspace(0, n_bands - 1, 6), rng.normal(0, spread, 6))

    source = np.clip(bands + rng.uniform(-3, 5) * np.minimum(bands / 14, 1) + curve(0.7), 0, n_bands - 1)
    levels = _SCALE * mel @ np.maximum(0, 1 - abs(bands[:, None] - source)).astype(np.float32) + _CENTRE
    levels += (levels.mean() - levels).clip(max=0) * rng.uniform(-0.15, 0.25)
    power = np.exp(levels + curve(1.1) + rng.normal(0, 0.8) + rng.normal(0, 0.25, mel.shape)).astype(np.float32)
    if rng.random() < 0.5:
        ages = np.arange(n_frames)[:, None] - np.arange(n_frames)
        echo = rng.uniform(0, 0.15) * (ages > 0) * rng.uniform(0.4, 0.85) ** abs(ages)
        power += echo.astype(np.float32) @ power
    noise = np.exp(rng.uniform(-17, -7.5) + curve(1) - rng.uniform(0, 4) * (bands / n_bands - 0.3))
    power += noise * np.exp(rng.normal(0, 0.5, mel.shape))
    return ((np.log(power + 1e-7) - _CENTRE) / _SCALE).astype(np.float32)
