"""Turning speech into singing with WORLD: each phoneme is stretched to its place in the plan, and given the tune."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from descant.audio.files import Samples, fit_length, resample
from descant.data.practice.espeak import find_espeak, speak_mandarin
from descant.data.practice.singers import Singer
from descant.data.practice.speech import SPEECH_HOP, SPEECH_RATE, fetch_voice, speak
from descant.data.practice.syllables import find_recordings, speak_syllables
from descant.score.language.phonemes import DIPHTHONGS, MANDARIN_FINALS, SONORANTS, VOICELESS, is_vowel, unstressed
from descant.score.model import Note
from descant.score.plan import Segment, plan_phonemes
from descant.score.words import Word

with warnings.catch_warnings(action="ignore"):  # pyworld imports the deprecated pkg_resources
    import pyworld

Curve = NDArray[np.float64]

_STEP_S = 0.005
_HOP_S = SPEECH_HOP / SPEECH_RATE
_HZ = np.linspace(0, SPEECH_RATE / 2, 513)
_VOWEL_BAND = (_HZ > 300) & (_HZ < 3500)
_CLEAR_VOICE = np.interp(_HZ, [0, 3000, 6000, 11025], [0.06, 0.25, 0.62, 0.96])
"""Aperiodicity. Air between the harmonics shows the formants, which makes words much clearer."""
_BUZZ = np.interp(_HZ, [0, 800, 2500, 11025], [0.06, 0.15, 0.9, 1.0])
_BRIGHTNESS = np.interp(_HZ, [500, 3000], [0, 0.6])
_SLOWEST_FINAL = 2.5
_STOPS, _STOP_LIFT = frozenset("PTKBDG"), 0.6
_BREATH = np.exp(np.interp(_HZ, [0, 500, 1600, 3000, 6000, 11025], [-17, -12.5, -10, -10.7, -13, -17]))


@dataclass(frozen=True)
class _Analysis:
    log_power: Curve
    """[hops, bins]"""
    spans: Curve
    loudness: Curve


def prepare(singer: Singer) -> None:
    """Fetch the singer's voice, or say what is missing."""
    match singer.speaker:
        case "piper":
            fetch_voice(singer.voice)
        case "espeak":
            find_espeak()
        case "gcin":
            find_recordings()


def sing(lines: Sequence[Sequence[Word]], n_samples: int, sample_rate: int, singer: Singer) -> Samples:
    """The lines, sung. Each is spoken in one breath, and a line that comes again is spoken only once."""
    notes = [note for line in lines for word in line for note in word.notes]
    plan = iter(plan_phonemes(notes))
    times = np.arange(0, n_samples / sample_rate + _STEP_S, _STEP_S)
    log_power = np.full((len(times), len(_HZ)), -30.0)
    aperiodicity = np.ones_like(log_power)
    voiced, sounding = np.zeros((2, len(times)), dtype=bool)
    for line in lines:
        words = tuple(tuple(s.phoneme for s in plan_phonemes(word.notes)) for word in line)
        speech = _analyse(words, singer)
        segments = [next(plan) for _ in speech.spans]
        sources = [
            _source_hops(segment, span, speech.loudness, times)
            for segment, span in zip(segments, speech.spans, strict=True)
        ]
        gains = _evening_gains(segments, sources, speech.loudness, times)
        for segment, (steps, hops) in zip(segments, sources, strict=True):
            below = np.clip(hops, 0, len(speech.log_power) - 2).astype(int)
            share = np.clip(hops - below, 0, 1)[:, None]
            blend = (1 - share) * speech.log_power[below] + share * speech.log_power[below + 1]
            log_power[steps] = blend + gains[steps, None] + _STOP_LIFT * (segment.phoneme.upper() in _STOPS)
            sounding[steps], voiced[steps] = True, segment.phoneme not in VOICELESS
            clear = is_vowel(segment.phoneme) or segment.phoneme in SONORANTS
            aperiodicity[steps] = _CLEAR_VOICE if clear else 1.0 if segment.phoneme in VOICELESS else _BUZZ
    f0 = np.where(voiced, 440 * 2 ** ((_pitch_curve(notes, times) - 69) / 12), 0.0)
    fade = np.clip(2 * gaussian_filter1d(sounding.astype(float), 0.012 / _STEP_S, mode="nearest") - 0.9, 1e-3, 1)
    # Wider formants are less often missed by a high note's few harmonics.
    power = gaussian_filter1d(np.exp(log_power + _BRIGHTNESS), 3, axis=1) * fade[:, None] ** 2
    power += _breaths(plan_phonemes(notes), times)[:, None] * _BREATH
    audio = pyworld.synthesize(f0, power, aperiodicity, SPEECH_RATE, _STEP_S * 1000)
    audio *= _steadying_gain(audio, power, voiced, times)
    return fit_length(resample(audio.astype(np.float32), SPEECH_RATE, sample_rate), n_samples)


