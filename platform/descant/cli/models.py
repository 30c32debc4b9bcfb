"""descant models"""

import json
from typing import Annotated, Any

import typer

from descant.cli.options import REFS, Json
from descant.runtime.errors import DescantError


def models(
    ref: Annotated[str | None, typer.Argument(help=f"The model set: {REFS}. The starter if not given.")] = None,
    preset: Annotated[str | None, typer.Option(help="Describe a preset's untrained models.")] = None,
    as_json: Json = False,
) -> None:
    """List the components of a model set, or of a preset."""
    if ref and preset:
        raise DescantError("Give a model set or --preset, not both.")
    if preset:
        from descant.training.presets import describe_preset

        components = describe_preset(preset)
    else:
        from descant.models.model_set import describe_set
        from descant.tracking.refs import resolve

        components = describe_set(resolve(ref or "starter"))
    if as_json:
        typer.echo(json.dumps(components))
        return
    for name, facts in components.items():
        typer.echo(f"{name:<24}{facts['parameters']:>12,} parameters  {_recipe(facts) if preset else _identity(facts)}")
        for part, count in facts["parts"].items() if preset else ():
            typer.echo(f"  {part.replace('_', ' '):<22}{count:>12,}")


def _identity(facts: dict[str, Any]) -> str:
    singers = f"  singers: {', '.join(facts['singers'])}" if "singers" in facts else ""
    return f"{facts['bytes'] / 1e6:6.1f} MB  {facts['fingerprint']}{singers}"


def _recipe(facts: dict[str, Any]) -> str:
    train = facts["train"]
    length = f"{train['steps']:,} steps" if train["steps"] else f"{train['epochs']:g} epochs"
    return (
        f"{facts['model']['kind']}; {length} of {train['batch']:,} {train['batch_unit']} at {train['learning_rate']:g}"
    )
