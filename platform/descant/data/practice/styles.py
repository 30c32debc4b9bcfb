"""The accompaniment styles.

A pattern is one 4/4 bar in sixteenths. `x` strikes the chord, `p` its root and fifth, and a digit one of its tones,
counted from the bottom; `b` is the bass note, `f` the fifth and `o` the bass an octave up; `-` holds and `.` rests.
In a drum's pattern `x` is a stroke and `s` a soft one.
"""

from dataclasses import dataclass

KICK, RIM, SNARE, CLAP, HAT, PEDAL, OPEN_HAT, RIDE, TAMBOURINE, SHAKER = 36, 37, 38, 39, 42, 44, 46, 51, 54, 70


@dataclass(frozen=True)
class Part:
    program: int
    """The General MIDI program, counted from 0."""
    lowest: int
    """The bottom of the octave that the part's chord tones lie in."""
    velocity: int
    pattern: str
    lead_s: float = 0.0
    """How early the part plays, so that a slow attack is heard on the beat."""


@dataclass(frozen=True)
class Style:
    name: str
    bpm: tuple[int, int]
    parts: tuple[Part, ...]
    drums: tuple[tuple[int, int, str], ...] = ()
    """Each drum's key, velocity and pattern."""
    swing: bool = False


_STYLES = (
    Style(
        "ballad",
        (56, 120),
        (Part(0, 36, 76, "b-------b-------"), Part(0, 55, 70, "x-1-x-2-x-1-x-2-")),
    ),
    Style(
        "folk",
        (66, 136),
        (Part(25, 40, 84, "b-------f-------"), Part(25, 54, 78, "x---x-x-x---x-x-")),
    ),
    Style(
        "pop",
        (80, 140),
        (Part(33, 33, 88, "b-----b-b-----b-"), Part(1, 57, 84, "x---x---x---x---")),
        ((KICK, 96, "x.......x.x....."), (SNARE, 88, "....x.......x..."), (HAT, 72, "x.s.x.s.x.s.x.s.")),
    ),
    Style(
        "rock",
        (88, 168),
        (
            Part(34, 31, 96, "b-b.b-b.b-b.b-b."),
            Part(30, 43, 66, "p--.p--.p--.p--.", 0.012),
            Part(27, 57, 92, "x--.x--.x--.x--."),
        ),
        ((KICK, 116, "x.....x.x......."), (SNARE, 112, "....x.......x..."), (OPEN_HAT, 70, "x...x...x...x...")),
    ),
    Style(
        "jazz",
        (76, 156),
        (Part(32, 33, 98, "b---f---o---f---"), Part(4, 55, 78, "x-----x.x---x-..")),
        ((RIDE, 80, "x...x.s.x...x.s."), (PEDAL, 76, "....x.......x...")),
        swing=True,
    ),
    Style(
        "electronic",
        (100, 144),
        (
            Part(38, 33, 88, "b.o.b.o.b.o.b.o."),
            Part(81, 60, 54, "x.1.x.2.x.1.x.2."),
            Part(50, 55, 62, "x---------------"),
        ),
        ((KICK, 120, "x...x...x...x..."), (CLAP, 92, "....x.......x..."), (OPEN_HAT, 60, "..x...x...x...x.")),
    ),
    Style(
        "reggae",
        (64, 120),
        (
            Part(33, 31, 100, "b--.b-..f--.b-.."),
            Part(27, 60, 84, "..x...x...x...x."),
            Part(17, 55, 62, "x-x.x-x.x-x.x-x."),
        ),
        ((KICK, 104, "x...x...x...x..."), (RIM, 100, "....x.......x..."), (HAT, 70, "x.s.x.s.x.s.x.s.")),
    ),
    Style(
        "orchestral",
        (54, 124),
        (
            Part(48, 58, 60, "x---------------", 0.04),
            Part(43, 36, 68, "b-------b-------", 0.04),
            Part(45, 48, 80, "x-..x-..x-..x-..", 0.01),
            Part(46, 62, 104, "x---x---x---x---"),
        ),
    ),
    Style(
        "hymn",
        (56, 116),
        (
            Part(19, 36, 60, "b-------b-------", 0.02),
            Part(19, 55, 64, "x-------x-------", 0.02),
            Part(0, 55, 92, "x---x---x---x---"),
        ),
    ),
    Style(
        "lullaby",
        (52, 112),
        (
            Part(46, 43, 84, "b-------f-------"),
            Part(46, 55, 72, "x---x---x---x---"),
            Part(8, 72, 76, "0-1-2-1-0-1-2-1-"),
        ),
    ),
    Style(
        "country",
        (84, 160),
        (
            Part(32, 36, 100, "b--.f--.b--.f--."),
            Part(25, 52, 82, "x--.x--.x--.x--."),
            Part(105, 60, 76, "0-2-1-2-0-2-1-2-"),
        ),
        ((KICK, 96, "x.......x......."), (TAMBOURINE, 88, "....x.......x..."), (SHAKER, 72, "x.s.x.s.x.s.x.s.")),
    ),
)
STYLES = {style.name: style for style in _STYLES}
