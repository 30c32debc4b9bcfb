import shutil
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from descant import DescantError
from descant.audio.files import read_audio
from descant.data.catalogue import Catalogue
from descant.data.manifest import Corpus
from descant.data.practice import band
from descant.data.practice.arrange import Stroke, arrange
from descant.data.practice.captions import describe_song
from descant.data.practice.compose import compose
from descant.data.practice.espeak import speak_mandarin
from descant.data.practice.lyrics import draw_line
from descant.data.practice.render import render_corpus
from descant.data.practice.singers import SINGERS
from descant.data.practice.styles import STYLES
from descant.data.shards import Extractor, Shards
from descant.evaluation import measures
from descant.runtime.timing import count_frames
from descant.score.language.mandarin import pronounce_pinyin, syllables
from descant.score.words import gather_words


def test_the_stems_are_what_the_labels_say(corpus):
    entry = corpus.entries[0]
    score = corpus.song(entry).labels().score
    (vocal, rate), (backing, _) = (read_audio(corpus.song(entry).path(stem)) for stem in ("vocal", "accompaniment"))
    assert len(vocal) == len(backing) == round(entry.duration_s * rate)
    assert measures.notes_in_tune(measures.track_pitch(vocal, rate), score.notes).mean() > 0.9
    assert measures.melody_fit(measures.chroma(backing, rate), score.notes).mean() > 1.5
    assert corpus.duration_s >= 120
    assert {entry.split for entry in corpus.entries} == {"train", "validation"}


def test_a_rerun_renders_only_what_is_missing_and_the_same_as_before(corpus, tmp_path):
    copy = shutil.copytree(corpus.root, tmp_path / "copy")
    kept, lost = corpus.entries[:2]
    shutil.rmtree((copy / lost.labels).parent)
    (copy / "manifest.jsonl").unlink()
    stamp = (copy / kept.vocal).stat().st_mtime_ns
    assert render_corpus(copy, minutes=2, progress=False).entries == corpus.entries
    assert (copy / kept.vocal).stat().st_mtime_ns == stamp
    for name in (lost.vocal, lost.accompaniment, lost.labels):
        assert (copy / name).read_bytes() == (corpus.root / name).read_bytes()


def test_other_folders_are_left_alone(corpus, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(DescantError, match="not a practice corpus"):
        render_corpus(tmp_path, minutes=1)
    with pytest.raises(DescantError, match="with seed 0"):
        render_corpus(corpus.root, minutes=1, seed=5)


@pytest.mark.parametrize(("variable", "package"), [("PATH", "fluidsynth"), ("DESCANT_SOUNDFONT", "fluid-soundfont-gm")])
def test_a_missing_system_package_comes_with_its_install_command(tmp_path, monkeypatch, variable, package):
    monkeypatch.setenv(variable, str(tmp_path / "nowhere"))
    with pytest.raises(DescantError, match=f"apt-get install {package}"):
        render_corpus(tmp_path / "corpus", minutes=1)
    assert not (tmp_path / "corpus").exists()


@given(st.integers(0, 10**9), st.sampled_from(list(STYLES)), st.booleans())
def test_every_composition_can_be_sung_played_and_described(seed, name, drums):
    rng, style = Random(seed), STYLES[name]
    lines, bpm, drums = [draw_line(rng, 8) for _ in range(2)], rng.uniform(*style.bpm), drums and bool(style.drums)
    score = compose(rng, lines, bpm)
    assert [word.text for word in gather_words(score.notes)] == [word for line in lines for word, _ in line]
    assert score.notes[-1].end_s <= score.duration_s + 1e-6
    strokes = arrange(rng, score, style, drums)
    assert all(0 <= stroke.start_s < stroke.end_s for stroke in strokes)
    assert any(stroke.program is None for stroke in strokes) == drums
    assert ("drums" in describe_song(rng, style, bpm, drums)[1]) == drums


def test_the_mandarin_singer_is_in_tune_and_knows_every_syllable(tmp_path):
    corpus = render_corpus(tmp_path, 0.1, workers=1, progress=False, singer="espeak")
    song = corpus.song(corpus.entries[0])
    notes = song.labels().score.notes[:12]
    pitch = measures.track_pitch(song.excerpt("vocal", 0, notes[-1].end_s, 24000), 24000)
    assert measures.notes_in_tune(pitch, notes).all()
    words = [(*(sounds := pronounce_pinyin(each)).onset, sounds.vowel) for each in sorted(syllables())]
    for first in range(0, len(words), 12):
        line = [*words[first : first + 12], ("m", "a", "a")]
        spans = speak_mandarin(line, SINGERS["espeak"].voice).spans
        assert len(spans) == sum(map(len, line))
        assert (np.diff(spans) > 0).all()
    assert np.array_equal(*(speak_mandarin(line, SINGERS["espeak"].voice).samples for _ in range(2)))


def test_the_band_plays_only_what_lies_after_the_start():
    early = [Stroke(19, 72, 80, -0.5, -0.1), Stroke(0, 60, 80, -0.2, 0.5)]
    assert np.array_equal(band.play(early, 24000, 24000), band.play([Stroke(0, 60, 80, 0, 0.5)], 24000, 24000))


def test_shards_are_reused_until_their_key_changes(corpus):
    calls = []

    def count(song):
        calls.append(song.entry.id)
        return {"index": np.arange(count_frames(song.entry.duration_s))}

    for key in ("a", "a", "b"):
        shards = Shards(
            [Catalogue.write(corpus, corpus.entries, 1)], [kind := Extractor("indices", "labels", key, count)]
        )
        for job in shards.missing(kind):
            job()
    assert len(calls) == 2 * len(corpus.entries)
    crop = shards.crop(1, np.random.default_rng(3), 40)
    assert crop.frames["index"].tolist() == list(range(crop.start, crop.start + 40))


def test_a_damaged_manifest_names_the_line(corpus, tmp_path):
    (tmp_path / "manifest.jsonl").write_text(corpus.entries[0].model_dump_json() + '\n{"id": 3}\n')
    with pytest.raises(DescantError, match="line 2"):
        Corpus.open(tmp_path)
