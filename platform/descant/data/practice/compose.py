"""Composing a short song: a rhythm for the words, then chords, then a tune that fits the chords."""

import math
from dataclasses import dataclass
from random import Random

import numpy as np

from descant.data.practice.lyrics import Line
from descant.score.language.labelling import label_words
from descant.score.model import HIGHEST_NOTE, LOWEST_NOTE, Beat, Chord, Note, Score

_MAJOR, _MINOR = (0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10)
# Scale degree to the degrees that often follow it.
_NEXT_DEGREE = {0: (3, 4, 5, 1, 3, 4, 2, 0), 1: (4, 4, 3, 0), 2: (5, 3), 3: (4, 0, 0, 1, 4), 4: (0, 0, 0, 5, 3),
                5: (3, 1, 4, 3, 2), 6: (0, 2)}  # fmt: skip
_COLOURS = ((0, 4, 7), (0, 3, 7), (0, 4, 7, 10), (0, 3, 7, 10), (0, 4, 7, 11), (0, 5, 7), (0, 2, 7), (0, 3, 6),
            (0, 4, 8), (0, 3, 6, 9), (0, 4, 7, 9))  # fmt: skip
# Rhythms in beats, by whether the beat divides in three.
_CELLS = {
    False: ((1,), (1,), (1,), (0.5, 0.5), (0.5, 0.5), (0.5, 0.5), (1.5, 0.5), (2,), (0.75, 0.25), (0.5, 1, 0.5),
            (0.25, 0.25, 0.5), (3,)),
    True: ((1,), (1,), (2 / 3, 1 / 3), (2 / 3, 1 / 3), (1 / 3, 1 / 3, 1 / 3), (2,), (5 / 3, 1 / 3)),
}  # fmt: skip
_METRES = ((4, False),) * 10 + ((3, False),) * 4 + ((2, False), (2, True), (2, True), (3, True), (4, True))
_SHORTEST_NOTE_S = 0.11


@dataclass(frozen=True)
class _Slot:
    """A note before it has a pitch, timed in beats."""

    start: float
    length: float
    lyric: str
    continues: bool


def compose(rng: Random, lines: list[Line], bpm: float) -> Score:
    """A setting of `lines`, with an opening, breaks and a closing bar."""
    per_bar, compound = rng.choice(_METRES)
    beat_s = 60 / bpm * (1.25 if compound else 1)
    slots: list[_Slot] = []
    at = per_bar * rng.choice((0, 0, 1, 1, 2))
    for line in lines:
        slots += _set_line(rng, line, at, beat_s, compound)
        at = math.ceil(slots[-1].start + slots[-1].length - 1e-6)
        at += rng.choice((0, 0, 1, 1, 1, -at % per_bar, -at % per_bar, 2, 2 * per_bar if rng.random() < 0.5 else 1))
    n_beats = per_bar * (int(slots[-1].start + slots[-1].length - 1e-6) // per_bar + rng.choice((1, 1, 2)))

    lengths_s = np.full(n_beats, beat_s)
    if rng.random() < 0.2:
        lengths_s[per_bar * rng.randrange(n_beats // per_bar) :] *= rng.uniform(0.85, 1.35)
    edges_s = np.concatenate([[0], lengths_s.cumsum()])
    beats = [Beat(float(edges_s[i]), float(lengths_s[i]), i % per_bar, per_bar, compound) for i in range(n_beats)]

    tonic = rng.randrange(12)
    scale = [(tonic + step) % 12 for step in (_MAJOR if rng.random() < 0.68 else _MINOR)]
    chords = _progression(rng, beats, scale)
    notes = []
    for slot, midi in zip(slots, _tune(rng, slots, chords, scale), strict=True):
        start_s, end_s = np.interp([slot.start, slot.start + slot.length], range(n_beats + 1), edges_s).tolist()
        notes.append(Note(start_s, end_s - start_s, midi, slot.lyric, slot.continues))
    notes = notes if lines[0][0][0].isascii() else label_words(notes, "zh")
    return Score(tuple(notes), tuple(beats), tuple(dict.fromkeys(chords)), float(edges_s[-1]))


def _set_line(rng: Random, line: Line, at: float, beat_s: float, compound: bool) -> list[_Slot]:
    syllables: list[tuple[str, bool]] = []
    melisma = rng.choice((0, 0.05, 0.1, 0.3))
    for word, count in line:
        for i in range(count):
            # Any cut serves: a word is pronounced whole, and the pieces only count its syllables.
            syllables.append((word[i * len(word) // count : (i + 1) * len(word) // count], i < count - 1))
            while rng.random() < melisma:
                syllables.append(("", False))
    cells = [cell for cell in _CELLS[compound] if min(cell) * beat_s >= _SHORTEST_NOTE_S]
    lengths: list[float] = []
    if rng.random() < 0.2:
        lengths.append(1 / 3 if compound else 0.5)
        at += 1 - lengths[0]
    while len(lengths) < len(syllables):
        lengths += rng.choice(cells)
    lengths[len(syllables) - 1] = rng.choice((1, 1, 1.5, 2, 2, 3, 4, 6 if rng.random() < 0.3 else 2))
    slots = []
    for (lyric, continues), length in zip(syllables, lengths, strict=False):
        slots.append(_Slot(at, length, lyric, continues))
        at += length
    return slots


def _progression(rng: Random, beats: list[Beat], scale: list[int]) -> list[Chord]:
    """The chord that sounds on each beat."""
    sevenths, restless = rng.choice((0, 0.1, 0.2, 0.7)), rng.choice((0, 0.1, 0.3, 0.6))
    degree = 0
    chords: list[Chord] = []
    for place, beat in enumerate(beats):
        change = {0: 0.9, 2: restless}.get(beat.role, restless / 4)
        last_bar = place >= len(beats) - beat.per_bar
        if chords and (beat.index > 0 if last_bar else rng.random() > change):
            chords.append(chords[-1])
            continue
        degree = 0 if last_bar or not chords else rng.choice(_NEXT_DEGREE[degree])
        tones = [scale[(degree + 2 * i) % 7] for i in range(4 if rng.random() < sevenths else 3)]
        if rng.random() < 0.14:
            tones = [(tones[0] + step) % 12 for step in rng.choice(_COLOURS)]
        chords.append(Chord(beat.start_s, tuple(tones), rng.choice(tones) if rng.random() < 0.12 else tones[0]))
    return chords


def _tune(rng: Random, slots: list[_Slot], chords: list[Chord], scale: list[int]) -> list[int]:
    # Most songs lie where a woman sings; the rest teach the notes of bass and high soprano parts.
    centre = rng.gauss(66, 4) if rng.random() < 0.75 else rng.uniform(43, 82)
    candidates = range(max(LOWEST_NOTE, round(centre) - 9), min(HIGHEST_NOTE, round(centre) + 9) + 1)
    agility = rng.choice((1.8, 2.5, 4.5))
    tune = [round(centre)]
    for slot in slots:
        tones = chords[int(slot.start + 1e-6)].pitch_classes
        passing = 0.6 if slot.length < 1 and slot.start % 1 > 1e-6 else 0.1
        weights = [
            (1 if midi % 12 in tones else passing if midi % 12 in scale else 0.01)
            * math.exp(-abs(abs(midi - tune[-1]) - 1.5) / agility - ((midi - centre) / 8) ** 2)
            for midi in candidates
        ]
        tune += rng.choices(candidates, weights)
    return tune[1:]
