"""Contrastive training of the three towers."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from descant.audio.spectra import MEL_RATE
from descant.data import extractors
from descant.data.manifest import Song, Stem
from descant.data.shards import Crop, Extractor
from descant.evaluation.retrieval import retrieval
from descant.models.pretrained_towers import PretrainedTowers, PretrainedTowersConfig
from descant.models.tritower import Towers, TriTower, TriTowerConfig, contrastive_losses, split_words
from descant.runtime.timing import FRAME_RATE
from descant.score.frames import Frames
from descant.training.settings import Augmentation, Settings
from descant.training.tasks.base import Batch, Losses, Preview, Task, grown
from descant.training.tasks.hub import describe_encoder, distil, encoder_weights, teacher_words
from descant.training.tasks.text import draw_prompt, trim

_STEMS: tuple[Stem, ...] = ("vocal", "accompaniment")
_POOL, _POOL_BATCH = 1000, 16


class TowersTask(Task):
    @staticmethod
    def sources(component: str) -> tuple[str, ...]:
        return _STEMS

    @abstractmethod
    def spectrograms(self, crop: Crop) -> Frames: ...

    def example(self, crop: Crop, rng: np.random.Generator, augment: Augmentation) -> Frames:
        mels = {
            s: mask_spectrogram(mel, rng) if augment.spectrogram else mel for s, mel in self.spectrograms(crop).items()
        }
        return mels | draw_prompt(crop.song.entry, self.model, rng, augment.text)

    def losses(self, batch: Batch) -> Losses:
        """A row's negatives are the other rows of this pass, on every worker."""
        embeddings = _embed(self.model, batch)
        with torch.autocast(self.device.type, enabled=False):
            return contrastive_losses(_from_all_workers(embeddings, batch["row"]), self.model.config.temperature)

    def preview(self, model: Towers) -> Preview:
        """Retrieval among the validation songs, as in the paper's table 4."""
        songs = range(min(_POOL, len(self.shards["validation"].lengths)))
        parts = [_embed(model, self.samples(songs[first : first + _POOL_BATCH])) for first in songs[::_POOL_BATCH]]
        pooled = {name: torch.cat([part[name] for part in parts]) for name in parts[0]}
        similarity = {f"text_to_{stem}": pooled["text"] @ pooled[stem].T for stem in _STEMS}
        figures = {f"{pair}_{name}": x for pair, each in similarity.items() for name, x in retrieval(each).items()}
        return Preview(pictures=dict(similarity), figures=figures | {"retrieval_pool": len(songs)})


class CompactTowersTask(TowersTask):
    model: TriTower

    @staticmethod
    def complete(settings: Settings[Any], songs: Sequence[Song]) -> TriTowerConfig:
        config, entries = settings.model, (song.entry for song in songs if song.entry.split == "train")
        captioned = {word for entry in entries for text in (*entry.captions, *entry.tags) for word in split_words(text)}
        known = config.words or (teacher_words(config.teacher) if config.teacher else ())
        return config.model_copy(update={"words": grown(known, sorted(captioned))})

    def extractors(self) -> Sequence[Extractor]:
        return [extractors.spectrogram(stem) for stem in _STEMS]

    def spectrograms(self, crop: Crop) -> Frames:
        return crop.frames

    def initialise(self) -> None:
        config = self.model.config
        if config.teacher:
            self.model.word_table.weight[1:] = _word_vectors(config.teacher, config)

    def extend(self, known: TriTowerConfig) -> None:
        """New words get the teacher's vectors, turned into the frame of the old ones."""
        config, count = self.model.config, len(known.words)
        if config.teacher and len(config.words) > count:
            table, fresh = self.model.word_table.weight[1:], _word_vectors(config.teacher, config)
            table[count:] = fresh[count:] @ torch.linalg.lstsq(fresh[:count], table[:count].cpu()).solution


class PretrainedTowersTask(TowersTask):
    model: PretrainedTowers

    @staticmethod
    def complete(settings: Settings[Any], songs: Sequence[Song]) -> PretrainedTowersConfig:
        config = settings.model
        described = {} if config.tokenizer else describe_encoder(config.text)
        return config.model_copy(update=described | {"frames": settings.train.frames})

    def spectrograms(self, crop: Crop) -> Frames:
        span_s = crop.start / FRAME_RATE, self.schedule.frames / FRAME_RATE
        return {stem: self.model.spectrogram(crop.song.excerpt(stem, *span_s, MEL_RATE)).numpy() for stem in _STEMS}

    def initialise(self) -> None:
        weights = encoder_weights(self.model.config.text)
        self.model.text.load_state_dict({name: weights[name] for name in self.model.text.state_dict()})


def _word_vectors(teacher: str, config: TriTowerConfig) -> Tensor:
    """Each word is embedded as said of music, which brings out the sense that it has in a prompt."""
    return distil(teacher, config.words, config.word_width, "{} music")


def mask_spectrogram(mel: NDArray[np.float16], rng: np.random.Generator) -> NDArray[np.float32]:
    """SpecAugment: a change of level, and one blank stripe along each axis."""
    masked = mel.astype(np.float32) + np.float32(rng.normal(0, 0.15))
    for view in (masked, masked.T):
        width = rng.integers(len(view) // 5 + 1)
        start = rng.integers(len(view) - width + 1)
        view[start : start + width] = 0
    return masked


def _embed(model: Towers, batch: Batch) -> dict[str, Tensor]:
    return model(trim(batch["prompt"]), batch["vocal"], batch["accompaniment"], batch.get("word_noise"))


def _from_all_workers(embeddings: dict[str, Tensor], rows: Tensor) -> dict[str, Tensor]:
    """Every worker's rows but those numbered -1. Gradients flow back to the worker that made each."""
    if not torch.distributed.is_initialized():
        return embeddings
    from torch.distributed.nn import all_reduce

    counts = rows.new_zeros(torch.distributed.get_world_size())
    counts[rank := torch.distributed.get_rank()] = (rows >= 0).sum()
    torch.distributed.all_reduce(counts)
    mine = torch.stack(list(embeddings.values()))[:, rows >= 0]
    placed = torch.nn.functional.pad(mine, (0, 0, int(counts[:rank].sum()), int(counts[rank + 1 :].sum())))
    return dict(zip(embeddings, all_reduce(placed), strict=True))
