"""Pooling songs into figures, with confidence intervals."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.float64]

_RESAMPLES = 1000


@dataclass(frozen=True)
class Measure:
    title: str
    style: str
    """A format specification."""
    lower_is_better: bool = False


MEASURES = {
    "notes_in_tune": Measure("Notes in tune", ".1%"),
    "word_error": Measure("Word error; in Mandarin, syllable error", ".1%", True),
    "ffe": Measure("F0 frame error", ".3f", True),
    "singer_similarity": Measure("Singer similarity", ".3f"),
    "melody_fit": Measure("Melody fit, where 1 is chance", ".2f"),
    "on_the_beat": Measure("On the beat, where 1 is chance", ".2f"),
    "style_heard": Measure("The prompted style is heard", ".1%"),
    "drums_heard": Measure("Drums are heard, or not, as prompted", ".1%"),
    "fad": Measure("Fréchet audio distance", ".3g", True),
    "kld": Measure("KL divergence of tags", ".3f", True),
    "clap": Measure("CLAP score", ".3f"),
    **{f"recall_{k}": Measure(f"Prompt to accompaniment, recall at {k}", ".1%") for k in (1, 5, 10)},
    "map": Measure("Prompt to accompaniment, mAP at 10", ".3f"),
    "vocal_spectral_distance": Measure("Vocal codec's spectral distance", ".4f", True),
    "accompaniment_spectral_distance": Measure("Accompaniment codec's spectral distance", ".4f", True),
}


class Tally:
    """A figure is one sum over all songs, divided by another."""

    def __init__(self) -> None:
        self._sums: defaultdict[tuple[str, str], list[Rows]] = defaultdict(list)
        self._whole: dict[tuple[str, str], float] = {}

    def add(self, measure: str, source: str, values: Any) -> None:
        """One song's values to average or, as [n, 2], the terms of both sums."""
        rows = np.atleast_1d(np.asarray(values, dtype=float))
        self._sums[measure, source].append(rows.sum(0) if rows.ndim == 2 else np.array([rows.sum(), len(rows)]))

    def set(self, measure: str, source: str, figure: float) -> None:
        """A figure of all the songs together, which gets no interval."""
        self._whole[measure, source] = figure

    def figures(self) -> dict[str, dict[str, float]]:
        return _nested({key: float(_ratio(np.array(sums))) for key, sums in self._sums.items()} | self._whole)

    def intervals(self) -> dict[str, dict[str, list[float]]]:
        """95%, from a bootstrap over the songs. One song gives none."""

        def interval(sums: Rows) -> list[float]:
            draws = np.random.default_rng(0).integers(len(sums), size=(_RESAMPLES, len(sums)))
            return np.percentile(_ratio(sums[draws]), [2.5, 97.5]).tolist()

        return _nested({key: interval(np.array(sums)) for key, sums in self._sums.items() if len(sums) > 1})


def _ratio(sums: Rows) -> Rows:
    total = sums.sum(axis=-2)
    return total[..., 0] / np.maximum(total[..., 1], 1e-9)


def _nested(flat: dict[tuple[str, str], Any]) -> dict[str, dict[str, Any]]:
    """In the order of MEASURES, with the controls last."""
    order = sorted(flat, key=lambda key: (list(MEASURES).index(key[0]), key[1].startswith("control")))
    return {measure: {source: flat[m, source] for m, source in order if m == measure} for measure, _ in order}
