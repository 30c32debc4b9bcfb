"""A lyric report as text and as pictures."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from descant.audio.character import CLIP_S
from descant.runtime.storage import staged

PLOTS = ("overlap.png", "timelines.png")
_COLOURS = {"calm": "#b5447c", "intense": "#1f63b0"}


def to_table(report: dict[str, Any]) -> str:
    sections = {
        "Rank-biased overlap": _figures(report["overlap"]["model"], ".3f"),
        "Control: the same, with the clips' latents shuffled": _figures(report["overlap"]["shuffled"], ".3f"),
        f"Model-judged, by {report['judge']}": [
            f"{'picks the right list, of ' + str(report['judged']['pairs']) + ' pairs':<44}"
            f"{report['judged']['accuracy']:>8.1%}"
        ],
        "Of 100 lines, in the worst list": _figures(report["lines"], "d"),
        f"Perplexity to {report['reader']}": _figures(report["perplexity"], ".0f"),
        "The text latent, on the validation lines of its training": _figures(report["latent"], ".2f"),
        **{f"Nearest clips of the same {kind}": _figures(each, ".1%") for kind, each in report["nearest"].items()},
        "Words by word-KL": [f"{p['name'][:30]} ({p['group']}): {' '.join(p['words'][:8])}" for p in report["pieces"]],
    }
    return "\n\n".join("\n  ".join([title, *rows]) for title, rows in sections.items())


def _figures(figures: dict[str, float], style: str) -> list[str]:
    return [f"{name.replace('_', ' '):<44}{value:>8{style}}" for name, value in figures.items()]


def save_plots(report: dict[str, Any], folder: Path) -> None:
    for name, figure in zip(PLOTS, (_heat_map(report), _timelines(report)), strict=True):
        with staged(folder / name) as draft:
            figure.savefig(draft, dpi=110)


def _heat_map(report: dict[str, Any]) -> Figure:
    pieces, matrix = report["pieces"], np.array(report["overlap_matrix"])
    np.fill_diagonal(matrix, np.nan)
    size = 5 + len(pieces) / 4
    figure = Figure(figsize=(size + 1, size), layout="constrained")
    axes, names = figure.subplots(), [piece["name"][:30] for piece in pieces]
    figure.colorbar(axes.imshow(matrix, cmap="Greys", vmin=0), label="Rank-biased overlap", shrink=0.7)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", parse_math=False)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set_title("Calm pieces in pink, intense ones in blue")
    for label, piece in zip([*axes.get_xticklabels(), *axes.get_yticklabels()], pieces * 2, strict=True):
        label.set_color(_COLOURS[piece["group"]])
    return figure


def _timelines(report: dict[str, Any]) -> Figure:
    pieces = report["pieces"]
    figure = Figure(figsize=(9, min(1.7 * len(pieces), 200)), layout="constrained")
    top = max(clip[group] for piece in pieces for clip in piece["clips"] for group in _COLOURS) + 0.01
    for axes, piece in zip(figure.subplots(len(pieces), sharey=True), pieces, strict=True):
        levels, times = np.array(piece["levels"]), [clip["start_s"] + CLIP_S / 2 for clip in piece["clips"]]
        axes.fill_between(np.arange(len(levels)) / 2, top * levels / levels.max(), color="0.88", label="peak level")
        for group, colour in _COLOURS.items():
            axes.plot(times, [clip[group] for clip in piece["clips"]], "o-", color=colour, label=f"{group} words")
        axes.set_title(f"{piece['name'][:60]} ({piece['group']})", fontsize=10, loc="left", parse_math=False)
        axes.set_ylabel("Overlap")
    figure.axes[-1].set_xlabel("Seconds")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure
