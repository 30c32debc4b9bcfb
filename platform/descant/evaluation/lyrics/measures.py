"""The lyric paper's measures."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from descant.score.language.verse import COMMA, split_line

DEPTH, PERSISTENCE = 100, 0.98


def count_words(lines: Iterable[str]) -> Counter[str]:
    return Counter(word for line in lines for word in split_line(line) if word != COMMA)


def word_ranking(own: Counter[str], others: Counter[str]) -> list[str]:
    """By word-KL: p log(p / q). A word that the others lack counts as half of one there."""
    n_own, n_others = own.total(), max(1, others.total())
    gains = {word: n * math.log(n / n_own * n_others / max(others[word], 0.5)) for word, n in own.items()}
    return sorted(gains, key=lambda word: (-gains[word], word))[:DEPTH]


def rank_biased_overlap(one: Sequence[str], other: Sequence[str], persistence: float = PERSISTENCE) -> float:
    """Webber, Moffat and Zobel's extrapolated form, to the depth of the shorter list: 1 if equal, 0 if disjoint."""
    depths = np.arange(1, min(len(one), len(other)) + 1)
    agreement = np.array([len({*one[:depth]} & {*other[:depth]}) / depth for depth in depths.tolist()])
    tail = agreement[-1] * persistence ** depths[-1]
    return float((1 - persistence) * (agreement * persistence ** (depths - 1)).sum() + tail)


def overlaps(pieces: Sequence[Counter[str]]) -> NDArray[np.float64]:
    """Between the pieces' rankings, each made against all the other pieces."""
    everything = sum(pieces, Counter[str]())
    rankings = [word_ranking(own, everything - own) for own in pieces]
    return np.array([[rank_biased_overlap(one, other) for other in rankings] for one in rankings])


def group_overlaps(matrix: NDArray[np.float64], calm: NDArray[np.bool_]) -> dict[str, float]:
    apart = ~np.eye(len(calm), dtype=bool)
    pairs = {"calm": np.outer(calm, calm), "intense": np.outer(~calm, ~calm), "between": np.outer(calm, ~calm)}
    return {name: float(matrix[chosen & apart].mean()) for name, chosen in pairs.items()}


def nearest_shares(
    latents: NDArray[np.float32], queries: NDArray[np.int64], labels: NDArray[np.int64], depth: int
) -> tuple[float, float]:
    """The share of a query's nearest clips, by cosine, that have its label, and the share among all clips."""
    unit = latents / np.linalg.norm(latents, axis=1, keepdims=True)
    shares = []
    for query in queries:
        similarity = unit @ unit[query]
        similarity[query] = -np.inf
        shares.append(np.mean(labels[np.argsort(-similarity)[: min(depth, len(unit) - 1)]] == labels[query]))
    return float(np.mean(shares)), float(np.mean(np.bincount(labels)[labels[queries]] - 1) / (len(labels) - 1))
