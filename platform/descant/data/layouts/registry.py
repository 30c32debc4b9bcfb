"""The layouts, by name."""

from collections.abc import Callable, Iterator

from descant.data.layouts import music, songs, timed, untimed
from descant.data.layouts.tree import Tree
from descant.data.recording import Recording
from descant.runtime.errors import DescantError

LAYOUTS: dict[str, Callable[[Tree], Iterator[Recording]]] = {
    "songs": songs.songs,
    "opencpop": timed.opencpop,
    "m4singer": timed.m4singer,
    "diffsinger": timed.diffsinger,
    "opensinger": untimed.opensinger,
    "popcs": untimed.popcs,
    "aishell3": untimed.aishell3,
    "musiccaps": music.musiccaps,
    "lp-musiccaps": music.lp_musiccaps,
    "musdb18-hq": music.musdb18,
}
_SHORT = {"musdb": "musdb18hq", "musdb18": "musdb18hq", "aishell": "aishell3"}


def layout_named(name: str) -> str:
    """Case and hyphens don't matter."""
    plain = name.lower().replace("-", "").replace("_", "")
    for layout in LAYOUTS:
        if _SHORT.get(plain, plain) == layout.replace("-", ""):
            return layout
    raise DescantError(f"There is no layout '{name}'. Choose from: {', '.join(LAYOUTS)}.")
