"""Moving a Score in pitch and in time."""

import logging
from dataclasses import replace
from typing import Any, TypeVar

from descant.runtime.errors import DescantError
from descant.score.model import HIGHEST_NOTE, LOWEST_NOTE, Beat, Chord, Note, Score, note_name, place_of

_Timed = TypeVar("_Timed", Note, Beat)
_STRAY_SHARE = 0.1
"""A tune may spend this share of its time outside the singer's usual range, and stay where it is written."""

log = logging.getLogger(__name__)


def transposed(score: Score, semitones: int) -> Score:
    notes = [replace(note, midi=note.midi + semitones) for note in score.notes]
    chords = [
        Chord(c.start_s, tuple((tone + semitones) % 12 for tone in c.pitch_classes), (c.bass + semitones) % 12)
        for c in score.chords
    ]
    return replace(score, notes=tuple(notes), chords=tuple(chords))


def at_tempo(score: Score, bpm: float) -> Score:
    return replace(_retimed(score, score.bpm / bpm, 0), bpm=bpm)


def with_intro(score: Score, bars: int) -> Score:
    """`score`, later by a whole number of its opening bars, which are counted in."""
    first = score.beats[0]
    added = [
        replace(first, start_s=first.start_s - back * first.duration_s, index=(first.index - back) % first.per_bar)
        for back in range(bars * first.per_bar, 0, -1)
    ]
    return _retimed(replace(score, beats=(*added, *score.beats)), 1, len(added) * first.duration_s)


def repeated(score: Score, duration_s: float) -> Score:
    """`score` again and again from its first note, cut off at `duration_s`."""
    starts_s = [
        turn * score.duration_s - score.notes[0].start_s for turn in range(2 + int(duration_s / score.duration_s))
    ]
    takes = [_retimed(score, 1, start_s) for start_s in starts_s]

    def kept(kind: str) -> tuple[Any, ...]:
        return tuple(item for take in takes for item in getattr(take, kind) if 0 <= item.start_s < duration_s)

    return replace(score, notes=kept("notes"), beats=kept("beats"), chords=kept("chords"), duration_s=duration_s)


def within_range(score: Score, lowest: int, highest: int) -> Score:
    """`score`, moved by as few octaves as bring it into a singer's usual range."""

    def cost(shift: int) -> tuple[int, float, int]:
        unsingable = sum(not LOWEST_NOTE <= note.midi + shift <= HIGHEST_NOTE for note in score.notes)
        stray_s = sum(note.duration_s for note in score.notes if not lowest <= note.midi + shift <= highest)
        return unsingable, max(stray_s / sung_s, _STRAY_SHARE), abs(shift)

    sung_s = sum(note.duration_s for note in score.notes)
    shift = min(range(-72, 73, 12), key=cost)
    for note in score.notes:
        if not LOWEST_NOTE <= note.midi + shift <= HIGHEST_NOTE:
            raise DescantError(
                f"The note {note_name(note.midi)} {place_of(note)} is too far from the rest of the tune: a voice spans "
                f"{note_name(LOWEST_NOTE)} to {note_name(HIGHEST_NOTE)}. Move that note, or choose another --part."
            )
    if shift:
        log.warning(
            "The tune lies outside the singer's range, %s to %s. It is sung %s %s.",
            note_name(lowest),
            note_name(highest),
            "an octave" if abs(shift) == 12 else f"{abs(shift) // 12} octaves",
            "higher" if shift > 0 else "lower",
        )
    return transposed(score, shift)


def _retimed(score: Score, stretch: float, delay_s: float) -> Score:
    def moved(item: _Timed) -> _Timed:
        return replace(item, start_s=item.start_s * stretch + delay_s, duration_s=item.duration_s * stretch)

    return replace(
        score,
        notes=tuple(moved(note) for note in score.notes),
        beats=tuple(moved(beat) for beat in score.beats),
        chords=tuple(replace(chord, start_s=chord.start_s * stretch + delay_s) for chord in score.chords),
        duration_s=score.duration_s * stretch + delay_s,
    )
