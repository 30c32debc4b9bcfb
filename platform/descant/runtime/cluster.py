"""Starting Ray safely, or joining a cluster."""

import os
import secrets
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from descant.runtime.errors import DescantError
from descant.runtime.parallel import usable_cores
from descant.runtime.privacy import NO_TELEMETRY
from descant.runtime.storage import Location, home

_TOKEN = secrets.token_hex(32)
_ANSWER_S = 30


def embedded_environment() -> dict[str, str]:
    """The variables under which Ray stays on loopback, behind a token, and asks nothing of the outside."""
    private_home = home() / "ray"
    private_home.mkdir(parents=True, exist_ok=True)
    # Ray probes the cloud metadata services at every start, unless this file is in HOME. No setting stops it.
    (private_home / "ray_bootstrap_config.yaml").write_text("{}\n")
    cache, aws = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")), Path.home() / ".aws"
    at_home = {"HF_HOME": cache / "huggingface", "AWS_CONFIG_FILE": aws / "config"}
    at_home["AWS_SHARED_CREDENTIALS_FILE"] = aws / "credentials"
    return NO_TELEMETRY | {
        **{name: os.environ.get(name, str(path)) for name, path in at_home.items()},
        "HOME": str(private_home),
        "DESCANT_HOME": str(home()),
        "AWS_EC2_METADATA_DISABLED": os.environ.get("AWS_EC2_METADATA_DISABLED", "true"),
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        # Without this, Ray learns its address by connecting toward a public DNS server, and listens there.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        # Workers would otherwise yield to Ray's own daemons, and one stalled thread holds up a whole product.
        "RAY_worker_niceness": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or _TOKEN,
    }


@contextmanager
def connected() -> Iterator[ModuleType]:
    """The `ray` module: as it is if already connected, else joined to RAY_ADDRESS, else on an embedded cluster."""
    if (ray := sys.modules.get("ray")) and ray.is_initialized():
        yield ray
        return
    address = os.environ.get("RAY_ADDRESS")
    embedded = address in (None, "", "local")
    if embedded and ray and ray._private.ray_constants.ENABLE_RAY_CLUSTER:
        raise DescantError(
            "Ray was imported before Descant could keep it on loopback. Import it later, or call ray.init() yourself."
        )
    with environment(embedded_environment() if embedded else {}):
        ray = import_module("ray")
        try:
            if embedded:
                ray.init(address="local", num_cpus=usable_cores(), include_dashboard=True, logging_level="warning")
            else:
                _knock(str(address))
                ray.init(address=address, logging_level="warning")
        except ray.exceptions.AuthenticationError:
            raise DescantError(f"The Ray cluster at {address} needs its token. Set RAY_AUTH_TOKEN to it.") from None
        except (OSError, ValueError) as error:
            raise DescantError(
                f"No Ray cluster answers at RAY_ADDRESS={address or 'local'} ({error}). Start it, or unset that."
            ) from error
        try:
            yield ray
        finally:
            ray.shutdown()


def store_variables() -> dict[str, str]:
    """What other processes need to reach our stores. Send it inside a function: Ray's dashboard shows configs."""
    return {name: value for name, value in os.environ.items() if name.startswith(("AWS_", "MLFLOW_"))}


def live_nodes() -> list[dict[str, Any]]:
    """The nodes that answer. Ray itself takes a while to give up on a lost one."""
    import ray

    nodes = [node for node in ray.nodes() if node["Alive"]]
    if len(nodes) == 1:
        return nodes
    answers = [run_on(node, bool) for node in nodes]
    ready = ray.wait(answers, num_returns=len(answers), timeout=_ANSWER_S)[0]
    live = []
    for node, answer in zip(nodes, answers, strict=True):
        with suppress(ray.exceptions.RayError):
            live += [node] if answer in ready and ray.get(answer) is False else []
    return live


def run_on(node: dict[str, Any], function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """A reference to the result of a task on that node."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
    task = ray.remote(lambda: function(*arguments))
    return task.options(num_cpus=0, max_retries=0, scheduling_strategy=there, **options).remote()


def require_shared(nodes: list[dict[str, Any]], folders: Sequence[Location]) -> None:
    """Refuse a folder that would vanish with the job, or that some node of the cluster can't see."""
    import ray

    for folder in (folder for folder in folders if isinstance(folder, Path)):
        if "working_dir_files" in folder.parts:
            raise DescantError(
                f"{folder} is in the job's copy of --working-dir, which Ray deletes. "
                "Give --data and --out as s3:// URLs, or as absolute paths on storage that outlives the job."
            )
        if len(nodes) == 1:
            continue
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, prefix=".probe-") as probe:
            for node in nodes:
                if not ray.get(run_on(node, os.path.exists, probe.name)):
                    raise DescantError(
                        f"{node['NodeManagerHostname']} can't see {folder}. Use s3:// or storage that all nodes mount."
                    )


@contextmanager
def environment(variables: dict[str, str]) -> Iterator[None]:
    """Set variables for a while."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


def _knock(address: str) -> None:
    """Ray would try an address where nothing listens for minutes."""
    parts = urlsplit(address if "://" in address else f"//{address}")
    if parts.port:
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()
