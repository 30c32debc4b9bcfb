"""The singing stage: a score is cut into phrases at its rests, and the phrases are sung side by side."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from descant.inference.decoding.engine import CHUNK_FRAMES, Engine, Stream
from descant.models.codec import Codec
from descant.models.model_set import Singer
from descant.models.svs import SingerTables
from descant.runtime.errors import DescantError
from descant.runtime.timing import FRAME_RATE, count_frames
from descant.score.adjust import within_range
from descant.score.frames import plan_frames
from descant.score.language.identify import LANGUAGE_NAMES
from descant.score.language.labelling import unsung_language
from descant.score.model import Note, Score
from descant.score.plan import Segment, plan_phonemes

PHRASES_PER_BATCH = 4
_SHORTEST_REST_S = 0.15
_MARGIN_S = 0.36
"""Room for a breath."""

log = logging.getLogger(__name__)


def singer_index(config: SingerTables, singer: str | None, notes: Sequence[Note]) -> int:
    """With no `singer`, the first of those who know the language of the most notes."""
    singers = config.singers
    if singer is not None and singer not in singers:
        raise DescantError(f"This model set has no singer '{singer}'. Choose from: {', '.join(singers)}.")
    if singer is not None:
        return singers.index(singer)
    return max(range(len(singers)), key=lambda at: sum(n.language in config.languages_of(at) for n in notes))


def fit_to_singer(config: SingerTables, score: Score, singer: int) -> Score:
    """`score` in the singer's octave, if the singer has its languages."""
    if unsung := unsung_language(score, config.languages):
        known = " and ".join(LANGUAGE_NAMES.get(code, code) for code in config.languages)
        raise DescantError(
            f"The lyrics have {unsung}, and this model set sings only {known}. Give other --models or --lyrics; "
            "if the words are English, add --language en."
        )
    if foreign := unsung_language(score, config.languages_of(singer)):
        name = config.singers[singer]
        log.warning("The lyrics have %s, which %s did not learn. It may come in another's voice.", foreign, name)
    return within_range(score, *config.ranges[singer])


def sing_codes(engine: Engine, codec: Codec, score: Score, singer: int, seed: int, n_frames: int) -> Iterator[Tensor]:
    """The vocal's codes, [K, T], in chunks that add up to `n_frames`."""
    assert isinstance(engine.model, Singer)
    plan = plan_phonemes(score.notes)
    frames = plan_frames(score.notes, plan, engine.model.config.phonemes, n_frames)
    silence = codec.encode(np.zeros(codec.sample_rate // 10, dtype=np.float32), codec.sample_rate)[:, 2:3].cpu()
    phrases = cut_phrases(plan, n_frames)

    def start(at: int) -> Stream:
        inputs = {name: torch.from_numpy(values[phrases[at]]) for name, values in frames.items()}
        sizes = CHUNK_FRAMES[-1:] if at else CHUNK_FRAMES[2:]
        return engine.stream([inputs], {"singer": torch.tensor([singer])}, (seed, 1, at), sizes=sizes).start()

    def sing() -> Iterator[Tensor]:
        streams, done = deque(map(start, range(min(PHRASES_PER_BATCH, len(phrases))))), 0
        for at, phrase in enumerate(phrases):
            rest = silence.expand(-1, phrase.start - done)
            for codes in streams.popleft():
                yield torch.cat([rest, codes], dim=-1)
                rest = rest[:, :0]
            done = phrase.stop - rest.shape[-1]
            streams.extend(map(start, range(at + PHRASES_PER_BATCH, len(phrases))[:1]))
        yield silence.expand(-1, n_frames - done)

    return sing()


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
