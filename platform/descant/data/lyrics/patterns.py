"""Plain modern lines, drawn from patterns. Old verse alone leaves a small model unable to finish a sentence."""

import re
from pathlib import Path
from random import Random

from descant.score.language.verse import count_syllables, is_weak, join_line, split_line

_CHOICE, _NAME = re.compile(r"\(([^()]*)\)"), re.compile(r"\{(\w+)\}")
_MOST_SYLLABLES = 14


def draw_lines(count: int) -> list[str]:
    """Distinct lines, in each mood by turns."""
    moods, rng = _read(), Random(0)
    lines: dict[str, None] = {}
    for turn in range(20 * count):
        phrases, shared, own = moods[turn % len(moods)]
        words = split_line(_expand(rng.choice(rng.choice([shared, own])), phrases, rng))
        notable = [word for word in words if not is_weak(word)]
        if count_syllables(words) <= _MOST_SYLLABLES and len(set(notable)) == len(notable):
            lines[join_line(words)] = None
        if len(lines) == count:
            break
    return list(lines)


def _read() -> list[tuple[dict[str, str], list[str], list[str]]]:
    """For each mood: its phrases, the patterns of all moods, and its own."""
    sections = []
    for text in re.split(r"(?m)^\[\w+\]$", Path(__file__).with_suffix(".txt").read_text(encoding="utf-8"))[1:]:
        rows = [row.split(" = ") for row in text.splitlines() if row]
        sections.append(({row[0]: row[1] for row in rows if row[1:]}, [row[0] for row in rows if not row[1:]]))
    (common, shared), *moods = sections
    return [(common | phrases, shared, own) for phrases, own in moods]


def _expand(pattern: str, phrases: dict[str, str], rng: Random) -> str:
    """Choices are made from the inside out."""
    while _CHOICE.search(pattern):
        pattern = _CHOICE.sub(lambda choice: rng.choice(choice[1].split("|")), pattern)
    return _NAME.sub(lambda name: _expand(f"({phrases[name[1]]})", phrases, rng), pattern)
