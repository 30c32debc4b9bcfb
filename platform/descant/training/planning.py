"""Planning a command's stages: each one's settings and songs, and which are still to run."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from descant.data.catalogue import Catalogue
from descant.data.manifest import Corpus, Entry, Split
from descant.models.bundle import CONFIG, Bundle
from descant.models.components import architecture
from descant.runtime.errors import DescantError
from descant.runtime.storage import Location
from descant.training.overrides import choose_settings
from descant.training.run import RUNS, summarise
from descant.training.settings import OPERATIONAL, Settings
from descant.training.tasks.registry import TASKS

Selection = tuple[Corpus, list[Entry], float]
"""Songs of a corpus, and their weight."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stage:
    name: str
    recipe: dict[str, Any]
    init: Bundle | None
    songs: dict[Split, list[Selection]]

    @property
    def parents(self) -> tuple[str, ...]:
        return architecture(self.name, self.recipe["settings"]["model"]).parents

    def catalogues(self) -> dict[Split, tuple[Catalogue, ...]]:
        return {split: tuple(Catalogue.write(*each) for each in chosen) for split, chosen in self.songs.items()}


def plan(
    names: Sequence[str],
    preset: str,
    corpora: Sequence[Corpus],
    overrides: Sequence[str],
    source: "Location | None",
    only: Sequence[str] | None = None,
) -> list[Stage]:
    """The stages of `names`, or `only` of those, though the overrides may be for any of `names`."""
    inits = {name: Bundle.open(source / name) for name in names if source and (source / name).is_dir()}
    stages = []
    for name, settings in choose_settings(names, preset, overrides, {n: b.config for n, b in inits.items()}).items():
        if only is not None and name not in only:
            continue
        chosen: dict[Split, list[Selection]] = {s: list(_select(name, settings, corpora, s)) for s in get_args(Split)}
        if not chosen["train"]:
            needs, places = TASKS[type(settings.model)].sources(name), ", ".join(str(c.root) for c in corpora)
            raise DescantError(
                f"{places}: no training song has what {name} needs ({', '.join(needs)}). Add such songs."
            )
        if not chosen["validation"]:
            log.warning("No validation song suits %s, so its validation figures are of songs that it trains on.", name)
            chosen["validation"] = chosen["train"]
        songs = [corpus.song(entry) for each in chosen.values() for corpus, entries, _ in each for entry in entries]
        settings = settings.model_copy(update={"model": TASKS[type(settings.model)].complete(settings, songs)})
        recipe = {
            "settings": settings.model_dump(mode="json"),
            "corpus": "+".join(corpus.fingerprint for corpus in corpora),
            "init": inits[name].header.fingerprint if name in inits else None,
        }
        stages.append(Stage(name, recipe, inits.get(name), chosen))
    return stages


def same_recipe(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """Of two recipes' summaries: whether they differ only in how the work is carried out."""
    return _essence(one) == _essence(other)


def remaining(stages: list[Stage], out: Location, overwrite: bool) -> list[Stage]:
    """The stages still to run. Without `overwrite`, none of them may replace earlier work."""
    if isinstance(out, Path) and out.exists() and not out.is_dir():
        raise DescantError(f"{out} is a file. Give a folder for --out.")
    left: list[Stage] = []
    for stage in stages:
        folder, claimed = out / stage.name, (out / RUNS / stage.name).exists()
        if folder.exists() and not claimed and not (folder / CONFIG).exists():
            raise DescantError(f"{folder} exists and is not a bundle. Move it, or choose another --out.")
        if overwrite or claimed or not folder.exists():
            left.append(stage)
            continue
        header = Bundle.open(folder).header
        if stage.init and stage.init.header == header and stage.init.folder.resolve() != folder.resolve():
            left.append(stage)  # only a copy of the starting weights
            continue
        same = header.model == stage.recipe["settings"]["model"] and same_recipe(
            summarise(stage.recipe), header.training
        )
        if not same or any(earlier.name in header.parents for earlier in left):
            raise DescantError(f"{folder} holds a {stage.name} from another run. Add --overwrite to replace it.")
    return left


def _select(name: str, settings: Settings[Any], corpora: Sequence[Corpus], split: Split) -> Iterator[Selection]:
    schedule, sources = settings.train, TASKS[type(settings.model)].sources(name)
    weights = (schedule.validation_mix if split == "validation" else ()) or schedule.mix
    if weights and len(weights) != len(corpora):
        raise DescantError(f"The mix has {len(weights)} weights for {len(corpora)} corpora. Give one for each --data.")
    for index, corpus in enumerate(corpora):
        entries = corpus.having(sources, split)[: schedule.songs]
        if entries and (weight := weights[index] if weights else sum(entry.duration_s for entry in entries)):
            yield corpus, entries, weight


def _essence(summary: dict[str, Any]) -> list[Any]:
    schedule = {key: value for key, value in summary.get("train", {}).items() if key not in OPERATIONAL}
    return [schedule, *map(summary.get, ("augment", "corpus", "init"))]
