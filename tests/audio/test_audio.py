import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from descant import DescantError
from descant.audio.contour import Contour, track_contour, tuning_offset
from descant.audio.files import read_audio
from descant.audio.mixing import CEILING, VOCAL_GAIN, balance, mute
from descant.audio.onsets import note_onsets
from descant.audio.windows import resampled
from descant.score.pulse import find_beats

RATE = 24000


def tone(midi, duration_s=1.0):
    angle = 2 * np.pi * 440 * 2 ** ((midi - 69) / 12) * np.arange(int(RATE * duration_s)) / RATE
    return (0.05 * sum(np.sin(k * angle) / k for k in range(1, 8))).astype(np.float32)


@pytest.mark.parametrize("midi", [43, 57.3, 65, 73, 81.7])
def test_the_contour_has_the_pitch_and_the_tuning_of_a_steady_tone(midi):
    contour = track_contour(np.concatenate([tone(midi), np.zeros(RATE, np.float32)]), RATE)
    assert contour.midi[5:45] == pytest.approx(midi, abs=0.15)
    assert not contour.midi[55:].any()
    assert tuning_offset(contour) == pytest.approx(midi - round(midi), abs=0.1)


@pytest.mark.parametrize("period", [24, 31, 38])
def test_beats_are_found_in_a_vocal_and_carried_through_its_rest(period):
    age = np.arange(40 * period) % period
    singing = (age < period - 5) & (abs(np.arange(len(age)) // period - 20) > 2)
    beats = find_beats(note_onsets(Contour(np.float32(60 * singing), np.float32(singing))))
    starts = np.array([beat.start_s * 50 for beat in beats])
    assert all(abs(starts - period * k).min() <= 1.5 for k in range(1, 39))
    assert np.diff(starts) == pytest.approx(period, abs=1)


def in_chunks(samples, seed):
    return np.split(samples, np.sort(np.random.default_rng(seed).integers(len(samples) + 1, size=6)))


@given(st.integers(0, 10**6), st.integers(1, 60000), st.integers(1, 800))
def test_the_limiter_keeps_stems_and_mix_under_the_ceiling_however_they_are_cut(seed, length, scale):
    stems = (np.random.default_rng(seed).standard_t(2, (length, 2)) * scale / 1000).astype(np.float32)
    whole, streamed = (np.concatenate(list(balance(chunks, RATE))) for chunks in ([stems], in_chunks(stems, seed)))
    assert whole.shape == stems.shape
    assert max(abs(streamed).max(), abs(streamed.sum(1)).max()) <= CEILING + 1e-4
    np.testing.assert_allclose(streamed, whole, atol=1e-5)


def test_a_quiet_vocal_gets_one_fixed_gain():
    stems = np.concatenate(list(balance([np.stack([tone(60), tone(48)], axis=1)], RATE)))
    np.testing.assert_allclose(stems[:, 0], VOCAL_GAIN * tone(60), atol=1e-6)


@given(st.integers(0, 10**6), st.sampled_from([16000, 24000, 44100.5]))
def test_resampling_and_muting_do_not_depend_on_the_chunks(seed, rate):
    def run(chunks):
        return np.concatenate(list(mute(resampled(chunks, RATE, rate, 30000), [(0.2, 0.4), (0.6, np.inf)], 24000)))

    whole = run([tone(60)])
    assert len(whole) == 30000
    np.testing.assert_allclose(run(in_chunks(tone(60), seed)), whole, atol=1e-5)


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3"])
def test_stereo_files_read_as_mono(tmp_path, suffix):
    soundfile.write(tmp_path / f"take.{suffix}", np.stack([tone(60), tone(60)], axis=1), RATE)
    samples, rate = read_audio(tmp_path / f"take.{suffix}")
    assert rate == RATE
    assert samples.std() == pytest.approx(tone(60).std(), rel=0.1)


def test_a_file_that_is_not_audio_is_named(tmp_path):
    (tmp_path / "take.wav").write_text("words")
    with pytest.raises(DescantError, match=r"take\.wav can't be read as audio"):
        read_audio(tmp_path / "take.wav")
