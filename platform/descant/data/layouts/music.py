"""Music corpora with no lyrics: MusicCaps, LP-MusicCaps and MUSDB18-HQ."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from descant.data.layouts.tree import AUDIO, Tree
from descant.data.recording import Recording
from descant.runtime.errors import DescantError

_MISSING = "its audio is missing"
_CAPTIONS = ("caption_writing", "caption_summary", "caption_paraphrase", "caption_attribute_prediction")
_BLEEDING = {"Chris Durban - Celebrate", "Hop Along - Sister Cities"}
_YOUTUBE_ID = 11


def musiccaps(tree: Tree) -> Iterator[Recording]:
    """The table has no audio. A file whose name holds a row's `ytid` is that clip, or the whole video's sound."""
    audio = {p.stem[at : at + _YOUTUBE_ID]: str(p) for p in tree.ending(*AUDIO) for at in range(len(p.stem))}
    tables = [csv.DictReader(io.StringIO(tree.text(path), newline=""), restval="") for path in tree.ending(".csv")]
    if not (tables := [t for t in tables if {"ytid", "start_s", "end_s", "caption"} <= set(t.fieldnames or ())]):
        raise DescantError(f"{tree.root} has no CSV with MusicCaps's columns. Put musiccaps-public.csv there.")
    for row in (row for table in tables for row in table if row["ytid"]):
        timed = all(re.fullmatch(r"\d+(\.\d*)?", row[end]) for end in ("start_s", "end_s"))
        yield Recording(
            id=row["ytid"],
            song=row["ytid"],
            split="validation" if row.get("is_audioset_eval", "").lower() == "true" else "train",
            captions=(row["caption"],),
            tags=tuple(tag for _, tag in re.findall(r"""(['"])(.+?)\1(?=, |\])""", row.get("aspect_list", ""))),
            mix=audio.get(row["ytid"]),
            span_s=(float(row["start_s"]), float(row["end_s"])) if timed else None,
            curated=True,
            fault=_MISSING if row["ytid"] not in audio else "" if timed else "its start_s or end_s is not a number",
        )


def lp_musiccaps(tree: Tree) -> Iterator[Recording]:
    """Each row's `path` is looked for at any depth, with any audio suffix."""
    from pyarrow import ArrowException, parquet

    stems = [(path.with_suffix("").parts, str(path)) for path in tree.ending(*AUDIO)]
    audio = {parts[first:]: name for parts, name in stems for first in range(len(parts))}
    if not (tables := tree.ending(".parquet")):
        raise DescantError(
            f"{tree.root} has no Parquet files, so it is not laid out as LP-MusicCaps is. Check the path."
        )
    for table in tables:
        try:
            with (tree.root / str(table)).open("rb") as file:
                rows = parquet.read_table(file).to_pylist()
            paths = [PurePosixPath(row["path"]).with_suffix("") for row in rows]
        except (ArrowException, KeyError, TypeError, ValueError) as error:
            raise DescantError(f"{table} is not a table of LP-MusicCaps ({error!r}). Download it again.") from None
        for row, path in zip(rows, paths, strict=True):
            yield Recording(
                id=(name := str(row.get("track_id") or path)),
                song=name,
                split="validation" if re.search(r"\b(valid(ation)?|test)\b", str(table)) else "train",
                captions=tuple(row[key] for key in _CAPTIONS if row.get(key)),
                tags=tuple(row.get("tag") or ()),
                mix=audio.get(path.parts),
                curated=True,
                fault="" if path.parts in audio else _MISSING,
            )


def musdb18(tree: Tree) -> Iterator[Recording]:
    for path in (path for path in tree.ending(*AUDIO) if path.stem == "vocals"):
        title, stems = (
            path.parent.name,
            [tree.find(path.with_name(name), *AUDIO) for name in ("drums", "bass", "other")],
        )
        fault = "the corpus's errata say that other sounds bleed into its vocal" * (title in _BLEEDING)
        yield Recording(
            id=str(path.parent),
            song=title,
            split="validation" if "test" in path.parts else None,
            singer=title.partition(" - ")[0],
            vocal=str(path),
            accompaniment=tuple(filter(None, stems)),
            curated=True,
            fault=fault if all(stems) else "its drums, bass or other stem is missing",
        )
