"""From typed rows to the features that a function takes, and from its trees back to raw cells."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self, TypeAlias, TypeGuard, TypeVar

import numpy as np

from rosenblatt.arrays import Floats, Integers, ReadOnlyArrays
from rosenblatt.model import expression as nodes
from rosenblatt.model.expression import Axis, Expression, WeightedSum, add, multiply
from rosenblatt.model.expression.cells import date_part
from rosenblatt.model.expression.nodes import split_coefficient, substitute, terms_of, with_children
from rosenblatt.model.expression.text import is_sum
from rosenblatt.model.rows import Rows
from rosenblatt.model.schema import Column, Kind, Schema

T = TypeVar("T")
Factors: TypeAlias = tuple[Expression, ...]

_MOST_DENSE_VALUES = 200
_CELLS_AT_ONCE = 2_000_000
# A part of a date tells more than the date itself only once it has come round again.
_DAYS_TO_REPEAT = {"weekday": 14, "month": 400, "hour": 2}


@dataclass(frozen=True, eq=False)
class Encoder(ReadOnlyArrays):
    """One-hot: the features are the numbers and dates, then a 0 or 1 for each value and word.

    The arrays describe the training rows.
    """

    schema: Schema
    """Only the columns, values and words that have a feature."""
    # For each column of numbers:
    fill: Floats
    """The mean, which a missing cell becomes."""
    offset: Floats
    scale: Floats
    """A number x enters as (x − offset) / scale."""
    low: Floats
    high: Floats
    # For each number, value and word:
    deviation: Floats
    """Its standard deviation, in the column's own units."""
    shares: Floats
    """The share of the rows that have it."""
    unknown_is_average: bool = True
    """Whether a category's value with no feature counts as the average. If not, it has no part."""

    def __post_init__(self) -> None:
        super().__post_init__()
        numbers = len(self.schema.numbers)
        entries = numbers + sum(len(column.values) for column in self.schema.inputs)
        of_numbers = self.fill, self.offset, self.scale, self.low, self.high
        shapes = [one.shape for one in (*of_numbers, self.deviation, self.shares)]
        if shapes != [(numbers,)] * len(of_numbers) + [(entries,)] * 2:
            raise ValueError("the encoder does not fit the table's columns")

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
        return len(self.deviation)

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

    def columns_named(self, names: Collection[str]) -> tuple[Column, ...]:
        """Of the raw cells, in the order of the table. LIBSVM's indices are each a column."""
        if self.schema.is_libsvm:
            return tuple(Column(name, Kind.NUMBER) for name in names)
        return tuple(column for column in self.schema.inputs if column.name in names)

    def fill_of(self, j: int) -> float | None:
        """What a gap in the jth column of numbers becomes, or None if it stays a gap."""
        return float(self.fill[j])

    def average(self, category: Column) -> Floats:
        """The mean of a category's features, over the rows that have one of them."""
        shares = self.shares[self.places[category.name]]
        return shares / shares.sum()

    def average_row(self) -> dict[str, Any] | None:
        """A number's mean, or each value's share. None where contributions start from 0."""
        if self.schema.is_libsvm:  # Its zeros are no cells.
            return None
        row: dict[str, Any] = {one.name: self.fill[j] for j, one in enumerate(self.schema.numbers)}
        for column in self.columns[len(row) :]:
            is_text = column.kind is Kind.TEXT
            shares = self.shares[self.places[column.name]] if is_text else self.average(column)
            row[column.name] = dict(zip(column.values, shares.tolist(), strict=True))
        return row

    def stand_in(self, category: Column) -> Floats:
        """The features of a value that has none of its own.

        In a sparse matrix the average would take too much room, and a linear model's centred
        weights give the same answer for a row of zeros.
        """
        if self.unknown_is_average and not self.is_sparse:
            return self.average(category)
        return np.zeros(len(category.values))

    def encode(self, rows: Rows) -> Any:
        """Return C-ordered or CSR floats, in the precision of the rows' numbers."""
        numbers = self.filled(rows.numbers)
        if self.rescales:
            numbers = ((numbers - self.offset) / self.scale).astype(numbers.dtype, copy=False)
        if self.width == numbers.shape[1]:
            return np.ascontiguousarray(numbers)
        return self._sparse(numbers, rows) if self.is_sparse else self._dense(numbers, rows)

    def filled(self, numbers: Floats) -> Floats:
        gaps = np.isnan(numbers)
        return np.where(gaps, self.fill.astype(numbers.dtype), numbers) if gaps.any() else numbers

    def in_own_units(self) -> Self:
        return replace(self, offset=np.zeros_like(self.offset), scale=np.ones_like(self.scale))

    def blocks(self, rows: int) -> Iterator[slice]:
        """Cut rows into blocks whose features and scores take little memory."""
        dense = len(self.schema.numbers) if self.is_sparse else self.width
        step = _CELLS_AT_ONCE // (dense + len(self.schema.classes) + 8) + 1
        return (slice(start, start + step) for start in range(0, rows, step))

    def is_linear(self, tree: Expression) -> TypeGuard[WeightedSum]:
        """Say whether it has a weight for each feature, and nothing else."""
        return isinstance(tree, WeightedSum) and len(tree.columns) == self.width

    def unscaled(self, tree: Expression) -> Expression:
        """A tree over the features, with each number in its column's own units."""
        if not self.rescales:
            return tree
        numbers = len(self.offset)
        if self.is_linear(tree):
            weights = np.divide(tree.weights[:numbers], self.scale)
            intercept = tree.intercept - float(weights @ self.offset)
            return WeightedSum(
                tree.columns, (*weights.tolist(), *tree.weights[numbers:]), intercept
            )
        scaled = {
            name: multiply(1 / scale, add(nodes.Variable(name), -offset))
            for name, offset, scale in zip(self.names(), self.offset, self.scale, strict=False)
        }
        return substitute(tree, scaled)

    def over_columns(self, trees: Iterable[Expression]) -> tuple[Expression, ...]:
        """Put the encoding into `unscaled` trees, so that they take the table's raw cells.

        So `2*depth + 3*metal=tin - metal=lead` becomes twice a `Filled` plus one `Lookup`.
        """
        if self.schema.is_libsvm:  # Its features are its columns.
            return tuple(trees)
        return tuple(map(_RawColumns(self).expression, trees))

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

    def _sparse(self, numbers: Floats, rows: Rows) -> Any:
        from scipy.sparse import csr_array  # Slow to import.

        shape = len(rows), self.width

        def placed(block: Any, start: int) -> Any:
            return csr_array((block.data, block.indices + start, block.indptr), shape)

        def one_hot(places: Integers, known: Integers) -> Any:
            ends = np.concatenate([[0], np.cumsum(known.sum(axis=1))], dtype=np.int32)
            return csr_array((np.ones(ends[-1]), places[known], ends), shape)

        starts = np.array([self.places[one.name].start for one in self.schema.categories], np.int32)
        X = placed(csr_array(numbers), 0) + one_hot(rows.codes + starts, rows.codes >= 0)
        for column, words in zip(self.schema.texts, rows.words, strict=True):
            X += placed(words, self.places[column.name].start)
        X.sort_indices()
        return X


