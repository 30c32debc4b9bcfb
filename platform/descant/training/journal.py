"""Where a worker's news goes: MLflow, the terminal or the job's log, and a listener such as Ray Tune."""

import logging
import sys
import time
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from descant.models.components import build
from descant.runtime.errors import DescantError
from descant.tracking.runs import TrackedRun
from descant.training.previews import preview_files
from descant.training.tasks.base import Metrics, Preview, Task

_LINE_EVERY_S = 60
_QUIET_AFTER_FAILURE_S = 300

log = logging.getLogger(__name__)


class Journal:
    def __init__(
        self, task: Task, tracked: TrackedRun | None, progress: bool, listener: Callable[[Metrics], None] | None
    ) -> None:
        """Only the first worker is given `tracked`."""
        self.task, self.tracked, self.progress, self.listener = task, tracked, progress, listener
        self.latest: Metrics = {}
        self._next_line, self._next_log = time.monotonic() + _LINE_EVERY_S, 0.0

    def say(self, text: str) -> None:
        if self.progress:
            print(text, file=sys.stderr, flush=True)

    def trained(self, step: int, metrics: Metrics) -> None:
        if self.tracked:
            self._log(partial(self.tracked.log, step, metrics))
        if not sys.stderr.isatty() and time.monotonic() > self._next_line:  # a log shows no progress bar
            self._next_line = time.monotonic() + _LINE_EVERY_S
            speed = f"{metrics['audio_seconds_per_s']:.3g} s of audio a second"
            self.say(f"{self.task.context.component}, step {step}: loss {metrics['train/loss']:.4g}, {speed}")

    def validated(self, step: int, metrics: Metrics, weights: dict[str, Tensor]) -> None:
        self.latest = metrics
        if self.tracked:
            preview = self._preview(weights)
            self.latest |= {f"validation/{name}": figure for name, figure in preview.figures.items()}
            self._log(partial(self.tracked.log, step, self.latest))
            with preview_files(preview) as folder:
                self._log(partial(self.tracked.attach, folder, f"validation/step-{step:07d}"))
        if self.listener:
            self.listener(self.latest | {"step": step})

    @torch.no_grad()
    def _preview(self, weights: dict[str, Tensor]) -> Preview:
        """From a copy, because ZeRO-3 leaves no worker a model that it can run alone."""
        context = self.task.context
        model = build(context.component, context.settings.model, context.parents)
        model.load_state_dict(weights, assign=True)
        return self.task.preview(model.to(self.task.device))

    def _log(self, call: Callable[[], None]) -> None:
        """Training outlasts an MLflow outage, and does not wait on it at every step."""
        if time.monotonic() < self._next_log:
            return
        try:
            call()
        except DescantError as error:
            log.warning("Training goes on, unlogged for %d s. %s", _QUIET_AFTER_FAILURE_S, error)
            self._next_log = time.monotonic() + _QUIET_AFTER_FAILURE_S
