"""Vocal-to-accompaniment: from a vocal's contour, a prompt and, where known, beats and chords, to codes."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from descant.models.codec import Codec
from descant.models.taps import TapStack, soft_one_hot
from descant.models.token_model import EncoderModel, EncoderModelConfig, Inputs
from descant.models.tritower import Towers

_BEAT_POINTS = (0, 1 / 2, 2 / 3, 1)
_OFFSETS_S = (-0.1, -0.04, -0.02, 0, 0.02, 0.04, 0.07, 0.12, 0.2, 0.35, 0.6, 1.2)
_BEAT_LENGTHS_S = (0.3, 0.5, 0.8, 1.4)
_ROLES = 6
_VOCAL_WIDTH, _CHORD_WIDTH = 15, 36
_QUERIES, _STYLE_WIDTH = 4, 64


class V2a(EncoderModel):
    """Guidance strengthens the prompt."""

    def __init__(self, config: EncoderModelConfig, codec: Codec, tritower: Towers) -> None:
        super().__init__(config, codec.codebooks())
        self.config = config
        text_width = tritower.text_width
        self.attend = nn.Linear(text_width, _QUERIES)
        self.to_style = nn.Sequential(
            nn.Linear(_QUERIES * text_width, 2 * _STYLE_WIDTH), nn.GELU(), nn.Linear(2 * _STYLE_WIDTH, _STYLE_WIDTH)
        )
        self.no_style = nn.Parameter(torch.zeros(_STYLE_WIDTH))
        beat_width = _ROLES + len(_BEAT_POINTS) * len(_OFFSETS_S) + len(_BEAT_LENGTHS_S) + 2
        self.encoder = TapStack(config.encoder, _VOCAL_WIDTH + beat_width + _CHORD_WIDTH + _STYLE_WIDTH, _STYLE_WIDTH)

    def condition(self, frames: Inputs, rows: Inputs, guided: Tensor) -> Tensor:
        style = torch.where(guided[:, None], self._style(rows["text"], rows["text_present"]), self.no_style)
        styles = style[:, None].expand(-1, frames["midi"].shape[1], -1)
        parts = [_vocal_inputs(frames), _beat_inputs(frames), 2.0 * frames["chord"], styles]
        return self.encoder(torch.cat(parts, dim=-1), style)

    def _style(self, text: Tensor, present: Tensor) -> Tensor:
        """Learnt queries attend to the text tower's unpooled output, [B, words, width]."""
        weights = self.attend(text).masked_fill(~present[..., None], -torch.inf).softmax(dim=1)
        return self.to_style((weights.mT @ text).flatten(1))


def _vocal_inputs(frames: Inputs) -> Tensor:
    midi = frames["midi"][..., None]
    distance = (midi - torch.arange(12, device=midi.device) + 6) % 12 - 6
    pitch = torch.cat([(1 - distance.abs()).clamp(min=0), (midi - 64) / 24, torch.ones_like(midi)], dim=-1)
    return torch.cat([pitch * (midi > 0), frames["energy"][..., None]], dim=-1)


def _beat_inputs(frames: Inputs) -> Tensor:
    age_s, length_s = frames["beat_age_s"][..., None], frames["beat_length_s"]
    parts = [
        F.one_hot(frames["role"].long(), _ROLES),
        soft_one_hot(age_s - length_s[..., None] * age_s.new_tensor(_BEAT_POINTS), _OFFSETS_S).flatten(2),
        soft_one_hot(length_s, _BEAT_LENGTHS_S),
        frames["compound"][..., None],
        frames["last_bar"][..., None],
    ]
    return 2 * torch.cat(parts, dim=-1) * (frames["role"] > 0)[..., None]
