"""A learner: one network with its optimizer. Weights stay in fp32, and the forward pass runs under autocast."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from descant.runtime.devices import DTYPES, Precision
from descant.training.settings import Schedule
from descant.training.tasks.base import Batch, Losses

MOMENTS = ("exp_avg", "exp_avg_sq")
_FIRST_SCALE, _STEPS_TO_GROW = 2.0**14, 1000


class Player(nn.Module):
    """A network and its losses, as the one module that DeepSpeed wraps."""

    def __init__(self, network: nn.Module, losses: Callable[[Batch], Losses], precision: Precision) -> None:
        super().__init__()
        self.network, self.losses, self.precision = network, losses, precision

    def forward(self, batch: Batch) -> Losses:
        with torch.autocast(batch["row"].device.type, DTYPES[self.precision], enabled=self.precision != "fp32"):
            return self.losses(batch)


@dataclass
class Standing:
    """What a checkpoint holds of a learner, beside its tensors."""

    scale: float
    """Multiplies the loss in fp16. It halves when a step overflows, and doubles after a run of good ones."""
    good_steps: int = 0
    bad_steps: int = 0
    """Both count steps in a row."""
    updates: int = 0


class Learner:
    def __init__(self, player: Player, schedule: Schedule) -> None:
        self.player, self.clip, self.gradient_norm = player, schedule.clip, 0.0
        self.standing = Standing(_FIRST_SCALE)
        self.trained = [parameter for parameter in player.parameters() if parameter.requires_grad]
        groups: list[dict[str, Any]] = [
            {"params": [parameter for parameter in self.trained if parameter.ndim > 1]},
            {"params": [parameter for parameter in self.trained if parameter.ndim <= 1], "weight_decay": 0.0},
        ]
        self.optimizer: Any = torch.optim.AdamW(
            [group for group in groups if group["params"]],
            betas=schedule.betas,
            eps=schedule.epsilon,
            weight_decay=schedule.weight_decay,
            fused=True,
        )

    @property
    def scale(self) -> float:
        return self.standing.scale if self.player.precision == "fp16" else 1.0

    def set_learning_rate(self, rate: float) -> None:
        for group in self.optimizer.param_groups:
            group["lr"] = rate

    def set_frozen(self, frozen: bool) -> None:
        for parameter in self.trained:
            parameter.requires_grad_(not frozen)

    def losses(self, batch: Batch) -> Losses:
        return self.player(batch)

    def descend(self, loss: Tensor, last: bool) -> None:
        """Add a pass's gradients. After a step's `last` pass, update the weights unless the gradients overflowed."""
        (loss * self.scale).backward()
        if last:
            self._arm()
            self.optimizer.step()
            self.optimizer.zero_grad()
            self._record()

    def weight(self, parameter: nn.Parameter) -> Tensor:
        """The whole of it. Every worker must ask, as for `moment`."""
        return parameter.detach()

    def moment(self, parameter: nn.Parameter, name: str) -> Tensor:
        return self.optimizer.state[parameter][name]

    def set_moment(self, parameter: nn.Parameter, name: str, whole: Tensor) -> None:
        """Adam has moments only once it has taken a step."""
        self.optimizer.state[parameter][name].copy_(whole)

    def set_standing(self, standing: Standing) -> None:
        self.standing = standing
        for state in self.optimizer.state.values():
            state["step"].fill_(standing.updates)

    def _arm(self) -> None:
        """Fused Adam unscales and clips as it reads each gradient, which saves two passes over them."""
        norm = torch.nn.utils.get_total_norm([p.grad for p in self.trained if p.grad is not None]) / self.scale
        self.optimizer.grad_scale = self.scale * (norm / self.clip).clamp(min=1)
        self.optimizer.found_inf = (~norm.isfinite()).float()
        self.gradient_norm = float(norm)

    def _record(self) -> None:
        now = self.standing
        if math.isfinite(self.gradient_norm):
            now.good_steps, now.bad_steps, now.updates = now.good_steps + 1, 0, now.updates + 1
        else:
            now.good_steps, now.bad_steps = 0, now.bad_steps + 1
        if self.player.precision == "fp16":
            now.scale *= 0.5 if now.bad_steps else 1 if now.good_steps % _STEPS_TO_GROW else 2


class DeepSpeedLearner(Learner):
    """DeepSpeed is told of no 16-bit mode. Its own would round the codebooks and the synthesisers' tables, and its
    autocast clips gradients before it unscales them."""

    def __init__(self, player: Player, schedule: Schedule, zero: int, passes: int) -> None:
        import deepspeed

        super().__init__(player, schedule)
        # DeepSpeed would compile this optional CPU operator, which takes a minute and a C++ compiler.
        deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
        bucket = 2 ** min(25, sum(parameter.numel() for parameter in self.trained).bit_length())
        config = {
            "train_micro_batch_size_per_gpu": 1,
            "gradient_accumulation_steps": passes,
            "gradient_clipping": self.clip if zero else 0.0,
            "zero_optimization": {"stage": zero, "reduce_bucket_size": bucket, "allgather_bucket_size": bucket},
        }
        self.engine = deepspeed.initialize(model=player, optimizer=self.optimizer, config=config)[0]
        self.zero, self.rank, self.world_size = zero, torch.distributed.get_rank(), torch.distributed.get_world_size()
        self.engine.enable_backward_allreduce = bool(zero) or self.world_size > 1
        self._slots = passes * self.world_size

    def losses(self, batch: Batch) -> Losses:
        return self.engine(batch)

    def descend(self, loss: Tensor, last: bool) -> None:
        loss = loss * self._slots  # DeepSpeed takes the mean over passes and workers, and the loop wants the sum
        if self.zero:
            self.engine.optimizer.override_loss_scale(self.scale)
        self.engine.backward(loss if self.zero else loss * self.scale)
        if last and not self.zero:
            self._arm()
        self.engine.step()
        if last and self.zero:
            self.gradient_norm = (
                math.inf if self.engine.optimizer.overflow else float(self.engine.get_global_grad_norm())
            )
        if last:
            self._record()
        if last and self.zero in (1, 2) and self.standing.updates == 1:
            # DeepSpeed links parameters to their moments when only the first group has any.
            self.engine.optimizer._relink_hp_params_optimizer_state()

    def weight(self, parameter: nn.Parameter) -> Tensor:
        from deepspeed.runtime.zero import GatheredParameters

        with GatheredParameters([parameter]):
            return parameter.detach().clone()

    def moment(self, parameter: nn.Parameter, name: str) -> Tensor:
        from deepspeed.utils import safe_get_full_optimizer_state

        return safe_get_full_optimizer_state(parameter, name) if self.zero else super().moment(parameter, name)

    def set_moment(self, parameter: nn.Parameter, name: str, whole: Tensor) -> None:
        from deepspeed.utils import safe_set_full_optimizer_state, safe_set_local_optimizer_state

        if self.zero == 3:  # its setter for whole tensors fails where they don't divide evenly among the workers
            parts = F.pad(whole.flatten(), (0, -whole.numel() % self.world_size)).chunk(self.world_size)
            safe_set_local_optimizer_state(parameter, parts[self.rank], name)
        elif self.zero:
            safe_set_full_optimizer_state(parameter, whole, name)
        else:
            super().set_moment(parameter, name, whole)


def checkpoint_activations(network: nn.Module) -> None:
    """Make each block compute its activations again in the backward pass, and keep only its inputs."""
    for block in _blocks(network):
        # The check compares the shapes of saved weights, which ZeRO-3 has released by then.
        block.forward = partial(checkpoint, block.forward, use_reentrant=False, determinism_check="none")


def _blocks(module: nn.Module) -> Iterator[nn.Module]:
    if isinstance(module, nn.ModuleList):
        yield from module
        return
    for child in module.children():
        yield from _blocks(child)
