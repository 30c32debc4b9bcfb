import numpy as np
import pytest
import scipy
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from descant import DescantError
from descant.evaluation import ears
from descant.evaluation.likeness import Likeness, frechet_distance, kl_divergence
from descant.evaluation.tally import Tally

NONE = dict.fromkeys(ears.USUAL, "")


@given(st.integers(0, 1000), st.integers(8, 40))
def test_fad_and_kld_agree_with_scipy(seed, rows):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(rows, 5)), rng.normal(1, 2, (30, 5))
    ca, cb = np.cov(a.T), np.cov(b.T)
    expected = np.square(a.mean(0) - b.mean(0)).sum() + np.trace(ca + cb - 2 * scipy.linalg.sqrtm(ca @ cb).real)
    assert frechet_distance(a, b) == pytest.approx(expected)
    p, q = rng.uniform(0.01, 1, (2, rows, 7))
    assert kl_divergence(p, q) == pytest.approx(scipy.stats.entropy(p, q, axis=1), abs=1e-6)


def test_fad_of_a_shift_is_its_square_even_with_few_clips():
    clips = np.random.default_rng(0).normal(size=(4, 100))
    assert frechet_distance(clips, clips + 0.5) == pytest.approx(25)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """The usual models' classes, untrained and small."""
    torch.manual_seed(0)
    small = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    audio = {"depths": [1] * 4, "num_attention_heads": [1] * 4, "hidden_size": 64, "patch_embeds_hidden_size": 8}
    speaker = transformers.WavLMConfig(conv_dim=[8] * 7, tdnn_dim=[8] * 5, **small)
    parts = {
        "clap": (
            transformers.ClapModel(transformers.ClapConfig(text_config=small, audio_config=audio)),
            transformers.ClapFeatureExtractor(truncation="rand_trunc"),
            transformers.AutoTokenizer.from_pretrained("sentence-transformers/all-MiniLM-L6-v2"),
        ),
        "kld": (
            transformers.ASTForAudioClassification(transformers.ASTConfig(num_labels=9, **small)),
            transformers.ASTFeatureExtractor(),
        ),
        "singer": (transformers.WavLMForXVector(speaker), transformers.Wav2Vec2FeatureExtractor()),
    }
    folders = {role: str(tmp_path_factory.mktemp(role)) for role in parts}
    for role, each in parts.items():
        for part in each:
            part.save_pretrained(folders[role])
    return folders | {"fad": folders["clap"]}


def test_every_kind_of_ear_finds_a_copy_nearer_than_another_sound(folders):
    hearing, notes = ears.load_ears(folders)
    assert all("not comparable with the paper's" in note for note in notes)
    likeness, rng = Likeness(hearing, 16000), np.random.default_rng(0)
    tone = np.sin(2 * np.pi * 200 * np.arange(16000) / 16000, dtype=np.float32) / 4
    for _ in range(2):
        takes = {"reference": tone, "copy": tone.copy(), "noise": rng.normal(0, 0.1, 16000).astype(np.float32)}
        likeness.add(takes, takes)
    likeness.count(tally := Tally(), ["piano", "a loud band"])
    figures = tally.figures()
    for measure in ("fad", "kld"):
        assert abs(figures[measure]["copy"]) < 1e-3 * figures[measure]["noise"]
    assert pytest.approx(1) == figures["singer_similarity"]["copy"] > figures["singer_similarity"]["noise"]
    assert figures["clap"]["copy"] == pytest.approx(figures["clap"]["reference"]) != figures["clap"]["noise"]
    assert figures["recall_5"]["copy"] == 1


def test_a_chosen_model_must_serve_and_a_usual_one_may_be_missing(folders, tmp_path, monkeypatch):
    for role, name, cause in [
        ("clap", folders["kld"], "not a CLAP model"),
        ("kld", folders["clap"], "not an audio classifier"),
        ("fad", str(tmp_path / "none"), "can't be downloaded or found"),
        ("mos", "x", "no role 'mos'"),
    ]:
        with pytest.raises(DescantError, match=cause):
            ears.load_ears(NONE | {role: name})
    monkeypatch.setitem(ears.USUAL, "fad", str(tmp_path / "none"))
    hearing, [note] = ears.load_ears({role: "" for role in NONE if role != "fad"})
    assert not hearing
    assert note.startswith("Not measured: fad")
