"""The shipped starter set, through the Python interface."""

import av
import numpy as np
import pytest
import soundfile

import descant
from descant.audio.contour import track_contour
from descant.audio.files import read_audio, resample
from descant.evaluation import measures
from descant.score.model import Note

LINE = "t=108 [F] A4:1:Green F4:1:leaves C5:2:fall | [Bb] D5:1:on Bb4:1:the F4:1:path r:1 |"
LINE += " [C] E4:1:we G4:1:walk C5:2:to- | [F] A4:4:day"
PIANO = "gentle piano ballad"


@pytest.fixture
def sing(starter):
    return lambda score, prompt=PIANO, **options: descant.sing(score, prompt, models=starter, progress=False, **options)


def fit(song, notes):
    return measures.melody_fit(measures.chroma(song.accompaniment, song.sample_rate), notes).mean()


def brightness(song):
    """The accompaniment's share of power above 8 kHz, where cymbals sound and a piano does not."""
    power = abs(np.fft.rfft(song.accompaniment)) ** 2
    return power[np.fft.rfftfreq(len(song.accompaniment), 1 / song.sample_rate) > 8000].sum() / power.sum()


@pytest.mark.parametrize("chords", [True, False])
def test_a_lead_sheet_is_sung_in_tune_over_an_accompaniment_that_follows_it(sing, score_of, chords):
    score = score_of(" ".join(token for token in LINE.split() if chords or token[0] != "["))
    song = sing(score)
    assert measures.notes_in_tune(measures.track_pitch(song.vocal, song.sample_rate), score.notes).mean() >= 0.9
    assert fit(song, score.notes) >= 1.4
    onsets = measures.onset_strength(song.accompaniment, song.sample_rate)
    assert np.divide(*measures.beat_peaks(onsets, score.beats).sum(0)) >= 1.5


def test_the_saved_stems_add_up_to_the_mix(sing, score_of, tmp_path):
    sing(score_of(LINE), out=tmp_path / "take")
    mix, vocal, backing = (
        soundfile.read(tmp_path / f"take/{n}.wav", dtype="int16")[0] for n in ("song", "vocal", "accompaniment")
    )
    assert np.array_equal(mix, vocal.astype(int) + backing)
    assert 5000 < abs(mix.astype(int)).max() < 32767
    assert (
        tmp_path / "take/lyrics.lrc"
    ).read_text() == "[00:00.00]Green leaves fall on the path\n[00:04.44]we walk today\n"


def test_the_seed_and_the_prompt_decide_the_song(sing, score_of):
    score = score_of("t=120 [C] C4:2:one E4:2:two | [G] D4:4:three")
    first, again, reseeded, rock = sing(score), sing(score), sing(score, seed=1), sing(score, "loud rock with drums")
    assert np.array_equal(first.mix, again.mix)
    assert not np.array_equal(first.mix, reseeded.mix)
    assert brightness(rock) > 3 * brightness(first)


def test_the_band_plays_at_one_level_through_a_long_rest(sing, score_of):
    song = sing(score_of("t=120 C4:4:go | " + "r:4 | " * 12 + "E4:4:on | C4:4:home"))
    levels = song.accompaniment[: 28 * song.sample_rate].reshape(14, -1).std(axis=1)
    assert levels.max() < 2 * levels.min()
    assert abs(song.vocal[3 * song.sample_rate : 25 * song.sample_rate]).max() < 2e-3


def test_an_earlier_take_is_replaced_only_when_asked(sing, score_of, tmp_path):
    (tmp_path / "vocal.wav").write_text("mine")
    with pytest.raises(descant.DescantError, match="--overwrite"):
        sing(score_of("C4:1:hi"), out=tmp_path)
    assert (tmp_path / "vocal.wav").read_text() == "mine"
    sing(score_of("C4:1:hi"), out=tmp_path, overwrite=True)
    assert soundfile.info(tmp_path / "vocal.wav").duration == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prompt": " "}, "no word that"),
        ({"prompt": "piano " * 500}, "longer than"),
        ({"singer": "nobody"}, "Choose from: ljspeech"),
        ({"seed": -1}, "0 or more"),
    ],
)
def test_bad_options_are_refused_and_leave_nothing(sing, score_of, tmp_path, options, cause):
    with pytest.raises(descant.DescantError, match=cause):
        sing(score_of("C4:1:hi"), out=tmp_path / "take", **options)
    assert not (tmp_path / "take").exists()


def test_a_recording_is_kept_as_it_is_and_the_band_tunes_to_it(sing, score_of, starter, tmp_path):
    score = score_of(LINE)
    sharp_rate = round(24000 * 2 ** (0.4 / 12))  # the same samples, played 40 cents sharp
    soundfile.write(tmp_path / "me.wav", sing(score).vocal / 5, sharp_rate)
    song = descant.accompany(tmp_path / "me.wav", PIANO, models=starter, progress=False)
    recording = read_audio(tmp_path / "me.wav")[0]
    assert song.sample_rate == sharp_rate
    assert np.corrcoef(song.vocal, recording)[0, 1] > 0.999
    power = abs(np.fft.rfft(song.accompaniment)) ** 2
    hz = np.fft.rfftfreq(len(recording), 1 / sharp_rate)
    turns = np.exp(2j * np.pi * 12 * np.log2(hz[hz > 200] / 440))
    assert np.angle(turns @ power[hz > 200]) / (2 * np.pi) == pytest.approx(0.4, abs=0.08)


