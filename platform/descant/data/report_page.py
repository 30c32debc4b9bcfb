"""A corpus's report as one HTML file, with clips to hear and their alignments drawn."""

import base64
import io
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

import numpy as np
import soundfile

from descant.audio.contour import track_contour
from descant.audio.files import Samples
from descant.data.manifest import Corpus, Song
from descant.data.report import to_rows
from descant.runtime.timing import FRAME_RATE
from descant.score.language.phonemes import is_vowel

_CLIPS, _LONGEST_S, _RATE = 16, 10, 24000
_PER_S, _TOP, _BOTTOM = 100, 8, 108
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1040px; margin: 2em auto; padding: 0 1em; color: #1d2433 }
th { text-align: left; padding-right: 1.5em; white-space: nowrap; vertical-align: top; color: #566 }
h3 { margin: 1.8em 0 0; font-size: 1em; overflow-wrap: anywhere } p { margin: .2em 0; color: #566 }
svg { width: 100%; background: #f6f7fa; border-radius: 6px; font: 11px system-ui, sans-serif } audio { height: 32px }
label { display: inline-flex; align-items: center; gap: .5em; margin-right: 1.5em }
.note { fill: #9db8f0 } .pitch { fill: none; stroke: #d1342f; stroke-width: 1.3 } .level { fill: #dde1ea }
.vowel { fill: #ffe3a8; stroke: #fff } .consonant { fill: #c9ead3; stroke: #fff }
.word { font-size: 13px; font-weight: 600 }
"""


def to_page(corpus: Corpus, report: dict[str, Any]) -> str:
    rows = "".join(f"<tr><th>{escape(name)}<td>{escape(text)}" for name, text in to_rows(report))
    places = np.unique(np.linspace(0, len(corpus.entries) - 1, _CLIPS).round().astype(int)) if corpus.entries else ()
    clips = "".join(_clip(corpus.song(corpus.entries[place])) for place in places)
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>{escape(corpus.root.name)}</title><style>{_STYLE}</style><h1>{escape(corpus.root.name)}</h1>"
        f"<table>{rows}</table><h2>Clips</h2><p>Blue bars are the labelled notes, and the red line is the sung pitch. "
        f"Phonemes and words lie below.</p>{clips}</html>"
    )


def _clip(song: Song) -> str:
    entry, length_s = song.entry, min(song.entry.duration_s, _LONGEST_S)
    audio = {
        stem: song.excerpt(stem, 0, length_s, _RATE) for stem in ("vocal", "accompaniment") if getattr(entry, stem)
    }
    players = "".join(
        f'<label>{stem}<audio controls src="{_data_url(x)}"></audio></label>' for stem, x in audio.items()
    )
    drawing = "".join(_drawing(song, audio["vocal"])) if "vocal" in audio else ""
    facts = " · ".join(filter(None, (entry.singer, entry.language, entry.split, *entry.captions[:1])))
    return (
        f"<h3>{escape(entry.id)}</h3><p>{escape(facts)}</p>"
        f'<svg viewBox="0 0 {_LONGEST_S * _PER_S} 152" role="img" aria-label="Alignment">{drawing}</svg>{players}'
    )


def _drawing(song: Song, vocal: Samples) -> Iterator[str]:
    contour, labels = track_contour(vocal, _RATE), song.labels() if song.entry.labels else None
    notes = [note for note in labels.score.notes if note.start_s < _LONGEST_S] if labels else []
    known: Sequence[float] = [note.midi for note in notes] or contour.midi[contour.midi > 0].tolist() or [60]

    def height(midi: float) -> float:
        return float(np.interp(midi, [min(known) - 2, max(known) + 2], [_BOTTOM, _TOP]))

    xs = np.arange(len(contour.midi)) * _PER_S / FRAME_RATE
    levels = " ".join(f"{x:g},{_BOTTOM - 40 * level:.0f}" for x, level in zip(xs, contour.energy, strict=True))
    yield f'<polygon class="level" points="0,{_BOTTOM} {levels} {xs[-1]:g},{_BOTTOM}"/>'
    for note in notes:
        yield _box("note", note.start_s, note.end_s, height(note.midi) - 3, 6)
    steps = zip(xs, contour.midi, [0, *contour.midi], strict=False)
    yield '<path class="pitch" d="{}"/>'.format(
        "".join(f"{'L' if b else 'M'}{x:g} {height(m):.1f}" for x, m, b in steps if m)
    )
    for sound in labels.phonemes if labels else ():
        yield _box("vowel" if is_vowel(sound.phoneme) else "consonant", sound.start_s, sound.end_s, _BOTTOM + 3, 18)
    for sound in labels.phonemes if labels else ():
        middle, name = (sound.start_s + sound.end_s) / 2 * _PER_S, escape(sound.phoneme.rstrip("012"))
        size = min(11.0, 1.4 * (sound.end_s - sound.start_s) * _PER_S / max(1, len(name)))
        yield f'<text x="{middle:.1f}" y="{_BOTTOM + 16}" text-anchor="middle" font-size="{size:.1f}">{name}</text>'
    for word in labels.words if labels else ():
        yield f'<text class="word" x="{word.start_s * _PER_S:.1f}" y="{_BOTTOM + 37}">{escape(word.phoneme)}</text>'


def _box(kind: str, start_s: float, end_s: float, y: float, height: float) -> str:
    x, width = start_s * _PER_S, (end_s - start_s) * _PER_S
    return f'<rect class="{kind}" x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}"/>'


def _data_url(samples: Samples) -> str:
    soundfile.write(file := io.BytesIO(), samples, _RATE, format="MP3")
    return f"data:audio/mpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
