import shutil
from types import SimpleNamespace

import pytest
from servers import free_port

import descant
from descant.tracking.refs import STARTER

ABC = "X:1\nT:Test\nM:4/4\nL:1/4\nQ:1/4=120\nK:C\n{}\nw: {}\n"


@pytest.fixture(scope="session")
def scores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scores")
    (folder / "short.abc").write_text(ABC.format("C E G2|", "sing for me"))
    (folder / "long.abc").write_text(ABC.format("C E G z|" * 100, "sing for me " * 100))
    return SimpleNamespace(short=folder / "short.abc", long=folder / "long.abc")


@pytest.fixture(scope="module")
def service(cluster, tmp_path_factory):
    """With no keys, on a folder."""
    from descant.serving.launch import serving

    folder = tmp_path_factory.mktemp("service")
    models = shutil.copytree(STARTER, folder / "set")
    limits = {"upload_mb": 2, "longest_s": 240, "queue_per_key": 6, "running": 3, "lease_s": 3}
    with serving("127.0.0.1", free_port(), {"models": str(models), "songs": str(folder / "songs"), **limits}) as url:
        yield SimpleNamespace(url=url, client=descant.Client(url, patience_s=0), models=models, songs=folder / "songs")
