"""A study's results, as a table."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    trial: str
    settings: list[str]
    status: str
    figures: dict[str, float | None]


def to_markdown(rows: Sequence[Row]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row.figures))
    table = [["trial", *columns, "status", "settings"]]
    for row in rows:
        figures = ["" if (figure := row.figures.get(column)) is None else f"{figure:.4g}" for column in columns]
        table.append([row.trial, *figures, row.status, " ".join(row.settings)])
    table = [[cell.replace("|", "\\|").replace("<", "\\<") for cell in line] for line in table]
    widths = [max(len(line[index]) for line in table) for index in range(len(table[0]) - 2)] + [8, 8]
    table.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in table)
