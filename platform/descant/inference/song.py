"""A song, whole or as it is made, and the folder that a take of it is saved in."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import soundfile

from descant.audio.files import Samples
from descant.runtime.errors import DescantError
from descant.runtime.progress import meter
from descant.runtime.storage import staged

STEM_FILES = ("song.wav", "vocal.wav", "accompaniment.wav")
LRC, NEW_WORDS = "lyrics.lrc", "lyrics.txt"


@dataclass(frozen=True, eq=False)
class Stems:
    """Of one shape: [samples], or [samples, 2] for a stereo recording. Neither they nor their sum clip."""

    vocal: Samples = field(repr=False)
    accompaniment: Samples = field(repr=False)

    @property
    def mix(self) -> Samples:
        return self.vocal + self.accompaniment


@dataclass(frozen=True, eq=False)
class Song(Stems):
    sample_rate: int
    lyrics: str | None = field(default=None, repr=False)
    """Timed lines in the LRC format, if the song came from a score."""
    bits: Literal[16, 24] = 16
    """The depth of the saved files."""
    new_words: str | None = field(default=None, repr=False)
    """The lines that were written for it, as `--lyrics` reads them."""

    @property
    def duration_s(self) -> float:
        return len(self.vocal) / self.sample_rate

    def save(self, out: str | Path, overwrite: bool = False) -> None:
        """Write the mix, the stems and the lyrics into `out`. No file is replaced until all are written."""
        whole = SongStream([self], self.vocal.shape, self.sample_rate, self.lyrics, self.bits, self.new_words)
        whole.save(out, overwrite)


@dataclass(eq=False)
class SongStream:
    """A song that is made as it is read, once. Its chunks join up to the `Song`, whose other fields it has."""

    chunks: Iterable[Stems] | None = field(repr=False)
    shape: tuple[int, ...]
    """Of a whole stem."""
    sample_rate: int
    lyrics: str | None = field(default=None, repr=False)
    bits: Literal[16, 24] = 16
    new_words: str | None = field(default=None, repr=False)

    @property
    def duration_s(self) -> float:
        return self.shape[0] / self.sample_rate

    def __iter__(self) -> Iterator[Stems]:
        if self.chunks is None:
            raise DescantError("This stream has been read. Ask for another, or keep its chunks.")
        chunks, self.chunks = self.chunks, None
        return iter(chunks)

    def collect(self, progress: bool = False) -> Song:
        stems = np.empty((2, *self.shape), dtype=np.float32)
        for at, chunk in self._metered(progress):
            stems[0, at], stems[1, at] = chunk.vocal, chunk.accompaniment
        return Song(stems[0], stems[1], self.sample_rate, self.lyrics, self.bits, self.new_words)

    def save(self, out: str | Path, overwrite: bool = False, progress: bool = False) -> None:
        """As `Song.save`, but holding one chunk at a time."""
        out = Path(out)
        check_take(out, overwrite, self.new_words is not None)
        is_new = not out.exists()
        try:
            self._write(out, progress)
        except BaseException:
            with suppress(OSError):
                if is_new:
                    out.rmdir()
            raise
        if self.lyrics is None:
            (out / LRC).unlink(missing_ok=True)

    def _write(self, out: Path, progress: bool) -> None:
        kind = (self.sample_rate, (*self.shape, 1)[1], f"PCM_{self.bits}")
        with ExitStack() as drafts, ExitStack() as files:
            paths = [drafts.enter_context(staged(out / name)) for name in STEM_FILES]
            writers = [files.enter_context(soundfile.SoundFile(path, "w", *kind)) for path in paths]
            for _, chunk in self._metered(progress):
                # Rounding the stems first makes the files add up exactly.
                scale, spare = 2 ** (self.bits - 1), 32 - self.bits
                vocal, backing = (
                    np.round(x * scale).astype(np.int32) << spare for x in (chunk.vocal, chunk.accompaniment)
                )
                for writer, samples in zip(writers, (vocal + backing, vocal, backing), strict=True):
                    writer.write(samples)
            for name, text in ((LRC, self.lyrics), (NEW_WORDS, self.new_words)):
                if text is not None:
                    drafts.enter_context(staged(out / name)).write_text(text, encoding="utf-8")

    def _metered(self, progress: bool) -> Iterator[tuple[slice, Stems]]:
        done = 0
        with meter("Performing", self.shape[0], progress) as advance:
            for chunk in self:
                yield slice(done, done := done + len(chunk.vocal)), chunk
                advance(len(chunk.vocal))


def check_take(out: Path, overwrite: bool, new_words: bool = False, recording: str | Path | None = None) -> None:
    """Stop if a take can't be saved in `out`, or would replace one unasked, or the `recording` that it is made from."""
    names = (*STEM_FILES, LRC, *[NEW_WORDS] * new_words)
    if recording and Path(recording).resolve() in [(out / name).resolve() for name in names]:
        raise DescantError(f"Saving in {out} would replace the recording {recording}. Choose another --out.")
    nearest = next(folder for folder in (out.absolute(), *out.absolute().parents) if folder.exists())
    if not nearest.is_dir():
        raise DescantError(f"{nearest} is a file. Give a folder for --out.")
    if not overwrite and (found := [name for name in names if (out / name).exists()]):
        raise DescantError(f"{out} already holds {found[0]}. Choose another --out, or add --overwrite to replace it.")
