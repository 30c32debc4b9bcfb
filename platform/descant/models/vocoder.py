"""The vocoder interface: codes in, audio out, whole or in chunks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

import torch
from torch import Tensor, nn

from descant.models.codec import Codec
from descant.runtime.devices import computing_in
from descant.runtime.timing import FRAME_RATE

_LONGEST_CHUNK = 500


class Vocoder(nn.Module, ABC):
    def __init__(self, codec: Codec, reach: int) -> None:
        """A sample depends on `reach` frames on each side of its own."""
        super().__init__()
        self.sample_rate, self.n_books, self.reach = codec.sample_rate, len(codec.codebooks()), reach
        self.hop = self.sample_rate // FRAME_RATE

    @abstractmethod
    def forward(self, codes: Tensor, first_frame: int = 0, phase: Tensor | float = 0.0) -> Tensor:
        """Codes [B, K, T] to audio [B, T * hop]."""

    def phase_after(self, codes: Tensor, n_frames: int, phase: Tensor | float) -> Tensor | float:
        """The state that a synthesiser carries from one window to the next, `n_frames` into `codes`."""
        return phase

    @torch.inference_mode()
    def stream(self, chunks: Iterable[Tensor], dtype: torch.dtype = torch.float32) -> Iterator[Tensor]:
        """Chunks of codes [K, T] to chunks of audio that join up to one `forward` over them all."""
        held = torch.zeros(1, self.n_books, 0, dtype=torch.long, device=next(self.parameters()).device)
        first_frame = done = 0
        phase: Tensor | float = 0.0

        def play() -> Tensor:
            with computing_in(dtype, held.device):
                return self(held, first_frame, phase)[0]

        for chunk in (piece for each in chunks for piece in each.split(_LONGEST_CHUNK, dim=-1)):
            held = torch.cat([held, chunk[None].to(held)], dim=-1)
            if (ready := held.shape[-1] - self.reach) > done:
                yield play()[done * self.hop : ready * self.hop]
                dropped = max(0, ready - self.reach)
                phase = self.phase_after(held, dropped, phase)
                held, first_frame, done = held[..., dropped:], first_frame + dropped, ready - dropped
        if held.shape[-1] > done:
            yield play()[done * self.hop :]
