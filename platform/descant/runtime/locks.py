"""Holding a folder against other Descant processes."""

import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from descant.runtime.errors import DescantError
from descant.runtime.storage import Location, read_changing

_BEAT_S = 3
_BEATS_TO_EXPIRE = 4


@contextmanager
def exclusive(*folders: Location) -> Iterator[None]:
    """Hold the folders, or stop if a living process holds one."""
    with ExitStack() as held, ThreadPoolExecutor() as pool:
        # Taken side by side, since each of a dead process's leases must be watched until it expires.
        for taking in [pool.submit(held.enter_context, _hold(folder)) for folder in folders]:
            taking.result()
        yield


@contextmanager
def _hold(folder: Location) -> Iterator[None]:
    busy = DescantError(f"Another process is writing to {folder}. Wait for it, or choose another --out.")
    if not isinstance(folder, Path):
        with _lease(folder / ".lock", busy):
            yield
        return
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".lock", thread_local=False).acquire(timeout=0)
    except Timeout:
        raise busy from None
    with held:
        yield


@contextmanager
def _lease(path: Any, busy: DescantError) -> Iterator[None]:
    """S3 has no locks. The holder keeps rewriting an object, and one that stops changing is a dead holder's."""
    with suppress(FileNotFoundError):
        seen = read_changing(path)
        for _ in range(_BEATS_TO_EXPIRE):
            time.sleep(_BEAT_S)
            if read_changing(path) != seen:
                raise busy
        path.unlink()
    try:
        path.fs.pipe_file(path.path, uuid.uuid4().bytes, mode="create")
    except FileExistsError:
        raise busy from None
    done = threading.Event()

    def beat() -> None:
        while not done.wait(_BEAT_S):
            with suppress(Exception):  # an outage is for the holder's own work to report
                path.write_bytes(uuid.uuid4().bytes)

    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        yield
    finally:
        done.set()
        heart.join()
        path.unlink(missing_ok=True)
