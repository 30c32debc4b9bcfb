"""Real Ray Train workers under real DeepSpeed, on the shared cluster."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from servers import PROGRAMS

import descant
from descant.models.bundle import Bundle
from descant.training.train import train


def test_two_workers_finish_a_set_that_sings(cluster, corpus, tiny_set, tmp_path, write_score):
    """With the next test, this trains every kind of task."""
    missing = {"vocal-codec", "vocal-vocoder", "svs", "spectrogram-vae", "lyric-vae"}
    shutil.copytree(tiny_set, tmp_path / "set", ignore=shutil.ignore_patterns(*missing))
    bundles = train("all", "tiny", corpus.root, tmp_path / "set", workers=2, zero=3, progress=False)
    assert set(bundles) == missing
    song = descant.sing(write_score("C4:2:hel- E4:2:lo"), "piano", models=tmp_path / "set", out=tmp_path / "take")
    assert song.duration_s == 3.5
    assert np.isfinite(song.mix).all()
    assert min(song.vocal.std(), song.accompaniment.std()) > 1e-4
    assert (tmp_path / "take/song.wav").exists()


@pytest.mark.parametrize(
    ("zero", "preset", "component", "more"),
    [
        (0, "tiny", "tritower", ["train.batch=5"]),
        (1, "tiny", "svs", []),
        (2, "tiny", "v2a", ["train.batch=5", "train.micro_batch=1"]),
        (3, "paper-tiny", "v2a", ["train.checkpoint_activations=true", "train.micro_batch=1"]),
        (2, "paper-tiny", "vocal-vocoder", ["train.batch=3", "train.micro_batch=1", "train.learning_rate=1e-5"]),
        (3, "paper-tiny", "vocal-codec", ["train.learning_rate=1e-5"]),
    ],
)
def test_two_workers_match_one_plain_process(
    cluster, corpus, tiny_set, paper_set, history, tmp_path, zero, preset, component, more
):
    def run(out, **options):
        init, settings = tiny_set if preset == "tiny" else paper_set, ["train.precision=fp32", *more]
        return train(component, preset, corpus.root, tmp_path / out, settings, init=str(init), **options)[component]

    plain, shared = run("plain"), run("ray", workers=2, zero=zero)
    for metric in ("train/loss", "validation/loss", "gradient_norm"):
        assert 20 in history(plain, metric)
        assert history(shared, metric) == pytest.approx(history(plain, metric), rel=0.03 if "norm" in metric else 2e-3)


def test_fp16_skips_the_steps_that_overflow_and_learns_as_one_process_does(
    cluster, corpus, tiny_set, history, tmp_path
):
    def run(out, **options):
        shutil.copytree(tiny_set, tmp_path / out)
        settings = ["train.precision=fp16", "train.steps=40"]
        return train("svs", "tiny", corpus.root, tmp_path / out, settings, overwrite=True, **options)["svs"]

    plain, shared = run("plain"), run("ray", workers=2, zero=3)
    assert history(shared, "loss_scale")[40] < 2**14
    assert history(shared, "validation/loss")[40] < 0.8 * history(shared, "train/loss")[5]
    assert history(shared, "validation/loss")[40] == pytest.approx(history(plain, "validation/loss")[40], rel=0.1)
    assert all(weights.isfinite().all() for weights in shared.weights().values())


def test_a_job_script_runs_through_ray_job_submit(cluster, corpus, tiny_set, tmp_path, repository):
    address = f"http://{cluster._private.worker.get_dashboard_url()}"
    submit = [PROGRAMS / "ray", "job", "submit", "--address", address, "--working-dir", repository / "jobs", "--"]
    job = [*submit, sys.executable, "train_v2a.py", "--preset", "tiny", "--data", corpus.root, "--init", tiny_set]
    done = subprocess.run([*job, "--out", tmp_path / "set"], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "GB per CPU worker" in done.stdout
    assert Bundle.open(tmp_path / "set/v2a").header.training["init"] == Bundle.open(tiny_set / "v2a").header.fingerprint

    lost = subprocess.run([*job, "--out", "relative"], capture_output=True, text=True, timeout=300)
    assert lost.returncode != 0
    assert "which Ray deletes" in lost.stdout


def test_a_diverged_run_is_not_started_again(cluster, corpus, tmp_path, caplog):
    with pytest.raises(descant.DescantError, match=r"^vocal-codec diverged"):
        train("vocal-codec", "tiny", corpus.root, tmp_path / "set", ["train.learning_rate=1e30"], workers=1)
    assert "starts again" not in caplog.text


def test_more_workers_than_the_cluster_has_fails_at_once(cluster, corpus, tmp_path):
    with pytest.raises(descant.DescantError, match="the cluster has"):
        train("vocal-codec", "tiny", corpus.root, tmp_path / "set", ["train.batch=4096"], workers=4096)
    with pytest.raises(descant.DescantError, match="needs 1 GPUs, and the cluster has 0"):
        train("vocal-codec", "tiny", corpus.root, tmp_path / "set", workers=1, gpu=True)


def test_the_embedded_cluster_listens_on_loopback_and_skips_the_cloud_probe(cluster):
    sockets = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):  # an earlier run's workers may still be leaving
            sockets += process.net_connections()
    listening = {s.laddr.ip.removeprefix("::ffff:") for s in sockets if s.status == psutil.CONN_LISTEN}
    assert listening
    assert listening <= {"127.0.0.1", "::1"}
    assert (Path.home() / "ray_bootstrap_config.yaml").exists()
    assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"
