"""The service on loopback, beside the same songs in one process."""

import socket
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from json import dumps
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psutil

from descant.bench.machine import TUNE
from descant.inference.api import load_models, sing
from descant.runtime.cluster import environment
from descant.score.adjust import repeated
from descant.score.reading import read_score
from descant.serving.client import Client, ServiceError
from descant.serving.launch import serving
from descant.serving.settings import KEYS

_PROMPT, _AT_ONCE, _SHORT_S, _BAD_EVERY = "gentle piano ballad", 8, 3, 10


def bench_serving(models: str, seconds: float, n_songs: int) -> dict[str, Any]:
    """A song's time runs from its score's file to its own files, both ways."""
    with tempfile.TemporaryDirectory() as scratch, environment({KEYS: ""}):
        folder, loaded = Path(scratch), load_models(models)
        for name, length in (("long", seconds), ("short", _SHORT_S)):
            (folder / f"{name}.json").write_text(dumps(asdict(repeated(read_score(TUNE), length))), encoding="utf-8")
        (folder / "bad.json").write_text("{", encoding="utf-8")

        def in_process() -> float:
            start = time.perf_counter()
            sing(folder / "long.json", _PROMPT, out=folder / "take", models=loaded, overwrite=True, progress=False)
            return time.perf_counter() - start

        alone_s = median([in_process() for _ in range(4)][1:])
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        with serving("127.0.0.1", port, {"models": models, "songs": str(folder / "songs"), "max_replicas": 1}) as url:
            client = Client(url)
            ones = [_request(client, folder / "long.json") for _ in range(4)][1:]
            one_s, start = median(whole_s for _, whole_s in ones), time.perf_counter()
            psutil.cpu_percent()
            with ThreadPoolExecutor(_AT_ONCE) as pool:
                list(pool.map(_request, [client] * _AT_ONCE, [folder / "long.json"] * _AT_ONCE))
            gain, busy = _AT_ONCE * one_s / (time.perf_counter() - start), psutil.cpu_percent() / 100
            return {
                "seconds": seconds,
                "one": {"in_process_s": alone_s, "served_s": one_s, "ratio": one_s / alone_s}
                | {"first_audio_s": median(first_s for first_s, _ in ones)},
                "eight": {"throughput_over_one": gain, "cores_busy": busy},
                "soak": _soak(client, folder, n_songs),
            }


def replicas(deployment: str) -> list[Any]:
    """The actors of one of the service's deployments."""
    import ray

    names = [each["name"] for each in ray.util.list_named_actors(all_namespaces=True)]
    return [ray.get_actor(name, namespace="serve") for name in names if f"descant#{deployment}#" in name]


def _request(client: Client, score: Path) -> tuple[float, float]:
    """The times to the first audio and to the files."""
    start = time.perf_counter()
    song, size, first_s = client.sing(score, _PROMPT), 0, 0.0
    for piece in client.stream(song):
        size += len(piece)
        first_s = first_s or (time.perf_counter() - start) * (size > 44)
    with tempfile.TemporaryDirectory() as out:
        client.download(song, out)
    return first_s, time.perf_counter() - start


def _soak(client: Client, folder: Path, n_songs: int) -> dict[str, Any]:
    """Eight clients at once. V2A's replica is killed a third of the way through."""
    import ray

    outcomes, firsts_s, memory_gb = {"done": 0, "refused": 0, "lost": 0}, [], []

    def ask(number: int) -> str:
        is_bad = number % _BAD_EVERY == _BAD_EVERY - 1
        if number == n_songs // 3:
            ray.kill(replicas("v2a")[0])
        try:
            firsts_s.append(_request(client, folder / ("bad.json" if is_bad else "short.json"))[0])
        except ServiceError as error:
            return "refused" if is_bad and error.status == 422 else "lost"
        return "lost" if is_bad else "done"

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for number, outcome in enumerate(pool.map(ask, range(n_songs)), 1):
            outcomes[outcome] += 1
            if number % max(1, n_songs // 5) == 0:
                memory_gb.append(_memory() / 1e9)
    middle, late = np.percentile(firsts_s or [0], [50, 99]).tolist()
    return outcomes | {
        "songs": n_songs,
        "first_audio_median_s": middle,
        "first_audio_p99_s": late,
        "memory_gb": memory_gb,
    }


def _memory() -> int:
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += process.memory_full_info().uss
    return total
