"""From written parts to the Score that is performed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from descant.score.clock import Clock
from descant.score.limits import MAX_BARS, at_most, check_duration, check_metre
from descant.score.metre import pulses
from descant.score.model import Beat, Chord, Ensemble, Note, Score
from descant.score.options import Options
from descant.score.parts import sung_bars
from descant.score.repeats import playing_order
from descant.score.verses import SungNote, sing_verses
from descant.score.written import EPSILON, HOLD, Bar, Part, ScoreFault


def perform(title: str, parts: Sequence[Part], options: Options) -> Score:
    written = sung_bars(parts, options)
    _check(written)
    played, sung = sing_verses(written, playing_order(written) or [(0, 1)], options)
    clock = Clock(written, played)
    duration_s = clock.seconds(clock.starts[-1])
    check_duration(duration_s)
    chords = [
        Chord(clock.played_s(place, offset), *chord)
        for place, bar in enumerate(clock.bars)
        for offset, chord in sorted(bar.chords.items())
        if 0 <= offset < bar.length
    ]
    first = next((clock.starts[each.place] + each.note.offset for each in sung if each.lyric != HOLD), 0)
    score = Score(tuple(_notes(sung, clock)), tuple(_beats(clock)), tuple(chords), duration_s, title, clock.bpm(first))
    return Ensemble(**vars(score), parts=tuple(_played(p, played, clock) for p in parts)) if options.tutti else score


def _played(part: Part, order: Sequence[int], clock: Clock) -> tuple[Note, ...]:
    notes: list[Note] = []
    latest: dict[int, int] = {}
    for place, at in enumerate(order):
        for written in part.bars[at].notes if at < len(part.bars) else ():
            start_s, end_s = (clock.played_s(place, offset) for offset in (written.offset, written.end))
            for midi in (written.midi, *written.under):
                if (
                    written.tied_from
                    and midi in latest
                    and abs((last := notes[latest[midi]]).end_s - start_s) < EPSILON
                ):
                    notes[latest[midi]] = replace(last, duration_s=end_s - last.start_s)
                else:
                    latest[midi] = len(notes)
                    notes.append(Note(start_s, end_s - start_s, midi, ""))
    return tuple(notes)


def _check(bars: Sequence[Bar]) -> None:
    at_most(len(bars), MAX_BARS, "bars")
    for bar in bars:
        check_metre(bar.number, bar.metre)
        if not bar.length > EPSILON:
            raise ScoreFault(f"bar {bar.number}: the bar has no length. Mend or remove it.")


def _notes(sung: Sequence[SungNote], clock: Clock) -> list[Note]:
    notes: list[Note] = []
    tied_on = False
    for each in sung:
        written, lyric = each.note, each.lyric
        start_s, end_s = (clock.played_s(each.place, offset) for offset in (written.offset, written.end))
        last = notes[-1] if notes else None
        joins = last and last.midi == written.midi and abs(last.end_s - start_s) < EPSILON and not lyric.text
        if last and joins and (tied_on or written.tied_from):
            notes[-1] = replace(last, duration_s=end_s - last.start_s)
        elif end_s > start_s:
            notes.append(Note(start_s, end_s - start_s, written.midi, lyric.text, lyric.continues))
        tied_on = written.tied_on
    return notes


def _beats(clock: Clock) -> Iterator[Beat]:
    paces: dict[tuple[int, int], list[float]] = {}
    for bar, start in zip(clock.bars, clock.starts, strict=False):
        paces.setdefault(bar.metre, []).append((clock.seconds(start + bar.length) - clock.seconds(start)) / bar.length)
    found = list(pulses(clock.bars, {metre: median(values) for metre, values in paces.items()}))
    for pulse, end in zip(found, [*(pulse.start for pulse in found[1:]), clock.starts[-1]], strict=False):
        start_s = clock.seconds(pulse.start)
        yield Beat(start_s, clock.seconds(end) - start_s, pulse.index, pulse.per_bar, pulse.compound)
