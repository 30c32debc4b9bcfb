"""Prompts for training: a song's captions, augmented."""

import numpy as np
from torch import Tensor

from descant.data.manifest import Entry
from descant.models.tritower import MAX_WORDS, Towers, TriTower
from descant.score.frames import Frames

_WORD_NOISE = 0.75
_COMMON_WORDS = 4000


def draw_prompt(entry: Entry, towers: Towers, rng: np.random.Generator, augment: bool) -> Frames:
    """Ids, padded to one length. Augmentation joins the song's tags to its caption, as the paper does.

    A tower of whole words also gets unrelated words, because users' prompts are full of words that no caption has,
    and noise on its vectors, so that a word stands for its neighbours too.
    """
    text = str(rng.choice(entry.captions or [""]))
    if not text or (augment and rng.random() < 0.3):
        tags = " ".join(rng.permutation(np.array(entry.tags, dtype=str)))
        text = str(rng.choice([f"{text} {tags}", f"{tags} {text}", tags]))
    ids, extras = np.array(towers.tokenize(text), dtype=np.int64), {}
    if augment and isinstance(towers, TriTower):
        if towers.word_ids and rng.random() < 0.5:
            count = rng.integers(1, 2 + len(ids) // 2)
            strays = 1 + rng.integers(min(_COMMON_WORDS, len(towers.word_ids)), size=count)
            ids = np.insert(ids, rng.integers(len(ids) + 1, size=count), strays)
        extras["word_noise"] = _WORD_NOISE * rng.standard_normal((1 + MAX_WORDS, towers.config.word_width), np.float32)
    prompt = np.zeros(1 + MAX_WORDS, dtype=np.int64)
    prompt[: len(ids)] = ids[: len(prompt)]
    return {"prompt": prompt} | extras


def trim(prompts: Tensor) -> Tensor:
    """A batch of prompts without the padding that they all have."""
    return prompts[:, : int((prompts > 0).sum(1).max())]
