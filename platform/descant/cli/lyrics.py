"""descant lyrics"""

import json
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

import descant
from descant.cli.options import Json, Models, Seed


def lyrics(
    clip: Annotated[Path, typer.Argument(help="Music, as WAV, FLAC, OGG, MP3 or M4A.")],
    n: Annotated[int, typer.Option("-n", "--lines", help="How many lines, for each ten seconds.")] = 10,
    syllables: Annotated[int | None, typer.Option(help="Every line has just this many.")] = None,
    rhyme: Annotated[str | None, typer.Option(metavar="WORD", help="Every line ends in a rhyme with this.")] = None,
    word: Annotated[str | None, typer.Option(metavar="WORD", help="Every line has this word.")] = None,
    like: Annotated[str | None, typer.Option(metavar="LINE", help="Write variations on this line.")] = None,
    whole: Annotated[bool, typer.Option("--whole", help="One list for all of a long recording.")] = False,
    seed: Seed = 0,
    models: Models = "starter",
    as_json: Json = False,
) -> None:
    """Write lines of lyrics in the mood of some music, the best first."""
    from descant.score.model import clock_text

    lines = descant.lyrics(
        clip, n, syllables=syllables, rhyme=rhyme, word=word, like=like, whole=whole, seed=seed, models=models
    )
    if as_json:
        typer.echo(json.dumps({"lines": list(map(vars, lines))}))
        return
    for start_s, group in groupby(lines, lambda line: line.start_s):
        if lines[0].start_s != lines[-1].start_s:  # on standard error, so that the output is lyrics alone
            typer.echo(f"[{clock_text(start_s)}]", err=True)
        typer.echo("\n".join(line.text for line in group))
