"""Speaking Mandarin with eSpeak NG's formant synthesiser, and knowing where each sound lies."""

import ctypes
import ctypes.util
import itertools
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from descant.data.practice.speech import SPEECH_HOP, Speech
from descant.runtime.errors import DescantError
from descant.score.language.mandarin import pronounce_pinyin, syllables

_SYNCHRONOUS, _WITH_PHONEME_EVENTS, _RATE_PARAMETER, _UTF8, _PHONEME_EVENT = 2, 1, 1, 1, 7
"""From eSpeak's speak_lib.h, as `_Event` is."""
_WORDS_PER_MINUTE = 130
_END_OF_WORD = b"_|"
_SPEAKING = threading.Lock()


class _Event(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ("kind", "message", "character", "length", "time_ms", "sample")),
        ("user_data", ctypes.c_void_p),
        ("phoneme", ctypes.c_char * 8),
    )


_Receiver = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.POINTER(_Event))


@cache
def load_espeak() -> ctypes.CDLL:
    if not (name := ctypes.util.find_library("espeak-ng")):
        raise DescantError("The Mandarin voice is missing. Run `sudo apt-get install espeak-ng`.")
    library = ctypes.CDLL(name)
    library.espeak_Initialize(_SYNCHRONOUS, 0, None, _WITH_PHONEME_EVENTS)
    return library


def speak_mandarin(words: Sequence[Sequence[str]], voice: str) -> Speech:
    """Each word is one syllable, said on the level tone. Where its final starts again after a rest, it is reused."""
    text = " ".join(f"{_spellings()[tuple(dict.fromkeys(word))]}1" for word in words)
    samples, marks = _synthesise(text, voice)
    spans, start, remaining = [], 0.0, iter(marks)
    for word in words:
        hops = []
        for phoneme, hop in remaining:
            hops.append(hop)
            if phoneme == _END_OF_WORD:
                break
        # The silence before a stop is part of it.
        edge = hops[word[0] != word[-1]]
        spans += [(edge, hops[-1] - 1) if phoneme == word[-1] else (start, edge) for phoneme in word]
        start = hops[-1]
    return Speech(np.float32(samples) / 2**15, np.array(spans))


def _synthesise(text: str, voice: str) -> tuple[list[int], list[tuple[bytes, float]]]:
    """The samples, and each of eSpeak's phonemes with the hop that it starts at."""
    library, samples, marks = load_espeak(), list[int](), list[tuple[bytes, float]]()

    @_Receiver
    def receive(audio: Any, count: int, events: Any) -> int:
        samples.extend(audio[:count])
        for event in itertools.takewhile(lambda event: event.kind, events):
            if event.kind == _PHONEME_EVENT:
                marks.append((event.phoneme, event.sample / SPEECH_HOP))
        return 0

    with _SPEAKING:
        if library.espeak_SetVoiceByName(voice.encode()):
            raise DescantError(f"This eSpeak NG has no voice {voice}. Install version 1.51 or later.")
        library.espeak_SetSynthCallback(receive)
        library.espeak_SetParameter(_RATE_PARAMETER, _WORDS_PER_MINUTE, 0)
        library.espeak_Synth(text.encode(), ctypes.c_size_t(len(text) + 1), 0, 0, 0, _UTF8, None, None)
    return samples, marks


@cache
def _spellings() -> dict[tuple[str, ...], str]:
    """Pinyin, by its phonemes. Of two spellings, the earlier in the alphabet is the usual one, as "ju" is for "jv"."""
    ordered = sorted(syllables(), reverse=True)
    return {(*(sounds := pronounce_pinyin(each)).onset, sounds.vowel): each for each in ordered}
