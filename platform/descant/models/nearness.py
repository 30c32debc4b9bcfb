"""The backbone with logits that know which codes sound alike."""

import torch
from torch import Tensor, nn

from descant.models.codebooks import Codebooks
from descant.models.multiscale import BackboneConfig, MultiScaleTransformer


class NearnessTransformer(MultiScaleTransformer):
    """Each logit is a learnt score plus the code's nearness to an estimate of the frame's features.

    Nearness tells a small model which codes sound alike, which cross-entropy alone would take far longer to teach.
    """

    codebooks: Codebooks
    norms: Tensor

    def __init__(
        self, config: BackboneConfig, codebooks: Codebooks, condition_width: int, prefix: bool = False
    ) -> None:
        super().__init__(config, codebooks, condition_width, prefix)
        self.condition_out = None if prefix else nn.Linear(condition_width, codebooks.width)
        self.frame_out = nn.Linear(config.frames.width, codebooks.width)
        self.sharpness = nn.Linear(config.codes.width, 1)
        for head in (self.frame_out, self.sharpness):
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)
        self.register_buffer("norms", codebooks.vectors.square().sum(-1)[:, None], persistent=False)

    def _estimates(self, condition: Tensor, hidden: Tensor) -> dict[str, Tensor]:
        """`features` is the global transformer's estimate, and `condition` the one from the condition alone."""
        if self.condition_out is None:
            return {"features": self.frame_out(hidden).float()}
        from_condition = self.condition_out(condition).float()
        return {"features": from_condition + self.frame_out(hidden), "condition": from_condition}

    def _logits(self, local: Tensor, residual: Tensor | None, books: slice, focus: Tensor | int = 1) -> Tensor:
        assert residual is not None
        scores, sharpness = super()._logits(local, residual, books), self.sharpness(local).float().clamp(max=7).exp()
        with torch.autocast(local.device.type, enabled=False):
            nearness = torch.baddbmm(self.norms[books], residual, self.codebooks.vectors[books].mT, beta=-1, alpha=2)
            return torch.addcmul(scores, sharpness * focus, nearness)
