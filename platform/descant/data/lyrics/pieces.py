"""The music of a lyric corpus: recordings, and scores that FluidSynth plays, each with its own lines."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from random import Random

import mido
import numpy as np

from descant.audio.character import CLIP_S
from descant.audio.files import Samples, fit_length, read_audio, resample, write_audio
from descant.audio.level import at_stem_level
from descant.audio.spectra import MEL_RATE
from descant.data.layouts.songs import songs
from descant.data.layouts.tree import Tree
from descant.data.manifest import LyricSheet, TimedLine
from descant.data.practice import band
from descant.data.practice.arrange import Stroke
from descant.data.preparing.lyrics import read_lyrics
from descant.data.recording import SetAside
from descant.runtime.errors import DescantError
from descant.runtime.storage import fingerprint, staged
from descant.score.formats.midi import open_midi
from descant.score.limits import MEGABYTE, check_duration
from descant.score.model import Ensemble, Score
from descant.score.options import EnsembleOptions, Options
from descant.score.reading import read_tune
from descant.score.words import gather_lines, line_text
from descant.score.written import ScoreFault

MUSIC, OWN_LINES = "music.flac", "own.json"
_MIDI, _NOTATION = (".mid", ".midi", ".kar"), (".musicxml", ".mxl", ".abc")
_NOTATION_S = 60
"""How much of a written score is played. Its later lines are spread over that."""
_PLAYERS = (0, 0, 0, 0, 0, 0, 1, 4, 19, 24, 46, 48, 48, 49, 52, 61, 89)
"""General MIDI programs: mostly pianos, then organ, guitar, harp, strings, choir, brass and a pad."""


@dataclass(frozen=True)
class Piece:
    root: Path
    name: str
    files: tuple[str, ...]
    """A score, a mix, or stems to be added up."""
    lyrics: str | None
    artist: str
    album: str
    id: str
    """Changes when a file does."""
    encoding: str | None

    @property
    def is_score(self) -> bool:
        return self.files[0].lower().endswith(_MIDI + _NOTATION)


def find_pieces(source: Path, out: Path, encoding: str | None) -> Iterator[Piece]:
    """Folders name the artist and then the album, unless a tag sheet names the artist."""
    tree = Tree.scan(source, encoding, without=out)
    recordings = list(songs(tree))
    found = [(r.id, files, r.lyrics, r.singer) for r in recordings if (files := (r.mix,) if r.mix else r.accompaniment)]
    taken = {recording.lyrics for recording in recordings}
    found += [(name, (name,), None, "") for name in map(str, tree.ending(*_MIDI, *_NOTATION)) if name not in taken]
    for name, files, lyrics, singer in found:
        artist, album = [*(PurePosixPath(name).parent.parts or (source.name,)), ""][:2]
        stamps = [f"{file} {tree.versions[file]}" for file in (*files, lyrics) if file]
        key = fingerprint(source.name, str(encoding), *stamps)
        yield Piece(source, name, files, lyrics, singer or artist, album, key, encoding)


def prepare_piece(out: Path, piece: Piece) -> str:
    """Write the piece's audio and lines in its folder. The result is why that could not be done, if so."""
    readers = logging.getLogger("descant.score")  # their notices are for someone who sings the score
    level = readers.level
    readers.setLevel(logging.ERROR)
    try:
        samples, lines = _played(piece) if piece.is_score else _recorded(piece)
    except (DescantError, ScoreFault, SetAside) as error:
        return str(error)
    finally:
        readers.setLevel(level)
    if len(samples) < CLIP_S / 2 * MEL_RATE or abs(samples).max() < 1e-4:
        return f"it is silent, or shorter than {CLIP_S // 2} s."
    samples = at_stem_level(samples, MEL_RATE)
    with staged(out / piece.id) as folder:
        folder.mkdir()
        write_audio(folder / MUSIC, samples / max(1, abs(samples).max()), MEL_RATE)
        sheet = LyricSheet(lines=tuple(align(lines, len(samples) / MEL_RATE)))
        (folder / OWN_LINES).write_text(sheet.model_dump_json(), encoding="utf-8")
    return ""


def align(lines: Sequence[tuple[str, float]], duration_s: float) -> list[TimedLine]:
    """The paper's two alignments: a line keeps its time, and those with none in the audio are spread evenly."""
    loose = [text for text, start_s in lines if not start_s < duration_s]
    spread = [(text, (place + 0.5) * duration_s / len(loose)) for place, text in enumerate(loose)]
    return [TimedLine(text=text, start_s=max(0, at_s)) for text, at_s in (*lines, *spread) if at_s < duration_s]


def _recorded(piece: Piece) -> tuple[Samples, list[tuple[str, float]]]:
    stems = [resample(*read_audio(piece.root / name), MEL_RATE) for name in piece.files]
    lines = read_lyrics(piece.root / piece.lyrics, piece.encoding).lines if piece.lyrics else ()
    timed = any(line.start_s or line.end_s < math.inf for line in lines)
    mix = np.sum([fit_length(stem, max(map(len, stems))) for stem in stems], axis=0)
    return mix, [(line.text, line.start_s if timed else math.inf) for line in lines]


def _played(piece: Piece) -> tuple[Samples, list[tuple[str, float]]]:
    path = piece.root / piece.files[0]
    if path.suffix.lower() in _MIDI:
        if path.stat().st_size > 2 * MEGABYTE:
            raise SetAside("it is larger than 2 MB.")
        midi: mido.MidiFile = open_midi(path.read_bytes())
        check_duration(midi.length)
        try:
            lines = _lines(read_tune(path, Options(encoding=piece.encoding)))
        except DescantError:  # an instrumental
            lines = []
        return band.play_midi(midi, MEL_RATE), lines
    score = read_tune(path, EnsembleOptions(verse="all", encoding=piece.encoding))
    assert isinstance(score, Ensemble)
    rng, length_s = Random(piece.name), min(_NOTATION_S, score.duration_s)
    player, force = rng.choice(_PLAYERS), rng.randint(45, 95)
    strokes = [
        Stroke(player, note.midi, force + rng.randint(-8, 8), note.start_s, min(note.end_s, length_s))
        for part in score.parts
        for note in part
        if note.start_s < length_s - 0.01 and 0 < note.midi < 128 and note.duration_s > 0.01
    ]
    return band.play(strokes, round(length_s * MEL_RATE), MEL_RATE), _lines(score)


def _lines(score: Score) -> list[tuple[str, float]]:
    return [(line_text(line), line[0].start_s) for line in gather_lines(score.notes)]
