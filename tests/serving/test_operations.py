"""The service as an operator runs it: `serve deploy`, API keys, S3, a registry alias, autoscaling and restarts."""

import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx
import psutil
import pytest
import yaml
from servers import PROGRAMS, free_port, listening, running, wait_for

import descant
from descant.bench.serving import replicas
from descant.evaluation.registration import register_set
from descant.runtime.cluster import environment
from descant.serving.client import ServiceError
from descant.serving.launch import serving
from descant.serving.store import Store, new_id
from descant.tracking import registry
from descant.tracking.refs import STARTER

KEYS, NAME = ("first-key-0123456789", "second-key-0123456789"), "served"


def promote(folder):
    version = register_set(folder, NAME)
    registry.move_alias(version, "production", registry.holder(NAME, "production"))
    return version.fingerprint


@pytest.fixture(scope="module")
def operated(tiny_set, cluster, repository, tmp_path_factory):
    """From serve/config.yaml. `tiny_set` is trained first, so that its runs are not in this store."""
    import boto3
    from ray import serve

    folder, (port, s3_port) = tmp_path_factory.mktemp("operated"), (free_port(), free_port())
    variables = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{s3_port}", "AWS_DEFAULT_REGION": "us-east-1"}
    variables |= {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "DESCANT_API_KEYS": ",".join(KEYS)}
    variables |= {"MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db"}
    config = yaml.safe_load((repository / "serve/config.yaml").read_text())
    config["http_options"]["port"], application = port, config["applications"][0]
    application["runtime_env"] = {"env_vars": variables}
    application["args"] = {"models": f"models:/{NAME}@production", "songs": "s3://service/a", "poll_s": 1, "lease_s": 5}
    application["args"] |= {"running": 2}
    quick = {"max_replicas": 2, "target_ongoing_requests": 1, "upscale_delay_s": 1, "downscale_delay_s": 1}
    application["deployments"] = [
        {"name": "v2a", "autoscaling_config": quick | {"look_back_period_s": 2, "metrics_interval_s": 0.5}}
    ]
    (folder / "config.yaml").write_text(yaml.safe_dump(config))

    def start():
        address = f"http://{cluster._private.worker.get_dashboard_url()}"
        subprocess.run([PROGRAMS / "serve", "deploy", "--address", address, folder / "config.yaml"], check=True)
        wait_for(lambda: listening(port) and httpx.get(f"http://127.0.0.1:{port}/healthz", timeout=200).is_success)

    moto = [PROGRAMS / "moto_server", "-H", "127.0.0.1", "-p", s3_port]
    with (
        running(moto, s3_port, stderr=subprocess.DEVNULL) as s3,
        environment(variables),
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.chdir(folder)  # MLflow keeps artifacts where it runs
        boto3.client("s3").create_bucket(Bucket="service")
        first = promote(STARTER)
        try:
            start()
            clients = [descant.Client(f"http://127.0.0.1:{port}", key, patience_s=0) for key in (*KEYS, None)]
            yield SimpleNamespace(clients=clients, start=start, first=first, folder=folder, s3=psutil.Process(s3.pid))
        finally:
            serve.shutdown()


def test_a_key_is_needed_and_sees_only_its_own_songs(operated, scores, tmp_path):
    mine, other, nobody = operated.clients
    mine.download(song := mine.sing(scores.short, "pop"), tmp_path)
    assert b"".join(mine.stream(song))[44:] == (tmp_path / "song.wav").read_bytes()[44:]
    for method, path in (("GET", ""), ("GET", "/song.wav"), ("GET", "/stream"), ("DELETE", "")):
        answers = [each.http.request(method, f"/v1/songs/{song}{path}").status_code for each in (other, nobody)]
        assert answers == [404, 401]


def test_under_load_a_stage_scales_and_a_promotion_fails_no_song(operated, scores, tiny_set):
    client, enough = operated.clients[0], threading.Event()

    def load():
        ended = []
        while not enough.is_set():
            ended.append(client.wait(client.sing(scores.long, "piano", tempo=400)))
        return ended

    with ThreadPoolExecutor(2) as pool:
        loads = [pool.submit(load) for _ in range(2)]
        try:
            wait_for(lambda: len(replicas("v2a")) == 2)
            second = promote(tiny_set)
            wait_for(lambda: client.http.get("/v1/models").json()["fingerprint"] == second)
        finally:
            enough.set()
    ended = [*(song for each in loads for song in each.result()), client.wait(client.sing(scores.short, "piano"))]
    assert {(song["status"], song["attempts"]) for song in ended} == {("done", 1)}
    assert [ended[at]["models"]["fingerprint"] for at in (0, -1)] == [operated.first, second]
    assert len(replicas("svs")) == 1
    wait_for(lambda: len(replicas("v2a")) == 1)


def test_a_set_that_cannot_load_leaves_the_old_one_serving(operated, scores, tmp_path):
    client, broken = operated.clients[0], shutil.copytree(STARTER, tmp_path / "set")
    config = broken / "v2a/config.json"
    config.write_text(config.read_text().replace('"width": 256', '"width": 128'))
    served = client.http.get("/v1/models").json()["fingerprint"]
    promote(broken)
    assert "does not fit its weights" in wait_for(lambda: client.http.get("/v1/models").json()["trouble"])
    status = client.wait(client.sing(scores.short, "piano"))
    assert (status["status"], status["models"]["fingerprint"]) == ("done", served)


def test_songs_outlast_a_restart_with_mlflow_down_and_storage_down_is_a_503(operated, scores):
    from ray import serve

    client = operated.clients[0]
    finished = client.wait(client.sing(scores.short, "piano"))["id"]
    songs = [client.sing(scores.long, "piano") for _ in range(4)]
    assert client.status(songs[-1])["status"] == "queued"
    serve.shutdown()
    (operated.folder / "mlflow.db").write_bytes(b"not a database" * 1000)
    operated.start()
    assert "MLflow store failed" in client.http.get("/v1/models").json()["trouble"]
    assert {client.wait(song)["status"] for song in songs} == {"done"}
    assert client.http.get(f"/v1/songs/{finished}/song.wav").content[:4] == b"RIFF"

    operated.s3.kill()
    with pytest.raises(ServiceError, match="storage does not answer") as refusal:
        client.sing(scores.short, "piano")
    assert refusal.value.status == 503


def test_another_address_needs_keys(monkeypatch):
    monkeypatch.delenv("DESCANT_API_KEYS", raising=False)
    with pytest.raises(descant.DescantError, match="needs API keys"), serving("0.0.0.0", free_port(), {}):
        pass


def test_only_old_songs_that_have_ended_expire(tmp_path):
    store, (fresh, old, waiting) = Store(tmp_path), (new_id(), "1" * 32, "2" * 32)
    for song in (fresh, old, waiting):
        store.folder(song).mkdir(parents=True)
    (tmp_path / "active").mkdir()
    (tmp_path / f"active/local-{waiting}").touch()
    store.expire(1)
    assert {path.name for path in (tmp_path / "songs").iterdir()} == {fresh, waiting}
