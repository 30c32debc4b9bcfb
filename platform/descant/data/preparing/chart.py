"""Hearing the beats and chords of an accompaniment, for V2A to learn to follow."""

from collections.abc import Sequence

import numpy as np

from descant.audio.accompaniment_features import BAND_COUNT, analyse_accompaniment
from descant.audio.files import Samples
from descant.runtime.timing import FRAME_RATE
from descant.score.model import Beat, Chord
from descant.score.pulse import find_beats

_TRIADS = [(root, (root + third) % 12, (root + 7) % 12) for root in range(12) for third in (4, 3)]
_SHORTEST_S = 4
_CHANGE = 0.15
"""How much better a new chord must fit a beat than the last one does."""


def hear_chart(accompaniment: Samples, rate: int) -> tuple[list[Beat], list[Chord]]:
    if len(accompaniment) < _SHORTEST_S * rate:
        return [], []
    features = analyse_accompaniment(accompaniment, rate).numpy()
    bands = features[:, -BAND_COUNT:]
    onsets = np.diff(bands, axis=0, prepend=bands[:1]).clip(min=0).sum(1)
    onsets = (onsets - np.median(onsets)).clip(min=0)
    beats = find_beats(onsets / max(float(np.quantile(onsets, 0.97)), 1e-6))
    return beats, _chords(features[:, :12] / 3, features[:, 12:24] / 3, beats)


def _chords(upper: np.ndarray, bass: np.ndarray, beats: Sequence[Beat]) -> list[Chord]:
    chords: list[Chord] = []
    held = None
    for beat in beats:
        frames = slice(max(0, round(beat.start_s * FRAME_RATE)), max(0, round(beat.end_s * FRAME_RATE)))
        if not len(upper[frames]):
            continue
        tones, low = upper[frames].mean(0), bass[frames].mean(0)
        fits = [tones[list(triad)].sum() + 0.5 * low[triad[0]] for triad in _TRIADS]
        if held is None or max(fits) > fits[held] + _CHANGE:
            held = int(np.argmax(fits))
            chords.append(Chord(beat.start_s, _TRIADS[held], _TRIADS[held][0]))
    return chords
