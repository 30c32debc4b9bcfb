"""From recordings, scores and poems to a trained lyric model."""

import gzip
import json
import shutil

import numpy as np
import pytest
from notation import musicxml

import descant
from descant.data.lyrics.building import build_lyric_corpus
from descant.data.lyrics.pairing import pair
from descant.data.lyrics.plain import Plain
from descant.data.lyrics.poems import read_poems
from descant.data.practice.lyrics import common_characters
from descant.score.language.verse import join_line, rhyme
from descant.score.options import EnsembleOptions
from descant.score.reading import read_tune
from descant.training.train import train

POEMS = """Softly thou sleepest not, my child,
The quiet moon hath gone to rest.

We fight, we burn, the battle roars!
The savage storm is at the doors.
"""


@pytest.fixture(scope="module")
def sources(music, tmp_path_factory):
    root = tmp_path_factory.mktemp("music")
    (album := root / "The Band/First").mkdir(parents=True)
    for style in ("ballad", "folk", "rock"):
        shutil.copy(music[style], album / f"{style}.flac")
    (album / "ballad.lrc").write_text("[ar:The Band]\n[00:01.50]Thou art my sun\n[00:12.00]Ain't gonna go\n")
    (album / "folk.txt").write_bytes("[Verse]\r\nOne for the road\r\nTwo for the café\r\n".encode("utf-16"))
    (album / "broken.wav").write_text("not audio")
    (root / "hymn.musicxml").write_text(musicxml("t=60 C4:1:Thy D4:1:love E4:1:is F4:1:near. | r:4", "C3:4 | G3:4"))
    return root


@pytest.fixture(scope="module")
def built(sources, tmp_path_factory):
    (poems := tmp_path_factory.mktemp("poems") / "poems.txt").write_text(POEMS)
    out = tmp_path_factory.mktemp("lyric-corpus")
    return build_lyric_corpus([sources], out, [poems], patterns=250, workers=1, progress=False)[0]


def test_lines_keep_their_times_or_are_spread_evenly(built):
    songs = {entry.id.rpartition("/")[2]: built.song(entry) for entry in built.entries}
    assert set(songs) == {"ballad", "folk", "rock", "hymn.musicxml"}
    assert (songs["folk"].entry.singer, songs["folk"].entry.album) == ("The Band", "First")
    starts = {name: {line.text: line.start_s for line in song.lines()} for name, song in songs.items()}
    assert (starts["ballad"]["Thou art my sun"], starts["ballad"]["Ain't gonna go"]) == (1.5, 12)
    spread = [
        starts["folk"][text] / songs["folk"].entry.duration_s for text in ("One for the road", "Two for the café")
    ]
    assert spread == pytest.approx([0.25, 0.75])
    assert starts["hymn.musicxml"]["Your love is near"] == 0


def test_loose_lines_go_to_music_of_their_mood_and_slurs_go_nowhere(built):
    words = {e.id.rpartition("/")[2]: " ".join(line.text for line in built.song(e).lines()) for e in built.entries}
    assert "We fight, we burn, the battle roars" in words["rock"]
    assert "The quiet moon has gone to rest" not in words["rock"]
    assert "savage" not in " ".join(words.values())


def test_a_rerun_plays_nothing_again_and_other_folders_are_safe(built, sources, tmp_path, caplog):
    out = shutil.copytree(built.root, tmp_path / "again")
    stamps = {path: path.stat().st_mtime_ns for path in out.rglob("*.flac")}
    build_lyric_corpus([sources], out, workers=1, progress=False)
    assert stamps == {path: path.stat().st_mtime_ns for path in out.rglob("*.flac")}
    assert "Left out The Band/First/broken" in caplog.text
    with pytest.raises(descant.DescantError, match="is not a lyric corpus"):
        build_lyric_corpus([sources], sources)


def test_training_learns_the_lines_and_uses_its_latent(built, tmp_path):
    train("spectrogram-vae", "tiny", built.root, tmp_path, progress=False)
    settings = ["train.steps=250", "train.save_every=250", "train.batch=8"]
    losses = train("lyric-vae", "tiny", built.root, tmp_path, settings, progress=False)["lyric-vae"].header.training[
        "losses"
    ]
    assert losses["validation/active_units"] >= 2
    assert losses["validation/nats_per_word"] + 0.3 < losses["validation/nats_per_word_swapped"]
    assert len(descant.lyrics(built.song(built.entries[0]).path("music"), 5, whole=True, models=tmp_path)) == 5
    with pytest.raises(descant.DescantError, match="has no vocal-codec"):
        descant.load_models(tmp_path)


