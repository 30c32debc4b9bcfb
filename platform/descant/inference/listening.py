"""Hearing a recording as the lyric models do: one latent for each ten seconds."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from descant.audio.character import CLIP_S, describe_clips, music_frames
from descant.audio.files import Samples, read_recording, resample
from descant.audio.spectra import MEL_RATE
from descant.models.spectrogram_vae import SpectrogramVae
from descant.runtime.errors import DescantError

SHORTEST_S = 2
_SILENCE = 3e-4
"""The RMS level, -70 dB, under which a tenth of a second is silent."""
_CLIPS_AT_ONCE = 16


@dataclass(frozen=True)
class Clips:
    starts_s: list[float]
    latents: Tensor


def hear_file(model: SpectrogramVae, path: Path) -> Clips:
    return hear_music(model, *read_recording(path), name=path)


@torch.inference_mode()
def hear_music(model: SpectrogramVae, samples: Samples, rate: int, name: object = "The clip") -> Clips:
    """Silent stretches give no clip, and a short one is heard as a loop."""
    if len(samples) < SHORTEST_S * rate:
        raise DescantError(f"{name} is too short: {len(samples) / rate:.1f} s. Give {SHORTEST_S} s of music or more.")
    audio, size = resample(_mono(samples), rate, MEL_RATE), CLIP_S * MEL_RATE
    clips = {}
    for start in range(0, max(1, len(audio) - size // 2 + 1), size):
        blocks = audio[start : start + size]
        blocks = blocks[: len(blocks) // (MEL_RATE // 10) * (MEL_RATE // 10)].reshape(-1, MEL_RATE // 10)
        if len(sounding := np.flatnonzero(blocks.std(axis=1) > _SILENCE)) >= 5 * SHORTEST_S:
            clips[start / MEL_RATE] = blocks[sounding[0] : sounding[-1] + 1].ravel()
    if not clips:
        raise DescantError(f"{name} is silent, or nearly so. Give {SHORTEST_S} s of music or more.")
    latents, every = [], list(clips.values())
    for first in range(0, len(every), _CLIPS_AT_ONCE):
        frames = [music_frames(np.resize(clip, size), MEL_RATE) for clip in every[first : first + _CLIPS_AT_ONCE]]
        latents.append(model.encode(*describe_clips(torch.stack(frames))).mean)
    return Clips(list(clips), torch.cat(latents))


def _mono(samples: Samples) -> Samples:
    """Channels that would cancel each other give one of them."""
    if samples.ndim == 1:
        return samples
    left, right = samples.T
    mixed = (left + right) / 2
    return mixed if mixed @ mixed >= 0.01 * (left @ left) else left
