"""A pre-norm transformer with rotary positions, stock attention and a sliding KV cache."""

from dataclasses import dataclass
from typing import Self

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


@dataclass
class Cache:
    """The keys and values of the last `window` positions, in a ring."""

    slots: Tensor
    """[layers, 2, B, heads, window, head width]"""
    position: int = 0
    skipped: int = 0
    """How far the rotary positions have run ahead of `position`."""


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
        self, x: Tensor, turns: Tensor | None, mask: Tensor | bool, slots: Tensor | None = None, position: int = 0
    ) -> Tensor:
        """A `mask` of True is the causal one, which the fast attention kernels know, and False hides nothing."""
        qkv = self.qkv(self.attention_norm(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        query, key, value = qkv.unbind()
        if turns is not None:
            cos, sin = turns.to(qkv.dtype)
            query, key = (part * cos + part.roll(part.shape[-1] // 2, -1) * sin for part in (query, key))
        if slots is not None:
            at = position % slots.shape[-2]
            slots[0, :, :, at : at + x.shape[1]], slots[1, :, :, at : at + x.shape[1]] = key, value
            key, value = slots[..., : position + x.shape[1], :]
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

    def forward(
        self, x: Tensor, present: Tensor | None = None, positions: Tensor | None = None, cache: Cache | None = None
    ) -> Tensor:
        """A full pass over [B, T, width]. `present`, [B, T], hides padding from a transformer with no window.

        `positions`, [T], may leave gaps. An empty `cache` is filled, for `step` to go on from.
        """
        order = torch.arange(x.shape[1], device=x.device)
        mask: Tensor | bool = self.window is not None if present is None else present[:, None, None, :]
        if self.window is not None and self.window < len(order):
            age = order[:, None] - order
            mask = (age >= 0) & (age < self.window)
        positions = order if positions is None else positions
        turns, x = self._turns(positions), x.float()  # under autocast too, the residual stream and norms are fp32
        for index, layer in enumerate(self.layers):
            x = layer(x, turns, mask, None if cache is None else cache.slots[index])
        if cache is not None:
            cache.position = len(order)
        return self.norm(x)

    def new_cache(self, rows: int) -> Cache:
        assert self.window is not None, "only a causal transformer decodes step by step"
        width, layers, heads = self.config.width, self.config.layers, self.config.heads
        return Cache(self.norm.weight.new_zeros(layers, 2, rows, heads, self.window, width // heads))

    def step(self, x: Tensor, cache: Cache) -> Tensor:
        """The next position, [B, 1, width], as a full pass would give it."""
        turns = self._turns(torch.tensor([cache.position + cache.skipped], device=x.device))
        for layer, slots in zip(self.layers, cache.slots, strict=True):
            x = layer(x, turns, False, slots, cache.position)
        cache.position += 1
        return self.norm(x)

    def _turns(self, positions: Tensor) -> Tensor | None:
        """[2, T, head width]: cosines and signed sines. Doubles keep them exact an hour into a song."""
        if not self.rotary:
            return None
        half = self.config.width // self.config.heads // 2
        speeds = torch.logspace(0, -3, half, dtype=torch.float64, device=positions.device)
        angles = positions[:, None] * torch.cat([-speeds, speeds])
        return torch.stack([angles.cos(), angles.sin()])
