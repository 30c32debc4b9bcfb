"""One component's training run: all that a worker needs to do its share, and the folder that it works in."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from descant.data.catalogue import Catalogue
from descant.data.manifest import Split
from descant.models.bundle import Bundle, save_bundle
from descant.models.components import build
from descant.models.model_set import load_models, open_bundles
from descant.runtime.config import Config
from descant.runtime.errors import DescantError
from descant.runtime.progress import track
from descant.runtime.storage import Location, locate
from descant.tracking.runs import TrackedRun
from descant.training.engines import Engine
from descant.training.journal import Journal
from descant.training.loop import Trainer
from descant.training.memory import MEND
from descant.training.settings import read_settings
from descant.training.tasks.base import Context, Metrics, Task, stem_of
from descant.training.tasks.registry import TASKS

RUNS = ".runs"
RECORD, INIT, CHECKPOINTS = "run.json", "init", "checkpoints"


class Record(Config):
    """What makes two runs the same one."""

    recipe: dict[str, Any]
    """The settings, and the fingerprints of the corpora and of the starting weights."""
    parents: dict[str, str]
    tracked: TrackedRun | None = None


class Run(Record):
    component: str
    out: str
    catalogues: dict[Split, tuple[Catalogue, ...]]

    @property
    def folder(self) -> Location:
        return locate(self.out) / RUNS / self.component

    def task(self) -> Task:
        """The task, with an untrained model."""
        settings = read_settings(self.component, self.recipe["settings"])
        parents = load_models(open_bundles(locate(self.out), self.parents))
        torch.manual_seed(settings.train.seed)
        context = Context(self.component, settings, self.catalogues, parents, self.parents, self._vocoder)
        return TASKS[type(settings.model)](build(self.component, settings.model, parents), context)

    def work(self, engine: Engine, progress: bool, listener: Callable[[Metrics], None] | None = None) -> None:
        """One worker's share of the run. The first worker logs, and puts the finished bundle in the model set.

        `listener` is told of each validation.
        """
        progress, task = progress and engine.rank == 0, self.task()
        journal = Journal(task, self.tracked if engine.rank == 0 else None, progress, listener)
        try:
            trainer = Trainer(task, engine)
            fill_shards(task, engine, progress)
            label = f"Training {self.component}" if progress else None
            trainer.fit(self.folder / CHECKPOINTS, partial(self._begin, task), journal, label)
        except torch.OutOfMemoryError:
            raise DescantError(f"{self.component} ran out of GPU memory. {MEND}") from None
        weights = trainer.weights()
        if engine.rank == 0:
            training = summarise(self.recipe) | {"losses": journal.latest, "run": self.tracked and self.tracked.id}
            folder = locate(self.out) / self.component
            save_bundle(folder, self.component, task.context.settings.model, weights, self.parents, training)

    def _begin(self, task: Task) -> None:
        torch.manual_seed(task.schedule.seed)
        if self.recipe["init"]:
            _inherit(task.model, init := Bundle.open(self.folder / INIT))
            task.extend(init.config)
        else:
            task.initialise()

    def _vocoder(self) -> Any:
        name = f"{stem_of(self.component)}-vocoder"
        try:
            return load_models(open_bundles(locate(self.out), [name]))[name]
        except DescantError:  # the set has none yet for this codec
            return None


def fill_shards(task: Task, engine: Engine, progress: bool) -> None:
    """The workers compute the missing shards in turns, on their own devices."""
    for extractor in task.extractors():
        jobs = [job for shards in task.shards.values() for job in shards.missing(extractor)]
        engine.wait_for_all()  # so that all have seen the same ones missing
        rounds = range(0, len(jobs), engine.world_size)
        for first in track(rounds, f"Caching {extractor.name}", len(rounds), progress):
            for job in jobs[first + engine.rank :][:1]:
                job()
            engine.wait_for_all()


def summarise(recipe: dict[str, Any]) -> dict[str, Any]:
    """A recipe without the model's config, which a bundle holds apart."""
    settings = recipe["settings"]
    return {
        "train": settings["train"],
        "augment": settings["augment"],
        "corpus": recipe["corpus"],
        "init": recipe["init"],
    }


@torch.no_grad()
def _inherit(model: torch.nn.Module, init: Bundle) -> None:
    """Copy a bundle's weights into `model`, whose tables may have grown."""
    weights, state = init.weights(), model.state_dict()
    for name in weights.keys() | state.keys():
        old, new = weights.get(name), state.get(name)
        if old is not None and new is not None and name.endswith("_table.weight"):
            new = new[: len(old)]
        if old is None or new is None or old.shape != new.shape:
            raise DescantError(
                f"The settings change the shape of {init.header.component}. Leave out --init or the model.* ones."
            )
        new.copy_(old)
