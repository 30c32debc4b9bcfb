"""Mandarin: from characters to pinyin, and from pinyin to initials and finals. Singing has no tones."""

import re
import unicodedata
from functools import cache
from typing import Any

from descant.score.language.phonemes import MANDARIN_FINALS
from descant.score.language.pronounce import Syllable

_TONE_MARKS = re.compile("[\u0300\u0301\u0304\u030c]")
_SHAPE = re.compile("([zcs]h|[bpmfdtnlgkhjqxrzcsyw])?([iuv]?(ai|ei|ao|ou|[aeo](ng?)?)|[iuv](ng?)?|iu|ui)|er")


def toneless(text: str) -> str:
    """A syllable in plain lower-case letters, with v for ü, and without its tone or punctuation."""
    letters = _TONE_MARKS.sub("", unicodedata.normalize("NFD", text.casefold()))
    return re.sub(r"^\W+|[0-5]?\W*$", "", letters.replace("u\u0308", "v").replace("u:", "v"))


def has_tone(text: str) -> bool:
    """Grave and acute accents don't count, because English verse has them too."""
    return bool(re.search("[\u0304\u030c]|[a-z:\u0308][1-5]", unicodedata.normalize("NFD", text.casefold())))


def looks_like_pinyin(text: str) -> bool:
    """A quick test that spares English songs the wait for the pinyin tables."""
    return bool(_SHAPE.fullmatch(toneless(text)))


def is_pinyin(text: str) -> bool:
    return looks_like_pinyin(text) and toneless(text) in syllables()


def read_characters(text: str) -> list[str]:
    """Each character's pinyin in its context, or "" if it has none. `text` is simplified or traditional."""
    from pypinyin import Style, lazy_pinyin

    simplified = _simplifier().convert(text)
    context = simplified if len(simplified) == len(text) else text
    # Splitting what has no reading into its characters keeps one result for each.
    split: Any = list
    read = lazy_pinyin(context, Style.TONE3, errors=split, neutral_tone_with_five=True)
    return [syllable if syllable[0].isascii() and len(syllable) > 1 else "" for syllable in read]


def readings(character: str) -> set[str]:
    """Every toneless reading of a character."""
    from pypinyin import Style, pinyin

    return set(pinyin(character, Style.NORMAL, heteronym=True)[0])


def pronounce_pinyin(syllable: str) -> Syllable:
    from pypinyin.contrib.tone_convert import to_finals, to_initials

    plain = toneless(syllable)
    if plain in ("n", "ng", "m", "hm", "hng"):  # hummed, as in 嗯
        return Syllable((), "en", ())
    plain = re.sub("^([jqxy])v", r"\1u", re.sub("^([ln])ue", r"\1ve", plain))
    initial, final = to_initials(plain), to_finals(plain)
    if final == "i" and initial in ("z", "c", "s", "zh", "ch", "sh", "r"):
        final = "ir" if initial in ("zh", "ch", "sh", "r") else "iz"
    return Syllable((initial,) * bool(initial), final if final in MANDARIN_FINALS else "e", ())


@cache
def syllables() -> frozenset[str]:
    from pypinyin.pinyin_dict import pinyin_dict

    toned = {reading for readings in pinyin_dict.values() for reading in readings.split(",")}
    return frozenset(map(toneless, toned)) | {"lue", "nue", "jv", "qv", "xv", "yv"}


@cache
def _simplifier() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")
