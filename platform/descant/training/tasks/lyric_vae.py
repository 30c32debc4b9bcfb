"""Training the lyric VAE. A row is ten seconds of music, and some of the lines that start in them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from descant.audio.character import describe_clips
from descant.data import extractors
from descant.data.manifest import Song
from descant.data.shards import Crop, Extractor
from descant.models.gaussian import Gaussian
from descant.models.line_filter import make_filter
from descant.models.lyric_vae import FIRST_WORD, NOTHING, Guides, LyricVae, LyricVaeConfig
from descant.runtime.errors import DescantError
from descant.runtime.timing import count_frames
from descant.score.frames import Frames
from descant.score.language.verse import line_key, split_line
from descant.training.settings import Augmentation, Settings
from descant.training.tasks.base import Batch, Losses, Preview, Task, grown
from descant.training.tasks.hub import distil

_LINES_PER_ROW = 8
_GUIDED = 0.25
"""How often the decoder is told a word of the line, and how often the last word."""
_BAG_WEIGHT = 0.1
_USUAL_WORDS = 8
"""Losses are sums over a line, divided by this, so that they read as nats a word."""


class _Lines(NamedTuple):
    ids: Tensor
    guides: Guides
    clips: Tensor
    posterior: Gaussian
    latents: Tensor


class LyricVaeTask(Task):
    model: LyricVae

    @staticmethod
    def sources(component: str) -> tuple[str, ...]:
        return "music", "words"

    @staticmethod
    def complete(settings: Settings[Any], songs: Sequence[Song]) -> LyricVaeConfig:
        """The commonest words, where those of a well graded line count for more."""
        config, counts, keys = settings.model, Counter[str](), set()
        for song in (song for song in songs if song.entry.split == "train"):
            for line in song.lines():
                keys.add(line_key(words := split_line(line.text)))
                counts.update(words * (1 + round(2 * line.grade)))
        if not counts:
            raise DescantError("No training song has words for lyric-vae. Add some with `descant corpus lyrics`.")
        known = grown(config.words, [word for word, _ in counts.most_common(config.most_words)])
        return config.model_copy(update={"words": known, "seen": grown(config.seen, [make_filter(keys)])})

    def initialise(self) -> None:
        config = self.model.config
        if config.teacher:
            table = self.model.word_table.weight.data[FIRST_WORD:]
            table.lerp_(distil(config.teacher, config.words, config.word_width) * config.word_width**-0.5, 0.9)

    def extractors(self) -> Sequence[Extractor]:
        return [extractors.music(), extractors.lines(self.model)]

    def example(self, crop: Crop, rng: np.random.Generator, augment: Augmentation) -> Frames:
        inside = crop.frames["words"][: count_frames(crop.song.entry.duration_s) - crop.start, 0]
        chosen = rng.permutation(np.flatnonzero(inside))[:_LINES_PER_ROW]
        row = {}
        for name in ("words", "syllables", "grade"):
            values = crop.frames[name]
            row[name] = np.zeros((_LINES_PER_ROW, *values.shape[1:]), values.dtype)
            row[name][: len(chosen)] = values[chosen]
        lengths = np.count_nonzero(row["words"], axis=1)
        return row | {
            "music": crop.frames["music"],
            "awaited_at": np.where(rng.random(len(lengths)) < _GUIDED, _notable(row["words"], rng), -1),
            "ending_at": np.where(rng.random(len(lengths)) < _GUIDED, lengths - 1, -1),
            "noise": rng.standard_normal((_LINES_PER_ROW, self.model.config.latent), np.float32),
            "clip_noise": rng.standard_normal(self.context.parents["spectrogram-vae"].config.latent, np.float32),
        }

    def losses(self, batch: Batch) -> Losses:
        lines = self._read(self.model, batch)
        real, per_word = lines.ids != NOTHING, 1 / (len(lines.ids) * _USUAL_WORDS)
        free = self.model.config.free_nats * real.sum(1)
        clip_bags = self.model.bag(lines.clips[::_LINES_PER_ROW]).float().log_softmax(-1)
        line_bags = self.model.bag(lines.clips, lines.latents).float().log_softmax(-1)
        bags = clip_bags.gather(1, lines.ids.reshape(len(clip_bags), -1)).view_as(real) + line_bags.gather(1, lines.ids)
        return {
            "words": per_word * _surprise(self.model, lines, lines.latents),
            "divergence": per_word * ((lines.posterior.divergence() - free).clamp(min=0) * real[:, 0]).sum(),
            "bag": -per_word * _BAG_WEIGHT * (bags * real).sum(),
        }

    def preview(self, model: LyricVae) -> Preview:
        """A latent that has not collapsed has active units, and a line is harder to tell from another's."""
        n_songs = len(self.shards["validation"].lengths)
        lines = self._read(model, self.samples([row % n_songs for row in range(128)]))
        real = lines.ids[:, 0] != NOTHING
        posterior, others = Gaussian(*(half[real] for half in lines.posterior)), lines.latents.clone()
        others[real] = lines.latents[real].roll(1, 0)
        own, swapped = (float(_surprise(model, lines, latents)) for latents in (lines.latents, others))
        n_lines, n_words = max(1, int(real.sum())), max(1, int(lines.ids.count_nonzero()))
        figures = {
            "active_units": posterior.active_units() if real.any() else 0,
            "latent_nats": float(posterior.divergence().sum()) / n_lines,
            "nats_per_word": own / n_words,
            "nats_per_word_swapped": swapped / n_words,
        }
        return Preview(pictures={"latents": lines.posterior.mean[real | ~real.any()][:100]}, figures=figures)

    def _read(self, model: LyricVae, batch: Batch) -> _Lines:
        with torch.no_grad():
            heard = self.context.parents["spectrogram-vae"].encode(*describe_clips(batch["music"]))
        clips = heard.sample(batch["clip_noise"]).repeat_interleave(_LINES_PER_ROW, 0)
        length = max(1, int(batch["words"].count_nonzero(-1).max()))
        ids, syllables = (batch[name].flatten(0, 1)[:, :length].long() for name in ("words", "syllables"))
        steps = torch.arange(length, device=ids.device)

        def told(places: Tensor) -> Tensor:
            """A word, up to the step that writes it."""
            return ids.gather(1, places.view(-1, 1).clamp(min=0)) * (steps <= places.view(-1, 1))

        left = syllables.flip(1).cumsum(1).flip(1)
        grades = batch["grade"].view(-1, 1).float().expand_as(ids)
        guides = Guides(left, told(batch["awaited_at"]), told(batch["ending_at"]), grades)
        posterior = model.encode(ids, clips)
        return _Lines(ids, guides, clips, posterior, posterior.sample(batch["noise"].flatten(0, 1)))


def _surprise(model: LyricVae, lines: _Lines, latents: Tensor) -> Tensor:
    real = lines.ids != NOTHING
    decoded = model.decode(F.pad(lines.ids, (1, -1), value=NOTHING), lines.guides, latents, lines.clips)[0]
    return F.cross_entropy(model.logits(decoded[real]).float(), lines.ids[real], reduction="sum")


def _notable(words: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The place of one word in each line. Ids rise with rarity, and users ask for rare words more than for `the`."""
    return (np.minimum(words, 100) * rng.random(words.shape)).argmax(1)
