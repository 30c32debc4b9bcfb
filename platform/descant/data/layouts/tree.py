"""The files under a source folder or s3:// prefix, listed once."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

from charset_normalizer import from_bytes

from descant.runtime.errors import DescantError
from descant.runtime.storage import Location

AUDIO = (".wav", ".flac", ".aiff", ".aif", ".ogg", ".opus", ".m4a", ".mp3")
"""Where a song comes in several, the earliest is taken."""
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
_MOST_TEXT_BYTES = 500_000_000


@dataclass(frozen=True)
class Tree:
    root: Location
    versions: dict[str, str]
    """For each file's relative path, something that changes when the file does."""
    encoding: str | None = None

    @classmethod
    def scan(cls, root: Location, encoding: str | None = None, without: "Location | None" = None) -> Self:
        if not root.is_dir():
            raise DescantError(f"{root} is not a folder. Check the path.")
        if isinstance(root, Path):
            found = dict(_walk(root))
        else:
            listed = root.fs.find(root.path, detail=True).items()
            found = {key.removeprefix(root.path).lstrip("/"): facts["ETag"] for key, facts in listed}
        if garbled := [name for name in found if re.search("[\ud800-\udfff]", name)]:
            raise DescantError(
                f"{root}: the name {garbled[0]!a} is not UTF-8. Rename such files, or unpack them with their encoding."
            )
        ours = f"{str(without).removeprefix(str(root).rstrip('/') + '/')}/"
        shown = (name for name in sorted(found) if not any(map(_is_hidden, name.split("/"))))
        return cls(root, {name: found[name] for name in shown if not name.startswith(ours)}, encoding)

    def ending(self, *suffixes: str) -> list[PurePosixPath]:
        return [PurePosixPath(name) for name in self.versions if name.lower().endswith(suffixes)]

    def named(self, name: str, layout: str) -> list[PurePosixPath]:
        """Every file of that name, at any depth."""
        if not (found := [path for path in self.ending(name) if path.name.lower() == name]):
            raise DescantError(f"{self.root} has no {name}, so it is not laid out as {layout} is. Check the path.")
        return found

    def find(self, stem: PurePosixPath, *suffixes: str) -> str | None:
        return next((name for suffix in suffixes if (name := f"{stem}{suffix}") in self.versions), None)

    def text(self, name: PurePosixPath | str) -> str:
        return read_text(self.root / str(name), self.encoding)


def read_text(path: Location, encoding: str | None, most_bytes: int = _MOST_TEXT_BYTES) -> str:
    if path.stat().st_size > most_bytes:
        raise DescantError(f"{path.name} is over {most_bytes // 10**6} MB. Check that it is the right file.")
    text = from_bytes(path.read_bytes(), cp_isolation=[encoding] if encoding else _ENCODINGS, threshold=1).best()
    if text is None or "\0" in str(text):
        raise DescantError(f"{path.name} is not {encoding or 'UTF-8, GBK or Windows'} text. Name its --encoding.")
    return str(text)


def _walk(root: Path) -> Iterator[tuple[str, str]]:
    seen = set()
    for folder, below, names in os.walk(root, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:  # a link back up the tree
            below.clear()
            continue
        seen.add(real)
        below[:] = sorted(name for name in below if not _is_hidden(name))
        for path in (Path(folder, name) for name in names):
            status = path.stat() if path.exists() else path.lstat()
            yield path.relative_to(root).as_posix(), f"{status.st_size} {status.st_mtime_ns}"


def _is_hidden(name: str) -> bool:
    return (name.startswith(".") and not name.startswith("..")) or name.startswith(("__MACOSX", "~$"))
