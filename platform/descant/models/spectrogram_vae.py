"""The spectrogram VAE: ten seconds of music as one latent vector."""

from itertools import pairwise
from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from descant.audio.character import TRAITS
from descant.audio.spectra import MEL_BANDS
from descant.models.gaussian import Gaussian
from descant.runtime.config import Config

_COLUMNS = 256
"""A clip's spectrogram is averaged down to this many frames."""


class SpectrogramVaeConfig(Config):
    kind: Literal["convolutional"] = "convolutional"
    channels: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt]
    latent: PositiveInt
    traits: bool = True
    """Whether the latent also carries the clip's traits, which a blurred spectrogram loses. The paper's does not."""


class SpectrogramVae(nn.Module):
    def __init__(self, config: SpectrogramVaeConfig) -> None:
        super().__init__()
        self.config = config
        steps, self.n_traits = list(pairwise((1, *config.channels))), len(TRAITS) * config.traits
        self.grid = (config.channels[-1], _COLUMNS // 16, MEL_BANDS // 16)
        self.n_cells = self.grid[0] * self.grid[1] * self.grid[2]
        self.down = nn.Sequential(*(m for a, b in steps for m in (nn.Conv2d(a, b, 4, 2, 1), nn.GELU())), nn.Flatten())
        self.to_latent = nn.Linear(self.n_cells + self.n_traits, 2 * config.latent)
        self.from_latent = nn.Linear(config.latent, self.n_cells + self.n_traits)
        self.up = nn.Sequential(*(m for a, b in steps[::-1] for m in (nn.GELU(), nn.ConvTranspose2d(b, a, 4, 2, 1))))

    def encode(self, mel: Tensor, traits: Tensor) -> Gaussian:
        """From what `describe_clips` gives."""
        cells = self.down(picture(mel)[:, None])
        # Scaled so that a step of training moves the latent as far through the few traits as through the many cells.
        return Gaussian.of(self.to_latent(torch.cat([cells / 8, 4 * traits[:, : self.n_traits]], dim=-1)))

    def decode(self, latent: Tensor) -> tuple[Tensor, Tensor]:
        """The `picture`, and as many traits as the model carries."""
        cells, traits = self.from_latent(latent).split([self.n_cells, self.n_traits], dim=-1)
        return self.up(cells.unflatten(-1, self.grid))[:, 0].float(), traits.float()


def picture(mel: Tensor) -> Tensor:
    return F.adaptive_avg_pool1d(mel.mT, _COLUMNS).mT
