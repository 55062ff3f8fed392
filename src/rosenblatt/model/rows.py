"""Some rows of a table, as typed arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rosenblatt.arrays import Booleans, Floats, Integers

if TYPE_CHECKING:  # A table with no text needs no SciPy, which is slow to import.
    from scipy.sparse import csr_array

SOME_ROWS = 2_000


@dataclass(frozen=True, eq=False)
class Rows:
    """The arrays follow a `Schema`'s `numbers`, `categories` and `texts`, in that order."""

    numbers: Floats
    """(rows, numbers), with NaN for a missing cell. A date counts the days since 1970."""
    codes: Integers
    """(rows, categories): each cell's place among its column's values, or −1 if it has none."""
    words: tuple["csr_array", ...]
    """For each text, (rows, words): 1 where the cell has the word, or LIBSVM's number."""
    target: NDArray[Any]
    """Numbers, or places among the classes. In new rows, NaN or −1 where it is not known."""
    weight: Floats | None = None
    group: Integers | None = None
    copies: Integers | None = None
    """A number that is the same for rows that must be held out together."""
    time: Floats | None = None
    sigma: Floats | None = None
    """The error bar of each target."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        arrays = [part.arrays() for part in parts]
        stacked = {name: np.concatenate([one[name] for one in arrays]) for name in arrays[0]}
        by_text = zip(*(part.words for part in parts), strict=True)
        return cls(**stacked, words=tuple(map(_stacked_words, by_text)))

    def __len__(self) -> int:
        return len(self.target)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """The fields that are dense arrays, by name."""
        return {name: cells for name, cells in vars(self).items() if isinstance(cells, np.ndarray)}

    def cells(self) -> int:
        """How many numbers they take to hold."""
        return self.numbers.size + self.codes.size + sum(words.nnz for words in self.words)

    def take(self, rows: slice | Integers) -> Self:
        if isinstance(rows, slice):
            taken = {name: cells[rows] for name, cells in self.arrays().items()}
        else:  # `take` copies whole rows, which is quicker than indexing.
            taken = {name: cells.take(rows, axis=0) for name, cells in self.arrays().items()}
        return type(self)(**taken, words=tuple(words[rows] for words in self.words))

    def some(self) -> Self:
        """Enough for a look at a large table, drawn at random and kept in order."""
        if len(self) <= SOME_ROWS:
            return self
        return self.take(np.sort(np.random.default_rng(0).choice(len(self), SOME_ROWS, False)))

    def where(self, chosen: Booleans) -> Self:
        return self if chosen.all() else self.take(np.flatnonzero(chosen))


def _stacked_words(blocks: Sequence["csr_array"]) -> "csr_array":
    """Later rows may know of more words."""
    from scipy.sparse import csr_array, vstack

    width = max(block.shape[1] for block in blocks)
    widened = [
        csr_array((block.data, block.indices, block.indptr), (block.shape[0], width))
        for block in blocks
    ]
    return vstack(widened, format="csr")


class Renumbering(NamedTuple):
    """For each of a column's values, its new place among `size` values, or −1 to drop it."""

    places: Integers
    size: int

    @classmethod
    def keeping(cls, kept: Booleans) -> Self:
        places = np.where(kept, np.cumsum(kept) - 1, -1)
        return cls(places.astype(np.int32), int(kept.sum()))

    def of_words(self, words: "csr_array") -> "csr_array":
        from scipy.sparse import csr_array

        shape = words.shape[0], self.size
        if not self.size:
            return csr_array(shape)
        places = self.places.take(words.indices)
        entries = np.where(places < 0, 0, words.data)
        moved = csr_array((entries, np.maximum(places, 0), words.indptr.copy()), shape)
        moved.eliminate_zeros()
        return moved


@dataclass(frozen=True)
class Recoding:
    """Takes rows from one schema to another. Each field has the columns that stay, by place."""

    numbers: Sequence[int]
    categories: Mapping[int, Renumbering]
    texts: Mapping[int, Renumbering]
    classes: Renumbering | None = None

    def __call__(self, rows: Rows) -> Rows:
        numbers = rows.numbers
        if len(self.numbers) < numbers.shape[1]:
            numbers = numbers.take(self.numbers, axis=1)
        codes = np.empty((len(rows), len(self.categories)), np.int32)
        for new, (old, values) in enumerate(self.categories.items()):
            codes[:, new] = np.append(values.places, -1).take(rows.codes[:, old])  # −1 stays.
        words = tuple(values.of_words(rows.words[old]) for old, values in self.texts.items())
        target = rows.target if self.classes is None else self.classes.places.take(rows.target)
        return replace(rows, numbers=numbers, codes=codes, words=words, target=target)
