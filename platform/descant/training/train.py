"""Training components into a model set."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from descant.data.manifest import Corpus
from descant.evaluation.registration import register_bundle
from descant.models.bundle import CONFIG, Bundle
from descant.models.components import COMPONENTS, SONG_COMPONENTS, TRAINABLE
from descant.models.model_set import open_bundles
from descant.runtime.devices import default_device
from descant.runtime.errors import DescantError
from descant.runtime.locks import exclusive
from descant.runtime.storage import Location, locate, remove, write_text
from descant.tracking.refs import resolve
from descant.tracking.runs import TrackedRun
from descant.training.checkpoints import saved_steps
from descant.training.engines import Engine
from descant.training.finetuning import REHEARSALS, tunable, with_rehearsal
from descant.training.launch import Team, cluster_for, run_on_ray
from descant.training.planning import Stage, plan, remaining, same_recipe
from descant.training.run import CHECKPOINTS, INIT, RECORD, RUNS, Record, Run, summarise
from descant.training.tasks.lyric_vae import LyricVaeTask

Place = str | Path

log = logging.getLogger(__name__)


def train(
    component: str,
    preset: str,
    data: Place | Sequence[Place],
    out: Place,
    overrides: Sequence[str] = (),
    *,
    workers: int | None = None,
    zero: int | None = None,
    gpu: bool | None = None,
    wait_s: float = 0,
    init: str | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> dict[str, Bundle]:
    """Train one component, or "all", from one corpus or several into the model set `out`, and return the new bundles.

    With `init`, "all" fine-tunes: it trains only what the data can adapt, and never the codecs.
    With `workers` or `zero` the loop runs on Ray Train under DeepSpeed; otherwise in this process.
    """
    if component != "all" and component not in TRAINABLE:
        raise DescantError(f"There is no component '{component}'. Choose from: all, {', '.join(TRAINABLE)}.")
    folder, source, corpora = locate(out), resolve(init) if init else None, open_corpora(data)
    names = [component] if component != "all" else tunable(corpora, source) if source else trainable(corpora)
    stages = plan(names, preset, corpora, overrides, source)
    if source is None and component != "all":
        open_bundles(folder, stages[0].parents)
    if not (stages := remaining(stages, folder, overwrite)):
        raise DescantError(f"This run has already finished in {out}. Add --overwrite to train again.")

    with ExitStack() as held:
        team = None
        if workers or zero is not None:
            asked = Team(workers or 1, zero, gpu, wait_s)
            team = held.enter_context(cluster_for(asked, [folder, *(corpus.root for corpus in corpora)]))

        def work(run: Run) -> None:
            if team:
                run_on_ray(run, team, progress)
            else:
                run.work(Engine(default_device(gpu)), progress)

        held.enter_context(exclusive(*(folder / RUNS / f"{stage.name}.lock" for stage in stages)))
        if source and component != "aligner":
            borrow(source, folder, [name for name in COMPONENTS if name not in names], overwrite and component == "all")
            stages = with_rehearsal(stages, corpora, source, folder, progress)
        bundles = run_stages(stages, folder, work, overwrite, {"workers": team and team.workers, "zero": zero})
        if not any((folder / RUNS / name).exists() for name in COMPONENTS):
            remove(folder / REHEARSALS)
        return bundles


def open_corpora(data: Place | Sequence[Place]) -> list[Corpus]:
    return [Corpus.open(place) for place in ([data] if isinstance(data, Place) else data)]


def trainable(corpora: Sequence[Corpus]) -> list[str]:
    """What `all` trains from nothing."""
    if any(corpus.having(LyricVaeTask.sources("lyric-vae"), "train") for corpus in corpora):
        return list(COMPONENTS)
    log.warning("No song has both music and lyrics, so the set gets no lyric models.")
    return list(SONG_COMPONENTS)


def borrow(source: Location, out: Location, names: Sequence[str], overwrite: bool = False) -> None:
    """Copy in the bundles that `out` lacks, so that it ends as a whole set."""
    for name in (name for name in names if (source / name).is_dir()):
        present = (out / name).exists() if isinstance(out, Path) else (out / name / CONFIG).exists()
        if present and not overwrite:
            continue
        # Opening what is there refuses a folder that is not a bundle.
        if not present or Bundle.open(out / name).header != Bundle.open(source / name).header:
            Bundle.open(source / name).copy_to(out / name)


def run_stages(
    stages: Sequence[Stage],
    out: Location,
    work: Callable[[Run], None],
    overwrite: bool,
    facts: dict[str, Any],
    parent: TrackedRun | None = None,
    prefix: str = "",
) -> dict[str, Bundle]:
    """Begin or resume each run, with `facts` among its parameters. Trials have a `parent`, and are not registered."""
    for stage in stages if overwrite else ():
        # Every stage's claim is written first, so that an interrupted run resumes without --overwrite.
        remove(out / RUNS / stage.name)
        write_text(out / RUNS / stage.name / "claimed", "")
    for stage in stages:
        run, tracked = _open_run(stage, out, facts, parent, prefix)
        with tracked.running():
            work(run)
            if parent is None:
                register_bundle(out, stage.name, tracked)
        remove(run.folder)
    return {stage.name: Bundle.open(out / stage.name) for stage in stages}


def _open_run(
    stage: Stage, out: Location, facts: dict[str, Any], parent: TrackedRun | None, prefix: str
) -> tuple[Run, TrackedRun]:
    bundles, folder = open_bundles(out, stage.parents), out / RUNS / stage.name
    parents, model = (
        {name: bundles[name].header.fingerprint for name in stage.parents},
        stage.recipe["settings"]["model"],
    )
    earlier = Record.model_validate_json((folder / RECORD).read_bytes()) if (folder / RECORD).exists() else None
    if earlier and not (
        same_recipe(summarise(earlier.recipe), summarise(stage.recipe))
        and (earlier.recipe["settings"]["model"], earlier.parents) == (model, parents)
    ):
        if saved_steps(folder / CHECKPOINTS):
            raise DescantError(
                f"{out} holds an unfinished {stage.name} run with other settings, data or parents. Repeat the command "
                "that began it to resume, or add --overwrite to start again."
            )
        earlier = None
    facts = summarise(stage.recipe) | {"model": model, "parents": parents} | facts
    tracked = TrackedRun.open(prefix + stage.name, facts, earlier.tracked if earlier else None, parent)
    record = Record(recipe=stage.recipe, parents=parents, tracked=tracked)
    write_text(folder / RECORD, record.model_dump_json())
    if stage.init and not saved_steps(folder / CHECKPOINTS):
        stage.init.copy_to(folder / INIT)  # where every node can read it
    return Run(**dict(record), component=stage.name, out=str(out), catalogues=stage.catalogues()), tracked