@pytest.mark.parametrize(("suffix", "rate"), [("flac", 96000), ("m4a", 44100), ("mp3", 48000), ("ogg", 32000)])
def test_a_stereo_recording_keeps_its_rate_and_channels(sing, score_of, starter, tmp_path, suffix, rate):
    voice = resample(sing(score_of("C4:2:hel- E4:2:lo")).vocal, 24000, rate) / 2
    path, stereo = tmp_path / f"me.{suffix}", np.stack([voice, -voice / 2])
    if suffix == "m4a":
        with av.open(str(path), "w") as container:
            stream = container.add_stream("aac", rate=rate, layout="stereo")
            frame = av.AudioFrame.from_ndarray(stereo, format="fltp", layout="stereo")
            frame.sample_rate, frame.pts = rate, 0
            container.mux([*stream.encode(frame), *stream.encode()])
    else:
        soundfile.write(path, stereo.T, rate)
    descant.accompany(path, PIANO, out=tmp_path / "take", models=starter, progress=False)
    mix, vocal, backing = (soundfile.read(tmp_path / f"take/{n}.wav")[0] for n in ("song", "vocal", "accompaniment"))
    assert soundfile.info(tmp_path / "take/song.wav").samplerate == rate
    assert np.array_equal(mix, vocal + backing)
    assert np.corrcoef(vocal[: len(voice)].T.ravel(), stereo.ravel())[0, 1] > 0.99


def test_the_band_stops_for_no_chord(sing, score_of):
    stop = "<harmony><root><root-step>C</root-step></root><kind>none</kind></harmony>"
    song = sing(score_of(f"t=120 [C] C4:4:one | {stop} D4:4:two | [G] D4:4:three"))
    before, during, after = song.accompaniment[: 6 * song.sample_rate].reshape(3, -1)[:, :-1000].std(axis=1)
    assert during == 0
    assert min(before, after) > 0.02


def test_a_tune_outside_the_singers_range_moves_by_octaves(sing, score_of, caplog):
    song = sing(score_of("C6:2:high E6:2:up"))
    assert "an octave lower" in caplog.text
    lowered = score_of("C5:2:high E5:2:up").notes
    assert measures.notes_in_tune(measures.track_pitch(song.vocal, song.sample_rate), lowered).all()
    with pytest.raises(descant.DescantError, match=r"C8 at 0:02.0, on 'far' is too far"):
        sing(score_of("C3:4:low | C8:1:far"))


@pytest.mark.parametrize(
    ("words", "language"),
    [("月 亮 代 表", "Mandarin"), ("さ く ら よ", "Japanese"), ("schöne Blümlein blühen draußen", "German")],
)
def test_a_language_that_the_models_lack_is_refused_by_name(tiny, score_of, words, language):
    with pytest.raises(descant.DescantError, match=f"{language}.*sings only English"):
        descant.sing(score_of(" ".join(f"C4:1:{word}" for word in words.split())), "piano", models=tiny)


@pytest.mark.parametrize(("singer", "words"), [("john", "sing for me now"), ("espeak", "月 亮 代 表")])
def test_the_low_voices_sing_in_tune_and_a_language_picks_its_singer(sing, score_of, singer, words):
    score = score_of(" ".join(map("{}:1:{}".format, ["C3", "E3", "G3", "A2"], words.split())))
    song = sing(score, singer=singer)
    assert measures.notes_in_tune(measures.track_pitch(song.vocal, song.sample_rate), score.notes).all()
    assert np.array_equal(song.vocal, sing(score).vocal) == (singer == "espeak")


def test_a_real_singer_is_accompanied(starter, public_data):
    song = descant.accompany(public_data / "vocadito/Audio/vocadito_1.wav", PIANO, models=starter, progress=False)
    midi = track_contour(song.vocal, song.sample_rate).midi
    notes = [Note(frame / 50, 0.02, round(float(midi[frame])), "") for frame in np.flatnonzero(midi)]
    assert fit(song, notes) > 1.3


def test_silence_and_saving_over_the_recording_are_refused(starter, tmp_path):
    soundfile.write(tmp_path / "vocal.wav", np.zeros(48000), 48000)
    with pytest.raises(descant.DescantError, match=r"vocal\.wav is silent"):
        descant.accompany(tmp_path / "vocal.wav", PIANO, models=starter)
    with pytest.raises(descant.DescantError, match="would replace the recording"):
        descant.accompany(tmp_path / "vocal.wav", PIANO, out=tmp_path, overwrite=True, models=starter)
