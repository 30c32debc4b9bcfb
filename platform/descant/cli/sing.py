"""descant sing"""

from pathlib import Path
from typing import Annotated

import typer

import descant
from descant.cli import options
from descant.cli.options import Models, Overwrite, Precision, Prompt, ScoreFile, Seed, TakeFolder


def sing(
    context: typer.Context,
    path: ScoreFile,
    prompt: Prompt,
    out: TakeFolder,
    seed: Seed = 0,
    singer: Annotated[str | None, typer.Option(help="One of the singers that `descant models` lists.")] = None,
    models: Models = "starter",
    precision: Precision = "auto",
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
    from descant.inference.song import check_take

    check_take(out, overwrite, lyrics_from is not None, lyrics_from)
    loaded = descant.load_models(models, precision)
    song = descant.stream(score, prompt, seed=seed, singer=singer, lyrics_from=lyrics_from, models=loaded)
    song.save(out, overwrite, progress=True)
    if song.new_words:
        typer.echo(f"{song.new_words}\nTo change the words, edit {out / 'lyrics.txt'} and give it to --lyrics.")
    typer.echo(f"{out / 'song.wav'}: {song.duration_s:.1f} s")
