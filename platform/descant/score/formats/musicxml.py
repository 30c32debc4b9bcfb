"""MusicXML and .mxl, through music21."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

from music21 import harmony, meter, note, stream, tempo
from music21.musicxml.xmlToM21 import MusicXMLImporter, PartParser

from descant.score.formats.chords import chord_tones
from descant.score.formats.musicxml_signs import read_signs
from descant.score.formats.musicxml_trim import trim
from descant.score.formats.xml_document import open_document
from descant.score.model import Score
from descant.score.options import Options
from descant.score.performance import perform
from descant.score.syllables import read_syllable
from descant.score.written import GRACE_NOTICE, HOLD, Bar, Lyric, Part, ScoreFault, Signs, Swing, WrittenNote


def read(content: bytes, options: Options) -> Score:
    root = open_document(content, options.encoding)
    title = " ".join((root.findtext("movement-title") or root.findtext("work/work-title") or "").split())
    signs = list(read_signs(root))
    ids = [part.get("id", "") for part in root.iterfind("part")]
    names = {each.get("id"): each.findtext("part-name", "").strip() for each in root.iterfind("part-list/score-part")}
    trim(root, keep_chords=options.part is not None or options.replaces_words or options.tutti)
    staves = _parse(root)
    if len(staves) != len(ids):
        raise ScoreFault("its parts don't match its part list. Export it again as MusicXML.")
    bars = list(_shared_bars(staves, signs))
    labels = [tuple(filter(None, (" ".join(names.get(each, "").split()), each))) for each in ids]
    return perform(title, [_part(label, staff, bars) for label, staff in zip(labels, staves, strict=True)], options)


class _PartParser(PartParser):
    def xmlMeasureToMeasure(self, mxMeasure: Element) -> Any:
        """While a part counts as sorted, music21 goes through all of its bars each time that it adds one."""
        self.stream.isSorted = False
        return super().xmlMeasureToMeasure(mxMeasure)


class _Importer(MusicXMLImporter):
    def xmlPartToPart(self, mxPart: Element, mxScorePart: Element) -> Any:
        parser = _PartParser(mxPart, mxScorePart=mxScorePart, parent=self)
        parser.parse()
        return parser.stream if parser.appendToScoreAfterParse else None


def _parse(root: Element) -> list[list[Any]]:
    """Each part's measures, at sounding pitch."""
    importer = _Importer()
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        try:
            importer.xmlRootToScore(root, importer.stream)
            parts = [part.toSoundingPitch(inPlace=True) or part for part in importer.stream.parts]
            return [list(part.getElementsByClass(stream.Measure)) for part in parts]
        except Exception as error:  # music21 lets through whatever a bad value happens to raise
            place = re.search(r"took place in m\. (\S+)", str(said[-1].message)) if said else None
            bar = getattr(error, "measureNumber", None) or (place and place[1])
            where = f"bar {bar}: " if bar else ""
            raise ScoreFault(f"{where}the MusicXML is not valid ({error}). Mend it in a score editor.") from error


def _shared_bars(staves: list[list[Any]], signs: list[tuple[Signs, Swing | None]]) -> Iterator[Bar]:
    """The bars with all but their notes."""
    metre = (4, 4)
    for index, (marks, swing) in enumerate(signs):
        if not (stack := [staff[index] for staff in staves if index < len(staff)]):
            return
        for signature in stack[0].getElementsByClass(meter.TimeSignature):
            metre = (signature.numerator, signature.denominator)
        bar = Bar(stack[0].measureNumberWithSuffix(), 0, metre, marks, swing=swing)
        bar.length = max(map(_filled_length, stack)) or float(stack[0].highestTime) or bar.full_length
        for measure in reversed(stack):
            _add_marks(bar, measure)
        yield bar


def _voices(measure: Any) -> list[Any]:
    return [measure, *measure.voices]


def _filled_length(measure: Any) -> float:
    """Where the bar's last note or rest ends. A whole-bar rest says nothing of the bar's length."""
    items = [item for voice in _voices(measure) for item in voice.notesAndRests if item.quarterLength]
    timed = [item for item in items if not (item.isRest and item.fullMeasure in (True, "always"))]
    return float(max((item.offset + item.quarterLength for item in timed), default=0))


def _add_marks(bar: Bar, measure: Any) -> None:
    for mark in measure.getElementsByClass(tempo.MetronomeMark):
        if mark.number is not None or mark.numberSounding is not None:
            bar.tempos[max(0.0, float(mark.offset))] = mark.getQuarterBPM() if mark.numberSounding or mark.number else 0
    for symbol in measure.recurse().getElementsByClass(harmony.ChordSymbol):
        bar.chords[float(symbol.offset)] = chord_tones(symbol)


def _part(names: tuple[str, ...], measures: list[Any], shared: list[Bar]) -> Part:
    bars = [replace(bar, notes=[]) for bar in shared]
    notices: dict[str, str] = {}
    fault = ""
    graced: dict[int, Lyric] = {}
    for bar, measure in zip(bars, measures, strict=False):
        for index, voice in enumerate(_voices(measure)):
            for item in voice.notesAndRests:
                if isinstance(item, harmony.Harmony):
                    continue
                lyrics = _lyrics(item)
                if item.isRest:
                    if any(c.isalpha() for lyric in lyrics.values() for c in lyric.text):
                        notices.setdefault("rest", f"Words under rests are not sung, first in bar {bar.number}.")
                    continue
                lyrics = graced | {line: lyric.after(graced.get(line)) for line, lyric in lyrics.items()}
                graced = {} if item.quarterLength else lyrics
                if not item.quarterLength:
                    notices["grace"] = GRACE_NOTICE
                elif item.pitches:
                    bar.notes.append(_note(item, index, lyrics))
                elif lyrics:
                    bar.notes.append(WrittenNote(float(item.offset), float(item.quarterLength), 0, index, lyrics))
                    fault = fault or f"bar {bar.number}: a word is on a note with no pitch. Give it a pitch to sing."
    return Part(names, bars, tuple(notices.values()), fault)


def _note(item: Any, voice: int, lyrics: dict[int, Lyric]) -> WrittenNote:
    top = item if isinstance(item, note.Note) else max(item.notes, key=lambda each: each.pitch.ps)
    tie = top.tie.type if top.tie else ""
    tied = tie in ("start", "continue"), tie in ("stop", "continue")
    *under, midi = sorted(round(pitch.ps) for pitch in item.pitches)
    return WrittenNote(float(item.offset), float(item.quarterLength), midi, voice, lyrics, *tied, tuple(under))


def _lyrics(item: Any) -> dict[int, Lyric]:
    """By line. An elision's syllables stay together on the note."""
    lyrics: dict[int, Lyric] = {}
    for line in item.lyrics:
        pieces = line.components or [line]
        opens = [piece.syllabic in ("begin", "middle") for piece in pieces]
        text = "".join((piece.text or "") + " " * (not joins) for piece, joins in zip(pieces, opens, strict=True))
        if (lyric := read_syllable(text, opens[-1])) != HOLD:
            lyrics.setdefault(line.number, lyric)
    return lyrics
