"""A VAE's posterior."""

from typing import NamedTuple, Self

from torch import Tensor


class Gaussian(NamedTuple):
    mean: Tensor
    log_variance: Tensor

    @classmethod
    def of(cls, halves: Tensor) -> Self:
        mean, log_variance = halves.float().chunk(2, dim=-1)
        return cls(mean, log_variance.clamp(-12, 4))

    def sample(self, noise: Tensor) -> Tensor:
        return self.mean + noise * (self.log_variance / 2).exp()

    def divergence(self) -> Tensor:
        """From the standard normal, in nats."""
        return (self.mean.square() + self.log_variance.exp() - self.log_variance - 1).sum(-1) / 2

    def active_units(self) -> int:
        """How many dimensions differ from one input to the next. A collapsed latent has none."""
        return int((self.mean.flatten(0, -2).var(0, correction=0) > 0.01).sum())
