"""The API's forms, whose fields are the commands' options, and reading their files."""

import logging
import re
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field

from descant.runtime.errors import DescantError
from descant.score.options import Options

Seed = Annotated[int, Field(ge=0, lt=2**63, description="The same seed gives the same result.")]
Prompt = Annotated[str, Field(description="The accompaniment in words, such as 'gentle piano ballad'.")]


class _Form(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ScoreForm(_Form):
    score: UploadFile = Field(description="A score file. Its name's suffix gives the format.")
    part: str | None = None
    verse: str | None = Field(None, description="A number, or all.")
    transpose: int = 0
    tempo: float | None = None
    intro: int = Field(0, description="Bars of accompaniment ahead of the score.")
    lyrics: UploadFile | str | None = Field(None, description="Words to sing in place of the score's: a file or text.")
    encoding: str | None = None
    language: str | None = None

    def reading(self, files: "Uploads") -> dict[str, Any]:
        given = {name: value for name in Options.model_fields if (value := getattr(self, name)) not in (None, "")}
        return given | ({"lyrics": files.save(self.lyrics)} if self.lyrics else {})


class SongForm(ScoreForm):
    prompt: Prompt
    seed: Seed = 0
    singer: str | None = None
    lyrics_from: UploadFile | None = Field(None, description="Music to write new words for.")


class AccompanimentForm(_Form):
    vocal: UploadFile = Field(description="One unaccompanied voice.")
    prompt: Prompt
    seed: Seed = 0


class LyricsForm(_Form):
    clip: UploadFile
    n: int = Field(10, description="Lines for each ten seconds.")
    syllables: int | None = None
    rhyme: str | None = None
    word: str | None = None
    like: str | None = Field(None, description="A line to vary.")
    whole: bool = Field(False, description="One list for all of a long recording.")
    seed: Seed = 0


class Uploads(logging.Handler):
    """A request's files, under names of our own, and the notices that reading them gives."""

    def __init__(self, folder: Path) -> None:
        super().__init__(logging.WARNING)
        self.folder, self.names, self.notices = folder, dict[str, str](), list[str]()
        self._thread = threading.get_ident()

    def save(self, upload: UploadFile | str) -> Path:
        name = "lyrics" if isinstance(upload, str) else re.split(r"[/\\]", upload.filename or "upload")[-1][-100:]
        suffix = re.search(r"\.[A-Za-z0-9]{1,12}$", name)
        path = self.folder / f"upload-{len(self.names)}{suffix[0] if suffix else ''}"
        with path.open("wb") as file:
            file.write(upload.encode()) if isinstance(upload, str) else shutil.copyfileobj(upload.file, file)
        self.names[str(path)] = name
        return path

    def named(self, text: str) -> str:
        for path, name in self.names.items():
            text = text.replace(path, name)
        return text

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.notices.append(self.named(record.getMessage()))


@contextmanager
def uploads() -> Iterator[Uploads]:
    """Errors name the files as the user did."""
    with tempfile.TemporaryDirectory() as scratch:
        logging.getLogger("descant").addHandler(files := Uploads(Path(scratch)))
        try:
            yield files
        except DescantError as error:
            raise DescantError(files.named(str(error))) from None
        finally:
            logging.getLogger("descant").removeHandler(files)
            files.close()
