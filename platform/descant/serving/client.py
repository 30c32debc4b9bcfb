"""A client for the song service. It needs only httpx."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import httpx

from descant.runtime.errors import DescantError
from descant.runtime.storage import staged

_FILES = ("song.wav", "vocal.wav", "accompaniment.wav", "lyrics.lrc", "lyrics.txt")


class ServiceError(DescantError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """Options are those of the commands. A `Path` is sent as a file. A busy server gets `patience_s`."""

    def __init__(self, url: str = "http://127.0.0.1:8000", key: str | None = None, patience_s: float = 60) -> None:
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http, self.patience_s = httpx.Client(base_url=url, headers=headers, timeout=900), patience_s

    def sing(self, score: str | Path, prompt: str, **options: Any) -> str:
        """The song's id, as soon as it is accepted."""
        files = {name: Path(options[name]) for name in ("lyrics", "lyrics_from") if options.get(name)}
        return self._ask("POST", "songs", options | files | {"score": Path(score), "prompt": prompt})["id"]

    def accompany(self, vocal: str | Path, prompt: str, seed: int = 0) -> str:
        return self._ask("POST", "accompaniments", {"vocal": Path(vocal), "prompt": prompt, "seed": seed})["id"]

    def lyrics(self, clip: str | Path, n: int = 10, **options: Any) -> list[dict[str, Any]]:
        return self._ask("POST", "lyrics", options | {"clip": Path(clip), "n": n})["lines"]

    def status(self, song: str) -> dict[str, Any]:
        return self._ask("GET", f"songs/{song}")

    def cancel(self, song: str) -> dict[str, Any]:
        return self._ask("DELETE", f"songs/{song}")

    def wait(self, song: str) -> dict[str, Any]:
        """The song's status once it has ended, in whatever way."""
        wait_s = 0.02
        while (status := self.status(song))["status"] in ("queued", "running"):
            time.sleep(wait_s := min(1.1 * wait_s, 1))
        return status

    def stream(self, song: str, stems: bool = False) -> Iterator[bytes]:
        """The bytes of a WAV file, as they are made."""
        return self._content(f"songs/{song}/stream?stems={stems}")

    def download(self, song: str, out: str | Path, overwrite: bool = False) -> dict[str, Any]:
        """Wait for the song, and write its files into `out`."""
        if (status := self.wait(song))["status"] != "done":
            raise ServiceError(f"The song is {status['status']}. {status['error'] or ''}".strip())
        paths = [Path(out, name) for name in _FILES if name in status["files"]]
        if not overwrite and (found := [path for path in paths if path.exists()]):
            raise DescantError(f"{found[0]} exists. Choose another folder, or set overwrite.")
        with ExitStack() as drafts:
            for path in paths:
                with drafts.enter_context(staged(path)).open("wb") as file:
                    file.writelines(self._content(f"songs/{song}/{path.name}"))
        return status

    def _content(self, path: str) -> Iterator[bytes]:
        try:
            with self.http.stream("GET", f"/v1/{path}") as response:
                if response.is_error:
                    raise _refusal(response)
                yield from response.iter_bytes()
        except httpx.TransportError as error:
            raise ServiceError(f"The audio broke off ({error}). The song's status says why.") from None

    def _ask(self, method: str, path: str, fields: dict[str, Any] | None = None) -> Any:
        given = {name: value for name, value in (fields or {}).items() if value is not None}
        files = {name: (x.name, x.read_bytes()) for name, x in given.items() if isinstance(x, Path)}
        data, deadline = {name: x for name, x in given.items() if name not in files}, time.monotonic() + self.patience_s
        while True:
            try:
                response = self.http.request(method, f"/v1/{path}", data=data or None, files=files or None)
            except httpx.TransportError as error:
                raise ServiceError(
                    f"{self.http.base_url} does not answer ({error}). Is `descant serve` running?"
                ) from None
            if not response.is_error:
                return response.json()
            wait_s = float(response.headers.get("retry-after", "inf"))
            if time.monotonic() + wait_s > deadline:
                raise _refusal(response)
            time.sleep(wait_s)


def _refusal(response: httpx.Response) -> ServiceError:
    response.read()
    is_ours = response.headers.get("content-type") == "application/json"
    return ServiceError(response.json().get("detail") if is_ours else response.text[:300], response.status_code)
