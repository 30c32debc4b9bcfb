"""descant sing"""

from pathlib import Path
from typing import Annotated

import typer

import descant
from descant.cli import options
from descant.cli.options import Models, Overwrite, Prompt, ScoreFile, Seed, TakeFolder


def sing(
    context: typer.Context,
    path: ScoreFile,
    prompt: Prompt,
    out: TakeFolder,
    seed: Seed = 0,
    singer: Annotated[str | None, typer.Option(help="One of the singers that `descant models` lists.")] = None,
    models: Models = "starter",
    overwrite: Overwrite = False,
    part: options.Part = None,
    verse: options.Verse = None,
    transpose: options.Transpose = 0,
    tempo: options.Tempo = None,
    intro: options.Intro = 0,
    lyrics: options.Lyrics = None,
    lyrics_from: Annotated[
        Path | None, typer.Option(metavar="CLIP", help="Write new words in this music's mood, and save them too.")
    ] = None,
    encoding: options.Encoding = None,
    language: options.Language = None,
) -> None:
    """Sing a score. Writes song.wav, vocal.wav, accompaniment.wav and lyrics.lrc."""
    # Read before torch loads, so that a bad score is refused at once.
    score = options.read(path, context, wordless=lyrics_from is not None)
    song = descant.sing(
        score, prompt, out=out, seed=seed, singer=singer, lyrics_from=lyrics_from, models=models, overwrite=overwrite
    )
    if song.new_words:
        typer.echo(f"{song.new_words}\nTo change the words, edit {out / 'lyrics.txt'} and give it to --lyrics.")
    typer.echo(f"{out / 'song.wav'}: {song.duration_s:.1f} s")
