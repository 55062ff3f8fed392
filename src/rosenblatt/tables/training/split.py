"""Which rows are held out. Nothing else decides that, wherever the rows are."""

from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import Self

import numpy as np

from rosenblatt.arrays import Integers
from rosenblatt.reading import Dataset, Rows

_SHARES = 5
_MOST_TO_HOLD_OUT_SINGLY = 10
# From here on, one fifth of the rows gives the score to within about a point.
_ROWS_FOR_ONE_FOLD = 10_000
_ENOUGH_FOR_SLOW_FITS = 600  # Held-out rows.


@dataclass(frozen=True)
class Split:
    """Deals the rows into equal `shares`. The first so many `folds` are each held out once."""

    shares: int
    folds: int
    seed: int
    by_class: bool

    @classmethod
    def of(cls, data: Dataset, rows: int, seed: int, *, slow: bool) -> Self:
        """Hold out every row of a small table once, and a fifth of a large one."""
        by_class = bool(data.schema.classes)
        shares = min(_SHARES, rows)
        if rows <= _MOST_TO_HOLD_OUT_SINGLY and not by_class:
            shares = rows
        folds = shares
        if rows >= _ROWS_FOR_ONE_FOLD or not data.in_memory:
            folds = 1
        elif slow:
            folds = min(ceil(_ENOUGH_FOR_SLOW_FITS * shares / rows), shares)
        return cls(shares, folds, seed, by_class)

    def training(self, data: Dataset, fold: int) -> Dataset:
        return data.changed(partial(self._training, fold))

    def held_out(self, data: Dataset, fold: int) -> Dataset:
        return data.changed(partial(self._held_out, fold))

    def _training(self, fold: int, part: int, rows: Rows) -> Rows:
        return rows.where(self._deal(part, rows) != fold)

    def _held_out(self, fold: int, part: int, rows: Rows) -> Rows:
        return rows.where(self._deal(part, rows) == fold)

    def _deal(self, part: int, rows: Rows) -> Integers:
        """Give each row its share. A part is dealt the same way whenever it is loaded."""
        order = np.random.default_rng([self.seed, part]).permutation(len(rows))
        if self.by_class:  # Sorting by class gives every share as many of each.
            order = order[np.argsort(rows.target.astype(np.int16)[order], kind="stable")]
        # Each part starts at another share, or a rare class could be held out in all of them.
        turns = np.roll(np.arange(self.shares, dtype=np.int8), -part)
        share = np.empty(len(rows), np.int8)
        share[order] = np.tile(turns, ceil(len(rows) / self.shares))[: len(rows)]
        return share
