"""Training SoundStream and the unit vocoder against discriminators, with BigVGAN's losses."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from descant.audio.distance import mel_error
from descant.data.shards import Crop
from descant.models.discriminators import Critic
from descant.models.soundstream import SoundStream
from descant.score.frames import Frames
from descant.training.settings import NO_AUGMENTATION, Augmentation
from descant.training.tasks.base import Batch, Context, Losses
from descant.training.tasks.vocoder import VocoderTask, WaveformTask

MEL_WEIGHT = 45.0
_MATCHING_WEIGHT, _COMMITMENT_WEIGHT = 2.0, 0.25


class AdversarialTask(WaveformTask):
    """The generator and the critic learn from the same pass, and each has an optimizer of its own."""

    def __init__(self, model: Any, context: Context) -> None:
        super().__init__(model, context)
        self.critic = Critic(self.schedule.critic_width) if self.schedule.critic_width else None

    def games(self) -> dict[str, tuple[nn.Module, Callable[[Batch], Losses]]]:
        return super().games() | (
            {"critic": (self.critic, partial(self.critic_losses, self.critic))} if self.critic else {}
        )

    def judge(self, made: Tensor, real: Tensor) -> Losses:
        with torch.autocast(made.device.type, enabled=False):
            losses = {"mel": MEL_WEIGHT * mel_error(made, real, self.model.sample_rate)}
        if self.critic is None:
            return losses
        self._made = made.detach()
        with torch.no_grad():
            genuine = self.critic(real)
        forged = self.critic(made)
        pairs = [pair for layers in zip(forged, genuine, strict=True) for pair in zip(*layers, strict=True)]
        return losses | {
            "matching": _MATCHING_WEIGHT * _add([(a - b).abs().mean(dtype=torch.float32) for a, b in pairs]),
            "adversarial": _add([(1 - layers[-1].float()).square().mean() for layers in forged]),
        }

    def critic_losses(self, critic: Critic, batch: Batch) -> Losses:
        verdicts = (layers[-1].float().chunk(2) for layers in critic(torch.cat([batch["audio"], self._made])))
        return {"critic": _add([(1 - real).square().mean() + made.square().mean() for real, made in verdicts])}


class UnitVocoderTask(AdversarialTask, VocoderTask):
    def losses(self, batch: Batch) -> Losses:
        return self.judge(self.make(self.model, batch), batch["audio"])


class SoundStreamTask(AdversarialTask):
    model: SoundStream

    def example(self, crop: Crop, rng: np.random.Generator, augment: Augmentation) -> Frames:
        """Validation uses the levels that other models see."""
        config = self.model.config
        levels = config.tokens if augment is NO_AUGMENTATION else rng.integers(config.levels) + 1
        return super().example(crop, rng, augment) | {"levels": np.array(levels)}

    def make(self, model: SoundStream, batch: Batch) -> Tensor:
        return model(batch["audio"], batch["levels"]).audio

    def losses(self, batch: Batch) -> Losses:
        made, codebook, commitment = self.model(batch["audio"], batch["levels"])
        return self.judge(made, batch["audio"]) | {"codebook": codebook, "commitment": _COMMITMENT_WEIGHT * commitment}


def _add(losses: list[Tensor]) -> Tensor:
    return torch.stack(losses).sum()
