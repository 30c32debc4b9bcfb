"""The singing stage: a score is cut into phrases at its rests, and the phrases are sung side by side."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from descant.inference.decoding import decode
from descant.models.codec import Codec
from descant.models.model_set import Singer
from descant.runtime.errors import DescantError
from descant.runtime.timing import FRAME_RATE, count_frames
from descant.score.adjust import within_range
from descant.score.frames import plan_frames
from descant.score.language.identify import LANGUAGE_NAMES
from descant.score.language.labelling import unsung_language
from descant.score.model import Score
from descant.score.plan import Segment, plan_phonemes

PHRASES_PER_BATCH = 16
_SHORTEST_REST_S = 0.15
_MARGIN_S = 0.2


def singer_index(svs: Singer, singer: str | None) -> int:
    singers = svs.config.singers
    if singer is not None and singer not in singers:
        raise DescantError(f"This model set has no singer '{singer}'. Choose from: {', '.join(singers)}.")
    return 0 if singer is None else singers.index(singer)


def fit_to_singer(svs: Singer, score: Score, singer: int) -> Score:
    """`score` in the singer's octave, if the singer has its languages."""
    config = svs.config
    if unsung := unsung_language(score, config.languages):
        known = " and ".join(LANGUAGE_NAMES.get(code, code) for code in config.languages)
        raise DescantError(
            f"The lyrics have {unsung}, and this model set sings only {known}. Give other --models or --lyrics; "
            "if the words are English, add --language en."
        )
    return within_range(score, *config.ranges[singer])


def sing_codes(svs: Singer, codec: Codec, score: Score, singer: int, seed: int, n_frames: int) -> Iterator[Tensor]:
    """The vocal's codes, [K, T], in chunks that add up to `n_frames`."""
    plan = plan_phonemes(score.notes)
    frames = plan_frames(score.notes, plan, svs.config.phonemes, n_frames)
    phrases = cut_phrases(plan, n_frames)
    silence = codec.encode(np.zeros(codec.sample_rate // 10, dtype=np.float32), codec.sample_rate)[:, 2:3].cpu()
    done = 0
    for first in range(0, len(phrases), PHRASES_PER_BATCH):
        batch = phrases[first : first + PHRASES_PER_BATCH]
        inputs = {
            name: pad_sequence([torch.from_numpy(values[phrase]) for phrase in batch], batch_first=True)
            for name, values in frames.items()
        }
        seeds = [(seed, 1, first + row) for row in range(len(batch))]
        sung = torch.cat(list(decode(svs, inputs, {"singer": torch.full([len(batch)], singer)}, seeds)), dim=-1)
        for phrase, codes in zip(batch, sung, strict=True):
            yield torch.cat([silence.expand(-1, phrase.start - done), codes[:, : phrase.stop - phrase.start]], dim=-1)
            done = phrase.stop
    yield silence.expand(-1, n_frames - done)


def cut_phrases(plan: Sequence[Segment], n_frames: int) -> list[slice]:
    """The frames of each stretch between rests, with a margin that never reaches into a neighbour's."""
    edges_s = [max(0, plan[0].start_s - _MARGIN_S)]
    for before, after in pairwise(plan):
        if (rest_s := after.start_s - before.end_s) >= _SHORTEST_REST_S:
            margin_s = min(_MARGIN_S, rest_s / 2)
            edges_s += [before.end_s + margin_s, after.start_s - margin_s]
    edges_s.append(min(plan[-1].end_s + _MARGIN_S, n_frames / FRAME_RATE))
    edges = np.maximum.accumulate([count_frames(edge_s) for edge_s in edges_s]).tolist()
    return [slice(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]
