"""DiffSinger's .ds files."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

from pydantic import TypeAdapter

from descant.score.formats.records import Record, expecting
from descant.score.formats.text import decode_file
from descant.score.language.labelling import HAN
from descant.score.language.mandarin import is_pinyin, readings
from descant.score.language.phonemes import MANDARIN_INITIALS
from descant.score.model import SEMITONES, Note, Score
from descant.score.options import Options
from descant.score.syllables import read_sequence
from descant.score.timed import choose_line, with_beats
from descant.score.written import ScoreFault

_PAUSES = {"AP", "SP"}
_FINALS = {"i0": "i", "ir": "i", "E": "e", "En": "an"}
_PITCH = re.compile(r"([A-G])([#b]?)(\d)(?:/[A-G][#b]?\d)?([+-]\d{1,3})?")


class _Segment(Record):
    offset: float = 0
    text: str = ""
    ph_seq: str = ""
    ph_num: str = ""
    note_seq: str
    note_dur: str
    note_slur: str


def read(content: bytes, options: Options) -> Score:
    text = decode_file(content, options.encoding).strip()
    if '"note_dur_seq"' in text:
        raise ScoreFault("it is in DiffSinger's old format, with a note for each phoneme. Export it again.")
    with expecting("a DiffSinger score"):
        segments = TypeAdapter(list[_Segment]).validate_json(f"[{text}]" if text.startswith("{") else text)
    notes: list[Note] = []
    for number, segment in enumerate(segments, 1):
        try:
            notes += _notes(segment)
        except ValueError as error:
            raise ScoreFault(f"segment {number}: {error}. Mend it, or export it again.") from None
    notes = choose_line([notes], [()], options)
    return with_beats(Score(tuple(notes), (), (), max(note.end_s for note in notes)))


def _notes(segment: _Segment) -> Iterator[Note]:
    pitches, slurs = segment.note_seq.split(), [int(slur) for slur in segment.note_slur.split()]
    lengths_s = [float(length) for length in segment.note_dur.split()]
    if not len(pitches) == len(slurs) == len(lengths_s):
        raise ValueError("note_seq, note_dur and note_slur differ in length")
    words = iter(_words(segment, slurs.count(0)))
    starts_s = accumulate(lengths_s, initial=segment.offset)
    rows, paused = [], False
    for pitch, slur, start_s, length_s in zip(pitches, slurs, starts_s, lengths_s, strict=False):
        word, spelled = ("-", "") if slur else next(words)
        paused = paused if slur else word in _PAUSES
        if pitch != "rest" and not paused and length_s:
            rows.append((start_s, length_s, midi_of(pitch), word, spelled))
        elif not paused and not slur and length_s:
            raise ValueError(f"{word!r} is on a rest, and has no pitch to sing")
    for (start_s, length_s, midi, _, spelled), lyric in zip(rows, read_sequence(r[3] for r in rows), strict=True):
        yield Note(round(start_s, 9), length_s, midi, lyric.text, lyric.continues, spelled)


def _words(segment: _Segment, count: int) -> list[tuple[str, str]]:
    """Each word and its pinyin. The phonemes decide, because editors fill `text` with placeholders."""
    words, sounds = segment.text.split(), _pinyin(segment)
    if len(words) != count:
        words = sounds
    if len(words) != count:
        raise ValueError(f"it has {count} notes that are not slurs, but another number of words")
    if len(sounds) != count or not all(HAN.fullmatch(w) or w in _PAUSES or is_pinyin(w) for w in words):
        return [(word, "") for word in words]
    return [
        (word if HAN.fullmatch(word) and sound in readings(word) else sound, "" if sound in _PAUSES else sound)
        for word, sound in zip(words, sounds, strict=True)
    ]


def _pinyin(segment: _Segment) -> list[str]:
    """The syllables, if the phonemes are Mandarin. A group is a final and then the next syllable's initial."""
    phonemes = [phoneme.removeprefix("zh/") for phoneme in segment.ph_seq.split()]
    edges = list(accumulate(map(int, segment.ph_num.split()), initial=0))
    syllables, initial = [], ""
    for start, end in pairwise(edges):
        final, *following = phonemes[start:end] or [""]
        syllable = final if final in _PAUSES else re.sub("^([jqxy])v", r"\1u", initial + _FINALS.get(final, final))
        initial = "".join(following)
        if initial not in ("", "y", "w", *MANDARIN_INITIALS) or not (syllable in _PAUSES or is_pinyin(syllable)):
            return []
        syllables.append(syllable)
    return syllables


def midi_of(pitch: str) -> int:
    if not (match := _PITCH.fullmatch(pitch)):
        raise ValueError(f"{pitch!r} is not a note")
    letter, sign, octave, cents = match.groups()
    return 12 * (int(octave) + 1) + SEMITONES[letter] + (sign == "#") - (sign == "b") + round(int(cents or 0) / 100)
