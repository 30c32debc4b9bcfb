"""A score as it is written, whatever file it came from: bars, with times in quarter notes from each bar's start."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate

EPSILON = 1e-6
GRACE_NOTICE = "Grace notes are not sung. A syllable on one passes to its main note."


class ScoreFault(Exception):
    """What is wrong with a score, where, and the mend. `read_score` adds the file's name."""


@dataclass(frozen=True)
class Lyric:
    text: str
    continues: bool

    def after(self, first: "Lyric | None") -> "Lyric":
        """Both syllables on one note."""
        return Lyric(first.text + " " * (not first.continues) + self.text, self.continues) if first else self


HOLD = Lyric("", False)
Harmony = tuple[tuple[int, ...], int]
"""A chord's pitch classes and bass."""
NO_CHORD: Harmony = ((), 0)


@dataclass(frozen=True)
class Swing:
    """Notes are played in uneven pairs."""

    pair: float = 1.0
    """The length of a pair, in quarter notes."""
    share: float = 2 / 3
    """How much of it the first note takes."""


STRAIGHT = Swing(share=0.5)


def swing_in(words: str) -> Swing | None:
    """The feel that a direction such as "Medium swing" asks for. "With a swing" is only a mood."""
    words = words.casefold()
    if re.search(r"\b(no|not) sw[iu]ng\b|^\W*(straight|even)( (8|eigh|16|six)\w+| feel)?\W*$", words):
        return STRAIGHT
    if re.search(r"(?<!\ba )\b(sw[iu]ng|shuffle)\b", words) and "with" not in words and len(words.split()) <= 4:
        return Swing(0.5 if re.search("16th|sixteenth", words) else 1)
    return None


@dataclass(frozen=True)
class WrittenNote:
    offset: float
    length: float
    midi: int
    voice: int
    lyrics: dict[int, Lyric]
    """By the number of the lyric line."""
    tied_on: bool = False
    tied_from: bool = False
    under: tuple[int, ...] = ()
    """The lower notes of a chord."""

    @property
    def end(self) -> float:
        return self.offset + self.length


@dataclass(frozen=True)
class Signs:
    """The marks in a bar that decide what is played next."""

    repeat_start: bool = False
    repeat_times: int = 0
    """How often the section that ends here is played; 0 where none ends."""
    endings: frozenset[int] = frozenset()
    """The passes on which this bar is played, if it is under an ending bracket."""
    jumps: frozenset[str] = frozenset()
    """Any of: segno, coda, dacapo, dalsegno, tocoda, fine."""


@dataclass
class Bar:
    number: str
    length: float
    metre: tuple[int, int]
    signs: Signs = Signs()
    notes: list[WrittenNote] = field(default_factory=list)
    tempos: dict[float, float] = field(default_factory=dict)
    """Quarter notes a minute, by offset."""
    chords: dict[float, Harmony] = field(default_factory=dict)
    swing: Swing | None = None
    """The feel from this bar on, if the bar sets one."""

    @property
    def full_length(self) -> float:
        return 4 * self.metre[0] / self.metre[1]


def bar_starts(bars: Iterable[Bar]) -> list[float]:
    """Where each bar starts, and then where the last one ends."""
    return list(accumulate((bar.length for bar in bars), initial=0.0))


@dataclass(frozen=True)
class Part:
    """One singer's or player's line. Its bars carry the whole score's signs, tempos and chords."""

    names: tuple[str, ...]
    """All that `--part` may call it, the clearest first."""
    bars: list[Bar]
    notices: tuple[str, ...] = ()
    """What the user is told if this part is sung."""
    fault: str = ""
    """Why it can't be sung, if it can't."""
