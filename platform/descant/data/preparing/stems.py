"""A recording's vocal and accompaniment: read, separated if need be, and brought to one length and level."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from descant.audio.contour import Contour, track_contour
from descant.audio.files import Samples, fit_length, read_recording, resample
from descant.audio.level import active_rms, at_stem_level
from descant.data.preparing.alignment import TimedLine
from descant.data.preparing.screening import SILENT_RMS, has_singing, is_faint, is_solo
from descant.data.preparing.stopwatch import Stopwatch
from descant.data.preparing.tools import Tools
from descant.data.recording import Recording, SetAside
from descant.runtime.storage import Location, on_disk
from descant.runtime.timing import FRAME_RATE

RATE = 24000
HOP = RATE // FRAME_RATE
_LONGEST_S = 20 * 60
_MOST_MISMATCH_S = 1.0
_GATE_MARGIN = 4


@dataclass(frozen=True)
class Stems:
    vocal: Samples
    accompaniment: Samples | None
    contour: Contour
    separated: bool


def load_stems(recording: Recording, root: Location, tools: Tools, watch: Stopwatch) -> Stems:
    with watch("read"):
        named = [name for name in (recording.vocal or recording.mix, *recording.accompaniment) if name]
        files = [_read(root / name, recording.span_s) for name in named]
        lead, *parts = (resample(_mono(samples), rate, RATE) for samples, rate in files)
    if not recording.vocal and not recording.mix:
        raise SetAside("it has no vocal")
    if any(abs(len(part) - len(lead)) > _MOST_MISMATCH_S * RATE for part in parts):
        raise SetAside(
            "its stems differ in length, so they may not be in time; export them from the same start to the same end"
        )
    if len(lead) < RATE // 3 or max(active_rms(each, RATE) for each in (lead, *parts)) < SILENT_RMS:
        raise SetAside("it is silent" if len(lead) >= RATE // 3 else "it is too short")
    backing = np.sum([fit_length(part, len(lead)) for part in parts], axis=0) if parts else None

    solo, contour = bool(recording.vocal or tools.options.solo), None
    if not solo and tools.options.solo is None and not parts and not recording.curated:
        with watch("pitch"):
            solo = is_solo(contour := track_contour(at_stem_level(lead, RATE), RATE))
    if not solo:
        separator = tools.separator()
        with watch("separate"):
            vocal = fit_length(separator.vocal(*files[0], RATE), len(lead))
        lead, backing, contour = vocal, lead - vocal, None

    if backing is not None and is_faint(lead, backing, RATE):
        lead = 0 * lead
    if backing is not None and is_faint(backing, lead, RATE):
        backing = None
    length = -(-len(lead) // HOP) * HOP
    vocal = fit_length(at_stem_level(lead, RATE), length)
    with watch("pitch"):
        contour = contour or track_contour(vocal, RATE)
    # A caption makes an instrumental worth keeping in a published corpus.
    if not has_singing(contour) and not (recording.curated and recording.captions):
        raise SetAside("it has no vocal")
    return Stems(
        vocal, None if backing is None else fit_length(at_stem_level(backing, RATE), length), contour, not solo
    )


def sounding(lines: Sequence[TimedLine], n_frames: int) -> NDArray[np.bool_]:
    """The frames in which the lines have a phoneme."""
    frames = np.zeros(n_frames, dtype=bool)
    for sound in (sound for line in lines for word in line.words for sound in word.phonemes):
        frames[round(sound.start_s * FRAME_RATE) : round(sound.end_s * FRAME_RATE) + 1] = True
    return frames


def gate(vocal: Samples, sung: NDArray[np.bool_]) -> Samples:
    """Silence between the `sung` frames, where there is only room noise or what separation left of the band."""
    near = np.convolve(sung, np.ones(2 * _GATE_MARGIN + 1))[_GATE_MARGIN:-_GATE_MARGIN] > 0
    gains = np.interp(np.arange(len(vocal)) / HOP, np.arange(len(near)), np.convolve(near, [0.25, 0.5, 0.25])[1:-1])
    return vocal * gains.astype(np.float32)


def _read(path: Location, span_s: tuple[float, float] | None) -> tuple[Samples, int]:
    with on_disk(path) as file:
        samples, rate = read_recording(file)
    if span_s and len(samples) > (span_s[1] - span_s[0] + _MOST_MISMATCH_S) * rate:
        samples = samples[round(span_s[0] * rate) : round(span_s[1] * rate)]
    if len(samples) > _LONGEST_S * rate:
        raise SetAside(f"it is longer than {_LONGEST_S // 60} minutes; cut it into songs")
    return samples, rate


def _mono(samples: Samples) -> Samples:
    """Where two channels cancel, the first alone."""
    if samples.ndim == 1:
        return samples
    mean = samples.mean(axis=1)
    return mean if mean.std() > 0.1 * samples.std() else samples[:, 0].copy()
