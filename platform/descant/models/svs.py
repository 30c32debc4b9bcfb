"""Singing voice synthesis: from a phoneme plan to vocal codes."""

import math

import torch
from torch import Tensor, nn

from descant.audio.vocal_features import PITCH_SIZE, pitch_vectors
from descant.models.codec import Codec
from descant.models.taps import TapStack, soft_one_hot
from descant.models.token_model import EncoderModel, EncoderModelConfig, Inputs, TokenModelConfig

_TIMES_S = (0, 0.02, 0.04, 0.07, 0.11, 0.17, 0.27, 0.45, 0.8, 2.0)
_VIBRATO_HZ = (4.5, 5.5, 6.5)
_PHONEME_WIDTH, _SINGER_WIDTH = 48, 16


class SingerTables(TokenModelConfig):
    phonemes: tuple[str, ...] = ()
    singers: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    """Training fills these three tables from the corpus. They only ever grow at the end."""
    ranges: tuple[tuple[int, int], ...] = ()
    """Each singer's lowest and highest MIDI note, leaving out the rarest. Training fills this too."""
    tongues: tuple[tuple[str, ...], ...] = ()
    """And the languages that each singer was heard in."""

    def languages_of(self, singer: int) -> tuple[str, ...]:
        return self.tongues[singer] if singer < len(self.tongues) else self.languages


class SvsConfig(SingerTables, EncoderModelConfig):
    pass


class Svs(EncoderModel):
    """Guidance strengthens the words."""

    def __init__(self, config: SvsConfig, codec: Codec) -> None:
        super().__init__(config, codec.codebooks())
        self.config = config
        self.phoneme_table = nn.Embedding(len(config.phonemes), _PHONEME_WIDTH)
        self.singer_table = nn.Embedding(len(config.singers), _SINGER_WIDTH)
        inputs = 3 * _PHONEME_WIDTH + 1 + PITCH_SIZE + 4 * len(_TIMES_S) + 2 * len(_VIBRATO_HZ)
        self.encoder = TapStack(config.encoder, inputs, _SINGER_WIDTH)

    def condition(self, frames: Inputs, rows: Inputs, guided: Tensor) -> Tensor:
        words = self.phoneme_table(frames["phonemes"]).flatten(2) * guided[:, None, None]
        clocks_s = frames["clocks_s"]
        # Cycles counted from the note's start give the model a phase to hold its vibrato to.
        angles = 2 * math.pi * clocks_s[..., 2:3] * clocks_s.new_tensor(_VIBRATO_HZ)
        parts = [
            0.3 * words,
            frames["stressed"][..., None],
            2 * pitch_vectors(frames["note"]),
            soft_one_hot(clocks_s, _TIMES_S).flatten(2),
            angles.sin(),
            angles.cos(),
        ]
        return self.encoder(torch.cat(parts, dim=-1), 0.3 * self.singer_table(rows["singer"]))
