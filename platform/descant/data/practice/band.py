"""Rendering an arrangement with FluidSynth and a General MIDI SoundFont."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import mido

from descant.audio.files import Samples, fit_length, read_audio
from descant.data.practice.arrange import Stroke
from descant.runtime.errors import DescantError

_SOUNDFONTS = ("/usr/share/sounds/sf2/FluidR3_GM.sf2", "/usr/share/soundfonts/FluidR3_GM.sf2")
_TICKS_PER_S = 1920
_DRUM_CHANNEL = 9


def find_synthesizer() -> tuple[str, Path]:
    """FluidSynth and the SoundFont, or a message that says how to install them."""
    program = shutil.which("fluidsynth")
    if program is None:
        raise DescantError(
            "FluidSynth is not installed. On Debian or Ubuntu, run: sudo apt-get install fluidsynth "
            "fluid-soundfont-gm. On macOS, run: brew install fluid-synth."
        )
    places = [chosen] if (chosen := os.environ.get("DESCANT_SOUNDFONT")) else list(_SOUNDFONTS)
    soundfont = next((Path(place) for place in places if Path(place).is_file()), None)
    if soundfont is None:
        raise DescantError(
            f"There is no SoundFont at {places[0]}. On Debian or Ubuntu, run: sudo apt-get install "
            "fluid-soundfont-gm. Elsewhere, set DESCANT_SOUNDFONT to a General MIDI .sf2 file."
        )
    return program, soundfont.absolute()


def play(strokes: Sequence[Stroke], n_samples: int, sample_rate: int) -> Samples:
    return fit_length(play_midi(_to_midi(strokes, n_samples / sample_rate), sample_rate), n_samples)


def play_midi(song: mido.MidiFile, sample_rate: int) -> Samples:
    program, soundfont = find_synthesizer()
    with tempfile.TemporaryDirectory() as folder:
        midi, wav = Path(folder, "song.mid"), Path(folder, "song.wav")
        song.save(midi)
        options = ["-niq", "--chorus=0", "-r", str(sample_rate), "-O", "float", "-o", "synth.dynamic-sample-loading=1"]
        done = subprocess.run([program, *options, "-F", wav, soundfont, midi], capture_output=True, text=True)
        samples = read_audio(wav)[0] if done.returncode == 0 and wav.exists() else None
    if samples is None or abs(samples).max() < 1e-4:
        raise DescantError(f"FluidSynth made no sound with {soundfont}: {done.stderr.strip()[-300:]}")
    return samples


def _to_midi(strokes: Sequence[Stroke], duration_s: float) -> mido.MidiFile:
    programs = sorted({stroke.program for stroke in strokes if stroke.program is not None})
    track = mido.MidiTrack(mido.Message("program_change", channel=i, program=p) for i, p in enumerate(programs))
    events = []
    for stroke in strokes:
        channel = _DRUM_CHANNEL if stroke.program is None else programs.index(stroke.program)
        # The beat of a short pickup starts before the song does.
        on, off = (max(0, round(time_s * _TICKS_PER_S)) for time_s in (stroke.start_s, stroke.end_s))
        if off > on:
            events += [(on, min(127, stroke.velocity), channel, stroke.key), (off, 0, channel, stroke.key)]
    now = 0
    for tick, velocity, channel, key in sorted(events):
        track.append(mido.Message("note_on", channel=channel, note=key, velocity=velocity, time=tick - now))
        now = tick
    track.append(mido.MetaMessage("end_of_track", time=max(0, round(duration_s * _TICKS_PER_S) - now)))
    # A MIDI file plays two beats a second unless it says otherwise.
    return mido.MidiFile(ticks_per_beat=_TICKS_PER_S // 2, tracks=[track])
