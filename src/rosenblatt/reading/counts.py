"""What a pass over the rows has counted. Its size does not grow with theirs."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from rosenblatt.arrays import Integers
from rosenblatt.model.rows import Recoding, Renumbering, Rows
from rosenblatt.reading.findings import Findings
from rosenblatt.reading.plan import ChunkRows, Plan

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
        np.add.at(self.counts, places, counts)
        return Renumbering(places, len(known))

    def tally(self) -> dict[Any, int]:
        """Without the spellings that only rows with no target have."""
        counts = zip(self.places, self.counts.tolist(), strict=True)
        return {spelling: count for spelling, count in counts if count}


class Counts:
    """`read` rows were seen, `blank` ones had nothing in them, and `rows` had a target."""

    def __init__(self, plan: Plan, goal: int) -> None:
        self._goal = goal
        self.numbers = len(plan.numbers)
        self.categories = [Spellings() for _ in plan.categories]
        self.texts = [Spellings() for _ in plan.texts]
        self.labels = Spellings()
        self.read = self.blank = self.rows = 0
        self.findings = Findings(plan)
        self.target_types: set[pa.DataType] = set()
        self.passed: Counter[str] = Counter()
        """The lines that hold no rows, as in `Source.passed`."""
        self.notes: dict[str, None] = {}

    @property
    def columns(self) -> list[Spellings]:
        return self.categories + self.texts

    def enter(self, chunk: ChunkRows) -> Rows:
        """Count a chunk's rows, and return those with a target, with spellings numbered as here."""

        def counted(known: Spellings, spellings: list[Any], places: Integers) -> Renumbering:
            return known.enter(spellings, np.bincount(places, minlength=len(spellings)))

        self.findings.add(chunk)
        rows = chunk.rows.where(chunk.has_target & ~chunk.aside)
        self.read += int(np.count_nonzero(~chunk.aside))
        self.blank += len(chunk.chunk.blank_among(np.flatnonzero(~chunk.has_target)))
        self.rows += len(rows)
        layers = chunk.chunk.columns[self._goal]
        self.target_types |= {layer.type for layer in layers if layer.null_count < len(layer)}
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
        self.findings.absorb(other.findings)
        self.target_types |= other.target_types
        self.passed += other.passed
        self.notes |= other.notes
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
