"""Speaking Mandarin from gcin-voice's recorded syllables."""

import os
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from descant.audio.files import Samples, read_audio, resample
from descant.data.practice.lyrics import common_characters
from descant.data.practice.speech import SPEECH_HOP, SPEECH_RATE, Speech
from descant.runtime.errors import DescantError
from descant.score.language.mandarin import pronounce_pinyin
from descant.score.language.phonemes import SONORANTS

RECORDING = "5.ogg"
"""The speaker whose recordings are under CC BY 3.0."""
_TONES = ("", "4", "2", "3")
"""Level tones are best to sing from."""


def find_recordings() -> Path:
    folder = Path(os.environ.get("DESCANT_GCIN_VOICE", "/usr/share/gcin-voice/ogg"))
    if not folder.is_dir():
        raise DescantError(
            "The Mandarin voice is missing. Run `sudo apt-get install gcin-voice`, "
            "or set DESCANT_GCIN_VOICE to its ogg folder."
        )
    return folder


def speak_syllables(words: Sequence[Sequence[str]]) -> Speech:
    """Each word is one syllable. Where its vowel starts again after a rest, it is said again."""
    pieces, spans, at = [], [], 0
    for word in words:
        syllable = tuple(dict.fromkeys(word))
        for phoneme in word:
            samples, edge = _syllable(_source(syllable, phoneme))
            first, last = (0, edge) if phoneme != word[-1] else (edge, len(samples) // SPEECH_HOP)
            pieces.append(samples[first * SPEECH_HOP : last * SPEECH_HOP])
            spans.append((at, at + last - first - (phoneme == word[-1])))
            at += last - first
    return Speech(np.concatenate(pieces), np.array(spans, dtype=np.float64))


@cache
def _source(syllable: tuple[str, ...], phoneme: str) -> tuple[str, ...]:
    """The recording to take a phoneme from. A few syllables have none, and are joined from two others."""

    def fit(found: tuple[str, ...]) -> tuple[bool, ...]:
        alike = (found[-1][:length] == syllable[-1][:length] for length in (1, 2))
        return found == syllable, phoneme in found, *alike, len(found) == 1

    return max(_recordings(), key=fit)


@lru_cache(maxsize=512)
def _syllable(phonemes: tuple[str, ...]) -> tuple[Samples, int]:
    """The trimmed recording, and the hop at which its final starts."""
    samples = resample(*read_audio(_recordings()[phonemes]), SPEECH_RATE)
    hops = samples[: len(samples) // SPEECH_HOP * SPEECH_HOP].reshape(-1, SPEECH_HOP)
    hops = hops * 0.3 / abs(hops).max()
    power = np.square(abs(np.fft.rfft(hops * np.hanning(SPEECH_HOP))))
    heard = np.flatnonzero(power.sum(1) > 10**-3.2 * power.sum(1).max())
    first, last = heard[0], np.flatnonzero(power.sum(1) > 10**-2 * power.sum(1).max())[-1] + 1
    if len(phonemes) == 1:
        return hops[first:last].ravel(), 0
    # A final starts where the voice does or, after a hum, where the formants open.
    band = power[first:last, 5:35] if phonemes[0] in SONORANTS else power[first:last, 1:10]
    level = np.log(band.sum(1) + 1e-9)
    early = level[: max(6, len(level) * 2 // 5)]
    edge = np.argmax(early[3:] - early[1:-2]) + 2 if phonemes[0] in SONORANTS else np.argmax(level > level.max() - 3)
    return hops[first:last].ravel(), int(np.clip(edge, 1, last - first - 3))


@cache
def _recordings() -> dict[tuple[str, ...], Path]:
    """By their phonemes."""
    from pypinyin.style.bopomofo import converter

    found, folder = {}, find_recordings()
    for pinyin in common_characters().values():
        zhuyin, syllable = converter.to_bopomofo(pinyin).strip("ˊˇˋ˙"), pronounce_pinyin(pinyin)
        if paths := [path for tone in _TONES if (path := folder / f"{zhuyin}{tone}" / RECORDING).is_file()]:
            found[*syllable.onset, syllable.vowel] = paths[0]
    return found
