"""descant accompany"""

from pathlib import Path
from typing import Annotated

import typer

import descant
from descant.cli.options import Models, Overwrite, Precision, Prompt, Seed, TakeFolder


def accompany(
    vocal: Annotated[Path, typer.Argument(help="A recording of one voice: WAV, FLAC, OGG, MP3 or M4A.")],
    prompt: Prompt,
    out: TakeFolder,
    seed: Seed = 0,
    models: Models = "starter",
    precision: Precision = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Accompany a recorded vocal. Writes song.wav, vocal.wav and accompaniment.wav."""
    song = descant.accompany(
        vocal, prompt, out=out, seed=seed, models=descant.load_models(models, precision), overwrite=overwrite
    )
    typer.echo(f"{out / 'song.wav'}: {song.duration_s:.1f} s")
