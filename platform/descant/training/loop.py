"""The one training loop."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Protocol

import torch
from torch import Tensor

from descant.runtime.devices import choose_precision
from descant.runtime.errors import DescantError
from descant.runtime.progress import track
from descant.runtime.storage import Location
from descant.runtime.timing import FRAME_RATE
from descant.training import checkpoints, memory
from descant.training.engines import Engine
from descant.training.feed import Feed, Portion
from descant.training.learners import Learner, Player, checkpoint_activations
from descant.training.settings import Schedule
from descant.training.tasks.base import Metrics, Task, on_device

_MOST_BAD_STEPS = 30
_BLOW_UP = 100
"""A loss this many times the first has diverged."""


class Observer(Protocol):
    """Every worker has one."""

    def say(self, text: str) -> None: ...

    def trained(self, step: int, metrics: Metrics) -> None: ...

    def validated(self, step: int, metrics: Metrics, weights: dict[str, Tensor]) -> None:
        """Only the first worker is given the `weights`."""


class Trainer:
    """One worker's part in training a task."""

    def __init__(self, task: Task, engine: Engine) -> None:
        self.task, self.engine, self.schedule = task.to(engine.device), engine, task.schedule
        self.feed = Feed(task, engine.rank, engine.world_size)
        self.precision = choose_precision(self.schedule.precision, engine.device)
        self.players = {role: Player(*game, self.precision) for role, game in task.games().items()}
        for player in self.players.values() if self.schedule.checkpoint_activations else ():
            checkpoint_activations(player.network)
        self.learners: dict[str, Learner] = {}
        self.names: list[str] = []
        self.first_loss: float | None = None

    def fit(self, folder: Location, begin: Callable[[], None], observer: Observer, label: str | None = None) -> None:
        """Train from the newest checkpoint in `folder`, or from the weights that `begin` sets, to the last step."""
        name, schedule, last = self.task.context.component, self.schedule, self.feed.n_steps
        need = memory.estimate(self.engine, self.feed, self.players)
        observer.say(f"{name} in {self.precision} needs {need}.")
        need.check(name)
        if done := self.start(checkpoints.newest(folder), begin):
            observer.say(f"{name} goes on from step {done}.")
        steps = range(done + 1, last + 1)
        for step, metrics in track(self.advance(steps), label or "", len(steps), label is not None):
            if metrics:
                observer.trained(step, metrics)
            if step % schedule.save_every == 0 or step == last:
                metrics = self.validate(step)
                if step < last and all(learner.standing.updates for learner in self.learners.values()):
                    checkpoints.save(
                        folder, self.engine, self.learners, step, self.first_loss, schedule.keep_checkpoints
                    )
                observer.validated(step, metrics, self.weights())

    def start(self, checkpoint: checkpoints.Checkpoint | None, begin: Callable[[], None]) -> int:
        """Make the learners, and return how many steps are done."""
        if checkpoint:
            for role, player in self.players.items():
                checkpoint.load_weights(role, player.network)
        elif self.engine.rank == 0:  # DeepSpeed sends the first worker's weights to the others
            begin()
        self.learners = {r: self.engine.learner(p, self.schedule, self.feed.passes) for r, p in self.players.items()}
        if not checkpoint:
            return 0
        # Adam and ZeRO lay out their moments in their first step, so one is taken that changes nothing.
        self._step([Portion(each.batch, 0, 0) for each in self.feed.portions("train", checkpoint.state.step)], 0)
        for role, learner in self.learners.items():
            checkpoint.load_optimizer(role, learner)
        self.first_loss = checkpoint.state.first_loss
        return checkpoint.state.step

    def advance(self, steps: range) -> Iterator[tuple[int, Metrics]]:
        """Take each step. Those that are logged come with the means since the last such step."""
        schedule, recent = self.schedule, []
        n_frames, busy_s, waited_s = 0, 0.0, 0.0
        stream = self.feed.stream("train", steps)
        for step in steps:
            asked = time.perf_counter()
            portions = next(stream)
            waited_s += time.perf_counter() - asked
            torch.manual_seed(hash((schedule.seed, step)))
            rate = learning_rate(schedule, step, self.feed.n_steps)
            recent.append(self._step(portions, rate))
            n_frames, busy_s = n_frames + portions[0].n_frames, busy_s + time.perf_counter() - asked
            if any(learner.standing.bad_steps >= _MOST_BAD_STEPS for learner in self.learners.values()):
                raise self._diverged(step)
            metrics = {}
            if step % schedule.log_every == 0 or step % schedule.save_every == 0 or step == steps[-1]:
                metrics = self._summarise("train", step, recent) | {
                    "audio_seconds_per_s": n_frames / FRAME_RATE / busy_s,
                    "data_wait_share": waited_s / busy_s,
                    "learning_rate": rate,
                    "gradient_norm": self.learners["model"].gradient_norm,
                    "loss_scale": self.learners["model"].scale,
                }
                recent, n_frames, busy_s, waited_s = [], 0, 0.0, 0.0
            yield step, {name: value for name, value in metrics.items() if math.isfinite(value)}

    @torch.no_grad()
    def validate(self, step: int) -> Metrics:
        """On the same rows each time, with no augmentation."""
        torch.manual_seed(self.schedule.seed)
        batches = self.feed.stream("validation", range(self.schedule.validation_batches))
        return self._summarise("validation", step, [self._step(portions, None) for portions in batches])

    def weights(self) -> dict[str, Tensor]:
        """The model's, on the first worker. Every worker must ask."""
        whole = ((name, self.learners["model"].weight(p)) for name, p in self.task.model.named_parameters())
        return {name: tensor.cpu() for name, tensor in whole if self.engine.rank == 0}

    def _step(self, portions: list[Portion], rate: float | None) -> Tensor:
        """This worker's share of each loss. Given a learning rate, every learner takes a step."""
        totals: dict[str, Tensor] = {}
        for portion in portions:
            batch = on_device(portion.batch, self.engine.device)
            for learner in self.learners.values():
                for other in self.learners.values() if len(self.learners) > 1 else ():
                    other.set_frozen(other is not learner)  # ZeRO must not see gradients from the other's loss
                losses = {name: loss * portion.share for name, loss in learner.losses(batch).items()}
                if rate is not None:
                    learner.set_learning_rate(rate)
                    learner.descend(torch.stack(list(losses.values())).sum(), portion is portions[-1])
                totals |= {name: totals.get(name, 0) + loss.detach() for name, loss in losses.items()}
        for learner in self.learners.values() if len(self.learners) > 1 else ():
            learner.set_frozen(False)
        self.names = list(totals)
        return torch.stack(list(totals.values()))

    def _summarise(self, split: str, step: int, steps: list[Tensor]) -> Metrics:
        """A step that overflowed is left out, as its update was. If all did, the run has diverged."""
        values = self.engine.total(torch.stack(steps))
        values = values[values.isfinite().all(1)]
        means = dict(zip(self.names, values.mean(0).tolist(), strict=True))
        loss = sum(mean for name, mean in means.items() if name != "critic")
        if self.first_loss is None and len(values):
            self.first_loss = float(values[0].sum())
        if not loss <= _BLOW_UP * max(self.first_loss or 0, 1):
            raise self._diverged(step)
        return {f"{split}/{name}": mean for name, mean in ({"loss": loss} | means).items()}

    def _diverged(self, step: int) -> DescantError:
        mend = "Lower train.learning_rate" + (" or set train.precision=fp32" if self.precision == "fp16" else "")
        return DescantError(f"{self.task.context.component} diverged by step {step}. {mend}, and add --overwrite.")


def learning_rate(schedule: Schedule, step: int, n_steps: int) -> float:
    """A rise, a plateau and a linear fall."""
    rising = step / max(1, schedule.warmup * n_steps)
    falling = (n_steps - step + 1) / max(1, schedule.decay * n_steps)
    return schedule.learning_rate * min(1, rising, falling)
