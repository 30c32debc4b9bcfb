"""descant evaluate"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import descant
from descant.cli.options import Json, Models, Overwrite, Precision, Seed, check_free
from descant.evaluation import require_scorer
from descant.runtime.errors import DescantError, require_extra
from descant.runtime.storage import write_text


def _lyric(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Lyric models", show_default=False)


def evaluate(
    models: Models = "starter",
    precision: Precision = "auto",
    seed: Seed = 0,
    songs: Annotated[int | None, typer.Option(min=1, help="Use only the first songs of the held-out set.")] = None,
    recogniser: Annotated[str, typer.Option(help="The Whisper model, by hub name or folder.")] = "openai/whisper-small",
    out: Annotated[Path | None, typer.Option(help="A file to write the figures to, as JSON.")] = None,
    clips: Annotated[Path | None, _lyric("Measure the lyric models, on this folder's calm/ and intense/.")] = None,
    data: Annotated[str | None, _lyric("Their corpus, for nearest clips, copies and real lines.")] = None,
    judge: Annotated[str | None, _lyric("The entailment model that judges lines.")] = None,
    plots: Annotated[Path | None, _lyric("A folder for the heat map and the timelines.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Measure a model set on the held-out songs, or its lyric models on --clips, beside controls."""
    check_free(out, "--out", overwrite)
    if clips:
        report, table = _of_lyrics(clips, models, data, seed, judge, plots, overwrite)
    elif data or judge or plots:
        raise DescantError("--data, --judge and --plots are for the lyric models. Add --clips, or leave them out.")
    else:
        require_scorer()
        from descant.evaluation.scorer import evaluate as run
        from descant.evaluation.table import to_table

        table = to_table(report := run(descant.load_models(models, precision), seed, songs, recogniser))
    if out:
        write_text(out, json.dumps(report, indent=1) + "\n")
    typer.echo(json.dumps(report) if as_json else table)


def _of_lyrics(
    clips: Path, models: str, data: str | None, seed: int, judge: str | None, plots: Path | None, overwrite: bool
) -> tuple[dict[str, Any], str]:
    require_extra("evaluate", "charset_normalizer", "transformers")
    from descant.evaluation.lyrics.scorer import evaluate_lyrics
    from descant.evaluation.lyrics.showing import PLOTS, save_plots, to_table

    for name in PLOTS:
        check_free(plots and plots / name, "--plots", overwrite)
    report = evaluate_lyrics(clips, models, data, seed, judge)
    if plots:
        save_plots(report, plots)
    return report, to_table(report)
