"""Processes and nodes are really killed, and every run must end on the losses of an unbroken one."""

import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from servers import PROGRAMS, kill_tree, running, wait_for

import descant
from descant.models.bundle import Bundle
from descant.runtime.cluster import live_nodes
from descant.runtime.storage import locate
from descant.tracking.refs import resolve
from descant.training import checkpoints, loop
from descant.training.train import train

# The batch does not divide evenly among any of the teams.
SETTINGS = ["train.precision=fp32", "train.steps=60", "train.log_every=10", "train.save_every=20", "train.batch=5"]


@pytest.fixture(scope="module")
def run(corpus, tiny_set):
    def run(out, data=corpus.root, **options):
        return train("svs", "tiny", data, out, SETTINGS, init=str(tiny_set), progress=False, **options)["svs"]

    return run


@pytest.fixture(scope="module")
def unbroken(run, history, tmp_path_factory):
    return pytest.approx(history(run(tmp_path_factory.mktemp("unbroken")), "train/loss"), rel=2e-3)


def next_checkpoint(out):
    folder = locate(str(out)) / ".runs/svs/checkpoints"
    wait_for(lambda: checkpoints.saved_steps(folder))
    return folder


def workers():
    """The cluster's processes are all descendants of this one."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found += [process] if "".join(process.cmdline()).startswith("ray::RayTrainWorker") else []
    return found


def test_a_killed_worker_is_replaced_and_the_losses_are_the_same(cluster, run, unbroken, history, bucket, caplog):
    with ThreadPoolExecutor() as pool:
        result = pool.submit(run, out := f"{bucket}/killed worker", workers=2, zero=3)
        next_checkpoint(out)
        workers()[-1].kill()
        assert history(result.result(), "train/loss") == unbroken
    assert "svs starts again on 2" in caplog.text
    assert descant.load_models(out).svs.config.singers == ("ljspeech",)


def test_two_workers_whose_driver_is_killed_resume_as_one(cluster, run, unbroken, history, corpus, tiny_set, tmp_path):
    command = [PROGRAMS / "descant", "train", "svs", "--preset", "tiny", "--data", corpus.root, "--init", tiny_set]
    address = {"RAY_ADDRESS": cluster.get_runtime_context().gcs_address}
    with running([*command, "--out", tmp_path, "--workers", 2, "--zero", 2, *SETTINGS], variables=address) as driver:
        folder = next_checkpoint(tmp_path)
        with pytest.raises(descant.DescantError, match="Another process is writing"):
            run(tmp_path)
        driver.kill()
    wait_for(lambda: not workers())
    assert len(checkpoints.newest(folder).state.shards) == 2
    assert history(run(tmp_path, workers=1, zero=1), "train/loss") == unbroken


def test_one_plain_process_resumes_as_two_workers(cluster, run, unbroken, history, tmp_path, monkeypatch):
    real = loop.learning_rate
    monkeypatch.setattr(loop, "learning_rate", lambda plan, step, n: real(plan, step, n) if step < 45 else 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run(tmp_path)
    assert history(run(tmp_path, workers=2, zero=1), "train/loss") == unbroken


@pytest.fixture
def second_node(cluster):
    """`ray start --address` refuses to join a cluster that is held to loopback, so the node is started as it would."""
    code = f"""if True:
        import signal
        from ray._private.node import Node
        from ray._private.parameter import RayParams
        address = {cluster.get_runtime_context().gcs_address!r}
        sizes = dict(num_cpus=1, object_store_memory=10**8, min_worker_port=0, max_worker_port=0)
        node = Node(RayParams(gcs_address=address, dashboard_agent_listen_port=0, **sizes))
        signal.pause()
    """
    with running([sys.executable, "-c", code]) as node:
        wait_for(lambda: len(live_nodes()) == 2, 40)
        yield node
    wait_for(lambda: sum(node["Alive"] for node in cluster.nodes()) == 1)


def test_a_job_on_two_nodes_survives_the_loss_of_one(
    cluster, run, unbroken, history, s3_corpus, bucket, second_node, tmp_path, caplog, request
):
    """With the corpus, the checkpoints and the models on S3, and the MLflow server of mlflow/server.sh."""
    team = int(cluster.cluster_resources()["CPU"])
    with pytest.raises(descant.DescantError, match="Only one node could see an SQLite store"):
        run(tmp_path, workers=2)
    server = request.getfixturevalue("mlflow_server")
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.urlopen(f"{server}/api/2.0/mlflow/experiments/get?experiment_id=0")

    with ThreadPoolExecutor() as pool:
        result = pool.submit(run, out := f"{bucket}/lost node", s3_corpus, workers=team, zero=2)
        next_checkpoint(out)
        assert len({worker.ppid() for worker in workers()}) == 2
        kill_tree(second_node)
        assert history(bundle := result.result(), "train/loss") == unbroken
    assert f"svs starts again on {team - 1}" in caplog.text
    assert Bundle.open(resolve("models:/descant-svs/1") / "svs").header == bundle.header
