"""All that other models know of a codec. Codes are [B, K, T] everywhere: batch, codebook, frame."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence


class Codebooks(nn.Module):
    """A codec's vectors, frozen. A frame's features are the sum of one vector from each book."""

    vectors: Tensor
    """[K, largest size, D], with zeros past a book's size."""

    def __init__(self, books: Sequence[Tensor]) -> None:
        super().__init__()
        self.sizes = tuple(len(book) for book in books)
        self.register_buffer("vectors", pad_sequence([book.detach() for book in books], batch_first=True), False)

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def width(self) -> int:
        return self.vectors.shape[-1]

    def add_up(self, codes: Tensor, n_books: Tensor | None = None) -> Tensor:
        """[B, K, T] to features [B, T, D], from every book or from each frame's first `n_books`, [B, T]."""
        books = torch.arange(len(self), device=codes.device)
        index = (codes.mT + books * self.vectors.shape[1]).flatten(0, 1)
        weights = None if n_books is None else (books < n_books[..., None]).flatten(0, 1).float()
        sums = F.embedding_bag(index, self.vectors.flatten(0, 1), mode="sum", per_sample_weights=weights)
        return sums.unflatten(0, (len(codes), -1))

    def look_up(self, codes: Tensor) -> Tensor:
        """[B, K, T] to each book's vector, [B, T, K, D]."""
        return self.vectors[torch.arange(len(self), device=codes.device), codes.mT]

    def pick(self, book: int, codes: Tensor) -> Tensor:
        """One book's codes, [B], to [B, 1, D]."""
        return self.vectors[book, codes, None]


class TokenTable(nn.Module):
    """Learnt embeddings in place of a codec's vectors. Each book has its own columns, so a sum joins them up."""

    starts: Tensor
    columns: Tensor

    def __init__(self, sizes: Sequence[int], token_width: int) -> None:
        super().__init__()
        self.sizes, self.width = tuple(sizes), len(sizes) * token_width
        self.table = nn.Embedding(sum(sizes), token_width)
        self.register_buffer("starts", torch.tensor([0, *sizes[:-1]]).cumsum(0), persistent=False)
        self.register_buffer("columns", torch.eye(len(sizes))[..., None], persistent=False)

    def __len__(self) -> int:
        return len(self.sizes)

    def add_up(self, codes: Tensor, n_books: Tensor | None = None) -> Tensor:
        vectors = self.table(codes.mT + self.starts)
        if n_books is not None:
            vectors = vectors * (torch.arange(len(self), device=codes.device) < n_books[..., None])[..., None]
        return vectors.flatten(2)

    def look_up(self, codes: Tensor) -> Tensor:
        return (self.table(codes.mT + self.starts)[:, :, :, None] * self.columns).flatten(3)

    def pick(self, book: int, codes: Tensor) -> Tensor:
        return (self.table(codes + self.starts[book])[:, None] * self.columns[book]).flatten(1)[:, None]
