"""Transcribing notes, and setting a vocal's syllables to them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from swift_f0 import PitchResult, segment_notes
from swift_f0.core import FRAME_PERIOD

from descant.audio.contour import Contour
from descant.data.preparing.alignment import TimedLine
from descant.data.recording import Pitch
from descant.runtime.timing import FRAME_RATE
from descant.score.language.phonemes import MANDARIN_FINALS, is_vowel
from descant.score.model import Note

_SHORTEST_S = 0.09


def transcribe(contour: Contour) -> list[Pitch]:
    """The segmenter takes only its own frame rate, so it is given ours as if they were its."""
    hz, stretch = 440 * 2 ** ((contour.midi - 69) / 12), 1 / (FRAME_RATE * FRAME_PERIOD)
    frames = PitchResult(
        timestamps=np.arange(len(hz)) * FRAME_PERIOD,
        pitch_hz=hz,
        confidence=np.where(contour.midi > 0, 0.9, 0.1),
        loudness_db=np.zeros(len(hz)),
    )
    return [
        (
            note.start * stretch - 0.5 / FRAME_RATE,
            note.end * stretch - 0.5 / FRAME_RATE,
            round(69 + 12 * np.log2(note.pitch_hz / 440)),
        )
        for note in segment_notes(frames)
    ]


def set_to_notes(lines: Sequence[TimedLine], pitches: Sequence[Pitch], contour: Contour | None) -> list[Note]:
    """As in a score, a syllable's note starts with its vowel, and a change of pitch within it holds the syllable.

    With a `contour`, each note takes the middle of its own frames' pitches.
    """
    starts_s, ends_s, midis = np.array(pitches, dtype=float).reshape(-1, 3).T
    notes: list[Note] = []
    for lyric, vowel, start_s, vowel_end_s, end_s in _syllables(lines) if len(pitches) else ():
        edges_s = [start_s]
        for change_s in starts_s[(starts_s > start_s) & (starts_s < vowel_end_s - _SHORTEST_S * bool(contour))]:
            edges_s += [float(change_s)] if change_s - edges_s[-1] >= (_SHORTEST_S if contour else 1e-3) else []
        for first_s, last_s in pairwise([*edges_s, end_s]):
            sung_s = min(last_s, vowel_end_s)
            midi = midis[np.argmax(np.minimum(ends_s, sung_s) - np.maximum(starts_s, first_s))]
            heard = contour.midi[round(first_s * FRAME_RATE) : round(sung_s * FRAME_RATE)] if contour else np.zeros(0)
            midi = round(float(np.median(heard[heard > 0]) if heard.any() else midi))
            text = lyric if first_s == start_s else ""
            if not text and notes[-1].midi == midi:
                first_s, text = notes[-1].start_s, notes.pop().lyric
            notes.append(
                Note(first_s, last_s - first_s, midi, text, language="zh" if vowel in MANDARIN_FINALS else "en")
            )
    return notes


def _syllables(lines: Sequence[TimedLine]) -> Iterator[tuple[str, str, float, float, float]]:
    """Each one's lyric and vowel, where the vowel starts and ends, and where the next vowel or a rest comes."""
    lyric, held = "", None
    for word in (word for line in lines for word in line.words):
        lyric = word.text
        for sound in word.phonemes:
            if held and (is_vowel(sound.phoneme) or sound.start_s - held[-1] > 1e-3):
                yield held
                held = None
            if is_vowel(sound.phoneme):
                held = (lyric or sound.phoneme, sound.phoneme, sound.start_s, sound.end_s, sound.end_s)
                lyric = "+" * bool(lyric)
            elif held:
                held = (*held[:4], sound.end_s)
    if held:
        yield held
