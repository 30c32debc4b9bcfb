"""descant bench"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from descant.cli import options
from descant.cli.corpus import practice_corpus
from descant.runtime.errors import require_extra, require_platform, require_prepare
from descant.runtime.storage import home

if TYPE_CHECKING:
    from descant.data.manifest import Corpus

app = typer.Typer(help="Measure speed, beside baselines and this machine's limits.", no_args_is_help=True)


@app.command()
def train(
    settings: options.Settings = None,
    preset: Annotated[str, typer.Option(help="The size: tiny, starter, base or paper.")] = "base",
    data: Annotated[str | None, typer.Option(help="A corpus; a small practice one is rendered if not given.")] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Steps to time in each run; 20, or 3 for base and paper.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Time V2A's training step, by Descant's recipe and by the paper's, plain and on Ray."""
    require_platform()
    from descant.bench.training import bench_training

    report = bench_training(preset, _corpus(data), settings or (), steps or (3 if preset in ("base", "paper") else 20))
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


@app.command()
def prepare(
    minutes: Annotated[float, typer.Option(min=1, help="How much audio to import.")] = 10,
    data: Annotated[str | None, typer.Option(help="A corpus; a small practice one is rendered if not given.")] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="To compare with one; one for each core if not given.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Time each step of `corpus import`, in hours of audio per hour."""
    require_prepare()
    from descant.bench.preparing import bench_preparing

    report = bench_preparing(_corpus(data), minutes, workers)
    if as_json:
        typer.echo(json.dumps(report))
        return
    for run in report["runs"]:
        typer.echo(
            "{workers} workers: {hours_per_hour:.1f} hours an hour, {wall_s:.0f} s, {worker_gb:.1f} GB each".format(
                **run
            )
        )
    for step, speed in report["runs"][0]["steps_hours_per_hour"].items():
        typer.echo(f"  {step:<10}{speed:>10.0f} hours an hour on one worker")
    typer.echo(f"Speed-up: {report['speed_up']:.2f}")


@app.command()
def decode(
    preset: Annotated[str, typer.Option(help="The size: tiny, starter, base or paper.")] = "paper",
    precision: options.Precision = "auto",
    seconds: Annotated[float, typer.Option(min=2, max=3600, help="The length of the song and of each stream.")] = 10,
    streams: Annotated[int, typer.Option(min=1, max=64, help="How many to decode together.")] = 8,
    peer: Annotated[bool, typer.Option(help="Time MusicGen-small too, which takes minutes.")] = True,
    as_json: options.Json = False,
) -> None:
    """Time each stage of a song and the whole, beside MusicGen and the memory's bandwidth."""
    if peer:
        require_extra("platform", "transformers")
    from descant.bench.decoding import bench_decoding, to_text

    report = bench_decoding(preset, precision, seconds, streams, peer)
    typer.echo(json.dumps(report) if as_json else to_text(report))


@app.command()
def serve(
    models: options.Models = "starter",
    seconds: Annotated[float, typer.Option(min=2, max=600, help="The length of the song that is timed.")] = 180,
    songs: Annotated[int, typer.Option(min=1, max=10_000, help="How many short songs make the soak.")] = 300,
    as_json: options.Json = False,
) -> None:
    """Time the service on loopback: one song, eight at once, and a soak with bad input and a killed replica."""
    from descant.serving.launch import require_serving

    require_serving()
    from descant.bench.serving import bench_serving

    report = bench_serving(models, seconds, songs)
    memory = ", ".join(f"{size:.2f}" for size in report["soak"]["memory_gb"])
    rows = [
        "One song: {served_s:.2f} s served, {in_process_s:.2f} s in process, ratio {ratio:.2f}; "
        "first audio in {first_audio_s:.2f} s.".format(**report["one"]),
        "Eight at once: {throughput_over_one:.2f} times the throughput, cores {cores_busy:.0%} busy.".format(
            **report["eight"]
        ),
        "Soak: {done} done, {refused} refused, {lost} lost; first audio {first_audio_median_s:.2f} s at the median, "
        "{first_audio_p99_s:.2f} s at the 99th percentile.".format(**report["soak"]),
        f"Memory after each fifth of it: {memory} GB.",
    ]
    typer.echo(json.dumps(report) if as_json else "\n".join(rows))


@app.command()
def lyrics(
    clip: Annotated[Path | None, typer.Option(help="Music to write for; the starter plays some if not given.")] = None,
    n: Annotated[int, typer.Option("-n", "--lines", help="How many lines.")] = 100,
    models: options.Models = "starter",
    as_json: options.Json = False,
) -> None:
    """Time lyric lines, beside distilgpt2's batched `generate`."""
    from descant.bench.lyrics import bench_lyrics

    report = bench_lyrics(models, clip, n)
    text = "{lines} lines in {seconds:.3f} s. {peer}: {peer_seconds:.2f} s. Speed-up: {speed_up:.1f}"
    typer.echo(json.dumps(report) if as_json else text.format(**report))


def _corpus(data: str | None) -> "Corpus":
    from descant.data.manifest import Corpus

    return Corpus.open(data) if data else practice_corpus(home() / "bench-corpus", minutes=2)
