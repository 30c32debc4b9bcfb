"""Reading a recording's words from LRC, plain text, a TextGrid or a score."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from descant.data.layouts.phones import translate
from descant.data.layouts.tree import read_text
from descant.data.recording import SetAside
from descant.score.plan import Segment
from descant.score.reading import read_score
from descant.score.words import gather_lines, line_text

_MOST_BYTES = 5_000_000
_STAMP = r"(\d{1,3}):(\d\d?)(?:[.:,](\d{1,3}))?"
_CREDIT = re.compile(
    r"""(?ix) ^\W* (
      ( 作?[词詞曲] | [词詞]曲 | [编編]曲 | 演唱 | 原唱 | 翻唱 | 歌手 | [制製]作人? | [监監][制製] | 混音
      | [录錄]音 | 母[带帶] | 和[声聲] | 出品 | [发發]行 | [专專][辑輯] | [歌曲]名 | 吉他 | [贝貝]斯 | 鼓
      | 弦[乐樂] | [统統][筹籌] | [企策][划劃] | OP\b | SP\b ) [^:：]{0,20} [:：]
    | (lyrics?|lyricist|words|music|composer|arranger|arrangement|producer|artist|album|title|singer|vocals?)
      \s* [:：]
    | (lyrics|words|music|written|composed|arranged|produced|performed|mixed|mastered|lrc|synced)
      (\s+(and|&)\s+\w+)? \s+ by \b
    | copyright \b | .* (©|all\ rights\ reserved|https?://|www\.|未[经經].{0,12}[许許]可) )"""
)
_SECTION = re.compile(
    r"(?i)^\s*(\[[^\]]*\]\s*)+|^\s*[(（【]?(verse|(pre-?)?chorus|refrain|bridge|intro|outro|instrumental|主歌|副歌|间奏)"
    r" ?\d*( ?x\d)?[:：)）】]?\s*$"
)
_VOICE = re.compile(r"^\s*[(（]?([MFD男女合])(?:[:：]|[)）][:：]?)\s*")


@dataclass(frozen=True)
class Line:
    text: str
    start_s: float = 0
    end_s: float = math.inf
    """The line is sung between these, as far as the file says."""


@dataclass(frozen=True)
class Lyrics:
    lines: tuple[Line, ...] = ()
    phonemes: tuple[Segment, ...] = ()
    """From a TextGrid that times them."""
    voices: frozenset[str] = frozenset()
    """The marks, such as M: and F:, that give lines to singers."""
    title: str = ""


def read_lyrics(path: Path, encoding: str | None) -> Lyrics:
    suffix = path.suffix.lower()
    if suffix in (".textgrid", ".lrc", ".txt", ".lab"):
        text = read_text(path, encoding, _MOST_BYTES)
        if suffix == ".textgrid":
            return _from_textgrid(text, path.name)
        if not re.search(r"(?im)^#BPM:", text):
            return parse_lyrics(text)
    lines = gather_lines(read_score(path, encoding=encoding).notes)
    # UltraStar and DiffSinger files are timed to a recording. Other scores give only the words.
    spans = [(line[0].start_s, line[-1].end_s) if suffix in (".txt", ".ds") else () for line in lines]
    return Lyrics(tuple(Line(line_text(line), *span) for line, span in zip(lines, spans, strict=True)))


def parse_lyrics(text: str) -> Lyrics:
    """LRC or plain text, without its credits and section names."""
    tags = {key.lower(): value.strip() for key, value in re.findall(r"(?m)^\s*\[([A-Za-z]+):([^\]\n]*)\]", text)}
    offset_s = int(tags["offset"]) / 1000 if re.fullmatch(r"[-+]?\d{1,7}", tags.get("offset", "")) else 0
    lines = sorted(_timed_lines(text, offset_s), key=lambda line: line.start_s)
    # Where two lines share a time, the second is a translation.
    lines = [
        line
        for before, line in zip([None, *lines], lines, strict=False)
        if not before or line.start_s != before.start_s
    ]
    lines = [replace(line, end_s=after.start_s) for line, after in pairwise(lines)] + lines[-1:]
    kept: list[Line] = []
    voices = set()
    for line in lines or map(Line, text.splitlines()):
        words = _SECTION.sub("", line.text)
        voices.update(_VOICE.findall(words))
        words = " ".join(_VOICE.sub("", words).split())
        is_heading = bool(lines) and not kept and " - " in words
        if re.search(r"\w", words) and not _CREDIT.match(words) and not is_heading:
            kept.append(replace(line, text=words))
    return Lyrics(tuple(kept), voices=frozenset(voices), title=tags.get("ti", ""))


def _timed_lines(text: str, offset_s: float) -> Iterator[Line]:
    for row in text.splitlines():
        if stamps := re.match(rf"\s*(?:\[{_STAMP}\]\s*)+", row):
            words = re.sub(rf"[<\[]{_STAMP}[>\]]", "", row[stamps.end() :])
            for minutes, seconds, fraction in re.findall(_STAMP, stamps[0]):
                yield Line(words, 60 * int(minutes) + float(f"{seconds}.{fraction}0") - offset_s)


def _from_textgrid(text: str, name: str) -> Lyrics:
    """The phoneme tier if Descant knows its symbols, or else the words for aligning."""
    from praatio.utilities.errors import PraatioException
    from praatio.utilities.textgrid_io import parseTextgridStr

    try:
        parsed: Any = parseTextgridStr("\n".join([*text.splitlines(), ""]), includeEmptyIntervals=False)
        tiers = [
            (tier["name"].lower(), [Segment(label, float(start), float(end)) for start, end, label in tier["entries"]])
            for tier in parsed["tiers"]
            if tier["class"] == "IntervalTier" and tier["entries"]
        ]
    except (PraatioException, ValueError, IndexError, KeyError, AttributeError):
        raise SetAside(f"{name} is not a TextGrid that Praat or MFA wrote") from None
    if not tiers:
        raise SetAside(f"{name} has no labelled intervals")
    sounds = next((tier for key, tier in tiers if "phon" in key or "音素" in key), max((t for _, t in tiers), key=len))
    words = next((tier for key, tier in tiers if "word" in key), next((t for _, t in tiers if t is not sounds), sounds))
    lines = [Line(w.phoneme, w.start_s, w.end_s) for w in words if not re.fullmatch(r"(?i)<.*>|sp|ap|sil|_", w.phoneme)]
    try:
        return Lyrics(tuple(lines), () if sounds is words and "word" in tiers[0][0] else tuple(translate(sounds)))
    except ValueError:
        return Lyrics(tuple(lines))
