"""What is learnt from rows before any estimator sees them, and the encoder that follows from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from itertools import compress
from operator import add
from typing import Any, Self, TypeVar

import numpy as np

from rosenblatt.arrays import Booleans, Floats, Integers, or_ones
from rosenblatt.model.encoder import Encoder
from rosenblatt.model.rows import Recoding, Renumbering
from rosenblatt.model.schema import Column
from rosenblatt.reading import Rows, Schema

T = TypeVar("T")

_ROUNDING = 1e-13  # What varies by less than this share of its size does not vary.


def add_up(parts: Iterable[T]) -> T:
    return reduce(add, parts)


@dataclass(frozen=True)
class NumberStatistics:
    """For each column of numbers, over the cells that are `filled`."""

    filled: Integers
    mean: Floats
    squares: Floats
    """The sum of the squared distances from the mean."""
    low: Floats
    high: Floats

    @classmethod
    def of(cls, numbers: Floats) -> Self:
        columns = np.array(numbers.T, dtype=float, order="C")  # Sums along a row are quicker.
        low = np.fmin.reduce(columns, axis=1, initial=np.inf)
        high = np.fmax.reduce(columns, axis=1, initial=-np.inf)
        gaps = np.unravel_index(np.flatnonzero(np.isnan(columns)), columns.shape)
        filled = len(numbers) - np.bincount(gaps[0], minlength=len(columns))
        columns[gaps] = 0.0
        mean = columns.sum(axis=1) / np.maximum(filled, 1)
        columns -= mean[:, None]
        columns[gaps] = 0.0
        return cls(filled, mean, np.einsum("ij,ij->i", columns, columns), low, high)

    def __add__(self, other: Self) -> Self:
        filled = self.filled + other.filled
        share, gap = other.filled / np.maximum(filled, 1), other.mean - self.mean
        squares = self.squares + other.squares + gap * gap * self.filled * share
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return type(self)(filled, self.mean + gap * share, squares, low, high)

    @property
    def varies(self) -> Booleans:
        return np.sqrt(self.squares / np.maximum(self.filled, 1)) > _ROUNDING * np.abs(self.mean)


@dataclass(frozen=True)
class ValueStatistics:
    """For each value or word of one column: its rows, and the sums of its feature and its square.

    The three differ only for LIBSVM, whose features are not just 0 or 1.
    """

    rows: Integers
    total: Floats
    squares: Floats

    @classmethod
    def of_codes(cls, codes: Integers, values: int) -> Self:
        rows = np.bincount(codes, minlength=values)
        return cls(rows, rows, rows)

    @classmethod
    def of_words(cls, words: Any) -> Self:
        entries = (None, words.data, words.data**2)
        return cls(*(np.bincount(words.indices, one, words.shape[1]) for one in entries))

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.rows + other.rows, self.total + other.total, self.squares + other.squares
        )

    def deviation(self, all_rows: int) -> Floats:
        mean, mean_square = self.total / all_rows, self.squares / all_rows
        variance = mean_square - mean * mean
        return np.sqrt(np.where(variance > _ROUNDING * mean_square, variance, 0))


@dataclass(frozen=True)
class Statistics:
    """They add up over the parts of a table."""

    rows: int
    numbers: NumberStatistics
    values: dict[str, ValueStatistics]
    """For each category and text, by its name."""
    class_sizes: Integers
    class_weights: Floats
    weight: float
    target_sum: float
    """With each row counted by its weight."""

    @classmethod
    def of(cls, schema: Schema, rows: Rows) -> Self:
        values = {}
        for column, codes in zip(schema.categories, rows.codes.T, strict=True):
            values[column.name] = ValueStatistics.of_codes(codes, len(column.values))
        for column, words in zip(schema.texts, rows.words, strict=True):
            values[column.name] = ValueStatistics.of_words(words)
        weight, classes = or_ones(rows.weight, len(rows)), len(schema.classes)
        sizes, weights = np.zeros(0, int), np.zeros(0)
        if classes:
            sizes = np.bincount(rows.target, minlength=classes)
            weights = np.bincount(rows.target, weight, classes).astype(float)
        numbers, target_sum = NumberStatistics.of(rows.numbers), (weight * rows.target).sum()
        return cls(len(rows), numbers, values, sizes, weights, weight.sum(), target_sum)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.rows + other.rows,
            self.numbers + other.numbers,
            {name: own + other.values[name] for name, own in self.values.items()},
            self.class_sizes + other.class_sizes,
            self.class_weights + other.class_weights,
            self.weight + other.weight,
            self.target_sum + other.target_sum,
        )

    @property
    def usual_answer(self) -> Any:
        """The commonest class or the mean, which a model has to beat."""
        if len(self.class_weights):
            return self.class_weights.argmax()
        return self.target_sum / self.weight


def encoder_of(
    schema: Schema,
    statistics: Statistics,
    numbers: Booleans,
    values: Mapping[str, Booleans],
    *,
    standardise: bool,
) -> tuple[Encoder, Recoding]:
    """For the marked `numbers` and `values`. The recoding takes rows from `schema` to its own."""
    found, rows = statistics.numbers, statistics.rows
    mean, deviation = found.mean[numbers], np.sqrt(found.squares[numbers] / rows)
    kept_numbers = {column.name for column in compress(schema.numbers, numbers)}
    inputs, deviations, counts = [], [deviation], [found.filled[numbers]]
    for column in schema.inputs:
        if column.name in kept_numbers:
            inputs.append(column)
        elif column.name in values:
            kept, own = values[column.name], statistics.values[column.name]
            inputs.append(_with_only(column, kept))
            deviations.append(own.deviation(rows)[kept])
            counts.append(own.rows[kept])
    encoder = Encoder(
        schema=replace(schema, inputs=tuple(inputs)),
        fill=mean,
        offset=mean if standardise else np.zeros_like(mean),
        scale=deviation if standardise else np.ones_like(mean),
        low=found.low[numbers],
        high=found.high[numbers],
        deviation=np.concatenate(deviations),
        shares=np.concatenate(counts) / rows,
    )
    if encoder.is_sparse and schema.classes:  # A classifier cannot centre a sparse matrix.
        encoder = replace(encoder, offset=mean)

    def renumberings(columns: tuple[Column, ...]) -> dict[int, Renumbering]:
        taken = ((j, values.get(column.name)) for j, column in enumerate(columns))
        return {j: Renumbering.keeping(kept) for j, kept in taken if kept is not None}

    categories, texts = renumberings(schema.categories), renumberings(schema.texts)
    return encoder, Recoding(np.flatnonzero(numbers).tolist(), categories, texts)


def _with_only(column: Column, kept: Booleans) -> Column:
    values = tuple(compress(column.values, kept.tolist()))
    known = set(values) if column.spellings else set()
    spellings = tuple((other, value) for other, value in column.spellings if value in known)
    return replace(column, values=values, spellings=spellings)
