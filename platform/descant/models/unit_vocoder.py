"""The unit vocoder, after BigVGAN: look-up tables, transposed convolutions and anti-aliased Snake blocks."""

import math
from itertools import accumulate
from operator import mul
from typing import Annotated, Literal, Self

import torch
from pydantic import Field, PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional as F

from descant.models.codebooks import TokenTable
from descant.models.codec import Codec
from descant.models.convolutions import convolution, upsampler
from descant.models.vocoder import Vocoder
from descant.runtime.config import Config

_TAPS, _KAISER_BETA = 12, 4.66


class UnitVocoderConfig(Config):
    kind: Literal["unit"] = "unit"
    token_width: PositiveInt = 256
    channels: PositiveInt = 1536
    """Halved at each upsampling."""
    rates: tuple[Annotated[int, Field(ge=2)], ...] = (5, 4, 2, 2, 2, 2)
    kernels: tuple[PositiveInt, ...] = (9, 8, 4, 4, 4, 4)
    block_kernels: tuple[PositiveInt, ...] = Field((3, 7, 11), min_length=1)
    dilations: tuple[PositiveInt, ...] = Field((1, 3, 5), min_length=1)

    @model_validator(mode="after")
    def _shapes_fit(self) -> Self:
        if len(self.rates) != len(self.kernels) or any(map(int.__gt__, self.rates, self.kernels)):
            raise ValueError("each rate needs a kernel at least as long")
        if not self.channels >> len(self.rates) or not all(size % 2 for size in self.block_kernels):
            raise ValueError("channels must survive a halving for each rate, and block_kernels must be odd")
        return self

    @property
    def reach(self) -> int:
        block = sum(max(self.block_kernels) // 2 * (1 + dilation) + _TAPS for dilation in self.dilations) + _TAPS
        rates = accumulate(self.rates, mul)
        return 3 + math.ceil(sum((size + block) / rate for size, rate in zip(self.kernels, rates, strict=True)))


class AntiAliasedSnake(nn.Module):
    """x + sin²(ax) / a, applied at twice the rate between two low-pass filters, and always in fp32."""

    lowpass: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.log_frequency = nn.Parameter(torch.zeros(channels))
        taps = torch.sinc((torch.arange(_TAPS) - (_TAPS - 1) / 2) / 2) * torch.kaiser_window(_TAPS, False, _KAISER_BETA)
        self.register_buffer("lowpass", (taps / taps.sum()).repeat(channels, 1, 1), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            frequency, channels, padding = self.log_frequency.exp()[:, None], x.shape[1], _TAPS // 2 - 1
            x = F.conv_transpose1d(x.float(), 2 * self.lowpass, stride=2, padding=padding, groups=channels)
            x = torch.addcdiv(x, (frequency * x).sin().square(), frequency)
            return F.conv1d(x, self.lowpass, stride=2, padding=padding, groups=channels)


class SnakeBlock(nn.Module):
    def __init__(self, channels: int, size: int, dilations: tuple[int, ...]) -> None:
        super().__init__()
        self.units = nn.ModuleList(
            nn.Sequential(
                *(AntiAliasedSnake(channels), convolution(channels, channels, size, dilation)),
                *(AntiAliasedSnake(channels), convolution(channels, channels, size)),
            )
            for dilation in dilations
        )

    def forward(self, x: Tensor) -> Tensor:
        for unit in self.units:
            x = x + unit(x)
        return x


class Stage(nn.Module):
    def __init__(self, config: UnitVocoderConfig, index: int) -> None:
        super().__init__()
        channels = config.channels >> (index + 1)
        self.upsample = upsampler(config.channels >> index, channels, config.kernels[index], config.rates[index])
        self.blocks = nn.ModuleList(SnakeBlock(channels, size, config.dilations) for size in config.block_kernels)

    def forward(self, x: Tensor) -> Tensor:
        x = self.upsample(x).float()
        return torch.stack([block(x) for block in self.blocks]).mean(0)


class UnitVocoder(Vocoder):
    def __init__(self, config: UnitVocoderConfig, codec: Codec) -> None:
        super().__init__(codec, config.reach)
        if math.prod(config.rates) != self.hop:
            raise ValueError(f"the rates must multiply to the codec's hop, {self.hop}")
        self.config, last = config, config.channels >> len(config.rates)
        self.tokens = TokenTable(codec.codebooks().sizes, config.token_width)
        self.enter = convolution(self.tokens.width, config.channels, 7)
        self.stages = nn.ModuleList(Stage(config, index) for index in range(len(config.rates)))
        self.leave = nn.Sequential(AntiAliasedSnake(last), convolution(last, 1, 7))

    def forward(self, codes: Tensor, first_frame: int = 0, phase: Tensor | float = 0.0) -> Tensor:
        x = self.enter(self.tokens.add_up(codes).mT)
        for stage in self.stages:
            x = stage(x)
        return self.leave(x)[:, 0].float().tanh()
