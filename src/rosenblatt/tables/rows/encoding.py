"""Batches of rows → the matrix that an estimator takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.expression.cells import Floats
from rosenblatt.tables.columns.batch import Batch
from rosenblatt.tables.columns.kinds import Column
from rosenblatt.tables.learners import Learner
from rosenblatt.tables.options import Kind

_MOST_DENSE_TERMS = 200
_MANY_VALUES = 50


@dataclass(frozen=True)
class Selection:
    """Which of a batch's numbers and terms become features."""

    numbers: NDArray[np.bool_]
    terms: NDArray[np.bool_]

    def of(self, batch: Batch) -> Batch:
        numbers = batch.numbers if self.numbers.all() else batch.numbers[:, self.numbers]
        return Batch(numbers, batch.terms if self.terms.all() else batch.terms[:, self.terms])


@dataclass(frozen=True)
class Statistics:
    """What an encoder learns from rows. Those of batches add up, so no row need be kept.

    `squares` sums each number's squared distance from its mean. `moments` has each term's
    count of rows, and the sums of its values and of their squares.
    """

    rows: int
    filled: NDArray[np.int64]
    mean: Floats
    squares: Floats
    low: Floats
    high: Floats
    moments: Floats

    @classmethod
    def of(cls, batch: Batch) -> "Statistics":
        missing = np.isnan(batch.numbers)
        gaps = missing.any()
        filled = len(batch) - (missing.sum(axis=0) if gaps else np.zeros(missing.shape[1], int))
        cells = np.where(missing, 0.0, batch.numbers) if gaps else batch.numbers
        mean = np.einsum("ij->j", cells) / np.maximum(filled, 1)
        cells = cells - mean
        if gaps:
            cells[missing] = 0.0
        held, values = batch.terms, batch.terms.data
        moments = [np.bincount(held.indices, w, held.shape[1]) for w in (None, values, values**2)]
        squares = np.einsum("ij,ij->j", cells, cells)
        low = np.fmin.reduce(batch.numbers, axis=0, initial=np.inf)
        high = np.fmax.reduce(batch.numbers, axis=0, initial=-np.inf)
        return cls(len(batch), filled, mean, squares, low, high, np.array(moments, dtype=float))

    @property
    def terms(self) -> NDArray[np.int64]:
        return self.moments[0].astype(np.int64)

    @property
    def term_spread(self) -> Floats:
        _, mean, square = self.moments / self.rows
        variance = square - mean * mean
        return np.sqrt(np.where(variance > 1e-13 * square, variance, 0))

    def renumbered(self, places: NDArray[np.int32], width: int) -> "Statistics":
        moments = [np.bincount(places[: len(row)], row, width) for row in self.moments]
        return replace(self, moments=np.array(moments, dtype=float))

    def __add__(self, other: "Statistics") -> "Statistics":
        """`other` may know of more terms."""
        filled = self.filled + other.filled
        share, gap = other.filled / np.maximum(filled, 1), other.mean - self.mean
        squares = self.squares + other.squares + gap * gap * self.filled * share
        moments = other.moments.copy()
        moments[:, : self.moments.shape[1]] += self.moments
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        mean = self.mean + gap * share
        return Statistics(self.rows + other.rows, filled, mean, squares, low, high, moments)


def by_column(
    of_terms: NDArray[Any], categories: Sequence[tuple[Column, Sequence[str]]]
) -> list[NDArray[Any]]:
    """Split an array that has an entry for each term into one array for each column."""
    return np.split(of_terms, np.cumsum([len(terms) for _, terms in categories], dtype=int))[:-1]


