"""From the phoneme sets of other tools to Descant's one inventory."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate

from descant.score.language.mandarin import pronounce_pinyin
from descant.score.language.phonemes import IPA, MANDARIN_FINALS, MANDARIN_INITIALS, VOWELS
from descant.score.plan import Segment

_PAUSES = {"", "sp", "ap", "sil", "pau", "br", "spn", "<sp>", "<ap>", "<sil>", "<eps>", "|", "ep", "cl", "vf"}
HELD = "_"
"""Stands for a phoneme that goes on over a new note."""
_INITIALS = {*MANDARIN_INITIALS, "y", "w"}
# Finals as pinyin spells them after an initial, and as they stand alone.
_SPELLED = {"uei": "ui", "iou": "iu", "uen": "un", "i0": "i", "ir": "i", "iz": "i", "E": "e", "En": "an", "ue": "ve"}
_WHOLE = {"ui": "uei", "iu": "iou", "un": "uen", "i0": "iz", "E": "ie", "En": "ian", "ue": "ve"}
_ENGLISH = {symbol: name for name, symbol in IPA.items()} | {name.lower(): name for name in IPA}
_ENGLISH |= {"dx": "D", "axr": "ER", "ɾ": "D", "ɝ": "ER", "ɜ": "ER", "tʃ": "CH", "dʒ": "JH", "ɫ": "L", "ɒ": "AA"}
_ENGLISH |= {"aj": "AY", "aw": "AW", "ej": "EY", "ow": "OW", "ɔj": "OY", "ʉ": "UW", "ɐ": "AH", "ɟ": "G", "c": "K"}


def lay_end_to_end(names: Sequence[str], lengths_s: Sequence[float]) -> list[Segment]:
    if len(names) != len(lengths_s) or not all(0 <= length_s < 3600 for length_s in lengths_s):
        raise ValueError(f"its {len(names)} phonemes don't have one sound duration each")
    edges_s = list(accumulate(lengths_s, initial=0.0))
    return [Segment(*each) for each in zip(names, edges_s, edges_s[1:], strict=False)]


def translate(segments: Iterable[Segment]) -> list[Segment]:
    """Mandarin as Opencpop, M4Singer or DiffSinger write it, or English in ARPAbet or IPA. Pauses are left out."""
    sounds = [replace(s, phoneme=re.sub(r"^(zh|en)/", "", s.phoneme.strip())) for s in segments]
    sounds = [sound for sound in sounds if sound.phoneme.lower() not in _PAUSES and sound.end_s > sound.start_s]
    names = {_toneless(sound.phoneme) for sound in sounds} - {HELD}
    if names <= {*_INITIALS, *MANDARIN_FINALS, *_WHOLE}:
        return _mandarin(sounds)
    translated: list[Segment] = []
    for sound in sounds:
        if sound.phoneme == HELD:
            _hold(translated, sound)
        else:
            translated.append(replace(sound, phoneme=_english(sound.phoneme)))
    return translated


def _mandarin(sounds: list[Segment]) -> list[Segment]:
    translated: list[Segment] = []
    for before, sound in zip([None, *sounds], sounds, strict=False):
        name, initial = _toneless(sound.phoneme), before.phoneme if before and before.phoneme in _INITIALS else ""
        if name == HELD:
            _hold(translated, sound)
        elif name in _INITIALS:
            continue
        elif not before or not initial:
            translated.append(replace(sound, phoneme=_WHOLE.get(name, name)))
        else:
            syllable = pronounce_pinyin(initial + _SPELLED.get(name, name))
            translated += [before] if syllable.onset else []
            # Descant has no y or w: the glide is the start of the final.
            translated.append(Segment(syllable.vowel, (sound if syllable.onset else before).start_s, sound.end_s))
    return translated


def _hold(translated: list[Segment], sound: Segment) -> None:
    if translated and sound.start_s - translated[-1].end_s < 1e-3:
        translated[-1] = replace(translated[-1], end_s=sound.end_s)
    elif translated:
        translated.append(replace(sound, phoneme=translated[-1].phoneme))


def _toneless(name: str) -> str:
    return re.sub("[1-5]$", "", name)


def _english(symbol: str) -> str:
    plain, stress = symbol.rstrip("012"), symbol[-1] if symbol[-1] in "012" else "1"
    if (name := _ENGLISH.get(re.sub("[ːʰʲʷ\u032a\u0329]", "", plain).lower())) is None:
        raise ValueError(f"the phoneme {symbol!r} is not pinyin, ARPAbet or English IPA")
    if (name, stress) == ("AH", "0") or name == "AX":
        return "AX0"
    return name + stress * (name in VOWELS)
