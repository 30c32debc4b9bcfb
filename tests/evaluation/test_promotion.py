"""On a real MLflow store. The reports' figures are given, so that each gate can be put to the test."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import descant
from descant.evaluation.promotion import promote
from descant.tracking import registry
from descant.tracking.refs import STARTER, resolve
from descant.tracking.store import tracking_uri

GOOD = {"notes_in_tune": 0.95, "word_error": 0.3, "melody_fit": 2.0, "on_the_beat": 3.0}


@pytest.fixture
def name(request):
    return request.node.originalname[-30:]


@pytest.fixture
def offer(repository, tmp_path, name):
    def offer(folder, about=None, lines=64, **changes):
        report = {"models": descant.load_models(about or folder).fingerprint, "lines": [{}] * lines}
        report |= {"held_out": "x", "songs": 6, "seed": 0, "recogniser": "y"}
        report["measures"] = {measure: {"model": value} for measure, value in (GOOD | changes).items()}
        (tmp_path / "report.json").write_text(json.dumps(report))
        return promote(str(folder), repository / "mlflow/gates.toml", tmp_path / "report.json", name)

    return offer


def test_only_a_better_set_takes_the_alias_and_rollback_undoes_it(offer, tiny_set, tiny, starter, name):
    ref = f"models:/{name}@production"
    assert offer(tiny_set).number == 1
    with pytest.raises(descant.DescantError, match=r"word_error is 0\.31, worse than the holder's 0\.3"):
        offer(STARTER, word_error=0.31, melody_fit=2.5)
    assert descant.load_models(ref).fingerprint == tiny.fingerprint
    assert offer(STARTER, word_error=0.2).number == 2
    assert descant.load_models(ref).fingerprint == starter.fingerprint
    assert registry.roll_back(name, "production").number == 1
    assert descant.load_models(ref).fingerprint == tiny.fingerprint
    with pytest.raises(descant.DescantError, match="nothing to go back to"):
        registry.roll_back(name, "production")
    assert offer(STARTER).number == 2
    assert {path.suffix for path in resolve(ref).rglob("*.*")} == {".json", ".safetensors"}
    assert "MLFLOW_TRACKING_URI" not in os.environ


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"notes_in_tune": 0.8}, r"notes_in_tune is 0\.8, under 0\.9"),
        ({"melody_fit": 6}, "melody_fit is 6, over 4"),
        ({"on_the_beat": None}, "no on_the_beat"),
        ({"word_error": float("nan")}, "not a whole report"),
        ({"lines": 4}, "on 4 lines"),
        ({"about": STARTER}, "about another model set"),
    ],
)
def test_a_failed_gate_is_named_and_moves_nothing(offer, tiny_set, name, changes, cause):
    with pytest.raises(descant.DescantError, match=cause):
        offer(tiny_set, **changes)
    with pytest.raises(descant.DescantError, match="The registry has no"):
        resolve(f"models:/{name}@production")


def test_a_mismatched_set_is_refused(offer, tiny_set, tmp_path):
    shutil.copytree(tiny_set, tmp_path / "mixed", ignore=shutil.ignore_patterns("vocal-codec"))
    shutil.copytree(STARTER / "vocal-codec", tmp_path / "mixed/vocal-codec")
    with pytest.raises(descant.DescantError, match="trained against another vocal-codec"):
        offer(tmp_path / "mixed", about=tiny_set)


def test_a_promoted_set_sings_from_the_cli_and_through_pyfunc(offer, tiny_set, tiny, name, cli, write_score, tmp_path):
    offer(tiny_set)
    ref, score = f"models:/{name}@production", write_score("C4:4:hi")
    assert cli("sing", score, "--prompt", "piano", "--out", "take", "--models", ref).returncode == 0
    code = (
        "import sys, descant, mlflow, numpy; model = mlflow.pyfunc.load_model(sys.argv[1]); "
        "numpy.save('mix.npy', model.predict([{'score': sys.argv[2], 'prompt': 'piano'}])[0]['mix'])"
    )
    environment = os.environ | {"MLFLOW_TRACKING_URI": tracking_uri(), "MLFLOW_ALLOW_PICKLE_DESERIALIZATION": "false"}
    subprocess.run([sys.executable, "-c", code, ref, score], cwd=tmp_path, env=environment, check=True)
    expected = descant.sing(score, "piano", models=tiny, progress=False).mix
    assert np.load(tmp_path / "mix.npy") == pytest.approx(expected, abs=1e-4)
