"""One recording through every step, into a folder of clips."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from descant.audio.files import Samples, write_audio
from descant.data.extractors import store_codes
from descant.data.manifest import Entry, Labels, Stem
from descant.data.preparing.alignment import TimedLine, align, from_labels
from descant.data.preparing.captions import from_templates
from descant.data.preparing.chart import hear_chart
from descant.data.preparing.cutting import cut_clips
from descant.data.preparing.lyrics import Lyrics, parse_lyrics, read_lyrics
from descant.data.preparing.notes import set_to_notes, transcribe
from descant.data.preparing.outcome import CLIPS, Drop, Outcome
from descant.data.preparing.screening import screen
from descant.data.preparing.sounds import choose_language
from descant.data.preparing.stems import HOP, RATE, Stems, gate, load_stems, sounding
from descant.data.preparing.stopwatch import Stopwatch
from descant.data.preparing.tools import Tools
from descant.data.recording import Recording, SetAside
from descant.runtime.storage import Location, on_disk
from descant.runtime.timing import FRAME_RATE
from descant.score.model import Beat, Chord, Note, Score, clock_text
from descant.score.plan import Segment

_MOST_OVERRUN_S = 0.5
_MOST_UNWRITTEN = 0.15
"""The share of a clip's singing that its lyrics may leave out."""
_MOST_MISFITS = 2 / 3
"""If a larger share of a recording's lines align badly, the rest fit only by chance."""
_BEATS_BEYOND_S = 8
"""Beats go on past a clip's end, or V2A would take its last bar for the song's."""


@dataclass(frozen=True)
class _Sheet:
    """All that is known of a whole recording."""

    lines: Sequence[TimedLine]
    notes: Sequence[Note]
    beats: Sequence[Beat]
    chords: Sequence[Chord]


def prepare(recording: Recording, root: Location, tools: Tools, folder: Path, name: str) -> Outcome:
    """Write the clips into `folder`, which will be `name` among the corpus's clips."""
    watch, options = Stopwatch(), tools.options
    lyrics = parse_lyrics(recording.text)
    if recording.lyrics:
        with on_disk(root / recording.lyrics) as file:
            lyrics = read_lyrics(file, options.encoding)
    screen(recording, lyrics)
    stems = load_stems(recording, root, tools, watch)
    text = " ".join(line.text for line in lyrics.lines)
    language = choose_language(text, recording.language or options.language) if text or recording.language else ""
    given = recording.phonemes or lyrics.phonemes
    sheet = _annotate(recording, stems, lyrics, language, tools, watch)

    contour, aligned = stems.contour, bool(sheet.lines and not given)
    written, voiced = sounding(sheet.lines, len(contour.midi)), (contour.midi > 0) & (contour.energy > 0.5)
    vocal = gate(stems.vocal, written | voiced) if aligned or stems.separated else stems.vocal
    with watch("caption"):
        captioner = tools.captioner() if recording.tags and not recording.captions else None
        modelled = [captioner.describe(recording.tags)] if captioner else []
        captions = recording.captions or (*filter(None, modelled), *from_templates(recording.tags))

    entries: list[Entry] = []
    drops, lost = [], set()
    misfits = {line for line in sheet.lines if line.misfit > 1}
    if len(misfits) > _MOST_MISFITS * len(sheet.lines):
        misfits = set(sheet.lines)
    for start, end in cut_clips(contour.energy, sheet.lines):
        start_s, end_s, clip = start / FRAME_RATE, end / FRAME_RATE, f"{len(entries):03d}"
        inside = [line for line in sheet.lines if min(line.end_s, end_s) - max(line.start_s, start_s) > 0.03]
        unwritten = (voiced & ~written)[start:end].sum() > _MOST_UNWRITTEN * max(voiced[start:end].sum(), FRAME_RATE)
        if is_bad := aligned and (unwritten or not misfits.isdisjoint(inside)):
            lost.update(inside)
            reason = "it has singing that the lyrics leave out" if unwritten else "its lyrics align badly"
            drops.append(Drop(recording=recording.id, reason=reason, part=f"{clock_text(start_s)}-{clock_text(end_s)}"))
        if stems.accompaniment is None and not inside and voiced[start:end].sum() < FRAME_RATE / 4:
            continue
        labels = _labels(replace(sheet, lines=(), notes=()) if is_bad else sheet, start_s, end_s)
        audio: dict[Stem, Samples | None] = {"vocal": vocal, "accompaniment": stems.accompaniment}
        cut = {
            stem: samples[start * HOP : end * HOP].clip(-1, 1) for stem, samples in audio.items() if samples is not None
        }
        files = _write(cut, labels, folder / clip, tools, watch)
        entries.append(
            Entry(
                id=f"{recording.id}#{clip}",
                split="train",
                duration_s=(end - start) / FRAME_RATE,
                singer=recording.singer,
                language=_languages(labels.phonemes, language),
                captions=captions,
                tags=recording.tags,
                sung=bool(labels.score.notes),
                origin=(recording.id, start_s),
                **{key: f"{CLIPS}/{name}/{file}" for key, file in files.items()},
            )
        )
    return Outcome(
        entries=tuple(entries),
        drops=tuple(drops),
        lines=len(sheet.lines) * aligned,
        lines_lost=len(lost),
        seconds=len(vocal) / RATE,
        steps_s=watch.steps_s,
    )


