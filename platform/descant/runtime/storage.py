"""Where files go, and writing them so that an interruption leaves nothing half done."""

import hashlib
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from descant.runtime.errors import DescantError
from descant.runtime.s3 import open_s3

if TYPE_CHECKING:
    from upath import UPath

Location: TypeAlias = "Path | UPath"
"""A path on a disk, or on S3."""


def locate(place: "str | Location") -> Location:
    """A path or an s3:// URL, as an absolute location."""
    if str(place).startswith("s3://"):
        return open_s3(place) if isinstance(place, str) else place
    if ":/" in str(place)[2:] and not Path(str(place)).exists():
        raise DescantError(f"{place} is neither a folder nor an s3:// URL. Give one of those.")
    return Path(str(place)).absolute()


def home() -> Path:
    """The folder for everything that Descant keeps for itself."""
    return Path(os.environ.get("DESCANT_HOME") or Path.home() / ".descant").expanduser().absolute()


@contextmanager
def staged(target: Location) -> Iterator[Path]:
    """Yield a local path to build a file or folder at; it takes `target`'s place only if the block succeeds.

    On S3 only single files are replaced at once. A folder's JSON goes up last, so it marks the folder as whole.
    """
    if not isinstance(target, Path):
        with tempfile.TemporaryDirectory() as scratch:
            yield (draft := Path(scratch, "draft"))
            files = [draft] if draft.is_file() else [path for path in draft.rglob("*") if path.is_file()]
            for path in sorted(files, key=lambda path: path.suffix == ".json"):
                target.fs.put_file(str(path), target.joinpath(*path.relative_to(draft).parts).path)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".draft-{uuid.uuid4().hex[:8]}-{target.name}")
    retired = draft.with_name(f"{draft.name}-old")
    try:
        yield draft
        if draft.is_dir() and target.is_dir():
            target.rename(retired)
        draft.replace(target)
        remove(retired)
    finally:
        remove(draft)


def write_text(target: Location, text: str) -> None:
    with staged(target) as draft:
        draft.write_text(text, encoding="utf-8")


def write_bytes(target: Location, content: bytes) -> None:
    with staged(target) as draft:
        draft.write_bytes(content)


def read_changing(file: Location) -> bytes:
    """In one request, since S3's usual two fail if the object is rewritten between them."""
    return file.read_bytes() if isinstance(file, Path) else file.fs.cat_file(file.path, max_concurrency=1)


def copy_file(source: Location, target: Path) -> None:
    if isinstance(source, Path):
        shutil.copyfile(source, target)
    else:
        source.fs.get_file(source.path, str(target))


@contextmanager
def on_disk(file: Location) -> Iterator[Path]:
    """The file itself, or a passing copy of one that is on S3."""
    if isinstance(file, Path):
        yield file
        return
    with tempfile.TemporaryDirectory() as scratch:
        copy_file(file, Path(scratch, file.name))
        yield Path(scratch, file.name)


def names_in(folder: Location) -> list[str]:
    """What a folder holds, which is nothing if it does not exist."""
    try:
        return sorted(path.name for path in folder.iterdir())
    except (FileNotFoundError, NotADirectoryError):  # on S3 a folder goes with its last file, at any moment
        return []


def remove(path: Location) -> None:
    if not isinstance(path, Path):
        # `rm` would read brackets and stars in a name as a pattern.
        for key in path.fs.find(path.path):
            with suppress(FileNotFoundError):
                path.fs.rm_file(key)
    elif path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def fingerprint(*parts: str | bytes) -> str:
    """A short digest that changes when any part does."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return digest.hexdigest()[:16]
