"""Building a lyric corpus."""

import logging
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from descant.audio.character import CLIP_S
from descant.data.lyrics.choosing import Verse, choose_lines
from descant.data.lyrics.labelling import LABELLERS, line_moods
from descant.data.lyrics.pairing import clip_moods, pair
from descant.data.lyrics.patterns import draw_lines
from descant.data.lyrics.pieces import MUSIC, OWN_LINES, Piece, find_pieces, prepare_piece
from descant.data.lyrics.poems import read_poems
from descant.data.lyrics.slurs import has_slur
from descant.data.manifest import Corpus, Entry, LyricSheet, Split, TimedLine
from descant.data.practice.band import find_synthesizer
from descant.runtime.errors import DescantError
from descant.runtime.locks import exclusive
from descant.runtime.parallel import parallel_map, usable_cores
from descant.runtime.progress import track
from descant.runtime.storage import fingerprint, write_text
from descant.score.language.labelling import HAN
from descant.score.language.verse import split_line

GRADER = "distilbert/distilgpt2"
_PIECES = "pieces"
_VALIDATION_EVERY = 25
_MOST_LINES_PER_CLIP = 100
"""On average."""

log = logging.getLogger(__name__)


def build_lyric_corpus(
    sources: Sequence[Path],
    out: Path,
    poems: Sequence[Path] = (),
    *,
    patterns: int = 0,
    labeller: str | None = None,
    grader: str | None = None,
    encoding: str | None = None,
    workers: int | None = None,
    progress: bool = True,
) -> tuple[Corpus, int]:
    """The corpus, and how many lines it has. Music that is already in `out` is not played or decoded again."""
    if out.exists() and not (out / _PIECES).is_dir() and (not out.is_dir() or any(out.iterdir())):
        raise DescantError(f"{out} exists and is not a lyric corpus. Choose a new or empty folder for --out.")
    texts = [poem for source in poems for poem in read_poems(source, encoding)]
    found = {
        piece.id: piece for source in sources for piece in find_pieces(source.absolute(), out.absolute(), encoding)
    }
    if any(piece.is_score for piece in found.values()):
        find_synthesizer()
    if not found:
        raise DescantError(f"{sources[0]} holds no recordings, MIDI, MusicXML or ABC. Check the path.")
    (out / _PIECES).mkdir(parents=True, exist_ok=True)
    with exclusive(out):
        pieces = _prepared(list(found.values()), out / _PIECES, workers or usable_cores(), progress)
        folders = [out / _PIECES / piece.id for piece in pieces]
        own = [LyricSheet.model_validate_json((folder / OWN_LINES).read_bytes()).lines for folder in folders]
        written = [[line.text for line in lines] * piece.is_score for piece, lines in zip(pieces, own, strict=True)]
        chosen = choose_lines(written + texts, grader or GRADER, progress)
        sheets = list(map(_own_lines, pieces, own, chosen))
        splits = _splits([piece.name for piece in pieces])
        if loose := _loose_lines([poem for poem in chosen[len(pieces) :] if poem], patterns, "validation" in splits):
            _add_by_mood(sheets, folders, splits, loose, labeller, progress)
        if not any(sheets):
            raise DescantError(
                "No music has usable lyrics. Put .lrc or .txt files beside it, or add --poems or --patterns."
            )
        corpus = Corpus(out, tuple(map(partial(_entry, out), pieces, sheets, splits)))
        corpus.save()
    return corpus, sum(map(len, sheets))


def _prepared(pieces: list[Piece], folder: Path, workers: int, progress: bool) -> list[Piece]:
    missing = [piece for piece in pieces if not (folder / piece.id).exists()]
    results = track(parallel_map(partial(prepare_piece, folder), missing, workers), "Music", len(missing), progress)
    faults = [f"{piece.name}: {fault}" for fault, piece in zip(results, missing, strict=True) if fault]
    if len(faults) == len(pieces):
        raise DescantError(f"No music could be used. {faults[0]}")
    for fault in faults:
        log.warning("Left out %s", fault)
    return [piece for piece in pieces if (folder / piece.id).exists()]


