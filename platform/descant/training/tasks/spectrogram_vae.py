"""Training the spectrogram VAE."""

from collections.abc import Sequence

import numpy as np

from descant.audio.character import describe_clips
from descant.audio.spectra import MEL_BANDS
from descant.data import extractors
from descant.data.shards import Crop, Extractor
from descant.models.spectrogram_vae import SpectrogramVae, picture
from descant.score.frames import Frames
from descant.training.settings import Augmentation
from descant.training.tasks.base import Batch, Losses, Preview, Task

_PICTURE_WEIGHT, _TRAIT_WEIGHT = 400, 30
"""In nats, of the picture's mean squared error and of each trait's squared error."""


class SpectrogramVaeTask(Task):
    model: SpectrogramVae

    @staticmethod
    def sources(component: str) -> tuple[str, ...]:
        return ("music",)

    def extractors(self) -> Sequence[Extractor]:
        return [extractors.music()]

    def example(self, crop: Crop, rng: np.random.Generator, augment: Augmentation) -> Frames:
        music = crop.frames["music"].astype(np.float32)
        if augment.spectrogram:  # another equaliser
            curve = rng.normal(0, 0.15, 6) + rng.normal(0, 0.3) * np.linspace(0, 1, 6)
            music[:, :MEL_BANDS] += np.interp(np.arange(MEL_BANDS), np.linspace(0, MEL_BANDS - 1, 6), curve)
        return {"music": music, "noise": rng.standard_normal(self.model.config.latent, np.float32)}

    def losses(self, batch: Batch) -> Losses:
        mel, traits = describe_clips(batch["music"])
        posterior = self.model.encode(mel, traits)
        drawn, guessed = self.model.decode(posterior.sample(batch["noise"]))
        return {
            "spectrogram": _PICTURE_WEIGHT * (drawn - picture(mel)).square().mean(),
            "traits": _TRAIT_WEIGHT * (guessed - traits[:, : guessed.shape[1]]).square().sum(-1).mean(),
            "divergence": posterior.divergence().mean(),
        }

    def preview(self, model: SpectrogramVae) -> Preview:
        n_songs = len(self.shards["validation"].lengths)
        mel, traits = describe_clips(self.samples([row % n_songs for row in range(64)])["music"])
        posterior = model.encode(mel, traits)
        pictures = {"made": model.decode(posterior.mean[:1])[0][0], "real": picture(mel)[0]}
        return Preview(pictures=pictures, figures={"active_units": posterior.active_units()})
