"""Training a vocoder to turn codes back into the audio that they came from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from descant.audio.distance import mel_error, spectral_gaps
from descant.data.shards import Crop, Extractor
from descant.runtime.timing import FRAME_RATE
from descant.score.frames import Frames
from descant.training.settings import Augmentation
from descant.training.tasks.base import Batch, Losses, Preview, Task


class WaveformTask(Task):
    def example(self, crop: Crop, rng: np.random.Generator, augment: Augmentation) -> Frames:
        span_s = crop.start / FRAME_RATE, crop.n_frames / FRAME_RATE
        return crop.frames | {"audio": crop.song.excerpt(self.context.stem, *span_s, self.model.sample_rate)}

    def make(self, model: Any, batch: Batch) -> Tensor:
        return model(batch[f"{self.context.stem}_codes"].long().mT)

    def preview(self, model: Any) -> Preview:
        batch = self.samples([0])
        made, real = self.make(model, batch)[0], batch["audio"][0]
        figures = {"preview_mel_error": float(mel_error(made, real, model.sample_rate))}
        return Preview({"made": made, "real": real}, model.sample_rate, figures=figures)


class VocoderTask(WaveformTask):
    def extractors(self) -> Sequence[Extractor]:
        return [self.context.codes(self.context.stem)]


class SynthesiserTask(VocoderTask):
    def losses(self, batch: Batch) -> Losses:
        made = self.model(batch[f"{self.context.stem}_codes"].long().mT, first_frame=int(torch.randint(10_000, ())))
        with torch.autocast(made.device.type, enabled=False):
            distance, contrast = spectral_gaps(made, batch["audio"], self.model.sample_rate)
        return {"spectra": 10 * distance, "contrast": 10 * contrast}
