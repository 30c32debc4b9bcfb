"""Model sets and bundles in MLflow's registry: their versions, and the aliases that point to them."""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from descant.models.bundle import Bundle
from descant.models.components import TRAINABLE
from descant.models.model_set import open_bundles, set_fingerprint
from descant.runtime.errors import DescantError
from descant.runtime.storage import home, staged
from descant.tracking.store import experiment_id, store, tracking_uri

_REF = re.compile(r"models:/([\w.-]+)(?:@([\w-]+)|/([0-9]{1,9}))")
_SET = "set"
_REMEMBERED_HOLDERS = 100


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    fingerprint: str

    @property
    def ref(self) -> str:
        return f"models:/{self.name}/{self.number}"


def check_names(name: str, alias: str) -> None:
    if not _REF.fullmatch(f"models:/{name}@{alias}") or re.fullmatch(r"(?i)latest|v\d+", alias):
        raise DescantError(f"{name}@{alias} can't be a model's name and alias. Use words such as descant@production.")


def look_up(ref: str) -> Version:
    if not (match := _REF.fullmatch(ref)):
        raise DescantError(f"{ref} is not a registry reference. Write models:/NAME@ALIAS or models:/NAME/VERSION.")
    name, alias, number = match.groups()
    found = holder(name, alias) if alias else next((v for v in _versions(name) if v.number == int(number)), None)
    if found is None:
        raise DescantError(f"The registry has no {ref}. Check MLFLOW_TRACKING_URI, or run `descant promote` first.")
    return found


def holder(name: str, alias: str) -> Version | None:
    with store() as client:
        models = client.search_registered_models(f"name = '{name}'")
        number = client.get_registered_model(name).aliases.get(alias) if models else None
        return _version(client.get_model_version(name, number)) if number else None


def register(bundles: dict[str, Bundle], name: str, entry_point: Path, run_id: str | None = None) -> Version:
    """The bundles' version, which is new unless the same ones have one. `entry_point` is its pyfunc code."""
    fingerprint = set_fingerprint(bundles)
    if known := next((version for version in _versions(name) if version.fingerprint == fingerprint), None):
        return known
    with store() as client, _fluent() as mlflow, tempfile.TemporaryDirectory() as scratch:
        _copy(bundles, Path(scratch, _SET))
        where = {"run_id": run_id} if run_id else {"experiment_id": experiment_id(client), "run_name": "register"}
        with mlflow.start_run(**where, nested=True) as run:
            logged = mlflow.pyfunc.log_model(
                name=name.replace(".", "-"),
                python_model=str(entry_point),
                artifacts={_SET: str(Path(scratch, _SET))},
                pip_requirements=[f"descant=={metadata.version('descant')}"],
            )
        if not client.search_registered_models(f"name = '{name}'"):
            client.create_registered_model(name)
        tags = {"fingerprint": fingerprint}
        return _version(
            client.create_model_version(name, logged.model_uri, run.info.run_id, tags, model_id=logged.model_id)
        )


def fetch(version: Version) -> Path:
    """A local copy. Only each bundle's JSON and safetensors are kept, and none of the version's code is run."""
    folder = home() / "models" / version.fingerprint
    if not folder.is_dir():
        with store(), _fluent() as mlflow, tempfile.TemporaryDirectory() as scratch:
            stored = Path(mlflow.artifacts.download_artifacts(version.ref, dst_path=scratch), "artifacts", _SET)
            bundles = open_bundles(stored, [name for name in TRAINABLE if (stored / name).is_dir()])
            if set_fingerprint(bundles) != version.fingerprint or not all(b.weights() for b in bundles.values()):
                raise DescantError(f"The files of {version.ref} changed after it was registered. Restore them.")
            with staged(folder) as draft:
                _copy(bundles, draft)
    return folder


def read_record(version: Version, key: str) -> Any:
    with store() as client:
        return json.loads(client.get_model_version(version.name, version.number).tags.get(key, "null"))


def write_record(version: Version, key: str, value: Any) -> None:
    with store() as client:
        client.set_model_version_tag(version.name, version.number, key, json.dumps(value))


def move_alias(version: Version, alias: str, expected: Version | None) -> None:
    """Point `alias` at `version`, unless it has moved away from `expected` since that was looked up."""
    if holder(version.name, alias) != expected:
        raise DescantError(f"{version.name}@{alias} moved while this set was being checked. Run the command again.")
    earlier = [*_earlier_holders(version.name, alias), *([expected.number] if expected else [])]
    with store() as client:
        client.set_registered_model_tag(version.name, f"earlier.{alias}", json.dumps(earlier[-_REMEMBERED_HOLDERS:]))
        client.set_registered_model_alias(version.name, alias, version.number)


def roll_back(name: str, alias: str) -> Version:
    """Point `alias` at the version that held it before, and return that."""
    check_names(name, alias)
    current = look_up(f"models:/{name}@{alias}")
    earlier = _earlier_holders(name, alias)
    while earlier[-1:] == [current.number]:  # left by a move that was interrupted
        earlier.pop()
    if not earlier:
        raise DescantError(f"No set held {name}@{alias} before {current.ref}, so there is nothing to go back to.")
    version = look_up(f"models:/{name}/{earlier.pop()}")
    with store() as client:
        client.set_registered_model_alias(name, alias, version.number)
        client.set_registered_model_tag(name, f"earlier.{alias}", json.dumps(earlier))
    return version


def _earlier_holders(name: str, alias: str) -> list[int]:
    with store() as client:
        return json.loads(client.get_registered_model(name).tags.get(f"earlier.{alias}", "[]"))


def _versions(name: str) -> list[Version]:
    with store() as client:
        return [
            _version(each) for each in client.search_model_versions(f"name = '{name}'") if "fingerprint" in each.tags
        ]


def _version(stored: Any) -> Version:
    # The fingerprint becomes a folder's name.
    if not re.fullmatch("[0-9a-f]{16}", fingerprint := stored.tags.get("fingerprint", "")):
        raise DescantError(f"models:/{stored.name}/{stored.version} was not registered by Descant.")
    return Version(stored.name, int(stored.version), fingerprint)


def _copy(bundles: dict[str, Bundle], target: Path) -> None:
    for name, bundle in bundles.items():
        bundle.copy_to(target / name)


@contextmanager
def _fluent() -> Iterator[Any]:
    """MLflow's global interface, pointed at our store for a while. It alone logs and downloads models."""
    import mlflow

    before = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else None
    given = os.environ.get("MLFLOW_TRACKING_URI")
    mlflow.set_tracking_uri(tracking_uri())
    try:
        yield mlflow
    finally:
        mlflow.set_tracking_uri(None if before == given else before)
        os.environ.pop("MLFLOW_TRACKING_URI", None)  # set_tracking_uri writes it
        os.environ.update({"MLFLOW_TRACKING_URI": given} if given else {})
