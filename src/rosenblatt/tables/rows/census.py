"""What a pass over the rows has counted. Its size does not grow with theirs."""

from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.tables.columns.batch import Batch
from rosenblatt.tables.columns.plan import Rows
from rosenblatt.tables.rows.encoding import Statistics

HELD_OUT_SHARE = 5  # One row in so many.


class Register:
    """Numbers the spellings of some columns in the order that they are met, and counts them."""

    def __init__(self, columns: int) -> None:
        self.ids: list[dict[Any, int]] = [{} for _ in range(columns)]
        self.counts = np.zeros(0, np.int64)

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def order(self) -> NDArray[np.int32]:
        """The spellings' numbers, one column after another."""
        return np.fromiter((i for ids in self.ids for i in ids.values()), np.int32)

    def enter(self, spellings: Iterable[Iterable[Any]], counts: NDArray[Any]) -> NDArray[np.int32]:
        """Return the number of each spelling, one column after another."""
        fresh, found = count(len(self)), []
        for ids, column in zip(self.ids, spellings, strict=True):
            found += [ids[s] if s in ids else ids.setdefault(s, next(fresh)) for s in column]
        places = np.array(found, np.int32)
        self.counts = np.pad(self.counts, (0, next(fresh) - len(self)))
        self.counts[places] += counts
        return places

    def absorb(self, other: "Register") -> NDArray[np.int32]:
        """Return the number here of each spelling there."""
        order, places = other.order, np.empty(len(other), np.int32)
        places[order] = self.enter(other.ids, other.counts[order])
        return places

    def tally(self, column: int) -> dict[Any, int]:
        ids = self.ids[column]
        return dict(zip(ids, self.counts[list(ids.values())].tolist(), strict=True))


class Census:
    """`read` rows were seen, `blank` ones had nothing in them, and `rows` had a target.

    Rows that are too many to keep are also measured: `statistics` has those of the held-out rows
    and of the rest, and `held_labels` counts the held-out rows of each label.
    """

    def __init__(self, columns: int) -> None:
        self.terms, self.labels = Register(columns), Register(1)
        self.read = self.blank = self.rows = 0
        self.stored: set[str] = set()
        """The types that the sources give the target."""
        self.extra: dict[str, None] = {}
        """The names of columns that the first file lacks."""
        self.total_rows: list[str] = []
        """Where rows of totals stood, which are not counted as read."""
        self.doubtful_rows: list[str] = []
        """Where rows stand that may be totals."""
        self.statistics: list[Statistics] = []
        self.held_labels = np.zeros(0, np.int64)

    def enter(self, rows: Rows) -> tuple[Batch, NDArray[Any]]:
        """Count rows, and return them with their terms and labels numbered as here."""
        self.rows += len(rows.y)
        held, y = rows.batch.terms, rows.y
        places = self.terms.enter(rows.spellings, np.bincount(held.indices, None, held.shape[1]))
        if rows.labels:
            y = self.labels.enter([rows.labels], np.bincount(y))[y]
        return rows.batch.renumbered(places, len(self.terms)), y

    def measure(self, batch: Batch, y: NDArray[Any]) -> None:
        """Add up entered rows that are in random order. The first of them are held out."""
        cut = len(batch) // HELD_OUT_SHARE
        statistics = [Statistics.of(batch.take(rows)) for rows in (slice(cut), slice(cut, None))]
        self._add(statistics, np.bincount(y[:cut]) if len(self.labels) else np.zeros(0, int))

    def absorb(self, other: "Census") -> None:
        """Add the census of other files."""
        self.read += other.read
        self.blank += other.blank
        self.rows += other.rows
        self.stored |= other.stored
        self.extra |= other.extra
        self.total_rows += other.total_rows
        self.doubtful_rows += other.doubtful_rows
        terms, labels = self.terms.absorb(other.terms), self.labels.absorb(other.labels)
        if other.statistics:
            statistics = [one.renumbered(terms, len(self.terms)) for one in other.statistics]
            self._add(statistics, np.bincount(labels, other.held_labels).astype(int))

    def _add(self, statistics: list[Statistics], held_labels: NDArray[Any]) -> None:
        self.statistics = [
            a + b for a, b in zip(self.statistics, statistics, strict=False)
        ] or statistics
        self.held_labels = np.pad(self.held_labels, (0, len(self.labels) - len(self.held_labels)))
        self.held_labels[: len(held_labels)] += held_labels


def shuffled(batch: Batch, y: NDArray[Any], key: Iterable[int]) -> tuple[Batch, NDArray[Any]]:
    order = np.random.default_rng(list(key)).permutation(len(y))
    terms = batch.terms[order] if batch.terms.nnz else batch.terms
    return Batch(batch.numbers.take(order, axis=0), terms), y[order]
