"""The vocal vocoder: glottal pulses and noise, through a minimum-phase filter that the network shapes."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from descant.audio.spectra import bin_frequencies, cut_frames, mel_points, midi_to_hz, overlap_add, triangles
from descant.audio.vocal_features import ENVELOPE_SIZE, PITCH_SIZE, log_amplitude
from descant.models.codec import PITCH_CODES, Codec
from descant.models.synthesiser import Synthesiser, SynthesiserConfig, to_steps

_DETAIL, _NOISE_BANDS = 112, 16


class VocalVocoder(Synthesiser):
    code_hz: Tensor
    window: Tensor
    fold: Tensor
    from_envelope: Tensor
    from_detail: Tensor
    from_bands: Tensor

    def __init__(self, config: SynthesiserConfig, codec: Codec) -> None:
        super().__init__(config, codec, _DETAIL + _NOISE_BANDS)
        self.n_fft = 4 * self.step
        bins = bin_frequencies(self.n_fft, self.sample_rate)
        tables = {
            "code_hz": midi_to_hz(PITCH_CODES) * (PITCH_CODES > 0),
            "window": torch.hann_window(2 * self.step),
            "fold": F.pad(torch.full([self.n_fft // 2 - 1], 2.0), (1, 1), value=1.0),
            "from_envelope": triangles(mel_points(ENVELOPE_SIZE, self.sample_rate), bins),
            "from_detail": triangles(mel_points(_DETAIL, self.sample_rate), bins),
            "from_bands": triangles(mel_points(_NOISE_BANDS, self.sample_rate), bins),
        }
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

    def synthesise(
        self, codes: Tensor, features: Tensor, controls: Tensor, steps: Tensor, phase: Tensor | float
    ) -> Tensor:
        detail, breath = to_steps(controls).split([_DETAIL, _NOISE_BANDS], dim=-1)
        log_gain = log_amplitude(features[..., PITCH_SIZE:]) @ self.from_envelope + detail @ self.from_detail
        cepstrum = torch.fft.irfft(log_gain.clamp(max=3))[..., : len(self.fold)] * self.fold
        log_filter = torch.fft.rfft(cepstrum, self.n_fft)
        gain, angle = log_filter.real.exp(), log_filter.imag
        pulses, noise = (
            torch.fft.rfft(frames * self.window, self.n_fft)
            for frames in (cut_frames(self._pulses(codes, phase), 2 * self.step, self.step), self.noise_frames(steps))
        )
        voiced = features[..., :1]
        noise_share = (1 - voiced + voiced * torch.sigmoid(2 * breath - 3)) @ self.from_bands
        source = pulses * (1 - noise_share.square()) + noise * noise_share
        return overlap_add(torch.fft.irfft(source * torch.complex(gain * angle.cos(), gain * angle.sin())), self.step)

    def phase_after(self, codes: Tensor, n_frames: int, phase: Tensor | float) -> Tensor | float:
        cycles = self._pitch(codes[..., : n_frames + 1])[0][:, : n_frames * self.hop].sum(-1, keepdim=True)
        return (phase + cycles) % 1

    def _pitch(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        """At each sample, the pitch in cycles per sample and the voicing from 0 to 1."""
        here = self.code_hz[codes[:, 0].long()].double()[..., None] / self.sample_rate
        after = torch.cat([here[:, 1:], here[:, -1:]], dim=1)
        ramp = torch.arange(self.hop, device=codes.device, dtype=torch.float64) / self.hop
        rate = torch.where(here > 0, here, after).lerp(torch.where(after > 0, after, here), ramp)
        return rate.flatten(1), (here > 0).float().lerp((after > 0).float(), ramp.float()).flatten(1)

    def _pulses(self, codes: Tensor, phase: Tensor | float) -> Tensor:
        """Every harmonic up to half the sample rate, with the power density of white noise of variance 1."""
        rate, voicing = self._pitch(codes)
        half_angle = math.pi * ((phase + rate.cumsum(-1) + 0.5) % 1 - 0.5).float()
        room = (0.48 / rate.clamp(min=1e-3)).float()
        count = (room - 1).floor()
        # The sum of `count` cosines in closed form; sinc keeps it finite on the pulse itself.
        odd = 2 * count + 1
        harmonics = (odd * torch.sinc(odd * half_angle / math.pi) / torch.sinc(half_angle / math.pi) - 1) / 2
        harmonics += room.frac() * torch.cos(2 * (count + 1) * half_angle)  # the top one fades in, or it would click
        return harmonics * 2 * rate.float().sqrt() * voicing
