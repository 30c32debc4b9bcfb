"""What is sung to be measured: shipped lead sheets that no practice corpus contains, or the user's own scores."""

from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path
from random import Random

from descant.audio.files import Samples
from descant.data.practice import band
from descant.data.practice.arrange import Stroke
from descant.data.practice.render import SAMPLE_RATE, VERSION, perform
from descant.data.practice.singers import SINGERS, Singer
from descant.data.practice.styles import STYLES
from descant.inference.plan import RING_OUT_S
from descant.runtime.errors import DescantError
from descant.runtime.storage import fingerprint
from descant.runtime.timing import FRAME_RATE, count_frames
from descant.score.frames import tune_frames
from descant.score.harmony import fill_chords
from descant.score.model import Score
from descant.score.reading import read_score
from descant.score.words import gather_lines

_FOLDER = Path(__file__).parent / "songs"
# Each song's reference style, and its prompt.
_SONGS = {
    "en": {
        "harbour.musicxml": ("ballad", "a slow and tender song for the piano"),
        "market.musicxml": ("pop", "feel-good pop with a full band"),
        "orchard.musicxml": ("folk", "someone strumming an acoustic guitar by the fire"),
        "highway.musicxml": ("rock", "a rock band with crunchy guitars and big drums"),
        "midnight.musicxml": ("jazz", "a small jazz combo in a dim bar"),
        "winter.musicxml": ("orchestral", "warm strings, like the end of a movie"),
        "neon.abc": ("electronic", "synthesizers and a four-on-the-floor kick"),
        "island.abc": ("reggae", "a reggae groove on the beach"),
        "valley.abc": ("hymn", "an organ in an old cathedral"),
        "cradle.abc": ("lullaby", "a music box to send a baby to sleep"),
        "prairie.abc": ("country", "banjo picking at a barn dance"),
    },
    "zh": {
        "chuntian.abc": ("folk", "a guitar strummed in the open air"),
        "yueliang.abc": ("ballad", "a wistful piano late in the evening"),
        "haibian.abc": ("pop", "a summer hit from the pop charts"),
    },
}
_MOST_LINES = 8


@dataclass(frozen=True)
class Sheet:
    file: Path
    style: str
    prompt: str

    @property
    def name(self) -> str:
        return self.file.stem


@dataclass(frozen=True)
class HeldOutSong:
    sheet: Sheet
    score: Score
    vocal: Samples
    accompaniment: Samples
    """The reference stems, from the practice corpus's renderer."""
    doubling: Samples
    """A piano that plays only the tune: a control."""
    sample_rate: int = SAMPLE_RATE


def list_sheets(language: str, folder: Path | None = None) -> list[Sheet]:
    """The files of `folder` take the English songs' prompts in turn."""
    if folder is None:
        return [Sheet(_FOLDER / name, *setting) for name, setting in _SONGS[language].items()]
    files = sorted(file for file in folder.glob("[!.]*") if file.is_file())
    if not files:
        raise DescantError(f"{folder} is not a folder with scores in it. Give one for --scores.")
    if len({file.stem for file in files}) < len(files):
        raise DescantError(f"Two scores in {folder} differ only in their suffix. Rename one.")
    return [Sheet(file, *setting) for file, setting in zip(files, cycle(_SONGS["en"].values()), strict=False)]


def reference_singer(name: str, language: str) -> Singer:
    """The practice singer of that name, or else the first of that language."""
    fitting = [singer for singer in SINGERS.values() if singer.language == language]
    return next((singer for singer in fitting if singer.name == name), fitting[0])


def set_fingerprint(sheets: list[Sheet], singer: Singer) -> str:
    """Figures are comparable when this is the same."""
    parts = (f"{sheet.style} {sheet.prompt}".encode() + sheet.file.read_bytes() for sheet in sheets)
    return fingerprint(f"{VERSION} {singer.name}", *parts)


def read_opening(sheet: Sheet) -> Score:
    """The score, to the end of the bar in which its eighth line ends."""
    score = read_score(sheet.file)
    if len(lines := gather_lines(score.notes)) <= _MOST_LINES:
        return score
    sung_s = lines[_MOST_LINES - 1][-1].end_s - 1e-6
    end_s = min((b.start_s for b in score.beats if b.index == 0 and b.start_s > sung_s), default=score.duration_s)
    return replace(
        score,
        notes=tuple(note for note in score.notes if note.start_s < sung_s),
        beats=tuple(beat for beat in score.beats if beat.start_s < end_s),
        chords=tuple(chord for chord in score.chords if chord.start_s < end_s),
        duration_s=end_s,
    )


def render_song(sheet: Sheet, score: Score, singer: Singer) -> HeldOutSong:
    style, n_frames = STYLES[sheet.style], count_frames(score.duration_s + RING_OUT_S)
    chart = replace(score, chords=tuple(fill_chords(score.chords, tune_frames(score.notes, n_frames), score.beats)))
    vocal, accompaniment = perform(
        chart, gather_lines(score.notes), style, bool(style.drums), Random(sheet.name), n_frames / FRAME_RATE, singer
    )
    tune = [Stroke(0, note.midi, 80, note.start_s, note.end_s) for note in score.notes]
    return HeldOutSong(sheet, score, vocal, accompaniment, band.play(tune, len(vocal), SAMPLE_RATE))
