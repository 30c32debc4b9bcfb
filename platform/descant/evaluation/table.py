"""A report's figures as text."""

from typing import Any

from descant.evaluation.tally import MEASURES

Row = tuple[str, str, str]
"""A source, its figure and its interval."""


def headline(report: dict[str, Any]) -> str:
    return (
        f"Model set {report['models']} with singer {report['singer']}, on {report['songs']} songs "
        f"({len(report['lines'])} lines), seed {report['seed']}. The ceiling is the reference through the codec. "
        "Intervals are 95%."
    )


def sections(report: dict[str, Any]) -> dict[str, list[Row]]:
    found = {}
    for name, figures in report["measures"].items():
        measure, intervals = MEASURES[name], report["intervals"].get(name, {})
        found[f"{measure.title} ({'lower' if measure.lower_is_better else 'higher'} is better)"] = [
            (
                source,
                f"{figure:{measure.style}}",
                " to ".join(f"{x:{measure.style}}" for x in intervals.get(source, ())),
            )
            for source, figure in figures.items()
        ]
    return found


def to_table(report: dict[str, Any]) -> str:
    blocks = [
        "\n".join([title, *(f"  {source:<54}{figure:>8}  {interval}".rstrip() for source, figure, interval in rows)])
        for title, rows in sections(report).items()
    ]
    return "\n\n".join([headline(report), *blocks, *report["notes"]])
