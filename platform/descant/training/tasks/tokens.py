"""What training SVS and V2A share."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from descant.data.manifest import Song
from descant.data.shards import Crop
from descant.inference.decoding.engine import Engine
from descant.models.token_model import Inputs, TokenModel
from descant.score.frames import Frames
from descant.training.settings import NO_AUGMENTATION, Augmentation, Settings
from descant.training.tasks.base import Batch, Losses, Preview, Task

_ESTIMATE_WEIGHTS = {"features": 40.0, "condition": 10.0}
_PREVIEW_FRAMES = 200


class TokenTask(Task):
    model: TokenModel

    @staticmethod
    def complete(settings: Settings[Any], songs: Sequence[Song]) -> Any:
        config = settings.model
        if config.conditioning == "aligned":
            return config
        return config.override([f"backbone.window={settings.train.frames}"])

    @abstractmethod
    def conditions(self, crop: Crop, rng: np.random.Generator, augment: Augmentation) -> Frames:
        """A crop's arrays as the model is to see them, with its inputs per row."""

    @abstractmethod
    def row_inputs(self, batch: Batch) -> Inputs: ...

    def frame_weights(self, batch: Batch) -> Tensor | float:
        return 1.0

    def count_tokens(self, n_frames: int) -> int:
        """As the paper counts: every position of the sequence is a patch of one token for each book."""
        backbone = self.model.backbone
        return len(backbone.codebooks) * (self.model.n_heading + n_frames * (1 + backbone.prefix))

    def example(self, crop: Crop, rng: np.random.Generator, augment: Augmentation) -> Frames:
        n_frames, n_books = crop.n_frames, len(self.model.backbone.codebooks)
        shown = np.full(n_frames, self.model.sampling.history_books if augment is NO_AUGMENTATION else n_books)
        if rng.random() < augment.hide_history:
            shown = rng.choice([0, 1, n_books], p=[0.65, 0.25, 0.1]) * (rng.random(n_frames) < rng.uniform(0.2, 1.2))
        every = 1 if augment is NO_AUGMENTATION else self.schedule.score_every
        return self.conditions(crop, rng, augment) | {
            "shown": shown,
            "scored": rng.choice(n_frames, max(1, n_frames // every), replace=False),
            "guided": np.array(rng.random() >= augment.drop_guided),
        }

    def losses(self, batch: Batch) -> Losses:
        codes, scored, guided = batch[f"{self.context.stem}_codes"].long(), batch["scored"], batch["guided"]
        model, rows = self.model, self.row_inputs(batch)
        condition, heading = model.condition(batch, rows, guided), model.heading(rows, guided)
        logits, estimates = model.backbone(condition, codes.mT, batch["shown"], scored, heading)
        targets = codes.take_along_dim(scored[..., None], dim=1)
        losses = {"codes": F.cross_entropy(logits.flatten(0, 2).float(), targets.flatten())}
        if estimates:
            features, weights = model.backbone.codebooks.add_up(codes.mT), self.frame_weights(batch)
            for name, estimate in estimates.items():
                errors = F.smooth_l1_loss(estimate, features, reduction="none", beta=0.1).mean(-1)
                losses[name] = _ESTIMATE_WEIGHTS[name] * (errors * weights).mean()
        return losses

    def preview(self, model: TokenModel) -> Preview:
        """Free-running output, whose faults the losses don't show, beside the real codes."""
        batch, vocoder = self.samples([0]), self.context.vocoder()
        frames = {name: x[:, :_PREVIEW_FRAMES] for name, x in batch.items() if x.shape[1:2] == batch["shown"].shape[1:]}
        stream = Engine(model, "fp32").stream([{k: x[0] for k, x in frames.items()}], self.row_inputs(batch), (0,))
        made = torch.cat(list(stream), dim=-1)[None].to(self.device)
        codes = {"made": made, "real": frames[f"{self.context.stem}_codes"].long().mT}
        books = self.context.parents[f"{self.context.stem}-codec"].codebooks()
        features = {name: books.add_up(each)[0] for name, each in codes.items()}
        figures = {"preview_feature_error": float((features["made"] - features["real"]).abs().mean())}
        if vocoder is None:
            return Preview(pictures=features, figures=figures)
        audio = {name: vocoder.to(self.device)(each)[0] for name, each in codes.items()}
        return Preview(audio, vocoder.sample_rate, figures=figures)
