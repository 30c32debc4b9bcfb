"""From a form to an accepted song, or to lines. Bad input is refused before anything is stored."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fastapi import HTTPException, UploadFile
from ray.exceptions import RayError
from ray.serve.exceptions import RayServeException

from descant.audio.files import Samples, read_recording
from descant.inference.lyrics import Line
from descant.inference.plan import Plan, plan_recording, plan_score
from descant.runtime.errors import DescantError
from descant.score.model import Score, clock_text
from descant.score.reading import read_melody, read_score, with_words
from descant.serving.conductor import Conductor
from descant.serving.forms import AccompanimentForm, LyricsForm, ScoreForm, SongForm, Uploads, uploads
from descant.serving.guard import RETRY, STORAGE_DOWN
from descant.serving.records import Song, Source, State
from descant.serving.sets import Pin
from descant.serving.stages import root_cause
from descant.serving.store import new_id

_LYRICS_WAIT_S = 120


class Intake:
    def __init__(self, conductor: Conductor, lyrics: Any) -> None:
        self.conductor, self.lyrics, self.roller = conductor, lyrics, conductor.roller
        self.longest_s = conductor.settings.longest_s

    def score(self, form: ScoreForm) -> tuple[Score, list[str]]:
        with uploads() as files:
            return self._score(form, files, wordless=False), files.notices

    def song(self, form: SongForm, owner: str) -> Song:
        pin, words = self.roller.pin, None
        with uploads() as files:
            score = self._score(form, files, wordless=form.lyrics_from is not None)
            if form.lyrics_from is not None:
                words = _answer(self.lyrics.words.remote(pin, self._clip(form.lyrics_from, files), score, form.seed))
                score = with_words(score, words)
            plan = plan_score(self.roller.sets.get(pin), score, form.prompt, form.seed, form.singer or None)
            facts = {"prompt": form.prompt, "singer": form.singer or None, "new_words": words, "notices": files.notices}
            return self._accept(owner, pin, plan, Source(score=score), None, facts)

    def accompaniment(self, form: AccompanimentForm, owner: str) -> Song:
        pin = self.roller.pin
        with uploads() as files:
            samples, rate = read_recording(path := files.save(form.vocal), self.longest_s)
            plan = plan_recording(self.roller.sets.get(pin), samples, rate, form.prompt, form.seed, path)
            return self._accept(owner, pin, plan, Source(), path, {"prompt": form.prompt, "notices": files.notices})

    def lines(self, form: LyricsForm) -> list[Line]:
        asked = {name: None if value == "" else value for name, value in form if name != "clip"}
        with uploads() as files:
            return _answer(self.lyrics.lines.remote(self.roller.pin, self._clip(form.clip, files), asked))

    def _score(self, form: ScoreForm, files: Uploads, wordless: bool) -> Score:
        score = (read_melody if wordless else read_score)(path := files.save(form.score), **form.reading(files))
        if score.duration_s > self.longest_s:
            raise DescantError(
                f"{path} lasts {clock_text(score.duration_s)}, and this server's songs may last "
                f"{clock_text(self.longest_s)}. Shorten it, or choose one verse."
            )
        return score

    def _clip(self, upload: UploadFile, files: Uploads) -> tuple[Samples, int, str]:
        return *read_recording(path := files.save(upload), self.longest_s), str(path)

    def _accept(
        self, owner: str, pin: Pin, plan: Plan, source: Source, recording: Path | None, facts: dict[str, Any]
    ) -> Song:
        length = {"duration_s": plan.shape[0] / plan.sample_rate, "sample_rate": plan.sample_rate}
        song = Song(id=new_id(), seed=plan.seed, models=pin, lyrics=plan.lyrics, **length | facts)
        with storing():
            self.conductor.accept(State(owner=owner, song=song), source, recording)
        return song


@contextmanager
def storing() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each kind of storage has errors of its own
        logging.getLogger("ray.serve").warning("Storage failed: %r", error)
        raise HTTPException(503, STORAGE_DOWN, RETRY) from error


def _answer(call: Any) -> Any:
    try:
        return call.result(timeout_s=_LYRICS_WAIT_S)
    except (RayError, RayServeException, TimeoutError) as error:
        call.cancel()
        if isinstance(cause := root_cause(error), DescantError):
            raise DescantError(str(cause)) from None
        raise HTTPException(503, "The lyric generator did not answer. Try again later.", RETRY) from error
