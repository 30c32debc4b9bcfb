"""descant doctor"""

import json
from typing import Annotated

import typer

from descant.cli import options
from descant.runtime.errors import require_platform


def doctor(
    settings: options.Settings = None,
    preset: options.Preset = "starter",
    data: Annotated[list[str] | None, typer.Option(envvar="DESCANT_DATA", help="A corpus to check.")] = None,
    out: Annotated[str | None, typer.Option(envvar="DESCANT_OUT", help="A folder or s3:// URL to check.")] = None,
    as_json: options.Json = False,
) -> None:
    """Check the GPUs, the stores and the cluster that `train` would use with the same arguments."""
    require_platform()
    from descant.training.doctor import examine

    findings = []
    for finding in examine(preset, settings or (), data or (), out):
        findings.append(finding)
        if not as_json:
            typer.echo(f"{finding.verdict:<6}{finding.subject}: {finding.text}")
    if as_json:
        typer.echo(json.dumps(list(map(vars, findings))))
    raise typer.Exit(any(finding.verdict == "fault" for finding in findings))
