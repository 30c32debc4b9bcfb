"""The tag sheet: a CSV, TSV or Excel table with a row for each recording."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from descant.data.layouts.tree import AUDIO, Tree
from descant.runtime.errors import DescantError

_HEADINGS = {
    "file": (
        "file",
        "filename",
        "file name",
        "file_name",
        "path",
        "song",
        "name",
        "title",
        "文件",
        "文件名",
        "歌曲",
        "歌名",
    ),
    "singer": ("singer", "artist", "歌手"),
    "language": ("language", "lang", "语言"),
    "caption": ("caption", "description", "prompt", "描述"),
    "tags": (
        "tags",
        "tag",
        "genre",
        "style",
        "mood",
        "instruments",
        "instrument",
        "tempo",
        "标签",
        "风格",
        "情绪",
        "乐器",
    ),
}


@dataclass
class Row:
    singer: str = ""
    language: str = ""
    captions: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)


def key_of(name: str) -> str:
    """A name as sheets and disks both write it: whatever its case, slashes, accents' form or audio suffix."""
    name = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    name = name.replace("’", "'").replace("\\", "/").removeprefix("./").rstrip("/")
    name = name.rpartition(".")[0] if name.endswith(AUDIO) else name
    return str(int(name)) if re.fullmatch("[0-9]{1,15}", name) else name  # a spreadsheet drops leading zeros


def read_sheets(tree: Tree) -> dict[str, Row]:
    """The rows of every table at the top of the source, by `key_of` their file."""
    rows: dict[str, Row] = {}
    for path in (path for path in tree.ending(".csv", ".tsv", ".xlsx") if len(path.parts) == 1):
        for cells in _records(tree, path):
            row = rows.setdefault(key_of(cells["file"][0]), Row())
            row.singer = " & ".join(filter(None, cells["singer"])) or row.singer
            row.language = "".join(cells["language"][:1]) or row.language
            row.captions += filter(None, cells["caption"])
            row.tags += filter(None, (tag.strip() for cell in cells["tags"] for tag in re.split("[,;|，、；\n]", cell)))
    return rows


def _records(tree: Tree, path: PurePosixPath) -> Iterator[dict[str, list[str]]]:
    """The header is the first row that names a file column and another that is known."""
    for table in _readings(tree, path):
        for at, header in enumerate(table[:30]):
            names = [" ".join(name.casefold().split()) for name in header]
            columns = {
                kind: [i for w in words for i, n in enumerate(names) if n == w] for kind, words in _HEADINGS.items()
            }
            if not columns["file"] or sum(map(bool, columns.values())) < 2:
                continue
            for number, row in enumerate(table[at + 1 :], at + 2):
                if any(cell.strip() for cell in row[len(header) :]):
                    raise DescantError(f"{path}, row {number}, has more cells than the header. Put its tags in quotes.")
                cells = [cell.strip() for cell in row] + [""] * len(header)
                if cells[columns["file"][0]] and row != header:
                    yield {kind: [cells[index] for index in indices] for kind, indices in columns.items()}
            return
    if path.stem.casefold() == "tags":
        raise DescantError(f"{path} has no header with 'file' and one of singer, tags, caption or language. Add one.")


def _readings(tree: Tree, path: PurePosixPath) -> Iterator[list[list[str]]]:
    """Each worksheet, or the text as each delimiter splits it."""
    try:
        if path.suffix.lower() == ".xlsx":
            from openpyxl import load_workbook

            for sheet in load_workbook(
                io.BytesIO((tree.root / str(path)).read_bytes()), read_only=True, data_only=True
            ):
                yield [["" if cell is None else str(cell) for cell in row] for row in sheet.values]
            return
        text = tree.text(path)
        for delimiter in ",;\t|":
            yield list(
                csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=delimiter != "\t")
            )
    except (csv.Error, zipfile.BadZipFile, KeyError) as error:
        raise DescantError(f"{path} can't be read as a table ({error}). Save it again as CSV.") from None
