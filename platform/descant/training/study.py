"""A study: a short TOML file that names variants to compare, or settings to search."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Annotated, Any, Self

from pydantic import Field, PositiveFloat, model_validator

from descant.models.components import TRAINABLE
from descant.runtime.config import Config
from descant.runtime.errors import DescantError

_SHIPPED = Path(__file__).parent / "studies"
Name = Annotated[str, Field(pattern=r"^\w[\w-]{0,63}$")]


class Search(Config):
    trials: int = Field(ge=1, le=10_000)
    minimise: str = "loss"
    seed: int = 0
    log_uniform: dict[str, tuple[PositiveFloat, PositiveFloat]] = Field(default_factory=dict)
    choice: dict[str, Annotated[tuple[Any, ...], Field(min_length=1)]] = Field(default_factory=dict)

    def draw(self, index: int) -> tuple[str, ...]:
        """The same each time, so that a search resumes."""
        rng = Random(f"{self.seed} {index}")
        drawn = [f"{key}={math.exp(rng.uniform(*map(math.log, ends))):.3g}" for key, ends in self.log_uniform.items()]
        return (*drawn, *(f"{key}={json.dumps(rng.choice(values))}" for key, values in self.choice.items()))


class Study(Config):
    components: tuple[str, ...] = Field(min_length=1)
    """What each trial trains."""
    columns: tuple[str, ...] = ()
    """Validation figures, as COMPONENT/NAME. Without any, the table has each component's loss."""
    settings: tuple[str, ...] = ()
    variants: dict[Name, tuple[str, ...]] = Field(default_factory=dict)
    search: Search | None = None

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if unknown := set(self.components) - TRAINABLE.keys():
            raise ValueError(f"there is no component {', '.join(sorted(unknown))}")
        if bool(self.variants) == bool(self.search) or (self.search and len(self.components) > 1):
            raise ValueError("give either [variants], or a [search] over one component")
        return self

    @classmethod
    def read(cls, name: str) -> Self:
        shipped = {path.stem: path for path in sorted(_SHIPPED.glob("*.toml"))}
        path = shipped.get(name, Path(name))
        if not path.exists():
            raise DescantError(f"{name}: no such study. Give a TOML file, or one of: {', '.join(shipped)}.")
        return cls.from_toml(path, "a study")

    def trials(self, overrides: Sequence[str] = ()) -> dict[str, list[str]]:
        """Each trial's own settings. Among `overrides`, `TRIAL:key=value` adds to one trial's."""
        drawn = {f"trial-{i + 1}": self.search.draw(i) for i in range(self.search.trials)} if self.search else {}
        trials = {name: list(settings) for name, settings in (self.variants or drawn).items()}
        for name, _, setting in (override.partition(":") for override in overrides if is_for_one_trial(override)):
            if name not in trials:
                raise DescantError(f"This study has no trial '{name}'. Choose from: {', '.join(trials)}.")
            trials[name].append(setting)
        return trials


def is_for_one_trial(override: str) -> bool:
    return ":" in override.partition("=")[0]
