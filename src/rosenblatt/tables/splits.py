"""Which rows are held out. Nothing else decides that, wherever the rows are."""

from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import ClassVar, Self

import numpy as np

from rosenblatt.arrays import Integers
from rosenblatt.reading import Dataset, Rows
from rosenblatt.report.facts import Scheme

_SHARES = 5
_MOST_TO_HOLD_OUT_SINGLY = 10
# From here on, one fifth of the rows gives the score to within about a point.
_ROWS_FOR_ONE_FOLD = 10_000
_GROUPS_FOR_ONE_FOLD = 500
_ENOUGH_FOR_SLOW_FITS = 600  # Held-out rows, or groups.
_BUCKETS = 2**16  # Rows that share one by chance only stay together too.
_SORTED_BY = 100  # Columns.


@dataclass(frozen=True, eq=False)
class Split:
    """Deals the rows into equal `shares`. The first so many `folds` are each held out once."""

    shares: int
    folds: int
    seed: int
    by_class: bool
    column: str | None = None
    things: int = 1
    """The rows or groups that are dealt."""
    scheme: ClassVar[Scheme] = Scheme.ROWS

    def shortened(self) -> Self:
        """With only as many of its folds as a slow fit needs."""
        enough = ceil(_ENOUGH_FOR_SLOW_FITS * self.shares / self.things)
        return replace(self, folds=min(self.folds, enough))

    def training(self, data: Dataset, fold: int) -> Dataset:
        return data.changed(partial(self._training, fold))

    def held_out(self, data: Dataset, fold: int) -> Dataset:
        return data.changed(partial(self._held_out, fold))

    def held_out_sizes(self, rows: Rows) -> Integers:
        """How many of these rows each fold holds out."""
        return np.bincount(self._deal(0, rows), minlength=self.shares)[: self.folds]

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
        return _in_turn(order, self.shares, first=part)

    @classmethod
    def of(cls, data: Dataset, seed: int) -> Self:
        """Hold out every row of a small table once, and a fifth of a large one."""
        rows = _rows_in(data)
        shares = _shares_for(data, rows)
        folds = shares if data.in_memory and rows < _ROWS_FOR_ONE_FOLD else 1
        return cls(shares, folds, seed, bool(data.schema.classes), things=rows)


@dataclass(frozen=True, eq=False, kw_only=True)
class GroupSplit(Split):
    """Deals whole groups. A row whose group is −1 belongs to none, and is dealt alone."""

    share_of_group: Integers
    scheme: ClassVar[Scheme] = Scheme.GROUPS

    @classmethod
    def by(cls, column: str, groups: int, data: Dataset, seed: int) -> Self:
        """There are so many `groups`, numbered from 0 in the rows' `group`."""
        class_of_group = np.full(groups + 1, np.inf)  # Those that are not seen here come last.
        present = groups
        if (rows := data.first_part()) is not None:
            class_of_group[cls._groups(rows)] = rows.target if data.schema.classes else 0
            present = int(np.isfinite(class_of_group[:groups]).sum()) if data.in_memory else groups
        order = np.random.default_rng(seed).permutation(groups)
        order = order[np.argsort(class_of_group[order], kind="stable")]

        shares = max(_shares_for(data, present), 2)
        is_large = _rows_in(data) >= _ROWS_FOR_ONE_FOLD and present >= _GROUPS_FOR_ONE_FOLD
        folds = shares if data.in_memory and not is_large else 1
        by_class = bool(data.schema.classes)
        return cls(
            shares,
            folds,
            seed,
            by_class,
            column,
            max(present, 1),
            share_of_group=_in_turn(order, shares),
        )

    def held_out(self, data: Dataset, fold: int) -> Dataset:
        """If the column is an input too, its values are hidden, as a new group's would be."""
        held, names = super().held_out(data, fold), [one.name for one in data.schema.categories]
        if self.column not in names:
            return held
        return held.changed(partial(_with_unknown_values, names.index(self.column)))

    @staticmethod
    def _groups(rows: Rows) -> Integers:
        assert rows.group is not None
        return rows.group

    def _deal(self, part: int, rows: Rows) -> Integers:
        groups = self._groups(rows)
        shares = self.share_of_group[groups]
        if (is_alone := groups < 0).any():
            shares[is_alone] = super()._deal(part, rows.where(is_alone))
        return shares


