"""The accompaniment vocoder: a sinusoid for every semitone, and shaped noise for drums and attacks.

The sinusoids run on without a break, so held notes don't flutter as they do when phase is guessed frame by frame.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from descant.audio.accompaniment_features import (
    BAND_COUNT,
    HARMONY_SIZE,
    SEMITONES,
    band_amplitudes,
    tone_amplitudes,
)
from descant.audio.spectra import bin_frequencies, mel_points, midi_to_hz, overlap_add, triangles
from descant.models.codec import Codec
from descant.models.synthesiser import STEPS_PER_FRAME, Synthesiser, SynthesiserConfig

_NOISE_BANDS = 64


class AccompanimentVocoder(Synthesiser):
    rates: Tensor
    waves: Tensor
    window: Tensor
    from_features: Tensor
    from_bands: Tensor

    def __init__(self, config: SynthesiserConfig, codec: Codec) -> None:
        super().__init__(config, codec, STEPS_PER_FRAME * (len(SEMITONES) + _NOISE_BANDS))
        rates = midi_to_hz(torch.tensor(SEMITONES, dtype=torch.float64)) / self.sample_rate
        angles = 2 * math.pi * rates[:, None] * torch.arange(-self.step, self.step)
        window, bands = torch.hann_window(2 * self.step), mel_points(_NOISE_BANDS, self.sample_rate)
        tables = {
            "rates": rates,
            "waves": torch.cat([angles.cos(), angles.sin()]).float() * window,
            "window": window.sqrt(),
            "from_features": triangles(mel_points(BAND_COUNT, self.sample_rate), bands),
            "from_bands": triangles(bands, bin_frequencies(2 * self.step, self.sample_rate)),
        }
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

    def synthesise(
        self, codes: Tensor, features: Tensor, controls: Tensor, steps: Tensor, phase: Tensor | float
    ) -> Tensor:
        _, tones, bands = features.split([HARMONY_SIZE, len(SEMITONES), BAND_COUNT], dim=-1)
        guesses = torch.cat([tones, 0.4 * bands @ self.from_features], dim=-1)
        # Each step has controls of its own, so that an attack can fall between two frames.
        tones, bands = F.softplus(guesses + controls.reshape_as(guesses), beta=8).split(
            [len(SEMITONES), _NOISE_BANDS], dim=-1
        )

        # Each sinusoid starts at a phase of its own, or they would all peak together.
        cycles = (steps[:, None] * self.step * self.rates + 1e4 * self.rates.sqrt()) % 1
        angles = 2 * math.pi * cycles.float()
        tonal = (tone_amplitudes(tones).repeat(1, 1, 2) * torch.cat([angles.sin(), angles.cos()], dim=-1)) @ self.waves

        gains = band_amplitudes(bands, self.sample_rate) @ self.from_bands
        noisy = torch.fft.irfft(torch.fft.rfft(self.noise_frames(steps) * self.window) * gains) * self.window
        return overlap_add(tonal + noisy, self.step)
