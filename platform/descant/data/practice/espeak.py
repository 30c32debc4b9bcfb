"""Speaking Mandarin with eSpeak NG's formant synthesiser, and knowing where each sound lies."""

import ctypes.util
import json
import subprocess
import sys
from collections.abc import Sequence
from functools import cache

import numpy as np

from descant.data.practice import espeak_host
from descant.data.practice.speech import SPEECH_HOP, Speech
from descant.runtime.errors import DescantError
from descant.score.language.mandarin import pronounce_pinyin, syllables

_END_OF_WORD = "_|"


@cache
def find_espeak() -> str:
    if not (name := ctypes.util.find_library("espeak-ng")):
        raise DescantError("The Mandarin voice is missing. Run `sudo apt-get install espeak-ng`.")
    return name


def speak_mandarin(words: Sequence[Sequence[str]], voice: str) -> Speech:
    """Each word is one syllable, said on the level tone. Where its final starts again after a rest, it is reused."""
    text = " ".join(f"{_spellings()[tuple(dict.fromkeys(word))]}1" for word in words)
    command = [sys.executable, "-I", "-S", espeak_host.__file__, find_espeak(), voice, text]
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
        raise DescantError(f"eSpeak NG failed. {done.stderr.strip()[-300:]}")
    samples, marks = json.loads(done.stdout)
    spans, start, remaining = [], 0.0, iter(marks)
    for word in words:
        hops = []
        for phoneme, sample in remaining:
            hops.append(sample / SPEECH_HOP)
            if phoneme == _END_OF_WORD:
                break
        # The silence before a stop is part of it.
        edge = hops[word[0] != word[-1]]
        spans += [(edge, hops[-1] - 1) if phoneme == word[-1] else (start, edge) for phoneme in word]
        start = hops[-1]
    return Speech((np.array(samples) / 2**15).astype(np.float32), np.array(spans))


@cache
def _spellings() -> dict[tuple[str, ...], str]:
    """Pinyin, by its phonemes. Of two spellings, the earlier in the alphabet is the usual one, as "ju" is for "jv"."""
    ordered = sorted(syllables(), reverse=True)
    return {(*(sounds := pronounce_pinyin(each)).onset, sounds.vowel): each for each in ordered}
