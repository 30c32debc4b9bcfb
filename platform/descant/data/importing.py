"""Importing a corpus: list its recordings, prepare those that are new or changed, and write the manifest."""

import codecs
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from descant.data.layouts.registry import LAYOUTS, layout_named
from descant.data.layouts.tree import Tree
from descant.data.manifest import MANIFEST, Corpus, Entry, Split
from descant.data.preparing.outcome import CLIPS, OUTCOME, SUMMARY, Drop, Options, Outcome, Summary
from descant.data.preparing.workers import ATTEMPTS, Done, Job, run_workers
from descant.data.recording import Recording
from descant.models.model_set import open_bundles
from descant.runtime.cluster import connected
from descant.runtime.errors import DescantError
from descant.runtime.locks import exclusive
from descant.runtime.progress import track
from descant.runtime.storage import Location, fingerprint, locate, names_in, remove, write_text
from descant.tracking.refs import resolve

VERSION = 1
"""Raise this when the same recording stops giving the same clips."""
_VALIDATION_EVERY = 25


@dataclass(frozen=True)
class Imported:
    corpus: Corpus
    summary: Summary
    prepared: list[tuple[Done, Outcome]]
    """What this call did, as against what it found done."""


def import_corpus(
    layout: str,
    source: str | Path,
    out: str | Path,
    *,
    singer: str | None = None,
    aligner: str = "starter",
    models: str = "starter",
    most_lost: float = 0.3,
    workers: int | None = None,
    progress: bool = True,
    **choices: Any,
) -> Imported:
    """`choices` are the fields of `Options`. `models` gives the codecs, and `most_lost` limits badly aligned lines."""
    layout, root, folder, options = layout_named(layout), locate(source), locate(out), Options(**choices)
    _check(root, folder, options)
    open_bundles(resolve(models), ["vocal-codec", "accompaniment-codec"])
    recipe = [
        str(VERSION),
        options.model_dump_json(),
        open_bundles(resolve(aligner), ["aligner"])["aligner"].header.fingerprint,
    ]
    tree = Tree.scan(root, options.encoding, without=folder)
    if not (listed := list(LAYOUTS[layout](tree))):
        raise DescantError(f"{source} holds no recordings in the {layout} layout. Check the path and the layout.")
    usable = {
        fingerprint(*recipe, each.model_dump_json(exclude={"split"}), *map(tree.versions.__getitem__, each.files)): each
        for each in listed
        if not each.fault
    }

    _claim(folder, Summary(layout=layout, source=str(root)))
    with exclusive(folder):
        ready = {name for name in names_in(folder / CLIPS) if (folder / CLIPS / name / OUTCOME).exists()}
        done: list[Done] = []
        if todo := {name: recording for name, recording in usable.items() if name not in ready}:
            job = Job(str(root), str(folder), options, *(_portable(ref) for ref in (aligner, models)))
            with connected():
                done += track(run_workers(job, todo, workers), "Preparing", len(todo), progress)
        outcomes = {each.name: _dropped(usable[each.name], each.missing) for each in done if each.missing}
        for name in usable.keys() - outcomes.keys():
            outcomes[name] = Outcome.model_validate_json((folder / CLIPS / name / OUTCOME).read_bytes())
        results = [(each, outcomes[name]) for name, each in usable.items()]
        results += [(each, _dropped(each, each.fault)) for each in listed if each.fault]
        summary = Summary(
            layout=layout,
            source=str(root),
            recordings=len(results),
            drops=tuple(drop for _, outcome in results for drop in outcome.drops),
            lines=sum(outcome.lines for _, outcome in results),
            lines_lost=sum(outcome.lines_lost for _, outcome in results),
        )
        write_text(folder / SUMMARY, summary.model_dump_json(indent=1))
        corpus = Corpus(folder, _entries(results, singer, root.name))
        _judge(corpus, summary, most_lost)
        corpus.save()
        for name in set(names_in(folder / CLIPS)) - usable.keys():
            remove(folder / CLIPS / name)
        remove(folder / ATTEMPTS)
    return Imported(corpus, summary, [(each, outcomes[each.name]) for each in done])


def _check(root: Location, folder: Location, options: Options) -> None:
    if f"{root.resolve()}/".startswith(f"{folder.resolve()}/"):
        raise DescantError(f"--out {folder} holds the source itself. Choose a folder of its own.")
    try:
        codecs.lookup(options.encoding or "utf-8")
    except LookupError:
        raise DescantError(f"{options.encoding!r} is not a known encoding. Give one such as gbk or cp1252.") from None


def _claim(folder: Location, summary: Summary) -> None:
    if (folder / SUMMARY).is_file():
        earlier = Summary.model_validate_json((folder / SUMMARY).read_bytes())
        if (earlier.layout, earlier.source) != (summary.layout, summary.source):
            raise DescantError(
                f"{folder} holds the {earlier.layout} import of {earlier.source}. Choose another --out, "
                "and give both to `train` with --data."
            )
    elif folder.is_file() or names_in(folder):
        raise DescantError(f"{folder} exists and is not an imported corpus. Choose a new or empty folder for --out.")
    else:
        write_text(folder / SUMMARY, summary.model_dump_json(indent=1))


def _portable(ref: str) -> str:
    return ref if ref == "starter" or ref.startswith("models:/") else str(locate(ref))


def _dropped(recording: Recording, reason: str) -> Outcome:
    return Outcome(drops=(Drop(recording=recording.id, reason=reason),))


def _entries(results: Sequence[tuple[Recording, Outcome]], singer: str | None, folder_name: str) -> tuple[Entry, ...]:
    """A song's split follows from its name, so that it stays as the corpus grows."""
    kept = [(recording, outcome) for recording, outcome in results if outcome.entries]
    draws = {recording.song: int(fingerprint(recording.song), 16) for recording, _ in kept}
    splits: dict[str, Split] = {s: "train" if draw % _VALIDATION_EVERY else "validation" for s, draw in draws.items()}
    splits |= {recording.song: recording.split for recording, _ in kept if recording.split}
    for wanted in ("validation", "train"):
        if wanted not in splits.values() and len(splits) > (wanted == "validation"):
            splits[min(draws, key=draws.__getitem__)] = wanted
    return tuple(
        entry.model_copy(update={"split": splits[each.song], "singer": each.singer or singer or folder_name})
        for each, outcome in kept
        for entry in outcome.entries
    )


def _judge(corpus: Corpus, summary: Summary, most_lost: float) -> None:
    """Stop before the manifest is written, or an earlier one replaced, if too little came through."""
    details = f"{corpus.root / SUMMARY} lists each case"
    if not corpus.entries:
        reason, count = Counter(drop.reason for drop in summary.drops).most_common(1)[0] if summary.drops else ("", 0)
        raise DescantError(f"No recording could be used, and {details}. For {count} of them: {reason}")
    if summary.lines_lost > most_lost * summary.lines:
        raise DescantError(
            f"{summary.lines_lost} of {summary.lines} lines of lyrics align badly, which is over {most_lost:.0%}; "
            f"{details}. Check that the lyrics are what is sung, repeats included, and check --language. "
            f"To keep the rest, add --most-lost 1; no {MANIFEST} was written."
        )
