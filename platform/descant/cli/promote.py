"""descant promote and descant rollback"""

from pathlib import Path
from typing import Annotated

import typer

Name = Annotated[str, typer.Option(help="The registered model.")]
Alias = Annotated[str, typer.Option(help="The alias to move.")]


def promote(
    ref: Annotated[
        str, typer.Argument(help="The model set: starter, a folder, an s3:// URL, or models:/NAME/VERSION.")
    ],
    report: Annotated[
        Path | None, typer.Option(help="Its report from `evaluate --out`; measured if not given.")
    ] = None,
    gates: Annotated[Path, typer.Option(help="What the set must pass.")] = Path("mlflow/gates.toml"),
    name: Name = "descant",
    alias: Alias = "production",
) -> None:
    """Register a model set in MLflow and move an alias to it, if it passes the gates."""
    from descant.evaluation.promotion import promote as run

    typer.echo(f"models:/{name}@{alias} is {run(ref, gates, report, name, alias).ref}")


def rollback(name: Name = "descant", alias: Alias = "production") -> None:
    """Move an alias back to the model set that held it before."""
    from descant.tracking.registry import roll_back

    typer.echo(f"models:/{name}@{alias} is {roll_back(name, alias).ref}")
