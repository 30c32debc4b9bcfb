"""Frames, spectra and frequency scales."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional as F

from descant.audio.files import Samples, resample
from descant.runtime.timing import FRAME_RATE

MEL_RATE, MEL_BANDS = 16000, 64


def midi_to_hz(midi: Tensor) -> Tensor:
    return 440 * 2 ** ((midi - 69) / 12)


def mel_points(count: int, sample_rate: int) -> Tensor:
    """`count` frequencies from 0 to half the sample rate, evenly spaced in mels."""
    return 700 * ((1 + sample_rate / 1400) ** torch.linspace(0, 1, count) - 1)


def triangles(points: Tensor, at: Tensor) -> Tensor:
    """[points, at]: the weights that interpolate values at `points` onto `at`."""
    at = at.clamp(points[0], points[-1])
    above = torch.searchsorted(points, at).clamp(1, len(points) - 1)
    share = ((at - points[above - 1]) / (points[above] - points[above - 1]))[:, None]
    return (F.one_hot(above, len(points)) * share + F.one_hot(above - 1, len(points)) * (1 - share)).T


def bin_frequencies(n_fft: int, sample_rate: int) -> Tensor:
    return torch.linspace(0, sample_rate / 2, n_fft // 2 + 1)


def cut_frames(audio: Tensor, size: int, hop: int) -> Tensor:
    """[..., samples] to [..., frames, size], with frame `i` centred on sample `i * hop`."""
    n_frames = -(-audio.shape[-1] // hop)
    return F.pad(audio, (size // 2, size // 2)).unfold(-1, size, hop)[..., :n_frames, :]


def overlap_add(frames: Tensor, hop: int) -> Tensor:
    """[B, T, n * hop] to [B, T * hop], with frame `i` starting at sample `(i - 1) * hop`."""
    n_frames = frames.shape[1]
    pieces = [F.pad(piece, (0, 0, i, 1))[:, 1 : n_frames + 1] for i, piece in enumerate(frames.split(hop, dim=-1))]
    return torch.stack(pieces).sum(0).flatten(1)


def log_mel(samples: Samples, sample_rate: int, hop: int = MEL_RATE // FRAME_RATE, bands: int = MEL_BANDS) -> Tensor:
    """[frames, bands], roughly standardised: a quarter of the natural logarithm of the power, plus 2."""
    audio = torch.from_numpy(resample(samples, sample_rate, MEL_RATE))
    return ((mel_power(audio, MEL_RATE, 1024, hop, bands) + 1e-7).log() + 8) / 4


def mel_power(audio: Tensor, sample_rate: int, n_fft: int, hop: int, n_mels: int) -> Tensor:
    """[..., frames, n_mels]: the mean power in each band."""
    return band_means(power_spectrum(audio, n_fft, hop), sample_rate, n_mels)


def power_spectrum(audio: Tensor, n_fft: int, hop: int) -> Tensor:
    """[..., frames, bins]. White noise of variance 1 gives 1."""
    window = torch.hann_window(n_fft, device=audio.device)
    spectrum = torch.fft.rfft(cut_frames(audio, n_fft, hop) * (window / window.norm()))
    return spectrum.real.square() + spectrum.imag.square()


def band_means(spectrum: Tensor, sample_rate: int, n_mels: int) -> Tensor:
    return spectrum @ _mel_bands(sample_rate, 2 * (spectrum.shape[-1] - 1), n_mels).to(spectrum.device)


@cache
@torch.inference_mode(False)
def _mel_bands(sample_rate: int, n_fft: int, n_mels: int) -> Tensor:
    bands = triangles(mel_points(n_mels, sample_rate), bin_frequencies(n_fft, sample_rate)).T
    return bands / bands.sum(0).clamp(min=1e-6)
