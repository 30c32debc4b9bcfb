"""The multi-period and multi-resolution discriminators that SoundStream and the unit vocoder are trained against."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import weight_norm

_PERIODS = (2, 3, 5, 7, 11)
# The FFT's size, the hop and the window.
_RESOLUTIONS = ((1024, 120, 600), (2048, 240, 1200), (512, 50, 240))


class Discriminator(nn.Module):
    """Convolutions over some picture of the audio. It gives every layer's output; the last is the verdict."""

    def __init__(self, layers: list[nn.Conv2d]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(map(weight_norm, layers))

    def judge(self, picture: Tensor) -> list[Tensor]:
        outputs = [picture[:, None]]
        for layer in self.layers:
            x = layer(outputs[-1])
            outputs.append(x if layer is self.layers[-1] else F.leaky_relu(x, 0.1))
        return outputs[1:]


class PeriodDiscriminator(Discriminator):
    def __init__(self, period: int, width: int) -> None:
        widths = [1, width, 4 * width, 16 * width, 32 * width]
        layers = [nn.Conv2d(inputs, outputs, (5, 1), (3, 1), (2, 0)) for inputs, outputs in pairwise(widths)]
        layers += [nn.Conv2d(widths[-1], widths[-1], (5, 1), 1, (2, 0)), nn.Conv2d(widths[-1], 1, (3, 1), 1, (1, 0))]
        super().__init__(layers)
        self.period = period

    def forward(self, audio: Tensor) -> list[Tensor]:
        return self.judge(F.pad(audio, (0, -audio.shape[-1] % self.period)).unflatten(-1, (-1, self.period)))


class ResolutionDiscriminator(Discriminator):
    def __init__(self, resolution: tuple[int, int, int], width: int) -> None:
        layers = [nn.Conv2d(1, width, (3, 9), 1, (1, 4))]
        layers += [nn.Conv2d(width, width, (3, 9), (1, 2), (1, 4)) for _ in range(3)]
        super().__init__([*layers, nn.Conv2d(width, width, 3, 1, 1), nn.Conv2d(width, 1, 3, 1, 1)])
        self.resolution = resolution

    def forward(self, audio: Tensor) -> list[Tensor]:
        window = torch.hann_window(self.resolution[2], device=audio.device)
        return self.judge(torch.stft(audio.float(), *self.resolution, window, return_complex=True).abs())


class Critic(nn.Module):
    """All eight discriminators. A `width` of 32 is BigVGAN's."""

    def __init__(self, width: int) -> None:
        super().__init__()
        periods = [PeriodDiscriminator(period, width) for period in _PERIODS]
        self.discriminators = nn.ModuleList([*periods, *(ResolutionDiscriminator(r, width) for r in _RESOLUTIONS)])

    def forward(self, audio: Tensor) -> list[list[Tensor]]:
        return [discriminator(audio) for discriminator in self.discriminators]
