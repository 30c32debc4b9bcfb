"""The codec interface, and feature codecs: residual vector quantisation of features that are computed, not learnt."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import ClassVar, Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from descant.audio.accompaniment_features import BAND_COUNT, HARMONY_SIZE, SEMITONES, analyse_accompaniment
from descant.audio.files import Samples, resample
from descant.audio.vocal_features import ENVELOPE_SIZE, PITCH_SIZE, analyse_vocal, pitch_vectors
from descant.models.codebooks import Codebooks
from descant.runtime.config import Config
from descant.runtime.timing import FRAME_RATE

PITCH_CODES = torch.cat([torch.zeros(1), torch.arange(33, 96, 1 / 8)])
"""The MIDI pitch of each code in the vocal codec's first book, with 0 for unvoiced."""


class CodecConfig(Config):
    kind: Literal["feature"] = "feature"
    sample_rate: int = Field(24000, ge=16000, le=48000, multiple_of=4 * FRAME_RATE)
    spans: tuple[str, ...] = Field(min_length=1)
    """The part of the features that each learnt book quantises. A repeated part is refined."""
    size: PositiveInt
    """The number of codes in each learnt book."""


class Codec(nn.Module, ABC):
    sample_rate: int

    @abstractmethod
    def encode(self, samples: Samples, sample_rate: int) -> Tensor:
        """Audio to codes, [K, T]."""

    @abstractmethod
    def codebooks(self) -> Codebooks: ...


class FeatureCodec(Codec):
    SPANS: ClassVar[dict[str, slice]]
    WIDTH: ClassVar[int]
    _analyse: Callable[[Samples, int], Tensor]

    def __init__(self, config: CodecConfig) -> None:
        super().__init__()
        if unknown := set(config.spans) - self.SPANS.keys():
            raise ValueError(f"spans may be {', '.join(self.SPANS)}, not {', '.join(sorted(unknown))}")
        self.config, self.sample_rate = config, config.sample_rate
        self.spans = [self.SPANS[name] for name in config.spans]
        self.books = nn.ParameterList(torch.zeros(config.size, span.stop - span.start) for span in self.spans)

    def analyse(self, samples: Samples, sample_rate: int) -> Tensor:
        """Audio to features, [T, WIDTH]."""
        return self._analyse(resample(samples, sample_rate, self.sample_rate), self.sample_rate)

    def levels(self) -> Iterator[tuple[slice, Tensor]]:
        """Every book in order, with the span that it quantises."""
        yield from zip(self.spans, self.books, strict=True)

    def codebooks(self) -> Codebooks:
        return Codebooks([self._widen(book, span) for span, book in self.levels()])

    @torch.no_grad()
    def encode(self, samples: Samples, sample_rate: int) -> Tensor:
        return self(self.analyse(samples, sample_rate).to(self.books[0].device))[0]

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """[N, WIDTH] to codes [K, N], and each book's mean squared error [K]."""
        codes, errors = [], []
        with torch.autocast(features.device.type, enabled=False):
            residual = features.float()
            for span, book in self.levels():
                codes.append(nearest(residual[:, span], book.detach()))
                chosen = F.embedding(codes[-1], book)
                errors.append(F.mse_loss(chosen, residual[:, span]))
                residual = residual - self._widen(chosen.detach(), span)
        return torch.stack(codes), torch.stack(errors)

    def _widen(self, vectors: Tensor, span: slice) -> Tensor:
        return F.pad(vectors, (span.start, self.WIDTH - span.stop))


class VocalCodec(FeatureCodec):
    """The first book is fixed, and holds the pitch in eighths of a semitone."""

    WIDTH = PITCH_SIZE + ENVELOPE_SIZE
    SPANS: ClassVar = {"envelope": slice(PITCH_SIZE, WIDTH)}
    _analyse = staticmethod(analyse_vocal)
    pitches: Tensor

    def __init__(self, config: CodecConfig) -> None:
        super().__init__(config)
        self.register_buffer("pitches", pitch_vectors(PITCH_CODES.to(self.books[0])), persistent=False)

    def levels(self) -> Iterator[tuple[slice, Tensor]]:
        yield slice(0, PITCH_SIZE), self.pitches
        yield from super().levels()


class AccompanimentCodec(FeatureCodec):
    WIDTH = HARMONY_SIZE + len(SEMITONES) + BAND_COUNT
    SPANS: ClassVar = {"harmony": slice(0, HARMONY_SIZE), "sound": slice(HARMONY_SIZE, WIDTH)}
    _analyse = staticmethod(analyse_accompaniment)


def nearest(points: Tensor, book: Tensor) -> Tensor:
    """For each of [N, D] points, the index of the nearest of [size, D] vectors."""
    half_norms = book.square().sum(-1) / 2
    return torch.cat([torch.addmm(half_norms, block, book.T, alpha=-1).argmin(-1) for block in points.split(1024)])
