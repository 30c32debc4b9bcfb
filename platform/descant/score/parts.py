"""Choosing the sung part."""

import logging
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from descant.score.limits import MAX_PARTS, at_most
from descant.score.options import Options
from descant.score.written import EPSILON, Bar, Lyric, Part, ScoreFault, WrittenNote

_NEARLY_AS_MANY = 0.6

log = logging.getLogger(__name__)


def choose_part(names: Sequence[Sequence[str]], syllables: Sequence[int], options: Options) -> int:
    """The part that was asked for, or else the first with nearly as many syllables as any."""
    at_most(len(names), MAX_PARTS, "parts")
    if not names:
        raise ScoreFault("it has no notes to sing, and no lyrics. Export the song again, with its vocal part.")
    if not any(syllables) and not options.replaces_words:
        raise ScoreFault("no note has lyrics. Add words under the vocal line, or give them with --lyrics.")
    labels = [f"{number} ({each[0]})" if each else str(number) for number, each in enumerate(names, 1)]
    if options.part is not None:
        wanted = options.part.strip().casefold()
        found = [at for at, each in enumerate(names) if wanted in map(str.casefold, each)]
        found = found or [at for at in range(len(names)) if wanted == str(at + 1)]
        if len(found) != 1:
            fault = "several parts are" if found else "no part is"
            raise ScoreFault(f"{fault} called {options.part!r}. Give --part one of: {', '.join(labels)}.")
        return found[0]
    chosen = next(at for at, count in enumerate(syllables) if count >= _NEARLY_AS_MANY * max(syllables))
    if others := [labels[at] for at, count in enumerate(syllables) if at != chosen and (count or not any(syllables))]:
        log.warning("Singing part %s. With --part you can choose %s.", labels[chosen], ", ".join(others))
    return chosen


def sung_bars(parts: Sequence[Part], options: Options) -> list[Bar]:
    """The chosen part's bars. A part with no words, such as a hymn's alto, takes those of the part with most."""
    parts = [part for part in parts if any(bar.notes for bar in part.bars)]
    counts = [_syllables(part) for part in parts]
    chosen = choose_part([part.names for part in parts], counts, options)
    if parts[chosen].fault:
        raise ScoreFault(parts[chosen].fault)
    for notice in parts[chosen].notices:
        log.warning(notice)
    if counts[chosen] or options.replaces_words:
        return parts[chosen].bars
    own, worded = parts[chosen].bars, parts[counts.index(max(counts))].bars
    if len(own) != len(worded):
        raise ScoreFault(f"part {options.part!r} has no lyrics, and other bars than the part that has. Add --lyrics.")
    log.warning("Part %r has no lyrics of its own. It sings those of the part that has most.", options.part)
    return [_with_words(bar, other) for bar, other in zip(own, worded, strict=True)]


def _syllables(part: Part) -> int:
    """In the part's longest line of lyrics."""
    return max(Counter(line for bar in part.bars for note in bar.notes for line in note.lyrics).values(), default=0)


def _with_words(bar: Bar, other: Bar) -> Bar:
    """Each of `other`'s syllables goes on the note that starts nearest to it. Where `bar` rests, it is not sung."""
    starts = sorted({note.offset for note in bar.notes})
    words: dict[float, dict[int, Lyric]] = {start: {} for start in starts}
    ends = {note.offset: note.end for note in sorted(bar.notes, key=lambda note: note.end)}
    taken: dict[tuple[float, int], WrittenNote] = {}
    for note in sorted(other.notes, key=lambda note: note.offset):
        at = bisect_left(starts, note.offset)
        near = [s for s in starts[max(0, at - 1) : at + 1] if s < note.end - EPSILON and ends[s] > note.offset]
        for line, lyric in note.lyrics.items() if near else ():
            start = min(near, key=lambda each: ((each, line) in taken, abs(each - note.offset)))
            if (start, line) not in taken or taken[start, line].offset < note.offset:
                words[start][line], taken[start, line] = lyric.after(words[start].get(line)), note
    return replace(bar, notes=[replace(note, lyrics=words[note.offset]) for note in bar.notes])
