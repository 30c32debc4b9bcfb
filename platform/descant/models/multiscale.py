"""The multi-scale transformer: a global one steps over frames, and a local one over each frame's codes."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from descant.models.codebooks import Codebooks, TokenTable
from descant.models.transformer import Cache, Transformer, TransformerConfig
from descant.runtime.config import Config


class BackboneConfig(Config):
    frames: TransformerConfig
    """The global transformer."""
    codes: TransformerConfig
    """The local transformer."""
    window: PositiveInt
    """How many frames the global transformer attends to. Under a prefix, training sets it to `train.frames`."""


class Prediction(NamedTuple):
    """A tuple, because ZeRO-3 gathers a module's weights for the backward pass only if it can find its outputs."""

    logits: Tensor
    """[B, frames, K, codes]"""
    estimates: dict[str, Tensor]
    """Of each frame's features, [B, T, D], where the model makes any."""


@dataclass
class DecodingState:
    frames: Cache
    codes: Cache
    history: Tensor
    """[B, 1, D]: what the model is shown of the frame before."""


class Chooser(Protocol):
    """How one frame's codes are picked."""

    focus: float
    """Multiplies the nearness in the logits. Training uses 1."""
    history_books: int

    def guide(self, features: Tensor) -> Tensor:
        """The estimate of the frame, [B, 1, D], to aim at."""

    def choose(self, book: int, logits: Tensor) -> Tensor:
        """[B, codes] to one code per row."""


