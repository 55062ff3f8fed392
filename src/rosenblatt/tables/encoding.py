"""Typed rows → the matrix of features that an estimator takes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self, TypeVar

import numpy as np
from scipy import sparse

from rosenblatt.arrays import Booleans, Floats, Integers
from rosenblatt.estimators.saving import Saved
from rosenblatt.reading import Column, Kind, Recoding, Renumbering, Rows, Schema
from rosenblatt.tables.learners import Learner
from rosenblatt.tables.statistics import ROUNDING, Statistics

T = TypeVar("T")

_MOST_DENSE_VALUES = 200
_MANY_VALUES = 50
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Encoder:
    """The features are first the numbers and dates, then a 0 or 1 for each value and word.

    The arrays describe the training rows.
    """

    schema: Schema
    """Only the columns, values and words that have a feature."""

    # For each column of numbers:
    fill: Floats
    """What a missing cell becomes."""
    offset: Floats
    scale: Floats
    """A number x enters as (x − offset) / scale."""
    low: Floats
    high: Floats

    # For each feature:
    spread: Floats
    """Its standard deviation, in the column's own units."""
    shares: Floats
    """The share of the rows that have it."""

    unknown_is_average: bool = True
    """Whether a category's value with no feature counts as the average. If not, it has no part."""

    def to_saved(self) -> dict[str, Any]:
        return {
            "fill": self.fill,
            "offset": self.offset,
            "scale": self.scale,
            "low": self.low,
            "high": self.high,
            "deviation": self.spread,
            "shares": self.shares,
            "unknown_is_average": self.unknown_is_average,
        }

    @classmethod
    def from_saved(cls, saved: Saved, schema: Schema) -> Self:
        numbers = len(schema.numbers)
        features = numbers + sum(len(column.values) for column in schema.inputs)
        return cls(
            schema=schema,
            fill=saved.array("fill", numbers),
            offset=saved.array("offset", numbers),
            scale=saved.array("scale", numbers),
            low=saved.array("low", numbers),
            high=saved.array("high", numbers),
            spread=saved.array("deviation", features),
            shares=saved.array("shares", features),
            unknown_is_average=bool(saved["unknown_is_average"]),
        )

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """In the order of their features."""
        return *self.schema.numbers, *(column for column in self.schema.inputs if column.values)

    @cached_property
    def places(self) -> dict[str, slice]:
        """Where each column's features stand, by its name."""
        places, start = {}, 0
        for column in self.columns:
            stop = start + (len(column.values) or 1)
            places[column.name], start = slice(start, stop), stop
        return places

    @property
    def width(self) -> int:
        return len(self.spread)

    @property
    def is_sparse(self) -> bool:
        return self.width - len(self.schema.numbers) > _MOST_DENSE_VALUES

    @property
    def rescales(self) -> bool:
        return bool(self.offset.any() or (self.scale != 1).any())

    def features(self) -> list[tuple[Column, str | None]]:
        """Name each feature by its column and, for a category or a word, its value."""
        return [(column, value) for column in self.columns for value in column.values or [None]]

    def names(self) -> tuple[str, ...]:
        """Give each feature a name of its own, such as `metal=tin`."""
        names: dict[str, None] = {}
        for column, value in self.features():
            name = _feature_name(column, value)
            while name in names:
                name += "'"
            names[name] = None
        return tuple(names)

    def average(self, category: Column) -> Floats:
        """The mean of a category's features, over the rows that have one of them."""
        shares = self.shares[self.places[category.name]]
        return shares / shares.sum()

    def stand_in(self, category: Column) -> Floats:
        """The features of a value that has none of its own."""
        if self.unknown_is_average and not self.is_sparse:
            return self.average(category)
        return np.zeros(len(category.values))

    def encode(self, rows: Rows) -> Any:
        """Return C-ordered or CSR floats, in the precision of the rows' numbers.

        A category's value that has no feature enters as the average of those that have. In a
        sparse matrix that would take too much room, and a linear model's centred weights give
        the same answer for a row of zeros.
        """
        numbers = self.filled(rows.numbers)
        if self.rescales:
            numbers = ((numbers - self.offset) / self.scale).astype(numbers.dtype, copy=False)
        if self.width == numbers.shape[1]:
            return np.ascontiguousarray(numbers)
        return self._sparse(numbers, rows) if self.is_sparse else self._dense(numbers, rows)

    def filled(self, numbers: Floats) -> Floats:
        gaps = np.isnan(numbers)
        return np.where(gaps, self.fill.astype(numbers.dtype), numbers) if gaps.any() else numbers

    def in_own_units(self) -> "Encoder":
        return replace(self, offset=np.zeros_like(self.offset), scale=np.ones_like(self.scale))

    def blocks(self, rows: int) -> Iterator[slice]:
        """Cut rows into blocks whose features and scores take little memory."""
        dense = len(self.schema.numbers) if self.is_sparse else self.width
        step = _CELLS_AT_ONCE // (dense + len(self.schema.classes) + 8) + 1
        return (slice(start, start + step) for start in range(0, rows, step))

    def _dense(self, numbers: Floats, rows: Rows) -> Floats:
        X = np.zeros((len(rows), self.width), numbers.dtype)
        X[:, : numbers.shape[1]] = numbers
        each_row = np.arange(len(rows))
        for column, codes in zip(self.schema.categories, rows.codes.T, strict=True):
            features = X[:, self.places[column.name]]
            features[each_row, codes] = 1
            features[codes < 0] = self.stand_in(column)
        for column, words in zip(self.schema.texts, rows.words, strict=True):
            X[:, self.places[column.name]] = words.toarray()
        return X

    def _sparse(self, numbers: Floats, rows: Rows) -> sparse.csr_array:
        shape = len(rows), self.width

        def placed(block: sparse.csr_array, start: int) -> sparse.csr_array:
            return sparse.csr_array((block.data, block.indices + start, block.indptr), shape)

        starts = [self.places[column.name].start for column in self.schema.categories]
        places = np.where(rows.codes < 0, -1, rows.codes + np.array(starts, np.int32))
        X = placed(sparse.csr_array(numbers), 0) + _one_hot(places, self.width)
        for column, words in zip(self.schema.texts, rows.words, strict=True):
            X += placed(words, self.places[column.name].start)
        X.sort_indices()
        return X


