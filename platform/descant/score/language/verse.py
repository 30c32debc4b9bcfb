"""Lines of verse as words: cutting and joining them, and their stresses and rhymes."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

from descant.score.language.labelling import HAN
from descant.score.language.mandarin import pronounce_pinyin, read_characters
from descant.score.language.phonemes import unstressed
from descant.score.language.pronounce import Syllable, pronounce, spell

COMMA = ","
_LETTER = rf"(?:(?!{HAN.pattern})[^\W_])"
_TOKEN = re.compile(rf"{HAN.pattern}|{_LETTER}+(?:'{_LETTER}+)*|(?:[,;:.!?、。—–]|--)")
_CAPITALS = re.compile(r"(i|god|lord|christ|jesus|christmas|april|june)('\w+)?|o")
_WEAK = frozenset(
    """
    a am an and are as at be but by can could did do for from had has have he her him his i i'd i'll i'm i've if in is
    it it's its me my nor of on or our shall she should so than that the their them they to us was we were when will
    with would you your
    """.split()
)
_CLOSING = frozenset("am are be by can do her him in it me on them us you".split())
_MEDIAL = re.compile("^[iuv](?=[aeo])")


def split_line(text: str) -> list[str]:
    """Lower-case words and Chinese characters, with a comma for each pause between them."""
    words: list[str] = []
    for token in _TOKEN.findall(re.sub("[’‘ʼ`]", "'", unicodedata.normalize("NFKC", text).lower())):
        if token[0].isalnum():
            words.append(token)
        elif words and words[-1] != COMMA:
            words.append(COMMA)
    return words[:-1] if words[-1:] == [COMMA] else words


def join_line(words: Iterable[str]) -> str:
    text = " ".join(word.capitalize() if _CAPITALS.fullmatch(word) else word for word in words).replace(" ,", ",")
    text = re.sub(rf"(?<={HAN.pattern}),? (?={HAN.pattern})", lambda gap: "，" * (len(gap[0]) > 1), text)
    return text[:1].upper() + text[1:]


def line_key(words: Iterable[str]) -> str:
    """The same for two lines that differ only in punctuation."""
    return " ".join(word for word in words if word != COMMA)


@lru_cache(maxsize=2**16)
def stresses(word: str) -> tuple[float, ...]:
    """For each syllable, 1 if it wants a strong beat, -1 if it wants a weak one, and less where it matters less."""
    if HAN.match(word):
        return (0,)
    vowels = [syllable.vowel for syllable in _syllables(word)]
    if len(vowels) == 1:
        return (-1 if word in ("a", "an", "the") else -0.4 if word in _WEAK else 0.4,)
    return tuple({"1": 1.0, "2": 0.0}.get(vowel[-1], -1.0) for vowel in vowels)


def count_syllables(words: Iterable[str]) -> int:
    return sum(len(stresses(word)) for word in words)


def is_weak(word: str) -> bool:
    """Whether it is one of the small words that a line may repeat."""
    return word in _WEAK or word == COMMA


def can_end(word: str) -> bool:
    return word in _CLOSING or not (is_weak(word) or word.endswith(("'re", "'ll", "'ve", "'d")))


def with_articles(words: Sequence[str]) -> list[str]:
    """With `a` or `an` as the next word's first sound asks."""
    mended = list(words)
    for at, (word, following) in enumerate(pairwise(words)):
        if word in ("a", "an") and (syllables := _syllables(following)):
            mended[at] = "a" if syllables[0].onset else "an"
    return mended


@lru_cache(maxsize=2**16)
def rhyme(word: str) -> tuple[str, ...]:
    """The sounds from the last stressed vowel on. Two words rhyme if these are equal."""
    if HAN.match(word):
        return tuple(_MEDIAL.sub("", pronounce_pinyin(each).vowel) for each in read_characters(word) if each)
    syllables = _syllables(word)
    first = max((at for at, syllable in enumerate(syllables) if syllable.vowel[-1] != "0"), default=0)
    sounds = [sound for each in syllables[first:] for sound in (*each.onset, unstressed(each.vowel), *each.coda)]
    return tuple(sounds[len(syllables[first].onset) :]) if syllables else ()


def _syllables(word: str) -> list[Syllable]:
    return [syllable for spoken in spell(word) for syllable in pronounce(spoken)]
