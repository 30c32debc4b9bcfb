"""Seeing each accepted song to its end, whichever ingress accepted it."""

import logging
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ray.serve import metrics

from descant.audio.files import read_recording
from descant.inference.pipeline import as_stream
from descant.inference.plan import Plan, plan_recording, plan_score
from descant.inference.song import Stems
from descant.runtime.errors import DescantError
from descant.runtime.storage import on_disk, write_bytes
from descant.serving.live import to_pcm
from descant.serving.records import Lease, Source, State
from descant.serving.roller import Roller
from descant.serving.settings import Settings
from descant.serving.stages import Upstream, root_cause
from descant.serving.store import CHUNKS, RECORDING, Store

ATTEMPTS = 3
_EXPIRE_EVERY_S = 600

log = logging.getLogger("ray.serve")


@dataclass
class _Held:
    owner: str
    call: Upstream | None = None
    heard: float = field(default_factory=time.monotonic)
    """When its attempt last gave audio."""
    dropped: bool = False

    def drop(self) -> None:
        self.dropped = True
        if self.call:
            self.call.cancel()


class Conductor:
    def __init__(self, settings: Settings, store: Store, roller: Roller, chain: Any) -> None:
        self.settings, self.store, self.roller, self.chain = settings, store, roller, chain
        self.name, self.held = uuid.uuid4().hex, dict[str, _Held]()
        self._workers, self._stopping = ThreadPoolExecutor(settings.running), threading.Event()
        self._changing = threading.Lock()
        self._ended = metrics.Counter("descant_songs", "Songs that have ended.", ("status",))
        self._every(settings.lease_s / 5, self._sweep)
        self._every(min(_EXPIRE_EVERY_S, 900 * settings.keep_hours), lambda: store.expire(settings.keep_hours))
        if settings.models.startswith("models:/"):
            self._every(settings.poll_s, roller.check)

    def accept(self, state: State, source: Source, recording: Path | None) -> None:
        self.store.add(state, source, recording, self.name)
        self._hold(state.owner, state.song.id)

    def cancel(self, state: State) -> None:
        """Another ingress that holds the song finds out at its next sweep or chunk."""
        self.store.end(state.changed(status="cancelled"))
        if held := self.held.get(state.song.id):
            held.drop()
        if not held or not held.call:
            self.store.tidy(state.owner, state.song.id)

    def stop(self) -> None:
        """Leave the songs for the next ingress to take at once."""
        self._stopping.set()
        for song, held in list(self.held.items()):
            held.drop()
            with suppress(Exception):
                self.store.renew(held.owner, song, Lease(holder="", renewed=0))
        self._workers.shutdown(cancel_futures=True)

    def _every(self, seconds: float, work: Callable[[], None]) -> None:
        def repeat() -> None:
            while not self._stopping.is_set():
                try:
                    work()
                except Exception as error:  # storage is down, and the next round tries again
                    log.warning("Storage failed: %s", error)
                self._stopping.wait(seconds)

        threading.Thread(target=repeat, daemon=True).start()

    def _sweep(self) -> None:
        """Renew our leases, and take the songs of an ingress that has gone. If two take one, the later keeps it."""
        for owner, song in self.store.active():
            held, lease = self.held.get(song), self.store.lease(owner, song)
            if lease is None or self._stopping.is_set():
                continue
            if held and (lease.holder != self.name or self.store.has_ended(song)):
                held.drop()
            elif held or lease.renewed < time.time() - self.settings.lease_s:
                self.store.renew(owner, song, Lease(holder=self.name, renewed=time.time()))
                if not held:
                    self._hold(owner, song)
                elif held.call and time.monotonic() - held.heard > self.settings.stall_s:
                    held.call.cancel()

    def _hold(self, owner: str, song: str) -> None:
        with self._changing:
            if song not in self.held:
                self.held[song] = _Held(owner)
                self._workers.submit(self._see_through, song, self.held[song])

    def _see_through(self, song: str, held: _Held) -> None:
        try:
            while not held.dropped and (state := self.store.state(song)) and not state.song.has_ended:
                if state.song.attempts < ATTEMPTS:
                    self._attempt(state, held)
                else:
                    reason = state.song.error or "the server that was making it stopped each time"
                    self.store.end(state.changed(status="failed", error=f"After {ATTEMPTS} attempts: {reason}"))
            if (state := self.store.state(song)) is None or state.song.has_ended:
                self.store.tidy(held.owner, song)
                self._ended.inc(tags={"status": state.song.status if state else "cancelled"})
        except Exception as error:  # its lease runs out, and a sweep takes it up again
            log.warning("Song %s is put off, since storage failed: %s", song, error)
        finally:
            del self.held[song]

    def _attempt(self, before: State, held: _Held) -> None:
        """A song takes the set that is served when it first starts, and keeps it."""
        started = before.song.attempts or before.song.progress
        pin = before.song.models if started else self.roller.pin
        state = before.changed(status="running", attempts=before.song.attempts + 1, models=pin)
        self.store.update(state)
        try:
            plan = self._plan(state)
            state = state.changed(sample_rate=plan.sample_rate)
            held.heard, held.call = time.monotonic(), Upstream(self.chain, pin, plan)
            with tempfile.TemporaryDirectory() as scratch:
                song = as_stream(plan, self._published(state, plan, held.call, held))
                replace(song, new_words=state.song.new_words).save(scratch)
                for file in (files := sorted(Path(scratch).iterdir())):
                    self.store.put(file, self.store.folder(state.song.id) / file.name)
            self.store.end(state.changed(status="done", progress=1, error=None, files=tuple(f.name for f in files)))
        except Exception as error:
            if held.call:
                held.call.cancel()
            if self._stopping.is_set():  # no fault of the song's
                latest = self.store.state(state.song.id) or state
                self.store.update(latest.changed(status="queued", attempts=before.song.attempts))
            elif not held.dropped:
                log.warning("An attempt at song %s failed.", state.song.id, exc_info=True)
                self.store.update(state.changed(error=self._reason(root_cause(error), held)))
                self._stopping.wait(state.song.attempts * (state.song.attempts < ATTEMPTS))

    def _reason(self, cause: BaseException, held: _Held) -> str:
        if time.monotonic() - held.heard > self.settings.stall_s and held.call:
            return f"it gave no audio for {self.settings.stall_s:g} s"
        return (
            str(cause)
            if isinstance(cause, DescantError)
            else f"{type(cause).__name__} in a stage; see the server's log"
        )

    def _plan(self, state: State) -> Plan:
        song, models = state.song, self.roller.sets.get(state.song.models)
        if score := self.store.source(song.id).score:
            return plan_score(models, score, song.prompt, song.seed, song.singer)
        with on_disk(self.store.folder(song.id) / RECORDING) as file:
            return plan_recording(models, *read_recording(file), song.prompt, song.seed)

    def _published(self, state: State, plan: Plan, chunks: Iterable[Stems], held: _Held) -> Iterator[Stems]:
        """A chunk is named by its first sample. Another attempt makes the same ones, so a listener hears no break."""
        done = 0
        for chunk in filter(lambda each: len(each.vocal), chunks):
            if held.dropped or self.store.has_ended(state.song.id):
                held.dropped = True
                raise InterruptedError
            start, done, held.heard = done, done + len(chunk.vocal), time.monotonic()
            self.store.update(state.changed(progress=done / plan.shape[0]))
            write_bytes(self.store.folder(state.song.id) / CHUNKS / str(start), to_pcm(chunk, plan.bits).tobytes())
            yield chunk
        if done != plan.shape[0]:
            raise InterruptedError
