"""From a line of lyrics to its words and their phonemes."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from descant.data.recording import SetAside
from descant.score.language.identify import LANGUAGE_NAMES, identify, reads_as_pinyin, script_language
from descant.score.language.labelling import HAN
from descant.score.language.mandarin import is_pinyin, pronounce_pinyin, read_characters
from descant.score.language.phonemes import VOWELS
from descant.score.language.pronounce import Syllable, pronounce, spell

_TOKEN = re.compile(rf"{HAN.pattern}|(?:(?!{HAN.pattern})[^\s,，。、！？；—–/-])+")
# How most languages in Latin letters read them, in the nearest English sounds.
_LETTERS = {
    "sh": "SH", "ch": "CH", "ng": "NG", "ll": "Y", "qu": "K", "ce": "S EH", "ci": "S IY", "a": "AA", "e": "EH",
    "i": "IY", "o": "OW", "u": "UW", "c": "K", "h": "HH", "j": "JH", "q": "K", "x": "K S", "'": "",
}  # fmt: skip


@dataclass(frozen=True)
class Spoken:
    text: str
    phonemes: tuple[str, ...]


def choose_language(text: str, given: str | None) -> str:
    """`given` may be a code or a name."""
    if not given:
        return "zh" if reads_as_pinyin(re.findall(r"\w+", text)) else identify(text)
    names = {name.casefold(): code for code, name in LANGUAGE_NAMES.items()} | {"eng": "en"}
    names |= dict.fromkeys(("chinese", "cmn", "cn", "zho", "中文", "国语", "普通话"), "zh")
    word = next(iter(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", given).casefold())), "")
    if not re.fullmatch("[a-z]{2,3}", code := names.get(word, word)):
        raise SetAside(f"its language, {given!r}, is not known; give a code such as en or zh")
    return code


def sound_out(line: str, language: str) -> list[Spoken]:
    line = unicodedata.normalize("NFKC", line)
    if (script := script_language(line)) not in ("", "zh"):
        name = LANGUAGE_NAMES.get(script, script)
        raise SetAside(f"its lyrics are in {name}, which Descant can't sound out; write them in Latin letters")
    return [word for word in _words(line, language) if word.phonemes]


def _words(line: str, language: str) -> Iterator[Spoken]:
    pinyin = read_characters(line) if HAN.search(line) else []
    for match in _TOKEN.finditer(line):
        if HAN.match(token := match[0]):
            reading = pinyin[match.start()]
            yield Spoken(token, _flatten([pronounce_pinyin(reading)] if reading else []))
        elif language == "zh" and not pinyin and is_pinyin(token):
            yield Spoken(token, _flatten([pronounce_pinyin(token)]))
        else:
            english = language in ("en", "zh")
            yield from (
                Spoken(word, _flatten(pronounce(word)) if english else _by_letter(word)) for word in spell(token)
            )


def _flatten(syllables: Iterable[Syllable]) -> tuple[str, ...]:
    return tuple(phoneme for each in syllables for phoneme in (*each.onset, each.vowel, *each.coda))


def _by_letter(word: str) -> tuple[str, ...]:
    pieces = re.findall("sh|ch|ng|ll|qu|c[ei]|.", re.sub(r"([^laeiou])\1", r"\1", word))
    sounds = (sound for piece in pieces for sound in _LETTERS.get(piece, piece.upper()).split())
    return tuple(sound + "1" * (sound in VOWELS) for sound in sounds)
