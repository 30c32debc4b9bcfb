"""Dividing a tune into the phrases that new lines are written for."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from descant.score.model import Beat, Note, Score
from descant.score.setting import MOST_NOTES_PER_SYLLABLE, held_notes, line_endings, rest_edges, syllable_slots

_USUAL_SYLLABLES, _MOST_SYLLABLES = 8, 14
_COST_OF_A_LINE = 2


def phrase_accents(tune: Score) -> list[list[float]]:
    """For each phrase, how strong the beat of each of its syllables is, from -1 to 1. The tune's melismas are kept."""
    notes, slots = tune.notes, syllable_slots(tune.notes)
    edges, rests = _edges(notes, slots, ()), rest_edges(notes)
    if len(edges) == len(rests) + 1:  # `set_lyrics` would put one line between each two rests
        edges = _edges(notes, slots, rests)
    starts = [beat.start_s for beat in tune.beats]
    accents = []
    for start, end in pairwise(edges):
        phrase = notes[start:end]
        held = held_notes(phrase, _count(slots, start, end))
        onsets = [note.start_s for at, note in enumerate(phrase) if at not in held]
        weights = np.array([_weight(tune.beats[max(0, bisect_right(starts, at + 0.03) - 1)], at) for at in onsets])
        weights = weights + 0.15 * np.log2(np.diff([*onsets, phrase[-1].end_s]).clip(0.1, 2))
        around = np.pad(weights, 1, mode="reflect" if len(weights) > 1 else "edge")
        accents.append((2 * weights - around[:-2] - around[2:]).clip(-1, 1).tolist())
    return accents


def _count(slots: Sequence[int], start: int, end: int) -> int:
    return max(slots[end] - slots[start], math.ceil((end - start - 2) / MOST_NOTES_PER_SYLLABLE), 1)


def _edges(notes: Sequence[Note], slots: Sequence[int], forced: Sequence[int]) -> list[int]:
    """By dynamic programming: phrases like to be of a usual length, and to end where `set_lyrics` ends lines."""
    endings, barriers = line_endings(notes), set(forced)
    best = [(0.0, 0)]
    for end in range(1, len(notes) + 1):
        mid_syllable = end < len(notes) and slots[end + 1] == slots[end] and end not in barriers
        options = []
        for start in range(end - 1, -1, -1):
            if (count := _count(slots, start, end)) > _MOST_SYLLABLES:
                break
            options.append((best[start][0] + (count - _USUAL_SYLLABLES) ** 2 / 6, start))
            if start in barriers:
                break
        cost, start = min(options)
        best.append((cost + _COST_OF_A_LINE - endings[end] + 100 * mid_syllable, start))
    edges = [len(notes)]
    while edges[-1]:
        edges.append(best[edges[-1]][1])
    return edges[::-1]


def _weight(beat: Beat, time_s: float) -> float:
    share = (time_s - beat.start_s) / beat.duration_s
    if share > 0.12:
        return 0.1 if abs(share - 0.5) < 0.05 else -0.2
    return 1 if beat.index == 0 else 0.8 if beat.index * 2 == beat.per_bar > 2 else 0.5
