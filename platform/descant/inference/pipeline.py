"""The stages of a song. Each is an iterator over the one before, in one process or across several."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from descant.audio.files import Samples
from descant.audio.mixing import balance, mute
from descant.audio.windows import resampled
from descant.inference.accompaniment import accompany_codes, listen
from descant.inference.loaded import LoadedSet
from descant.inference.plan import Plan
from descant.inference.song import SongStream, Stems
from descant.inference.vocal import sing_codes
from descant.models.vocoder import Vocoder
from descant.runtime.timing import FRAME_RATE
from descant.score.frames import Frames


class Voiced(NamedTuple):
    heard: Frames
    vocal: list[Samples]


class Played(NamedTuple):
    codes: Tensor
    vocal: list[Samples]
    """What was heard of the vocal since the last codes. It runs ahead of them."""


def perform(models: LoadedSet, plan: Plan) -> SongStream:
    """No model runs until the stream is read."""
    vocal = voice(models, plan, sing(models, plan, ()))
    return as_stream(plan, mix(models, plan, play(models, plan, vocal)))


def as_stream(plan: Plan, chunks: Iterable[Stems]) -> SongStream:
    return SongStream(chunks, plan.shape, plan.sample_rate, plan.lyrics, plan.bits)


def sing(models: LoadedSet, plan: Plan, _: Iterable[object]) -> Iterator[Tensor]:
    assert plan.score is not None
    n_frames = plan.shape[0] * FRAME_RATE // plan.sample_rate
    yield from sing_codes(models.singing, models.vocal_codec, plan.score, plan.singer, plan.seed, n_frames)


def voice(models: LoadedSet, plan: Plan, codes: Iterable[Tensor]) -> Iterator[Voiced]:
    """It listens for V2A, which is the slowest stage without that work."""
    passed: list[Samples] = []

    def passing() -> Iterator[Samples]:
        for chunk in vocode(models.vocal_vocoder, codes, models.dtype):
            passed.append(chunk)
            yield chunk

    for heard in listen(models.config("v2a"), models.vocal_codec, passing(), plan.sample_rate):
        yield Voiced(heard, _emptied(passed))


def play(models: LoadedSet, plan: Plan, voiced: Iterable[Voiced]) -> Iterator[Played]:
    """The plan of a recording never reads `voiced`."""
    passed: list[Samples] = []

    def passing() -> Iterator[Frames]:
        for each in voiced:
            passed.extend(each.vocal)
            yield each.heard

    heard = [plan.recording[1]] if plan.recording else passing()
    for codes in accompany_codes(models.playing, heard, plan.chart, plan.style, plan.seed):
        yield Played(codes, _emptied(passed))


def mix(models: LoadedSet, plan: Plan, played: Iterable[Played]) -> Iterator[Stems]:
    vocal, vocoder = deque([plan.recording[0]] if plan.recording else []), models.accompaniment_vocoder

    def codes() -> Iterator[Tensor]:
        for each in played:
            vocal.extend(each.vocal)
            yield each.codes

    audio, rate = vocode(vocoder, codes(), models.dtype), plan.sample_rate
    backing = mute(resampled(audio, vocoder.sample_rate * plan.speed, rate, plan.shape[0]), plan.tacets_s, rate)
    for chunk in balance((_beside(vocal, each) for each in backing if len(each)), rate):
        yield Stems(np.ascontiguousarray(chunk[..., 0]), np.ascontiguousarray(chunk[..., 1]))


def vocode(vocoder: Vocoder, codes: Iterable[Tensor], dtype: torch.dtype) -> Iterator[Samples]:
    return (chunk.cpu().numpy() for chunk in vocoder.stream(codes, dtype))


def _emptied(chunks: list[Samples]) -> list[Samples]:
    taken, chunks[:] = chunks.copy(), []
    return taken


def _beside(vocal: deque[Samples], backing: Samples) -> Samples:
    """The backing with as much of the vocal, which is used up."""
    pieces, missing = [], len(backing)
    while missing:
        pieces.append((piece := vocal.popleft())[:missing])
        if len(piece) > missing:
            vocal.appendleft(piece[missing:])
        missing -= len(pieces[-1])
    sung = np.concatenate(pieces)
    return np.stack([sung, np.broadcast_to(backing, sung.T.shape).T], axis=-1)
