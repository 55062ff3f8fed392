"""Some rows of a table, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


@dataclass(frozen=True)
class Batch:
    """`numbers` has NaN where a cell is missing. `terms` has a column for each term.

    A term is a category's value, a word or a LIBSVM index. Only LIBSVM has entries other than 1.
    """

    numbers: NDArray[np.float64]
    terms: sparse.csr_array

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        if len(batches) == 1:
            return batches[0]
        terms = sparse.vstack([batch.terms for batch in batches], format="csr")
        return cls(np.concatenate([batch.numbers for batch in batches]), terms)

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Any) -> "Batch":
        return Batch(self.numbers[rows], self.terms[rows])

    def renumbered(self, places: NDArray[np.int32], width: int) -> "Batch":
        """Move each term to its place among `width` terms, or drop it if that is -1."""
        if not width:
            return Batch(self.numbers, sparse.csr_array((len(self), 0)))
        old, moved = self.terms, places.take(self.terms.indices)
        parts = np.where(moved < 0, 0, old.data), np.maximum(moved, 0), old.indptr.copy()
        terms = sparse.csr_array(parts, (len(self), width))
        terms.eliminate_zeros()
        return Batch(self.numbers, terms)
