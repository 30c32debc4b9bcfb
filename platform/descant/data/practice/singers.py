"""The practice corpus's singers."""

from dataclasses import dataclass

from descant.runtime.errors import DescantError


@dataclass(frozen=True)
class Singer:
    name: str
    language: str
    piper: str = ""
    """The Piper voice that speaks for an English singer."""
    octave: int = 0
    speaking_hz: tuple[int, int] = (100, 450)


SINGERS = {
    singer.name: singer
    for singer in (
        Singer("ljspeech", "en", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
        Singer("cori", "en", "en/en_GB/cori/high/en_GB-cori-high.onnx"),
        Singer("john", "en", "en/en_US/john/medium/en_US-john-medium.onnx", -1, (60, 250)),
        Singer("meilin", "zh", speaking_hz=(80, 500)),
    )
}
DEFAULT_SINGER = SINGERS["ljspeech"]


def singer_named(name: str) -> Singer:
    if name not in SINGERS:
        raise DescantError(f"There is no practice singer '{name}'. Choose from: {', '.join(SINGERS)}.")
    return SINGERS[name]
