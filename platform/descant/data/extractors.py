"""The arrays that training reads from a song."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save
from torch import Tensor

from descant.audio.character import music_frames
from descant.audio.contour import track_contour
from descant.audio.level import masked
from descant.audio.spectra import log_mel
from descant.data.manifest import Song, Stem
from descant.data.shards import Extractor
from descant.models.codec import Codec, FeatureCodec
from descant.models.lyric_vae import MAX_LINE_WORDS, MAX_SYLLABLES, LyricVae
from descant.runtime.storage import Location
from descant.runtime.timing import FRAME_RATE, count_frames
from descant.score.frames import Frames, beat_frames, chord_frames, plan_frames
from descant.score.language.verse import split_line, stresses


def features(stem: Stem, codec: FeatureCodec) -> Extractor:
    def extract(song: Song) -> Frames:
        return {"features": codec.analyse(*song.audio(stem)).half().numpy()}

    return Extractor(f"{stem} features", stem, str(codec.sample_rate), extract)


def codes(stem: Stem, codec: Codec, codec_fingerprint: str, noise_rms: float = 0) -> Extractor:
    def extract(song: Song) -> Frames:
        if not noise_rms and (stored := _codes_path(song.path(stem), codec_fingerprint)).exists():
            return {f"{stem}_codes": load(stored.read_bytes())["codes"]}
        samples, rate = song.audio(stem)
        return {f"{stem}_codes": _compact(codec.encode(masked(samples, noise_rms), rate))}

    return Extractor(f"{stem} tokens", stem, codec_fingerprint + f" {noise_rms}" * bool(noise_rms), extract)


def store_codes(audio: Path, codec_fingerprint: str, codes: Tensor) -> None:
    """Keep an audio file's codes, [K, T], beside it, where `codes` looks first."""
    _codes_path(audio, codec_fingerprint).write_bytes(save({"codes": _compact(codes)}))


def _codes_path(audio: Location, codec_fingerprint: str) -> Location:
    return audio.with_name(f"{audio.stem}-{codec_fingerprint}.safetensors")


def _compact(codes: Tensor) -> NDArray[np.int16]:
    return np.ascontiguousarray(codes.T.cpu().numpy(), dtype=np.int16)


def spectrogram(stem: Stem) -> Extractor:
    def extract(song: Song) -> Frames:
        return {stem: log_mel(*song.audio(stem)).half().numpy()}

    return Extractor(f"{stem} spectrograms", stem, "", extract)


def contour() -> Extractor:
    return Extractor("vocal contours", "vocal", "", lambda song: vars(track_contour(*song.audio("vocal"))))


def plan(phonemes: Sequence[str]) -> Extractor:
    def extract(song: Song) -> Frames:
        labels = song.labels()
        return plan_frames(labels.score.notes, labels.phonemes, phonemes, count_frames(song.entry.duration_s))

    return Extractor("phoneme plans", "labels", " ".join(phonemes), extract)


def chart() -> Extractor:
    def extract(song: Song) -> Frames:
        score, n_frames = song.labels().score if song.entry.labels else None, count_frames(song.entry.duration_s)
        return beat_frames(score.beats if score else (), n_frames) | chord_frames(
            score.chords if score else (), n_frames
        )

    return Extractor("beats and chords", "labels", "", extract)


def music() -> Extractor:
    return Extractor("music", "music", "", lambda song: {"music": music_frames(*song.audio("music")).half().numpy()})


def lines(model: LyricVae) -> Extractor:
    """A line lies in the frame that it starts on, or the next free one."""

    def extract(song: Song) -> Frames:
        n_frames, free = count_frames(song.entry.duration_s), 0
        words, syllables = (np.zeros((n_frames, MAX_LINE_WORDS), dtype) for dtype in (np.int32, np.uint8))
        grade = np.zeros(n_frames, np.float16)
        for line in sorted(song.lines(), key=lambda line: line.start_s):
            ids, at = model.ids_of(split := split_line(line.text)), max(free, int(line.start_s * FRAME_RATE))
            counts = [len(stresses(word)) for word in split]
            fits = len(ids) <= MAX_LINE_WORDS and 0 < sum(counts) <= MAX_SYLLABLES
            if fits and at < n_frames:
                words[at, : len(ids)], syllables[at, : len(ids)], grade[at], free = ids, counts, line.grade, at + 1
        return {"words": words, "syllables": syllables, "grade": grade}

    return Extractor("lines", "words", " ".join(model.config.words), extract)
