"""Reading poems: words with no music of their own."""

import gzip
import re
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError, model_validator

from descant.data.layouts.tree import Tree, read_text
from descant.runtime.config import describe
from descant.runtime.errors import DescantError

_SUFFIXES = (".txt", ".json", ".jsonl", ".jsonl.gz")
_MOST_BYTES = 200_000_000
_LINE_END = re.compile("(?<=[，。；！？])")


class _Poem(BaseModel):
    text: str | None = None
    paragraphs: list[str] | None = None

    @model_validator(mode="after")
    def _has_words(self) -> "_Poem":
        if self.text is None and self.paragraphs is None:
            raise ValueError("a poem needs a text or paragraphs")
        return self


def read_poems(source: Path, encoding: str | None) -> list[list[str]]:
    """The lines of each poem in a file, or in a folder of files."""
    if not source.exists():
        raise DescantError(f"{source}: no such file. Check the path.")
    files = [source / name for name in Tree.scan(source).ending(*_SUFFIXES)] if source.is_dir() else [source]
    poems = [
        lines
        for file in files
        for text in _texts(file, encoding)
        if (lines := [line.strip() for row in text.splitlines() for line in _LINE_END.split(row) if line.strip()])
    ]
    if not poems:
        raise DescantError(f"{source} holds no poems. Give {', '.join(_SUFFIXES)} files.")
    return poems


def _texts(file: Path, encoding: str | None) -> Iterator[str]:
    name = file.name.lower()
    if not name.endswith(_SUFFIXES):
        raise DescantError(f"{file} is not a file of poems. Give one of: {', '.join(_SUFFIXES)}.")
    text = _unzipped(file, encoding) if name.endswith(".gz") else read_text(file, encoding, _MOST_BYTES)
    text = re.sub("\r\n?", "\n", text)
    if name.endswith(".txt"):
        yield from re.split(r"\n\s*\n", text)
        return
    whole = name.endswith(".json")
    for number, row in enumerate([text] if whole else text.split("\n"), 1):
        try:
            poems = TypeAdapter(list[_Poem]).validate_json(row) if whole else [_Poem.model_validate_json(row)]
        except ValidationError as error:
            if row.strip():
                raise DescantError(f"{file}{f', line {number}' * (not whole)}: {describe(error)}. Mend it.") from None
            continue
        yield from (poem.text or "\n".join(poem.paragraphs or ()) for poem in poems)


def _unzipped(file: Path, encoding: str | None) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with gzip.open(file) as packed:
                (plain := Path(scratch, file.stem)).write_bytes(packed.read(_MOST_BYTES + 1))
        except (OSError, EOFError, zlib.error) as error:
            raise DescantError(f"{file} can't be unpacked ({error}). Copy it again.") from None
        return read_text(plain, encoding, _MOST_BYTES)
