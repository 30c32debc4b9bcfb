"""Whole imports, on real Ray Data."""

import json
import shutil

import numpy as np
import pytest
import soundfile
import torch
from demucs.htdemucs import HTDemucs
from safetensors.torch import save_file
from servers import PROGRAMS, running, wait_for

import descant
from descant.data.importing import import_corpus
from descant.data.manifest import Corpus
from descant.data.practice.render import render_corpus
from descant.models.bundle import Bundle
from descant.runtime.storage import locate, staged
from descant.score.plan import plan_phonemes
from descant.score.words import gather_lines, gather_words, line_text
from descant.tracking.refs import STARTER
from descant.training.train import train


def lay_out(song, stem, stems=("vocal", "accompaniment"), encoding="utf-8"):
    stem.parent.mkdir(exist_ok=True)
    for name in stems:
        soundfile.write(f"{stem}{f'_{name}' * (len(stems) > 1)}.mp3", *song.audio(name))
    text = "\n".join(map(line_text, gather_lines(song.labels().score.notes)))
    stem.with_name(f"{stem.name}.txt").write_text(text, encoding=encoding)


def onset_errors(corpus, recording, song):
    """For each word that kept its labels, the time to the nearest true start of that word."""
    labels = song.labels()
    sounds, starts = iter(labels.phonemes), []
    for word in gather_words(labels.score.notes):
        starts.append((word.text, [next(sounds) for _ in plan_phonemes(word.notes)][0].start_s))  # noqa: RUF015
    clips = [entry for entry in corpus.entries if entry.origin[0] == recording and entry.sung]
    found = [(w.phoneme, e.origin[1] + w.start_s) for e in clips for w in corpus.song(e).labels().words]
    return [min(abs(at - start) for text, start in starts if text == word) for word, at in found], len(starts)


@pytest.fixture(scope="module")
def mandarin(tmp_path_factory):
    return render_corpus(tmp_path_factory.mktemp("zh"), 1.5, seed=77, workers=1, progress=False, singer="meilin")


@pytest.fixture(scope="module")
def folder(mandarin, tmp_path_factory):
    folder = tmp_path_factory.mktemp("source") / "我的歌"
    for index, entry in enumerate(mandarin.entries):
        lay_out(mandarin.song(entry), folder / f"小河 #{index}", encoding="gbk")
    (folder / "broken.mp3").write_bytes(b"not audio")
    soundfile.write(folder / "hush.wav", np.zeros(48000), 24000)
    (folder / "tags.csv").write_text("file;singer;tags\r\n小河 #0;美林;piano, <b>calm\r\n", encoding="utf-8-sig")
    return folder


@pytest.fixture(scope="module")
def imported(cluster, folder, tmp_path_factory):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    done = import_corpus("songs", folder, tmp_path_factory.mktemp("imported"), progress=False)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    return done


def test_mandarin_songs_are_aligned_cut_and_captioned_and_bad_files_set_aside(imported, mandarin):
    corpus = imported.corpus
    errors, n_words = onset_errors(corpus, "小河 #0", mandarin.song(mandarin.entries[0]))
    assert np.median(errors) < 0.08
    assert len(errors) >= 0.9 * n_words
    lengths_s = np.array([entry.duration_s for entry in corpus.entries])
    assert lengths_s.max() <= 10
    assert (lengths_s >= 6).mean() >= 0.75
    assert corpus.duration_s == pytest.approx(mandarin.duration_s, abs=0.5)
    assert {entry.singer for entry in corpus.entries} == {"美林", "我的歌"}
    assert "piano" in " ".join(corpus.entries[0].captions)
    splits = [{e.origin[0] for e in corpus.entries if e.split == split} for split in ("train", "validation")]
    assert all(splits)
    assert not splits[0] & splits[1]
    reasons = {drop.recording: drop.reason for drop in imported.summary.drops}
    assert reasons["hush"] == "it is silent"
    assert "can't be read as audio" in reasons["broken"]


def test_from_mandarin_songs_through_train_all_to_a_sung_song(imported, tmp_path, score_of):
    train("all", "tiny", imported.corpus.root, tmp_path / "set", progress=False)
    song = descant.sing(score_of("C4:2:月 E4:2:亮"), "piano", models=tmp_path / "set", progress=False)
    assert min(song.vocal.std(), song.accompaniment.std()) > 1e-4


def test_fine_tuning_adds_singers_and_leaves_the_codebooks_alone(imported, tmp_path, score_of, starter):
    settings = ["train.steps=3", "train.batch=4", "train.validation_batches=1"]
    trained = train("all", "finetune", imported.corpus.root, tmp_path / "set", settings, init="starter", progress=False)
    assert set(trained) == {"vocal-vocoder", "accompaniment-vocoder", "svs", "v2a"}
    assert Bundle.open(tmp_path / "set/vocal-codec").header == Bundle.open(STARTER / "vocal-codec").header
    tuned = descant.load_models(tmp_path / "set")
    assert tuned.svs.config.singers[0] == "ljspeech"
    assert descant.sing(score_of("C4:4:月"), "piano", models=tuned, singer="我的歌", progress=False).vocal.std() > 1e-4


