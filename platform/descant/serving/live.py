"""A song as a WAV stream, from its chunks while it is made and from its files after."""

import asyncio
import io
import wave
from collections.abc import AsyncIterator
from contextlib import suppress

import numpy as np
import soundfile
from numpy.typing import NDArray

from descant.inference.song import Stems
from descant.runtime.storage import read_changing
from descant.serving.records import Song
from descant.serving.store import CHUNKS, Store

Pcm = NDArray[np.int16]
"""[samples, 2]: the vocal and the accompaniment, each in mono."""

_POLL_S = (0.02, 0.5)
_BLOCK = 2**18


def to_pcm(stems: Stems, bits: int = 16) -> Pcm:
    """Rounded to `bits` first, as the files are."""
    scale = 2 ** (bits - 1)
    mono = [(np.round(x * scale) / scale).reshape(len(x), -1).mean(axis=1) for x in (stems.vocal, stems.accompaniment)]
    return np.round(np.stack(mono, axis=1) * 2**15).astype(np.int16)


def count_samples(song: Song) -> int:
    return round(song.duration_s * song.sample_rate)


def header(song: Song, stems: bool) -> bytes:
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1 + stems, 2, song.sample_rate, count_samples(song), "NONE", ""))
        writer.writeframesraw(b"")
        return file.getvalue()


async def follow(store: Store, song: Song, stems: bool) -> AsyncIterator[bytes]:
    """It stops short if the song fails or is cancelled."""
    yield header(song, stems)
    done, wait_s = 0, _POLL_S[0]
    while done < count_samples(song) and (pcm := await asyncio.to_thread(_read, store, song.id, done)) is not None:
        if len(pcm):
            done, wait_s = done + len(pcm), _POLL_S[0]
            yield (pcm if stems else pcm.sum(axis=1, dtype=np.int16)).tobytes()
        else:
            await asyncio.sleep(wait_s := min(1.1 * wait_s, _POLL_S[1]))


def _read(store: Store, song: str, start: int) -> Pcm | None:
    """What there is from `start`, which may be nothing yet, or None if nothing will come."""
    with suppress(FileNotFoundError):
        return np.frombuffer(read_changing(store.folder(song) / CHUNKS / str(start)), np.int16).reshape(-1, 2)
    if (state := store.state(song)) and not state.song.has_ended:
        return np.zeros((0, 2), np.int16)
    if not state or state.song.status != "done":
        return None
    stems = []
    for name in ("vocal.wav", "accompaniment.wav"):
        with (store.folder(song) / name).open("rb") as file:
            stems.append(soundfile.read(file, _BLOCK, start, dtype="float32")[0])
    return to_pcm(Stems(*stems), 24) if len(stems[0]) else None
