"""Writing lines to a brief: many are drawn, and the best that are new are kept."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from descant.inference.line_sampler import LONGEST_WORD, LineSampler, Plans
from descant.models.bundle import Bundle
from descant.models.gaussian import Gaussian
from descant.models.line_filter import LineFilter
from descant.models.lyric_vae import FIRST_WORD, MAX_LINE_WORDS, MAX_SYLLABLES, NOTHING, UNKNOWN, LyricVae
from descant.models.model_set import load_models
from descant.models.spectrogram_vae import SpectrogramVae
from descant.runtime.errors import DescantError
from descant.score.language.verse import (
    COMMA,
    can_end,
    count_syllables,
    is_weak,
    join_line,
    line_key,
    rhyme,
    split_line,
    with_articles,
)

_USUAL_SYLLABLES = torch.tensor([6, 7, 7, 8, 8, 8, 9, 10])
_TEMPERATURES = (0.7, 0.8, 1.0, 1.3, 2.0)
"""Of each round. A later one is needed only when the brief leaves few lines."""
_DRAWS_PER_LINE, _LEAST_DRAWS, _ROWS_AT_ONCE = 3, 192, 384
_LATENT_SPREAD = 0.6
_LIKENESS_MERIT, _ECHO_COST = 1.0, 1.0


@dataclass(frozen=True)
class Brief:
    clips: Tensor
    """[clips, latent]. Each line is written for one of them."""
    syllables: int | None = None
    accents: Sequence[float] = ()
    """How strong each syllable's beat is, from -1 to 1."""
    rhyme: str | None = None
    word: str | None = None
    like: str | None = None


