"""What a pass over the rows has counted. Its size does not grow with theirs."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rosenblatt.arrays import Integers
from rosenblatt.reading.columns.plan import ChunkRows, Plan
from rosenblatt.reading.rows import Recoding, Renumbering, Rows

_MOST_DENSE_VALUES = 200  # With more, the features will be a sparse matrix.


class Spellings:
    """Numbers one column's spellings in the order that they are met, and counts their rows."""

    def __init__(self) -> None:
        self.places: dict[Any, int] = {}
        self.counts = np.zeros(0, np.int64)

    def __len__(self) -> int:
        return len(self.places)

    def enter(self, spellings: Iterable[Any], counts: Integers) -> Renumbering:
        known = self.places
        places = np.array([known.setdefault(one, len(known)) for one in spellings], np.int32)
        self.counts = np.append(self.counts, np.zeros(len(known) - len(self.counts), np.int64))
        self.counts[places] += counts
        return Renumbering(places, len(known))

    def tally(self) -> dict[Any, int]:
        return dict(zip(self.places, self.counts.tolist(), strict=True))


class Counts:
    """`read` rows were seen, `blank` ones had nothing in them, and `rows` had a target."""

    def __init__(self, plan: Plan) -> None:
        self.numbers = len(plan.numbers)
        self.categories = [Spellings() for _ in plan.categories]
        self.texts = [Spellings() for _ in plan.texts]
        self.labels = Spellings()
        self.read = self.blank = self.rows = 0
        self.stored: set[str] = set()
        """The types that the sources give the target."""
        self.extra: dict[str, None] = {}
        """The names of columns that the first file lacks."""
        self.total_rows: list[str] = []
        """Where rows of totals stood, which are not counted as read."""
        self.doubtful_rows: list[str] = []
        """Where rows stand that may be totals."""

    @property
    def columns(self) -> list[Spellings]:
        return self.categories + self.texts

    def enter(self, chunk: ChunkRows) -> Rows:
        """Count a chunk's rows, and return them with their spellings numbered as here."""

        def counted(known: Spellings, spellings: list[Any], places: Integers) -> Renumbering:
            return known.enter(spellings, np.bincount(places, minlength=len(spellings)))

        rows = chunk.rows
        self.rows += len(rows)
        categories = map(counted, self.categories, chunk.categories, rows.codes.T)
        texts = map(counted, self.texts, chunk.texts, (words.indices for words in rows.words))
        classes = counted(self.labels, chunk.labels, rows.target) if chunk.labels else None
        numbers = range(self.numbers)
        return Recoding(numbers, dict(enumerate(categories)), dict(enumerate(texts)), classes)(rows)

    def absorb(self, other: "Counts") -> None:
        """Add the counts of other files."""
        self.read += other.read
        self.blank += other.blank
        self.rows += other.rows
        self.stored |= other.stored
        self.extra |= other.extra
        self.total_rows += other.total_rows
        self.doubtful_rows += other.doubtful_rows
        for own, theirs in zip(self.columns, other.columns, strict=True):
            own.enter(theirs.places, theirs.counts)
        self.labels.enter(other.labels.places, other.labels.counts)

    def feature_bytes(self) -> int:
        """Estimate the memory that the rows counted so far would take as features."""
        values = sum(map(len, self.columns))
        entries = sum(int(column.counts.sum()) for column in self.columns)
        if values > _MOST_DENSE_VALUES:
            return 16 * (self.rows * (self.numbers + 2) + entries)
        return 8 * (self.rows * (self.numbers + values + 4) + 2 * entries)
