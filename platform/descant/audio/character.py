"""What ten seconds of music are like: their spectrogram, a few traits, and a mood that follows from those."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional as F

from descant.audio.files import Samples, resample
from descant.audio.level import at_stem_level
from descant.audio.spectra import MEL_BANDS, MEL_RATE, bin_frequencies, log_mel, power_spectrum
from descant.runtime.timing import FRAME_RATE

CLIP_S = 10
CLIP_FRAMES = CLIP_S * FRAME_RATE
TRAITS = ("brightness", "bass", "flux", "noisiness", "fullness", "majorness")

_DEPTH = 3.2
"""How far a band may lie under the clip's level, in `log_mel`'s unit of 17 dB. Hiss and codec noise lie lower."""
_BASS, _BODY, _TREBLE = slice(1, 5), slice(5, 24), slice(34, 60)
_CHROMA_FFT, _CHROMA_EVERY = 4096, 5
_USUAL = torch.tensor([[-1.48, -0.42, 0.1, 2.01, -0.2, 0.24], [0.56, 0.65, 0.03, 0.19, 0.19, 0.44]])
"""Each trait's mean and spread, over rendered songs of many styles."""
_MOODS = torch.tensor([[1.0, 0.4, 0.8, 0.8, 0.4, 0], [0, -0.25, 0.25, 0, 0, 1]])


def music_frames(samples: Samples, sample_rate: int) -> Tensor:
    """[frames, MEL_BANDS + 12]: the spectrogram, and each pitch class's share of the frame."""
    audio = at_stem_level(resample(samples, sample_rate, MEL_RATE), MEL_RATE)
    mel = log_mel(audio, MEL_RATE)
    spectrum = power_spectrum(torch.from_numpy(audio), _CHROMA_FFT, _CHROMA_EVERY * MEL_RATE // FRAME_RATE).sqrt()
    chroma = F.normalize(spectrum @ _pitch_classes(), p=1, dim=-1)
    return torch.cat([mel, chroma.repeat_interleave(_CHROMA_EVERY, 0)[: len(mel)]], dim=-1)


def describe_clips(frames: Tensor) -> tuple[Tensor, Tensor]:
    """From [B, T, MEL_BANDS + 12]: spectrograms that are all at one level, and standardised traits, [B, traits]."""
    with torch.autocast(frames.device.type, enabled=False):
        mel, chroma = frames.float().split([MEL_BANDS, 12], dim=-1)
        power = (4 * mel).exp()
        level = power.mean((1, 2), keepdim=True)
        mel = (mel - level.log() / 4).clamp(min=-_DEPTH)
        loudness = (power / level).mean(-1).sqrt()
        weights = F.normalize(loudness, p=1, dim=1)

        def mean(values: Tensor) -> Tensor:
            """Over the time that the music sounds."""
            return (values * weights[:, -values.shape[1] :]).sum(1)

        body = mel[..., _BODY].mean(-1)
        traits = (
            mean(mel[..., _TREBLE].mean(-1)),
            mean(mel[..., _BASS].mean(-1)),
            mean((mel[:, 2:] - mel[:, :-2]).clamp(min=0).mean(-1)),
            mean(torch.special.entr(chroma).sum(-1)),
            mean(body),
            _majorness(chroma, weights),
        )
        centre, spread = _USUAL.to(mel.device)
        return mel + _DEPTH / 2, ((torch.stack(traits, dim=-1) - centre) / spread).clamp(-4, 4)


def mood(traits: Tensor) -> Tensor:
    """[..., 2]: from calm to intense, and from dark to bright. Only the order of clips on each means anything."""
    return traits @ _MOODS.T.to(traits)


def _majorness(chroma: Tensor, weights: Tensor) -> Tensor:
    """How much more often the best major triad fits than the best minor one."""
    held = F.avg_pool1d(chroma.mT, 25, 1, 12).mT
    major, minor = ((held + held.roll(-third, -1) + held.roll(-7, -1)).amax(-1) for third in (4, 3))
    return (torch.tanh(30 * (major - minor)) * weights).sum(1)


@cache
@torch.inference_mode(False)
def _pitch_classes() -> Tensor:
    hz = bin_frequencies(_CHROMA_FFT, MEL_RATE)
    midi = 69 + 12 * torch.log2(hz.clamp(min=1) / 440)
    return F.one_hot(midi.round().long() % 12, 12) * ((hz > 100) & (hz < 1400))[:, None].float()
