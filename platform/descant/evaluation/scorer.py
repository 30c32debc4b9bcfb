"""The one scorer: a model set's songs, the codecs' reconstructions, the references and the controls, measured alike."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch

from descant.audio.distance import spectral_gaps
from descant.audio.files import Samples, fit_length, resample
from descant.data.practice.band import find_synthesizer
from descant.evaluation import measures
from descant.evaluation.held_out import HeldOutSong, load_song, set_fingerprint, song_names
from descant.evaluation.measures import Values
from descant.evaluation.words import RECOGNISER, Listener
from descant.inference.api import Models, load_models
from descant.inference.pipeline import perform
from descant.inference.plan import plan_recording, plan_score
from descant.models.codec import Codec
from descant.models.model_set import ModelSet
from descant.models.vocoder import Vocoder
from descant.runtime.progress import track
from descant.score.words import gather_lines, line_text

_SHIFTS_S = (-3.5, -2.5, -1.5, 1.5, 2.5, 3.5)
_BEFORE_LINE_S, _AFTER_LINE_S = 0.25, 0.15


@dataclass
class _Tally:
    """Every song's values, by measure and by what was measured."""

    values: defaultdict[tuple[str, str], list[Values]] = field(default_factory=lambda: defaultdict(list))
    written: list[str] = field(default_factory=list)
    heard: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def add(self, measure: str, source: str, values: Values) -> None:
        self.values[measure, source].append(values)


def evaluate(
    models: Models = "starter",
    seed: int = 0,
    songs: int | None = None,
    recogniser: str = RECOGNISER,
    progress: bool = True,
) -> dict[str, Any]:
    """The report. `report["measures"][measure][source]` is one figure, pooled over the songs."""
    find_synthesizer()
    models, listener, names = load_models(models), Listener(recogniser), song_names()[:songs]
    tally, earlier = _Tally(), load_song(song_names()[-1])
    for song in track(map(load_song, names), "Evaluating", len(names), progress):
        plans = {
            "model": plan_score(models, song.score, song.prompt, seed, None),
            "model, no chord symbols": plan_score(models, replace(song.score, chords=()), song.prompt, seed, None),
            "model, from the vocal alone": plan_recording(models, song.vocal, song.sample_rate, song.prompt, seed),
        }
        made = {name: perform(models, plan).collect() for name, plan in plans.items()}
        backings = {name: resample(x.accompaniment, x.sample_rate, song.sample_rate) for name, x in made.items()}
        ceilings = dict(_reconstructions(models, song, tally))
        vocal = resample(made["model"].vocal, made["model"].sample_rate, song.sample_rate)
        _score_vocals(tally, song, {"model": vocal, "ceiling": ceilings["vocal"], "reference": song.vocal}, listener)
        others = {"ceiling": ceilings["accompaniment"], "reference": song.accompaniment}
        controls = {"control: another song": earlier.accompaniment, "control: the tune doubled": song.doubling}
        _score_accompaniments(tally, song, backings | others | controls)
        earlier = song
    return {
        "models": models.fingerprint,
        "held_out": set_fingerprint(names),
        "seed": seed,
        "recogniser": recogniser,
        "songs": len(names),
        "measures": _figures(tally, listener),
        "lines": [
            {"written": text} | {source: heard[index] for source, heard in tally.heard.items()}
            for index, text in enumerate(tally.written)
        ],
    }


def reconstruct(codec: Codec, vocoder: Vocoder, audio: Samples, sample_rate: int) -> Samples:
    """Audio through a codec and its vocoder: the best that a token model could do."""
    made = torch.cat(list(vocoder.stream([codec.encode(audio, sample_rate)]))).cpu().numpy()
    return fit_length(resample(made, vocoder.sample_rate, sample_rate), len(audio))


def _reconstructions(models: ModelSet, song: HeldOutSong, tally: _Tally) -> Iterator[tuple[str, Samples]]:
    for stem, codec, vocoder, audio in (
        ("vocal", models.vocal_codec, models.vocal_vocoder, song.vocal),
        ("accompaniment", models.accompaniment_codec, models.accompaniment_vocoder, song.accompaniment),
    ):
        made = reconstruct(codec, vocoder, audio, song.sample_rate)
        for source, other in (("ceiling", made), ("control: 2.5 s off", np.roll(audio, round(2.5 * song.sample_rate)))):
            distance, _ = spectral_gaps(torch.from_numpy(other), torch.from_numpy(audio), song.sample_rate)
            tally.add(f"{stem}_spectral_distance", source, np.array([float(distance)]))
        yield stem, made


def _score_vocals(tally: _Tally, song: HeldOutSong, vocals: dict[str, Samples], listener: Listener) -> None:
    rate, notes, lines = song.sample_rate, song.score.notes, gather_lines(song.score.notes)
    cuts = [
        slice(max(0, round((line[0].start_s - _BEFORE_LINE_S) * rate)), round((line[-1].end_s + _AFTER_LINE_S) * rate))
        for line in lines
    ]
    tally.written += map(line_text, lines)
    for source, vocal in vocals.items():
        tally.heard[source] += listener.transcribe([vocal[cut] for cut in cuts], rate)
    pitches = {source: measures.track_pitch(vocal, rate) for source, vocal in vocals.items()}
    pitches["control: 2.5 s off"] = np.roll(
        pitches["model"], round(2.5 * rate * len(pitches["model"]) / len(song.vocal))
    )
    for source, pitch in pitches.items():
        tally.add("notes_in_tune", source, measures.notes_in_tune(pitch, notes))
        if source != "reference":
            tally.add("ffe", source, measures.f0_frame_errors(pitch, pitches["reference"]))


def _score_accompaniments(tally: _Tally, song: HeldOutSong, accompaniments: dict[str, Samples]) -> None:
    for source, audio in accompaniments.items():
        chroma = measures.chroma(audio, song.sample_rate)
        tally.add("melody_fit", source, measures.melody_fit(chroma, song.score.notes))
        for shift_s in _SHIFTS_S if source.startswith("model") else ():
            control = f"control: {source}, 1.5-3.5 s off"
            tally.add("melody_fit", control, measures.melody_fit(chroma, song.score.notes, shift_s))
        onsets = measures.onset_strength(audio, song.sample_rate)
        tally.add("on_the_beat", source, measures.beat_peaks(onsets, song.score.beats))


def _figures(tally: _Tally, listener: Listener) -> dict[str, dict[str, float]]:
    word_error = {source: listener.word_error(tally.written, heard) for source, heard in tally.heard.items()}
    word_error["control: another line"] = listener.word_error(
        [*tally.written[1:], tally.written[0]], tally.heard["model"]
    )
    figures: dict[str, dict[str, float]] = {
        "notes_in_tune": {},
        "word_error": word_error,
        "ffe": {},
        "melody_fit": {},
        "on_the_beat": {},
    }
    for (measure, source), parts in tally.values.items():
        pooled = np.concatenate(parts)
        figure = measures.on_the_beat(pooled) if measure == "on_the_beat" else float(pooled.mean())
        figures.setdefault(measure, {})[source] = figure
    return figures
