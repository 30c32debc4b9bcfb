"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import descant
from descant.runtime.errors import DescantError

REFS = "starter, a folder, an s3:// URL, or models:/NAME@ALIAS"

Prompt = Annotated[str, typer.Option(help="The accompaniment in words, such as 'gentle piano ballad'.")]
TakeFolder = Annotated[Path, typer.Option(help="The folder for the mix and the stems.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Models = Annotated[str, typer.Option(help=f"The model set: {REFS}.")]
Precision = Annotated[
    Literal["auto", "fp32", "bf16", "fp16", "int8", "int4"], typer.Option(help="Of decoding. auto suits the device.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what an earlier run left in --out.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ScoreFile = Annotated[
    Path, typer.Argument(metavar="SCORE", help="MusicXML, MIDI, ABC, UST, USTX, .ds, UltraStar, MuseScore or JSON.")
]

Data = Annotated[
    list[str], typer.Option(envvar="DESCANT_DATA", help="A corpus's folder or s3:// URL. Repeat it to mix.")
]
Settings = Annotated[list[str] | None, typer.Argument(help="Overrides, such as train.steps=500 or svs.train.batch=8.")]
Preset = Annotated[
    str, typer.Option(envvar="DESCANT_PRESET", help="tiny, starter, finetune, base, paper or paper-tiny.")
]
Workers = Annotated[int | None, typer.Option(min=1, help="Train on Ray with DeepSpeed, on this many workers.")]
Zero = Annotated[int | None, typer.Option(min=0, max=3, help="The ZeRO stage; 1 for several workers if not given.")]
Gpu = Annotated[bool | None, typer.Option("--gpu/--cpu", help="If not given, GPUs are used where there are any.")]
Wait = Annotated[
    float, typer.Option(min=0, metavar="SECONDS", help="How long to wait for nodes, such as an autoscaler's.")
]


def _reading(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Reading the score", show_default=False)


Part = Annotated[str | None, _reading("NAME", "The part to sing, by name, id or number.")]
Verse = Annotated[str | None, _reading("N|all", "Sing only this verse, or all of them in turn.")]
Transpose = Annotated[int, _reading("N", "Semitones up, or down if negative.")]
Tempo = Annotated[float | None, _reading("BPM", "Quarter notes a minute. Tempo changes keep their proportion.")]
Intro = Annotated[int, _reading("BARS", "Bars of accompaniment ahead of the score.")]
Lyrics = Annotated[Path | None, _reading("FILE", "Text to sing in place of the score's words, a line to a phrase.")]
Encoding = Annotated[str | None, _reading("NAME", "The encoding of the score, or of --lyrics, such as gbk or cp1252.")]
Language = Annotated[str | None, _reading("en|zh", "Read words in Latin letters as English or as pinyin.")]


def read(path: Path, context: typer.Context, wordless: bool = False) -> "descant.Score":
    """The score, read with the command's options."""
    from descant.score.options import Options
    from descant.score.reading import read_melody, read_score

    return (read_melody if wordless else read_score)(
        path, **{name: context.params[name] for name in Options.model_fields}
    )


def check_free(path: Path | None, option: str, overwrite: bool) -> None:
    """Stop if writing to `path` would replace a file unasked."""
    if path and path.exists() and not overwrite:
        raise DescantError(f"{path} exists. Choose another {option}, or add --overwrite to replace it.")
