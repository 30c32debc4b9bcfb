import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from notation import musicxml
from servers import free_port, postgres, running

import descant
from descant.runtime.cluster import environment

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """No test touches the user's own runs, store or cluster."""
    with pytest.MonkeyPatch.context() as patch:
        cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", str(cache / "huggingface")))
        patch.setenv("DESCANT_HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("RAY_ADDRESS", raising=False)
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        yield


@pytest.fixture(scope="session")
def cluster(private_home):
    """The one Ray cluster that all tests share, started as `descant train` starts it."""
    from descant.runtime.cluster import connected

    with connected() as ray:
        yield ray


@pytest.fixture(scope="session")
def bucket():
    """The URL of a bucket on an S3 server."""
    import boto3

    port = free_port()
    variables = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}", "AWS_DEFAULT_REGION": "us-east-1"}
    variables |= {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true"}
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
    with running(command, port, stderr=subprocess.DEVNULL), environment(variables):
        boto3.client("s3").create_bucket(Bucket="songs")
        yield "s3://songs"


@pytest.fixture(scope="session")
def s3_corpus(bucket, corpus):
    from descant.runtime.storage import locate, staged

    with staged(locate(f"{bucket}/my corpus #1")) as draft:
        shutil.copytree(corpus.root, draft, ignore=shutil.ignore_patterns("cache"))
    return f"{bucket}/my corpus #1"


@pytest.fixture
def mlflow_server(bucket):
    """As mlflow/server.sh sets it up, with this process logged in."""
    port, password = free_port(), "correct horse battery"
    with postgres() as database:
        server = {"MLFLOW_BACKEND_STORE_URI": database, "MLFLOW_ARTIFACTS_DESTINATION": f"{bucket}/mlflow"}
        server |= {"MLFLOW_AUTH_ADMIN_PASSWORD": password, "MLFLOW_FLASK_SERVER_SECRET_KEY": "test"}
        client = {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{port}", "MLFLOW_TRACKING_USERNAME": "admin"}
        with (
            running([ROOT / "mlflow/server.sh", "--port", port, "--workers", 1], port, server),
            environment(client | {"MLFLOW_TRACKING_PASSWORD": password}),
        ):
            yield client["MLFLOW_TRACKING_URI"]


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    from descant.data.practice.render import render_corpus

    return render_corpus(tmp_path_factory.mktemp("corpus"), minutes=2, workers=1, progress=False)


@pytest.fixture(scope="session")
def tiny_set(corpus, tmp_path_factory, private_home):
    from descant.training.train import train

    out = tmp_path_factory.mktemp("tiny")
    train("all", "tiny", corpus.root, out, progress=False)
    return out


@pytest.fixture(scope="session")
def paper_set(corpus, tmp_path_factory, private_home):
    """The paper's architecture, shrunk, from the documented command."""
    out = tmp_path_factory.mktemp("paper")
    command = ["train", "all", "--preset", "paper-tiny", "--data", corpus.root, "--out", out]
    subprocess.run([Path(sys.executable).with_name("descant"), *command], check=True)
    return out


@pytest.fixture(scope="session")
def history():
    """A metric of the run that made a bundle, by step. Where a step was taken twice, the later value stands."""
    from descant.tracking.store import store

    def history(bundle, name):
        with store() as client:
            points = client.get_metric_history(bundle.header.training["run"], name)
        return {point.step: point.value for point in sorted(points, key=lambda point: point.timestamp)}

    return history


@pytest.fixture(scope="session")
def tiny(tiny_set):
    return descant.load_models(tiny_set)


@pytest.fixture(scope="session")
def starter():
    return descant.load_models()


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return request.param


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("DESCANT_TEST_DATA", "missing"))
    if not folder.is_dir():
        pytest.skip("DESCANT_TEST_DATA does not name a folder")
    return folder


@pytest.fixture
def write_score(tmp_path):
    def write(*parts, **options):
        path = tmp_path / "song.musicxml"
        path.write_text(musicxml(*parts, **options), encoding="utf-8")
        return path

    return write


@pytest.fixture
def score_of(write_score):
    return lambda *parts, metre="4/4", **options: descant.read_score(write_score(*parts, metre=metre), **options)


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Reads text or bytes as a file with the given suffix."""
    folder = tmp_path_factory.mktemp("scores")

    def read(suffix, content, **options):
        path = folder / f"song.{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return descant.read_score(path, **options)

    return read


@pytest.fixture
def cli(tmp_path):
    def run(*arguments):
        command = [Path(sys.executable).with_name("descant"), *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)

    return run


@pytest.fixture
def browse():
    """Opens a URL at a phone's width. A script's error fails the test, as does a request outside `within`."""
    from playwright.sync_api import sync_playwright

    flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    flags += ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream", "--no-proxy-server"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-gpu"]
    faults = []

    def browse(url, within=None):
        page = browser.new_page(viewport={"width": 380, "height": 800})
        page.on("pageerror", faults.append)
        page.on("request", lambda r: (within or url) in r.url or r.url.startswith("data:") or faults.append(r.url))
        page.goto(url)
        return page

    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags) as browser,
    ):
        yield browse
    assert not faults


@pytest.fixture(scope="session")
def repository():
    return ROOT
