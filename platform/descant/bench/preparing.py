"""Preparation speed: each step's, and the whole import's on one worker and on more."""

import tempfile
import time
from collections import Counter
from itertools import cycle
from pathlib import Path
from typing import Any

import psutil

from descant.data.importing import import_corpus
from descant.data.manifest import Corpus
from descant.runtime.cluster import connected
from descant.runtime.storage import copy_file
from descant.score.words import gather_lines, line_text


def bench_preparing(corpus: Corpus, minutes: float, workers: int | None, progress: bool = True) -> dict[str, Any]:
    """The corpus's songs, repeated to fill `minutes`, as stems with plain lyrics. Ray's own start is not timed."""
    runs: list[dict[str, Any]] = []
    with tempfile.TemporaryDirectory() as scratch, connected() as ray:
        _lay_out(corpus, minutes, source := Path(scratch, "songs"))
        for count in sorted({1, workers or int(ray.cluster_resources()["CPU"])}):
            start = time.perf_counter()
            done = import_corpus(
                "songs", source, Path(scratch, str(count)), workers=count, most_lost=1, progress=progress
            )
            wall_s, audio_s = time.perf_counter() - start, sum(outcome.seconds for _, outcome in done.prepared)
            steps_s: Counter[str] = Counter()
            for _, outcome in done.prepared:
                steps_s.update(outcome.steps_s)
            runs.append(
                {
                    "workers": count,
                    "wall_s": wall_s,
                    "hours_per_hour": audio_s / wall_s,
                    "steps_hours_per_hour": {step: audio_s / spent_s for step, spent_s in steps_s.items()},
                    "worker_gb": max(each.memory for each, _ in done.prepared) / 1e9,
                    "driver_gb": psutil.Process().memory_info().rss / 1e9,
                }
            )
    return {"audio_s": audio_s, "runs": runs, "speed_up": runs[0]["wall_s"] / runs[-1]["wall_s"]}


def _lay_out(corpus: Corpus, minutes: float, source: Path) -> None:
    total_s = 0.0
    source.mkdir()
    for index, entry in enumerate(cycle(corpus.having(("vocal", "labels", "sung"), "train"))):
        if total_s >= 60 * minutes:
            return
        song, total_s = corpus.song(entry), total_s + entry.duration_s
        for stem in ("vocal", "accompaniment") if entry.accompaniment else ("vocal",):
            copy_file(song.path(stem), source / f"{index}_{stem}{song.path(stem).suffix}")
        lines = map(line_text, gather_lines(song.labels().score.notes))
        (source / f"{index}.txt").write_text("\n".join(lines), encoding="utf-8")
