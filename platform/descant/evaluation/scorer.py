"""The one scorer: a model set's songs, another system's, the codecs' ceilings and the controls, measured alike."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from descant.audio.distance import spectral_gaps
from descant.audio.files import Samples, fit_length, read_audio, resample
from descant.data.practice import voice
from descant.data.practice.band import find_synthesizer
from descant.data.practice.render import SAMPLE_RATE
from descant.data.practice.singers import SINGERS, Singer
from descant.evaluation import measures
from descant.evaluation.ears import load_ears
from descant.evaluation.held_out import (
    HeldOutSong,
    Sheet,
    list_sheets,
    read_opening,
    reference_singer,
    render_song,
    set_fingerprint,
)
from descant.evaluation.likeness import REFERENCE, Likeness
from descant.evaluation.measures import Values
from descant.evaluation.styles import StyleJudge
from descant.evaluation.tally import Tally
from descant.evaluation.words import RECOGNISER, Listener
from descant.inference.api import Models, load_models
from descant.inference.loaded import LoadedSet
from descant.inference.pipeline import perform
from descant.inference.plan import Plan, plan_recording, plan_score
from descant.inference.vocal import fit_to_singer, singer_index
from descant.models.codec import Codec
from descant.models.vocoder import Vocoder
from descant.runtime.errors import DescantError
from descant.runtime.progress import track
from descant.score.adjust import transposed
from descant.score.language.labelling import unsung_language
from descant.score.model import Score
from descant.score.words import gather_lines, line_text

Takes = dict[str, Samples]
"""One stem of one song, by its source, at the reference's rate and length."""
Keeper = Callable[[HeldOutSong, Takes, Takes, dict[str, Values]], None]
"""It is given each song with its vocals, its accompaniments and the vocals' pitches."""

OTHER = "other system"
_STEMS = ("vocal", "accompaniment")
_SHIFTS_S = (-3.5, -2.5, -1.5, 1.5, 2.5, 3.5)
_BEFORE_LINE_S, _AFTER_LINE_S = 0.25, 0.15


def evaluate(
    models: Models = "starter",
    seed: int = 0,
    songs: int | None = None,
    recogniser: str = RECOGNISER,
    progress: bool = True,
    *,
    singer: str | None = None,
    scores: Path | None = None,
    outputs: Path | None = None,
    ears: Mapping[str, str] | None = None,
    keep: Keeper | None = None,
) -> dict[str, Any]:
    """The report. `report["measures"][measure][source]` is one figure, pooled over the songs."""
    find_synthesizer()
    models = load_models(models)
    tables = models.config("svs")
    singer = tables.singers[index := singer_index(tables, singer, ())]
    twin = reference_singer(singer, tables.languages_of(index)[0])
    sheets = (every := list_sheets(twin.language, scores))[:songs]
    charts = [fit_to_singer(tables, _read(sheet, twin, shipped=scores is None), index) for sheet in sheets]
    given = _stems_in(outputs, sheets) if outputs else ()
    (hearing, notes), listener = load_ears(ears or {}), Listener(recogniser)
    tally, likeness, lines = Tally(), Likeness(hearing, SAMPLE_RATE), []
    earlier = render_song(every[-1], _read(every[-1], twin, scores is None), twin).accompaniment
    stranger = {"control: another singer": _stranger(twin)} if "singer" in hearing else {}
    for sheet, score in track(zip(sheets, charts, strict=True), "Evaluating", len(sheets), progress):
        song = render_song(sheet, score, twin)
        vocals, backings = _takes(models, song, seed, singer, tally)
        for stem, takes in zip(_STEMS, (vocals, backings), strict=True):
            if outputs and stem in given:
                takes[OTHER] = _aligned(*read_audio(outputs / sheet.name / f"{stem}.wav"), song)
        lines += _score_words(tally, song, vocals, listener, twin.language)
        pitches = _score_pitches(tally, song, vocals)
        controls = {"control: another song": np.resize(earlier, len(song.vocal))}
        _score_accompaniments(tally, song, backings | controls | {"control: the tune doubled": song.doubling})
        likeness.add(vocals | stranger, {name: x for name, x in backings.items() if "," not in name} | controls)
        if keep:
            keep(song, vocals, backings, pitches)
        earlier = song.accompaniment
    likeness.count(tally, [sheet.prompt for sheet in sheets])
    if sheets == list_sheets("en") and index == 0:
        ceiling = partial(
            reconstruct, models.accompaniment_codec, models.accompaniment_vocoder, sample_rate=SAMPLE_RATE
        )
        StyleJudge().count(tally, partial(_accompaniment, models, seed), ceiling)
    return {
        "models": models.fingerprint,
        "held_out": set_fingerprint(sheets, twin),
        "singer": singer,
        "seed": seed,
        "recogniser": recogniser,
        "songs": len(sheets),
        "measures": tally.figures(),
        "intervals": tally.intervals(),
        "notes": notes + [f"The reference is sung by {twin.name}, not {singer}."] * (twin.name != singer),
        "lines": lines,
    }


def reconstruct(codec: Codec, vocoder: Vocoder, audio: Samples, sample_rate: int) -> Samples:
    """Audio through a codec and its vocoder: the best that a token model could do."""
    made = torch.cat(list(vocoder.stream([codec.encode(audio, sample_rate)]))).cpu().numpy()
    return fit_length(resample(made, vocoder.sample_rate, sample_rate), len(audio))


def _read(sheet: Sheet, singer: Singer, shipped: bool) -> Score:
    score = read_opening(sheet)
    if foreign := unsung_language(score, [singer.language]):
        raise DescantError(f"{sheet.file} has {foreign}. Leave it out, or give a --singer of that language.")
    return transposed(score, 12 * singer.octave * shipped)


