"""A finished song, and the folder that a take of it is saved in."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from descant.audio.files import Samples, write_audio
from descant.runtime.errors import DescantError
from descant.runtime.storage import staged

TAKE_FILES = ("song.wav", "vocal.wav", "accompaniment.wav", "lyrics.lrc")
NEW_WORDS = "lyrics.txt"


@dataclass(frozen=True, eq=False)
class Song:
    """Two stems of one shape: [samples], or [samples, 2] for a stereo recording. Neither they nor their sum clip."""

    vocal: Samples = field(repr=False)
    accompaniment: Samples = field(repr=False)
    sample_rate: int
    lyrics: str | None = field(default=None, repr=False)
    """Timed lines in the LRC format, if the song came from a score."""
    bits: Literal[16, 24] = 16
    """The depth of the saved files."""
    new_words: str | None = field(default=None, repr=False)
    """The lines that were written for it, as `--lyrics` reads them."""

    @property
    def mix(self) -> Samples:
        return self.vocal + self.accompaniment

    @property
    def duration_s(self) -> float:
        return len(self.vocal) / self.sample_rate

    def save(self, out: str | Path, overwrite: bool = False) -> None:
        """Write the mix, the stems and the lyrics into `out`. No file is replaced until all are written."""
        out = Path(out)
        check_take(out, overwrite, self.new_words is not None)
        # Rounding the stems first makes the files add up exactly.
        scale, spare = 2 ** (self.bits - 1), 32 - self.bits
        vocal, backing = (np.round(x * scale).astype(np.int32) << spare for x in (self.vocal, self.accompaniment))
        with ExitStack() as drafts:
            for name, samples in zip(TAKE_FILES, (vocal + backing, vocal, backing), strict=False):
                write_audio(drafts.enter_context(staged(out / name)), samples, self.sample_rate, self.bits)
            for name, text in (("lyrics.lrc", self.lyrics), (NEW_WORDS, self.new_words)):
                if text is not None:
                    drafts.enter_context(staged(out / name)).write_text(text, encoding="utf-8")
        if self.lyrics is None:
            (out / "lyrics.lrc").unlink(missing_ok=True)


def check_take(out: Path, overwrite: bool, new_words: bool = False) -> None:
    """Stop if a take can't be saved in `out`, or would replace one unasked."""
    nearest = next(folder for folder in (out.absolute(), *out.absolute().parents) if folder.exists())
    if not nearest.is_dir():
        raise DescantError(f"{nearest} is a file. Give a folder for --out.")
    names = TAKE_FILES + (NEW_WORDS,) * new_words
    if not overwrite and (found := [name for name in names if (out / name).exists()]):
        raise DescantError(f"{out} already holds {found[0]}. Choose another --out, or add --overwrite to replace it.")