def test_a_set_without_lyric_models_sings_and_says_what_it_lacks(tiny_set, built, score_of, tmp_path):
    shutil.copytree(tiny_set, tmp_path / "set", ignore=shutil.ignore_patterns("*-vae"))
    models = descant.load_models(tmp_path / "set")
    assert descant.sing(score_of("C4:1:la"), "piano", models=models, progress=False).duration_s == 2
    with pytest.raises(descant.DescantError, match="has no spectrogram-vae, lyric-vae"):
        descant.lyrics(built.song(built.entries[0]).path("music"), models=models)


def test_the_same_code_trains_on_chinese(sources, tmp_path):
    rng, characters = np.random.default_rng(0), [*list(common_characters())[::6], "天", "山", "月"]
    verses = ["，".join("".join(rng.choice(characters, 5)) for _ in range(2)) + "。" for _ in range(90)]
    (tmp_path / "ci.json").write_text(json.dumps([{"paragraphs": verses}], ensure_ascii=False), encoding="gb18030")
    (tmp_path / "music").mkdir()
    clip = shutil.copy(sources / "The Band/First/rock.flac", tmp_path / "music")
    corpus, n_lines = build_lyric_corpus(
        [tmp_path / "music"], tmp_path / "corpus", [tmp_path / "ci.json"], progress=False
    )
    assert (n_lines, corpus.entries[0].language) == (180, "zh")
    for name in ("spectrogram-vae", "lyric-vae"):
        train(name, "tiny", corpus.root, tmp_path / "set", progress=False)
    for line in descant.lyrics(clip, syllables=7, word="月", rhyme="天", whole=True, models=tmp_path / "set"):
        assert (len(line.text), "月" in line.text, rhyme(line.text[-1])) == (7, True, ("an",))


def test_old_verse_is_made_plain_or_left_out():
    poem = ["Thou art the heav'n I charm'd to-night,", "Where Helen walks, and Helen sings,", "Alas, the day!"]
    assert [join_line(words) for words in Plain(poem).poem(poem)] == ["You are the heaven I charmed tonight", "", ""]
    dialect = ["Sae flaxen were her ringlets, an' sae braw"]
    assert Plain(dialect).poem(dialect) == [[]]


def test_poems_read_alike_in_every_format(tmp_path):
    poems = [["One, two", "Three"], ["Four"]]
    rows = "".join(json.dumps({"text": "\r\n".join(poem)}) + "\n\n" for poem in poems)
    (tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbfOne, two\r\n Three\r\n \r\nFour")
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(rows.encode()))
    (tmp_path / "c.json").write_text(json.dumps([{"paragraphs": poem} for poem in poems]))
    assert read_poems(tmp_path, None) == poems * 3
    (tmp_path / "d.jsonl").write_text('{"text": "fine"}\n{"title": "none"}\n')
    with pytest.raises(descant.DescantError, match=r"d\.jsonl, line 2: .*needs a text"):
        read_poems(tmp_path, None)


def test_pairing_matches_ranks_and_gives_every_clip_lines():
    rng = np.random.default_rng(0)
    lines, clips = rng.normal(size=(4000, 2)), rng.normal(size=(100, 2))
    paired = pair(lines, clips, rng)
    counts = np.bincount(paired, minlength=100)[clips[:, 0].argsort()]
    assert 10 < counts[:20].min() < counts[-20:].min()
    assert min(np.corrcoef(lines[:, axis], clips[paired, axis])[0, 1] for axis in (0, 1)) > 0.7


def test_an_ensemble_has_every_parts_notes_with_ties_joined(write_score):
    score = read_tune(write_score("t=60 C4:4:one | D4:4:two", "C3:4~ | C3:4"), EnsembleOptions())
    assert [[(note.midi, note.duration_s) for note in part] for part in score.parts] == [[(60, 4), (62, 4)], [(48, 8)]]
