"""Preparing recordings on Ray Data. Each lands in a folder of its own, whole or not at all."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import torch

from descant.data.preparing.clips import prepare
from descant.data.preparing.outcome import CLIPS, OUTCOME, Drop, Options, Outcome
from descant.data.preparing.tools import ToolMissing, Tools
from descant.data.recording import Recording, SetAside
from descant.runtime.cluster import live_nodes, require_shared, store_variables
from descant.runtime.devices import ONE_ARENA, default_device, keep_freed_memory
from descant.runtime.errors import DescantError
from descant.runtime.storage import locate, remove, staged, write_text

_MOST_BLOCKS = 2000
_MOST_ATTEMPTS = 3
ATTEMPTS = ".attempts"


@dataclass(frozen=True)
class Job:
    source: str
    out: str
    options: Options
    aligner: str
    models: str


@dataclass(frozen=True)
class Done:
    name: str
    missing: str
    """The tool that the recording needed and could not have, if any."""
    memory: int
    """The worker's, in bytes."""


def run_workers(job: Job, recordings: dict[str, Recording], workers: int | None) -> Iterator[Done]:
    """On a connected cluster: one worker for each GPU if it has any, or else for each core."""
    import ray

    require_shared(live_nodes(), [locate(job.out)])
    gpus, cores = (int(ray.cluster_resources().get(kind, 0)) for kind in ("GPU", "CPU"))
    if (workers or 1) > (gpus or cores):
        raise DescantError(f"--workers {workers} is more than the cluster's {gpus or cores}. Ask for fewer.")
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.wait_for_min_actors_s = 300
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    variables, size = store_variables(), min(workers or gpus or cores, len(recordings))

    class Worker(_Worker):
        def __init__(self) -> None:
            os.environ.update(variables)
            super().__init__(job)

    items = [{"name": name, "recording": recording.model_dump_json()} for name, recording in recordings.items()]
    dataset = ray.data.from_items(items, override_num_blocks=min(len(items), _MOST_BLOCKS)).map(
        Worker,
        compute=ray.data.ActorPoolStrategy(size=size, max_tasks_in_flight_per_actor=1),
        runtime_env=ONE_ARENA,
        **({"num_gpus": 1} if gpus else {"num_cpus": 1}),
    )
    for row in dataset.iter_rows():
        yield Done(**row)


class _Worker:
    def __init__(self, job: Job) -> None:
        torch.set_flush_denormal(True)
        keep_freed_memory()
        self.source, self.out = locate(job.source), locate(job.out)
        self.tools = Tools(job.options, job.aligner, job.models, default_device())

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        """Ray tries again when a worker dies. The count of attempts stops one file from killing them all."""
        name, recording, missing = row["name"], Recording.model_validate_json(row["recording"]), ""
        count = self.out / ATTEMPTS / name
        attempts = int(count.read_text()) if count.exists() else 0
        write_text(count, str(attempts + 1))
        try:
            with staged(self.out / CLIPS / name) as draft:
                draft.mkdir()
                outcome = self._prepare(recording, draft, name, attempts)
                (draft / OUTCOME).write_text(outcome.model_dump_json(), encoding="utf-8")
        except ToolMissing as error:
            missing = str(error)
        remove(count)
        return vars(Done(name, missing, psutil.Process().memory_info().rss))

    def _prepare(self, recording: Recording, draft: Path, name: str, attempts: int) -> Outcome:
        try:
            if attempts >= _MOST_ATTEMPTS:
                raise SetAside(f"a worker died on it {attempts} times, perhaps for want of memory")
            return prepare(recording, self.source, self.tools, draft, name)
        except (SetAside, DescantError) as error:
            reason = str(error)
        except (FileNotFoundError, PermissionError) as error:
            raise ToolMissing(f"{error}. Every node must be able to read the source.") from None
        except (RuntimeError, MemoryError) as error:
            raise ToolMissing(f"a model failed on it: {error!r}") from None
        except (ValueError, LookupError, ArithmeticError) as error:
            reason = f"preparing it failed: {error!r}"
        return Outcome(drops=(Drop(recording=recording.id, reason=reason),))
