"""Continuous batching: blocks of frames from any number of threads, stepped together."""

import threading
from dataclasses import dataclass, field

import torch
from torch import Tensor

from descant.inference.decoding.batch import Batch, Turn
from descant.models.token_model import Sampling

_FRAMES_PER_ROUND = 5
"""Streams join and leave between rounds, a tenth of a second of audio apart."""


@dataclass(eq=False)
class Seat:
    """A stream's hold on its rows, which keep its place while it has no block."""

    sampling: Sampling
    rows: list[int] = field(default_factory=list)
    left: bool = False


@dataclass(eq=False)
class Block:
    seat: Seat
    condition: Tensor
    noise: Tensor
    prefix: tuple[Tensor, Tensor | None, Tensor] | None
    """What `Batch.prefill` takes, if the block begins a window."""
    last: bool
    codes: Tensor
    """[K, frames], filled as far as `done`."""
    done: int = 0
    error: BaseException | None = None


class Scheduler:
    """It has no thread of its own: one of those that wait takes the steps, for all."""

    def __init__(self, batch: Batch) -> None:
        self.batch, self._blocks, self._seats = batch, list[Block](), list[Seat]()
        self._changed, self._stepping = threading.Condition(), False

    def submit(self, block: Block) -> None:
        with self._changed:
            self._blocks.append(block)

    def wait(self, block: Block, n_frames: int) -> None:
        """Until `block` has that many."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: block.done >= n_frames or block.error or not self._stepping)
                if block.done >= n_frames:
                    return
                if block.seat.left:
                    raise RuntimeError("This stream was closed.")
                if block.error:
                    raise RuntimeError("The step that this stream shared with others failed.") from block.error
                self._blocks = [b for b in self._blocks if b.done < len(b.noise) and not (b.seat.left or b.error)]
                self._stepping, blocks = True, list(self._blocks)
            try:
                with self.batch.threads():
                    self._round(blocks)
            except BaseException as error:  # the rows stand at an unknown frame, even after Ctrl-C
                for each in blocks:
                    each.error = error
                raise
            finally:
                with self._changed:
                    self._stepping = False
                    self._changed.notify_all()

    @torch.inference_mode()
    def _round(self, blocks: list[Block]) -> None:
        for seat in [seat for seat in self._seats if seat.left]:
            self._seats.remove(seat)
            self.batch.give_back(seat.rows)
        if not (blocks := [block for block in blocks if not block.seat.left]):
            return
        joining = [block for block in blocks if not block.seat.rows]
        rows = iter(self.batch.take_rows(sum(len(block.condition) for block in joining)))
        for block in joining:
            block.seat.rows = [next(rows) for _ in block.condition]
            self._seats.append(block.seat)
        for block in blocks:
            if block.prefix and not block.done:
                self.batch.prefill(block.seat.rows, *block.prefix)
        count = min(_FRAMES_PER_ROUND, *(len(block.noise) - block.done for block in blocks))
        spans = [slice(block.done, block.done + count) for block in blocks]
        turns = [
            Turn(block.seat.rows, block.seat.sampling, block.condition[:, span], block.noise[span])
            for block, span in zip(blocks, spans, strict=True)
        ]
        for block, span, codes in zip(blocks, spans, self.batch.advance(turns), strict=True):
            block.codes[:, span] = codes
            block.done = span.stop
            block.seat.left |= block.last and block.done == len(block.noise)
