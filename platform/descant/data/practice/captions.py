"""Captions and tags that are true of an arrangement."""

import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from random import Random

from descant.data.practice.styles import Style

_TEMPLATES = (
    "{mood} {genre} with {instrument}",
    "a {mood} {genre} song",
    "{genre}",
    "{instrument} {genre}",
    "{mood} {instrument}",
    "a {pace} {genre} piece featuring {instrument}",
    "{pace} and {mood} {genre} backing track",
    "{genre} accompaniment played on {instrument}",
    "this is a {mood} {genre} recording. a female voice sings over {instrument} at a {pace} tempo",
    "{mood}, {other_mood} music in the style of {genre}",
    "the singer is accompanied by {instrument}. it sounds {mood} and {other_mood}",
    "{mood}",
    "{instrument}",
    "{mood} and {other_mood}",
    "{scene}",
    "music for {scene}",
    "something {mood} that sounds like {scene}",
    "{genre} in the mood of {scene}",
)
_DRUMS = ("drums", "percussion", "drum kit", "drumming", "beat", "drum track", "cymbals and snare", "percussionist")
_WITH = ("with", "and", "plus", "add", "with steady", "with strong", "bass and", "keep the", "lots of", "include")
_WITHOUT = (
    *("no", "without", "without any", "but no", "and no", "with no", "minus the", "skip the", "drop the", "omit the"),
    *("leave out the", "remove the", "never any", "not any", "zero", "free of", "do not use", "don't add", "mute the"),
)
_AFTER = {True: ("included", "throughout"), False: ("left out", "not wanted", "absent", "off", "free", "less")}
_CAPTIONS_PER_SONG = 32


def describe_song(rng: Random, style: Style, bpm: float, drums: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Several captions, and one list of tags."""
    pace, wording = "slow" if bpm < 84 else "moderate" if bpm < 122 else "fast", _wordings()[style.name]

    def draw(words: Sequence[str]) -> str:
        return words[int(len(words) * rng.random() ** 1.5)]

    captions = []
    for template in rng.choices(_TEMPLATES, k=_CAPTIONS_PER_SONG):
        words = {slot: draw(wording[f"{slot}s"]) for slot in ("genre", "instrument", "mood", "scene")}
        text = template.format(other_mood=draw(wording["moods"]), pace=pace, **words)
        # A style that usually has drums must always say when they are left out.
        if rng.random() < (0.4 if drums else 1 if style.drums else 0.2):
            clause = f"{draw(_WITH if drums else _WITHOUT)} {draw(_DRUMS)}"
            clause = clause if rng.random() < 0.85 else f"{draw(_DRUMS)} {draw(_AFTER[drums])}"
            text = f"{text}, {clause}" if rng.random() < 0.8 else f"{clause}, {text}"
        captions.append(text)
    named = wording["genres"][0], wording["instruments"][0], draw(wording["moods"])
    return tuple(captions), (*named, pace, "drums" if drums else "no drums")


@cache
def _wordings() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(Path(__file__).with_name("wording.toml").read_text(encoding="utf-8"))
