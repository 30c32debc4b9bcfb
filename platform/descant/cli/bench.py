"""descant bench"""

import json
from typing import Annotated

import typer

from descant.cli import options

app = typer.Typer(help="Measure speed, beside baselines and this machine's limits.", no_args_is_help=True)


@app.command()
def train(
    settings: options.Settings = None,
    preset: Annotated[str, typer.Option(help="The size: tiny, starter, base or paper.")] = "starter",
    data: Annotated[str | None, typer.Option(help="A corpus; a small practice one is rendered if not given.")] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Steps to time in each run; 20, or 3 for base and paper.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Time V2A's training step, by Descant's recipe and by the paper's, plain and on Ray."""
    from descant.bench.training import bench_training
    from descant.cli.corpus import practice_corpus
    from descant.data.manifest import Corpus
    from descant.runtime.storage import home

    corpus = Corpus.open(data) if data else practice_corpus(home() / "bench-corpus", minutes=2)
    report = bench_training(preset, corpus, settings or (), steps or (3 if preset in ("base", "paper") else 20))
    if as_json:
        typer.echo(json.dumps(report))
        return
    typer.echo(
        "V2A at {preset} size: {rows} rows of {frames} frames, {precision}, {device}, "
        "peak {peak_gflops:.0f} GFLOP/s".format(**report)
    )
    typer.echo(f"{'':<20}{'audio s/s':>10}{'of peak':>9}{'data wait':>11}")
    for name, run in report["runs"].items():
        line = "{audio_seconds_per_s:>10.1f}{share_of_peak:>9.0%}{data_wait_share:>11.1%}".format(**run)
        typer.echo(f"{name.replace('_', ' '):<20}{line}")
    typer.echo(
        "Default over literal: {default_over_literal:.2f}. Ray over plain: {ray_over_plain:.2f}.".format(**report)
    )
