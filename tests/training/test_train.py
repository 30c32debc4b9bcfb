import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from mlflow import MlflowClient
from servers import free_port

import descant
from descant.data.manifest import Corpus, Labels
from descant.models.bundle import Bundle
from descant.models.components import COMPONENTS
from descant.score.plan import plan_phonemes
from descant.tracking.runs import commit
from descant.tracking.store import tracking_uri
from descant.training import checkpoints, loop
from descant.training.overrides import choose_settings
from descant.training.train import train


@pytest.fixture
def run(corpus, tmp_path):
    def run(component, *overrides, out="set", data=corpus.root, **options):
        return train(component, "tiny", data, tmp_path / out, overrides, progress=False, **options)

    return run


@pytest.fixture
def interrupt(monkeypatch):
    """Makes the next run that reaches step 14 stop there, as Ctrl-C would."""
    real = loop.learning_rate

    def rate(schedule, step, n_steps):
        if step == 14:
            monkeypatch.setattr(loop, "learning_rate", real)
            raise KeyboardInterrupt
        return real(schedule, step, n_steps)

    return lambda: monkeypatch.setattr(loop, "learning_rate", rate)


@pytest.mark.parametrize("component", COMPONENTS)
def test_each_run_is_in_mlflow_with_its_origins_losses_and_previews(tiny_set, corpus, component):
    header, client = Bundle.open(tiny_set / component).header, MlflowClient(tracking_uri())
    logged = client.get_run(run_id := header.training["run"])
    assert logged.info.status == "FINISHED"
    assert logged.data.tags["fingerprint"] == header.fingerprint
    assert logged.data.tags["mlflow.source.git.commit"] == commit()
    origins = {"train.steps": "20", "corpus": corpus.fingerprint} | {
        f"parents.{k}": v for k, v in header.parents.items()
    }
    assert origins.items() <= logged.data.params.items()
    assert logged.data.metrics["validation/loss"] == header.training["losses"]["validation/loss"]
    files = {Path(file.path).name for file in client.list_artifacts(run_id, "validation/step-0000010")}
    silent = component.endswith(("codec", "tower", "vae"))
    assert files == ({"picture.png"} if silent else {"made.wav", "real.wav", "spectrograms.png"})


@pytest.mark.parametrize("component", ["vocal-vocoder", "accompaniment-vocoder", "svs", "v2a", "spectrogram-vae"])
def test_training_lowers_the_validation_loss(run, tiny_set, tmp_path, component):
    shutil.copytree(tiny_set, tmp_path / "set")
    untrained = run(component, "train.steps=1", "train.learning_rate=1e-9", overwrite=True)[component]
    trained = Bundle.open(tiny_set / component)
    assert trained.header.training["losses"]["validation/loss"] < untrained.header.training["losses"]["validation/loss"]


def test_an_interrupted_run_resumes_to_the_same_weights(run, tiny_set, interrupt, tmp_path):
    interrupt()
    with pytest.raises(KeyboardInterrupt):
        run("all")
    assert (tmp_path / "set/.runs/vocal-codec/checkpoints/step-10").is_dir()
    with pytest.raises(descant.DescantError, match="unfinished vocal-codec run with other settings"):
        run("all", "train.steps=30")
    run("vocal-codec")
    assert "vocal-codec" not in run("all")
    assert descant.load_models(tmp_path / "set").fingerprint == descant.load_models(tiny_set).fingerprint


def test_a_finished_run_is_replaced_only_with_overwrite_and_only_at_the_end(run, interrupt, tmp_path):
    first = run("vocal-codec")["vocal-codec"].header
    for overrides in ((), ("train.seed=1",)):
        with pytest.raises(descant.DescantError, match="--overwrite"):
            run("vocal-codec", *overrides)
    interrupt()
    with pytest.raises(KeyboardInterrupt):
        run("vocal-codec", "train.seed=1", overwrite=True)
    assert Bundle.open(tmp_path / "set/vocal-codec").header == first
    assert run("vocal-codec", "train.seed=1")["vocal-codec"].header.fingerprint != first.fingerprint


def test_a_mistyped_setting_costs_no_checkpoint(run, interrupt, tmp_path):
    interrupt()
    with pytest.raises(KeyboardInterrupt):
        run("vocal-codec")
    with pytest.raises(descant.DescantError, match=r"Unknown setting 'train\.step'.*train\.steps"):
        run("vocal-codec", "train.step=5", overwrite=True)
    assert (tmp_path / "set/.runs/vocal-codec/checkpoints/step-10").is_dir()


def test_init_continues_from_the_starter_and_adds_a_singer(run, corpus, starter, tmp_path):
    data = shutil.copytree(corpus.root, tmp_path / "data")
    replace(corpus, root=data, entries=tuple(e.model_copy(update={"singer": "new"}) for e in corpus.entries)).save()
    run("svs", "train.steps=2", "train.learning_rate=1e-5", data=data, init="starter")
    tuned = descant.load_models(tmp_path / "set")
    assert tuned.svs.config.singers == (*starter.svs.config.singers, "new")
    torch.testing.assert_close(tuned.svs.singer_table.weight[:-1], starter.svs.singer_table.weight, atol=1e-2, rtol=0)
    torch.testing.assert_close(tuned.svs.encoder.enter.weight, starter.svs.encoder.enter.weight, atol=1e-2, rtol=0)


