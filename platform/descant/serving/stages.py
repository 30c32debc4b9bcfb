"""The deployments that run models. Each wraps a stage of the pipeline, and streams from the one before."""

import asyncio
import copy
import os
import threading
import time
from collections.abc import AsyncIterator, Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from ray.serve import metrics

from descant.audio.files import Samples
from descant.inference import pipeline
from descant.inference.listening import hear_music
from descant.inference.loaded import LoadedSet
from descant.inference.lyricist import Brief
from descant.inference.lyrics import Line, lines_for, words_for
from descant.inference.plan import Plan
from descant.runtime.errors import DescantError
from descant.runtime.parallel import usable_cores
from descant.score.model import Score
from descant.serving.sets import Pin, Sets
from descant.serving.settings import Settings

STAGES: dict[str, Callable[[LoadedSet, Plan, Iterable[Any]], Iterator[Any]]] = {
    "svs": pipeline.sing,
    "vocal-vocoder": pipeline.voice,
    "v2a": pipeline.play,
    "accompaniment-vocoder": pipeline.mix,
}
"""In order, by the component that each loads."""
_SECONDS = [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100]
_MANY_WEIGHTS = 30_000_000
_MOST_LINES = 2000
_END = object()


class Upstream:
    """The chunks of another deployment. Any thread may cancel them."""

    def __init__(self, handle: Any, pin: Pin, plan: Plan) -> None:
        self.handle, self.pin, self.plan = handle, pin, plan
        self.waited_s, self._cancelled = 0.0, False
        self._call: Any = None

    def __iter__(self) -> Iterator[Any]:
        self._call = call = self.handle.options(stream=True).run.remote(self.pin, self.plan)
        if self._cancelled:
            call.cancel()
        while True:
            asked = time.perf_counter()
            chunk = next(call, _END)
            self.waited_s += time.perf_counter() - asked
            if chunk is _END:
                return
            yield copy.deepcopy(chunk)  # Ray's arrays are read-only

    def cancel(self) -> None:
        self._cancelled = True
        if self._call is not None:
            self._call.cancel()


class Stage:
    def __init__(self, name: str, settings: Settings, variables: dict[str, str], upstream: Any = None) -> None:
        os.environ.update(variables)
        self.name, self.upstream = name, upstream
        self.sets = Sets([name], settings.precision, gpu=True if settings.gpus else None)
        self.seconds = metrics.Histogram("descant_chunk_seconds", "A chunk's time in this stage alone.", _SECONDS)
        self.songs = metrics.Counter("descant_stage_songs", "Songs through this stage.", ("outcome",))

    async def run(self, pin: Pin, plan: Plan) -> AsyncIterator[Any]:
        """Each song has a thread, and the threads of a token model share its engine's steps."""
        upstream, thread, outcome = Upstream(self.upstream, pin, plan), ThreadPoolExecutor(1), "cancelled"
        chunks = self._chunks(pin, plan, upstream)
        try:
            while (chunk := await asyncio.wrap_future(thread.submit(next, chunks, _END))) is not _END:
                yield chunk
            outcome = "done"
        except Exception:
            outcome = "failed"
            raise
        finally:
            self.songs.inc(tags={"outcome": outcome})
            if outcome != "done":
                threading.Thread(target=upstream.cancel, daemon=True).start()
            thread.submit(chunks.close)
            thread.shutdown(wait=False)

    def _chunks(self, pin: Pin, plan: Plan, upstream: Upstream) -> Generator[Any, None, None]:
        models = self.sets.get(pin)
        # Small models run side by side, a core to each. A large one needs them all.
        large = sum(weights.numel() for weights in models.models[self.name].parameters()) > _MANY_WEIGHTS
        torch.set_num_threads(usable_cores() if large else 1)
        since = time.perf_counter() - upstream.waited_s
        for chunk in STAGES[self.name](models, copy.deepcopy(plan), upstream):
            self.seconds.observe(time.perf_counter() - upstream.waited_s - since)
            yield chunk
            since = time.perf_counter() - upstream.waited_s


class Lyrics:
    def __init__(self, variables: dict[str, str]) -> None:
        os.environ.update(variables)
        self.sets, self.thread = Sets([], "auto", gpu=False), ThreadPoolExecutor(1)
        self.seconds = metrics.Histogram("descant_lyrics_seconds", "The time to write one request's lines.", _SECONDS)

    async def load(self, pin: Pin) -> None:
        await asyncio.to_thread(lambda: self.sets.get(pin).lyricist)

    async def lines(self, pin: Pin, clip: tuple[Samples, int, str], asked: dict[str, Any]) -> list[Line]:
        def write() -> list[Line]:
            lyricist, options = self.sets.get(pin).lyricist, dict(asked)
            clips, count, whole = hear_music(lyricist.listener, *clip), options.pop("n"), options.pop("whole")
            if count * (1 if whole else len(clips.starts_s)) > _MOST_LINES:
                raise DescantError(f"That is over {_MOST_LINES:,} lines in all. Lower n, or set whole.")
            seed = options.pop("seed")
            return lines_for(lyricist, clips, Brief(clips.latents, **options), count, whole, seed)

        return await self._timed(write)

    async def words(self, pin: Pin, clip: tuple[Samples, int, str], tune: Score, seed: int) -> str:
        def write() -> str:
            lyricist = self.sets.get(pin).lyricist
            return words_for(lyricist, hear_music(lyricist.listener, *clip), tune, seed)

        return await self._timed(write)

    async def _timed(self, work: Callable[[], Any]) -> Any:
        start = time.perf_counter()
        try:
            return await asyncio.wrap_future(self.thread.submit(work))
        finally:
            self.seconds.observe(time.perf_counter() - start)


def root_cause(error: BaseException) -> BaseException:
    """Ray wraps an error once for each deployment that it passes through."""
    while isinstance(cause := getattr(error, "cause", None), BaseException):
        error = cause
    return error
