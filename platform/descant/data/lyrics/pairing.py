"""Pairing lines with clips of the same mood."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from descant.audio.character import CLIP_FRAMES, describe_clips, mood, music_frames
from descant.audio.files import read_audio

Moods = NDArray[np.float32]
"""[items, 2], as `descant.audio.character.mood` gives them."""

_LOOSENESS = (0.3, 0.6)
"""Noise on each axis, in standard deviations, so that a clip gets a range of lines. Dark or bright is less certain."""
_LEAN = 0.55


def clip_moods(path: Path) -> Moods:
    """Of each whole ten seconds, or of all that there is."""
    frames = music_frames(*read_audio(path))
    length = min(CLIP_FRAMES, len(frames))
    return mood(describe_clips(frames.unfold(0, length, length).mT)[1]).numpy()


def pair(lines: Moods, clips: Moods, rng: np.random.Generator) -> NDArray[np.int64]:
    """Each line's clip. Ranks are matched, first on intensity and then on brightness.

    An intense clip takes more lines. Scores mostly render as calm music, whose middle would otherwise count as neutral.
    """
    loose = _normal_ranks(lines) + rng.normal(0, _LOOSENESS, lines.shape)
    appetites = np.exp(_LEAN * clips[:, 0].clip(-1.5, 2.5))
    bands = np.array_split(clips[:, 0].argsort(), round(len(clips) ** 0.5))
    edges = np.cumsum([appetites[band].sum() for band in bands])[:-1] / appetites.sum() * len(lines)
    paired = np.zeros(len(lines), dtype=np.int64)
    for ours, theirs in zip(np.split(loose[:, 0].argsort(), edges.round().astype(int)), bands, strict=True):
        ours, theirs = ours[loose[ours, 1].argsort()], theirs[clips[theirs, 1].argsort()]
        paired[ours] = theirs[((np.arange(len(ours)) + 0.5) * len(theirs) / max(1, len(ours))).astype(int)]
    return paired


def _normal_ranks(values: Moods) -> Moods:
    return torch.special.ndtri(torch.from_numpy((values.argsort(0).argsort(0) + 0.5) / len(values))).numpy()
