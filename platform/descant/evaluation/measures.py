"""Measures of pitch, harmony and rhythm, taken from audio with librosa and so independent of the models' own ears.

Each returns one value per note, frame or beat, so that songs can be pooled.
"""

from collections.abc import Sequence

import librosa
import numpy as np
from numpy.typing import NDArray

from descant.audio.files import Samples, resample
from descant.score.model import Beat, Note

Values = NDArray[np.float64]

_PITCH_RATE, _PITCH_HOP = 16000, 160
PITCH_FRAME_RATE = _PITCH_RATE / _PITCH_HOP
_RATE, _CHROMA_HOP, _ONSET_HOP = 22050, 512, 128
_NEAR_BEAT_S = 0.03


def track_pitch(vocal: Samples, sample_rate: int) -> Values:
    """pYIN's MIDI pitch every 10 ms, NaN where unvoiced."""
    # pYIN ignores level, and would find pitches in a residue that a 16-bit file does not hold.
    audio = np.round(resample(vocal, sample_rate, _PITCH_RATE) * 2**15) / 2**15
    hz = librosa.pyin(
        audio, fmin=60, fmax=1400, sr=_PITCH_RATE, frame_length=640, hop_length=_PITCH_HOP, resolution=0.2
    )[0]
    return librosa.hz_to_midi(hz)


def notes_in_tune(pitch: Values, notes: Sequence[Note]) -> Values:
    """1 for each note whose middle half is mostly voiced, with a median within 50 cents of the score."""
    hits = []
    for note in notes:
        first, last = (round((note.start_s + share * note.duration_s) * PITCH_FRAME_RATE) for share in (0.25, 0.75))
        middle = pitch[first : max(last, first + 1)]
        voiced = middle[~np.isnan(middle)]
        hits.append(len(voiced) > len(middle) / 2 and abs(np.median(voiced) - note.midi) <= 0.5)
    return np.array(hits, dtype=float)


def f0_frame_errors(pitch: Values, reference: Values) -> Values:
    """1 for each frame whose voicing differs from the reference's, or whose frequency is more than 20% off."""
    length = min(len(pitch), len(reference))
    pitch, reference = pitch[:length], reference[:length]
    return ((np.isnan(pitch) != np.isnan(reference)) | (abs(2 ** ((pitch - reference) / 12) - 1) > 0.2)).astype(float)


def chroma(accompaniment: Samples, sample_rate: int) -> Values:
    """[12, frames], each frame adding up to 1."""
    audio = resample(accompaniment, sample_rate, _RATE)
    return librosa.feature.chroma_cqt(y=audio, sr=_RATE, hop_length=_CHROMA_HOP, norm=1, tuning=0.0)


def melody_fit(chromagram: Values, notes: Sequence[Note], shift_s: float = 0.0) -> Values:
    """12 times the chroma at the sung pitch class, for each sung frame. The accompaniment loops if it must."""
    fits = []
    for note in notes:
        first, last = (round((time_s + shift_s) * _RATE / _CHROMA_HOP) for time_s in (note.start_s, note.end_s))
        fits.append(12 * chromagram[note.midi % 12].take(np.arange(first, last), mode="wrap"))
    return np.concatenate(fits)


def onset_strength(accompaniment: Samples, sample_rate: int) -> Values:
    audio = resample(accompaniment, sample_rate, _RATE)
    return librosa.onset.onset_strength(y=audio, sr=_RATE, hop_length=_ONSET_HOP)


def beat_peaks(onsets: Values, beats: Sequence[Beat]) -> Values:
    """[beats, 2]: the peak onset strength within 30 ms of each beat, and the same a sixth of a beat either side."""
    times_s = np.array([[beat.start_s + side * beat.duration_s / 6 for side in (0, -1, 1)] for beat in beats])
    reach = int(_NEAR_BEAT_S * _RATE / _ONSET_HOP)
    frames = np.round(times_s[times_s.min(axis=1) >= 0] * _RATE / _ONSET_HOP).astype(int)
    peaks = onsets.take(frames[..., None] + np.arange(-reach, reach + 1), mode="wrap").max(axis=-1)
    return np.stack([peaks[:, 0], peaks[:, 1:].mean(axis=1)], axis=-1)
