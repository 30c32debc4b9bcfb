"""Training V2A."""

from collections.abc import Sequence

import numpy as np
import torch

from descant.data import extractors
from descant.data.shards import Crop, Extractor
from descant.models.melodist import MelodistV2a
from descant.models.token_model import Inputs
from descant.score.frames import Frames
from descant.training.settings import Augmentation
from descant.training.tasks.base import Batch
from descant.training.tasks.text import draw_prompt, trim
from descant.training.tasks.tokens import TokenTask


class V2aTask(TokenTask):
    @staticmethod
    def sources(component: str) -> tuple[str, ...]:
        return "vocal", "accompaniment"

    def conditions(self, crop: Crop, rng: np.random.Generator, augment: Augmentation) -> Frames:
        return crop.frames | draw_prompt(crop.song.entry, self.context.parents["tritower"], rng, augment.text)

    @torch.no_grad()
    def row_inputs(self, batch: Batch) -> Inputs:
        _, text, present = self.context.parents["tritower"].read(trim(batch["prompt"]), batch.get("word_noise"))
        return {"text": text, "text_present": present}


class MelodistV2aTask(V2aTask):
    model: MelodistV2a

    def extractors(self) -> Sequence[Extractor]:
        return [self.context.codes("accompaniment"), self.context.codes("vocal", self.model.config.vocal_noise)]


class ContourV2aTask(V2aTask):
    def extractors(self) -> Sequence[Extractor]:
        return [self.context.codes("accompaniment"), extractors.contour(), extractors.chart()]

    def conditions(self, crop: Crop, rng: np.random.Generator, augment: Augmentation) -> Frames:
        frames = crop.frames
        if rng.random() < augment.drop_beats:
            frames["role"] *= 0
        if rng.random() < augment.drop_chords:
            frames["chord"] *= 0
        if augment.vocal:  # people sing less evenly than the corpus does, and some intros are long
            present = rng.random() >= 0.1
            frames["midi"] += (frames["midi"] > 0) * rng.normal(0, rng.uniform(0, 0.3), len(frames["midi"]))
            frames["midi"] *= present
            frames["energy"] *= present * rng.uniform(0.7, 1.15)
        return super().conditions(crop, rng, augment)
