"""Balancing two stems for the mix."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from descant.audio.files import Samples
from descant.audio.windows import windows

VOCAL_GAIN, ACCOMPANIMENT_GAIN = 1.6, 1.1
CEILING = 0.95
_BLOCK_S = 0.005
_REACH_BLOCKS = 8
_FADE_S = 0.3
_MUTE_S, _UNMUTE_S = 0.06, 0.02


def balance(chunks: Iterable[Samples], sample_rate: int) -> Iterator[Samples]:
    """Stems at the stem level, given fixed gains and one shared limiter, so that they and their sum stay unclipped.

    A chunk is [samples, 2] or [samples, channels, 2], with the vocal first.
    """
    block = round(_BLOCK_S * sample_rate)
    for window in windows(chunks, round(_FADE_S * sample_rate) + (2 * _REACH_BLOCKS + 3) * block, block):
        stems = window.samples * np.array([VOCAL_GAIN, ACCOMPANIMENT_GAIN], dtype=np.float32)
        fade = min(len(stems), round(_FADE_S * sample_rate)) * window.last
        stems.T[1, ..., len(stems) - fade :] *= np.linspace(1, 0, fade, dtype=np.float32)
        yield (stems.T * _limit(stems[..., 0], stems[..., 1], block)).T[window.new]


def _limit(vocal: Samples, accompaniment: Samples, block: int) -> Samples:
    """Each sample's gain."""
    edges = np.arange(0, len(vocal), block)
    peaks = np.max([np.maximum.reduceat(abs(x), edges) for x in (vocal, accompaniment, vocal + accompaniment)], axis=0)
    peaks = peaks.reshape(len(edges), -1).max(axis=1)
    allowed = np.pad(CEILING / np.maximum(peaks, CEILING), 2 * _REACH_BLOCKS + 1, mode="edge")
    # The average of nearby minima is smooth, and never above what a block or its neighbours allow.
    lowest = sliding_window_view(allowed, 2 * _REACH_BLOCKS + 3).min(axis=1)
    gains = sliding_window_view(lowest, 2 * _REACH_BLOCKS + 1).mean(axis=1)
    ramp = np.arange(block, dtype=np.float32) / block
    return (gains[:, None] + np.diff(gains, append=gains[-1])[:, None] * ramp).ravel()[: len(vocal)]


def mute(chunks: Iterable[Samples], spans_s: Sequence[tuple[float, float]], sample_rate: int) -> Iterator[Samples]:
    """Silence in each span, entered and left with a short fade."""
    done = 0
    for chunk in chunks:
        gain = np.ones_like(chunk)
        for start_s, end_s in spans_s:
            first = max(done, round((start_s - _MUTE_S) * sample_rate))
            if first < (last := round(min(end_s * sample_rate, done + len(chunk)))):
                times_s = np.arange(first, last) / sample_rate
                # The fade ends as the span starts, or the attack of its first beat would be heard.
                fades = np.maximum((start_s - times_s) / _MUTE_S, 1 - (end_s - times_s) / _UNMUTE_S)
                gain[first - done : last - done] *= fades.clip(0, 1)
        done += len(chunk)
        yield chunk * gain
