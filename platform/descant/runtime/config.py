"""Typed configs and their `key=value` overrides."""

import json
import tomllib
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from descant.runtime.errors import DescantError


class Config(BaseModel):
    """An immutable record in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def from_toml(cls, path: Path, what: str) -> Self:
        try:
            return cls.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except ValueError as error:
            reason = describe(error) if isinstance(error, ValidationError) else error
            raise DescantError(f"{path} is not {what} ({reason}). Mend it, and save it as UTF-8.") from None

    def override(self, assignments: Sequence[str]) -> Self:
        """A copy with each `dotted.key=value` applied. A value is JSON or, failing that, text."""
        tree = self.model_dump(mode="json")
        leaves = flatten(tree)
        for assignment in assignments:
            key, equals, text = assignment.partition("=")
            if not equals:
                raise DescantError(f"'{assignment}' is not a setting. Write it as key=value.")
            if key not in leaves:
                near = ", ".join(get_close_matches(key, leaves, cutoff=0.4) or list(leaves)[:5])
                raise DescantError(f"Unknown setting '{key}'. The nearest are: {near}.")
            *path, leaf = key.split(".")
            node = tree
            for name in path:
                node = node[name]
            node[leaf] = _parse(text)
        try:
            return self.model_validate(tree)
        except ValidationError as error:
            raise DescantError(f"Bad setting {describe(error)}.") from None


def flatten(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested dictionaries as one, with dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def describe(error: ValidationError) -> str:
    """The first fault in a validation error, in one line."""
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"]))
    return f"{place}: {first['msg']}" if place else first["msg"]


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        return text