def _own_lines(piece: Piece, lines: Sequence[TimedLine], chosen: list[Verse]) -> list[TimedLine]:
    """A recording's words stay as its writer has them."""
    if piece.is_score:
        return [TimedLine(text=each.text, start_s=lines[each.place].start_s, grade=each.grade) for each in chosen]
    return [line for line in lines if not has_slur(split_line(line.text))]


def _splits(names: Sequence[str]) -> list[Split]:
    """By a hash, so that adding songs moves no other."""
    held = [int(fingerprint(name), 16) % _VALIDATION_EVERY == 0 for name in names]
    return ["validation" if each and not all(held) else "train" for each in held]


def _loose_lines(poems: list[list[Verse]], patterns: int, validating: bool) -> list[tuple[Verse, Split]]:
    """A poem's lines all go to one split. Only real lines are held out."""
    homes = _splits([poem[0].text for poem in poems])
    real = [(verse, home if validating else "train") for poem, home in zip(poems, homes, strict=True) for verse in poem]
    return [*real, *((Verse(text, 0, 1), "train") for text in draw_lines(patterns))]


def _add_by_mood(
    sheets: list[list[TimedLine]],
    folders: list[Path],
    splits: list[Split],
    loose: list[tuple[Verse, Split]],
    labeller: str | None,
    progress: bool,
) -> None:
    lines, line_splits = [verse for verse, _ in loose], np.array([split for _, split in loose])
    heard = [clip_moods(folder / MUSIC) for folder in track(folders, "Hearing moods", len(folders), progress)]
    clips = np.array([(song, place) for song, each in enumerate(heard) for place in range(len(each))])
    if len(lines) > _MOST_LINES_PER_CLIP * len(clips):
        needed = math.ceil(len(lines) * CLIP_S / _MOST_LINES_PER_CLIP / 60)
        raise DescantError(f"{len(lines):,} lines need {needed} minutes of music or more. Add music.")
    chinese = any(HAN.search(verse.text) for verse in lines)
    read = line_moods([verse.text for verse in lines], labeller or LABELLERS["zh" if chinese else "en"], progress)
    clip_splits = np.array(splits)[clips[:, 0]]
    rng, lengths_s = np.random.default_rng(0), [min(CLIP_S, _duration_s(folder)) for folder in folders]
    for split in np.unique(line_splits):
        ours, theirs = np.flatnonzero(line_splits == split), np.flatnonzero(clip_splits == split)
        places = clips[theirs[pair(read[ours], np.concatenate(heard)[theirs], rng)]]
        for at, (song, place) in zip(ours, places, strict=True):
            start_s = round((place + rng.uniform(0.05, 0.95)) * lengths_s[song], 2)
            sheets[song].append(TimedLine(text=lines[at].text, start_s=start_s, grade=lines[at].grade))


def _entry(out: Path, piece: Piece, lines: list[TimedLine], split: Split) -> Entry:
    folder, sheet = f"{_PIECES}/{piece.id}", LyricSheet(lines=tuple(sorted(lines, key=lambda line: line.start_s)))
    # A sheet is named by its content, so that the manifest, and with it a training run's identity, changes with it.
    name = f"{folder}/lines-{fingerprint(text := sheet.model_dump_json())}.json"
    if lines and not (out / name).exists():
        write_text(out / name, text)
    return Entry(
        id=piece.name,
        split=split,
        duration_s=_duration_s(out / folder),
        singer=piece.artist,
        album=piece.album,
        language="zh" if HAN.search(text) else "en",
        captions=(),
        tags=(),
        sung=False,
        recording=f"{folder}/{MUSIC}",
        lyrics=name if lines else None,
    )


def _duration_s(folder: Path) -> float:
    return soundfile.info(folder / MUSIC).duration
