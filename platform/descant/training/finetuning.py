"""What going on from a model set adds to a training command."""

from collections.abc import Sequence
from dataclasses import replace

from descant.data.manifest import Corpus
from descant.data.rehearsal import rehearse
from descant.models.bundle import Bundle
from descant.models.components import SONG_COMPONENTS
from descant.models.model_set import open_bundles, set_fingerprint
from descant.runtime.storage import Location
from descant.training.planning import Stage
from descant.training.run import RUNS
from descant.training.tasks.base import stem_of
from descant.training.tasks.registry import TASKS

REHEARSALS = f"{RUNS}/rehearsal"
_ADAPTED = ("vocal-vocoder", "accompaniment-vocoder", "svs", "v2a")
_MOST_MINUTES = 15


def tunable(corpora: Sequence[Corpus], source: Location) -> list[str]:
    """What `all` trains: what the source lacks to sing, and the vocoders and token models that the corpora adapt."""

    def adapts(name: str) -> bool:
        needs = TASKS[type(Bundle.open(source / name).config)].sources(name)
        return name in _ADAPTED and any(corpus.having(needs, "train") for corpus in corpora)

    return [name for name in SONG_COMPONENTS if not (source / name).is_dir() or adapts(name)]


def with_rehearsal(
    stages: list[Stage], corpora: Sequence[Corpus], source: Location, out: Location, progress: bool
) -> list[Stage]:
    """If the data lacks a singer of the source's, a share of each stage's rows are the source's own performances."""
    shares = {s.name: s.recipe["settings"]["train"]["rehearsal"] for s in stages if s.name in _ADAPTED}
    if not any(shares.values()) or not all((source / name).is_dir() for name in SONG_COMPONENTS):
        return stages
    singers = {entry.singer for corpus in corpora for entry in corpus.entries}
    if singers >= set(Bundle.open(source / "svs").header.model["singers"]):
        return stages
    minutes = min(_MOST_MINUTES, 2 * sum(corpus.duration_s for corpus in corpora) / 60)
    with_band = bool(shares.keys() & {"accompaniment-vocoder", "v2a"})
    name = f"{set_fingerprint(open_bundles(source, SONG_COMPONENTS))}-{minutes:.1f}-{with_band}"
    corpus = rehearse(source, out / REHEARSALS / name, minutes, with_band, progress)

    def mixed(stage: Stage) -> Stage:
        songs, share = stage.songs["train"], shares.get(stage.name, 0)
        entries = corpus.having([stem_of(stage.name)], "train")
        weight = sum(weight for _, _, weight in songs) * share / (1 - share)
        return (
            replace(stage, songs=stage.songs | {"train": [*songs, (corpus, entries, weight)]})
            if share and entries
            else stage
        )

    return list(map(mixed, stages))
