"""Setting plain text to a melody, line to phrase."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from descant.score.language.labelling import HAN, is_pinyin_syllable, split_spelled
from descant.score.language.pronounce import spell
from descant.score.model import Note, clock_text
from descant.score.syllables import cut_word, read_syllable
from descant.score.words import LINE_BREAK_REST_S, gather_lines
from descant.score.written import HOLD, Lyric, ScoreFault

MAX_LINES = 2000
MOST_NOTES_PER_SYLLABLE = 4
_LABEL = re.compile(r"(?i)^\s*(\[[^\]]*\]\s*)+|^\s*\(?(verse|chorus|refrain|bridge|intro|outro) ?\d*[:)]?\s*$")
_WORD = re.compile(rf"(?:\[[^\]]*\]|(?!{HAN.pattern})\S)+|{HAN.pattern}(?:\[[^\]]*\])?[^\w\s]*")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Line:
    number: int
    text: str
    syllables: list[Lyric]


def set_lyrics(notes: Sequence[Note], text: str) -> list[Note]:
    """`notes` with the lines of `text` in place of their own words."""
    lines = list(_lines(text))
    if not 0 < len(lines) <= MAX_LINES:
        raise ScoreFault(f"it must have from 1 to {MAX_LINES:,} lines of words. Write one line for each phrase.")
    edges = _divide(notes, lines)
    sung: list[Note] = []
    loose = []
    for line, (start, end) in zip(lines, pairwise(edges), strict=True):
        phrase, count = notes[start:end], len(line.syllables)
        if count > len(phrase):
            raise ScoreFault(
                f"line {line.number}, {line.text!r}, has {count} syllables, but its phrase at "
                f"{clock_text(phrase[0].start_s)} has {len(phrase)} notes. Shorten it, or join two syllables with ~."
            )
        if count not in (len(phrase), sum(bool(note.lyric) for note in phrase)):
            loose.append(f"line {line.number} has {count} for {len(phrase)} notes at {clock_text(phrase[0].start_s)}")
        sung += _set_line(phrase, line.syllables)
    if loose:
        log.warning("Some syllables are held over several notes: %s.", "; ".join(loose))
    return sung


def _lines(text: str) -> Iterator[_Line]:
    for number, row in enumerate(text.splitlines(), 1):
        row = re.sub(r"^\s*\d\d?[.)]\s+", "", _LABEL.sub("", row)).strip()
        syllables: list[Lyric] = []
        for word in _WORD.findall(row):
            if word == "_":
                syllables.append(HOLD)
                continue
            for place, joined in enumerate(word.split("~")):
                pieces = _pieces(joined)
                if place and pieces and syllables:
                    pieces[0] = pieces[0].after(syllables.pop())
                syllables += pieces
        if syllables:
            yield _Line(number, row, syllables)


def _pieces(word: str) -> list[Lyric]:
    """A word's syllables. Hyphens mark them if each piece has just one; otherwise they join whole words."""
    marked = [lyric for piece in re.split(r"(?<=\w-)(?=\w)|(?<=[—–])", word) if (lyric := read_syllable(piece)) != HOLD]
    if len(marked) > 1 and all(len(re.findall("(?i)[aeiouy]+(?<![^aeiou]e(?=\\W*$))", m.text)) <= 1 for m in marked):
        return marked
    pieces = []
    for lyric in marked:
        if is_pinyin_syllable(lyric.text):
            pieces.append(lyric)
        elif re.search(r"\d", split_spelled(lyric.text)[0]):
            pieces += [piece for spoken in spell(lyric.text) for piece in cut_word(Lyric(spoken, False))]
        else:
            pieces += cut_word(replace(lyric, continues=lyric.continues and len(marked) == 1))
    return pieces