class CopySplit(GroupSplit):
    """Deals rows at random, but those with the same `copies` to the same share."""

    scheme: ClassVar[Scheme] = Scheme.ROWS

    @classmethod
    def of(cls, data: Dataset, seed: int) -> Self:
        return replace(cls.by("", _BUCKETS, data, seed), column=None)

    @staticmethod
    def _groups(rows: Rows) -> Integers:
        assert rows.copies is not None
        return (rows.copies % _BUCKETS).astype(int)


@dataclass(frozen=True, eq=False, kw_only=True)
class TimeSplit(Split):
    """Holds out the rows from the time `start` on. A row with no time is always trained on."""

    start: float
    scheme: ClassVar[Scheme] = Scheme.LATEST

    @classmethod
    def by(cls, column: str, data: Dataset, seed: int) -> Self | None:
        """About the last fifth, or None if all rows have the same time."""
        times, rows = np.unique(np.concatenate(list(data.map(_some_times))), return_counts=True)
        if len(times) < 2:
            return None
        share_held_out = 1 - np.cumsum(rows)[:-1] / rows.sum()
        nearest = np.abs(share_held_out - 1 / _SHARES).argmin()
        start = float(times[nearest + 1])
        return cls(shares=2, folds=1, seed=seed, by_class=False, column=column, start=start)

    def _deal(self, part: int, rows: Rows) -> Integers:
        assert rows.time is not None
        return np.where(rows.time >= self.start, 0, 1)


@dataclass(frozen=True, eq=False)
class NoSplit(Split):
    """For a truth table, whose rows are all the cases there are. Each is trained on and scored."""

    scheme: ClassVar[Scheme] = Scheme.TRAINING

    def training(self, data: Dataset, fold: int) -> Dataset:
        return data

    def held_out(self, data: Dataset, fold: int) -> Dataset:
        return data


def in_a_fixed_order(data: Dataset) -> Dataset:
    """Shuffle a small table so that its own order leaves no trace, nor its names and units."""
    if not data.in_memory or len(rows := data.sample(0)) >= _ROWS_FOR_ONE_FOLD:
        return data
    roles = [own for own in (rows.weight, rows.group) if own is not None]
    texts = [words @ np.sqrt(np.arange(words.shape[1]) + 2) for words in rows.words]
    order = np.lexsort([*roles, *texts, *rows.codes.T, *rows.numbers.T[:_SORTED_BY], rows.target])
    return data.holding(rows.take(np.random.default_rng(0).permutation(order)))


def _rows_in(data: Dataset) -> int:
    return len(data.sample(0)) if data.in_memory else data.summary.rows


def _shares_for(data: Dataset, things: int) -> int:
    """For so many rows, or groups."""
    singly = things <= _MOST_TO_HOLD_OUT_SINGLY and not data.schema.classes
    return things if singly else min(_SHARES, things)


def _in_turn(order: Integers, shares: int, first: int = 0) -> Integers:
    """Deal things out like cards, in this order, and give each one's share."""
    turns = np.roll(np.arange(shares, dtype=np.int8), -first)
    share = np.empty(len(order), np.int8)
    share[order] = np.tile(turns, ceil(len(order) / shares))[: len(order)]
    return share


def _with_unknown_values(category: int, part: int, rows: Rows) -> Rows:
    codes = rows.codes.copy()
    codes[:, category] = -1
    return replace(rows, codes=codes)


def _some_times(rows: Rows) -> np.ndarray:
    times = rows.some().time
    assert times is not None
    return times[~np.isnan(times)]