def test_fp16_with_loss_scaling_learns_as_fp32_does(run, tiny_set):
    half, full = (run("svs", f"train.precision={p}", out=p, init=str(tiny_set))["svs"] for p in ("fp16", "fp32"))
    before = Bundle.open(tiny_set / "svs").header.training["losses"]["validation/loss"]
    assert half.header.training["losses"]["validation/loss"] < before
    # A preview is sampled, so one different draw changes all that follow.
    losses = [{k: v for k, v in each.header.training["losses"].items() if "preview" not in k} for each in (half, full)]
    assert losses[0] == pytest.approx(losses[1], rel=0.25)


@pytest.mark.parametrize("rate", [1e30, 30])
def test_a_diverged_run_stops_and_says_so(run, tiny_set, rate):
    with pytest.raises(descant.DescantError, match="diverged"):
        run("svs", f"train.learning_rate={rate}", init=str(tiny_set))


def test_a_missing_parent_is_named(run, tmp_path):
    with pytest.raises(descant.DescantError, match="has no accompaniment-codec, tritower"):
        run("v2a")
    assert not (tmp_path / "set").exists()


def test_overrides_reach_one_component_or_all_that_have_the_key():
    changed = choose_settings(list(COMPONENTS), "starter", ["train.steps=7", "svs.train.steps=9", "model.size=64"])
    assert {name for name, stage in changed.items() if stage.train.steps != 7} == {"svs"}
    assert changed["vocal-codec"].model.size == changed["accompaniment-codec"].model.size == 64
    with pytest.raises(descant.DescantError, match=r"train\.steps: .*greater than 0"):
        choose_settings(["svs"], "starter", ["train.steps=0"])


def test_a_corpus_with_mandarin_grows_the_tables_and_the_set_then_sings_it(corpus, tiny_set, tmp_path, score_of):
    shutil.copytree(corpus.root, tmp_path / "corpus", ignore=shutil.ignore_patterns("cache"))
    score, entry = score_of("C4:1:月 D4:1:亮 E4:2:love"), corpus.entries[0]
    labels = Labels(score=score, phonemes=tuple(plan_phonemes(score.notes)))
    (tmp_path / "corpus" / entry.labels).write_text(labels.model_dump_json(), encoding="utf-8")
    Corpus(tmp_path / "corpus", (entry.model_copy(update={"language": "zh"}), *corpus.entries[1:])).save()
    train("svs", "tiny", tmp_path / "corpus", tmp_path / "set", init=str(tiny_set), progress=False)
    assert descant.sing(score, "piano", models=tmp_path / "set", progress=False).vocal.std() > 1e-4


@pytest.mark.parametrize("setting", ["train.micro_batch=3", "train.checkpoint_activations=true"])
def test_saving_memory_changes_no_loss(run, tiny_set, setting):
    plain, thrifty = (
        run("v2a", "train.precision=fp32", *more, out=str(len(more)), init=str(tiny_set))["v2a"]
        for more in ([], [setting])
    )
    assert thrifty.header.training["losses"] == pytest.approx(plain.header.training["losses"], rel=1e-3)


def test_only_whole_checkpoints_count_and_old_ones_are_pruned(run, tiny_set, interrupt, tmp_path):
    interrupt()
    with pytest.raises(KeyboardInterrupt):
        run("vocal-codec", "train.save_every=3")
    folder = tmp_path / "set/.runs/vocal-codec/checkpoints"
    assert sorted(path.name for path in folder.iterdir()) == ["step-12", "step-9"]
    shutil.copytree(folder / "step-12", folder / "step-15", ignore=shutil.ignore_patterns("state.json"))
    (folder / "step-12/shard-0.safetensors").write_bytes(b"cut short")
    assert checkpoints.newest(folder).state.step == 9
    resumed = run("vocal-codec", "train.save_every=5")["vocal-codec"]
    assert resumed.header.fingerprint == Bundle.open(tiny_set / "vocal-codec").header.fingerprint


def test_a_run_too_big_for_the_device_is_refused_with_its_estimate(run, tiny_set):
    with pytest.raises(descant.DescantError, match=r"svs needs about \d+\.\d GB per .*train\.micro_batch"):
        run("svs", "train.batch=100000000", init=str(tiny_set))


def test_training_outlasts_an_mlflow_outage(run, monkeypatch, caplog):
    real = loop.learning_rate

    def rate(schedule, step, n_steps):
        if step == 3:
            monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
            monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        if step == 19:
            monkeypatch.delenv("MLFLOW_TRACKING_URI")
        return real(schedule, step, n_steps)

    monkeypatch.setattr(loop, "learning_rate", rate)
    assert run("vocal-codec")["vocal-codec"].header.training["losses"]
    assert caplog.text.count("Training goes on") == 1


def test_a_prefix_model_of_the_default_kind_trains_and_sings(run, tiny_set, tmp_path, score_of):
    shutil.copytree(tiny_set, tmp_path / "set")
    assert run("svs", "model.conditioning=prefix", overwrite=True)["svs"].config.backbone.window == 48
    assert descant.sing(score_of("C4:4:la"), "piano", models=tmp_path / "set", progress=False).vocal.std() > 1e-4
