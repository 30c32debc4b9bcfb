"""The tri-tower encoder: text, vocal and accompaniment towers that share one embedding space."""

import re
from abc import ABC, abstractmethod
from itertools import combinations
from typing import Literal

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from descant.audio.spectra import MEL_BANDS
from descant.models.transformer import Transformer, TransformerConfig
from descant.runtime.config import Config

MAX_WORDS = 76
"""With the summary token, the paper's 77."""
PATCH = 16
_SHORTEST_PART, _LONGEST_WORD = 3, 100
_ENDING = re.compile(".?(y|ly|ful|ish|ing|ed|ers?)")


class TowersConfig(Config):
    joint_width: PositiveInt = 128
    temperature: PositiveFloat = 0.2


class Towers(nn.Module, ABC):
    text_width: int
    vocal: nn.Module
    accompaniment: nn.Module
    """Each audio tower takes spectrograms, [B, T, bands], and gives unit embeddings, [B, joint]."""

    @abstractmethod
    def tokenize(self, text: str) -> list[int]:
        """Ids from 1 up."""

    @abstractmethod
    def knows(self, word: str) -> bool: ...

    @abstractmethod
    def read(self, ids: Tensor, noise: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """Ids [B, T], padded with 0, to the embedding, the unpooled output, and which of that is not padding."""

    def forward(
        self, ids: Tensor, vocal: Tensor, accompaniment: Tensor, noise: Tensor | None = None
    ) -> dict[str, Tensor]:
        """Each tower's embeddings."""
        return {
            "text": self.read(ids, noise)[0],
            "vocal": self.vocal(vocal),
            "accompaniment": self.accompaniment(accompaniment),
        }


class TriTowerConfig(TowersConfig):
    kind: Literal["compact"] = "compact"
    text: TransformerConfig
    audio: TransformerConfig
    word_width: PositiveInt
    teacher: str | None = None
    """A sentence encoder, by hub name or folder, that gives the word vectors. Without one they are learnt."""
    words: tuple[str, ...] = ()
    """Filled by training, from the teacher and the captions."""


class Tower(nn.Module):
    """A transformer over a sequence, with a summary token in front."""

    def __init__(self, config: TransformerConfig, inputs: int, joint_width: int) -> None:
        super().__init__()
        self.enter = nn.Linear(inputs, config.width)
        self.summary = nn.Parameter(torch.randn(1, 1, config.width))
        self.transformer = Transformer(config)
        self.project = nn.Linear(config.width, joint_width)

    def summarise(self, sequence: Tensor, present: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The unit embedding, [B, joint], and the unpooled output, [B, 1 + T, width]."""
        x = torch.cat([self.summary.expand(len(sequence), -1, -1), self.enter(sequence)], dim=1)
        hidden = self.transformer(x, present)
        return F.normalize(self.project(hidden[:, 0]).float(), dim=-1), hidden


class AudioTower(Tower):
    def __init__(self, config: TransformerConfig, joint_width: int) -> None:
        super().__init__(config, PATCH * PATCH + MEL_BANDS // PATCH, joint_width)

    def forward(self, mel: Tensor) -> Tensor:
        return self.summarise(_patches(mel))[0]


class TriTower(Towers):
    """Small towers, with a table of whole words."""

    def __init__(self, config: TriTowerConfig) -> None:
        super().__init__()
        self.config, self.text_width = config, config.text.width
        self.word_ids = {word: index for index, word in enumerate(config.words, 1)}
        self.word_table = nn.Embedding(1 + len(config.words), config.word_width, padding_idx=0)
        self.word_table.requires_grad_(config.teacher is None)
        self.text = Tower(config.text, config.word_width, config.joint_width)
        self.vocal = AudioTower(config.audio, config.joint_width)
        self.accompaniment = AudioTower(config.audio, config.joint_width)

    def tokenize(self, text: str) -> list[int]:
        """The ids of the words that the tower knows; it passes over the others."""
        return [self.word_ids[part] for word in split_words(text) for part in self._parts(word)]

    def _parts(self, word: str) -> list[str]:
        """The word or, failing that, its stem or its two halves: "joyful" is read as "joy"."""
        for cut in range(min(len(word), _LONGEST_WORD), 0, -1):
            head, tail = word[:cut], word[cut:]
            if head not in self.word_ids:
                continue
            if tail in ("", "s") or (cut >= _SHORTEST_PART and _ENDING.fullmatch(tail)):
                return [head]
            if min(cut, len(tail)) >= _SHORTEST_PART and tail in self.word_ids:
                return [head, tail]
        return []

    def knows(self, word: str) -> bool:
        return bool(self.tokenize(word))

    def read(self, ids: Tensor, noise: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        words = self.word_table(ids)
        present = F.pad(ids > 0, (1, 0), value=True)
        return *self.text.summarise(words if noise is None else words + noise[:, : ids.shape[1]], present), present


def contrastive_losses(embeddings: dict[str, Tensor], temperature: float) -> dict[str, Tensor]:
    """InfoNCE, in both directions, for each pair of towers."""
    losses = {}
    for (first, a), (second, b) in combinations(embeddings.items(), 2):
        similarity, match = (a @ b.T).float() / temperature, torch.arange(len(a), device=a.device)
        losses[f"{first}_{second}"] = (F.cross_entropy(similarity, match) + F.cross_entropy(similarity.T, match)) / 2
    return losses


def split_words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def _patches(mel: Tensor) -> Tensor:
    """Square patches in time order, each marked with its height on the frequency axis."""
    patches = mel.float().unfold(1, PATCH, PATCH).unfold(2, PATCH, PATCH).flatten(3)
    heights = 4 * torch.eye(patches.shape[2], device=mel.device).expand(*patches.shape[:2], -1, -1)
    return torch.cat([patches, heights], dim=-1).flatten(1, 2)
