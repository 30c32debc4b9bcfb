"""The stages joined: from a score, or from a recorded vocal, to a song."""

from collections.abc import Iterable

import numpy as np
from torch import Tensor

from descant.audio.contour import Contour, track_contour, tuning_offset
from descant.audio.files import Samples, fit_length, resample
from descant.audio.level import stem_gain
from descant.audio.mixing import balance, mute
from descant.audio.onsets import note_onsets
from descant.inference.accompaniment import accompany_codes, hear, read_prompt
from descant.inference.song import Song
from descant.inference.vocal import fit_to_singer, sing_codes, singer_index
from descant.models.model_set import ModelSet
from descant.models.vocoder import Vocoder
from descant.runtime.errors import DescantError
from descant.runtime.progress import meter
from descant.runtime.timing import FRAME_RATE, count_frames
from descant.score.frames import tune_frames
from descant.score.harmony import fill_chords, tacet_spans
from descant.score.lrc import to_lrc
from descant.score.model import Score
from descant.score.pulse import find_beats

RING_OUT_S = 1.5
"""How long the last chord may ring after the score ends."""
_LEAST_SINGING_S = 0.25
_SILENCE = 1e-4


def sing_score(models: ModelSet, score: Score, prompt: str, seed: int, singer: str | None, progress: bool) -> Song:
    voice, style = singer_index(models.svs, singer), read_prompt(models.tritower, prompt)
    score = fit_to_singer(models.svs, score, voice)
    n_frames, rate = count_frames(score.duration_s + RING_OUT_S), models.vocal_vocoder.sample_rate
    sung = sing_codes(models.svs, models.vocal_codec, score, voice, seed, n_frames)
    vocal = vocode(models.vocal_vocoder, sung, n_frames, "Singing", progress)
    heard = hear(models.v2a, models.vocal_codec, vocal, rate)
    chords = fill_chords(score.chords, tune_frames(score.notes, n_frames), score.beats)
    codes = accompany_codes(models.v2a, heard, score.beats, chords, style, seed)
    backing = vocode(models.accompaniment_vocoder, codes, n_frames, "Accompanying", progress)
    backing = fit_length(resample(backing, models.accompaniment_vocoder.sample_rate, rate), len(vocal))
    return Song(*balance(vocal, mute(backing, tacet_spans(score.chords), rate), rate), rate, to_lrc(score))


def accompany_recording(models: ModelSet, vocal: Samples, rate: int, prompt: str, seed: int, progress: bool) -> Song:
    """The recording keeps its length, its one or two channels, and its sample rate unless that is below the models'."""
    style, vocoder = read_prompt(models.tritower, prompt), models.accompaniment_vocoder
    if len(vocal) < _LEAST_SINGING_S * rate or abs(vocal).max() < _SILENCE:
        raise NoSingingError
    out_rate = max(rate, vocoder.sample_rate)
    vocal = resample(vocal, rate, out_rate)
    # One channel is listened to, since the other may be empty or out of phase.
    loudest = vocal if vocal.ndim == 1 else vocal[:, np.square(vocal).sum(axis=0).argmax()]
    gain = stem_gain(loudest, out_rate)
    heard, vocal = track_contour(loudest * gain, out_rate), vocal * gain
    if np.count_nonzero(heard.midi) < _LEAST_SINGING_S * FRAME_RATE:
        raise NoSingingError
    # The band plays at concert pitch. To match a singer who does not, it accompanies the song as a tape
    # at another speed would play it, and its own playing is then run at the opposite speed.
    offset = 0 if models.v2a.reads_codes else tuning_offset(heard)
    speed = 2 ** (offset / 12)
    at = np.minimum(np.arange(round(len(heard.midi) * speed) + 1) / speed, len(heard.midi) - 1).round().astype(int)
    contour = Contour((heard.midi[at] - offset) * (heard.midi[at] > 0), heard.energy[at])
    beats = find_beats(note_onsets(contour))
    frames = vars(contour)
    if models.v2a.reads_codes:
        frames = {key: x[at] for key, x in hear(models.v2a, models.vocal_codec, loudest * gain, out_rate).items()}
    codes = accompany_codes(models.v2a, frames, beats, fill_chords((), contour.midi, beats), style, seed)
    backing = vocode(vocoder, codes, len(at), "Accompanying", progress)
    backing = fit_length(resample(backing, vocoder.sample_rate * speed, out_rate), len(vocal))
    backing = backing if vocal.ndim == 1 else np.stack([backing] * vocal.shape[1], axis=1)
    return Song(*balance(vocal, backing, out_rate), out_rate, bits=24)


class NoSingingError(DescantError):
    def __init__(self, name: object = "The recording") -> None:
        super().__init__(f"{name} is silent or has no singing in it. Give a recording of one voice.")


def vocode(vocoder: Vocoder, codes: Iterable[Tensor], n_frames: int, label: str, progress: bool) -> Samples:
    audio, done = np.empty(n_frames * vocoder.hop, dtype=np.float32), 0
    with meter(label, len(audio), progress) as advance:
        for chunk in vocoder.stream(codes):
            audio[done : done + len(chunk)] = chunk.cpu().numpy()
            done += len(chunk)
            advance(len(chunk))
    return audio
