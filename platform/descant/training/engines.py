"""The seam between the loop and the hardware: one plain process, or one of several workers under DeepSpeed."""

import torch
from torch import Tensor

from descant.runtime.devices import keep_freed_memory
from descant.training.learners import DeepSpeedLearner, Learner, Player
from descant.training.settings import Schedule


class Engine:
    """One plain process."""

    rank, world_size = 0, 1
    zero: int | None = None

    def __init__(self, device: torch.device) -> None:
        self.device = device
        torch.set_flush_denormal(True)  # near-silence would otherwise slow a CPU many times over
        if device.type == "cpu":
            keep_freed_memory()

    def learner(self, player: Player, schedule: Schedule, passes: int) -> Learner:
        return Learner(player, schedule)

    def total(self, values: Tensor) -> Tensor:
        """The sum over all workers."""
        return values

    def wait_for_all(self) -> None:
        self.total(torch.zeros(1, device=self.device)).item()


class DeepSpeedEngine(Engine):
    """Needs the process group that Ray Train sets up."""

    zero: int

    def __init__(self, device: torch.device, zero: int) -> None:
        super().__init__(device)
        self.rank, self.world_size, self.zero = torch.distributed.get_rank(), torch.distributed.get_world_size(), zero

    def learner(self, player: Player, schedule: Schedule, passes: int) -> Learner:
        return DeepSpeedLearner(player, schedule, self.zero, passes)

    def total(self, values: Tensor) -> Tensor:
        torch.distributed.all_reduce(values)
        return values
