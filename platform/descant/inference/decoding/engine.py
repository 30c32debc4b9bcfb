"""An engine for each token model, and the streams that it decodes."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from descant.inference.decoding.batch import Batch
from descant.inference.decoding.precision import Precision, check_precision, wide_dtype
from descant.inference.decoding.sampler import Sampler, draw_noise
from descant.inference.decoding.scheduler import Block, Scheduler, Seat
from descant.models.token_model import Inputs, Sampling, TokenModel
from descant.runtime.devices import computing_in

CHUNK_FRAMES = (50, 100, 200, 400, 750)
"""The sizes of a stream's chunks; the last goes on. A small one comes soon, and a large one wastes less on context."""


class Engine:
    """Any number of threads may share it."""

    def __init__(self, model: TokenModel, precision: Precision = "auto") -> None:
        check_precision(precision, model.device)
        self.model, self.precision, self.dtype = model, precision, wide_dtype(precision, model.device)
        self._scheduler: Scheduler | None = None
        self._building = threading.Lock()

    @property
    def scheduler(self) -> Scheduler:
        """Made on first use, since a model that is shown no history never steps."""
        with self._building:
            self._scheduler = self._scheduler or Scheduler(Batch(self.model, self.precision))
            return self._scheduler

    def stream(
        self,
        frames: Iterable[Inputs],
        rows: Inputs,
        seed: Sequence[int],
        sampling: Sampling | None = None,
        sizes: Sequence[int] = CHUNK_FRAMES,
    ) -> "Stream":
        """`frames` gives the inputs per frame, [T, ...], in pieces of any size. `rows` are the rest, [1, ...]."""
        return Stream(self, frames, rows, seed, sampling or self.model.sampling, sizes)


class Stream:
    """Iterating it gives codes, [K, T], in chunks. It pauses while it is not read, and leaves when it is dropped."""

    def __init__(
        self,
        engine: Engine,
        frames: Iterable[Inputs],
        rows: Inputs,
        seed: Sequence[int],
        sampling: Sampling,
        sizes: Sequence[int],
    ) -> None:
        self.engine, self.model, self.backbone = engine, engine.model, engine.model.backbone
        self._seat, self._rng = Seat(sampling), np.random.default_rng(seed)
        self._inputs, self._sizes = _Inputs(frames), chain(sizes, repeat(sizes[-1]))
        # Guidance runs a second row, without the guided input, in the same batch.
        self._guided = torch.arange(1 if sampling.guidance == 1 else 2, device=self.model.device) == 0
        self._rows = self._for_each_row({name: values[0] for name, values in rows.items()})
        self._swept = not self.backbone.prefix and not sampling.history_books
        self._planned = 0
        self._block: Block | None = None
        self._earlier: Tensor | None = None
        """The conditions that a swept chunk attends to, or the codes that a window carries over."""

    def start(self) -> "Stream":
        """Join the batch now, and not when first read."""
        if not self._swept and not self._planned:
            self._block = self._submit()
        return self

    def close(self) -> None:
        self._seat.left = True

    __del__ = close

    def __iter__(self) -> Iterator[Tensor]:
        try:
            if self._swept:
                while (codes := self._sweep()) is not None:
                    yield codes
                return
            self.start()
            while block := self._block:
                done, length = 0, len(block.noise)
                while done < length:
                    start, done = done, min(length, done + next(self._sizes)) if block.prefix else length
                    self.engine.scheduler.wait(block, done)
                    yield block.codes[:, start:done]
                self._earlier = block.codes[:, length - min(length, self.backbone.window // 4) :]
                self._block = self._submit()
        finally:
            self.close()

    @torch.inference_mode()
    def _sweep(self) -> Tensor | None:
        """With no history shown, no frame waits for another's codes, so a chunk takes one pass."""
        if (condition := self._condition(self._planned, next(self._sizes))) is None:
            return None
        n_frames, asked, device = condition.shape[1], self._seat.sampling, self.model.device
        condition = condition if self._earlier is None else torch.cat([self._earlier, condition], dim=1)
        self._earlier = condition[:, max(0, condition.shape[1] - self.backbone.reach) :]
        draws = torch.arange(n_frames, device=device).repeat(len(condition))
        guidance, focus = torch.tensor([[[asked.guidance]], [[asked.focus]]], device=device)
        noise = self._noise(n_frames).transpose(0, 1).to(device)
        sampler = Sampler(slice(n_frames), slice(-n_frames, None), draws, guidance, focus, noise)
        with computing_in(self.engine.dtype, device):
            return self.backbone.sweep(condition, n_frames, sampler)[0].cpu()

    @torch.inference_mode()
    def _submit(self) -> Block | None:
        """A prefix covers one window. Each later window begins with the last quarter of the one before."""
        backbone, prefix = self.backbone, None
        carried = torch.zeros(len(backbone.codebooks), 0, dtype=torch.long)
        carried = self._earlier if backbone.prefix and self._earlier is not None else carried
        n_carried = carried.shape[-1]
        size = backbone.window if backbone.prefix else next(self._sizes)
        if (condition := self._condition(self._planned - n_carried, size)) is None:
            return None
        if backbone.prefix:
            codes = carried.to(self.model.device).expand(len(condition), -1, -1)
            shown = backbone.codebooks.add_up(codes, torch.full_like(codes[:, 0], self._seat.sampling.history_books))
            prefix = condition, self.model.heading(self._rows, self._guided), F.pad(shown, (0, 0, 1, 0))
        n_frames = condition.shape[1] - n_carried
        codes, last = carried.new_empty(len(carried), n_frames), self._inputs.ends_at(self._planned)
        block = Block(self._seat, condition[:, n_carried:], self._noise(n_frames), prefix, last, codes)
        self.engine.scheduler.submit(block)
        return block

    def _condition(self, start: int, size: int) -> Tensor | None:
        """Of up to `size` frames from `start`, unless none of them is new."""
        first = max(0, start - self.model.reach)
        window = self._inputs.read(first, start + size + self.model.reach)
        if (stop := min(start + size, self._inputs.length)) <= self._planned:
            return None
        self._planned = stop
        with computing_in(self.engine.dtype, self.model.device):
            condition = self.model.condition(self._for_each_row(window), self._rows, self._guided)
        return condition[:, start - first : stop - first].float()

    def _for_each_row(self, inputs: Inputs) -> Inputs:
        return {name: x.to(self.model.device).expand(len(self._guided), *x.shape) for name, x in inputs.items()}

    def _noise(self, n_frames: int) -> Tensor:
        return draw_noise(self._rng, self._seat.sampling, n_frames, self.backbone.codebooks.sizes)


class _Inputs:
    """Inputs per frame, taken as late as can be and dropped once they are passed."""

    def __init__(self, pieces: Iterable[Inputs]) -> None:
        self._pieces, self._held, self._first = iter(pieces), Inputs(), 0
        self.length, self._ended = 0, False

    def read(self, first: int, stop: int) -> Inputs:
        while self.length < stop and not self._ended:
            if (piece := next(self._pieces, None)) is None:
                self._ended = True
            else:
                self._held = {k: torch.cat([self._held[k], x]) if self._held else x for k, x in piece.items()}
                self.length += len(next(iter(piece.values())))
        self._held, self._first = {name: x[first - self._first :] for name, x in self._held.items()}, first
        return {name: x[: stop - first] for name, x in self._held.items()}

    def ends_at(self, frame: int) -> bool:
        return self._ended and frame == self.length
