"""The HTTP routes."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Form, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, Response, StreamingResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from descant.inference.lyrics import Line
from descant.runtime.errors import DescantError
from descant.runtime.storage import Location
from descant.score.summary import to_json
from descant.serving import live
from descant.serving.forms import AccompanimentForm, LyricsForm, ScoreForm, SongForm
from descant.serving.guard import Guard
from descant.serving.intake import Intake, storing
from descant.serving.records import Song, State

_STUDIO = Path(__file__).with_name("studio")
_KEYED = [Depends(HTTPBearer(auto_error=False, description="Needed if the server has API keys."))]
"""For the OpenAPI document. `Guard` checks the key."""


@dataclass
class Lines:
    lines: list[Line]


def create_api(intake: Intake, keys: frozenset[str]) -> FastAPI:
    conductor, store, roller = intake.conductor, intake.conductor.store, intake.roller
    api = FastAPI(title="Descant", version="1", docs_url=None, redoc_url=None)
    api.add_middleware(Guard, settings=conductor.settings, store=store, keys=keys)
    api.add_exception_handler(DescantError, _bad_input)
    api.add_exception_handler(RequestValidationError, _bad_input)

    def owned(id: str, request: Request) -> State:
        with storing():
            state = store.state(id)
        if state is None or state.owner != request.state.owner:
            raise HTTPException(404, f"There is no such song. Songs are kept {conductor.settings.keep_hours:g} hours.")
        return state

    Owned = Annotated[State, Depends(owned)]

    @api.post("/v1/songs", status_code=202, dependencies=_KEYED)
    def sing(form: Annotated[SongForm, Form(media_type="multipart/form-data")], request: Request) -> Song:
        """Queue a score to be sung."""
        return intake.song(form, request.state.owner)

    @api.post("/v1/accompaniments", status_code=202, dependencies=_KEYED)
    def accompany(form: Annotated[AccompanimentForm, Form(media_type="multipart/form-data")], request: Request) -> Song:
        """Queue a recording to be accompanied. The result is a song, under /v1/songs."""
        return intake.accompaniment(form, request.state.owner)

    @api.post("/v1/lyrics", dependencies=_KEYED)
    def lyrics(form: Annotated[LyricsForm, Form(media_type="multipart/form-data")]) -> Lines:
        """Lines in the mood of some music, the best first."""
        return Lines(intake.lines(form))

    @api.post("/v1/scores", dependencies=_KEYED)
    def score(form: Annotated[ScoreForm, Form(media_type="multipart/form-data")]) -> dict[str, Any]:
        """What will be sung, as `descant score --json` prints it, with any notices."""
        read, notices = intake.score(form)
        return to_json(read) | {"notices": notices}

    @api.get("/v1/models", dependencies=_KEYED)
    def models() -> dict[str, Any]:
        """The set that is served, its singers, and any trouble in following its alias."""
        svs = roller.sets.get(pin := roller.pin).config("svs")
        return dict(pin) | {"singers": svs.singers, "languages": svs.languages, "trouble": roller.trouble}

    @api.get("/v1/songs/{id}", dependencies=_KEYED)
    def status(state: Owned) -> Song:
        """A song's status and progress."""
        return state.song

    @api.delete("/v1/songs/{id}", dependencies=_KEYED)
    def cancel(state: Owned, erase: bool = False) -> Song:
        """Cancel a song that has not ended. With `erase`, also delete it and its files."""
        with storing():
            if not state.song.has_ended:
                conductor.cancel(state)
            ended = store.state(state.song.id) or state
            if erase:
                store.erase(ended)
        return ended.song

    @api.get("/v1/songs/{id}/stream", response_class=StreamingResponse, dependencies=_KEYED)
    async def stream(state: Owned, request: Request, stems: bool = False) -> Response:
        """The mix as 16-bit WAV, while it is made. With `stems`, the vocal is left and the accompaniment right."""
        wait_s = 0.02
        while not state.song.has_ended and not state.song.progress:  # its set, and so its rate, is not settled yet
            await asyncio.sleep(wait_s := min(1.1 * wait_s, 0.5))
            state = await asyncio.to_thread(owned, state.song.id, request)
        if state.song.status in ("failed", "cancelled"):
            raise _not_done(state.song)
        length = len(live.header(state.song, stems)) + 2 * (1 + stems) * live.count_samples(state.song)
        chunks = live.follow(store, state.song, stems)
        return StreamingResponse(chunks, media_type="audio/wav", headers={"Content-Length": str(length)})

    @api.get("/v1/songs/{id}/{file}", response_class=FileResponse, dependencies=_KEYED)
    def download(state: Owned, file: str) -> Response:
        """One of a finished song's `files`: song.wav, vocal.wav, accompaniment.wav, lyrics.lrc or lyrics.txt."""
        if state.song.status != "done":
            raise _not_done(state.song)
        if file not in state.song.files:
            raise HTTPException(404, f"The song's files are: {', '.join(state.song.files)}.")
        path, kind = store.folder(state.song.id) / file, "audio/wav" if file.endswith(".wav") else "text/plain"
        if isinstance(path, Path):
            return FileResponse(path, media_type=kind)
        with storing():
            return StreamingResponse(
                _blocks(path), media_type=kind, headers={"Content-Length": str(path.stat().st_size)}
            )

    @api.get("/healthz")
    async def health() -> dict[str, str]:
        """It answers once a model set has made a song."""
        return {"status": "ok"}

    api.add_api_route("/docs", lambda: FileResponse(_STUDIO / "docs.html"), include_in_schema=False)
    api.add_api_route("/", lambda: FileResponse(_STUDIO / "index.html"), include_in_schema=False)
    api.mount("/studio", StaticFiles(directory=_STUDIO))
    return api


def _blocks(path: Location) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(2**20), b"")


def _not_done(song: Song) -> HTTPException:
    return HTTPException(409, f"The song is {song.status}" + (f": {song.error}" if song.status == "failed" else "."))


def _bad_input(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return JSONResponse({"detail": f"Bad field {'.'.join(map(str, first['loc'][1:2]))}: {first['msg']}."}, 422)
    return JSONResponse({"detail": str(error)}, 422)