def test_the_report_counts_the_corpus_and_its_page_keeps_text_as_text(imported, cli):
    report = json.loads(cli("corpus", "report", imported.corpus.root, "--json").stdout)
    assert (report["clips"], report["seconds"]) == (len(imported.corpus.entries), imported.corpus.duration_s)
    assert sum(report["singers"].values()) == pytest.approx(report["languages"]["zh"], rel=0.3)
    assert {"hush", "broken"} <= {drop["recording"] for drop in report["dropped"]}
    assert "hush: it is silent" in cli("corpus", "report", imported.corpus.root).stdout
    page = (imported.corpus.root / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;calm" in page
    assert "<b>" not in page
    assert page.count("<audio") == 2 * page.count("<svg") > 0


def test_a_killed_run_resumes_and_a_rerun_does_only_what_changed(cluster, imported, folder, tmp_path):
    source, out = shutil.copytree(folder, tmp_path / "我的歌"), tmp_path / "out"
    command = [PROGRAMS / "descant", "corpus", "import", "songs", source, "--out", out, "--workers", 1]
    with running(command, variables={"RAY_ADDRESS": cluster.get_runtime_context().gcs_address}):
        wait_for(lambda: list(out.glob("clips/[!.]*/*.flac")))
    assert not (out / "manifest.jsonl").exists()
    resumed = import_corpus("songs", source, out, progress=False)
    assert 0 < len(resumed.prepared) < len(imported.prepared)
    assert [entry.id for entry in resumed.corpus.entries] == [entry.id for entry in imported.corpus.entries]
    assert not import_corpus("songs", source, out, progress=False).prepared

    shutil.copyfile(source / "小河 #1.txt", source / "小河 #0.txt")
    with pytest.raises(descant.DescantError, match=r"lines of lyrics align badly, which is over 20%"):
        import_corpus("songs", source, out, most_lost=0.2, progress=False)
    assert Corpus.open(out) == resumed.corpus
    lenient = import_corpus("songs", source, out, most_lost=1, progress=False)
    assert not lenient.prepared
    assert not any(entry.sung for entry in lenient.corpus.entries if entry.origin[0] == "小河 #0")
    assert len(list((out / "clips").iterdir())) == len(imported.prepared)


def test_an_english_solo_from_s3_to_s3_with_a_written_caption(cluster, corpus, bucket):
    song = corpus.song(corpus.entries[0])
    with staged(locate(f"{bucket}/takes")) as draft:
        lay_out(song, draft / "solo", ["vocal"])
        soundfile.write(
            draft / "mix.flac", sum(song.excerpt(stem, 5, 8, 24000) for stem in ("vocal", "accompaniment")), 24000
        )
        (draft / "tags.csv").write_text("file,tags\nsolo,piano\n")
    options = {"separator": "not/there", "captioner": "google/flan-t5-small"}
    done = import_corpus("songs", f"{bucket}/takes", f"{bucket}/prepared", progress=False, **options)
    errors, n_words = onset_errors(done.corpus, "solo", song)
    assert np.median(errors) < 0.08
    assert len(errors) >= 0.9 * n_words
    assert len(done.corpus.entries[0].captions) == 6
    (drop,) = (drop for drop in done.summary.drops if not drop.part)
    assert (drop.recording, drop.reason[:40]) == ("mix", "Demucs's model not/there can't be loaded")


def test_a_mix_goes_through_demucs(cluster, corpus, tmp_path):
    """The real class, small and untrained. It finds next to no vocal, so the mix is left as the accompaniment."""
    torch.manual_seed(0)
    shape = {"sources": ["other", "vocals"], "channels": 8, "t_layers": 0, "depth": 4, "segment": 4}
    facts = {"klass": "demucs.htdemucs.HTDemucs", "args": "[]", "kwargs": json.dumps(shape)}
    save_file(HTDemucs(**shape).state_dict(), weights := tmp_path / "demucs.safetensors", facts)
    (source := tmp_path / "caps").mkdir()
    mix = corpus.song(corpus.entries[0]).excerpt("accompaniment", 0, 20, 44100)
    soundfile.write(source / "abcDEF12345.flac", np.stack([mix, mix], axis=1), 44100)
    (source / "caps.csv").write_text("ytid,start_s,end_s,caption\nabcDEF12345,5,15,A piano.\n")
    done = import_corpus("musiccaps", source, tmp_path / "out", separator=str(weights), progress=False)
    (entry,) = done.corpus.entries
    assert (entry.duration_s, entry.captions, entry.sung) == (10, ("A piano.",), False)
    assert "separate" in done.prepared[0][1].steps_s
    kept = done.corpus.song(entry).excerpt("accompaniment", 0, 10, 44100)
    assert np.corrcoef(kept, mix[5 * 44100 : 15 * 44100])[0, 1] > 0.95


def test_a_timed_corpus_keeps_its_own_labels(cluster, mandarin, tmp_path):
    (tmp_path / "raw/wavs").mkdir(parents=True)
    soundfile.write(
        tmp_path / "raw/wavs/2001000001.wav", mandarin.song(mandarin.entries[0]).excerpt("vocal", 9, 3, 44100), 44100
    )
    lengths = "0.5 0.1 0.9 1 0.5"
    (tmp_path / "raw/transcriptions.txt").write_text(
        f"2001000001|x|SP m a a AP|rest C4 C4 D4 rest|{lengths}|{lengths}|0 0 0 1 0"
    )
    corpus = import_corpus("opencpop", tmp_path / "raw", tmp_path / "out", progress=False).corpus
    (labels,) = (corpus.song(entry).labels() for entry in corpus.entries)
    assert [(s.phoneme, s.start_s, s.end_s) for s in labels.phonemes] == [("m", 0.5, 0.6), ("a", 0.6, 2.5)]
    assert [(n.midi, n.start_s, n.duration_s) for n in labels.score.notes] == [(60, 0.6, 0.9), (62, 1.5, 1)]


def test_other_folders_are_left_alone(imported, folder, tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    for source, out, cause in ((folder, tmp_path, "not an imported corpus"), (folder, folder, "holds the source")):
        with pytest.raises(descant.DescantError, match=cause):
            import_corpus("songs", source, out)
    with pytest.raises(descant.DescantError, match="holds the songs import of"):
        import_corpus("songs", shutil.copytree(folder, tmp_path / "copy"), imported.corpus.root)
