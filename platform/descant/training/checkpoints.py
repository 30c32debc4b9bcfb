"""Sharded checkpoints, on a disk or on S3, that any number of workers at any ZeRO stage can go on from.

Each worker writes one safetensors shard, with whole tensors for its share of the parameters. `state.json` is written
last, and a folder without it is not a checkpoint.
"""

import logging
import os
from collections.abc import Mapping
from typing import Literal

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from descant.runtime.config import Config
from descant.runtime.storage import Location, names_in, remove, staged, write_text
from descant.runtime.tensor_files import TensorFile
from descant.training.engines import Engine
from descant.training.learners import MOMENTS, Learner, Standing

_STATE = "state.json"

log = logging.getLogger(__name__)


class State(Config):
    format: Literal[1] = 1
    step: int
    """With the run's seed, it fixes the learning rate, the data to come and every random draw."""
    first_loss: float | None
    learners: dict[str, Standing]
    shards: dict[str, int]
    """Each file's size."""


class Checkpoint:
    def __init__(self, folder: Location) -> None:
        self.state = State.model_validate_json((folder / _STATE).read_bytes())
        if any((folder / name).stat().st_size != size for name, size in self.state.shards.items()):
            raise ValueError("a shard has the wrong size")
        files = [TensorFile(folder / name) for name in self.state.shards]
        self._files = {key: file for file in files for key in file.header}

    @torch.no_grad()
    def load_weights(self, role: str, network: nn.Module) -> None:
        for name, parameter in network.named_parameters():
            parameter.copy_(self._read(f"{role}/{name}/weight"))

    def load_optimizer(self, role: str, learner: Learner) -> None:
        for name, parameter in learner.player.network.named_parameters():
            for moment in MOMENTS if parameter.requires_grad else ():
                learner.set_moment(parameter, moment, self._read(f"{role}/{name}/{moment}"))
        learner.set_standing(self.state.learners[role])

    def _read(self, key: str) -> Tensor:
        return torch.tensor(self._files[key].read([key])[0])


def saved_steps(checkpoints: Location) -> list[int]:
    """Newest first."""
    names = [name for name in names_in(checkpoints) if (checkpoints / name / _STATE).exists()]
    return sorted((int(name.removeprefix("step-")) for name in names), reverse=True)


def newest(checkpoints: Location) -> Checkpoint | None:
    for step in saved_steps(checkpoints):
        try:
            return Checkpoint(checkpoints / f"step-{step}")
        except (FileNotFoundError, ValueError):
            log.warning("%s is damaged, and is passed over.", checkpoints / f"step-{step}")
    return None


def save(
    checkpoints: Location,
    engine: Engine,
    learners: Mapping[str, Learner],
    step: int,
    first_loss: float | None,
    keep: int,
) -> None:
    folder, names = checkpoints / f"step-{step}", [f"shard-{rank}.safetensors" for rank in range(engine.world_size)]
    if engine.rank == 0:
        remove(folder)  # what an interrupted save left
    engine.wait_for_all()
    mine, sizes = _my_share(engine, learners), torch.zeros(engine.world_size, dtype=torch.long, device=engine.device)
    with staged(folder / names[engine.rank]) as draft:
        save_file(mine, draft)
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        sizes[engine.rank] = draft.stat().st_size
    shards = dict(zip(names, engine.total(sizes).tolist(), strict=True))
    if engine.rank == 0:
        standings = {role: learner.standing for role, learner in learners.items()}
        state = State(step=step, first_loss=first_loss, learners=standings, shards=shards)
        write_text(folder / _STATE, state.model_dump_json())
        kept = [f"step-{each}" for each in saved_steps(checkpoints) if each <= step][:keep]
        for name in set(names_in(checkpoints)) - set(kept):
            remove(checkpoints / name / _STATE)
            remove(checkpoints / name)


def _my_share(engine: Engine, learners: Mapping[str, Learner]) -> dict[str, Tensor]:
    """One tensor at a time is gathered, and goes to the worker that has least so far."""
    mine: dict[str, Tensor] = {}
    loads = [0] * engine.world_size
    for role, learner in learners.items():
        for name, parameter in learner.player.network.named_parameters():
            tensors = {"weight": learner.weight(parameter)}
            tensors |= {moment: learner.moment(parameter, moment) for moment in MOMENTS if parameter.requires_grad}
            owner = loads.index(min(loads))
            loads[owner] += sum(tensor.numel() for tensor in tensors.values())
            if owner == engine.rank:
                mine |= {f"{role}/{name}/{key}": tensor.cpu().contiguous() for key, tensor in tensors.items()}
    return mine
