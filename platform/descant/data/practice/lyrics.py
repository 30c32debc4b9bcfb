"""Lines of random words. They cover a language's sounds evenly, and no real lyric is among them."""

from collections.abc import Collection
from functools import cache
from random import Random

from descant.score.language.lexicon import entries
from descant.score.language.mandarin import read_characters, readings, toneless
from descant.score.language.pronounce import pronounce

Line = list[tuple[str, int]]
"""Words with their syllable counts."""

_FIRST_LEVEL = 3755
_SMALL_WORDS = """
the the the the the the and and and a a a i i i you you to to of of in in my my me is it on for with that your we
all when will be so as at by from he she they her his our their there this was were are not no oh but or if then
than now how who what where why here has have had do did can could would should may shall thy thee thou one out up
down through over under again away never ever every only come go know see say love day night heart home time long
good world eyes light joy boy voice young old each much which such just few new both those these them us him off
""".split()


def draw_line(rng: Random, n_syllables: int, characters: Collection[str] = ()) -> Line:
    """English words, unless Chinese `characters` are given."""
    if characters:
        return [(character, 1) for character in rng.choices(list(characters), k=n_syllables)]
    line: Line = []
    while n_syllables:
        word = rng.choice(_SMALL_WORDS if rng.random() < 0.42 else _words_by_length()[rng.choice((0, 0, 0, 1, 1, 2))])
        if (count := len(pronounce(word))) <= n_syllables:
            line.append((word, count))
            n_syllables -= count
    return line


@cache
def common_characters() -> dict[str, str]:
    """A character for each syllable of GB 2312's first level, with its pinyin. It has as few readings as may be."""
    cells = [bytes([row, cell]) for row in range(0xB0, 0xD8) for cell in range(0xA1, 0xFF)]
    characters = sorted(b"".join(cells[:_FIRST_LEVEL]).decode("gb2312"), key=lambda each: -len(readings(each)))
    return {each: pinyin for pinyin, each in {toneless(read_characters(c)[0]): c for c in characters}.items()}


@cache
def _words_by_length() -> list[list[str]]:
    """Words of one, two and three syllables. A word that takes endings is seldom a name, so only those count."""
    known = entries()
    words = set()
    for word in known:
        if word.isalpha() and word.isascii() and len(word) > 2:
            stem = word.removesuffix("e")
            forms = [form for form in (f"{stem}ing", f"{stem}ed", f"{word}ly", f"{word}s") if form in known]
            words.update([word, *forms] if len(forms) >= 2 else [])
    by_length: list[list[str]] = [[], [], []]
    for word in sorted(words):
        if (count := len(pronounce(word))) <= len(by_length):
            by_length[count - 1].append(word)
    return by_length
