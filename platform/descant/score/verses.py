"""Which line of lyrics is sung on each pass, and which syllable on each note."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from descant.score.language.identify import SUNG_LANGUAGES, identify
from descant.score.limits import MAX_BARS, MAX_NOTES, MAX_VERSES, at_most
from descant.score.options import Options
from descant.score.voices import melody
from descant.score.written import EPSILON, HOLD, Bar, Lyric, ScoreFault, WrittenNote, bar_starts

_SHARED_SYLLABLES = 3
"""Where a verse is silent under this many of another line's syllables, all verses share those words."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SungNote:
    place: int
    """The bar's place in the performance."""
    note: WrittenNote
    lyric: Lyric
    after_rest: bool


def sing_verses(
    written: Sequence[Bar], order: Sequence[tuple[int, int]], options: Options
) -> tuple[list[int], list[SungNote]]:
    """The written bars that are played, by index, and the notes that are sung in them."""
    texts = _texts(written)
    at_most(len(texts), MAX_VERSES, "lines of lyrics")
    verses = _verses(texts, options)
    if isinstance(options.verse, int):
        if options.verse not in texts:
            raise ScoreFault(f"it has no verse {options.verse}. Choose from: {', '.join(map(str, texts)) or 'none'}.")
        lines = [options.verse] * len(order)
    else:
        # A score's repeats may hold several verses, so each time through starts at the first that is still unsung.
        passes = max((turn for at, turn in order if len(_lines_in(written[at]) & set(verses)) > 1), default=1)
        rounds = range(0, len(verses), passes) if options.verse == "all" else [0]
        at_most(len(order) * len(rounds), MAX_BARS, "bars")
        lines = [verses[(first + turn - 1) % len(verses)] for first in rounds for _, turn in order]
    played = [at for at, _ in order] * (len(lines) // len(order))
    used: set[int] = set()
    notes = list(_set_words([written[at] for at in played], lines, [*verses, *texts], used))
    if (
        options.verse is None
        and not options.replaces_words
        and (unsung := [line for line in texts if line not in used])
    ):
        log.warning("Verses not sung: %s. Choose one with --verse N, or add --verse all.", ", ".join(map(str, unsung)))
    return played, notes


def _lines_in(bar: Bar) -> set[int]:
    return {line for note in bar.notes for line in note.lyrics}


def _texts(bars: Sequence[Bar]) -> dict[int, list[str]]:
    """Each line's syllables, with a space after those that end a word."""
    texts: dict[int, list[str]] = {}
    for note in (note for bar in bars for note in bar.notes):
        for line, lyric in note.lyrics.items():
            texts.setdefault(line, []).append(lyric.text + " " * (not lyric.continues))
    return dict(sorted(texts.items()))


def _verses(texts: dict[int, list[str]], options: Options) -> list[int]:
    """The lines that are verses of one song. The others are translations."""
    if len(texts) < 2:
        return list(texts) or [1]
    languages = {line: identify("".join(syllables)) for line, syllables in texts.items()}
    longest = max(map(len, texts.values()))
    whole = [line for line, syllables in texts.items() if len(syllables) >= longest / 3]
    first = min(whole, key=lambda line: (languages[line] != options.language, languages[line] not in SUNG_LANGUAGES))
    # A few words don't show their language, so they count as a verse unless English would be left for them.
    return [
        line
        for line in texts
        if (languages[line] == languages[first] and (line in whole or line > first))
        or (line not in whole and len(set(map(languages.get, whole))) == 1)
    ]


def _set_words(bars: Sequence[Bar], lines: Sequence[int], ranked: list[int], used: set[int]) -> Iterator[SungNote]:
    """Each note with its verse's syllable or, in a refrain that is written once, with the words that are there."""
    notes, end = [], -1.0
    for place, (bar, line, start) in enumerate(zip(bars, lines, bar_starts(bars), strict=False)):
        for note in melody(bar, line):
            notes.append(SungNote(place, note, note.lyrics.get(line, HOLD), start + note.offset > end + EPSILON))
            end = start + note.end
        at_most(len(notes), 2 * MAX_NOTES, "notes before ties are joined")
    _warn_of_second_singer(bars, lines, notes)
    mid_word = False
    for (line, has_words), group in groupby(notes, lambda each: (lines[each.place], each.lyric != HOLD)):
        run = list(group)
        if has_words:
            numbered = line not in used and re.fullmatch(r"\d\d?\.", run[0].lyric.text)
            yield from [replace(run[0], lyric=HOLD), *run[1:]] if numbered else run
            used.add(line)
            mid_word = run[-1].lyric.continues
            continue
        counts = Counter(other for each in run for other in each.note.lyrics)
        other = max(ranked, key=lambda each: 2 * counts[each] >= max(counts.values(), default=0) and counts[each] > 0)
        if counts[other] and _is_shared(run, counts[other], mid_word, bars, line):
            used.add(other)
            yield from _shared(run, [other, *ranked])
        else:
            yield from _held(run, mid_word)


def _is_shared(run: list[SungNote], syllables: int, mid_word: bool, bars: Sequence[Bar], line: int) -> bool:
    """Whether a run of notes without the verse's words is for all verses, and not a melisma in this one."""
    if syllables >= _SHARED_SYLLABLES * (3 if mid_word else 1):
        return True
    bare = {each.place for each in run if each.note.lyrics and line not in _lines_in(bars[each.place])}
    bridged = all(0 < at < len(bars) - 1 and line in _lines_in(bars[at - 1]) & _lines_in(bars[at + 1]) for at in bare)
    return not mid_word and not bridged


def _shared(run: list[SungNote], ranked: list[int]) -> Iterator[SungNote]:
    """A bar takes the first of the `ranked` lines that it has."""
    for _, group in groupby(run, lambda each: each.place):
        notes = list(group)
        present = {line for each in notes for line in each.note.lyrics}
        line = next((line for line in ranked if line in present), 0)
        yield from (replace(each, lyric=each.note.lyrics.get(line, HOLD)) for each in notes)


def _held(run: list[SungNote], mid_word: bool) -> Iterator[SungNote]:
    """The notes of a melisma, without an upbeat that only other verses sing."""
    skipping = False
    for each in run:
        skipping = skipping or (each.after_rest and bool(each.note.lyrics) and not mid_word)
        if not skipping:
            yield each


def _warn_of_second_singer(bars: Sequence[Bar], lines: Sequence[int], notes: list[SungNote]) -> None:
    sung = {(each.place, each.note.offset) for each in notes if each.lyric != HOLD}
    for place, (bar, line) in enumerate(zip(bars, lines, strict=True)):
        if any(line in note.lyrics and (place, note.offset) not in sung for note in bar.notes):
            log.warning("From bar %s, two voices have words at once. Only one voice is sung.", bar.number)
            return
