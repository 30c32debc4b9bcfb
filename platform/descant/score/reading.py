"""Reading a score file."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from descant.runtime.config import describe
from descant.runtime.errors import DescantError
from descant.score.adjust import at_tempo, transposed, with_intro
from descant.score.formats.registry import format_of
from descant.score.formats.text import check_decoded, decode
from descant.score.language.labelling import label_words
from descant.score.limits import MAX_NOTES, MEGABYTE, at_most, check_duration
from descant.score.model import Note, Score, clock_text, place_of
from descant.score.options import MelodyOptions, Options
from descant.score.setting import set_lyrics
from descant.score.syllables import restore_sounded_ed
from descant.score.written import EPSILON, ScoreFault

_INTERLUDE_REST_S = 2.0
"""After a rest this long, notes without words are an instrument's and don't hold the last syllable."""

log = logging.getLogger(__name__)


def read_score(path: str | Path, **options: Any) -> Score:
    """The song in a score file, as it will be sung. The options are the fields of `descant.score.options.Options`."""
    asked = _checked(Options, options)
    score = read_tune(path, asked)
    with _naming(asked.lyrics or path):
        notes: Sequence[Note] = score.notes
        if asked.lyrics:
            notes = set_lyrics(notes, check_decoded(decode(_content(asked.lyrics, 1), asked.encoding), asked.encoding))
        notes = restore_sounded_ed(notes)
        for note in notes:
            check_decoded(note.lyric, asked.encoding, f"{place_of(note)}: ")
        notes = label_words(_worded(notes), asked.language)
    return replace(score, notes=tuple(notes))


def read_melody(path: str | Path, **options: Any) -> Score:
    """A tune for `with_words`. It need have no words of its own."""
    if options.get("lyrics"):
        raise DescantError("Give --lyrics or --lyrics-from, not both.")
    return read_tune(path, _checked(MelodyOptions, options))


def with_words(tune: Score, text: str) -> Score:
    """The song that `read_score` would give with `text` in the file of lyrics."""
    with _naming("The new lyrics"):
        return replace(tune, notes=tuple(label_words(_worded(set_lyrics(tune.notes, text)), None)))


def _checked(kind: type[Options], options: dict[str, Any]) -> Options:
    try:
        return kind(**options)
    except ValidationError as error:
        raise DescantError(f"Bad option {describe(error)}.") from None


def read_tune(path: str | Path, asked: Options) -> Score:
    """With its words unchecked, as they are written."""
    with _naming(path):
        kind = format_of(Path(path))
        own = asked.model_copy(update={"encoding": None}) if asked.lyrics else asked
        score = kind.read(_content(Path(path), kind.megabytes), own)
        at_most(len(score.notes), MAX_NOTES, "sung notes")
        score = transposed(replace(score, notes=tuple(_one_at_a_time(score.notes))), asked.transpose)
        score = at_tempo(score, asked.tempo) if asked.tempo else score
        score = with_intro(score, asked.intro) if asked.intro else score
        check_duration(score.duration_s)
        if not score.notes:
            raise ScoreFault("the sung part has no notes. Choose another with --part.")
    return score


@contextmanager
def _naming(path: str | Path) -> Iterator[None]:
    try:
        yield
    except ScoreFault as fault:
        raise DescantError(f"{path}: {fault}") from None


def _content(path: Path, megabytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(megabytes * MEGABYTE + 1)
    except FileNotFoundError:
        raise ScoreFault("no such file. Check the path.") from None
    except OSError as error:
        raise ScoreFault(f"it can't be read ({error.strerror}). Check the path.") from None
    if not content.strip():
        raise ScoreFault("the file is empty. Save or export it again.")
    if len(content) > megabytes * MEGABYTE:
        raise ScoreFault(f"it is larger than {megabytes} MB. Export one song at a time.")
    return content


def _one_at_a_time(notes: Sequence[Note]) -> Iterator[Note]:
    """A note that is held into the next one ends there."""
    for note, following in zip(notes, [*notes[1:], None], strict=False):
        if not 0 <= note.midi <= 127:
            raise ScoreFault(f"{place_of(note)}: the pitch {note.midi} is not a MIDI note, 0 to 127. Mend the note.")
        if following is None or note.end_s <= following.start_s + EPSILON:
            yield note
        elif following.start_s > note.start_s:
            yield replace(note, duration_s=following.start_s - note.start_s)


def _worded(notes: Sequence[Note]) -> list[Note]:
    """Without the notes that have no syllable to hold: those of an introduction or an interlude."""
    kept: list[Note] = []
    dropped: list[Note] = []
    mid_word = playing = False
    for before, note in zip([None, *notes], notes, strict=False):
        rested = before is None or (note.start_s - before.end_s >= _INTERLUDE_REST_S and not mid_word)
        playing = not note.lyric and (playing or rested)
        (dropped if playing else kept).append(note)
        mid_word = note.continues if note.lyric else mid_word
    if not kept:
        raise ScoreFault("no sung note has lyrics. Add words under the vocal line, or give them with --lyrics.")
    if dropped:
        log.warning("Notes with no words are not sung: %d, from %s.", len(dropped), clock_text(dropped[0].start_s))
    return kept
