"""Typed columns → batches of rows → the matrix that an estimator takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.tables.columns import Column, Typed, Typist
from rosenblatt.tables.learners import Learner
from rosenblatt.tables.options import Kind
from rosenblatt.tables.terms import Terms

_BATCH_CELLS = 4_000_000
_MOST_DENSE_TERMS = 200
_MANY_VALUES = 50

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Batch:
    """Rows as numbers (NaN where missing) and as a 0/1 matrix of the terms that they hold."""

    numbers: Floats
    terms: sparse.csr_array

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: NDArray[np.bool_]) -> "Batch":
        return Batch(self.numbers[rows], self.terms[rows])


@dataclass(frozen=True)
class Selection:
    """Which of a batch's numbers and terms become features."""

    numbers: NDArray[np.bool_]
    terms: NDArray[np.bool_]

    def of(self, batch: Batch) -> Batch:
        numbers = batch.numbers if self.numbers.all() else batch.numbers[:, self.numbers]
        return Batch(numbers, batch.terms if self.terms.all() else batch.terms[:, self.terms])


def read_batches(
    typist: Typist, numbers: Sequence[Typed], terms: Sequence[tuple[Terms, Sequence[str]]]
) -> Iterator[Batch]:
    """Deliver a table's rows in order. Each column of terms comes with the ones to look for."""
    table = typist.table
    places = [column.positions(wanted) for column, wanted in terms]
    starts = np.cumsum([0, *(len(wanted) for _, wanted in terms)])
    selected = "".join(f", {typed.value} AS n{i}" for i, typed in enumerate(numbers))
    size = max(_BATCH_CELLS // (len(numbers) + len(terms) + 1), 5_000)
    for first in range(0, table.n_read, size):
        span = f"row >= {first} AND row < {first + size}"
        found = table.db.execute(f"SELECT row{selected} FROM used WHERE {span}").fetchnumpy()
        rows = np.asarray(found.pop("row"))
        block = np.empty((len(numbers), len(rows)))
        for i, cells in enumerate(found.values()):
            block[i] = np.ma.filled(cells, np.nan)
        for i in np.flatnonzero((np.abs(block) > 1e150).any(axis=1)).tolist():
            typed = numbers[i]
            typist.refuse(typed.index, f"abs({typed.value}) > 1e150", "is too large to learn from.")
        within = np.zeros(size, np.int32)
        within[rows - first] = np.arange(len(rows))
        at, term = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
        for (column, _), place, start in zip(terms, places, starts, strict=False):
            row, code = column.codes(span)
            known = place[code] >= 0
            at.append(within[row[known] - first])
            term.append((place[code[known]] + start).astype(np.int32))
        where = np.concatenate(at), np.concatenate(term)
        held = sparse.csr_array((np.ones(len(where[0])), where), shape=(len(rows), starts[-1]))
        if len(rows):
            yield Batch(np.ascontiguousarray(block.T), held)


@dataclass(frozen=True)
class Totals:
    """What an encoder learns from rows. Totals of batches add up, so no row need be kept."""

    rows: int
    filled: NDArray[np.int64]
    mean: Floats
    squares: Floats
    terms: NDArray[np.int64]

    @classmethod
    def of(cls, batch: Batch) -> "Totals":
        missing = np.isnan(batch.numbers)
        filled = len(batch) - missing.sum(axis=0)
        cells = np.where(missing, 0.0, batch.numbers)
        mean = cells.sum(axis=0) / np.maximum(filled, 1)
        cells -= mean
        cells[missing] = 0.0
        terms = np.bincount(batch.terms.indices, minlength=batch.terms.shape[1])
        return cls(len(batch), filled, mean, np.einsum("ij,ij->j", cells, cells), terms)

    def by_column(
        self, categories: Sequence[tuple[Column, Sequence[str]]]
    ) -> list[NDArray[np.int64]]:
        """Part the counts of terms among their columns."""
        return np.split(self.terms, np.cumsum([len(terms) for _, terms in categories], dtype=int))[
            :-1
        ]

    def __add__(self, other: "Totals") -> "Totals":
        filled = self.filled + other.filled
        share, gap = other.filled / np.maximum(filled, 1), other.mean - self.mean
        squares = self.squares + other.squares + gap * gap * self.filled * share
        mean = self.mean + gap * share
        return Totals(self.rows + other.rows, filled, mean, squares, self.terms + other.terms)


@dataclass(frozen=True)
class Encoder:
    """Turns a batch into features: first the numbers and dates, then one 0/1 feature a term.

    A missing number becomes `fill`, and a number enters as (x − `offset`) / `scale`. `spread` is
    each feature's standard deviation over the training rows, in the user's units.
    """

    numbers: tuple[Column, ...]
    fill: Floats
    offset: Floats
    scale: Floats
    categories: tuple[Column, ...]
    terms: tuple[tuple[str, ...], ...]
    spread: Floats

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
            if value is not None:
                link = " has " if column.kind is Kind.TEXT else "="
                name += link + value if value else " is missing"
            while name in names:
                name += "'"
            names[name] = None
        return tuple(names)

    def encode(self, batches: Sequence[Batch], kept: Selection | None = None) -> Any:
        """Return C-ordered or CSR float64. `kept` picks this encoder's share of a wider batch."""
        if kept is not None:
            batches = [kept.of(batch) for batch in batches]
        p, ends = len(self.numbers), np.cumsum([0, *map(len, batches)])
        X = np.empty((ends[-1], p if self.is_sparse else len(self.spread)))
        held = [batch.terms for batch in batches]
        for batch, terms, (start, end) in zip(batches, held, pairwise(ends), strict=True):
            numbers = X[start:end, :p]
            numbers[:] = batch.numbers
            np.copyto(numbers, self.fill, where=np.isnan(batch.numbers))
            if self.offset.any() or (self.scale != 1).any():
                numbers -= self.offset
                numbers /= self.scale
            if not self.is_sparse:
                X[start:end, p:] = terms.toarray()
        if not self.is_sparse:
            return X
        return sparse.hstack([sparse.csr_array(X), sparse.vstack(held)], format="csr")

    def check(self) -> None:
        """Raise ValueError if the parts disagree."""
        p, n_terms = len(self.numbers), sum(map(len, self.terms))
        shapes = [(self.fill, p), (self.offset, p), (self.scale, p), (self.spread, p + n_terms)]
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


def learn_encoder(
    numbers: Sequence[Column],
    categories: Sequence[tuple[Column, Sequence[str]]],
    totals: Totals,
    learner: Learner,
) -> tuple[Encoder, Selection]:
    """Build an encoder from the training rows' totals. What never varies in them is left out."""
    chosen = _choose_terms(categories, totals, learner)
    kept = np.concatenate([np.zeros(0, bool), *chosen])
    terms = {
        column: tuple(compress(vocabulary, wanted))
        for (column, vocabulary), wanted in zip(categories, chosen, strict=True)
        if wanted.any()
    }
    deviation = np.sqrt(totals.squares / totals.rows)
    varies = deviation > 1e-13 * np.abs(totals.mean)
    mean, deviation = totals.mean[varies], deviation[varies]
    share = totals.terms[kept] / totals.rows
    # A classifier cannot centre the columns of a sparse matrix, so that is done here.
    centre = learner.standardise or (learner.classifies and kept.sum() > _MOST_DENSE_TERMS)
    encoder = Encoder(
        numbers=tuple(numbers[i] for i in np.flatnonzero(varies).tolist()),
        fill=mean,
        offset=mean if centre else np.zeros_like(mean),
        scale=deviation if learner.standardise else np.ones_like(mean),
        categories=tuple(terms),
        terms=tuple(terms.values()),
        spread=np.concatenate([deviation, np.sqrt(share * (1 - share))]),
    )
    return encoder, Selection(varies, kept)


def _choose_terms(
    categories: Sequence[tuple[Column, Sequence[str]]], totals: Totals, learner: Learner
) -> list[NDArray[np.bool_]]:
    """Mark, in each column, the values or words that get a feature."""
    chosen = []
    for counts in totals.by_column(categories):
        # In a formula or among many values, a weight for one in a single row only recalls that row.
        fewest = 1 if learner.classifies and np.count_nonzero(counts) <= _MANY_VALUES else 2
        chosen.append((counts >= fewest) & (counts < totals.rows))
    if (room := learner.most_terms) is not None:
        for i in np.argsort([wanted.sum() for wanted in chosen], kind="stable"):
            chosen[i] &= categories[i][0].kind is not Kind.TEXT and chosen[i].sum() <= room
            room -= chosen[i].sum()
    return chosen
