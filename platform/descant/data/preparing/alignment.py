"""Aligning lyrics to a vocal: every word's phonemes in time, and how well each line fits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise

import numpy as np
import torch
from numpy.typing import NDArray

from descant.audio.files import Samples
from descant.audio.spectra import log_mel
from descant.data.preparing.letters import Heard, LetterAligner, Span
from descant.data.preparing.lyrics import Line
from descant.data.preparing.sounds import Spoken, sound_out
from descant.data.preparing.viterbi import State, best_path
from descant.data.recording import SetAside
from descant.models.aligner import Aligner
from descant.runtime.timing import FRAME_RATE
from descant.score.language.phonemes import SONORANTS, is_vowel, unstressed
from descant.score.plan import Segment

_SLACK_S = 0.5
"""How far a line may stray from the times that its file gives."""
_LEAD, _LAG = 10, 2
"""How many frames before, and after, its first letter is heard a word may start."""
_OTHER_SINGING = 4.0
"""The cost of a frame between lines that is not silent."""
_WORST_FRAME = 10.0
_KIND_WEIGHT = 0.12
"""How much it counts which sound of a kind a frame is, beside which kind."""
_MOST_LETTER_SURPRISE, _MOST_PHONEME_SURPRISE = 2.8, 3.4


@dataclass(frozen=True)
class TimedWord:
    text: str
    phonemes: tuple[Segment, ...]


@dataclass(frozen=True)
class TimedLine:
    words: tuple[TimedWord, ...]
    misfit: float = 0
    """Over 1, the line is taken to be badly aligned."""

    @property
    def start_s(self) -> float:
        return self.words[0].phonemes[0].start_s

    @property
    def end_s(self) -> float:
        return self.words[-1].phonemes[-1].end_s


def align(
    vocal: Samples,
    rate: int,
    lines: Sequence[Line],
    language: str,
    model: Aligner,
    letters: Callable[[], LetterAligner],
) -> list[TimedLine]:
    """In English the words are found by their letters first, and the phoneme model then works within each word."""
    sounded = [(words, line) for line in lines if (words := sound_out(line.text, language))]
    if not sounded:
        return []
    spans = [(FRAME_RATE * (line.start_s - _SLACK_S), FRAME_RATE * (line.end_s + _SLACK_S)) for _, line in sounded]
    said = [words for words, _ in sounded]
    if language != "en" or not all(word.text.isascii() for word in chain(*said)):
        return _align_phonemes(
            vocal, rate, said, [s for s, words in zip(spans, said, strict=True) for _ in words], model
        )
    heard = letters().align(vocal, rate, [[word.text for word in words] for words in said], spans)
    timed = _align_phonemes(vocal, rate, said, _word_spans(heard), model, anchored=True)
    surprises = iter(word.surprise for word in heard)
    means = [float(np.mean(list(islice(surprises, len(line.words))))) for line in timed]
    return [TimedLine(t.words, min(t.misfit, m / _MOST_LETTER_SURPRISE)) for t, m in zip(timed, means, strict=True)]


def _word_spans(heard: list[Heard]) -> list[Span]:
    ends = [*(after.first + _LAG for _, after in pairwise(heard)), np.inf]
    return [(word.first - _LEAD, end) for word, end in zip(heard, ends, strict=True)]


def _align_phonemes(
    vocal: Samples, rate: int, lines: list[list[Spoken]], spans: list[Span], model: Aligner, anchored: bool = False
) -> list[TimedLine]:
    """`spans` has one for each word. Where they are `anchored` on letters, a rest must end as the next word's does."""
    ids = {name: index for index, name in enumerate(model.config.phonemes)}
    names = {unstressed(phoneme) for word in chain(*lines) for phoneme in word.phonemes}
    if unknown := sorted(names - ids.keys()):
        raise SetAside(f"the aligner has not learnt the phonemes {' '.join(unknown)}; give another --aligner")
    with torch.inference_mode():
        scores = model.scores(log_mel(vocal, rate), names).clamp(min=-_WORST_FRAME).cpu().numpy()
    scores = np.concatenate([scores, np.maximum(scores[:, :1], -_OTHER_SINGING)], axis=1)

    states, places, remaining = [], [], iter(spans)
    for line in lines:
        for place, word in enumerate(line):
            span = next(remaining)
            states.append(State(0 if place else len(ids), True, 0, span[0] + _LEAD + _LAG if anchored else np.inf))
            for phoneme in word.phonemes:
                copies = [State(ids[unstressed(phoneme)], False, *span)] * (1 + is_vowel(phoneme))
                places.append((len(states), len(states) + len(copies)))
                states += copies
    path = best_path(_forgiving(scores, model.config.phonemes), [*states, State(len(ids), True)])
    symbols = np.array([*(state.symbol for state in states), len(ids)])
    surprises, frames = -scores[np.arange(len(path)), symbols[path]], iter(np.searchsorted(path, places).tolist())

    timed = []
    for line in lines:
        words, means = [], []
        for word in line:
            edges = list(islice(frames, len(word.phonemes)))
            means += [surprises[start:end].mean() for start, end in edges]
            times_s = (np.array(edges) - 0.5).clip(min=0) / FRAME_RATE
            segments = (Segment(name, *pair) for name, pair in zip(word.phonemes, times_s.tolist(), strict=True))
            words.append(TimedWord(word.text, tuple(segments)))
        timed.append(TimedLine(tuple(words), float(np.mean(means)) / _MOST_PHONEME_SURPRISE))
    return timed


def _forgiving(scores: NDArray[np.float32], names: Sequence[str]) -> NDArray[np.float32]:
    """In a new voice the model mistakes one vowel for another far more than a vowel for a hiss."""
    kinds = np.array([0, *(1 if is_vowel(name) else 2 + (name in SONORANTS) for name in names[1:]), 0])
    forgiven = scores.copy()
    for alike in (kinds == kind for kind in (1, 2, 3) if kind in kinds):
        best = scores[:, alike].max(1, keepdims=True)
        forgiven[:, alike] = best + _KIND_WEIGHT * (scores[:, alike] - best)
    return forgiven


def from_labels(phonemes: Sequence[Segment]) -> list[TimedLine]:
    """Phonemes that are already timed, as one word and line between each two pauses."""
    breaks = [0, *(at for at, (a, b) in enumerate(pairwise(phonemes), 1) if b.start_s - a.end_s > 1e-3), len(phonemes)]
    return [TimedLine((TimedWord("", tuple(phonemes[start:end])),)) for start, end in pairwise(breaks)]
