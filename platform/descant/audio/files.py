"""Reading and writing audio files."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from descant.runtime.errors import DescantError

Samples = NDArray[np.float32]
"""Audio, nominally within -1 to 1. It is mono unless a function says otherwise."""

MAX_DURATION_S = 3600
MAX_SAMPLES = 400_000_000
"""Over all channels: an hour of 48 kHz stereo fits."""
_RATES = range(4000, 384001)
_BLOCK = 2**20


def read_audio(path: Path) -> tuple[Samples, int]:
    """A file's audio, mixed to mono, and its sample rate."""
    samples, rate = read_recording(path)
    return samples if samples.ndim == 1 else samples.mean(axis=1), rate


def read_recording(path: Path, longest_s: int = MAX_DURATION_S) -> tuple[Samples, int]:
    """A file's audio, as [samples] or [samples, 2], and its sample rate. More channels are mixed to mono."""
    if not path.is_file():
        raise DescantError(f"{path}: no such file. Check the path.")
    with path.open("rb") as file:
        is_mp4 = file.read(8)[4:] == b"ftyp"
    blocks, rate, length = [], 0, 0
    for block, rate in _mp4_blocks(path) if is_mp4 else _sndfile_blocks(path, longest_s):
        length += len(block)
        _check_size(path, length, block.shape[1], rate, longest_s)
        blocks.append(block if block.shape[1] == 2 else block.mean(axis=1))
    if not blocks:
        raise DescantError(f"{path} holds no audio. Export it again.")
    samples = np.concatenate(blocks)
    if not np.isfinite(samples).all():
        raise DescantError(f"{path} holds samples that are not numbers. Export it again.")
    return samples, rate


def _sndfile_blocks(path: Path, longest_s: int) -> Iterator[tuple[Samples, int]]:
    try:
        with soundfile.SoundFile(path) as file:
            _check_size(path, file.frames, file.channels, file.samplerate, longest_s)
            # soundfile seeks after each read, and a seek in an MP3 loses bits of the next frames.
            size = max(file.frames, _BLOCK) if file.format == "MP3" else _BLOCK
            while len(block := file.read(size, dtype="float32", always_2d=True)):
                yield block, file.samplerate
    except soundfile.LibsndfileError as error:
        raise _unreadable(path, error.error_string) from None


def _mp4_blocks(path: Path) -> Iterator[tuple[Samples, int]]:
    import av

    try:
        # An open file and a fixed format keep FFmpeg from reading the name as a URL, or the content as a playlist.
        with path.open("rb") as file, av.open(file, mode="r", format="mp4") as container:
            planar = av.AudioResampler(format="fltp")
            for frame in container.decode(audio=0) if container.streams.audio else ():
                for each in planar.resample(frame):
                    yield each.to_ndarray().T.astype(np.float32), each.sample_rate
    except (av.FFmpegError, ValueError) as error:
        raise _unreadable(path, getattr(error, "strerror", None) or str(error)) from None


def _check_size(path: Path, length: int, channels: int, rate: int, longest_s: int) -> None:
    if rate not in _RATES:
        raise DescantError(f"{path} has a sample rate of {rate} Hz. Export it at 4 to 384 kHz.")
    if length > longest_s * rate or length * channels > MAX_SAMPLES:
        limit = f"{longest_s / 60:g} minutes or {MAX_SAMPLES:,} samples"
        raise DescantError(f"{path} is longer than {limit}. Cut it into songs.")


def _unreadable(path: Path, reason: str) -> DescantError:
    return DescantError(
        f"{path} can't be read as audio ({reason.rstrip('.')}). Export it as WAV, FLAC, OGG, MP3 or M4A."
    )


def read_excerpt(path: Path | IO[bytes], start_s: float, duration_s: float, sample_rate: int) -> Samples:
    """Part of a file at `sample_rate`, padded with silence where the file ends early."""
    with soundfile.SoundFile(path) as file:
        file.seek(min(round(start_s * file.samplerate), file.frames))
        samples = file.read(round(duration_s * file.samplerate), dtype="float32", always_2d=True).mean(axis=1)
        return fit_length(resample(samples, file.samplerate, sample_rate), round(duration_s * sample_rate))


def write_audio(path: Path, samples: Samples | NDArray[np.int32], sample_rate: int, bits: int = 16) -> None:
    """In the format that the suffix names."""
    soundfile.write(path, samples, sample_rate, subtype=f"PCM_{bits}")


def resample(samples: Samples, source_rate: float, target_rate: float) -> Samples:
    return samples if source_rate == target_rate else soxr.resample(samples, source_rate, target_rate)


def fit_length(samples: Samples, length: int) -> Samples:
    return np.pad(samples[:length], (0, max(0, length - len(samples))))
