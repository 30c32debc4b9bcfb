"""SoundStream: a convolutional encoder and decoder around a residual vector quantiser."""

import math
from typing import Annotated, Literal, NamedTuple, Self

import torch
from pydantic import Field, PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional as F

from descant.audio.files import Samples, fit_length, resample
from descant.audio.level import STEM_RMS
from descant.models.codebooks import Codebooks
from descant.models.codec import Codec
from descant.models.convolutions import convolution, downsampler, upsampler
from descant.runtime.config import Config
from descant.runtime.timing import FRAME_RATE, count_frames

_LOOKUP_WIDTH = 8
_CHUNK_FRAMES, _CONTEXT_FRAMES = 1500, 32


class SoundStreamConfig(Config):
    kind: Literal["soundstream"] = "soundstream"
    strides: tuple[Annotated[int, Field(ge=2)], ...] = Field((2, 4, 5, 8), min_length=1)
    """Their product is the hop, which sets the sample rate."""
    channels: PositiveInt = 32
    width: PositiveInt = 256
    levels: PositiveInt = 12
    size: PositiveInt = 1024
    tokens: PositiveInt = 3
    """How many of the first levels other models see."""

    @model_validator(mode="after")
    def _tokens_fit(self) -> Self:
        if self.tokens > self.levels:
            raise ValueError("tokens must be at most levels")
        return self


class Reconstruction(NamedTuple):
    audio: Tensor
    codebook_error: Tensor
    commitment_error: Tensor


class ResidualUnit(nn.Module):
    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        self.spread, self.mix = convolution(channels, channels, 7, dilation), convolution(channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.mix(F.elu(self.spread(F.elu(x))))


class Level(nn.Module):
    """Codes are looked up by angle in a narrow projection, which keeps them in use with no running averages."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.narrow = nn.Linear(width, _LOOKUP_WIDTH, bias=False)
        self.widen = nn.Linear(_LOOKUP_WIDTH, width, bias=False)
        self.book = nn.Parameter(F.normalize(torch.randn(size, _LOOKUP_WIDTH), dim=-1))

    def forward(self, residual: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """[B, T, width] quantised, its codes, and each row's codebook and commitment errors."""
        point = self.narrow(residual)
        codes = (point @ F.normalize(self.book, dim=-1).T).argmax(-1)
        vector = F.embedding(codes, self.book)
        errors = [(a - b.detach()).square().mean((1, 2)) for a, b in ((vector, point), (point, vector))]
        return self.widen(point + (vector - point).detach()), codes, errors[0], errors[1]


class SoundStream(Codec):
    def __init__(self, config: SoundStreamConfig) -> None:
        super().__init__()
        self.config, self.hop = config, math.prod(config.strides)
        self.sample_rate = self.hop * FRAME_RATE
        down: list[nn.Module] = [convolution(1, config.channels, 7)]
        up: list[nn.Module] = [nn.Sequential(nn.ELU(), convolution(config.channels, 1, 7))]
        for index, stride in enumerate(config.strides):
            channels = config.channels << index
            down.append(nn.Sequential(*_units(channels), nn.ELU(), downsampler(channels, 2 * channels, stride)))
            up.append(nn.Sequential(nn.ELU(), upsampler(2 * channels, channels, 2 * stride, stride), *_units(channels)))
        self.encoder = nn.ModuleList([*down, nn.Sequential(nn.ELU(), convolution(2 * channels, config.width, 3))])
        self.decoder = nn.ModuleList([convolution(config.width, 2 * channels, 7), *reversed(up)])
        self.levels = nn.ModuleList(Level(config.width, config.size) for _ in range(config.levels))

    def forward(self, audio: Tensor, n_levels: Tensor) -> Reconstruction:
        """[B, samples] through each row's first `n_levels`, [B]. Drawing those at random is quantiser dropout."""
        quantised, _, codebook_errors, commitment_errors = self._quantise(audio, self.config.levels)
        used = torch.arange(self.config.levels, device=audio.device)[:, None] < n_levels
        x = (quantised * used[..., None, None]).sum(0).mT
        for block in self.decoder:
            x = block(x)
        return Reconstruction(
            x[:, 0].float(), *((e * used).sum(0).mean() for e in (codebook_errors, commitment_errors))
        )

    @torch.no_grad()
    def encode(self, samples: Samples, sample_rate: int) -> Tensor:
        n_frames = count_frames(len(samples) / sample_rate)
        audio = torch.from_numpy(fit_length(resample(samples, sample_rate, self.sample_rate), n_frames * self.hop))
        chunks = []
        for start in range(0, n_frames, _CHUNK_FRAMES):
            first = max(0, start - _CONTEXT_FRAMES)
            window = audio[None, first * self.hop : (start + _CHUNK_FRAMES + _CONTEXT_FRAMES) * self.hop]
            codes = self._quantise(window.to(next(self.parameters()).device), self.config.tokens)[1]
            chunks.append(codes[:, 0, start - first :][:, :_CHUNK_FRAMES])
        return torch.cat(chunks, dim=-1)

    def codebooks(self) -> Codebooks:
        levels = [level for level in self.levels if isinstance(level, Level)]
        return Codebooks([level.widen(level.book) for level in levels[: self.config.tokens]])

    def _quantise(self, audio: Tensor, n_levels: int) -> list[Tensor]:
        """Each of a level's outputs, stacked over the levels."""
        x = audio[:, None] / STEM_RMS
        for block in self.encoder:
            x = block(x)
        outputs = []
        with torch.autocast(x.device.type, enabled=False):
            # A latent of unbounded size would outrun its codebooks.
            residual = F.rms_norm(x.mT.float(), x.shape[1:2], eps=1.0)
            for level in list(self.levels)[:n_levels]:
                outputs.append(level(residual))
                residual = residual - outputs[-1][0]
        return [torch.stack(each) for each in zip(*outputs, strict=True)]


def _units(channels: int) -> list[nn.Module]:
    return [ResidualUnit(channels, dilation) for dilation in (1, 3, 9)]
