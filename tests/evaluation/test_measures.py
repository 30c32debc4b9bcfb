import numpy as np
import pytest

import descant
from descant.data.practice.styles import STYLES
from descant.evaluation import measures
from descant.evaluation.held_out import list_sheets, read_opening
from descant.evaluation.styles import PROMPTS, StyleJudge
from descant.evaluation.tally import Tally
from descant.evaluation.words import Listener
from descant.score.model import Beat, Note
from descant.score.words import gather_lines

RATE = 24000


def sine(midi):
    return np.sin(2 * np.pi * 440 * 2 ** ((midi - 69) / 12) * np.arange(RATE) / RATE).astype(np.float32) / 4


def test_a_note_is_in_tune_within_fifty_cents_and_only_if_voiced():
    audio = np.concatenate([sine(60), sine(60.3), sine(60.8), sine(72), np.zeros(RATE, np.float32)])
    notes = [Note(second, 1, 60, "la") for second in range(5)]
    assert measures.notes_in_tune(measures.track_pitch(audio, RATE), notes).tolist() == [1, 1, 0, 0, 0]


def test_frame_errors_count_voicing_and_gross_pitch():
    pitch, reference = np.array([60, 62, 64, np.nan, np.nan]), np.array([60, 60, 60, 60, np.nan])
    assert measures.f0_frame_errors(pitch, reference).tolist() == [0, 0, 1, 1, 0]


def test_melody_fit_is_high_for_the_sung_pitch_class_and_low_for_another():
    chroma = measures.chroma(np.tile(sine(57), 4), RATE)
    assert measures.melody_fit(chroma, [Note(1, 2, 69, "la")]).mean() > 8
    assert measures.melody_fit(chroma, [Note(1, 2, 63, "la")]).mean() < 0.2


def test_clicks_score_on_their_own_beats_only():
    rng = np.random.default_rng(0)
    audio = (rng.normal(size=10 * RATE) * (0.002 + np.exp(-(np.arange(10 * RATE) % RATE) / 300))).astype(np.float32)
    onsets = measures.onset_strength(audio, RATE)
    on, off = ([Beat(second + late_s, 1, 0, 1) for second in range(1, 9)] for late_s in (0, 0.5))
    assert np.divide(*measures.beat_peaks(onsets, on).sum(0)) > 5
    assert np.divide(*measures.beat_peaks(onsets, off).sum(0)) == pytest.approx(1, abs=0.3)


def test_a_residue_too_faint_for_a_file_has_no_pitch():
    assert np.isnan(measures.track_pitch(1e-6 * sine(60), RATE)).all()


def test_the_held_out_set_has_sixty_lines_in_ten_tunes():
    lines = [len(gather_lines(read_opening(sheet).notes)) for sheet in list_sheets("en")]
    assert len(lines) >= 10
    assert sum(lines) >= 60
    assert {sheet.style for sheet in list_sheets("en")} == set(STYLES) == set(PROMPTS)
    assert {note.language for sheet in list_sheets("zh") for note in read_opening(sheet).notes if note.lyric} == {"zh"}


def test_errors_count_words_or_toneless_syllables():
    errors = Listener("openai/whisper-tiny").errors
    assert errors(["We're home at last"], ["we are home, at least!"], "en").tolist() == [[1, 5]]
    assert errors(["妈妈在门前"] * 3, ["馬麻再門錢。", "妈妈在", ""], "zh").tolist() == [[0, 5], [2, 5], [5, 5]]


def test_songs_are_pooled_by_size_and_an_interval_is_as_wide_as_the_normal_one():
    tally, values = Tally(), np.random.default_rng(0).normal(2, 1, 400)
    for value in values:
        tally.add("melody_fit", "model", value)
    tally.add("word_error", "model", [[1, 10]])
    tally.add("word_error", "model", [[5, 20], [0, 10]])
    assert tally.figures()["word_error"]["model"] == 0.15
    margins = np.array(tally.intervals()["melody_fit"]["model"]) - values.mean()
    assert margins == pytest.approx(np.array([-1.96, 1.96]) * values.std() / 20, rel=0.15)


def test_the_starter_plays_the_style_and_the_drums_that_are_asked_for(starter):
    def play(score, prompt):
        return descant.sing(score, prompt, models=starter, progress=False).accompaniment

    StyleJudge(["rock", "hymn"], lessons=4).count(tally := Tally(), play, lambda audio: audio)
    assert tally.figures()["style_heard"]["reference"] == 1
    assert tally.figures()["style_heard"]["model"] > 0.8
    assert tally.figures()["drums_heard"]["model, no drums"] == 1
