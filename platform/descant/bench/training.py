"""Training speed: V2A by Descant's recipe and by the paper's, plain and on Ray, beside the machine's peak."""

import gc
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from descant.bench.machine import product_peak
from descant.data.manifest import Corpus
from descant.models.bundle import save_bundle
from descant.models.components import build
from descant.runtime.config import flatten
from descant.runtime.devices import choose_precision, default_device
from descant.runtime.errors import DescantError
from descant.runtime.progress import track
from descant.runtime.storage import write_text
from descant.runtime.timing import FRAME_RATE
from descant.training.engines import Engine
from descant.training.feed import Feed
from descant.training.launch import Team, cluster_for, launch, reason_for
from descant.training.loop import Trainer
from descant.training.overrides import choose_settings
from descant.training.planning import plan
from descant.training.run import Run, fill_shards
from descant.training.settings import read_settings

_PARENTS = ["vocal-codec", "accompaniment-codec", "tritower"]
# Untrained parents with the paper's codebooks serve for timing.
_STAND_INS = ["tritower.preset=tiny", "model.size=1024", "model.width=256"]
_SHARED_KEYS = ("frames", "micro_batch", "checkpoint_activations", "precision")


def bench_training(
    preset: str, corpus: Corpus, overrides: Sequence[str] = (), steps: int = 3, progress: bool = True
) -> dict[str, Any]:
    """Both recipes get the backbone, rows, frames and precision of the preset's V2A. Each time is a median step's."""
    asked, device = choose_settings(["v2a"], preset, overrides)["v2a"], default_device()
    precision = choose_precision(asked.train.precision, device)
    with tempfile.TemporaryDirectory() as scratch:
        parents = _untrained_parents(corpus, Path(scratch))

        def run(preset: str, *changes: str) -> Run:
            (stage,) = plan(["v2a"], preset, [corpus], [*changes, "train.log_every=1"], None)
            own = {name: parents[name] for name in stage.parents}
            return Run(component="v2a", out=scratch, recipe=stage.recipe, parents=own, catalogues=stage.catalogues())

        rows = Feed(run(preset, *overrides).task()).n_rows
        alike = [f"model.backbone.{key}={value}" for key, value in flatten(asked.model.backbone.model_dump()).items()]
        alike += [f"train.{key}={json.dumps(getattr(asked.train, key))}" for key in _SHARED_KEYS]
        alike += [f"train.batch={rows}", "train.batch_unit=rows"]
        own = preset if asked.model.kind == "encoder" else "base"
        runs = {"default": run(own, *alike), "default_every_frame": run(own, *alike, "train.score_every=1")}
        runs["literal"] = run("paper", *alike)

        peak = product_peak(device, precision)
        # Ray goes first, while this process still holds little memory.
        on_ray, figures = _time_on_ray(runs["default"], steps, Path(scratch, "ray.json")), {}
        for name in track(runs, "Timing", len(runs), progress):
            figures[name] = _time(runs[name], Engine(device), steps)
            gc.collect()
        figures["default_on_ray"] = on_ray
        peak = max(peak, product_peak(device, precision))
    for each in figures.values():
        each["share_of_peak"] = each.pop("operations_per_s") / peak
    speeds = {name: each["audio_seconds_per_s"] for name, each in figures.items()}
    return {
        "preset": preset,
        "device": torch.cuda.get_device_name() if device.type == "cuda" else f"{torch.get_num_threads()} CPU threads",
        "precision": precision,
        "rows": rows,
        "frames": asked.train.frames,
        "peak_gflops": peak / 1e9,
        "runs": figures,
        "default_over_literal": speeds["default"] / speeds["literal"],
        "ray_over_plain": speeds["default_on_ray"] / speeds["default"],
    }


def _untrained_parents(corpus: Corpus, folder: Path) -> dict[str, str]:
    fingerprints = {}
    for stage in plan(_PARENTS, "paper-tiny", [corpus], _STAND_INS, None):
        config = read_settings(stage.name, stage.recipe["settings"]).model
        torch.manual_seed(0)
        weights = build(stage.name, config, {}).state_dict()
        fingerprints[stage.name] = save_bundle(
            folder / stage.name, stage.name, config, weights, {}, {}
        ).header.fingerprint
    return fingerprints


def _time(run: Run, engine: Engine, steps: int) -> dict[str, float]:
    """The first step, which is not timed, counts the operations of the matrix products."""
    trainer = Trainer(run.task(), engine)
    fill_shards(trainer.task, engine, progress=False)
    trainer.start(None, lambda: None)
    taken = trainer.advance(range(1, steps + 2))
    with FlopCounterMode(display=False) as counter:
        next(taken)
    timed = [metrics for _, metrics in taken]
    speed = median(metrics["audio_seconds_per_s"] for metrics in timed)
    audio_s = trainer.feed.n_rows * trainer.schedule.frames / FRAME_RATE
    return {
        "parameters": sum(parameter.numel() for parameter in trainer.task.model.parameters()),
        "audio_seconds_per_s": speed,
        "data_wait_share": sum(metrics["data_wait_share"] for metrics in timed) / steps,
        "operations_per_s": counter.get_total_flops() * speed / audio_s,
    }


def _time_on_ray(run: Run, steps: int, result: Path) -> dict[str, float]:
    with cluster_for(Team(1), [result.parent]) as team:
        from ray.train import TrainingFailedError

        try:
            launch(lambda engine: write_text(result, json.dumps(_time(run, engine, steps))), team, 1)
        except TrainingFailedError as error:
            raise DescantError(f"The Ray worker failed. Try a smaller --preset. {reason_for(error)}") from None
    return json.loads(result.read_bytes())
