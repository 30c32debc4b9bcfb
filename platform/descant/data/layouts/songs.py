"""The `songs` layout: a folder of mixes, stems or solo vocals, with lyrics beside them and a tag sheet."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from descant.data.layouts.sheet import Row, key_of, read_sheets
from descant.data.layouts.tree import AUDIO, Tree
from descant.data.recording import Recording
from descant.score.formats.registry import FORMATS

_ROLES = {
    "vocal": "vocals?|vox|voice|a ?capp?ella|人声|干声",
    "accompaniment": "accompaniment|instrumental|inst|backing|no[_ ]vocals|karaoke|伴奏",
    "part": "drums|bass|other|guitar|piano",
    "mix": "mixture|mix",
}
_STEM = re.compile(rf"(?i)(?:(.+?)[-_. (（\[]+)??(?:{'|'.join(f'(?P<{k}>{v})' for k, v in _ROLES.items())})[)）\]]?")
_WORDS = (".textgrid", ".lrc", ".txt", ".lab", *(suffix for kind in FORMATS for suffix in kind.suffixes if suffix))
"""In order of preference."""

log = logging.getLogger(__name__)


def songs(tree: Tree) -> Iterator[Recording]:
    groups, sheet, used = _group(tree), read_sheets(tree), set()
    words: dict[str, str] = {}
    for path in sorted(tree.ending(*_WORDS), key=lambda path: _WORDS.index(path.suffix.lower())):
        words.setdefault(key_of(str(path.with_suffix(""))), str(path))
    crowds = Counter(files[0][1].parent for files in groups.values())
    for name, files in groups.items():
        roles: defaultdict[str, list[str]] = defaultdict(list)
        for role, path in files:
            roles[role].append(str(path))
        folder, stems = files[0][1].parent, [str(path.with_suffix("")) for _, path in files]
        # A recording that has a folder to itself may go by the folder's name, and its lyrics by a plain one.
        alone = [str(folder / each) for each in ("lyrics", "song", folder.name)] if crowds[folder] == 1 else []
        names = [name, *stems, *([str(folder)] if alone else [])]
        keys = [
            key for each in (*names, *(each.rpartition("/")[2] for each in names)) if (key := key_of(each)) in sheet
        ]
        row = sheet[keys[0]] if keys else Row()
        used.update(keys)
        vocal = next(iter(roles["vocal"]), None)
        yield Recording(
            id=name if name != "." else tree.root.name,
            song=re.sub(r"(?i)[-_ (]+(take|part|seg) ?\d+\)?$", "", name),
            singer=row.singer,
            language=row.language or None,
            captions=tuple(row.captions),
            tags=tuple(dict.fromkeys(row.tags)),
            mix=None if vocal else next(iter(roles["mix"]), None),
            vocal=vocal,
            accompaniment=tuple(roles["accompaniment"][:1] or roles["part"]),
            lyrics=next((words[key] for each in (name, *stems, *alone) if (key := key_of(each)) in words), None),
        )
    if unused := sheet.keys() - used:
        log.warning("%d rows of the tag sheet name no recording, such as %r.", len(unused), min(unused))


def _group(tree: Tree) -> dict[str, list[tuple[str, PurePosixPath]]]:
    """Each song's files, with their roles."""
    best: dict[PurePosixPath, PurePosixPath] = {}
    for path in sorted(tree.ending(*AUDIO), key=lambda path: AUDIO.index(path.suffix.lower())):
        best.setdefault(path.with_suffix(""), path)
    groups = defaultdict(list)
    for stem, path in sorted(best.items()):
        match = _STEM.fullmatch(stem.name)
        groups[str(stem.parent / (match[1] or "")) if match else str(stem)].append(
            ((match and match.lastgroup) or "mix", path)
        )
    # "Her Voice" and "Drum and Bass" are titles, unless another stem of that song is there.
    for name, files in list(groups.items()):
        if len(files) == 1 and re.search(r"(?i)(\w voice|bass|other|guitar|piano|drums|mix)$", files[0][1].stem):
            groups[str(files[0][1].with_suffix(""))] = [("mix", groups.pop(name)[0][1])]
    return groups
