"""Making old verse plain: today's words for dated ones, and no line that can't be mended so."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from descant.score.language.lexicon import entries
from descant.score.language.verse import COMMA, split_line

_MODERN = dict(
    pair.split(":")
    for pair in """
    thou:you thee:you ye:you thy:your thyself:yourself hath:has hast:have doth:does dost:do didst:did hadst:had
    canst:can shalt:will shall:will wouldst:would couldst:could shouldst:should wert:were wast:were saith:says
    spake:spoke o'er:over e'er:ever ne'er:never e'en:even whate'er:whatever where'er:wherever whene'er:whenever
    lov'd:loved call'd:called
    ev'ry:every tis:it's twas:it_was twill:it_will twere:it_were ere:before oft:often amid:among amidst:among
    amongst:among whilst:while unto:to thro:through tho:though neath:beneath morn:morning eve:evening yon:that
    naught:nothing nought:nothing aught:anything nigh:near hither:here thither:there whither:where o:oh nay:no yea:yes
    hark:listen vale:valley vales:valleys blest:blessed grey:gray colour:color colours:colors honour:honor labour:labor
    splendour:splendor harbour:harbor favour:favor neighbour:neighbor rapture:joy dwell:live dwells:lives dwelt:lived
    """.split()
)
_DATED = frozenset(
    """
    thine lo fain alas whence thence hence wherefore whereon wherein whereby whereof therein thereof thereon methinks
    anon betwixt twixt perchance mayhap yonder thus bosom breast breasts maid maids maiden maidens damsel swain nymph
    nymphs bard bards muse muses lyre bower bowers clime mirth sire ken lea wight ween wont bade quoth athwart adown
    erst gay gayly gaily queer wee lass lad lads lassie bonnie ay aye mong mid gainst sate ope amain forsooth hie
    ho em re fro sir twain yore morrow mien hoar hoary wan wrought cometh soules lest woe woes cock pussy virgin wanton
    """.split()
)
_FOREIGN_SHARE = 0.07
_WORD = re.compile("[A-Za-z]+")


class Plain:
    """Names are told by their capitals, so this needs all the verse first."""

    def __init__(self, lines: Iterable[str]) -> None:
        seen = Counter(word for line in lines if not line.isupper() for word in _WORD.findall(line)[1:])
        capitals = (word for word, count in seen.items() if word.istitle() and count > 4 * seen[word.lower()])
        self._unwanted = _DATED | {word.lower() for word in capitals} - {"i", "o", "god", "lord", "april", "june"}

    def poem(self, lines: Sequence[str]) -> list[list[str]]:
        """The words of each line, or none. A poem in dialect or another language loses every line."""
        mended = [self._mended(line) for line in lines]
        words = [word for line in mended for word in line if word != COMMA]
        if sum(word not in entries() for word in words) > _FOREIGN_SHARE * len(words):
            return [[] for _ in lines]
        return [line if all(map(self._is_plain, line)) else [] for line in mended]

    def _is_plain(self, word: str) -> bool:
        if word == COMMA:
            return True
        return word in entries() and word.removesuffix("'s") not in self._unwanted and (word in "ai" or len(word) > 1)

    def _mended(self, line: str) -> list[str]:
        line = re.sub(r"(?i)\b(thou) art\b|\bart (thou)\b", lambda m: "you are" if m[1] else "are you", line)
        line = re.sub(r"(?i)\b(thou) wilt\b|\bwilt (thou)\b", lambda m: "you will" if m[1] else "will you", line)
        line = re.sub(r"(?i)\bthine(?= [aeiou]| h)", "your", re.sub(r"(?i)\bto-(day|night|morrow)", r"to\1", line))
        return [new for word in split_line(line) for new in _MODERN.get(word, _respelt(word)).split("_")]


def _respelt(word: str) -> str:
    """heav'n, lov'd and loveth."""
    if word in entries():
        return word
    endings = (re.sub("eth$", ending, word) for ending in ("es", "s"))
    return next((new for new in (word.replace("'", "e"), *endings) if new in entries()), word)
