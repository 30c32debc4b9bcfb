"""The phoneme inventories.

English is in upper-case ARPAbet, where a vowel may end in a stress digit: 1 primary, 2 secondary, 0 none.
Mandarin is in lower-case pinyin initials and whole finals, with `iz` for the vowel of zi and `ir` for that of zhi.
"""

SILENCE = "SIL"

IPA = {
    "AA": "ɑ", "AE": "æ", "AH": "ʌ", "AO": "ɔ", "AW": "aʊ", "AX": "ə", "AY": "aɪ", "EH": "ɛ",
    "ER": "ɚ", "EY": "eɪ", "IH": "ɪ", "IY": "i", "OW": "oʊ", "OY": "ɔɪ", "UH": "ʊ", "UW": "u",
    "B": "b", "CH": "t͡ʃ", "D": "d", "DH": "ð", "F": "f", "G": "ɡ", "HH": "h", "JH": "d͡ʒ",
    "K": "k", "L": "l", "M": "m", "N": "n", "NG": "ŋ", "P": "p", "R": "ɹ", "S": "s",
    "SH": "ʃ", "T": "t", "TH": "θ", "V": "v", "W": "w", "Y": "j", "Z": "z", "ZH": "ʒ",
}  # fmt: skip

MANDARIN_INITIALS = "b p m f d t n l g k h j q x zh ch sh r z c s".split()
MANDARIN_FINALS = """
a o e ai ei ao ou an en ang eng ong er i iz ir ia io ie iao iou ian in iang ing iong
u ua uo uai uei uan uen uang ueng v ve van vn
""".split()

PHONEMES = {"en": (SILENCE, *IPA), "zh": (SILENCE, *MANDARIN_INITIALS, *MANDARIN_FINALS)}
VOWELS = frozenset(name for name in IPA if name[0] in "AEIOU")
DIPHTHONGS = frozenset({"AW", "AY", "EY", "OW", "OY"})
SONORANTS = frozenset({"L", "M", "N", "NG", "R", "W", "Y", "l", "m", "n", "r"})
VOICELESS = frozenset({"CH", "F", "HH", "K", "P", "S", "SH", "T", "TH", *MANDARIN_INITIALS}) - SONORANTS


def unstressed(phoneme: str) -> str:
    return phoneme.rstrip("012")


def is_vowel(phoneme: str) -> bool:
    return unstressed(phoneme) in VOWELS or phoneme in MANDARIN_FINALS


def phonemes_of(languages: str) -> tuple[str, ...]:
    """Silence, and the sounds of a code such as `zh` or `zh+en`. Other languages are written in English sounds."""
    return tuple(dict.fromkeys(name for code in languages.split("+") for name in PHONEMES.get(code, PHONEMES["en"])))
