"""The arrays that training reads from a song."""

from collections.abc import Sequence

import numpy as np

from descant.audio.contour import track_contour
from descant.data.manifest import Song, Stem
from descant.data.shards import Extractor
from descant.models.codec import Codec, FeatureCodec
from descant.models.tritower import log_mel
from descant.runtime.timing import count_frames
from descant.score.frames import Frames, beat_frames, chord_frames, plan_frames


def features(stem: Stem, codec: FeatureCodec) -> Extractor:
    def extract(song: Song) -> Frames:
        return {"features": codec.analyse(*song.audio(stem)).half().numpy()}

    return Extractor(f"{stem} features", stem, str(codec.sample_rate), extract)


def codes(stem: Stem, codec: Codec, codec_fingerprint: str) -> Extractor:
    def extract(song: Song) -> Frames:
        return {f"{stem}_codes": codec.encode(*song.audio(stem)).T.cpu().numpy().astype(np.int16)}

    return Extractor(f"{stem} tokens", stem, codec_fingerprint, extract)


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
