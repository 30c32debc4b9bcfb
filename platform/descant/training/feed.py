"""Batches for one worker, read ahead of the step that needs them.

A row depends only on the seed, the step and its number. The step is therefore the whole data cursor, and it means the
same on any number of workers.
"""

import math
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader

from descant.data.manifest import Split
from descant.runtime.errors import DescantError
from descant.score.frames import Frames
from descant.training.settings import NO_AUGMENTATION
from descant.training.tasks.base import Batch, Task, stack

_STEPS_AHEAD = 2
_S3_READERS = 16


@dataclass(frozen=True)
class Portion:
    """What a worker takes in one pass."""

    batch: Batch
    share: float
    """Of the step's rows."""
    n_frames: int
    """Of the whole step."""


class Feed:
    def __init__(self, task: Task, rank: int = 0, world_size: int = 1) -> None:
        self.task, self.schedule, self.rank, self.world_size = task, task.schedule, rank, world_size
        self.n_rows = self._count_rows(self.schedule.frames)
        if not self.n_rows:
            raise DescantError(
                f"A row has {task.count_tokens(self.schedule.frames)} tokens, and train.batch allows "
                f"{self.schedule.batch}. Raise it, or set train.batch_unit=rows."
            )
        self.passes = math.ceil(self.n_rows / (world_size * (self.schedule.micro_batch or self.n_rows)))
        self.rows_per_pass = math.ceil(self.n_rows / (world_size * self.passes))
        self.n_steps = self.schedule.steps or math.ceil(
            (self.schedule.epochs or 1) * task.shards["train"].lengths.sum() / (self.n_rows * self.schedule.frames)
        )
        remote = any(each.root.startswith("s3://") for each in task.shards["train"].catalogues)
        self._map = ThreadPoolExecutor(_S3_READERS).map if remote else map
        self._readers = 0 if remote else self.schedule.readers  # an S3 client does not survive a fork

    def stream(self, split: Split, steps: range) -> Iterator[list[Portion]]:
        if self._readers and split == "train":
            numbers: Any = steps
            read = partial(self.portions, split)
            yield from DataLoader(
                numbers, None, num_workers=self._readers, collate_fn=read, multiprocessing_context="fork"
            )
            return
        with ThreadPoolExecutor(1) as reader:
            ahead: deque[Future[list[Portion]]] = deque()
            for step in steps:
                ahead.append(reader.submit(self.portions, split, step))
                if len(ahead) > _STEPS_AHEAD:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()

    def portions(self, split: Split, step: int) -> list[Portion]:
        shards, n_frames = self.task.shards[split], self.schedule.frames
        if self.schedule.batch_unit == "tokens":
            song = shards.draw_song(np.random.default_rng([self.schedule.seed, step]))
            n_frames = int(shards.row_length(song, n_frames))
        n_rows, slots = self._count_rows(n_frames), self.passes * self.world_size
        portions = []
        for slot in range(self.rank, slots, self.world_size):
            rows = range(slot, n_rows, slots)
            # A worker with no rows left must still take part, so it takes one that counts for nothing.
            batch = self.batch(split, step, rows or range(1), n_frames) | {"row": torch.tensor(rows or [-1])}
            portions.append(Portion(batch, len(rows) / n_rows, n_rows * n_frames))
        return portions

    def batch(self, split: Split, step: int, rows: range, n_frames: int) -> Batch:
        shards, augment = self.task.shards[split], self.task.augment if split == "train" else NO_AUGMENTATION
        length = n_frames if self.schedule.batch_unit == "tokens" else None

        def example(row: int) -> Frames:
            rng = np.random.default_rng([self.schedule.seed, step, 1 + row])
            crop = shards.crop(shards.draw_song(rng, length, self.schedule.frames), rng, n_frames)
            return self.task.example(crop, rng, augment)

        return stack(list(self._map(example, rows)))

    def _count_rows(self, n_frames: int) -> int:
        return self.schedule.batch // (self.task.count_tokens(n_frames) if self.schedule.batch_unit == "tokens" else 1)
