"""descant ablate"""

import json
from typing import Annotated, Any

import typer

from descant.cli import options
from descant.runtime.errors import DescantError, require_platform


def ablate(
    study: Annotated[
        str, typer.Argument(help="text-encoder, data-mix, augmentation, conditioning, search, or a TOML file.")
    ],
    data: options.Data,
    out: Annotated[str, typer.Option(help="A folder or s3:// URL for the trials. An unfinished study is resumed.")],
    settings: Annotated[
        list[str] | None, typer.Argument(help="Overrides for every trial, or TRIAL:key=value for one.")
    ] = None,
    preset: options.Preset = "starter",
    models: Annotated[
        str | None, typer.Option(help="The set that gives the components that the trials share. Trained if not given.")
    ] = None,
    evaluate: Annotated[bool, typer.Option("--evaluate", help="Add the measures of `descant evaluate`.")] = False,
    workers: Annotated[int | None, typer.Option(min=1, help="Train each trial on this many Ray workers.")] = None,
    zero: options.Zero = None,
    gpu: options.Gpu = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Compare variants, or search settings, on Ray Tune, and print a table."""
    require_platform()
    from descant.training.ablation import ablate as run
    from descant.training.results import to_markdown

    team: dict[str, Any] = {"workers": workers, "zero": zero, "gpu": gpu}
    rows = run(study, preset, data, out, settings or (), models=models, evaluate=evaluate, overwrite=overwrite, **team)
    typer.echo(json.dumps(list(map(vars, rows))) if as_json else to_markdown(rows))
    if failed := [row.trial for row in rows if row.status.startswith("failed")]:
        raise DescantError(f"These trials failed, for the reasons in the table: {', '.join(failed)}.")
