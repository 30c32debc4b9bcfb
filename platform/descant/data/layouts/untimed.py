"""Voice corpora that still need aligning, or their notes transcribed: OpenSinger, PopCS and AISHELL-3."""

import re
from collections.abc import Iterator

from descant.data.layouts.tree import AUDIO, Tree
from descant.data.recording import Recording


def opensinger(tree: Tree) -> Iterator[Recording]:
    """Both top folders number their singers from 0."""
    for path in tree.ending(*AUDIO):
        group = next((part for part in path.parts if part in ("ManRaw", "WomanRaw")), tree.root.name)
        if match := re.fullmatch(r"(\d+)_(.+)", path.parent.name):
            yield Recording(
                id=str(stem := path.with_suffix("")),
                song=match[2],
                singer=f"{group.removesuffix('Raw')}-{match[1]}",
                language="zh",
                vocal=str(path),
                lyrics=tree.find(stem, ".TextGrid", ".txt", ".lab"),
                curated=True,
            )


def popcs(tree: Tree) -> Iterator[Recording]:
    for path in tree.ending(*(f"_wf0{suffix}" for suffix in AUDIO)):
        singer, song = [*re.split("[-#]", path.parent.name or tree.root.name, maxsplit=1), ""][:2]
        yield Recording(
            id=str(stem := path.with_name(path.stem.removesuffix("_wf0"))),
            song=song or singer,
            singer=singer,
            language="zh",
            vocal=str(path),
            lyrics=tree.find(stem, ".TextGrid", ".txt"),
            curated=True,
        )


def aishell3(tree: Tree) -> Iterator[Recording]:
    """Its pinyin is what was said, so that is read and not the characters. An erhua's r is left out."""
    for table in tree.named("content.txt", "AISHELL-3"):
        for name, *tokens in (row.split() for row in tree.text(table).splitlines() if row.strip()):
            stem = (table.parent / "wav" / name[:7] / name).with_suffix("")
            yield Recording(
                id=str(stem),
                song=stem.name,
                split="validation" if table.parent.name == "test" else None,
                singer=name[:7],
                language="zh",
                tags=("speech",),
                vocal=(audio := tree.find(stem, *AUDIO)),
                text=" ".join(re.sub(r"(?<=\w\w)r(?=\d)", "", token) for token in tokens if token.isascii()),
                curated=True,
                fault="" if audio else "its audio is missing",
            )