def _one_hot(places: Integers, width: int) -> sparse.csr_array:
    """Each row has a 1 at each of its `places` that is not −1."""
    known = places >= 0
    ends = np.concatenate([[0], np.cumsum(known.sum(axis=1))], dtype=np.int32)
    return sparse.csr_array((np.ones(ends[-1]), places[known], ends), (len(places), width))


def _feature_name(column: Column, value: str | None) -> str:
    if value is None:
        return column.name
    if column.kind is Kind.DATE:
        return f"{column.name} ({value})"
    if column.kind is Kind.SPARSE:
        return f"x{value}"
    if column.kind is Kind.TEXT:
        return f"{column.name} has {value}"
    return f"{column.name}={value}" if value else f"{column.name} is missing"


def with_spellings(by_value: Mapping[str, T], column: Column) -> dict[str, T]:
    """The same, and then an entry for each other way in which a cell may spell those values."""
    entries = dict(by_value)
    for spelling, value in column.spellings:
        if value in by_value:
            entries[spelling] = by_value[value]
    for spelling in list(entries):  # A frame's cell 2.0 is looked up as "2".
        entries.setdefault(spelling.removesuffix(".0"), entries[spelling])
    return entries


def learn_encoder(
    schema: Schema, statistics: Statistics, learner: Learner
) -> tuple[Encoder, Recoding]:
    """Leave out what never varies. The recoding takes rows from `schema` to the encoder's."""
    numbers, rows = statistics.numbers, statistics.rows
    deviation = np.sqrt(numbers.squares / rows)
    varies = deviation > ROUNDING * np.abs(numbers.mean)
    if learner.has_terms:  # A gap has a score of its own, so a column of 1 or blank varies.
        varies |= (numbers.filled > 0) & (numbers.filled < rows)
    if learner.columns is not None:
        wanted = np.array([column.name in learner.columns for column in schema.numbers], bool)
        varies = wanted if learner.is_given else varies & wanted
    mean, deviation = numbers.mean[varies], deviation[varies]
    kept_values = _choose_values(schema, statistics, learner)

    kept_numbers = {column.name for column in compress(schema.numbers, varies)}
    inputs, spread, counts = [], [deviation], [numbers.filled[varies]]
    for column in schema.inputs:
        if column.name in kept_numbers:
            inputs.append(column)
        elif column.name in kept_values:
            kept, values = kept_values[column.name], statistics.values[column.name]
            inputs.append(_with_only(column, kept))
            spread.append(values.deviation(rows)[kept])
            counts.append(values.rows[kept])

    # A classifier cannot centre the columns of a sparse matrix, so that is done here.
    is_sparse = sum(kept.sum() for kept in kept_values.values()) > _MOST_DENSE_VALUES
    centre = learner.standardise or (learner.classifies and is_sparse and not learner.has_terms)
    encoder = Encoder(
        schema=replace(schema, inputs=tuple(inputs)),
        fill=mean,
        offset=mean if centre else np.zeros_like(mean),
        scale=deviation if learner.standardise else np.ones_like(mean),
        low=numbers.low[varies],
        high=numbers.high[varies],
        spread=np.concatenate(spread),
        shares=np.concatenate(counts) / rows,
    )

    def renumberings(columns: tuple[Column, ...]) -> dict[int, Renumbering]:
        return {
            j: Renumbering.keeping(kept_values[column.name])
            for j, column in enumerate(columns)
            if column.name in kept_values
        }

    categories, texts = renumberings(schema.categories), renumberings(schema.texts)
    return encoder, Recoding(np.flatnonzero(varies).tolist(), categories, texts)


def _choose_values(schema: Schema, statistics: Statistics, learner: Learner) -> dict[str, Booleans]:
    """Mark the values and words that get a feature, in each column that has any."""
    chosen = {}
    for name, values in statistics.values.items():
        if learner.columns is not None and name not in learner.columns:
            continue
        # In a formula or among many values, a weight for a value in one row only memorises it.
        takes_any = (learner.classifies or learner.is_given) and not learner.has_terms
        fewest = 1 if takes_any and np.count_nonzero(values.rows) <= _MANY_VALUES else 2
        kept = (values.rows >= fewest) & (values.deviation(statistics.rows) > 0)
        if kept.any():
            chosen[name] = kept
    categories = [column.name for column in schema.categories if column.name in chosen]
    if learner.has_terms:
        return {name: chosen[name] for name in categories}
    if learner.most_values is None:
        return chosen
    taken, room = {}, learner.most_values
    for name in sorted(categories, key=lambda name: chosen[name].sum()):
        room -= chosen[name].sum()
        if room >= 0:
            taken[name] = chosen[name]
    return taken


def _with_only(column: Column, kept: Booleans) -> Column:
    values = tuple(compress(column.values, kept.tolist()))
    known = set(values) if column.spellings else set()
    spellings = tuple((other, value) for other, value in column.spellings if value in known)
    return replace(column, values=values, spellings=spellings)
