"""MLflow runs."""

import json
import os
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, Self

from descant.runtime.config import Config, flatten
from descant.runtime.errors import DescantError
from descant.runtime.storage import fingerprint
from descant.tracking.store import experiment_id, store, tracking_uri

_LONGEST_PARAMETER = 500


class TrackedRun(Config):
    """A handle that any process can log through."""

    store: str
    """The fingerprint of the store's URI, which may itself hold a password."""
    id: str

    @classmethod
    def open(
        cls, name: str, parameters: dict[str, Any], earlier: Self | None = None, parent: "TrackedRun | None" = None
    ) -> Self:
        """A new run, or `earlier` again if it is in the same store."""
        here = fingerprint(tracking_uri())
        if earlier and earlier.store == here:
            return earlier
        tags = {"mlflow.source.git.commit": commit()} | ({"mlflow.parentRunId": parent.id} if parent else {})
        with store() as client:
            from mlflow.entities import Param

            run_id = client.create_run(experiment_id(client), run_name=name, tags=tags).info.run_id
            texts = {key: str(value)[:_LONGEST_PARAMETER] for key, value in flatten(parameters).items()}
            client.log_batch(run_id, params=[Param(key, text) for key, text in texts.items()])
        return cls(store=here, id=run_id)

    @contextmanager
    def running(self) -> Iterator[None]:
        with store() as client:
            client.update_run(self.id, status="RUNNING")
        try:
            yield
        except BaseException as error:
            with suppress(DescantError):  # the first error is the one to tell
                self.end("FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        self.end("FINISHED")

    def end(self, status: str) -> None:
        with store() as client:
            client.set_terminated(self.id, status)

    def end_children(self) -> None:
        """Close the runs of trials that were stopped from outside."""
        with store() as client:
            running = f"tags.mlflow.parentRunId = '{self.id}' and attributes.status = 'RUNNING'"
            for run in client.search_runs([experiment_id(client)], running):
                client.set_terminated(run.info.run_id, "KILLED")

    def log(self, step: int, metrics: Mapping[str, float]) -> None:
        with store() as client:
            from mlflow.entities import Metric

            now_ms = round(time.time() * 1000)
            client.log_batch(self.id, metrics=[Metric(name, value, now_ms, step) for name, value in metrics.items()])

    def tag(self, key: str, value: str) -> None:
        with store() as client:
            client.set_tag(self.id, key, value)

    def attach(self, folder: Path, name: str) -> None:
        with store() as client:
            client.log_artifacts(self.id, str(folder), name)


@cache
def commit() -> str:
    """Of the running code: DESCANT_COMMIT, which an image can set, or the checkout's, or the one that pip installed."""
    if given := os.environ.get("DESCANT_COMMIT"):
        return given
    checkout = Path(__file__).parents[3]
    if (checkout / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            return subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=True).stdout.strip()
    source = json.loads(metadata.distribution("descant").read_text("direct_url.json") or "{}")
    return source.get("vcs_info", {}).get("commit_id", "unknown")
