"""Running the loop on Ray Train workers under DeepSpeed, and starting it again when one is lost."""

import logging
import os
import signal
import tempfile
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from descant.runtime.cluster import connected, environment, live_nodes, require_shared, store_variables
from descant.runtime.devices import ONE_ARENA, built_for, check_build
from descant.runtime.errors import DescantError, require_extra
from descant.runtime.storage import Location
from descant.tracking.runs import commit
from descant.tracking.store import tracking_uri
from descant.training.checkpoints import saved_steps
from descant.training.engines import DeepSpeedEngine, Engine
from descant.training.run import CHECKPOINTS, Run

_MOST_FAILURES = 3
"""In a row, with no new checkpoint between them."""
_LEAST_WAIT_S = 60
_QUIET = {"RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0"}
"""The watcher logs an error as it starts, and a preempted node is only another lost one."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Team:
    """The workers that a run asks for."""

    workers: int
    zero: int | None = None
    gpu: bool | None = None
    """If not given, whether the cluster has any."""
    wait_s: float = 0
    """How long an autoscaler or another job may take to make room."""


@contextmanager
def cluster_for(team: Team, folders: Sequence[Location]) -> Iterator[Team]:
    """A Ray cluster that can hold the team, and on which every node sees the folders."""
    require_extra("platform", "ray", "deepspeed")
    with connected() as ray:
        gpu = bool(ray.cluster_resources().get("GPU")) if team.gpu is None else team.gpu
        nodes, kind = live_nodes(), "GPU" if gpu else "CPU"
        if not team.wait_s and team.workers > (room := sum(_sizes(nodes, gpu))):
            raise DescantError(
                f"--workers {team.workers} needs {team.workers} {kind}s, and the cluster has {room}. "
                "Ask for fewer workers, add nodes, or give an autoscaler time with --wait."
            )
        check_storage(nodes, folders)
        yield Team(team.workers, team.zero, gpu, team.wait_s)


def check_storage(nodes: list[dict[str, Any]], folders: Sequence[Location]) -> None:
    if len(nodes) > 1 and tracking_uri().startswith("sqlite"):
        raise DescantError("Only one node could see an SQLite store. Set MLFLOW_TRACKING_URI to an MLflow server.")
    require_shared(nodes, folders)


def shared_variables() -> dict[str, str]:
    """For a process that trains or logs."""
    return store_variables() | {"MLFLOW_TRACKING_URI": tracking_uri(), "DESCANT_COMMIT": commit()}


def count_room(team: Team) -> int:
    """How many such workers the cluster holds."""
    return sum(_sizes(live_nodes(), bool(team.gpu)))


def run_on_ray(run: Run, team: Team, progress: bool, callbacks: Sequence[Any] = ()) -> None:
    """After a failure, the run goes on from its newest checkpoint with as many of its workers as still fit."""
    from ray.train import TrainingFailedError

    def work(engine: Engine) -> None:
        from ray.train import report

        Run.model_validate_json(text).work(engine, progress, report if tuned else None)

    text, tuned, failures = run.model_dump_json(), bool(callbacks), 0
    workers = team.workers if team.wait_s else _fitting(team)
    while True:
        saved = saved_steps(run.folder / CHECKPOINTS)[:1]
        try:
            return launch(work, team, workers, callbacks)
        except TrainingFailedError as error:
            failures = 1 + failures * (saved_steps(run.folder / CHECKPOINTS)[:1] == saved)
            reason = reason_for(error)
        if failures > _MOST_FAILURES:
            raise DescantError(
                f"{run.component} failed {failures} times in a row. The same command resumes it. {reason}"
            )
        workers = _fitting(team)
        log.warning("A worker failed, and %s starts again on %d. %s", run.component, workers, reason)


def launch(work: Callable[[Engine], None], team: Team, workers: int, callbacks: Sequence[Any] = ()) -> None:
    """Run `work` once on each of that many workers."""
    from ray.train import ControllerError, FailureConfig, LoggingConfig, RunConfig, ScalingConfig, WorkerGroupError
    from ray.train.torch import TorchTrainer

    # One worker has no one to share with, so ZeRO would only cost it copies.
    zero, wait_s = int(workers > 1) if team.zero is None else team.zero, max(team.wait_s, _LEAST_WAIT_S)
    sizes = _sizes(live_nodes(), gpu=False)
    cores = max((n for n in range(1, 1 + max(sizes, default=0)) if sum(s // n for s in sizes) >= workers), default=1)
    function = partial(_worker, work, zero, shared_variables(), None if team.gpu else cores)
    with (
        tempfile.TemporaryDirectory() as scratch,
        environment(_QUIET | {"RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": str(wait_s)}),
    ):
        trainer = TorchTrainer(
            lambda: function(),
            scaling_config=ScalingConfig(
                num_workers=workers,
                use_gpu=bool(team.gpu),
                resources_per_worker={"GPU": 1} if team.gpu else {"CPU": cores},
            ),
            run_config=RunConfig(
                name=f"descant-{uuid.uuid4().hex[:8]}",
                storage_path=scratch,
                failure_config=FailureConfig(controller_failure_limit=0, max_preemption_failures=0),
                logging_config=LoggingConfig(log_level="CRITICAL"),
                callbacks=list(callbacks),
                worker_runtime_env={} if team.gpu else ONE_ARENA,
            ),
        )
        try:
            with _interruptible():
                trainer.fit()
        except WorkerGroupError as error:
            ours = [failure for failure in error.worker_failures.values() if isinstance(failure, DescantError)]
            raise (DescantError(str(ours[0])) if ours else error) from None
        except ControllerError as error:
            if type(error.controller_failure).__name__ != "WorkerGroupStartupTimeoutError":
                raise
            raise DescantError(
                f"The cluster had no room for {workers} workers within {wait_s:g} s. "
                "Stop other jobs, ask for fewer workers, or raise --wait."
            ) from None


@contextmanager
def _interruptible() -> Iterator[None]:
    """Ray Train answers Ctrl-C by stopping its workers and exiting with success, and leaves that handler in place."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit:
        raise KeyboardInterrupt from None
    finally:
        if signal.getsignal(signal.SIGINT) is not handler:
            signal.signal(signal.SIGINT, handler)


def _worker(work: Callable[[Engine], None], zero: int, variables: dict[str, str], cores: int | None) -> None:
    from ray.train.torch import get_device

    os.environ.update(variables)
    warnings.filterwarnings("ignore", "`torch.distributed", FutureWarning)  # about DeepSpeed's own calls
    logging.getLogger().setLevel(logging.WARNING)
    logging.getLogger("DeepSpeed").addFilter(lambda record: record.levelno >= logging.ERROR)
    if cores:
        torch.set_num_threads(cores)
    else:
        check_build(torch.cuda.get_device_capability(), built_for())
    work(DeepSpeedEngine(get_device(), zero))


def _fitting(team: Team) -> int:
    """How many of the team the cluster holds, once it holds them all or the wait is over."""
    deadline = time.monotonic() + team.wait_s
    while (room := count_room(team)) < team.workers and time.monotonic() < deadline:
        time.sleep(2)
    return max(1, min(team.workers, room))


def _sizes(nodes: list[dict[str, Any]], gpu: bool) -> list[int]:
    return [int(node["Resources"].get("GPU" if gpu else "CPU", 0)) for node in nodes]


def reason_for(error: Exception) -> str:
    cause = next(iter(getattr(error, "worker_failures", {}).values()), error)
    return f"{type(cause).__name__}: {str(cause).strip().partition(chr(10))[0]}"
