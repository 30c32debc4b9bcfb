"""A score as it is performed: repeats unrolled, ties merged, times in seconds."""

from dataclasses import dataclass

DEFAULT_BPM = 120.0
LOWEST_NOTE, HIGHEST_NOTE = 36, 88
SEMITONES = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}
NOTE_NAMES = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")


@dataclass(frozen=True)
class Note:
    start_s: float
    duration_s: float
    midi: int
    lyric: str
    """The syllable as written, or "" on a note that holds the syllable before it."""
    continues: bool = False
    """Whether the word goes on in the next syllable."""
    spelled: str = ""
    """The pronunciation that the score gives, as upper-case ARPAbet or lower-case pinyin."""
    language: str = "en"
    pinyin: str = ""
    """On a Mandarin note, its syllables as they are read in context."""

    @property
    def end_s(self) -> float:
        return self.start_s + self.duration_s


@dataclass(frozen=True)
class Beat:
    start_s: float
    duration_s: float
    index: int
    """The place in the bar, from 0."""
    per_bar: int
    compound: bool = False
    """Whether the beat divides in three."""

    @property
    def end_s(self) -> float:
        return self.start_s + self.duration_s

    @property
    def role(self) -> int:
        """The beat of a 4/4 bar that this one feels like, so that one set of patterns serves every metre."""
        if self.index < 2:
            return self.index
        if self.per_bar % 3 == 0:
            return (2, 1, 3)[self.index % 3]
        return (2, 3)[self.index % 2]


@dataclass(frozen=True)
class Chord:
    """A chord symbol. It lasts until the next one."""

    start_s: float
    pitch_classes: tuple[int, ...]
    """Root first, with C as 0. Empty where the score says that there is no chord."""
    bass: int


@dataclass(frozen=True)
class Score:
    notes: tuple[Note, ...]
    beats: tuple[Beat, ...]
    chords: tuple[Chord, ...]
    duration_s: float
    title: str = ""
    bpm: float = DEFAULT_BPM
    """Quarter notes a minute, where the singing starts."""


@dataclass(frozen=True)
class Ensemble(Score):
    parts: tuple[tuple[Note, ...], ...] = ()
    """What every part plays, the sung one included."""


def note_name(midi: int) -> str:
    return f"{NOTE_NAMES[midi % 12]}{midi // 12 - 1}"


def clock_text(time_s: float) -> str:
    minutes, tenths = divmod(round(time_s * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def place_of(note: Note) -> str:
    """How a message points to a note."""
    return f"at {clock_text(note.start_s)}" + f", on {note.lyric!r}" * bool(note.lyric)