@dataclass(frozen=True)
class Encoder:
    """Turns a batch into features: first the numbers and dates, then one 0/1 feature a term.

    A missing number becomes `fill`, and a number enters as (x − `offset`) / `scale`. Over the
    training rows, a number runs from `low` to `high`, `spread` is each feature's standard
    deviation in the user's units, and `shares` is the share of the rows that have each feature.
    """

    numbers: tuple[Column, ...]
    fill: Floats
    offset: Floats
    scale: Floats
    categories: tuple[Column, ...]
    terms: tuple[tuple[str, ...], ...]
    spread: Floats
    low: Floats
    high: Floats
    shares: Floats

    @cached_property
    def places(self) -> dict[Column, slice]:
        """Where each column's features stand."""
        ends = np.cumsum([0, *[1] * len(self.numbers), *map(len, self.terms)]).tolist()
        columns = (*self.numbers, *self.categories)
        return {column: slice(ends[j], ends[j + 1]) for j, column in enumerate(columns)}

    def values_of(self, column: Column) -> tuple[str, ...]:
        return self.terms[self.categories.index(column)]

    def value_shares(self) -> Iterator[tuple[slice, Floats]]:
        """For each category, its features and their shares of the rows that have one of them."""
        for column in self.categories:
            place = self.places[column]
            if column.kind is Kind.CATEGORY and (total := self.shares[place].sum()):
                yield place, self.shares[place] / total

    @property
    def is_sparse(self) -> bool:
        return len(self.spread) - len(self.numbers) > _MOST_DENSE_TERMS

    def features(self) -> list[tuple[Column, str | None]]:
        """Name each feature by its column and, for a category or a word, its value."""
        pairs = zip(self.categories, self.terms, strict=True)
        return [(c, None) for c in self.numbers] + [(c, t) for c, terms in pairs for t in terms]

    def names(self) -> tuple[str, ...]:
        """Give each feature a name of its own, for a formula."""
        names: dict[str, None] = {}
        for column, value in self.features():
            name = column.name
            if column.kind is Kind.SPARSE:
                name = f"x{value}"
            elif value is not None:
                link = " has " if column.kind is Kind.TEXT else "="
                name += link + value if value else " is missing"
            while name in names:
                name += "'"
            names[name] = None
        return tuple(names)

    def encode(self, batch: Batch) -> Any:
        """Return C-ordered or CSR floats, in the precision of the batch's numbers.

        A category's value that has no feature enters as the average of those that have. In a
        sparse matrix that would take too much room, and a linear model's centred weights give
        the same answer for a row of zeros.
        """
        numbers, terms, precision = batch.numbers, batch.terms, batch.numbers.dtype
        if (gaps := np.isnan(numbers)).any():
            numbers = np.where(gaps, self.fill.astype(precision), numbers)
        if self.offset.any() or (self.scale != 1).any():
            numbers = ((numbers - self.offset) / self.scale).astype(precision, copy=False)
        if not self.terms:
            return np.ascontiguousarray(numbers)
        if self.is_sparse:
            X = sparse.hstack([sparse.csr_array(numbers), terms], format="csr")
            X.sort_indices()
            return X
        p = len(self.numbers)
        shifted = terms.data.astype(precision), terms.indices + p, terms.indptr
        X = sparse.csr_array(shifted, (len(batch), len(self.spread))).toarray()
        X[:, :p] = numbers
        if terms.nnz < len(batch) * len(self.categories) or self._has_words:
            for place, shares in self.value_shares():
                X[~X[:, place].any(axis=1), place] = shares
        return X

    @property
    def _has_words(self) -> bool:
        return any(column.kind is not Kind.CATEGORY for column in self.categories)

    def check(self) -> None:
        """Raise ValueError if the parts disagree."""
        p, n_terms = len(self.numbers), sum(map(len, self.terms))
        shapes = [(array, p) for array in (self.fill, self.offset, self.scale, self.low, self.high)]
        shapes += [(self.spread, p + n_terms), (self.shares, p + n_terms)]
        if not (
            all(
                isinstance(a, np.ndarray) and a.dtype == float and a.shape == (n,)
                for a, n in shapes
            )
            and all(isinstance(c, Column) for c in (*self.numbers, *self.categories))
            and all(c.kind in (Kind.NUMBER, Kind.DATE) for c in self.numbers)
            and all(isinstance(term, str) for terms in self.terms for term in terms)
            and len(self.terms) == len(self.categories)
        ):
            raise ValueError("The table model's columns and features disagree.")


def encoded_bytes(rows: int, numbers: int, terms: int, entries: int) -> int:
    """Estimate the memory that rows take as features, where they hold `entries` terms in all."""
    if terms > _MOST_DENSE_TERMS:
        return 16 * (rows * (numbers + 2) + entries)
    return 8 * (rows * (numbers + terms + 4) + 2 * entries)


def learn_encoder(
    numbers: Sequence[Column],
    categories: Sequence[tuple[Column, Sequence[str]]],
    statistics: Statistics,
    learner: Learner,
) -> tuple[Encoder, Selection]:
    """Build an encoder from the training rows' statistics, leaving out what never varies."""
    chosen = _choose_terms(categories, statistics, learner)
    kept = np.concatenate([np.zeros(0, bool), *chosen])
    terms = {
        column: tuple(compress(vocabulary, wanted))
        for (column, vocabulary), wanted in zip(categories, chosen, strict=True)
        if wanted.any()
    }
    deviation = np.sqrt(statistics.squares / statistics.rows)
    varies = deviation > 1e-13 * np.abs(statistics.mean)
    mean, deviation = statistics.mean[varies], deviation[varies]
    # A classifier cannot centre the columns of a sparse matrix, so that is done here.
    centre = learner.standardise or (learner.classifies and kept.sum() > _MOST_DENSE_TERMS)
    encoder = Encoder(
        numbers=tuple(numbers[i] for i in np.flatnonzero(varies).tolist()),
        fill=mean,
        offset=mean if centre else np.zeros_like(mean),
        scale=deviation if learner.standardise else np.ones_like(mean),
        categories=tuple(terms),
        terms=tuple(terms.values()),
        spread=np.concatenate([deviation, statistics.term_spread[kept]]),
        low=statistics.low[varies].astype(float),
        high=statistics.high[varies].astype(float),
        shares=np.concatenate([statistics.filled[varies], statistics.terms[kept]])
        / statistics.rows,
    )
    return encoder, Selection(varies, kept)


def _choose_terms(
    categories: Sequence[tuple[Column, Sequence[str]]], statistics: Statistics, learner: Learner
) -> list[NDArray[np.bool_]]:
    """Mark, in each column, the values or words that get a feature."""
    chosen = []
    varying = by_column(statistics.term_spread > 0, categories)
    for counts, varies in zip(by_column(statistics.terms, categories), varying, strict=True):
        # In a formula or among many values, a weight for a value in one row only memorises it.
        fewest = 1 if learner.classifies and np.count_nonzero(counts) <= _MANY_VALUES else 2
        chosen.append((counts >= fewest) & varies)
    if (room := learner.most_terms) is not None:
        for i in np.argsort([wanted.sum() for wanted in chosen], kind="stable"):
            chosen[i] &= categories[i][0].kind is not Kind.TEXT and chosen[i].sum() <= room
            room -= chosen[i].sum()
    return chosen
