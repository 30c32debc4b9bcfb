"""Top-k sampling with classifier-free guidance, where each row has its own settings and noise."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from descant.models.token_model import Sampling

Rows = Tensor | slice


@dataclass(frozen=True)
class Sampler:
    """Picks one frame's codes, with no branch on any value, so that the host never waits for the device."""

    lead: Rows
    """For each draw, the row that has the guided input, and below, the row that lacks it. They may be the same."""
    plain: Rows
    draw: Rows
    """For each row, the draw that it takes."""
    guidance: Tensor
    focus: Tensor
    noise: Tensor
    """[K, draws, top k], from `draw_noise`."""

    def guide(self, features: Tensor) -> Tensor:
        return features[self.plain].lerp(features[self.lead], self.guidance[..., None])[self.draw]

    def choose(self, book: int, logits: Tensor) -> Tensor:
        scores, codes = logits[self.lead].float().topk(self.noise.shape[-1])
        # Guidance reorders the likeliest codes only; it can't promote one that the model rules out.
        scores = logits[self.plain].gather(1, codes).float().lerp(scores, self.guidance)
        return codes.gather(1, (scores + self.noise[book]).argmax(-1, keepdim=True))[self.draw, 0]


def draw_noise(rng: np.random.Generator, sampling: Sampling, n_frames: int, sizes: tuple[int, ...]) -> Tensor:
    """[T, K, top k]: what makes an argmax into a draw at the temperature. It is the same however frames are cut."""
    uniform = rng.random((n_frames, len(sizes), min(sampling.top_k, *sizes)), dtype=np.float32)
    return -sampling.temperature * (-torch.from_numpy(uniform).clamp(min=1e-30).log()).log()