def _annotate(
    recording: Recording, stems: Stems, lyrics: Lyrics, language: str, tools: Tools, watch: Stopwatch
) -> _Sheet:
    if given := recording.phonemes or lyrics.phonemes:
        if given[-1].end_s > len(stems.vocal) / RATE + _MOST_OVERRUN_S:
            raise SetAside("its labels run past the end of its audio")
        lines = from_labels(given)
    else:
        if language == "en" and lyrics.lines:
            tools.letters()  # loaded before the clock starts
        with watch("align"):
            lines = align(stems.vocal, RATE, lyrics.lines, language, tools.aligner, tools.letters)
    with watch("notes"):
        pitches = recording.pitches or (transcribe(stems.contour) if lines else ())
        notes = set_to_notes(lines, pitches, None if recording.pitches else stems.contour)
    with watch("chart"):
        chart = ([], []) if stems.accompaniment is None else hear_chart(stems.accompaniment, RATE)
    return _Sheet(lines, notes, *chart)


def _labels(sheet: _Sheet, start_s: float, end_s: float) -> Labels:
    """Those of one clip, in its own time."""

    def clipped(segments: Sequence[Segment]) -> list[Segment]:
        spans = ((each.phoneme, max(each.start_s, start_s), min(each.end_s, end_s)) for each in segments)
        return [Segment(text, round(a - start_s, 4), round(b - start_s, 4)) for text, a, b in spans if b - a > 0.011]

    words = [word for line in sheet.lines if line.end_s > start_s and line.start_s < end_s for word in line.words]
    notes = [
        replace(note, start_s=span.start_s, duration_s=round(span.end_s - span.start_s, 4))
        for note in sheet.notes
        for span in clipped([Segment("", note.start_s, note.end_s)])
    ]
    beats = [
        replace(b, start_s=b.start_s - start_s) for b in sheet.beats if start_s < b.end_s < end_s + _BEATS_BEYOND_S
    ]
    chords = [replace(chord, start_s=chord.start_s - start_s) for chord in sheet.chords if chord.start_s < end_s]
    chords = chords[max(0, sum(chord.start_s <= 0 for chord in chords) - 1) :]
    return Labels(
        score=Score(tuple(notes), tuple(beats), tuple(chords), end_s - start_s),
        phonemes=tuple(clipped([sound for word in words for sound in word.phonemes])),
        words=tuple(clipped([Segment(w.text, w.phonemes[0].start_s, w.phonemes[-1].end_s) for w in words if w.text])),
    )


def _write(audio: dict[Stem, Samples], labels: Labels, stem: Path, tools: Tools, watch: Stopwatch) -> dict[str, Any]:
    """The names of the files that an entry lists."""
    files: dict[str, Any] = {}
    for kind, samples in audio.items():
        files[kind] = f"{stem.name}-{kind}.flac"
        with watch("write"):
            write_audio(stem.with_name(files[kind]), samples, RATE)
        codec, fingerprint = tools.codecs[kind]
        with watch("encode"):
            store_codes(stem.with_name(files[kind]), fingerprint, codec.encode(samples, RATE))
    if labels.score.notes or labels.score.beats:
        files["labels"] = f"{stem.name}-labels.json"
        stem.with_name(files["labels"]).write_text(labels.model_dump_json(), encoding="utf-8")
    return files


def _languages(phonemes: Sequence[Segment], language: str) -> str:
    """Those whose sounds the clip has. Other languages are written in English sounds."""
    other = language if language not in ("", "zh") else "en"
    found = {"zh" if sound.phoneme.islower() else other for sound in phonemes}
    return "+".join(sorted(found, reverse=True)) or language
