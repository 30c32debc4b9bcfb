"""The level of a stem."""

import numpy as np

from descant.audio.files import Samples

STEM_RMS = 0.08
"""The level of every stem that the models learn from, read and make: about -22 dB below full scale."""
_BLOCK_S = 0.1


def active_rms(samples: Samples, sample_rate: int) -> float:
    """The RMS level while something sounds: blocks 25 dB under the loud ones don't count."""
    block = round(_BLOCK_S * sample_rate)
    power = np.square(np.pad(samples, (0, block - len(samples) % block))).reshape(-1, block).mean(axis=1)
    return float(np.sqrt(power[power >= np.quantile(power, 0.98) * 10**-2.5].mean()))


def stem_gain(samples: Samples, sample_rate: int) -> np.float32:
    return np.float32(STEM_RMS / max(active_rms(samples, sample_rate), 1e-6))


def at_stem_level(samples: Samples, sample_rate: int) -> Samples:
    return samples * stem_gain(samples, sample_rate)


def masked(samples: Samples, noise_rms: float) -> Samples:
    """Under white noise, which hides the traces of the band that separation leaves in a vocal."""
    return samples + noise_rms * np.random.default_rng(len(samples)).standard_normal(len(samples), dtype=np.float32)
