"""A fixed classifier in place of the paper's listeners."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from descant.data.lyrics.labelling import LineReader
from descant.runtime.errors import DescantError

JUDGE = "facebook/bart-large-mnli"
_CLAIMS = ("This text is calm.", "This text is intense.")


class Judge:
    """An entailment model, asked which of two claims follows from a line. It has no part in training."""

    def __init__(self, name: str, progress: bool) -> None:
        self.reader = LineReader("AutoModelForSequenceClassification", name, progress)
        labels = {label.lower(): at for label, at in self.reader.model.config.label2id.items()}
        if "entailment" not in labels:
            raise DescantError(f"{name} is not an entailment model. Give --judge one such as {JUDGE}.")
        self.entailment = labels["entailment"]

    def intensities(self, lists: Sequence[Sequence[str]]) -> NDArray[np.float64]:
        """For each list, the mean chance that a line is intense and not calm."""
        lines = [line for each in lists for line in each]
        rows = self.reader.ids([line for line in lines for _ in _CLAIMS], _CLAIMS * len(lines))

        def entailed(ids: Tensor) -> Tensor:
            return self.reader.model(ids).logits[:, self.entailment]

        chances = self.reader.over(rows, entailed, "Judging").view(-1, 2).softmax(-1)[:, 1]
        return np.array([float(each.mean()) for each in chances.split(list(map(len, lists)))])
