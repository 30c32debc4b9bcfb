"""The phoneme aligner: which sound each frame of a vocal holds. Importing uses it, and singing does not."""

from collections.abc import Collection
from typing import Literal

import torch
from torch import Tensor, nn

from descant.audio.spectra import MEL_BANDS
from descant.models.taps import TapsConfig, TapStack
from descant.runtime.config import Config

_WIDTH = 64


class AlignerConfig(Config):
    kind: Literal["frames"] = "frames"
    network: TapsConfig
    phonemes: tuple[str, ...] = ()
    """Filled by training, with silence first."""


class Aligner(nn.Module):
    def __init__(self, config: AlignerConfig) -> None:
        super().__init__()
        self.config = config
        self.network = TapStack(config.network, MEL_BANDS)
        self.head = nn.Sequential(nn.LayerNorm(config.network.width), nn.Linear(config.network.width, _WIDTH))
        self.phoneme_table = nn.Embedding(len(config.phonemes), _WIDTH)

    def forward(self, mel: Tensor) -> Tensor:
        """[B, T, MEL_BANDS] to logits, [B, T, phonemes]."""
        return (self.head(self.network(mel.float())) @ self.phoneme_table.weight.T).float() / _WIDTH**0.5

    def rivals(self, mandarin: bool) -> Tensor:
        """Which phonemes compete. Languages are kept apart, so that the voice is no clue to the sound."""
        names, device = self.config.phonemes, self.phoneme_table.weight.device
        return torch.tensor(
            [index == 0 or name.islower() == mandarin for index, name in enumerate(names)], device=device
        )

    def scores(self, mel: Tensor, sung: Collection[str]) -> Tensor:
        """[T, phonemes]: how far each one's logit lies under its best rival's, in the languages of the `sung` ones."""
        logits = self(mel[None].to(self.phoneme_table.weight.device))[0]
        scores = torch.full_like(logits, -torch.inf)
        for rivals in map(self.rivals, {name.islower() for name in sung}):
            gaps = logits[:, rivals] - logits[:, rivals].amax(-1, keepdim=True)
            scores[:, rivals] = torch.maximum(scores[:, rivals], gaps)
        return scores