@dataclass(frozen=True, eq=False)
class OrdinalEncoder(Encoder):
    """For a function of bins. Each column is one feature: a number with its gaps, or a code.

    After them come the `parts` of dates.
    """

    parts: tuple[tuple[str, str], ...] = ()
    """Each is a column's name, and "weekday", "month" or "hour"."""

    @classmethod
    def of(cls, encoder: Encoder, without_parts: Collection[str]) -> Self:
        parts = tuple(
            (column.name, part)
            for column, days in zip(encoder.schema.numbers, encoder.high - encoder.low, strict=True)
            if column.kind is Kind.DATE and column.name not in without_parts
            for part, fewest_days in _DAYS_TO_REPEAT.items()
            if days >= fewest_days
        )
        plain = encoder.in_own_units()
        return cls(**{one.name: getattr(plain, one.name) for one in fields(plain)}, parts=parts)

    def __post_init__(self) -> None:
        super().__post_init__()
        dates = {column.name for column in self.schema.numbers}
        if not all(name in dates and part in _DAYS_TO_REPEAT for name, part in self.parts):
            raise ValueError("the parts of dates do not fit the table's columns")

    @cached_property
    def places(self) -> dict[str, slice]:
        return {column.name: slice(j, j + 1) for j, column in enumerate(self.columns)}

    @property
    def width(self) -> int:
        return len(self.columns) + len(self.parts)

    @property
    def is_sparse(self) -> bool:
        return False

    def features(self) -> list[tuple[Column, str | None]]:
        """Each feature's column and, for a part of a date, that part."""
        parts = [(self.columns[self.places[name].start], part) for name, part in self.parts]
        return [*((column, None) for column in self.columns), *parts]

    def fill_of(self, j: int) -> float | None:
        return None

    def average_row(self) -> None:
        """The scores of bins are measured from their averages already."""

    def encode(self, rows: Rows) -> Floats:
        X = np.empty((len(rows), self.width), rows.numbers.dtype, order="F")
        numbers, columns = len(self.schema.numbers), len(self.columns)
        X[:, :numbers] = rows.numbers
        # A value with no code gets one that no other row has, so that no score is learnt for it.
        unique = -1 - np.arange(len(rows), dtype=np.int32)
        X[:, numbers:columns] = np.where(rows.codes < 0, unique[:, None], rows.codes)
        for j, (name, part) in enumerate(self.parts, columns):
            X[:, j] = date_part(rows.numbers[:, self.places[name].start], part)
        return X

    def over_columns(self, trees: Iterable[Expression]) -> tuple[Expression, ...]:
        features = dict(zip(self.names(), self.features(), strict=True))

        def changed(tree: Expression) -> Expression:
            if not isinstance(tree, nodes.Steps):
                return with_children(tree, changed)
            axes = tuple(raw_axis(axis, *features[axis.column]) for axis in tree.axes)
            return nodes.Steps(axes, tree.scores)

        return tuple(map(changed, trees))


