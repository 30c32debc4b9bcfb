"""What the feature codecs' vocoders share: a small network reads the codes and sets a synthesiser's controls."""

from abc import abstractmethod
from typing import Literal

import torch
from torch import Tensor, nn

from descant.models.codec import Codec, FeatureCodec
from descant.models.taps import TapsConfig, TapStack
from descant.models.vocoder import Vocoder
from descant.runtime.config import Config

STEPS_PER_FRAME = 2
"""The controls change this many times a frame."""
_SYNTHESIS_REACH = 4
_NOISE_STEPS = 1009


class SynthesiserConfig(Config):
    kind: Literal["synthesiser"] = "synthesiser"
    network: TapsConfig


class Synthesiser(Vocoder):
    noise: Tensor

    def __init__(self, config: SynthesiserConfig, codec: Codec, n_controls: int) -> None:
        super().__init__(codec, config.network.reach + _SYNTHESIS_REACH)
        if not isinstance(codec, FeatureCodec):
            raise ValueError("a synthesiser needs a feature codec; train both with one preset")
        self.config = config
        self.step = self.hop // STEPS_PER_FRAME
        self.codebooks = codec.codebooks()
        self.network = TapStack(config.network, self.codebooks.width)
        self.head = nn.Linear(config.network.width, n_controls)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        # Noise is a function of time, so the same codes always give the same audio, however they are cut.
        noise = torch.randn(_NOISE_STEPS * self.step, generator=torch.Generator().manual_seed(0))
        self.register_buffer("noise", noise.roll(self.step).repeat(2).unfold(0, 2 * self.step, self.step), False)

    def forward(self, codes: Tensor, first_frame: int = 0, phase: Tensor | float = 0.0) -> Tensor:
        features = self.codebooks.add_up(codes)
        controls = self.head(self.network(features)).float()
        steps = STEPS_PER_FRAME * first_frame + torch.arange(STEPS_PER_FRAME * codes.shape[-1], device=codes.device)
        with torch.autocast(codes.device.type, enabled=False):
            return self.synthesise(codes, to_steps(features), controls, steps, phase)

    @abstractmethod
    def synthesise(
        self, codes: Tensor, features: Tensor, controls: Tensor, steps: Tensor, phase: Tensor | float
    ) -> Tensor:
        """Audio from features per step and controls per frame. `steps` numbers the steps from the song's start."""

    def noise_frames(self, steps: Tensor) -> Tensor:
        """[steps, 2 * step]: white noise of variance 1, in frames that overlap by half."""
        return self.noise[steps % _NOISE_STEPS]


def to_steps(values: Tensor) -> Tensor:
    """[B, frames, N] to [B, steps, N], by linear interpolation."""
    following = torch.cat([values[:, 1:], values[:, -1:]], dim=1)
    between = [values.lerp(following, step / STEPS_PER_FRAME) for step in range(STEPS_PER_FRAME)]
    return torch.stack(between, dim=2).flatten(1, 2)
