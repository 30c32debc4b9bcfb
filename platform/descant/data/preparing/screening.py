"""Telling which recordings to leave out, and which are a voice alone."""

import re

import numpy as np

from descant.audio.contour import Contour
from descant.audio.files import Samples
from descant.audio.level import active_rms
from descant.data.preparing.lyrics import Lyrics
from descant.data.recording import Recording, SetAside
from descant.runtime.timing import FRAME_RATE

# "Live and Let Die" is a title, so the word counts only where titles mark a version.
_LIVE = re.compile(r"(?i)[(\[（【][^)\]）】]*\blive\b|\blive (at|from|version)\b|(\s-\s|_)live$|现场|現場|演唱[会會]")
_SEVERAL = re.compile(r"(?i)\b(feat|ft)\.|\b(featuring|duet)\b|合唱|[对對]唱")
_LIST_OF_SINGERS = re.compile(r"(?i)[&、+]|\s/\s|(?<=[^\x00-\x7f])/|\s(and|x|with)\s")
SILENT_RMS = 1e-3
_FAINT = 10 ** (-30 / 20)
_LEAST_SINGING_S = 0.3


def screen(recording: Recording, lyrics: Lyrics) -> None:
    """By what the file's name, the tag sheet and the lyrics say."""
    if recording.curated:
        return
    names, tags = (recording.id.rpartition("/")[2], lyrics.title), {tag.casefold() for tag in recording.tags}
    if any(map(_LIVE.search, (*names, *tags))) or "live" in tags:
        raise SetAside("it is a live recording")
    listed = _LIST_OF_SINGERS.search(recording.singer)
    if any(map(_SEVERAL.search, (*names, *tags, recording.singer))) or listed or len(lyrics.voices) > 1:
        raise SetAside("it has more than one singer")


def is_faint(stem: Samples, beside: Samples, rate: int) -> bool:
    """Whether a stem holds nothing, or only a trace of the other."""
    return active_rms(stem, rate) < max(SILENT_RMS, _FAINT * active_rms(beside, rate))


def has_singing(contour: Contour) -> bool:
    return int(((contour.midi > 0) & (contour.energy > 0.3)).sum()) >= _LEAST_SINGING_S * FRAME_RATE


def is_solo(contour: Contour) -> bool:
    """A voice alone has one clear pitch wherever it is loud, and is quiet between its phrases."""
    loud = contour.energy > 0.8
    return bool(loud.any() and (contour.midi[loud] > 0).mean() > 0.9 and np.quantile(contour.energy, 0.05) < 0.4)
