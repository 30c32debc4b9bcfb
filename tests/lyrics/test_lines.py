"""`descant lyrics` and `sing --lyrics-from`, with the starter."""

import json
from random import Random

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import descant
from descant.data.lyrics.patterns import draw_lines
from descant.data.practice.compose import compose
from descant.data.practice.lyrics import draw_line
from descant.evaluation.lyrics.measures import count_words
from descant.inference.listening import hear_file
from descant.inference.lyrics import words_for
from descant.models.line_filter import LineFilter, make_filter
from descant.score.language.verse import count_syllables, join_line, line_key, rhyme, split_line, stresses
from descant.score.phrases import phrase_accents
from descant.score.reading import read_melody, with_words


@pytest.fixture(scope="module")
def write(starter, music):
    def write(n=20, clip=music["ballad"], **options):
        return [line.text for line in descant.lyrics(clip, n, models=starter, whole=True, **options)]

    return write


def test_lines_are_distinct_new_and_repeatable(write):
    lines = write(100)
    assert len({line_key(split_line(line)) for line in lines}) == 100
    assert not set(lines) & set(draw_lines(5000))
    assert write(100) == lines != write(100, seed=1)


@settings(max_examples=15)
@given(st.integers(1, 20), st.integers(0, 100))
def test_every_line_has_the_syllables_asked_for(write, count, seed):
    assert [count_syllables(split_line(line)) for line in write(10, syllables=count, seed=seed)] == [count] * 10


@pytest.mark.parametrize(("word", "partner"), [("river", "night"), ("Zanzibar", "Gate!"), ("light", "tonight")])
def test_a_word_a_rhyme_and_a_count_hold_together(write, word, partner):
    lines = write(word=word, rhyme=partner, syllables=9)
    assert len(lines) == 20
    for words in map(split_line, lines):
        assert word.lower() in words
        assert count_syllables(words) == 9
        assert rhyme(words[-1]) == rhyme(split_line(partner)[0])
        assert words[-1] != split_line(partner)[0]


def test_variations_stay_near_the_users_line(write):
    mine = "The winter rain is falling on my door"
    own = {"winter", "rain", "falling", "door"}
    near, free = (np.mean([len(own & {*split_line(line)}) for line in write(**o)]) for o in ({"like": mine}, {}))
    assert near > 1 > 2 * free
    assert {count_syllables(split_line(line)) for line in write(like=mine)} == {10}


def test_real_calm_and_intense_music_get_other_words(write, public_data):
    calm, intense = (
        count_words(write(100, public_data / f"helland-instrumentals/{name}.mp3"))
        for name in ("Hidden Tears", "Reign of Anarchy")
    )
    quiet, loud = "dream sleep still rain quiet moon night".split(), "fire fight burn blood war storm break".split()
    assert sum(map(calm.__getitem__, quiet)) > sum(map(calm.__getitem__, loud))
    assert sum(map(intense.__getitem__, loud)) > 2 * sum(map(calm.__getitem__, loud))


def test_level_channels_and_rate_change_little_of_what_is_heard(starter, music, tmp_path):
    samples, rate = soundfile.read(music["rock"], dtype="float32")
    soundfile.write(tmp_path / "other.wav", np.stack([samples, -samples], 1).repeat(2, 0) / 20, 2 * rate, "FLOAT")
    same, other, ballad = (
        hear_file(starter.lyricist.listener, path).latents[0]
        for path in (music["rock"], tmp_path / "other.wav", music["ballad"])
    )
    assert (same - other).norm() < 0.15 * (same - ballad).norm()


