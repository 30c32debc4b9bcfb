"""The lyric VAE: LSTMs over words, whose decoder gets the line's latent and the clip's at every step."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from descant.models.gaussian import Gaussian
from descant.models.spectrogram_vae import SpectrogramVae
from descant.runtime.config import Config

NOTHING, UNKNOWN, FIRST_WORD = 0, 1, 2
"""Word ids. NOTHING pads a line, opens it, and stands for a guide that is not given."""
MAX_SYLLABLES, MAX_LINE_WORDS = 20, 24
_GRADE_STEPS = (0.0, 0.25, 0.5, 0.7, 0.85)


class LyricVaeConfig(Config):
    kind: Literal["lstm"] = "lstm"
    word_width: PositiveInt
    encoder_width: PositiveInt
    decoder_width: PositiveInt
    guide_width: PositiveInt
    latent: PositiveInt
    dropout: float = Field(0, ge=0, lt=1)
    free_nats: NonNegativeFloat = 0.8
    """For each word of a line, what its latent may hold at no cost. This keeps the latent from collapsing."""
    teacher: str | None = None
    """A text encoder, by hub name or folder, that the word vectors start from."""
    most_words: PositiveInt = 5000
    """The most that one corpus adds to `words`."""
    words: tuple[str, ...] = ()
    seen: tuple[str, ...] = ()
    """Filled by training: the vocabulary, and a `line_filter` for each corpus."""


class Guides(NamedTuple):
    """What the decoder knows of the rest of the line, at a step or at each step."""

    syllables: Tensor
    """How many are left."""
    awaited: Tensor
    """A word that is still to come."""
    ending: Tensor
    """The last word."""
    grade: Tensor


class LyricVae(nn.Module):
    def __init__(self, config: LyricVaeConfig, listener: SpectrogramVae) -> None:
        super().__init__()
        self.config = config
        width, clip_width, n_words = config.word_width, listener.config.latent, FIRST_WORD + len(config.words)
        self.word_table = nn.Embedding(n_words, width)
        self.odds_table = nn.Embedding(n_words, 2)
        """Each word's bias in the decoder, and in a bag of words."""
        nn.init.normal_(self.word_table.weight, std=width**-0.5)
        nn.init.zeros_(self.odds_table.weight)
        self.clip_in = nn.Sequential(nn.Linear(clip_width, 64), nn.GELU(), nn.Linear(64, clip_width))
        self.encoder = nn.LSTM(width, config.encoder_width, batch_first=True)
        self.to_latent = nn.Linear(config.encoder_width + width + clip_width, 2 * config.latent)
        self.countdown = nn.Embedding(MAX_SYLLABLES + 1, config.guide_width)
        self.guides_in = nn.Linear(2 * width + len(_GRADE_STEPS), config.guide_width)
        told = config.guide_width + config.latent + clip_width
        self.decoder = nn.LSTM(width + told, config.decoder_width, batch_first=True)
        self.to_word = nn.Linear(config.decoder_width + told, width)
        self.clip_to_bag = nn.Linear(clip_width, width, bias=False)
        self.latent_to_bag = nn.Linear(config.latent, width, bias=False)

    @cached_property
    def word_ids(self) -> dict[str, int]:
        return {word: at for at, word in enumerate(self.config.words, FIRST_WORD)}

    def ids_of(self, words: Sequence[str]) -> list[int]:
        return [self.word_ids.get(word, UNKNOWN) for word in words]

    def encode(self, ids: Tensor, clip: Tensor) -> Gaussian:
        """Padded lines [B, T], and their clips' latents."""
        vectors, real = self._vectors(ids), (ids != NOTHING)[..., None]
        states = self.encoder(self._dropped(vectors))[0]
        pooled = (torch.cat([states, vectors], dim=-1) * real).sum(1) / real.sum(1).clamp(min=1)
        return Gaussian.of(self.to_latent(torch.cat([pooled, self.clip_in(clip)], dim=-1)))

    def decode(
        self, before: Tensor, guides: Guides, latent: Tensor, clip: Tensor, state: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """From the words `before`, [B, T], what `logits` reads the next ones from."""
        grades = guides.grade[..., None] > guides.grade.new_tensor(_GRADE_STEPS)
        guided = self.guides_in(torch.cat([self._vectors(guides.awaited), self._vectors(guides.ending), grades], -1))
        latents = torch.cat([latent, self.clip_in(clip)], dim=-1)[:, None].expand(-1, before.shape[1], -1)
        told = torch.cat([guided + self.countdown(guides.syllables), latents], dim=-1)
        hidden, after = self.decoder(torch.cat([self._dropped(self._vectors(before)), told], dim=-1), state)
        return self.to_word(torch.cat([self._dropped(hidden), told], dim=-1)), after

    def logits(self, decoded: Tensor) -> Tensor:
        return F.linear(decoded, self.word_table.weight, self.odds_table.weight[:, 0])

    def bag(self, clip: Tensor | None = None, latent: Tensor | None = None) -> Tensor:
        """Logits of the words that go with a clip, or with a clip and a line's latent, in any order."""
        odds = self.odds_table.weight[:, 1]
        if clip is None:
            return odds
        pull = self.clip_to_bag(self.clip_in(clip)) + (0 if latent is None else self.latent_to_bag(latent))
        return F.linear(pull, self.word_table.weight, odds)

    def _vectors(self, ids: Tensor) -> Tensor:
        return self.word_table(ids) * (self.config.word_width**0.5 / 2)

    def _dropped(self, values: Tensor) -> Tensor:
        return F.dropout(values, self.config.dropout, self.training and torch.is_grad_enabled())
