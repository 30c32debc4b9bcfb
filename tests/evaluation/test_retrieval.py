import pytest
import torch

from descant.evaluation.retrieval import retrieval


def test_recall_and_map_follow_the_ranks():
    ranked = -torch.arange(20.0).expand(20, 20)  # answer i is ranked i + 1 for every query
    expected = {"recall_1": 0.05, "recall_5": 0.25, "recall_10": 0.5, "map": sum(1 / k for k in range(1, 11)) / 20}
    assert retrieval(ranked) == pytest.approx(expected)
    assert retrieval(torch.ones(20, 20))["recall_10"] == 0
