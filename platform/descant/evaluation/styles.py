"""Whether a prompt is obeyed, to classifiers that have heard only the practice renderer's arrangements."""

from collections.abc import Callable, Iterator, Sequence
from random import Random

import librosa
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from descant.audio.files import Samples
from descant.audio.level import at_stem_level
from descant.data.practice import band
from descant.data.practice.arrange import arrange
from descant.data.practice.compose import compose
from descant.data.practice.lyrics import draw_line
from descant.data.practice.render import SAMPLE_RATE
from descant.data.practice.styles import STYLES
from descant.evaluation.measures import Values
from descant.evaluation.tally import Tally
from descant.score.model import Score

# No caption of the practice corpus is worded like these. The last of each names none of its genres or instruments.
PROMPTS = {
    "ballad": ("just me and a piano, heartbroken", "a tearful ballad for the closing credits", "a lonely pianist"),
    "folk": ("folk tune from a coffee house", "strumming an acoustic on the porch", "an unplugged troubadour"),
    "pop": ("bubblegum pop for teenagers", "chart-topping pop anthem", "a mainstream hit with a big hook"),
    "rock": ("stadium rock, amps turned up", "riffs on a fuzzy electric guitar", "headbanging with overdrive"),
    "jazz": ("jazz in a basement at two in the morning", "make it swing like a big city bar", "bebop quartet"),
    "electronic": ("techno for a warehouse party", "retro synthesizers and sequencers", "a trance rave with a dj"),
    "reggae": ("roots reggae from kingston", "ska with chops between the beats", "a jamaican rasta groove"),
    "orchestral": ("a whole orchestra of strings", "cinematic soundtrack for a hero", "a philharmonic overture"),
    "hymn": ("sunday hymn for the congregation", "pipe organ under a stone vault", "worship in a cathedral"),
    "lullaby": ("a lullaby for my newborn", "tinkling music box in the attic", "hush the baby to sleep"),
    "country": ("country tune from nashville", "quick banjo in the mountains", "cowboys at a rodeo"),
}
_WITH_DRUMS, _NO_DRUMS = "{} with a drummer", ("{}, no drums", "{}, without drums please", "no percussion at all: {}")
_LESSONS = 12
"""Songs in each style that the classifiers learn from."""


class StyleJudge:
    def __init__(self, names: Sequence[str] = tuple(STYLES), lessons: int = _LESSONS) -> None:
        self.names = names
        cases = [(name, bool(STYLES[name].drums) and turn % 2 == 0, turn) for name in names for turn in range(lessons)]
        heard = [_traits(_played(name, _tune(name, f"lesson {turn}"), drums)) for name, drums, turn in cases]
        self.style, self.drums = (
            make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=1000)).fit(heard, labels)
            for labels in list(zip(*cases, strict=True))[:2]
        )

    def count(self, tally: Tally, play: Callable[[Score, str], Samples], ceiling: Callable[[Samples], Samples]) -> None:
        """`play` accompanies a score to a prompt, and `ceiling` passes audio through the codec."""
        for name in self.names:
            for turn, (prompt, drums) in enumerate(_trials(name)):
                score = _tune(name, f"trial {turn}")
                reference = _played(name, score, bool(STYLES[name].drums) and drums is not False)
                takes = {"model": play(score, prompt), "ceiling": ceiling(reference), "reference": reference}
                for source, audio in takes.items():
                    if drums is None:
                        tally.add("style_heard", source, self.style.predict([_traits(audio)]) == name)
                    else:
                        asked = f"{source}, {'with' if drums else 'no'} drums"
                        tally.add("drums_heard", asked, self.drums.predict([_traits(audio)]) == drums)
        tally.set("style_heard", "control: chance", 1 / len(self.names))


def _trials(name: str) -> Iterator[tuple[str, bool | None]]:
    yield from ((prompt, None) for prompt in PROMPTS[name])
    if STYLES[name].drums:
        yield _WITH_DRUMS.format(PROMPTS[name][0]), True
        yield from ((wording.format(PROMPTS[name][0]), False) for wording in _NO_DRUMS)


def _tune(name: str, seed: str) -> Score:
    rng = Random(f"{name} {seed}")
    return compose(rng, [draw_line(rng, 8) for _ in range(2)], rng.uniform(*STYLES[name].bpm))


def _played(name: str, score: Score, drums: bool) -> Samples:
    strokes = arrange(Random(0), score, STYLES[name], drums)
    return band.play(strokes, round(score.duration_s * SAMPLE_RATE), SAMPLE_RATE)


def _traits(audio: Samples) -> Values:
    """Each mel band's mean level, spread and rate of rise."""
    power = librosa.feature.melspectrogram(y=at_stem_level(audio, SAMPLE_RATE), sr=SAMPLE_RATE, n_mels=32, n_fft=1024)
    level = np.log(power + 1e-4)
    return np.concatenate([level.mean(1), level.std(1), np.diff(level).clip(0).mean(1)])