def _stems_in(outputs: Path, sheets: list[Sheet]) -> list[str]:
    """Those that the other system made, which it must have made for every song."""
    files = {stem: [outputs / sheet.name / f"{stem}.wav" for sheet in sheets] for stem in _STEMS}
    given = [stem for stem in _STEMS if any(file.is_file() for file in files[stem])]
    if missing := [file for stem in given or _STEMS[1:] for file in files[stem] if not file.is_file()]:
        raise DescantError(f"{missing[0]} is missing. Each song needs a folder with the same stems in it.")
    return given


def _stranger(singer: Singer) -> Samples:
    other = SINGERS["ljspeech" if singer.name == "john" else "john"]
    score = _read(list_sheets("en")[0], other, shipped=True)
    return voice.sing(gather_lines(score.notes), round(score.duration_s * SAMPLE_RATE), SAMPLE_RATE, other)


def _aligned(audio: Samples, rate: int, song: HeldOutSong) -> Samples:
    return fit_length(resample(audio, rate, song.sample_rate), len(song.vocal))


def _accompaniment(models: LoadedSet, seed: int, score: Score, prompt: str) -> Samples:
    """Silence, for a prompt that the set would refuse."""
    length = round(score.duration_s * SAMPLE_RATE)
    if not models.tritower.tokenize(prompt):
        return np.zeros(length, np.float32)
    with _without_notices():
        made = perform(models, plan_score(models, score, prompt, seed, None)).collect()
    return resample(made.accompaniment, made.sample_rate, SAMPLE_RATE)[:length]


@contextmanager
def _without_notices() -> Iterator[None]:
    """For notices that were given already, or are of tunes and prompts that the user never sees."""
    level = (logger := logging.getLogger("descant")).level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def _takes(models: LoadedSet, song: HeldOutSong, seed: int, singer: str, tally: Tally) -> tuple[Takes, Takes]:
    prompt, rate = song.sheet.prompt, song.sample_rate
    plans: dict[str, Plan] = {"model": plan_score(models, song.score, prompt, seed, singer)}
    with _without_notices():
        if song.score.chords:
            plans["model, no chord symbols"] = plan_score(models, replace(song.score, chords=()), prompt, seed, singer)
        plans["model, from the vocal alone"] = plan_recording(models, song.vocal, rate, prompt, seed)
    made = {name: perform(models, plan).collect() for name, plan in plans.items()}
    vocals = {"model": _aligned(made["model"].vocal, made["model"].sample_rate, song)}
    backings = {name: _aligned(each.accompaniment, each.sample_rate, song) for name, each in made.items()}
    for stem, takes in zip(_STEMS, (vocals, backings), strict=True):
        audio, codec, vocoder = getattr(song, stem), models.models[f"{stem}-codec"], models.models[f"{stem}-vocoder"]
        takes |= {"ceiling": reconstruct(codec, vocoder, audio, rate), REFERENCE: audio}
        for source, other in (("ceiling", takes["ceiling"]), ("control: 2.5 s off", np.roll(audio, round(2.5 * rate)))):
            distance, _ = spectral_gaps(torch.from_numpy(other), torch.from_numpy(audio), rate)
            tally.add(f"{stem}_spectral_distance", source, float(distance))
    return vocals, backings


def _score_words(
    tally: Tally, song: HeldOutSong, vocals: Takes, listener: Listener, language: str
) -> list[dict[str, str]]:
    rate, lines = song.sample_rate, gather_lines(song.score.notes)
    cuts = [
        slice(max(0, round((line[0].start_s - _BEFORE_LINE_S) * rate)), round((line[-1].end_s + _AFTER_LINE_S) * rate))
        for line in lines
    ]
    written = list(map(line_text, lines))
    heard = {name: listener.transcribe([vocal[cut] for cut in cuts], rate, language) for name, vocal in vocals.items()}
    for source, texts in (heard | {"control: another line": [*heard["model"][1:], heard["model"][0]]}).items():
        tally.add("word_error", source, listener.errors(written, texts, language))
    return [
        {"song": song.sheet.name, "written": text} | {source: texts[at] for source, texts in heard.items()}
        for at, text in enumerate(written)
    ]


def _score_pitches(tally: Tally, song: HeldOutSong, vocals: Takes) -> dict[str, Values]:
    pitches = {source: measures.track_pitch(vocal, song.sample_rate) for source, vocal in vocals.items()}
    late = np.roll(pitches["model"], round(2.5 * measures.PITCH_FRAME_RATE))
    for source, pitch in (pitches | {"control: 2.5 s off": late}).items():
        tally.add("notes_in_tune", source, measures.notes_in_tune(pitch, song.score.notes))
        if source != REFERENCE:
            tally.add("ffe", source, measures.f0_frame_errors(pitch, pitches[REFERENCE]))
    return pitches


def _score_accompaniments(tally: Tally, song: HeldOutSong, accompaniments: Takes) -> None:
    for source, audio in accompaniments.items():
        chroma = measures.chroma(audio, song.sample_rate)
        tally.add("melody_fit", source, measures.melody_fit(chroma, song.score.notes))
        if source.startswith(("model", OTHER)):
            shifted = [measures.melody_fit(chroma, song.score.notes, shift_s) for shift_s in _SHIFTS_S]
            tally.add("melody_fit", f"control: {source}, 1.5-3.5 s off", np.concatenate(shifted))
        onsets = measures.onset_strength(audio, song.sample_rate)
        tally.add("on_the_beat", source, measures.beat_peaks(onsets, song.score.beats))
