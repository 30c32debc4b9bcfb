"""SVS and V2A as the paper has them: discrete tokens, looked up and put in a prefix."""

from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from descant.models.codebooks import TokenTable
from descant.models.codec import Codec
from descant.models.multiscale import MultiScaleTransformer
from descant.models.svs import SingerTables
from descant.models.token_model import Inputs, TokenModel, TokenModelConfig
from descant.models.tritower import MAX_WORDS, Towers
from descant.runtime.timing import FRAME_RATE

_PITCHES, _DURATIONS = 128, 256


class MelodistConfig(TokenModelConfig):
    kind: Literal["melodist"] = "melodist"
    conditioning: Literal["prefix"] = "prefix"
    token_width: PositiveInt


class MelodistSvsConfig(MelodistConfig, SingerTables):
    pass


class MelodistV2aConfig(MelodistConfig):
    vocal_noise: NonNegativeFloat = 0.01
    """Added to the vocal before it is encoded, so that V2A can't live on what separation left of the band."""


class MelodistModel(TokenModel):
    def __init__(self, config: MelodistConfig, codec: Codec, condition_width: int) -> None:
        tokens = TokenTable(codec.codebooks().sizes, config.token_width)
        super().__init__(config, MultiScaleTransformer(config.backbone, tokens, condition_width, True, self.n_heading))


class MelodistSvs(MelodistModel):
    """The prefix is the singer and then, for each frame, its phoneme, that phoneme's length, and its pitch."""

    n_heading = 1

    def __init__(self, config: MelodistSvsConfig, codec: Codec) -> None:
        super().__init__(config, codec, 3 * config.token_width)
        self.config = config
        self.phoneme_table = nn.Embedding(len(config.phonemes), config.token_width)
        self.singer_table = nn.Embedding(len(config.singers), config.backbone.frames.width)
        self.durations = nn.Embedding(_DURATIONS, config.token_width)
        self.pitches = nn.Embedding(_PITCHES, config.token_width)

    def heading(self, rows: Inputs, guided: Tensor) -> Tensor:
        return self.singer_table(rows["singer"])[:, None]

    def condition(self, frames: Inputs, rows: Inputs, guided: Tensor) -> Tensor:
        n_frames = frames["clocks_s"][..., :2].sum(-1) * FRAME_RATE
        parts = [
            self.phoneme_table(frames["phonemes"][..., 0]) * guided[:, None, None],
            self.durations(n_frames.round().long().clamp(0, _DURATIONS - 1)),
            self.pitches(frames["note"].round().long().clamp(0, _PITCHES - 1)),
        ]
        return torch.cat(parts, dim=-1)


class MelodistV2a(MelodistModel):
    """The prefix is the text tower's unpooled output, padded to a fixed length, and then the vocal's codes."""

    n_heading = 1 + MAX_WORDS

    def __init__(self, config: MelodistV2aConfig, codec: Codec, tritower: Towers, vocal_codec: Codec) -> None:
        vocal = TokenTable(vocal_codec.codebooks().sizes, config.token_width)
        super().__init__(config, codec, vocal.width)
        self.config, self.vocal = config, vocal
        self.text_in = nn.Linear(tritower.text_width, config.backbone.frames.width)

    def heading(self, rows: Inputs, guided: Tensor) -> Tensor:
        text = rows["text"] * (rows["text_present"] & guided[:, None])[..., None]
        return self.text_in(F.pad(text, (0, 0, 0, self.n_heading - text.shape[1])))  # a negative pad cuts

    def condition(self, frames: Inputs, rows: Inputs, guided: Tensor) -> Tensor:
        return self.vocal.add_up(frames["vocal_codes"].long().mT)
