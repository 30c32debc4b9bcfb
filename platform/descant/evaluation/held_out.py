"""The fixed held-out set: lead sheets that no practice corpus contains, each with a prompt and a reference."""

from dataclasses import dataclass
from pathlib import Path
from random import Random

from descant.audio.files import Samples
from descant.data.practice import band
from descant.data.practice.arrange import Stroke
from descant.data.practice.render import SAMPLE_RATE, perform
from descant.data.practice.styles import STYLES
from descant.inference.plan import RING_OUT_S
from descant.runtime.storage import fingerprint
from descant.runtime.timing import FRAME_RATE, count_frames
from descant.score.model import Score
from descant.score.reading import read_score
from descant.score.words import gather_lines

_FOLDER = Path(__file__).parent / "songs"
# Each song's reference style, and its prompt.
_SONGS = {
    "harbour": ("ballad", "a slow and tender song for the piano"),
    "market": ("pop", "feel-good pop with a full band"),
    "orchard": ("folk", "someone strumming an acoustic guitar by the fire"),
    "highway": ("rock", "a rock band with crunchy guitars and big drums"),
    "midnight": ("jazz", "a small jazz combo in a dim bar"),
    "winter": ("orchestral", "warm strings, like the end of a movie"),
}


@dataclass(frozen=True)
class HeldOutSong:
    name: str
    score: Score
    prompt: str
    vocal: Samples
    accompaniment: Samples
    """The reference stems, from the practice corpus's renderer."""
    doubling: Samples
    """A piano that plays only the tune: a control."""
    sample_rate: int = SAMPLE_RATE


def song_names() -> list[str]:
    return list(_SONGS)


def set_fingerprint(names: list[str]) -> str:
    """Figures are comparable when this is the same."""
    return fingerprint(*(f"{_SONGS[name]}{(_FOLDER / f'{name}.musicxml').read_text('utf-8')}" for name in names))


def load_song(name: str) -> HeldOutSong:
    score, (style_name, prompt) = read_score(_FOLDER / f"{name}.musicxml"), _SONGS[name]
    style, duration_s = STYLES[style_name], count_frames(score.duration_s + RING_OUT_S) / FRAME_RATE
    vocal, accompaniment = perform(score, gather_lines(score.notes), style, bool(style.drums), Random(name), duration_s)
    tune = [Stroke(0, note.midi, 80, note.start_s, note.end_s) for note in score.notes]
    return HeldOutSong(name, score, prompt, vocal, accompaniment, band.play(tune, len(vocal), SAMPLE_RATE))
