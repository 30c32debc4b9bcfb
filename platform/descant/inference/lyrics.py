"""Lines for a recording, and words for a tune."""

import logging
from dataclasses import dataclass, replace

import torch

from descant.inference.listening import Clips
from descant.inference.lyricist import Brief, Lyricist
from descant.runtime.errors import DescantError
from descant.score.language.verse import split_line
from descant.score.model import Score
from descant.score.phrases import phrase_accents

MAX_LINES = 1000
"""For each ten seconds."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Line:
    text: str
    start_s: float
    """Of the ten seconds that it was written for."""

    def __str__(self) -> str:
        return self.text


def lines_for(lyricist: Lyricist, clips: Clips, brief: Brief, count: int, whole: bool, seed: int) -> list[Line]:
    """`count` for each clip, or for the `whole` of them."""
    if not 1 <= count <= MAX_LINES:
        raise DescantError(f"-n must be from 1 to {MAX_LINES:,}, not {count}.")
    lyricist.check(brief)
    briefs = [brief] if whole else [replace(brief, clips=latent[None]) for latent in clips.latents]
    written = lyricist.write(briefs, count, _generator(seed), set())
    if not any(written):
        raise DescantError("No line meets all of that. Raise --syllables, or leave out --word or --rhyme.")
    if (fewest := min(map(len, written))) < count:
        log.warning("Only %d new lines meet all of that.", fewest)
    return [Line(text, start_s) for start_s, texts in zip(clips.starts_s, written, strict=False) for text in texts]


def words_for(lyricist: Lyricist, clips: Clips, tune: Score, seed: int) -> str:
    """A line for each phrase. The clips are spread over the song, and every fourth line rhymes with the second."""
    phrases, generator, used = phrase_accents(tune), _generator(seed), set[str]()
    lines: list[str] = []
    for place, accents in enumerate(phrases):
        first, last = (at * len(clips.latents) // len(phrases) for at in (place, place + 1))
        brief = Brief(clips.latents[first : max(last, first + 1)], len(accents), accents)
        tries = [(brief, used), (brief, set())]
        if place % 4 == 3 and len(lyricist.rhymes(partner := split_line(lines[-2])[-1])):
            tries.insert(0, (replace(brief, rhyme=partner), used))
        found = (line for each, taken in tries for line in lyricist.write([each], 1, generator, taken)[0])
        if (line := next(found, None)) is None:
            raise DescantError(f"The lyric model has no new line of {len(accents)} syllables. Train it on more text.")
        lines.append(line)
    return "".join(f"{line}\n" for line in lines)


def _generator(seed: int) -> torch.Generator:
    return torch.Generator().manual_seed(seed % 2**63)
