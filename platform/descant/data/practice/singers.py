"""The practice corpus's singers."""

from dataclasses import dataclass
from typing import Literal

from descant.runtime.errors import DescantError


@dataclass(frozen=True)
class Singer:
    name: str
    language: str
    speaker: Literal["piper", "espeak", "gcin"]
    voice: str = ""
    """As the speaker names it."""
    octave: int = 0
    speaking_hz: tuple[int, int] = (100, 450)


SINGERS = {
    singer.name: singer
    for singer in (
        Singer("ljspeech", "en", "piper", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
        Singer("cori", "en", "piper", "en/en_GB/cori/high/en_GB-cori-high.onnx"),
        Singer("john", "en", "piper", "en/en_US/john/medium/en_US-john-medium.onnx", -1, (60, 250)),
        Singer("espeak", "zh", "espeak", "cmn-latn-pinyin", -1, (60, 250)),
        Singer("meilin", "zh", "gcin", speaking_hz=(80, 500)),
    )
}
DEFAULT_SINGER = SINGERS["ljspeech"]


def singer_named(name: str) -> Singer:
    if name not in SINGERS:
        raise DescantError(f"There is no practice singer '{name}'. Choose from: {', '.join(SINGERS)}.")
    return SINGERS[name]
