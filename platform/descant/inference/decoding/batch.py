"""The rows that decode together: their caches, and the step that takes them all one frame on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields

import torch
from torch import Tensor
from torch.nn import functional as F

from descant.inference.decoding.precision import Precision, for_steps
from descant.inference.decoding.sampler import Sampler
from descant.models.token_model import Sampling, TokenModel
from descant.models.transformer import Place, new_slots
from descant.runtime.devices import computing_in

MOST_FRAMES = 64
"""In one call of `advance`. A cache has this many slots to spare, and slides back only when they run out."""


@dataclass(frozen=True)
class Turn:
    """A stream's part in some steps."""

    rows: Sequence[int]
    """Its own, and with guidance a second one."""
    sampling: Sampling
    condition: Tensor
    """[rows, frames, width]"""
    noise: Tensor


@dataclass(frozen=True)
class _Rows:
    """Each of these has a row for each row of the batch. A step changes them in place."""

    history: Tensor
    filled: Tensor
    positions: Tensor
    active: Tensor
    lead: Tensor
    plain: Tensor
    guidance: Tensor
    focus: Tensor
    shown: Tensor


class Batch:
    def __init__(self, model: TokenModel, precision: Precision) -> None:
        self.model, self.device = model, model.device
        self.backbone, self.dtype, self.precision = for_steps(model.backbone, precision)
        assert model.backbone.frames.window is not None
        self.window, self.free = model.backbone.frames.window, list[int]()
        self.slots, self.local, self.rows = self._allocate(0)
        self._filled: list[int] = []
        """As `rows.filled`, which the host would have to wait for."""
        self._graphs: dict[tuple[int, ...], Callable[[Tensor, Tensor], Tensor]] = {}

    @contextmanager
    def threads(self) -> Iterator[None]:
        """torch's idle threads spin, and would take the cores from ONNX Runtime's."""
        count = torch.get_num_threads()
        torch.set_num_threads(1 if self.precision.startswith("int") else count)
        try:
            yield
        finally:
            torch.set_num_threads(count)

    def take_rows(self, count: int) -> list[int]:
        """The lowest free ones, emptied. The caches grow if there are too few."""
        if (missing := count - len(self.free)) > 0:
            self._grow(max(missing, len(self._filled)))
        self.free.sort()
        taken, self.free = self.free[:count], self.free[count:]
        return taken

    def give_back(self, rows: Sequence[int]) -> None:
        for row in rows:
            self._set(row, 0, 0, 0)
        self.free += rows

    def prefill(self, rows: Sequence[int], condition: Tensor, heading: Tensor | None, history: Tensor) -> None:
        """Begin again after a prefix, in one pass. `history` is what each frame up to the next one is shown."""
        with computing_in(self.dtype, self.device):
            x, positions = self.backbone.sequence(condition, history, heading)
            assert positions is not None
            for at, row in enumerate(rows):
                place = Place(self.slots[:, :, row : row + 1], 0, positions[None, :-1])
                self.backbone.frames.extend(x[at : at + 1, :-1], place)
                self._set(row, len(positions) - 1, positions[-1], history[at, -1])

    def advance(self, turns: Sequence[Turn]) -> list[Tensor]:
        """Each turn's codes, [K, frames]. Other rows stay as they are."""
        n_frames, used = len(turns[0].noise), [row for turn in turns for row in turn.rows]
        # A graph is made for each span of rows, so a GPU takes few spans. A CPU takes the fewest rows.
        last = min(len(self._filled), 1 << max(used).bit_length()) if self.device.type == "cuda" else max(used) + 1
        span = slice(0 if self.device.type == "cuda" else min(used), last)
        for row in range(span.start, span.stop):
            self._make_room(row, n_frames * (row in used))
        conditions, noises = self._seat(turns, span)
        step = self._stepper(span, conditions[0], noises[0])
        codes = torch.stack([step(*frame) for frame in zip(conditions, noises, strict=True)], dim=-1).cpu()
        return [codes[turn.rows[0] - span.start] for turn in turns]

    def _seat(self, turns: Sequence[Turn], span: slice) -> tuple[Tensor, Tensor]:
        """Set the rows' settings, and gather the conditions, [T, B, 1, width], and noise, [T, B, K, top k]."""
        n_rows, top_k = span.stop - span.start, max(turn.noise.shape[-1] for turn in turns)
        n_frames, n_books, _ = turns[0].noise.shape
        conditions = turns[0].condition.new_zeros(n_frames, n_rows, 1, turns[0].condition.shape[-1])
        noises, settings = torch.zeros(n_frames, n_rows, n_books, top_k), torch.zeros(6, n_rows)
        for turn in turns:
            rows, asked = [row - span.start for row in turn.rows], turn.sampling
            conditions[:, rows, 0] = turn.condition.transpose(0, 1)
            noises[:, rows] = F.pad(turn.noise, (0, top_k - turn.noise.shape[-1]), value=-torch.inf)[:, None]
            values = [1, rows[0], rows[-1], asked.guidance, asked.focus, asked.history_books]
            settings[:, rows] = torch.tensor(values, dtype=torch.float32)[:, None]
        for name, values in zip(("active", "lead", "plain", "guidance", "focus", "shown"), settings, strict=True):
            getattr(self.rows, name)[span].view(-1).copy_(values)
        return conditions, noises.to(self.device)

    def _stepper(self, span: slice, condition: Tensor, noise: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
        rows = _Rows(*(getattr(self.rows, field.name)[span] for field in fields(_Rows)))
        slots, local = self.slots[:, :, span], self.local[:, :, span]

        def step(condition: Tensor, noise: Tensor) -> Tensor:
            sampler = Sampler(rows.lead, rows.plain, slice(None), rows.guidance, rows.focus, noise.transpose(0, 1))
            with computing_in(self.dtype, self.device):
                place = Place(slots, rows.filled, rows.positions[:, None])
                codes = self.backbone.step(condition, rows.history, place, local, sampler)
                shown = self.backbone.codebooks.add_up(codes[..., None], rows.shown)
            rows.history.copy_(torch.where(rows.active[:, None, None], shown, rows.history))
            rows.filled.add_(rows.active)
            rows.positions.add_(rows.active)
            return codes

        if self.device.type != "cuda":
            return step
        if (key := (span.stop, noise.shape[-1])) not in self._graphs:
            active = rows.active.clone()
            rows.active.zero_()  # so that the steps of the warm-up move no row
            self._graphs[key] = _as_graph(step, condition.clone(), noise.clone())
            rows.active.copy_(active)
        return self._graphs[key]

    def _make_room(self, row: int, n_frames: int) -> None:
        """An idle row writes a slot too, which its next step writes again."""
        if (filled := self._filled[row]) + max(1, n_frames) > self.slots.shape[-2]:
            kept = self.window - 1
            self.slots[:, :, row, :, :kept] = self.slots[:, :, row, :, filled - kept : filled].clone()
            self.rows.filled[row] = filled = kept
        self._filled[row] = filled + n_frames

    def _set(self, row: int, filled: int, position: Tensor | int, history: Tensor | int) -> None:
        self._filled[row] = self.rows.filled[row] = filled
        self.rows.positions[row], self.rows.history[row] = position, history

    def _grow(self, count: int) -> None:
        before = len(self._filled)
        slots, self.local, rows = self._allocate(before + count)
        slots[:, :, :before] = self.slots
        for field in fields(_Rows):
            getattr(rows, field.name)[:before] = getattr(self.rows, field.name)
        self.slots, self.rows = slots, rows
        self._filled += [0] * count
        self.free += range(before, before + count)
        self._graphs.clear()

    def _allocate(self, n_rows: int) -> tuple[Tensor, Tensor, _Rows]:
        backbone, like = self.model.backbone, torch.zeros(0, dtype=self.dtype, device=self.device)

        def zeros(dtype: torch.dtype, *shape: int) -> Tensor:
            return like.new_zeros(n_rows, *shape, dtype=dtype)

        rows = _Rows(
            zeros(torch.float32, 1, backbone.codebooks.width),
            *(zeros(torch.long), zeros(torch.long), zeros(torch.bool), zeros(torch.long), zeros(torch.long)),
            *(zeros(torch.float32, 1), zeros(torch.float32, 1), zeros(torch.long, 1)),
        )
        slots = new_slots(backbone.frames.config, n_rows, self.window + MOST_FRAMES, like)
        return slots, new_slots(backbone.codes.config, n_rows, len(backbone.codebooks), like), rows


def _as_graph(step: Callable[[Tensor, Tensor], Tensor], *inputs: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
    """A whole frame, sampling included, as one launch. Capture needs no compiler, so a V100 runs it."""
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step(*inputs)
    torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        codes = step(*inputs)

    def replay(*values: Tensor) -> Tensor:
        for static, value in zip(inputs, values, strict=True):
            static.copy_(value)
        graph.replay()
        return codes.clone()

    return replay
