"""How far one signal's spectrum is from another's."""

import torch
from torch import Tensor

from descant.audio.spectra import band_means, mel_power, power_spectrum

# Windows and band counts that hear attacks, formants and semitones.
_RESOLUTIONS = ((256, 32), (1024, 128), (4096, 192))
_CONTRAST_BANDS = 24
_MEL_FLOOR = 1e-8


def spectral_gaps(made: Tensor, real: Tensor, sample_rate: int) -> tuple[Tensor, Tensor]:
    """The mean gap between compressed mel spectra, and between how far their peaks stand above their valleys.

    Hiss in place of a tone that is hard to predict does well on the first, and the second catches it.
    """
    distances = []
    for n_fft, n_mels in _RESOLUTIONS:
        powers = [power_spectrum(audio, n_fft, n_fft // 3) for audio in (made, real)]
        ours, theirs = (_compress(band_means(power, sample_rate, n_mels)) for power in powers)
        distances.append((ours - theirs).abs().mean())
    ours, theirs = (_contrast(power, sample_rate) for power in powers)
    return torch.stack(distances).mean(), (ours - theirs).abs().mean()


def mel_error(made: Tensor, real: Tensor, sample_rate: int) -> Tensor:
    """The mean gap between the natural logs of mel amplitudes."""
    gaps = []
    for n_fft, n_mels in _RESOLUTIONS:
        ours, theirs = (mel_power(audio.float(), sample_rate, n_fft, n_fft // 4, n_mels) for audio in (made, real))
        gaps.append(((ours + _MEL_FLOOR) / (theirs + _MEL_FLOOR)).log().abs().mean() / 2)
    return torch.stack(gaps).mean()


def _contrast(power: Tensor, sample_rate: int) -> Tensor:
    level = _compress(band_means(power, sample_rate, _CONTRAST_BANDS))
    return level - band_means(_compress(power), sample_rate, _CONTRAST_BANDS)


def _compress(power: Tensor) -> Tensor:
    return (0.15 * (power + 1e-9).log()).exp()
