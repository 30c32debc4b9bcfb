"""Checks that find, before a job starts, what would stop it."""

import os
import socket
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import torch

from descant.data.manifest import Corpus
from descant.models.components import COMPONENTS
from descant.runtime.cluster import connected, live_nodes, run_on
from descant.runtime.devices import VOLTA, built_for, check_build, check_precision
from descant.runtime.errors import DescantError, require_extra
from descant.runtime.storage import locate
from descant.tracking.store import store
from descant.training.launch import check_storage, shared_variables
from descant.training.overrides import choose_settings

Gpu = tuple[str, tuple[int, int]]
"""A name, and a compute capability."""
_NODE_TIMEOUT_S = 120


@dataclass(frozen=True)
class Finding:
    subject: str
    verdict: Literal["ok", "note", "fault"]
    text: str


def examine(preset: str, overrides: Sequence[str], data: Sequence[str], out: str | None) -> Iterator[Finding]:
    """This machine and its stores and, if RAY_ADDRESS is set, those of every node of that cluster."""
    precisions = {each.train.precision for each in choose_settings(list(COMPONENTS), preset, overrides).values()}
    places = [place if place.startswith("s3://") else str(Path(place).absolute()) for place in (*data, out or "")]
    here = partial(_examine_machine, sorted(precisions), places[:-1], out and places[-1])
    yield from here()
    if not os.environ.get("RAY_ADDRESS"):
        yield Finding("Ray", "ok", "RAY_ADDRESS is not set, so --workers starts a cluster on this machine.")
        return
    try:
        require_extra("platform", "ray")
        yield from _examine_cluster(here, places if out else places[:-1])
    except DescantError as error:
        yield Finding("Ray", "fault", str(error))


def judge_gpus(gpus: Sequence[Gpu], architectures: Sequence[str], precisions: Sequence[str]) -> Iterator[Finding]:
    """Where there is no GPU, what would stop a V100 is only noted."""
    if not gpus:
        yield Finding("GPU", "ok", "torch finds none, so work here runs on the CPU.")
    for name, capability in gpus or [("A V100", VOLTA)]:
        checks = [partial(check_build, capability, architectures)]
        checks += [partial(check_precision, precision, name, capability) for precision in precisions]
        failures = [finding for check in checks if (finding := _attempt("GPU", check)).verdict != "ok"]
        yield from (Finding("GPU", "fault" if gpus else "note", failure.text) for failure in failures)
        if gpus and not failures:
            yield Finding(
                "GPU", "ok", f"{name}, which trains in {'fp16' if capability < (8, 0) else 'bf16'} by default."
            )


def _examine_machine(precisions: Sequence[str], data: Sequence[str], out: str | None) -> list[Finding]:
    devices = range(torch.cuda.device_count())
    gpus = {(torch.cuda.get_device_name(index), torch.cuda.get_device_capability(index)) for index in devices}
    findings = list(judge_gpus(sorted(gpus), built_for(), precisions))
    findings += [_attempt("Packages", _check_packages), _attempt("MLflow", _check_mlflow)]
    findings += [_attempt("--data", partial(_check_corpus, place)) for place in data]
    return findings + ([_attempt("--out", partial(_check_writable, out))] if out else [])


def _examine_cluster(here: Callable[[], list[Finding]], places: Sequence[str]) -> Iterator[Finding]:
    variables = shared_variables()

    def there() -> list[Finding]:
        os.environ.update(variables)
        return [Finding(f"{each.subject} on {socket.gethostname()}", each.verdict, each.text) for each in here()]

    with connected() as ray:
        nodes, resources = live_nodes(), ray.cluster_resources()
        sizes = f"{len(nodes)} nodes, {resources.get('GPU', 0):g} GPUs and {resources.get('CPU', 0):g} CPUs."
        yield _attempt("Ray", lambda: check_storage(nodes, list(map(locate, places))), sizes)
        every_gpu = {"env_vars": {"RAY_EXPERIMENTAL_NOSET_CUDA_VISIBLE_DEVICES": "1"}}
        for node, answer in [(node, run_on(node, there, runtime_env=every_gpu)) for node in nodes]:
            try:
                yield from ray.get(answer, timeout=_NODE_TIMEOUT_S)
            except ray.exceptions.RayError as error:
                cause = str(error).strip().splitlines()[-1]
                text = f"{node['NodeManagerHostname']} could not be checked ({cause}). Install this Descant there."
                yield Finding("Ray", "fault", text)


def _attempt(subject: str, check: Callable[[], str | None], otherwise: str = "") -> Finding:
    try:
        return Finding(subject, "ok", check() or otherwise)
    except DescantError as error:
        return Finding(subject, "fault", str(error))
    except OSError as error:
        return Finding(subject, "fault", f"{error}. Check the path and its permissions.")


def _check_packages() -> str:
    require_extra("platform", "deepspeed", "mlflow", "ray", "s3fs", "transformers")
    return f"torch {torch.__version__}, and the platform extra."


def _check_mlflow() -> str:
    with store() as client:
        client.search_experiments(max_results=1)
    return "The store answers."


def _check_corpus(place: str) -> str:
    corpus = Corpus.open(place)
    _check_writable(str(corpus.root))  # for its cache
    return f"{place} has {len(corpus.entries)} songs, {corpus.duration_s / 3600:.1f} hours."


def _check_writable(place: str) -> str:
    folder = locate(place)
    if isinstance(folder, Path):
        folder = next(each for each in (folder, *folder.parents) if each.exists())
    probe = folder / f".probe-{uuid.uuid4().hex}"
    probe.write_bytes(b"")
    probe.unlink()
    return f"{place} can be written."
