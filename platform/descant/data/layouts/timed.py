"""Singing corpora that time every phoneme: Opencpop, M4Singer and DiffSinger's datasets."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from descant.data.layouts.phones import HELD, lay_end_to_end, translate
from descant.data.layouts.tree import AUDIO, Tree
from descant.data.recording import Recording
from descant.runtime.errors import DescantError
from descant.score.formats.diffsinger import midi_of

Labels = dict[str, Any]


def opencpop(tree: Tree) -> Iterator[Recording]:
    for table in tree.named("transcriptions.txt", "Opencpop"):
        tests = tree.find(table.parent / "test", ".txt")
        held_out = {row[:4] for row in tree.text(tests).split()} if tests else None
        for fields in (row.strip().split("|") for row in tree.text(table).splitlines() if row.strip()):
            name = fields[0]
            split = None if held_out is None else "validation" if name[:4] in held_out else "train"
            known = {"song": name[:4], "singer": "opencpop", "split": split}
            yield _recording(tree, table.parent / "wavs" / name, known, partial(_seven_fields, fields))


def m4singer(tree: Tree) -> Iterator[Recording]:
    # Some archivers write a folder's Chinese characters as #U and four hex digits.
    audio = {
        re.sub("#U([0-9a-f]{4})", lambda m: chr(int(m[1], 16)), str(p.with_suffix(""))): p for p in tree.ending(*AUDIO)
    }
    for table in tree.named("meta.json", "M4Singer"):
        try:
            items = [(item["item_name"], item) for item in json.loads(tree.text(table))]
        except (ValueError, KeyError, TypeError) as error:
            raise DescantError(
                f"{tree.root / str(table)} is not M4Singer's list ({error!r}). Download it again."
            ) from None
        for name, item in items:
            folder, _, number = name.rpartition("#")
            singer, _, song = folder.partition("#")
            stem = table.parent / folder / number
            stem = audio[str(stem)].with_suffix("") if str(stem) in audio else stem
            yield _recording(tree, stem, {"song": song, "singer": singer}, partial(_m4singer_item, item))


def diffsinger(tree: Tree) -> Iterator[Recording]:
    """Each dataset is one singer, named after its folder."""
    old = [path for path in tree.ending("transcriptions.txt") if not tree.find(path.with_suffix(""), ".csv")]
    for table in [
        *old,
        *(tree.ending("transcriptions.csv") if old else tree.named("transcriptions.csv", "DiffSinger")),
    ]:
        singer = next((part for part in reversed(table.parent.parts) if part != "raw"), "")
        if table in old:
            rows = [row.strip().split("|") for row in tree.text(table).splitlines() if row.strip()]
            listed = [(row[0], partial(_seven_fields, row)) for row in rows]
        else:
            reader = csv.DictReader(io.StringIO(tree.text(table), newline=""), restval="")
            if missing := {"name", "ph_seq", "ph_dur"} - set(reader.fieldnames or ()):
                raise DescantError(f"{tree.root / str(table)} has no column {', '.join(sorted(missing))}. Add it.")
            listed = [(row["name"], partial(_diffsinger_row, row)) for row in reader if row["name"]]
        for name, labels in listed:
            song = re.sub(r"[-_ ](seg)?\d+$", "", name)
            yield _recording(tree, table.parent / "wavs" / name, {"song": song, "singer": singer}, labels)


def _recording(tree: Tree, stem: PurePosixPath, known: Labels, labels: Callable[[], Labels]) -> Recording:
    known |= {"id": str(stem), "vocal": tree.find(stem, *AUDIO), "curated": True}
    try:
        return Recording(**known, **labels(), fault="" if known["vocal"] else "its audio is missing")
    except (ValueError, KeyError, TypeError) as error:
        return Recording(**known, fault=f"its labels can't be read: {str(error).splitlines()[0]}")


def _seven_fields(fields: list[str]) -> Labels:
    if len(fields) != 7:
        raise ValueError(f"its row has {len(fields)} fields, not 7")
    names, notes, _, lengths_s, slurs = (field.split() for field in fields[2:])
    if len(notes) == 1 < len(names):  # DiffSinger's old format has placeholders
        notes, slurs = ["rest"] * len(names), ["0"] * len(names)
    return _per_phoneme(names, list(map(float, lengths_s)), list(map(_pitch, notes)), list(map(int, slurs)))


def _m4singer_item(item: Labels) -> Labels:
    return _per_phoneme(item["phs"], item["ph_dur"], item["notes"], item["is_slur"])


def _per_phoneme(
    names: Sequence[str], lengths_s: Sequence[float], pitches: Sequence[int], slurs: Sequence[int]
) -> Labels:
    """The phonemes' durations are the clock, because a note's is repeated for each of its phonemes."""
    if not len(names) == len(pitches) == len(slurs):
        raise ValueError("its phonemes, notes and slurs differ in number")
    timed = lay_end_to_end([HELD if slur else name for name, slur in zip(names, slurs, strict=True)], lengths_s)
    notes = [(each.start_s, each.end_s, midi) for each, midi in zip(timed, pitches, strict=True) if midi]
    return {"phonemes": translate(timed), "pitches": notes}


def _diffsinger_row(row: dict[str, str]) -> Labels:
    timed = lay_end_to_end(row["ph_seq"].split(), list(map(float, row["ph_dur"].split())))
    notes = lay_end_to_end(row.get("note_seq", "").split(), list(map(float, row.get("note_dur", "").split())))
    if notes and timed and abs(notes[-1].end_s - timed[-1].end_s) > 0.05:
        raise ValueError("its notes and its phonemes differ in total length")
    pitches = [(note.start_s, note.end_s, midi) for note in notes if (midi := _pitch(note.phoneme))]
    return {"phonemes": translate(timed), "pitches": pitches}


def _pitch(name: str) -> int:
    return 0 if name == "rest" else midi_of(name)
