"""How much memory a worker will need."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import psutil
import torch
from torch import Tensor
from torch.multiprocessing.reductions import StorageWeakRef

from descant.runtime.errors import DescantError
from descant.training.engines import Engine
from descant.training.feed import Feed
from descant.training.learners import Player
from descant.training.tasks.base import on_device

MEND = "Lower train.micro_batch, set train.checkpoint_activations=true, or raise --zero and --workers."
_RUNTIME_BYTES = 1e9
"""For the libraries, communication buffers and the backward pass's own scratch."""


@dataclass(frozen=True)
class Estimate:
    parts: dict[str, float]
    device: str
    capacity: float

    @property
    def total(self) -> float:
        return sum(self.parts.values())

    def __str__(self) -> str:
        parts = ", ".join(f"{name} {size / 1e9:.1f}" for name, size in self.parts.items() if size >= 5e7)
        return f"about {self.total / 1e9:.1f} GB per {self.device} of {self.capacity / 1e9:.0f} GB ({parts})"

    def check(self, component: str) -> None:
        if self.total > self.capacity:
            raise DescantError(f"{component} needs {self}. {MEND}")


def estimate(engine: Engine, feed: Feed, players: Mapping[str, Player]) -> Estimate:
    """Weights and moments are counted. Activations are measured on one and two rows, and scaled up."""
    parameters = [parameter for player in players.values() for parameter in player.parameters()]
    frozen = [parameter for parent in feed.task.context.parents.values() for parameter in parent.parameters()]
    trained, zero, n = _bytes(p for p in parameters if p.requires_grad), engine.zero or 0, engine.world_size
    one = _activations(engine, feed, players, 1)
    more = _activations(engine, feed, players, 2) - one if feed.rows_per_pass > 1 else 0
    parts = {
        "weights": _bytes(parameters) / (n if zero == 3 else 1) + _bytes(frozen),
        # ZeRO keeps a flat copy of its share of the gradients, and of the weights that they update.
        "gradients": trained / (n if zero >= 2 else 1) + (trained / n if zero else 0),
        "optimizer": 3 * trained / n if zero else 2 * trained,
        "activations": one + more * (feed.rows_per_pass - 1),
        "runtime": _RUNTIME_BYTES,
    }
    if engine.device.type == "cuda":
        return Estimate(parts, "GPU", torch.cuda.get_device_properties(engine.device).total_memory)
    return Estimate(parts, "CPU worker", psutil.virtual_memory().total)


def _activations(engine: Engine, feed: Feed, players: Mapping[str, Player], n_rows: int) -> int:
    """The most that a player's forward pass saves for the backward one. It is counted and not kept."""
    rows = range(n_rows)
    batch = feed.batch("train", 0, rows, feed.schedule.frames) | {"row": torch.tensor(rows)}
    weights = {StorageWeakRef(p.untyped_storage()) for player in players.values() for p in player.parameters()}
    saved: dict[StorageWeakRef, int] = {}

    def count(tensor: Tensor) -> None:
        saved[StorageWeakRef(tensor.untyped_storage())] = tensor.untyped_storage().nbytes()

    totals = []
    for player in players.values():
        saved.clear()
        with torch.autograd.graph.saved_tensors_hooks(count, torch.as_tensor):
            player(on_device(batch, engine.device))
        totals.append(sum(size for storage, size in saved.items() if storage not in weights))
    return max(totals)


def _bytes(parameters: Iterable[Tensor]) -> int:
    return sum(parameter.nbytes for parameter in parameters)
