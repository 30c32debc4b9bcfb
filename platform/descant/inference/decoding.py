"""Decoding codes from SVS or V2A: KV caches at both scales, top-k sampling and classifier-free guidance."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from descant.models.multiscale import DecodingState
from descant.models.token_model import Inputs, Sampling, TokenModel

CHUNK_FRAMES = 500


@torch.inference_mode()
def decode(model: TokenModel, frames: Inputs, rows: Inputs, seeds: Sequence[Sequence[int]]) -> Iterator[Tensor]:
    """Codes [B, K, T] in chunks, for inputs per frame [B, T, ...] and per row [B, ...].

    Each row draws from its own seed. Memory and cost per frame don't grow with T: the attention window slides.
    """
    decoder = _Decoder(model, frames, rows, seeds)
    for codes in decoder.after_prefixes() if model.backbone.prefix else decoder.aligned():
        yield codes[: len(seeds)].cpu()


class _Decoder:
    def __init__(self, model: TokenModel, frames: Inputs, rows: Inputs, seeds: Sequence[Sequence[int]]) -> None:
        self.model, self.backbone, self.sampling = model, model.backbone, model.sampling
        self.device, self.n_frames = self.backbone.offsets.device, next(iter(frames.values())).shape[1]
        # Guidance runs a second copy of each row, without the guided input, in the same batch.
        copies = 1 if self.sampling.guidance == 1 else 2
        self.guided = torch.arange(copies * len(seeds), device=self.device) < len(seeds)
        self.frames, self.rows = (
            {name: torch.cat([x] * copies).to(self.device) for name, x in part.items()} for part in (frames, rows)
        )
        self.generators = [np.random.default_rng(seed) for seed in seeds]

    def aligned(self) -> Iterator[Tensor]:
        state = self.backbone.start(len(self.guided))
        for start in range(0, self.n_frames, CHUNK_FRAMES):
            stop = min(start + CHUNK_FRAMES, self.n_frames)
            if self.sampling.history_books:
                yield self._step_through(self._condition(start, stop), state)
            else:
                # With no history shown, a chunk takes one pass, with the earlier frames that it attends to.
                condition = self._condition(max(0, start - self.backbone.reach), stop)
                sampler = Sampler(self.sampling, self._gumbels(stop - start).permute(1, 2, 0, 3).flatten(1, 2))
                yield self.backbone.sweep(condition, stop - start, sampler)

    def after_prefixes(self) -> Iterator[Tensor]:
        """A prefix covers one window. Each later window begins with the last quarter of the one before."""
        window, heading = self.backbone.window, self.model.heading(self.rows, self.guided)
        carried = torch.zeros(len(self.guided), len(self.backbone.codebooks), 0, dtype=torch.long, device=self.device)
        done = 0
        while done < self.n_frames:
            start = done - carried.shape[-1]
            done = min(start + window, self.n_frames)
            condition = self._condition(start, done)
            state = self.backbone.prefill(condition, heading, carried, self.sampling.history_books)
            yield (codes := self._step_through(condition[:, carried.shape[-1] :], state))
            carried = codes[..., codes.shape[-1] - window // 4 :]

    def _condition(self, start: int, stop: int) -> Tensor:
        first = max(0, start - self.model.reach)
        window = {name: x[:, first : stop + self.model.reach] for name, x in self.frames.items()}
        return self.model.condition(window, self.rows, self.guided)[:, start - first : stop - first]

    def _step_through(self, condition: Tensor, state: DecodingState) -> Tensor:
        steps = zip(condition.split(1, dim=1), self._gumbels(condition.shape[1]), strict=True)
        return torch.stack([self.backbone.step(frame, state, Sampler(self.sampling, g)) for frame, g in steps], dim=-1)

    def _gumbels(self, n_frames: int) -> Tensor:
        """[T, K, B, top_k]"""
        sizes = self.backbone.codebooks.sizes
        draws = [each.gumbel(size=(n_frames, len(sizes), min(self.sampling.top_k, *sizes))) for each in self.generators]
        return torch.from_numpy(np.stack(draws, axis=2)).float().to(self.device)


class Sampler:
    """Picks one frame's codes. With guidance, the second half of the batch is the rows without the guided input."""

    def __init__(self, sampling: Sampling, gumbels: Tensor) -> None:
        """`gumbels`, [K, B, top_k], makes an argmax into a draw."""
        self.sampling, self.gumbels = sampling, gumbels
        self.focus, self.history_books = sampling.focus, sampling.history_books

    def guide(self, features: Tensor) -> Tensor:
        if self.sampling.guidance == 1:
            return features
        guided, plain = features.chunk(2)
        return plain.lerp(guided, self.sampling.guidance).repeat(2, 1, 1)

    def choose(self, book: int, logits: Tensor) -> Tensor:
        _, rows, top_k = self.gumbels.shape
        scores, codes = logits[:rows].topk(top_k)
        if len(logits) > rows:
            # Guidance reorders the likeliest codes only; it can't promote one that the model rules out.
            scores = logits[rows:].gather(1, codes).lerp(scores, self.sampling.guidance)
        winners = torch.add(scores, self.gumbels[book], alpha=self.sampling.temperature).argmax(-1, keepdim=True)
        return codes.gather(1, winners).flatten().repeat(len(logits) // rows)
