"""A stack of gated, dilated convolutions. Its reach is bounded, so a window with context equals the whole."""

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from descant.runtime.config import Config


class TapsConfig(Config):
    width: PositiveInt
    dilations: tuple[PositiveInt, ...] = Field(min_length=1)

    @property
    def reach(self) -> int:
        """How many frames on each side an output depends on."""
        return sum(self.dilations)


class TapBlock(nn.Module):
    """Three taps as one matrix product, which a CPU runs far faster than a convolution."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.norm = nn.LayerNorm(width)
        self.expand = nn.Linear(3 * width, 2 * width)
        self.project = nn.Linear(width, width)

    def forward(self, x: Tensor, steer: Tensor | None) -> Tensor:
        device = x.device.type  # autocast would narrow the taps anyway, and once is cheaper than thrice
        dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else x.dtype
        padded = F.pad(self.norm(x).to(dtype), (0, 0, self.dilation, self.dilation))
        taps = [padded[:, i * self.dilation :][:, : x.shape[1]] for i in range(3)]
        value, gate = self.expand(torch.cat(taps, dim=-1)).chunk(2, dim=-1)
        if steer is not None:
            scale, shift = steer[:, None].chunk(2, dim=-1)
            value, gate = value * (1 + scale), gate + shift
        return x + self.project(value * F.silu(gate))


class TapStack(nn.Module):
    """[B, T, inputs] to [B, T, width]. A `style` vector per row, if `style_width` is given, steers every block."""

    def __init__(self, config: TapsConfig, inputs: int, style_width: int = 0) -> None:
        super().__init__()
        self.enter = nn.Linear(inputs, config.width)
        self.blocks = nn.ModuleList(TapBlock(config.width, dilation) for dilation in config.dilations)
        self.steer = nn.Linear(style_width, 2 * config.width * len(self.blocks)) if style_width else None

    def forward(self, inputs: Tensor, style: Tensor | None = None) -> Tensor:
        x = self.enter(inputs).float()
        steers = self.steer(style).chunk(len(self.blocks), dim=-1) if self.steer else [None] * len(self.blocks)
        for block, steer in zip(self.blocks, steers, strict=True):
            x = block(x, steer)
        return x


def soft_one_hot(values: Tensor, centres: tuple[float, ...]) -> Tensor:
    """[...] to [..., centres]: each value shared between the two centres around it."""
    points = values.new_tensor(centres)
    passed = ((values[..., None] - points[:-1]) / points.diff()).clamp(0, 1)
    return F.pad(passed, (1, 0), value=1.0) - F.pad(passed, (0, 1))