def test_a_long_recording_gets_lines_for_each_ten_seconds_that_sound(cli, music, tmp_path):
    samples, rate = soundfile.read(music["pop"], frames=10 * 24000)
    soundfile.write(tmp_path / "long.flac", np.concatenate([samples, 0 * samples, samples, samples[:rate]]), rate)
    done = cli("lyrics", "long.flac", "-n", 3)
    assert len(set(done.stdout.splitlines())) == 6
    assert done.stderr == "[0:00.0]\n[0:20.0]\n"
    lines = json.loads(cli("lyrics", "long.flac", "-n", 3, "--json").stdout)["lines"]
    assert [(line["text"], line["start_s"]) for line in lines] == [
        *zip(done.stdout.splitlines(), [0] * 3 + [20] * 3, strict=True)
    ]


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (np.zeros(80000), "silent"),
        (np.full(80000, 0.3), "silent"),
        (np.sin(np.arange(4000)), "too short"),
        (None, "as audio"),
    ],
)
def test_a_clip_with_no_music_is_refused_by_name(write, tmp_path, samples, cause):
    (tmp_path / "clip.wav").write_text("words")
    if samples is not None:
        soundfile.write(tmp_path / "clip.wav", samples, 8000)
    with pytest.raises(descant.DescantError, match=rf"clip\.wav .*{cause}"):
        write(clip=tmp_path / "clip.wav")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n": 0}, "from 1 to 1,000"),
        ({"syllables": 21}, "from 1 to 20"),
        ({"word": "two words"}, "one word"),
        ({"word": "..."}, "can be sung"),
        ({"word": "beautiful", "syllables": 2}, "has 3 syllables"),
        ({"rhyme": "orange"}, "no rhyme"),
        ({"like": "月亮代表我的心"}, "knows no word"),
        ({"word": "river", "rhyme": "night", "syllables": 2}, "No line meets"),
    ],
)
def test_a_brief_that_cannot_be_met_says_why(write, options, cause):
    with pytest.raises(descant.DescantError, match=cause):
        write(**options)


def test_new_words_fit_any_tune_with_stresses_on_strong_beats(starter, music):
    clips, agreements = hear_file(starter.lyricist.listener, music["folk"]), []
    for seed in range(8):
        rng = Random(seed)
        tune = compose(rng, [draw_line(rng, rng.randint(1, 18)) for _ in range(4)], 100)
        text = words_for(starter.lyricist, clips, tune, seed)
        sung = with_words(tune, text)
        assert [note.start_s for note in sung.notes] == [note.start_s for note in tune.notes]
        for line, accents in zip(text.splitlines(), phrase_accents(tune), strict=True):
            pattern = [stress for word in split_line(line) for stress in stresses(word)]
            agreements += [s * a > 0 for s, a in zip(pattern, accents, strict=True) if abs(s) == 1 and abs(a) > 0.5]
    assert np.mean(agreements) > 0.8


def test_a_wordless_tune_is_sung_and_its_saved_words_sing_it_again(cli, write_score, music, tmp_path):
    tune = write_score("t=140 C4:1 D4:1 E4:1 F4:1 | G4:1 G4:1 E4:1 r:1 | F4:1 F4:1 D4:1 D4:1 | C4:3 r:1")
    assert [len(accents) for accents in phrase_accents(read_melody(tune))] == [7, 5]
    sing = ["sing", tune, "--prompt", "folk"]
    done = cli(*sing, "--lyrics-from", music["folk"], "--out", "a")
    assert (words := (tmp_path / "a/lyrics.txt").read_text()) in done.stdout
    first = (tmp_path / "a/song.wav").read_bytes()
    assert cli(*sing, "--lyrics", "a/lyrics.txt", "--out", "a", "--overwrite").returncode == 0
    assert ((tmp_path / "a/song.wav").read_bytes(), (tmp_path / "a/lyrics.txt").read_text()) == (first, words)
    assert "not both" in cli(*sing, "--lyrics", "a/lyrics.txt", "--lyrics-from", music["folk"], "--out", "b").stderr


def test_new_words_do_not_replace_the_users_own(starter, score_of, music, tmp_path):
    (tmp_path / "lyrics.txt").write_text("mine")
    with pytest.raises(descant.DescantError, match=r"already holds lyrics\.txt"):
        descant.sing(score_of("C4:4:la"), "folk", lyrics_from=music["folk"], out=tmp_path, models=starter)


@pytest.mark.parametrize("line", ["Oh, I'll be home in June", "明月几时有，把酒问青天"])
def test_a_line_is_split_and_joined_again(line):
    assert join_line(split_line(f"“{line.upper()}…”!")) == line


def test_rhymes_run_from_the_last_stress():
    assert rhyme("night") == rhyme("delight") != rhyme("nine")
    assert rhyme("falling") == rhyme("calling") != rhyme("singing")
    assert rhyme("天") == rhyme("山") != rhyme("月")


def test_the_filter_knows_every_training_line_and_few_others():
    held = LineFilter([make_filter([f"line {n}" for n in range(5000)])]).holds([f"line {n}" for n in range(10000)])
    assert held[:5000].all()
    assert held[5000:].mean() < 0.01
