"""The paper's architecture."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers

import descant
from descant.models import soundstream
from descant.models.bundle import Bundle
from descant.models.model_set import load_models
from descant.models.unit_vocoder import AntiAliasedSnake
from descant.runtime.cluster import environment
from descant.tracking.store import tracking_uri
from descant.training.train import train

BERT = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def paper(paper_set):
    return descant.load_models(paper_set)


@pytest.fixture(scope="module")
def voice(corpus):
    return corpus.song(corpus.entries[0]).excerpt("vocal", 6, 5, 16000)


def test_the_paper_preset_has_the_sizes_of_table_5(cli):
    sizes = json.loads(cli("models", "--preset", "paper", "--json").stdout)
    for name in ("svs", "v2a"):
        assert sizes[name]["parts"] == pytest.approx(
            {"global_transformer": 320.07e6, "local_transformer": 100.14e6}, 0.05
        )
    assert sizes["vocal-vocoder"]["parameters"] == pytest.approx(121.6e6, 0.05)
    assert sizes["tritower"]["parts"]["vocal_encoder"] == pytest.approx(42.1e6, 0.05)
    assert {"levels": 12, "size": 1024, "tokens": 3}.items() <= sizes["vocal-codec"]["model"].items()


def test_from_training_to_a_promoted_song_by_documented_commands(paper_set, cli, tmp_path, write_score, monkeypatch):
    monkeypatch.setenv("DESCANT_HOME", str(tmp_path / "home"))
    measure = ["evaluate", "--models", paper_set, "--songs", 1, "--recogniser", "openai/whisper-tiny"]
    measure += [f"--ear={role}=" for role in ("fad", "kld", "clap", "singer")]
    assert (done := cli(*measure, "--out", "report.json")).returncode == 0, done.stderr
    (tmp_path / "lax.toml").write_text("[measures.notes_in_tune]\nleast = 0\n")
    assert (done := cli("promote", paper_set, "--report", "report.json", "--gates", "lax.toml")).returncode == 0, (
        done.stderr
    )
    sing = ["sing", write_score("C4:2:hel- E4:2:lo"), "--prompt", "piano", "--out", "take"]
    assert (done := cli(*sing, "--models", "models:/descant@production")).returncode == 0, done.stderr
    assert (tmp_path / "take/song.wav").stat().st_size == pytest.approx(3.5 * 16000 * 2, abs=100)


def test_soundstream_encodes_in_chunks_and_its_tokens_are_its_first_levels(paper, voice, monkeypatch):
    codec, audio = paper.vocal_codec, torch.from_numpy(voice)[None]
    whole = codec.encode(voice, 16000)
    monkeypatch.setattr(soundstream, "_CHUNK_FRAMES", 70)
    assert whole.shape == (3, 250)
    assert (codec.encode(voice, 16000) == whole).float().mean() > 0.99
    x = codec.codebooks().add_up(whole[None]).mT
    for block in codec.decoder:
        x = block(x)
    torch.testing.assert_close(x[:, 0], codec(audio, torch.tensor([3])).audio, atol=1e-4, rtol=0)
    assert not torch.allclose(x[:, 0], codec(audio, torch.tensor([12])).audio, atol=1e-4)


def test_the_unit_vocoder_gives_the_same_audio_in_chunks(paper):
    codes = torch.randint(32, (3, 120), generator=torch.Generator().manual_seed(0))
    whole = paper.vocal_vocoder(codes[None])[0]
    assert whole.shape == (120 * 320,)
    torch.testing.assert_close(torch.cat(list(paper.vocal_vocoder.stream(codes.split(25, dim=-1)))), whole)


@torch.no_grad()
def test_snake_folds_back_far_less_than_it_would_unfiltered():
    tone = torch.sin(2 * torch.pi * 0.35 * torch.arange(1000))  # its second harmonic would land on 0.3
    plain, filtered = tone + tone.sin().square(), AntiAliasedSnake(1)(tone[None, None])[0, 0]
    assert torch.fft.rfft(filtered)[300].abs() < 0.3 * torch.fft.rfft(plain)[300].abs()
    assert torch.fft.rfft(filtered)[350].abs() > 0.7 * torch.fft.rfft(plain)[350].abs()


def test_a_frozen_clap_tower_reads_as_clap_does(corpus, tmp_path):
    """The real class, untrained and small."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(BERT)
    text = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    audio = {"depths": [1], "num_attention_heads": [1], "hidden_size": 8, "patch_embeds_hidden_size": 8}
    clap = transformers.ClapModel(transformers.ClapConfig(text_config=text, audio_config=audio)).eval()
    for part in (clap, tokenizer):
        part.save_pretrained(tmp_path / "clap")
    settings = [f"model.text={tmp_path / 'clap'}", "model.frozen=true", "train.steps=2"]
    towers = load_models(train("tritower", "paper-tiny", corpus.root, tmp_path / "set", settings, progress=False))
    ids = towers["tritower"].tokenize("slow piano")
    ours = towers["tritower"].read(torch.tensor([[*ids, 0, 0]]))[1][:, : len(ids)]
    theirs = clap.text_model(tokenizer("slow piano", return_tensors="pt").input_ids).last_hidden_state
    torch.testing.assert_close(ours, theirs, atol=1e-2, rtol=0)


def test_a_recording_is_accompanied_from_its_codes(paper, corpus, voice, tmp_path):
    descant.Song(voice, 0 * voice, 16000).save(tmp_path)
    song = descant.accompany(tmp_path / "vocal.wav", "piano", models=paper, progress=False)
    assert song.accompaniment.shape == voice.shape
    assert song.accompaniment.std() > 0
    with pytest.raises(descant.DescantError, match="no word that this model set knows"):
        descant.accompany(tmp_path / "vocal.wav", "🎹", models=paper)


def test_every_bundle_is_a_version_that_pyfunc_runs(paper_set, paper, voice, write_score, tmp_path):
    descant.Song(voice, 0 * voice, 16000).save(tmp_path)
    request = {"audio": str(tmp_path / "vocal.wav"), "score": str(write_score("C4:4:hi")), "prompt": "piano"}
    names = ["vocal-codec", "vocal-vocoder", "tritower", "svs", "v2a"]
    runs = [Bundle.open(paper_set / name).header.training["run"] for name in names]
    code = f"""if True:
        import sys, descant, mlflow, numpy
        for run in {runs}:
            (version,) = mlflow.search_model_versions(filter_string=f"run_id = '{{run}}'")
            model = mlflow.pyfunc.load_model(f"models:/{{version.name}}/{{version.version}}")
            numpy.save(version.name, model.predict([{request | {"codes": [[1] * 10] * 3}}])[0]["output"])
    """
    with environment({"MLFLOW_TRACKING_URI": tracking_uri(), "MLFLOW_ALLOW_PICKLE_DESERIALIZATION": "false"}):
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    outputs = [np.load(tmp_path / f"descant-{name}.npy") for name in names]
    assert [output.shape for output in outputs] == [(3, 250), (3200,), (128,), (3, 100), (3, 250)]
    assert outputs[1] == pytest.approx(paper.vocal_vocoder(torch.ones(1, 3, 10, dtype=torch.long))[0].numpy(), abs=1e-5)
