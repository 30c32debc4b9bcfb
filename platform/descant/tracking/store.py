"""The MLflow store: SQLite under DESCANT_HOME, unless MLFLOW_TRACKING_URI names another."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from filelock import FileLock

from descant.runtime.errors import DescantError, require_extra
from descant.runtime.storage import home

EXPERIMENT = "descant"
_CREDENTIALS = re.compile(r"//[^/@\s]*@")
# MLflow would retry a dead server for minutes, and print a bar for every file and a link for every run.
_DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{home() / 'mlflow.db'}"


@contextmanager
def store() -> Iterator[Any]:
    """An MlflowClient, whose failures become one message."""
    require_extra("platform", "mlflow")
    from mlflow.exceptions import MlflowException
    from sqlalchemy.exc import SQLAlchemyError

    try:
        yield _client(tracking_uri())
    except (MlflowException, SQLAlchemyError) as error:
        said = " ".join(_CREDENTIALS.sub("//", str(error)).split())[:400]
        raise DescantError(
            "The MLflow store failed. Check MLFLOW_TRACKING_URI, and for a server MLFLOW_TRACKING_USERNAME and "
            f"MLFLOW_TRACKING_PASSWORD. It said: {said}"
        ) from error


def experiment_id(client: Any) -> str:
    with _lock():
        experiment = client.get_experiment_by_name(EXPERIMENT)
        artifacts = None if os.environ.get("MLFLOW_TRACKING_URI") else (home() / "artifacts").as_uri()
        return experiment.experiment_id if experiment else client.create_experiment(EXPERIMENT, artifacts)


def _lock() -> FileLock:
    """Two first runs must not both create the database, or the experiment."""
    home().mkdir(parents=True, exist_ok=True)
    return FileLock(home() / "mlflow.lock")


@cache
def _client(uri: str) -> Any:
    from mlflow import MlflowClient

    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    with _lock():
        return MlflowClient(uri, uri)
