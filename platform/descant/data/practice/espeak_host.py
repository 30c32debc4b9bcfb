"""A program that has eSpeak NG's library say one text: `espeak_host.py LIBRARY VOICE TEXT`.

It prints JSON: the samples, and each phoneme with the sample that it starts at. eSpeak's own command gives no times,
and its library carries noise and phase from one text to the next, so only a new process always sounds the same.
"""

import ctypes
import itertools
import json
import sys
from typing import Any

_SYNCHRONOUS, _WITH_PHONEME_EVENTS, _RATE_PARAMETER, _UTF8, _PHONEME_EVENT = 2, 1, 1, 1, 7
"""From eSpeak's speak_lib.h, as `_Event` is."""
_WORDS_PER_MINUTE = 130


class _Event(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ("kind", "message", "character", "length", "time_ms", "sample")),
        ("user_data", ctypes.c_void_p),
        ("phoneme", ctypes.c_char * 8),
    )


def main(name: str, voice: str, text: str) -> None:
    library, samples, marks = ctypes.CDLL(name), list[int](), list[tuple[str, int]]()

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.POINTER(_Event))
    def receive(audio: Any, count: int, events: Any) -> int:
        samples.extend(audio[:count])
        for event in itertools.takewhile(lambda event: event.kind, events):
            if event.kind == _PHONEME_EVENT:
                marks.append((event.phoneme.decode(), event.sample))
        return 0

    library.espeak_Initialize(_SYNCHRONOUS, 0, None, _WITH_PHONEME_EVENTS)
    if library.espeak_SetVoiceByName(voice.encode()):
        sys.exit(f"It has no voice {voice}. Install version 1.51 or later.")
    library.espeak_SetSynthCallback(receive)
    library.espeak_SetParameter(_RATE_PARAMETER, _WORDS_PER_MINUTE, 0)
    library.espeak_Synth(text.encode(), ctypes.c_size_t(len(text) + 1), 0, 0, 0, _UTF8, None, None)
    print(json.dumps([samples, marks]))


if __name__ == "__main__":
    main(*sys.argv[1:])
