"""descant evaluate"""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import descant
from descant.cli.options import Json, Models, Overwrite, Precision, Seed, check_free
from descant.evaluation import require_scorer
from descant.runtime.errors import DescantError, require_extra
from descant.runtime.storage import locate, write_text


def _lyric(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Lyric models", show_default=False)


def _song(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Songs", show_default=False)


def evaluate(
    models: Models = "starter",
    precision: Precision = "auto",
    seed: Seed = 0,
    songs: Annotated[int | None, typer.Option(min=1, help="Use only the first songs of the held-out set.")] = None,
    singer: Annotated[str | None, _song("The singer to measure, on songs in that singer's language.")] = None,
    scores: Annotated[Path | None, _song("A folder of your own scores, in place of the held-out set.")] = None,
    outputs: Annotated[Path | None, _song("Also score another system's SONG/vocal.wav or accompaniment.wav.")] = None,
    ear: Annotated[list[str] | None, _song("The model for fad, kld, clap or singer.", "ROLE=NAME")] = None,
    report: Annotated[str | None, _song("A folder or s3:// URL for the HTML report and listening test.", "DIR")] = None,
    ratings: Annotated[Path | None, _song("Score the listening test of this report, and nothing else.")] = None,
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
    for_songs = singer or scores or outputs or ear or report
    if (clips or ratings) and (for_songs or (clips and ratings)):
        raise DescantError("--clips, --ratings and the options for songs are three evaluations. Run one at a time.")
    if clips:
        figures, table = _of_lyrics(clips, models, data, seed, judge, plots, overwrite)
    elif data or judge or plots:
        raise DescantError("--data, --judge and --plots are for the lyric models. Add --clips, or leave them out.")
    elif ratings:
        require_scorer()
        from descant.evaluation.report.listening import ratings_table, score_ratings

        table = ratings_table(figures := score_ratings(ratings))
    else:
        require_scorer()
        from descant.evaluation.report.folder import write_report
        from descant.evaluation.scorer import evaluate as score
        from descant.evaluation.table import to_table

        ears = {role: name for role, _, name in (each.partition("=") for each in ear or ())}
        loaded = descant.load_models(models, precision)
        run = partial(score, loaded, seed, songs, recogniser, singer=singer, scores=scores, outputs=outputs, ears=ears)
        table = to_table(figures := write_report(locate(report), overwrite, run) if report else run())
    if out:
        write_text(out, json.dumps(figures, indent=1) + "\n")
    typer.echo(json.dumps(figures) if as_json else table)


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