def _divide(notes: Sequence[Note], lines: list[_Line]) -> list[int]:
    """The note that each line starts on, and the end: one phrase each if that adds up, or else the best fit."""
    rests = rest_edges(notes)
    counts = [len(line.syllables) for line in lines]
    if len(rests) == len(lines):
        edges = [*rests, len(notes)]
        fits = all(count <= end - start for count, (start, end) in zip(counts, pairwise(edges), strict=True))
        near = all(abs(end - start - count) <= 4 for count, (start, end) in zip(counts, pairwise(edges), strict=True))
        if near or (fits and len(notes) <= sum(map(_most_notes, counts))):
            return edges
    if sum(counts) > len(notes):
        line = lines[int(np.searchsorted(np.cumsum(counts), len(notes), side="right"))]
        raise ScoreFault(
            f"its {sum(counts)} syllables are too many for the tune's {len(notes)} notes, which run out in line "
            f"{line.number}, {line.text!r}. Shorten the lyrics, or repeat the tune."
        )
    if sum(map(_most_notes, counts)) < len(notes):
        raise ScoreFault(
            f"its {sum(counts)} syllables are too few for the tune's {len(notes)} notes, in {len(rests)} phrases. "
            "Add lines, or write _ for each note that holds a syllable."
        )
    return _best_edges(notes, counts)


def _most_notes(syllables: int) -> int:
    return MOST_NOTES_PER_SYLLABLE * syllables + 2


def rest_edges(notes: Sequence[Note]) -> list[int]:
    """The notes that come first, or after a rest."""
    return [0, *(at for at, (a, b) in enumerate(pairwise(notes), 1) if b.start_s - a.end_s >= LINE_BREAK_REST_S)]


def line_endings(notes: Sequence[Note]) -> NDArray[np.float64]:
    """How well a line ends before each note, and after the last: at a rest, a long note, or where one did before."""
    lengths = np.array([note.duration_s for note in notes])
    ending = np.append(0, np.clip(np.log2(lengths / np.median(lengths)), -1, 2))
    firsts = {line[0].start_s for line in gather_lines(notes)}
    ending[[at for at, note in enumerate(notes) if note.start_s in firsts]] += 2
    ending[rest_edges(notes)] += 4
    return ending


def syllable_slots(notes: Sequence[Note]) -> list[int]:
    """How many syllables come before each note, and in all. In a tune with no words, every note takes one."""
    worded = any(note.lyric for note in notes)
    return list(accumulate((bool(note.lyric) or not worded for note in notes), initial=0))


def _best_edges(notes: Sequence[Note], counts: list[int]) -> list[int]:
    """By dynamic programming: lines like to end well, and to have a syllable for each note."""
    ending, slots = line_endings(notes), np.array(syllable_slots(notes))
    best = np.append(0, np.full(len(notes), np.inf))
    spans = []
    for count in counts:
        costs, span = np.full(len(best), np.inf), np.zeros(len(best), dtype=np.int16)
        for length in range(count, min(_most_notes(count), len(notes)) + 1):
            cost = best[:-length] + (slots[length:] - slots[:-length] - count) ** 2 / count
            better = np.flatnonzero(cost < costs[length:])
            costs[better + length], span[better + length] = cost[better], length
        best = costs - ending
        spans.append(span)
    edges = [len(notes)]
    for span in reversed(spans):
        edges.append(edges[-1] - int(span[edges[-1]]))
    return edges[::-1]


def held_notes(phrase: Sequence[Note], n_syllables: int) -> set[int]:
    """Spare notes hold a syllable: first those that did so in the score, then those after the shortest notes."""

    def claim(at: int) -> tuple[bool, bool, float, int]:
        before, note = phrase[at - 1], phrase[at]
        rested = note.start_s - before.end_s >= LINE_BREAK_REST_S
        return rested, bool(note.lyric), round(2 * before.duration_s + note.duration_s, 3), -at

    return set(sorted(range(1, len(phrase)), key=claim)[: len(phrase) - n_syllables])


def _set_line(phrase: Sequence[Note], syllables: list[Lyric]) -> Iterator[Note]:
    held, words = held_notes(phrase, len(syllables)), iter(syllables)
    for at, note in enumerate(phrase):
        lyric = HOLD if at in held else next(words)
        yield Note(note.start_s, note.duration_s, note.midi, lyric.text, lyric.continues)
