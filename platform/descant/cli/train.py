"""descant train"""

from typing import Annotated, Any

import typer

from descant.cli import options
from descant.runtime.errors import require_platform


def train(
    component: Annotated[
        str,
        typer.Argument(
            help="all, vocal-codec, accompaniment-codec, vocal-vocoder, accompaniment-vocoder, tritower, svs, v2a "
            "or aligner."
        ),
    ],
    data: options.Data,
    out: Annotated[
        str,
        typer.Option(envvar="DESCANT_OUT", help="The model set's folder or s3:// URL. An unfinished run is resumed."),
    ],
    settings: options.Settings = None,
    preset: Annotated[
        str | None,
        typer.Option(
            envvar="DESCANT_PRESET",
            help="tiny, starter, base, paper, paper-tiny or, the default with --init, finetune.",
        ),
    ] = None,
    workers: options.Workers = None,
    zero: options.Zero = None,
    gpu: options.Gpu = None,
    wait: options.Wait = 0,
    init: Annotated[str | None, typer.Option(help=f"A model set to start from: {options.REFS}.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier run.")] = False,
) -> None:
    """Train one component, or all of them in order, into a model set."""
    require_platform()
    from descant.training.train import train as run

    preset = preset or ("finetune" if init else "starter")
    team: dict[str, Any] = {"workers": workers, "zero": zero, "gpu": gpu, "wait_s": wait}
    for name, bundle in run(
        component, preset, data, out, settings or (), **team, init=init, overwrite=overwrite
    ).items():
        loss = bundle.header.training["losses"]["validation/loss"]
        typer.echo(f"{name}: validation loss {loss:.3f}, in {bundle.folder}")
