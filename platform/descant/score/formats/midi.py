"""MIDI and .kar files, through mido."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import mido

from descant.score.formats.midi_lyrics import TimedLyrics, attach, karaoke_events, match, read_lyrics
from descant.score.formats.text import decode
from descant.score.limits import MAX_PARTS, at_most
from descant.score.model import Score
from descant.score.options import Options
from descant.score.performance import perform
from descant.score.timeline import Track, into_parts
from descant.score.written import ScoreFault, WrittenNote

_DRUM_CHANNEL = 9
_LEAST_KARAOKE_MATCH = 0.3


@dataclass
class _Track:
    name: str = ""
    channels: dict[int, list[WrittenNote]] = field(default_factory=dict)
    lyrics: list[tuple[float, str]] = field(default_factory=list)
    texts: list[tuple[float, str]] = field(default_factory=list)


def read(content: bytes, options: Options) -> Score:
    file = open_midi(content)
    tempos: dict[float, float] = {}
    metres: dict[float, tuple[int, int]] = {}
    tracks = [_read_track(track, file.ticks_per_beat, options, tempos, metres) for track in file.tracks]
    texts = [text for track in tracks for _, text in track.texts]
    if any(text.startswith("DM:0000:") for text in texts):
        raise ScoreFault("it is a VOCALOID sequence in a MIDI wrapper. Export it as standard MIDI, UST or MusicXML.")
    title = next((text[2:] for text in texts if text.startswith("@T")), "" if tracks[0].channels else tracks[0].name)
    voices = [(at, channel, notes) for at, track in enumerate(tracks) for channel, notes in track.channels.items()]
    at_most(len(voices), MAX_PARTS, "parts")
    named: list[Track] = [(_names(tracks[at], channel), notes) for at, channel, notes in voices]
    notices: dict[int, tuple[str, ...]] = {}
    for home, lyrics in _lyric_tracks(tracks) if voices else ():
        # Karaoke files keep their words on a track of their own, so the timing shows which notes they are for.
        fits = [match(lyrics, notes) + 0.3 * (at == home) for at, _, notes in voices]
        if (best := fits.index(max(fits))) not in notices:
            notes, notices[best] = attach(lyrics, voices[best][2])
            named[best] = (named[best][0], notes)
    parts = [replace(part, notices=notices.get(at, ())) for at, part in enumerate(into_parts(named, tempos, metres))]
    return perform(title.strip(), parts, options)


def open_midi(content: bytes) -> Any:
    try:
        file = mido.MidiFile(file=io.BytesIO(content), clip=True)
    except Exception as error:  # mido lets through whatever a bad byte happens to raise
        reason = str(error) or "it ends early"
        raise ScoreFault(f"it is truncated or is not a MIDI file ({reason}). Export it again.") from None
    if file.type == 2 or not file.tracks:
        raise ScoreFault("it is not one song, but type 2 MIDI or a file with no tracks. Export it as type 0 or 1.")
    if file.ticks_per_beat <= 0:
        raise ScoreFault("it is timed in SMPTE frames, and not in beats. Export it with musical time.")
    at_most(len(file.tracks), 2 * MAX_PARTS, "tracks")
    return file


def _read_track(
    messages: Any, per_quarter: int, options: Options, tempos: dict[float, float], metres: dict[float, tuple[int, int]]
) -> _Track:
    track, ticks = _Track(), 0
    held: dict[tuple[int, int], list[float]] = {}

    def release(channel: int, key: int) -> None:
        start = held[channel, key].pop(0)
        if (length := ticks / per_quarter - start) > 0:
            track.channels.setdefault(channel, []).append(WrittenNote(start, length, key, 0, {}))

    for message in messages:
        ticks += message.time
        time = ticks / per_quarter
        if message.type == "note_on" and message.velocity and message.channel != _DRUM_CHANNEL:
            held.setdefault((message.channel, message.note), []).append(time)
        elif message.type in ("note_on", "note_off") and held.get((message.channel, message.note)):
            release(message.channel, message.note)
        elif message.type == "set_tempo":
            tempos[time] = round(mido.tempo2bpm(message.tempo), 3) if message.tempo else 0
        elif message.type == "time_signature":
            metres[time] = (message.numerator, message.denominator)
        elif message.type == "track_name":
            track.name = track.name or _text(message.name, options).strip()
        elif message.type in ("lyrics", "text"):
            (track.lyrics if message.type == "lyrics" else track.texts).append((time, _text(message.text, options)))
    for (channel, key), starts in held.items():
        while starts:
            release(channel, key)
    return track


def _text(latin: str, options: Options) -> str:
    """mido reads every byte as Latin-1."""
    return decode(latin.encode("latin-1"), options.encoding).rstrip("\0")


def _names(track: _Track, channel: int) -> tuple[str, ...]:
    on_channel = f"{track.name} channel {channel + 1}".strip()
    return (track.name,) if track.name and len(track.channels) == 1 else (on_channel,)


def _lyric_tracks(tracks: list[_Track]) -> Iterator[tuple[int, TimedLyrics]]:
    """Lyric events or, in a file with none, the text events that karaoke files use."""
    found = [(at, lyrics) for at, track in enumerate(tracks) if (lyrics := read_lyrics(track.lyrics))]
    yield from found
    for at, track in enumerate(() if found else tracks):
        lyrics = read_lyrics(karaoke_events(track.texts))
        # Text events also hold remarks and cues, but those don't keep time with a tune.
        voices = (notes for each in tracks for notes in each.channels.values())
        if len(lyrics) > 1 and any(match(lyrics, notes) >= _LEAST_KARAOKE_MATCH for notes in voices):
            yield at, lyrics
