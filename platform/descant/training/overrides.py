"""From a preset's name and `key=value` overrides to each component's settings."""

from collections.abc import Mapping, Sequence
from typing import Any

from descant.models.components import TRAINABLE
from descant.runtime.config import Config, flatten
from descant.runtime.errors import DescantError
from descant.training.presets import preset_settings
from descant.training.settings import Settings, read_settings


def choose_settings(
    names: Sequence[str], preset: str, overrides: Sequence[str], models: Mapping[str, Config] | None = None
) -> dict[str, Settings[Any]]:
    """`tritower.preset=paper` takes one component from another preset. `models` stand in for the presets' own."""
    stages, rest = {}, list(overrides)
    for name in names:
        chosen = [override for override in rest if override.startswith(f"{name}.preset=")]
        rest = [override for override in rest if override not in chosen]
        tree = preset_settings(chosen[-1].partition("=")[2] if chosen else preset, name).model_dump()
        stages[name] = read_settings(
            name, tree | ({"model": models[name].model_dump()} if models and name in models else {})
        )
    return apply_overrides(stages, rest)


def apply_overrides(stages: dict[str, Settings[Any]], overrides: Sequence[str]) -> dict[str, Settings[Any]]:
    """`svs.train.steps=5` sets one component; `train.steps=5` sets every component that has that key."""
    assigned: dict[str, list[str]] = {name: [] for name in stages}
    for override in overrides:
        name, _, rest = override.partition(".")
        if name in TRAINABLE and name not in stages:
            raise DescantError(f"'{override}' is for {name}, which this command does not train. Leave it out.")
        if name in stages:
            assigned[name].append(rest)
            continue
        key = override.partition("=")[0]
        for owner in [name for name, stage in stages.items() if key in flatten(stage.model_dump())] or stages:
            assigned[owner].append(override)
    return {name: stage.override(assigned[name]) for name, stage in stages.items()}
