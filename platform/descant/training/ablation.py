"""Running a study's trials on Ray Tune."""

import json
import logging
import math
import os
import sys
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from descant.evaluation import require_scorer
from descant.models.bundle import Bundle
from descant.models.components import SONG_COMPONENTS, TRAINABLE, architecture
from descant.runtime.cluster import environment, live_nodes
from descant.runtime.devices import default_device
from descant.runtime.errors import DescantError
from descant.runtime.locks import exclusive
from descant.runtime.storage import Location, locate, write_text
from descant.tracking.refs import resolve
from descant.tracking.runs import TrackedRun
from descant.training.engines import Engine
from descant.training.launch import Team, cluster_for, count_room, run_on_ray, shared_variables
from descant.training.overrides import choose_settings
from descant.training.planning import plan, remaining
from descant.training.results import Row, to_markdown
from descant.training.run import RUNS, Run
from descant.training.study import Study, is_for_one_trial
from descant.training.tasks.base import stem_of
from descant.training.train import Place, borrow, open_corpora, run_stages

_SHARED = ".shared"


@dataclass(frozen=True)
class _Campaign:
    """All that a trial needs."""

    preset: str
    data: list[str]
    out: str
    overrides: list[str]
    shared: list[str]
    """The components that every trial takes from `source`, and below, those that each one trains."""
    trained: list[str]
    source: str
    team: Team
    on_workers: bool
    overwrite: bool
    parent: TrackedRun
    goal: str
    variables: dict[str, str]

    def train(self, names: list[str], folder: Location, own: Sequence[str], trial: str | None = None) -> None:
        everything = [name for name in TRAINABLE if name in self.shared + self.trained]
        stages = plan(everything, self.preset, open_corpora(self.data), [*self.overrides, *own], None, only=names)

        def work(run: Run) -> None:
            from ray import tune
            from ray.tune.integration.ray_train import TuneReportCallback

            if self.on_workers:
                run_on_ray(run, self.team, not trial, [TuneReportCallback()] if trial else [])
            else:
                run.work(Engine(default_device(self.team.gpu)), not trial, tune.report if trial else None)

        stages = remaining(stages, folder, self.overwrite)
        run_stages(stages, folder, work, self.overwrite, {"trial": trial}, self.parent, f"{trial or 'shared'}: ")

    def run_trial(self, config: dict[str, Any]) -> None:
        from ray import tune

        os.environ.update(self.variables)
        name, own = config["trial"]
        folder = locate(self.out) / name
        try:
            borrow(locate(self.source), folder, self.shared, self.overwrite)
            self.train(self.trained, folder, own, name)
        except DescantError as error:
            tune.report({self.goal: math.inf, "error": str(error)})


def ablate(
    study_name: str,
    preset: str,
    data: Place | Sequence[Place],
    out: Place,
    overrides: Sequence[str] = (),
    *,
    models: str | None = None,
    evaluate: bool = False,
    workers: int | None = None,
    zero: int | None = None,
    gpu: bool | None = None,
    overwrite: bool = False,
) -> list[Row]:
    """Run each trial into a folder of `out`, and return a row of figures for each. The same call resumes.

    What the trials don't train comes from `models`, or is trained once. With `evaluate`, each is scored as a whole set.
    """
    study, folder, corpora = Study.read(study_name), locate(out), open_corpora(data)
    trials, common = study.trials(overrides), [*study.settings, *(o for o in overrides if not is_for_one_trial(o))]
    if evaluate:
        require_scorer()
    shared, trained = _split(study, preset, common, evaluate)
    for own in trials.values():  # a mistyped setting must not wait for its trial
        choose_settings(shared + trained, preset, [*common, *own])
    source = resolve(models) if models else folder / _SHARED

    folders = [folder, *(corpus.root for corpus in corpora)]
    with cluster_for(Team(workers or 1, zero, gpu), folders) as team, exclusive(folder / RUNS):
        parent = TrackedRun.open(f"ablate {Path(study_name).stem}", study.model_dump() | {"preset": preset})
        campaign = _Campaign(
            preset=preset,
            data=[str(corpus.root) for corpus in corpora],
            out=str(folder),
            overrides=common,
            shared=shared,
            trained=trained,
            source=str(source),
            team=team,
            on_workers=bool(workers) or zero is not None or len(live_nodes()) > 1,
            overwrite=overwrite,
            parent=parent,
            goal=f"validation/{study.search.minimise if study.search else 'loss'}",
            variables=shared_variables(),
        )
        with parent.running(), tempfile.TemporaryDirectory() as scratch:
            if models:  # a vocoder lets validation be heard
                spare = [f"{stem_of(name)}-vocoder" for name in shared if name.endswith("-codec")]
                campaign = replace(
                    campaign, shared=[*shared, *(name for name in spare if name not in shared + trained)]
                )
            else:
                campaign.train(shared, source, ())
            reports = _tune(campaign, trials, study.search is not None, scratch)
            parent.end_children()
            rows = [_row(study, folder / name, trials[name], reports[name], campaign, evaluate) for name in trials]
            if study.search:
                rows.sort(key=lambda row: (row.status != "finished", reports[row.trial].get(campaign.goal, 0)))
            files = {"results.md": to_markdown(rows), "results.json": json.dumps(list(map(vars, rows)), indent=1)}
            for name, text in files.items():
                write_text(folder / name, text + "\n")
                write_text(Path(scratch, "results", name), text + "\n")
            parent.attach(Path(scratch, "results"), "results")
    return rows


