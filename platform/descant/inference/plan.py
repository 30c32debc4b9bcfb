"""All that is settled about a song before a token model runs. Bad input is refused here."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from descant.audio.contour import Contour, track_contour, tuning_offset
from descant.audio.files import Samples, resample
from descant.audio.level import stem_gain
from descant.audio.onsets import note_onsets
from descant.inference.accompaniment import chart_frames, hear, read_prompt, reads_codes
from descant.inference.vocal import fit_to_singer, singer_index
from descant.models.model_set import ModelSet
from descant.models.token_model import Inputs
from descant.runtime.errors import DescantError
from descant.runtime.timing import FRAME_RATE, count_frames
from descant.score.frames import Frames, tune_frames
from descant.score.harmony import fill_chords, tacet_spans
from descant.score.lrc import to_lrc
from descant.score.model import Score
from descant.score.pulse import find_beats

PLANNERS = ("tritower", "vocal-codec", "accompaniment-codec")
"""The components that planning needs loaded."""
RING_OUT_S = 1.5
"""How long the last chord may ring after the score ends."""
_LEAST_SINGING_S = 0.25
_SILENCE = 1e-4


@dataclass(frozen=True, eq=False)
class Plan:
    seed: int
    style: Inputs
    chart: Frames
    shape: tuple[int, ...]
    """Of a stem."""
    sample_rate: int
    bits: Literal[16, 24] = 16

    score: Score | None = None
    singer: int = 0
    lyrics: str | None = None
    tacets_s: list[tuple[float, float]] = field(default_factory=list)

    recording: tuple[Samples, Frames] | None = None
    """In place of a score: a vocal, and what V2A hears of it."""
    speed: float = 1
    """How much faster than it is played the accompaniment is run."""


def plan_score(models: ModelSet, score: Score, prompt: str, seed: int, singer: str | None) -> Plan:
    voice, style = singer_index(models.config("svs"), singer, score.notes), read_prompt(models.tritower, prompt)
    score = fit_to_singer(models.config("svs"), score, voice)
    n_frames, rate = count_frames(score.duration_s + RING_OUT_S), models.vocal_codec.sample_rate
    chords = fill_chords(score.chords, tune_frames(score.notes, n_frames), score.beats)
    chart, shape = chart_frames(score.beats, chords, n_frames), (n_frames * rate // FRAME_RATE,)
    return Plan(seed, style, chart, shape, rate, 16, score, voice, to_lrc(score), tacet_spans(score.chords))


def plan_recording(models: ModelSet, vocal: Samples, rate: int, prompt: str, seed: int, name: object = None) -> Plan:
    """The recording keeps its length, its one or two channels, and its sample rate unless that is below the models'."""
    style, v2a = read_prompt(models.tritower, prompt), models.config("v2a")
    silent = DescantError(
        f"{name or 'The recording'} is silent or has no singing in it. Give a recording of one voice."
    )
    if len(vocal) < _LEAST_SINGING_S * rate or abs(vocal).max() < _SILENCE:
        raise silent
    out_rate = max(rate, models.accompaniment_codec.sample_rate)
    vocal = resample(vocal, rate, out_rate)
    # One channel is listened to, since the other may be empty or out of phase.
    loudest = vocal if vocal.ndim == 1 else vocal[:, np.square(vocal).sum(axis=0).argmax()]
    gain = stem_gain(loudest, out_rate)
    heard, vocal = track_contour(loudest * gain, out_rate), vocal * gain
    if np.count_nonzero(heard.midi) < _LEAST_SINGING_S * FRAME_RATE:
        raise silent
    # The band plays at concert pitch. To match a singer who does not, it accompanies the song as a tape
    # at another speed would play it, and its own playing is then run at the opposite speed.
    offset = 0 if reads_codes(v2a) else tuning_offset(heard)
    speed = 2 ** (offset / 12)
    at = np.minimum(np.arange(round(len(heard.midi) * speed) + 1) / speed, len(heard.midi) - 1).round().astype(int)
    contour = Contour((heard.midi[at] - offset) * (heard.midi[at] > 0), heard.energy[at])
    beats, frames = find_beats(note_onsets(contour)), vars(contour)
    if reads_codes(v2a):
        frames = {key: x[at] for key, x in hear(v2a, models.vocal_codec, loudest * gain, out_rate).items()}
    chart = chart_frames(beats, fill_chords((), contour.midi, beats), len(at))
    return Plan(seed, style, chart, vocal.shape, out_rate, 24, recording=(vocal, frames), speed=speed)
