"""Choosing and grading the lines of poems and scores."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from descant.data.lyrics.labelling import surprisals
from descant.data.lyrics.plain import Plain
from descant.data.lyrics.slurs import has_slur
from descant.score.language.labelling import HAN
from descant.score.language.verse import count_syllables, join_line, line_key, split_line

_SYLLABLES = range(2, 17)
_STOP = re.compile(r"[,;:.!?—–-]\W*$")
_GOES_ON = frozenset("and as but for nor of or than that to which who whom whose yet".split())
"""A line that starts so, or ends with no stop, is a piece of a sentence, and has grade 0."""
_RARITY_FORGIVEN = 0.75
"""The share of its words' rarity that a line is not marked down for. At 0, the dullest lines would be the best."""


@dataclass
class Verse:
    text: str
    place: int
    """Among the lines of its poem."""
    grade: float


def choose_lines(poems: Sequence[Sequence[str]], grader: str, progress: bool) -> list[list[Verse]]:
    """Each poem's usable lines, once each. English ones are made plain and graded; Chinese ones stay as they are."""
    plain, seen = Plain(line for poem in poems for line in poem), set[str]()
    chosen: list[list[Verse]] = []
    stopped: list[Verse] = []
    for poem in poems:
        chosen.append([])
        chinese, punctuated = bool(HAN.search("".join(poem))), any(map(_STOP.search, poem))
        for place, words in enumerate(map(split_line, poem) if chinese else plain.poem(poem)):
            if count_syllables(words) in _SYLLABLES and not has_slur(words) and line_key(words) not in seen:
                seen.add(line_key(words))
                chosen[-1].append(verse := Verse(join_line(words), place, float(chinese)))
                if not chinese and words[0] not in _GOES_ON and (_STOP.search(poem[place]) or not punctuated):
                    stopped.append(verse)
    for verse, grade in zip(stopped, _grades([v.text for v in stopped], grader, progress), strict=True):
        verse.grade = round(float(grade), 3)
    return chosen


def _grades(lines: Sequence[str], grader: str, progress: bool) -> Sequence[float]:
    """Each line's rank, up to 1, among those of its length, by how much more likely it is than its words."""
    if not lines:
        return []
    words = [split_line(line) for line in lines]
    counts = Counter(word for line in words for word in line)
    total = counts.total()
    rarity = np.array([sum(math.log(total / counts[word]) for word in line) for line in words])
    merit = (_RARITY_FORGIVEN * rarity - surprisals(lines, grader, progress)[0]) / [len(line) + 1 for line in words]
    lengths, grades = np.array([count_syllables(line) for line in words]), np.zeros(len(lines))
    for length in np.unique(lengths):
        alike = lengths == length
        grades[alike] = (merit[alike].argsort().argsort() + 1) / alike.sum()
    return grades.tolist()