@dataclass(frozen=True, eq=False)
class NoEncoder(Encoder):
    """For a bare estimator or formula, whose features are its columns as they are given."""

    given: tuple[str, ...] = ()
    on_table: Expression | None = None
    """A formula's own tree over raw cells, if it came from a table."""

    @classmethod
    def of(cls, schema: Schema, names: tuple[str, ...], on_table: Expression | None) -> Self:
        nothing = np.empty(0)
        numbers = nothing, nothing, nothing, nothing, nothing
        return cls(schema, *numbers, nothing, nothing, given=names, on_table=on_table)

    def __post_init__(self) -> None:
        """It knows nothing of the training rows."""

    def names(self) -> tuple[str, ...]:
        return self.given

    def over_columns(self, trees: Iterable[Expression]) -> tuple[Expression, ...]:
        return (self.on_table,) if self.on_table else tuple(trees)


def raw_axis(axis: Axis, column: Column, part: str | None) -> Axis:
    """An axis over an `OrdinalEncoder`'s feature, as the same over the raw cells of its column."""
    if isinstance(axis, nodes.Bins):
        return nodes.Bins(column.name, axis.edges, column.codes, part)
    by_code = sorted(zip(map(int, axis.values), axis.places, strict=True))
    places = _with_spellings({column.values[code]: place for code, place in by_code}, column)
    return nodes.Levels(column.name, tuple(places), tuple(places.values()))


class _RawColumns:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self.fills: dict[str, Expression] = {}
        self.values: dict[str, tuple[str, str]] = {}
        """The column and the value that each 0/1 feature stands for."""
        self.columns = {column.name: column for column in encoder.columns}
        features = zip(encoder.names(), encoder.features(), strict=True)
        for j, (name, (column, value)) in enumerate(features):
            if value is None:
                self.fills[name] = nodes.Filled(name, float(encoder.fill[j]), column.codes)
            else:
                self.values[name] = column.name, value

    def expression(self, tree: Expression) -> Expression:
        match tree:
            case nodes.Variable(name):
                return self.fills.get(name) or self._sum([(1.0, (tree,))])
            case nodes.Centred(name, centre):
                return add(self.expression(nodes.Variable(name)), -centre)
            case _ if is_sum(tree):
                return self._sum(map(split_coefficient, terms_of(tree)))
        return with_children(tree, self.expression)

    def _sum(self, terms: Iterable[tuple[float, Factors]]) -> Expression:
        """Terms that differ only in a value of one column share one table of scores."""
        plain: list[Expression] = []
        tables: dict[tuple[str, Factors], dict[str, float]] = defaultdict(dict)
        for coefficient, factors in terms:
            flags = [x for x in factors if isinstance(x, nodes.Variable) and x.name in self.values]
            if not flags:
                plain.append(multiply(coefficient, *map(self.expression, factors)))
                continue
            column, value = self.values[flags[-1].name]
            others = list(factors)
            others.remove(flags[-1])
            scores = tables[column, tuple(others)]
            scores[value] = scores.get(value, 0.0) + coefficient
        looked_up = [
            multiply(*map(self.expression, others), self._table(self.columns[column], scores))
            for (column, others), scores in tables.items()
        ]
        return add(*looked_up, *plain)

    def _table(self, column: Column, given: Mapping[str, float]) -> Expression:
        if column.kind is Kind.TEXT:
            has_pairs = bool(column.format)
            return nodes.Words(column.name, tuple(given), tuple(given.values()), has_pairs)
        scores = {value: given.get(value, 0.0) for value in column.values}
        default = float(self.encoder.stand_in(column) @ list(scores.values()))
        scores = _with_spellings(scores, column)
        return nodes.Lookup(column.name, tuple(scores), tuple(scores.values()), default)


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


def _with_spellings(by_value: Mapping[str, T], column: Column) -> dict[str, T]:
    """The same, and then an entry for each other way in which a cell may spell those values."""
    entries = dict(by_value)
    for spelling, value in column.spellings:
        if value in by_value:
            entries[spelling] = by_value[value]
    return entries
