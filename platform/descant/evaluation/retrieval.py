"""Cross-modal retrieval, where each query has one right answer."""

from torch import Tensor


def retrieval(similarity: Tensor) -> dict[str, float]:
    """Recall at 1, 5 and 10, and mAP at 10, from [queries, answers] with the right ones on the diagonal.

    A tie counts against the right answer.
    """
    ranks = (similarity >= similarity.diagonal()[:, None]).sum(1)
    recalls = {f"recall_{k}": float((ranks <= k).float().mean()) for k in (1, 5, 10)}
    return recalls | {"map": float(((ranks <= 10) / ranks).mean())}
