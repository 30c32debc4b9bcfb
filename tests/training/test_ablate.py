import json

import pytest
from mlflow import MlflowClient

import descant
from descant.models.bundle import Bundle
from descant.tracking.store import tracking_uri
from descant.training.ablation import ablate
from descant.training.overrides import choose_settings
from descant.training.study import Study


@pytest.mark.parametrize("name", ["text-encoder", "data-mix", "augmentation", "conditioning", "search"])
@pytest.mark.parametrize("preset", ["starter", "base"])
def test_each_shipped_study_has_sound_and_distinct_trials(name, preset):
    study = Study.read(name)
    chosen = [choose_settings(study.components, preset, [*study.settings, *own]) for own in study.trials().values()]
    assert len({str(settings) for settings in chosen}) == len(chosen) > 1


def test_trials_are_nested_runs_and_a_failed_one_spares_the_rest(cluster, corpus, tiny_set, tmp_path):
    changes = ["t5:tritower.model.text=google-t5/t5-small", "t5:tritower.model.text_layers=1"]
    changes += [f"clap:tritower.model.text={tmp_path / 'nowhere'}"]
    rows = ablate("text-encoder", "tiny", corpus.root, tmp_path, changes, models=str(tiny_set))
    assert [(row.trial, row.status[:8]) for row in rows] == [
        ("tri-tower", "finished"),
        ("t5", "finished"),
        ("clap", "failed: "),
    ]
    assert "can't be loaded" in rows[2].status
    training = Bundle.open(tmp_path / "t5/v2a").header.training
    assert rows[1].figures["v2a/codes"] == training["losses"]["validation/codes"] != rows[0].figures["v2a/codes"]
    assert json.loads((tmp_path / "results.json").read_text())[1]["figures"] == rows[1].figures
    client = MlflowClient(tracking_uri())
    parent = client.get_parent_run(training["run"])
    assert parent.info.run_name == "ablate text-encoder"
    assert len(client.list_artifacts(parent.info.run_id, "results")) == 2


def test_a_search_stops_poor_trials_early(cluster, corpus, tmp_path):
    study = tmp_path / "rates.toml"
    study.write_text('components = ["vocal-vocoder"]\n[search]\ntrials = 3\n')
    rates = [
        f"trial-{index}:vocal-vocoder.train.learning_rate={rate}" for index, rate in enumerate((3e-3, 1e-3, 1e-9), 1)
    ]
    rows = ablate(str(study), "tiny", corpus.root, tmp_path / "out", ["vocal-vocoder.train.steps=50", *rates])
    assert rows[0].status == "finished"
    assert rows[-1].trial == "trial-3"
    assert rows[-1].status.startswith("stopped at step")


def test_a_trial_can_take_every_core_for_its_workers(cluster, corpus, tmp_path):
    (study := tmp_path / "one.toml").write_text('components = ["vocal-codec"]\n[variants]\nonly = []\n')
    (row,) = ablate(str(study), "tiny", corpus.root, tmp_path / "out", workers=2)
    assert row.status == "finished"
    assert row.figures["vocal-codec/loss"] > 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("components = [", "is not a study"),
        ('components = ["drums"]\n[variants]\na = []', "no component drums"),
        ('components = ["svs"]\n[variants]\n"../a" = []', "should match pattern"),
        ('components = ["svs"]\n[variants]\na = ["train.step=1"]', "Unknown setting 'train.step'"),
    ],
)
def test_a_bad_study_is_refused_before_any_trial(corpus, tmp_path, text, cause):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(descant.DescantError, match=cause):
        ablate(str(tmp_path / "study.toml"), "tiny", corpus.root, tmp_path / "out")
    assert not (tmp_path / "out").exists()