class MultiScaleTransformer(nn.Module):
    """Under a prefix, the sequence is a heading, the frames' conditions, and then the frames.

    A frame always stands `window` positions after its own condition, however short the row is.
    """

    offsets: Tensor

    def __init__(
        self,
        config: BackboneConfig,
        codebooks: Codebooks | TokenTable,
        condition_width: int,
        prefix: bool = False,
        n_heading: int = 0,
    ) -> None:
        super().__init__()
        self.codebooks, self.prefix, self.window = codebooks, prefix, config.window
        n_books, n_codes, width = len(codebooks), max(codebooks.sizes), codebooks.width
        wide, narrow = config.frames.width, config.codes.width
        self.frames = Transformer(config.frames, n_heading + 2 * config.window if prefix else config.window)
        self.codes = Transformer(config.codes, n_books, rotary=False)
        self.condition_in, self.history_in = nn.Linear(condition_width, wide), nn.Linear(width, wide, bias=prefix)
        self.frame_to_codes, self.code_in = nn.Linear(wide, narrow), nn.Linear(width, narrow, bias=False)
        self.book_embedding = nn.Parameter(0.5 * torch.randn(n_books, narrow))
        self.scores = nn.Parameter(torch.zeros(n_books, narrow, n_codes))
        past_size = torch.arange(n_codes) >= torch.tensor(codebooks.sizes)[:, None]
        self.register_buffer("offsets", -1e6 * past_size[:, None].float(), persistent=False)

    def forward(
        self, condition: Tensor, codes: Tensor, shown: Tensor, at: Tensor | None = None, heading: Tensor | None = None
    ) -> Prediction:
        """Teacher-forced prediction of `codes`, [B, K, T], from `condition`, [B, T, width].

        `shown`, [B, T], is how many books of the frame before each frame sees. Logits are for the frames `at`,
        [B, n], or for all, so that the local transformer can be trained on a part of them at a part of the cost.
        """
        history = F.pad(self.codebooks.add_up(codes[..., :-1], shown[:, 1:]), (0, 0, 1, 0))
        hidden = self._attend(condition, history, heading)
        estimates = self._estimates(condition, hidden)

        chosen = slice(None) if at is None else (torch.arange(len(at), device=at.device)[:, None], at)
        vectors = self.codebooks.look_up(codes.mT[chosen].mT)
        earlier = vectors.cumsum(2) - vectors  # [B, n, K, D]: the books before each one, added up
        hidden = hidden[chosen]
        inputs = self.frame_to_codes(hidden)[:, :, None] + self.code_in(earlier) + self.book_embedding
        local = self.codes(inputs.flatten(0, 1)).transpose(0, 1)
        residual = None
        if estimates:
            residual = (estimates["features"].detach()[chosen][:, :, None] - earlier).flatten(0, 1).transpose(0, 1)
        logits = self._logits(local, residual, slice(None))
        return Prediction(logits.transpose(0, 1).unflatten(0, hidden.shape[:2]), estimates)

    def start(self, rows: int) -> DecodingState:
        history = self.offsets.new_zeros(rows, 1, self.codebooks.width)
        return DecodingState(self.frames.new_cache(rows), self.codes.new_cache(rows), history)

    def prefill(self, condition: Tensor, heading: Tensor | None, codes: Tensor, history_books: int) -> DecodingState:
        """The state after a prefix, and after the `codes`, [B, K, n], that its first frames already have."""
        state = self.start(len(condition))
        shown = codes.new_full(codes[:, 0].shape, history_books)
        history = torch.cat([state.history, self.codebooks.add_up(codes, shown)], dim=1)
        self._attend(condition, history[:, :-1], heading, state.frames)
        state.frames.skipped, state.history = self.window - condition.shape[1], history[:, -1:]
        return state

    def step(self, condition: Tensor, state: DecodingState, chooser: Chooser) -> Tensor:
        """One frame's codes, [B, K], from its condition, [B, 1, width]."""
        inputs = self.history_in(state.history)
        hidden = self.frames.step(inputs if self.prefix else self.condition_in(condition) + inputs, state.frames)
        codes, state.history = self._choose(condition, hidden, state.codes, chooser)
        return codes

    @property
    def reach(self) -> int:
        """How many frames back the global transformer's layers see, together."""
        return len(self.frames.layers) * (self.window - 1)

    def sweep(self, condition: Tensor, n_frames: int, chooser: Chooser) -> Tensor:
        """The codes, [B, K, n_frames], of the last frames of an aligned `condition`, with no history shown.

        No frame then waits for another's codes, so all are chosen at once, as B * n_frames rows.
        """
        hidden = self.frames(self.condition_in(condition))
        rows, hidden = (x[:, -n_frames:].flatten(0, 1)[:, None] for x in (condition, hidden))
        codes, _ = self._choose(rows, hidden, self.codes.new_cache(len(rows)), chooser)
        return codes.unflatten(0, (-1, n_frames)).mT

    def _attend(self, condition: Tensor, history: Tensor, heading: Tensor | None, cache: Cache | None = None) -> Tensor:
        """The global transformer's output for each frame of `history`."""
        if not self.prefix:
            return self.frames(self.condition_in(condition) + self.history_in(history))
        parts = [*([] if heading is None else [heading]), self.condition_in(condition), self.history_in(history)]
        x = torch.cat([part.float() for part in parts], dim=1)
        positions, first = torch.arange(x.shape[1], device=x.device), x.shape[1] - history.shape[1]
        positions[first:] += self.window - condition.shape[1]
        return self.frames(x, None, positions, cache)[:, first:]

    def _choose(self, condition: Tensor, hidden: Tensor, cache: Cache, chooser: Chooser) -> tuple[Tensor, Tensor]:
        """A frame's codes for each row, and what the next frame is shown of them."""
        estimates = self._estimates(condition, hidden)
        features = chooser.guide(estimates["features"]) if estimates else None
        inputs = self.frame_to_codes(hidden) + self.book_embedding
        cache.position = 0
        history = total = hidden.new_zeros(len(hidden), 1, self.codebooks.width)
        codes = []
        for book in range(len(self.codebooks)):
            local = self.codes.step(inputs[:, book : book + 1] + self.code_in(total), cache).transpose(0, 1)
            residual = None if features is None else (features - total).transpose(0, 1)
            codes.append(chooser.choose(book, self._logits(local, residual, slice(book, book + 1), chooser.focus)[0]))
            total = total + self.codebooks.pick(book, codes[-1])
            if book < chooser.history_books:
                history = total
        return torch.stack(codes, dim=1), history

    def _estimates(self, condition: Tensor, hidden: Tensor) -> dict[str, Tensor]:
        return {}

    def _logits(self, local: Tensor, residual: Tensor | None, books: slice, focus: float = 1) -> Tensor:
        """[books, N, codes], from the local outputs and from what earlier books leave of the estimate."""
        return torch.bmm(local, self.scores[books]) + self.offsets[books]