class Lyricist:
    def __init__(self, listener: SpectrogramVae, writer: LyricVae) -> None:
        self.listener, self.writer = listener, writer
        self.sampler, self.copies = LineSampler(writer), LineFilter(writer.config.seen)

    @classmethod
    def load(cls, bundles: dict[str, Bundle]) -> "Lyricist":
        models: dict[str, Any] = load_models(bundles)
        return cls(models["spectrogram-vae"], models["lyric-vae"])

    @torch.inference_mode()
    def write(self, briefs: Sequence[Brief], count: int, generator: torch.Generator, used: set[str]) -> list[list[str]]:
        """For each brief, up to `count` lines, best first. None is a training line or in `used`, which they join."""
        used.update(line_key(split_line(brief.like)) for brief in briefs if brief.like)
        return [self._write(brief, count, generator, used) for brief in briefs]

    def rhymes(self, word: str) -> Tensor:
        """The ids of the words that could end a line that rhymes with `word`."""
        return torch.tensor([at for at, each in self._rhymes.get(rhyme(word), ()) if each != word], dtype=torch.long)

    @cached_property
    def _rhymes(self) -> dict[tuple[str, ...], list[tuple[int, str]]]:
        groups: dict[tuple[str, ...], list[tuple[int, str]]] = {}
        for word, at in self.writer.word_ids.items():
            if can_end(word) and rhyme(word):
                groups.setdefault(rhyme(word), []).append((at, word))
        return groups

    def _write(self, brief: Brief, count: int, generator: torch.Generator, used: set[str]) -> list[str]:
        found: dict[str, tuple[float, list[str]]] = {}
        n_draws = max(_LEAST_DRAWS, _DRAWS_PER_LINE * count) * (4 if brief.word or brief.rhyme or brief.like else 1)
        for temperature in _TEMPERATURES:
            for words, merit in self._draw(brief, n_draws, temperature, generator):
                if (key := line_key(words)) not in used:
                    found[key] = max(found.get(key, (merit, words)), (merit, words))
            if len(found) >= count:
                break
        best = _varied({key: merit for key, (merit, _) in found.items()}, count)
        used.update(best)
        names = {word.lower(): word for word in re.findall(r"\w+", brief.word or "") if word.istitle()}
        return [join_line(names.get(word, word) for word in found[key][1]) for key in best]

    def _draw(
        self, brief: Brief, n_draws: int, temperature: float, generator: torch.Generator
    ) -> Iterator[tuple[list[str], float]]:
        required = split_line(brief.word or "")
        names = ["", "".join(required), *self.writer.config.words]
        for first in range(0, n_draws, _ROWS_AT_ONCE):
            plans = self._plan(brief, min(_ROWS_AT_ONCE, n_draws - first), generator)
            if not len(plans.syllables):
                continue
            ids, merits = self.sampler.draw(plans, temperature, generator)
            if brief.like:
                merits += _LIKENESS_MERIT * self._likeness(brief.like, ids, plans.clips)
            lines = [with_articles([names[at] for at in row if at]) for row in ids.tolist()]
            copied = self.copies.holds(list(map(line_key, lines)))
            for words, merit, copy, length in zip(
                lines, merits.tolist(), copied, plans.syllables.tolist(), strict=True
            ):
                # A word or two is always a copy of something.
                if (not copy or length <= 2) and count_syllables(words) == length and can_end(words[-1]):
                    yield words, merit

    def _plan(self, brief: Brief, n_rows: int, generator: torch.Generator) -> Plans:
        def pick(values: Tensor, odds: Tensor | None = None) -> Tensor:
            odds = torch.ones(len(values)) if odds is None else odds
            return values[torch.multinomial(odds, n_rows, replacement=True, generator=generator)]

        clips, nothing = pick(brief.clips), torch.full((n_rows,), NOTHING)
        noise = torch.randn(n_rows, self.writer.config.latent, generator=generator)
        latents, awaited, ending = _LATENT_SPREAD * noise, nothing, nothing
        syllables = brief.syllables or pick(_USUAL_SYLLABLES)
        if brief.like:
            model_words = split_line(brief.like)
            latents = self._posterior(model_words, clips).sample(_LATENT_SPREAD * noise)
            syllables = brief.syllables or count_syllables(model_words)
            awaited = pick(torch.tensor([NOTHING, *self._notable(model_words) * 2]))
        owed = self.sampler.syllables[awaited]
        if brief.word:
            required = split_line(brief.word)
            awaited = nothing + (self.writer.ids_of(required)[0] if len(required) == 1 else UNKNOWN)
            owed = nothing + count_syllables(required)
        if brief.rhyme:
            rhymes = self.rhymes(split_line(brief.rhyme)[-1])
            ending = pick(rhymes, (0.6 * self.writer.bag(brief.clips).mean(0)[rhymes]).softmax(-1))
            awaited = awaited * (awaited != ending)
        owed = owed * (awaited != NOTHING)
        least = owed + self.sampler.syllables[ending]
        lengths = nothing + syllables if brief.syllables else torch.maximum(nothing + syllables, least + 1)
        accents = F.pad(torch.tensor(brief.accents), (0, MAX_SYLLABLES + LONGEST_WORD - len(brief.accents)))
        plans = Plans(
            clips, latents, lengths.clamp(max=MAX_SYLLABLES), accents.expand(n_rows, -1), awaited, owed, ending
        )
        return Plans(*(getattr(plans, field.name)[least <= plans.syllables] for field in fields(Plans)))

    def _posterior(self, words: list[str], clips: Tensor) -> Gaussian:
        return self.writer.encode(torch.tensor([self.writer.ids_of(words)]).expand(len(clips), -1), clips)

    def _likeness(self, line: str, ids: Tensor, clips: Tensor) -> Tensor:
        """In the latent space, and in the words that matter."""
        words = split_line(line)
        shared = torch.isin(ids, torch.tensor(self._notable(words), dtype=torch.long)).sum(1)
        return F.cosine_similarity(self._posterior(words, clips).mean, self.writer.encode(ids, clips).mean) + shared / 2

    def _notable(self, words: list[str]) -> list[int]:
        return [at for word in words if not is_weak(word) and (at := self.writer.word_ids.get(word))]

    def check(self, brief: Brief) -> None:
        """Stop if a brief, as a user gives it, can't be met."""
        if brief.syllables is not None and not 1 <= brief.syllables <= MAX_SYLLABLES:
            raise DescantError(f"--syllables must be from 1 to {MAX_SYLLABLES}, not {brief.syllables}.")
        for option, text in (("--word", brief.word), ("--rhyme", brief.rhyme), ("--like", brief.like)):
            if text is None:
                continue
            words = split_line(text) if len(text) <= 20 * MAX_LINE_WORDS else []
            if not 0 < count_syllables(words) <= MAX_SYLLABLES or len(words) > MAX_LINE_WORDS:
                raise DescantError(f"{option} must be words that can be sung, of at most {MAX_SYLLABLES} syllables.")
            if option != "--like" and " " in join_line(words):
                raise DescantError(f"{option} takes one word, not {text!r}.")
        if brief.like and max(self.writer.ids_of([w for w in split_line(brief.like) if w != COMMA])) < FIRST_WORD:
            raise DescantError(f"The lyric model knows no word of {brief.like!r}. Give --like a line in its language.")
        if brief.word and (needed := count_syllables(split_line(brief.word))) > (brief.syllables or MAX_SYLLABLES):
            raise DescantError(f"{brief.word!r} has {needed} syllables. Raise --syllables, or choose another --word.")
        if brief.rhyme and not len(self.rhymes(split_line(brief.rhyme)[-1])):
            raise DescantError(f"The lyric model knows no rhyme for {brief.rhyme!r}. Choose another --rhyme.")


def _varied(merits: dict[str, float], count: int) -> list[str]:
    """The best lines, where each is marked down for the pairs of words that it shares with better ones."""
    pairs = {key: set(pairwise(["", *key.split(), ""])) for key in merits}
    queue, used = [(-merit, key) for key, merit in merits.items()], Counter[tuple[str, str]]()
    heapq.heapify(queue)
    chosen: list[str] = []
    while queue and len(chosen) < count:
        key = heapq.heappop(queue)[1]
        cost = _ECHO_COST * sum(math.sqrt(used[pair]) for pair in pairs[key]) / len(pairs[key]) - merits[key]
        if queue and cost > queue[0][0]:  # costs only rise, so the others' are lower bounds
            heapq.heappush(queue, (cost, key))
        else:
            chosen.append(key)
            used.update(pairs[key])
    return chosen
