"""A pre-norm transformer with rotary positions, stock attention and a preallocated KV cache."""

from typing import NamedTuple, Self

import torch
from pydantic import PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional as F

from descant.runtime.config import Config


class TransformerConfig(Config):
    width: PositiveInt
    layers: PositiveInt
    heads: PositiveInt

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if self.width % (2 * self.heads):
            raise ValueError("width must be a multiple of twice the number of heads")
        return self


class Place(NamedTuple):
    """Where new positions go in a KV cache."""

    slots: Tensor
    """[layers, 2, B, heads, length, head width]"""
    filled: Tensor | int = 0
    """How many slots all rows have filled, or each row, [B]."""
    positions: Tensor | None = None
    """The new ones' rotary positions, [B, T]."""


class Layer(nn.Module):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.attention_norm, self.feed_norm = nn.LayerNorm(config.width), nn.LayerNorm(config.width)
        self.qkv = nn.Linear(config.width, 3 * config.width)
        self.attention_out = nn.Linear(config.width, config.width)
        self.feed_in = nn.Linear(config.width, 4 * config.width)
        self.feed_out = nn.Linear(4 * config.width, config.width)

    def forward(
        self,
        x: Tensor,
        turns: Tensor | None,
        mask: Tensor | bool,
        slots: Tensor | None = None,
        filled: Tensor | int = 0,
    ) -> Tensor:
        """A `mask` of True is the causal one, which the fast attention kernels know, and False hides nothing."""
        qkv = self.qkv(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        query, key, value = qkv.unbind()
        if turns is not None:
            cos, sin = turns.to(qkv.dtype)
            query, key = (part * cos + part.roll(part.shape[-1] // 2, -1) * sin for part in (query, key))
        if slots is not None and isinstance(filled, int):
            slots[0, :, :, filled : filled + x.shape[1]], slots[1, :, :, filled : filled + x.shape[1]] = key, value
            key, value = slots[..., : filled + x.shape[1], :]
        elif slots is not None and isinstance(filled, Tensor):
            at = filled[:, None, None, None].expand_as(key)
            key, value = slots[0].scatter_(2, at, key), slots[1].scatter_(2, at, value)
        attended = _attend(query, key, value, mask)
        x = x + self.attention_out(attended.transpose(1, 2).flatten(2))
        return x + self.feed_out(F.gelu(self.feed_in(self.feed_norm(x))))


def _attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | bool) -> Tensor:
    if query.device.type != "cpu" or query.dtype != torch.bfloat16:
        given = None if isinstance(mask, bool) else mask
        return F.scaled_dot_product_attention(query, key, value, attn_mask=given, is_causal=mask is True)
    # In bf16 on a CPU, two plain products take half the time of the fused kernel or less.
    scores = (query * query.shape[-1] ** -0.5) @ key.mT
    if mask is not False:
        seen = torch.ones(scores.shape[-2:], dtype=torch.bool).tril() if mask is True else mask
        scores += torch.where(seen, 0, -torch.inf).to(scores.dtype)
    return scores.softmax(-1) @ value


class Transformer(nn.Module):
    """With a `window` it is causal, and each position sees that many, itself included."""

    def __init__(self, config: TransformerConfig, window: int | None = None, rotary: bool = True) -> None:
        super().__init__()
        self.config, self.window, self.rotary = config, window, rotary
        self.layers = nn.ModuleList(Layer(config) for _ in range(config.layers))
        self.norm = nn.LayerNorm(config.width)

    def forward(self, x: Tensor, present: Tensor | None = None, positions: Tensor | None = None) -> Tensor:
        """A full pass over [B, T, width]. `present`, [B, T], hides padding from a transformer with no window.

        `positions`, [T], may leave gaps.
        """
        order = torch.arange(x.shape[1], device=x.device)
        mask: Tensor | bool = self.window is not None if present is None else present[:, None, None, :]
        if self.window is not None and self.window < len(order):
            mask = self._sees(order[:, None] - order)
        turns = self._turns((order if positions is None else positions)[None])
        x = x.float()  # under autocast too, the residual stream and norms are fp32
        for layer in self.layers:
            x = layer(x, turns, mask)
        return self.norm(x)

    def extend(self, x: Tensor, place: Place) -> Tensor:
        """What a full pass would give for the next position of each row, or for the first several.

        Where each row has its own `filled`, no shape depends on it, so a CUDA graph can replay the call.
        """
        mask: Tensor | bool = x.shape[1] > 1
        if isinstance(place.filled, Tensor):
            mask = self._sees(place.filled[:, None, None, None] - torch.arange(place.slots.shape[-2], device=x.device))
        turns, x = self._turns(place.positions), x.float()
        for layer, slots in zip(self.layers, place.slots, strict=True):
            x = layer(x, turns, mask, slots, place.filled)
        return self.norm(x)

    def _sees(self, age: Tensor) -> Tensor:
        assert self.window is not None
        return (age >= 0) & (age < self.window)

    def _turns(self, positions: Tensor | None) -> Tensor | None:
        """[2, B, 1, T, head width]: cosines and signed sines."""
        if positions is None or not self.rotary:
            return None
        angles = rotary_angles(self.config, positions)[:, None]
        return torch.stack([torch.cat([angles.cos()] * 2, -1), torch.cat([-angles.sin(), angles.sin()], -1)])


def rotary_angles(config: TransformerConfig, positions: Tensor) -> Tensor:
    """[..., half a head's width]. Doubles keep them exact an hour into a song."""
    half = config.width // config.heads // 2
    return positions[..., None] * torch.logspace(0, -3, half, dtype=torch.float64, device=positions.device)


def new_slots(config: TransformerConfig, rows: int, length: int, like: Tensor) -> Tensor:
    return like.new_zeros(config.layers, 2, rows, config.heads, length, config.width // config.heads)
