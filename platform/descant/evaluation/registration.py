"""Registering bundles and model sets as versions that `mlflow.pyfunc.load_model` can run."""

from pathlib import Path

from descant.models.model_set import open_bundles, open_set
from descant.runtime.storage import Location
from descant.tracking import registry
from descant.tracking.runs import TrackedRun


def register_set(folder: Location, name: str) -> registry.Version:
    return registry.register(open_set(folder), name, Path(__file__).with_name("pyfunc.py"))


def register_bundle(folder: Location, component: str, run: TrackedRun) -> registry.Version:
    """As `descant-COMPONENT`, with the bundles that it can't run without."""
    bundles = open_bundles(folder, [component])
    run.tag("fingerprint", bundles[component].header.fingerprint)
    return registry.register(bundles, f"descant-{component}", Path(__file__).with_name("bundle_pyfunc.py"), run.id)
