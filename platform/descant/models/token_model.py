"""What SVS and V2A share: a conditioner, and the backbone that it conditions."""

from abc import ABC, abstractmethod
from typing import Literal

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from descant.models.codebooks import Codebooks
from descant.models.multiscale import BackboneConfig, MultiScaleTransformer
from descant.models.nearness import NearnessTransformer
from descant.models.taps import TapsConfig
from descant.runtime.config import Config

Inputs = dict[str, Tensor]


class Sampling(Config):
    temperature: PositiveFloat = 0.3
    top_k: PositiveInt = 16
    guidance: NonNegativeFloat = 1.5
    """The scale of classifier-free guidance; 1 turns it off."""
    focus: PositiveFloat = 8
    """How closely the codes keep to the model's estimate of the frame. At 1 they follow the trained distribution."""
    history_books: NonNegativeInt = 0
    """How many of its last frame's codes the model is shown. A small model that sees them all copies them."""


class TokenModelConfig(Config):
    conditioning: Literal["aligned", "prefix"] = "aligned"
    """Whether each frame's condition is added to that frame, or all of them stand ahead of the codes."""
    backbone: BackboneConfig
    sampling: Sampling = Sampling()


class EncoderModelConfig(TokenModelConfig):
    kind: Literal["encoder"] = "encoder"
    encoder: TapsConfig


class TokenModel(nn.Module, ABC):
    n_heading = 0
    """How many positions `heading` fills."""

    def __init__(self, config: TokenModelConfig, backbone: MultiScaleTransformer, reach: int = 0) -> None:
        """A frame's condition depends on the inputs of `reach` frames on each side."""
        super().__init__()
        self.sampling, self.backbone, self.reach = config.sampling, backbone, reach

    @property
    def device(self) -> torch.device:
        return self.backbone.offsets.device

    def heading(self, rows: Inputs, guided: Tensor) -> Tensor | None:
        """[B, n_heading, the backbone's width]: what stands ahead of a prefix."""
        return None

    @abstractmethod
    def condition(self, frames: Inputs, rows: Inputs, guided: Tensor) -> Tensor:
        """[B, T, width], from inputs per frame, [B, T, ...], and per row, [B, ...].

        Where `guided`, [B], is false, the input that guidance strengthens is left out.
        """


class EncoderModel(TokenModel):
    """Descant's own kind: a convolutional encoder reads the condition, and logits include nearness."""

    def __init__(self, config: EncoderModelConfig, codebooks: Codebooks) -> None:
        prefix = config.conditioning == "prefix"
        backbone = NearnessTransformer(config.backbone, codebooks, config.encoder.width, prefix)
        super().__init__(config, backbone, config.encoder.reach)
