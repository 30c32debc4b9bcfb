"""Drawing many lines at once from the lyric VAE, each to its own plan."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from descant.models.lyric_vae import FIRST_WORD, MAX_LINE_WORDS, MAX_SYLLABLES, NOTHING, UNKNOWN, Guides, LyricVae
from descant.score.language.verse import COMMA, is_weak, stresses

LONGEST_WORD = 6
"""In syllables."""
_BARRED = -1e4
_LEAST_ODDS = 0.02
"""A word this much less likely than the likeliest is never drawn."""
_MOOD_PULL, _STRESS_PULL = 0.6, 0.9
_RARITY_FORGIVEN, _MOOD_MERIT, _STRESS_MERIT = 0.6, 0.5, 1.0


@dataclass(frozen=True)
class Plans:
    """One row for each line."""

    clips: Tensor
    latents: Tensor
    syllables: Tensor
    accents: Tensor
    """[rows, MAX_SYLLABLES + LONGEST_WORD]: how strong each syllable's beat is, from -1 to 1."""
    awaited: Tensor
    awaited_syllables: Tensor
    ending: Tensor


class LineSampler:
    def __init__(self, model: LyricVae) -> None:
        self.model = model
        words = model.config.words
        patterns = [(), (), *map(stresses, words)]
        self.syllables = torch.tensor(list(map(len, patterns)))
        self.stress = torch.tensor([(*pattern, *[0.0] * LONGEST_WORD)[:LONGEST_WORD] for pattern in patterns])
        self.repeatable = torch.tensor([True] * FIRST_WORD + list(map(is_weak, words)))
        self.comma = model.word_ids.get(COMMA, NOTHING)
        self.usable = (self.syllables > 0) & (self.syllables <= LONGEST_WORD)
        self.usable[self.comma] = self.comma != NOTHING
        fits = (self.syllables <= torch.arange(MAX_SYLLABLES + 1)[:, None]) & self.usable
        self.bars = torch.where(fits, 0, _BARRED)
        """For each number of syllables to spare, what keeps out the words that don't fit."""
        self.commonness = model.bag().log_softmax(-1)

    def draw(self, plans: Plans, temperature: float, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Padded word ids, and each line's merit: how fluent it is, how near the clip's mood, and how well it scans."""
        model, n_rows = self.model, len(plans.syllables)
        kinds, kind = plans.clips.unique(dim=0, return_inverse=True)
        moods = model.bag(kinds).log_softmax(-1) - self.commonness
        pulls = _MOOD_PULL * moods.clamp(max=1.5)
        lines, merits = torch.full((n_rows, MAX_LINE_WORDS + 1), NOTHING), torch.zeros(n_rows)
        rows, left, awaited, state = torch.arange(n_rows), plans.syllables, plans.awaited, None
        scanned, fluency = bool(plans.accents.any()), torch.zeros(n_rows)
        for step in range(MAX_LINE_WORDS):
            before, ending, at = lines[rows, step], plans.ending[rows], torch.arange(len(rows))
            guides = Guides(left[:, None], awaited[:, None], ending[:, None], torch.ones(len(rows), 1))
            decoded, state = model.decode(before[:, None], guides, plans.latents[rows], plans.clips[rows], state)
            likely = model.logits(decoded[:, 0]).float().log_softmax(-1)

            owed = plans.awaited_syllables[rows] * (awaited != NOTHING)
            room = left - owed - self.syllables[ending]
            logits = self.bars[room].add_(likely).add_(pulls if len(kinds) == 1 else pulls[kind[rows]])
            beats = plans.accents[rows].gather(1, (plans.syllables[rows] - left)[:, None] + torch.arange(LONGEST_WORD))
            if scanned:
                logits += _STRESS_PULL * beats @ self.stress.T
            said = lines[rows, : step + 1]
            logits.scatter_(1, said * ~self.repeatable[said], _BARRED)
            logits[at, before] = _BARRED
            logits[(before == NOTHING) | (step + left >= MAX_LINE_WORDS), self.comma] = _BARRED
            logits[at, ending] = torch.where((room == 0) & (awaited == NOTHING), likely[at, ending], _BARRED)
            logits[at, awaited] = likely[at, awaited]
            logits[:, NOTHING] = -torch.inf

            words = _choose(logits, temperature, generator)
            lines[rows, step + 1] = words
            fluency[rows] += likely[at, words]
            merits[rows] += (
                _MOOD_MERIT * moods[kind[rows], words]
                - _RARITY_FORGIVEN * self.commonness[words]
                + _STRESS_MERIT * (beats * self.stress[words]).sum(-1)
            )
            left = left - torch.where(words == awaited, owed, self.syllables[words])
            awaited = awaited * (words != awaited)
            if not (going := left > 0).any():
                break
            rows, left, awaited, state = (
                rows[going],
                left[going],
                awaited[going],
                (state[0][:, going], state[1][:, going]),
            )
        ids = lines[:, 1 : step + 2]
        if plans.awaited.any() or plans.ending.any():
            fluency = self._unguided_fluency(ids, plans)
        return ids, (merits + fluency) / (ids.count_nonzero(1) + 1)

    def _unguided_fluency(self, ids: Tensor, plans: Plans) -> Tensor:
        """A decoder that is told of a word expects it, however badly it fits."""
        counts = torch.where(ids == UNKNOWN, plans.awaited_syllables[:, None], self.syllables[ids])
        left, nothing = counts.flip(1).cumsum(1).flip(1).clamp(max=MAX_SYLLABLES), torch.full_like(ids, NOTHING)
        guides, real = Guides(left, nothing, nothing, torch.ones(ids.shape)), ids != NOTHING
        decoded = self.model.decode(F.pad(ids, (1, -1), value=NOTHING), guides, plans.latents, plans.clips)[0]
        surprise = F.cross_entropy(self.model.logits(decoded[real]).float(), ids[real], reduction="none")
        return -torch.zeros(ids.shape).masked_scatter(real, surprise).sum(1)


def _choose(logits: Tensor, temperature: float, generator: torch.Generator) -> Tensor:
    odds = logits.sub_(logits.amax(-1, keepdim=True)).div_(temperature).clamp_(min=-20).exp_()
    totals = F.threshold(odds, _LEAST_ODDS, 0, inplace=True).cumsum_(-1)
    points = (1 - torch.rand(len(totals), 1, generator=generator)) * totals[:, -1:]
    return torch.searchsorted(totals, points)[:, 0]
