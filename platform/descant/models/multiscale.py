"""The multi-scale transformer: a global one steps over frames, and a local one over each frame's codes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from descant.models.codebooks import Codebooks, TokenTable
from descant.models.transformer import Place, Transformer, TransformerConfig, new_slots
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


class Chooser(Protocol):
    """How one frame's codes are picked."""

    @property
    def focus(self) -> Tensor:
        """[B or 1, 1]. It multiplies the nearness in the logits. Training uses 1."""

    def guide(self, features: Tensor) -> Tensor:
        """The estimate of the frame, [B, 1, D], to aim at."""

    def choose(self, book: int, logits: Tensor) -> Tensor:
        """[B, codes] to one code per row."""


class MultiScaleTransformer(nn.Module):
    """Under a prefix, the sequence is a heading, the frames' conditions, and then the frames.

    A frame always stands `window` positions after its own condition, however short the row is.
    """

    offsets: Tensor
    scorers: Sequence[Callable[[Tensor], Tensor]] = ()
    """For each book, what an engine has put in place of `scores`."""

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
        x, positions = self.sequence(condition, history, heading)
        hidden = self.frames(x, None, positions)[:, -history.shape[1] :]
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

    def sequence(self, condition: Tensor, history: Tensor, heading: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """The global transformer's inputs, which end with the frames of `history`, and their positions."""
        if not self.prefix:
            return self.condition_in(condition) + self.history_in(history), None
        parts = [*([] if heading is None else [heading]), self.condition_in(condition), self.history_in(history)]
        x = torch.cat([part.float() for part in parts], dim=1)
        positions = torch.arange(x.shape[1], device=x.device)
        positions[x.shape[1] - history.shape[1] :] += self.window - condition.shape[1]
        return x, positions

    def step(self, condition: Tensor, history: Tensor, place: Place, local: Tensor, chooser: Chooser) -> Tensor:
        """One frame's codes, [B, K], from its condition and what it is shown of the frame before, each [B, 1, width].

        `local` is the local transformer's slots.
        """
        inputs = self.history_in(history)
        hidden = self.frames.extend(inputs if self.prefix else self.condition_in(condition) + inputs, place)
        return self._choose(condition, hidden, local, chooser)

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
        device = hidden.device.type
        like = hidden[:0].to(torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else hidden.dtype)
        local = new_slots(self.codes.config, len(rows), len(self.codebooks), like)
        return self._choose(rows, hidden, local, chooser).unflatten(0, (-1, n_frames)).mT

    def _choose(self, condition: Tensor, hidden: Tensor, slots: Tensor, chooser: Chooser) -> Tensor:
        estimates = self._estimates(condition, hidden)
        features = chooser.guide(estimates["features"]) if estimates else None
        inputs = self.frame_to_codes(hidden) + self.book_embedding
        total = hidden.new_zeros(len(hidden), 1, self.codebooks.width)
        codes: list[Tensor] = []
        for book in range(len(self.codebooks)):
            x = inputs[:, book : book + 1]
            if book:
                total = total + self.codebooks.pick(book - 1, codes[-1])
                x = x + self.code_in(total)
            local = self.codes.extend(x, Place(slots, book)).transpose(0, 1)
            residual = None if features is None else (features - total).transpose(0, 1)
            codes.append(chooser.choose(book, self._logits(local, residual, slice(book, book + 1), chooser.focus)[0]))
        return torch.stack(codes, dim=1)

    def _estimates(self, condition: Tensor, hidden: Tensor) -> dict[str, Tensor]:
        return {}

    def _logits(self, local: Tensor, residual: Tensor | None, books: slice, focus: Tensor | int = 1) -> Tensor:
        """[books, N, codes], from the local outputs and from what earlier books leave of the estimate."""
        scores = self.scorers[books.start](local) if self.scorers else torch.bmm(local, self.scores[books])
        return scores + self.offsets[books]