def _split(study: Study, preset: str, overrides: Sequence[str], whole: bool) -> tuple[list[str], list[str]]:
    """What the trials share, and what each trains. For a `whole` set, that includes all that depends on it."""
    presets = [override for override in overrides if ".preset=" in override]
    settings = choose_settings(list(TRAINABLE), preset, presets)
    parents = {name: architecture(name, each.model).parents for name, each in settings.items()}
    trained: list[str] = []
    for name in TRAINABLE:
        if name in study.components or (whole and set(parents[name]) & set(trained)):
            trained.append(name)
    needed = {*(SONG_COMPONENTS if whole else ())} | {parent for name in trained for parent in parents[name]}
    return [name for name in TRAINABLE if name in needed and name not in trained], trained


def _tune(campaign: _Campaign, trials: dict[str, list[str]], stopping: bool, scratch: str) -> dict[str, dict[str, Any]]:
    """Each trial's last report."""
    import ray
    from ray import tune
    from ray.tune.schedulers import ASHAScheduler

    # Trials stay on this node. One that only drives workers must hold no CPU, or they could wait for it forever.
    room, here = count_room(campaign.team) // campaign.team.workers, {f"node:{ray.util.get_node_ip_address()}": 0.001}
    own = {"GPU": 1} if campaign.team.gpu else {"CPU": max(1, room // len(trials))}
    scheduler = ASHAScheduler(metric=campaign.goal, mode="min", max_t=10**6, reduction_factor=2) if stopping else None

    def trial(config: dict[str, Any]) -> None:
        torch.set_num_threads(own.get("CPU", 1))
        campaign.run_trial(config)

    tuner = tune.Tuner(
        tune.with_resources(trial, tune.PlacementGroupFactory([here if campaign.on_workers else here | own])),
        param_space={"trial": tune.grid_search(list(trials.items()))},
        tune_config=tune.TuneConfig(
            scheduler=scheduler, max_concurrent_trials=room, trial_dirname_creator=lambda each: each.trial_id
        ),
        run_config=tune.RunConfig(name="study", storage_path=scratch, verbose=0),
    )
    logging.getLogger("ray.tune").setLevel(logging.ERROR)
    with environment({"TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1"}), redirect_stdout(sys.stderr):
        results = list(tuner.fit())
    reports: dict[str, dict[str, Any]] = {name: {} for name in trials}
    for result in (result for result in results if result.config):
        crash = {"error": str(result.error).strip().splitlines()[-1]} if result.error else {}
        reports[result.config["trial"][0]] = (result.metrics or {}) | crash
    return reports


def _row(
    study: Study, folder: Location, own: list[str], report: dict[str, Any], campaign: _Campaign, evaluate: bool
) -> Row:
    columns = study.columns or [f"{name}/loss" for name in study.components]
    if "error" in report:
        return Row(folder.name, own, f"failed: {report['error']}", dict.fromkeys(columns))
    if any((folder / RUNS / name).exists() or not (folder / name).exists() for name in campaign.trained):
        figures = {column: report.get(f"validation/{column.partition('/')[2]}") for column in columns}
        status = (
            f"stopped at step {report['step']}" if study.search and "step" in report else "failed: it did not finish"
        )
        return Row(folder.name, own, status, figures if study.search else dict.fromkeys(columns))
    known: dict[str, Any] = {}
    for name in campaign.trained:
        losses = Bundle.open(folder / name).header.training["losses"]
        known |= {key.replace("validation/", f"{name}/"): value for key, value in losses.items()}
        report.update(losses)
    figures = {column: known.get(column) for column in columns}
    if evaluate:
        from descant.evaluation.scorer import evaluate as score

        figures |= {name: row["model"] for name, row in score(str(folder))["measures"].items() if "model" in row}
    return Row(folder.name, own, "finished", figures)