@lru_cache(maxsize=400)
def _analyse(words: tuple[tuple[str, ...], ...], singer: Singer) -> _Analysis:
    match singer.speaker:
        case "piper":
            speech = speak(words, singer.voice)
        case "espeak":
            speech = speak_mandarin(words, singer.voice)
        case "gcin":
            speech = speak_syllables(words)
    samples = speech.samples.astype(np.float64)
    f0, times = pyworld.dio(samples, SPEECH_RATE, *singer.speaking_hz, frame_period=_HOP_S * 1000, speed=4)
    power = pyworld.cheaptrick(samples, f0, times, SPEECH_RATE) + 1e-12
    return _Analysis(np.log(power), speech.spans, np.log(power[:, _VOWEL_BAND].sum(axis=1)))


def _source_hops(segment: Segment, span: Curve, loudness: Curve, times: Curve) -> tuple[slice, Curve]:
    """The steps that a segment covers, and the moment of the speech that each one plays."""
    steps = slice(*np.searchsorted(times, [segment.start_s, segment.end_s]))
    first, last = span
    length_s = segment.end_s - segment.start_s
    knots_s, knot_hops = [0, length_s], [first, last]
    if is_vowel(segment.phoneme):
        # Enter and leave at about the speed of speech, and hold the vowel's core in between.
        gliding = unstressed(segment.phoneme) in DIPHTHONGS
        hops = np.linspace(first, last, 21)
        lateness = np.linspace(0, 1, 21) - (0.35 if gliding else 0.5)
        core = hops[np.argmax(np.interp(hops, np.arange(len(loudness)), loudness) - 20 * lateness**2)]
        enter_s = min((core - first) * _HOP_S * 1.3, 0.3 * length_s)
        leave_s = min((last - core) * _HOP_S * (1.5 if gliding else 1), 0.45 * length_s)
        if segment.phoneme in MANDARIN_FINALS:  # a final has up to three sounds, which all need their time
            hop_s = min(length_s / (last - first), _SLOWEST_FINAL * _HOP_S)
            enter_s, leave_s = (core - first) * hop_s, (last - core) * hop_s
        knots_s, knot_hops = [0, enter_s, length_s - leave_s, length_s], [first, core, core, last]
    return steps, np.interp(times[steps] - segment.start_s, knots_s, knot_hops)


def _evening_gains(segments: list[Segment], sources: list[tuple[slice, Curve]], loudness: Curve, times: Curve) -> Curve:
    """Log gains that bring every vowel near one loudness; consonants follow their vowels half way."""
    knots_s, gains = [], []
    for segment, (_, hops) in zip(segments, sources, strict=True):
        if is_vowel(segment.phoneme) and len(hops):
            gain = np.clip(1.0 - np.interp(np.median(hops), np.arange(len(loudness)), loudness), -3, 4) * 0.8
            knots_s += [segment.start_s, segment.start_s + 0.02, segment.end_s - 0.02, segment.end_s]
            gains += [gain / 2, gain, gain, gain / 2]
    return np.interp(times, np.maximum.accumulate(knots_s), gains)


def _steadying_gain(audio: Curve, power: Curve, voiced: NDArray[np.bool_], times: Curve) -> Curve:
    """A high note's few harmonics hit or miss the formants; this gives each the power that its envelope has."""
    sample_times = np.arange(len(audio)) / SPEECH_RATE
    energy = np.diff(np.interp(np.append(times, times[-1] + _STEP_S) - _STEP_S / 2, sample_times, np.cumsum(audio**2)))
    made = gaussian_filter1d(energy * voiced / (_STEP_S * SPEECH_RATE), 6)
    wanted = gaussian_filter1d(power.mean(axis=1) * voiced, 6)
    gain = np.where(voiced, np.clip(np.sqrt((wanted + 1e-7) / (made + 1e-7)), 0.4, 4), 1)
    return np.interp(sample_times, times, gaussian_filter1d(gain, 2))


def _breaths(plan: Sequence[Segment], times: Curve) -> Curve:
    """The power of a breath before each phrase, where the rest leaves time for one."""
    swell = np.zeros_like(times)
    for before_s, segment in zip([0, *(each.end_s for each in plan)], plan, strict=False):
        start_s, end_s = max(before_s + 0.08, segment.start_s - 0.3), segment.start_s - 0.05
        if end_s - start_s >= 0.1:
            steps = slice(*np.searchsorted(times, [start_s, end_s]))
            swell[steps] = np.hanning(len(times[steps]))
    return swell


def _pitch_curve(notes: Sequence[Note], times: Curve) -> Curve:
    """The tune in semitones. A phrase starts from below, a glide overshoots, and vibrato grows on long notes."""
    changes_s = [max((before.end_s + note.start_s) / 2, note.start_s - 0.2) for before, note in pairwise(notes)]
    index = np.searchsorted(changes_s, times + 0.015)
    midi, starts_s, ends_s = np.array([(note.midi, note.start_s, note.end_s) for note in notes]).T
    age_s, opens = times - starts_s[index], np.append(True, starts_s[1:] - ends_s[:-1] > 0.1)[index]
    scoop = -0.7 * opens * np.exp(-np.maximum(age_s, 0) / 0.04)
    vibrato = 0.3 * np.clip((age_s - 0.25) / 0.5, 0, 1) * np.sin(2 * np.pi * 5.5 * age_s)
    glided, slow = (gaussian_filter1d(midi[index], width_s / _STEP_S) for width_s in (0.014, 0.04))
    return glided + 0.3 * np.tanh(glided - slow) * ~opens + scoop + vibrato
