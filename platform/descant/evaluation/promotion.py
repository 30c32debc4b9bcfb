"""Moving a registry alias to a model set that has earned it."""

import json
from pathlib import Path

from descant.evaluation import require_scorer
from descant.evaluation.gates import Figures, Gates
from descant.evaluation.registration import register_set
from descant.inference.api import load_models
from descant.inference.loaded import LoadedSet
from descant.runtime.errors import DescantError
from descant.tracking import registry
from descant.tracking.refs import resolve

_FIGURES = "figures"


def promote(
    ref: str, gates: Path, report: Path | None = None, name: str = "descant", alias: str = "production"
) -> registry.Version:
    """Register the set and give it the alias if it passes the gates. Without a `report`, it is evaluated first."""
    registry.check_names(name, alias)
    rules, folder = Gates.read(gates), resolve(ref)
    models = load_models(str(folder))  # refuses a mismatched or damaged set
    holder = registry.holder(name, alias)
    if holder and holder.fingerprint == models.fingerprint:
        return holder
    figures = _read_report(report) if report else _measure(models)
    if figures.models != models.fingerprint:
        raise DescantError(f"{report} is about another model set. Run `descant evaluate --models {ref}` again.")
    failures = list(rules.failures(figures))
    if holder and not failures:
        failures = list(rules.losses(figures, _holders_figures(holder, figures)))
    if failures:
        raise DescantError(f"{ref} is not promoted to {name}@{alias}: {'; '.join(failures)}.")
    version = register_set(folder, name)
    registry.write_record(version, _FIGURES, figures.model_dump())
    registry.move_alias(version, alias, holder)
    return version


def _read_report(path: Path) -> Figures:
    try:
        return Figures.of(json.loads(path.read_bytes()))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise DescantError(f"{path} is not a whole report. Write one with `descant evaluate --out`.") from None


def _holders_figures(holder: registry.Version, like: Figures) -> Figures:
    """Those on record or, if they were taken in another way, new ones."""
    record = registry.read_record(holder, _FIGURES)
    if record and (figures := Figures.model_validate(record)).method == like.method:
        return figures
    figures = _measure(load_models(holder.ref), like)
    if figures.method != like.method:
        raise DescantError("The report is from another held-out set than this Descant has. Evaluate the set again.")
    return figures


def _measure(models: LoadedSet, like: Figures | None = None) -> Figures:
    require_scorer()
    from descant.evaluation.scorer import evaluate

    return Figures.of(evaluate(models, like.seed, like.songs, like.recogniser) if like else evaluate(models))
