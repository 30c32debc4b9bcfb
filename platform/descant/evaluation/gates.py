"""Promotion gates: floors for a report's figures, and how they must compare with the holder's."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from descant.evaluation.tally import MEASURES
from descant.runtime.config import Config
from descant.runtime.errors import DescantError

_LOWER_IS_BETTER = {name for name, measure in MEASURES.items() if measure.lower_is_better}


class Figures(Config):
    """What the gates need of a report from `descant evaluate`."""

    models: str
    held_out: str
    songs: int
    seed: int
    recogniser: str
    lines: int
    measures: dict[str, float]

    @classmethod
    def of(cls, report: dict[str, Any]) -> Self:
        measures = {name: row["model"] for name, row in report["measures"].items() if row.get("model") is not None}
        copied = {key: report[key] for key in ("models", "held_out", "songs", "seed", "recogniser")}
        return cls(**copied, lines=len(report["lines"]), measures=measures)

    @property
    def method(self) -> tuple[str, int, str]:
        """Figures compare only when this is the same."""
        return self.held_out, self.seed, self.recogniser


class Gate(Config):
    least: float | None = None
    most: float | None = None
    slack: NonNegativeFloat = 0


class Gates(Config):
    least_lines: NonNegativeInt = 0
    measures: dict[str, Gate] = Field(min_length=1)

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.exists():
            raise DescantError(f"{path}: no such file. Run this in Descant's repository, or give --gates.")
        return cls.from_toml(path, "a file of gates")

    def failures(self, figures: Figures) -> Iterator[str]:
        if figures.lines < self.least_lines:
            yield f"it was measured on {figures.lines} lines, and {self.least_lines} are needed"
        for name, gate in self.measures.items():
            if (value := figures.measures.get(name)) is None:
                yield f"its report has no {name}"
            elif gate.least is not None and value < gate.least:
                yield f"{name} is {value:.4g}, under {gate.least:g}"
            elif gate.most is not None and value > gate.most:
                yield f"{name} is {value:.4g}, over {gate.most:g}"

    def losses(self, figures: Figures, holder: Figures) -> Iterator[str]:
        """Where `figures`, which have no failures, fall behind the holder's."""
        for name, gate in self.measures.items():
            value, held = figures.measures[name], holder.measures.get(name)
            if held is None:
                yield f"the holder's report has no {name}"
            elif (value - held if name in _LOWER_IS_BETTER else held - value) > gate.slack:
                yield f"{name} is {value:.4g}, worse than the holder's {held:.4g}"
