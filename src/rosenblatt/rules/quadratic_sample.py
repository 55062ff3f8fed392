"""Rows in standard units, in which the quadratic rules work, and what those rules return."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

EPSILON = float(np.finfo(np.float64).eps)
BLOCK_CELLS = 2**17
MERGED_UP_TO = 20_000  # Rows. In longer tables a repeat hardly sways the choice of a penalty.


class Sample(NamedTuple):
    """Inputs behind a column of ones, targets, and weights whose mean is about 1."""

    Z: Floats
    t: Floats
    weight: Floats

    def rows(self, chosen: slice | Indices) -> "Sample":
        return Sample(self.Z[chosen], self.t[chosen], self.weight[chosen])

    def without(self, held: np.ndarray) -> "Sample":
        """The same arrays, with no weight on the rows held out."""
        return self._replace(weight=np.where(held, 0, self.weight))

    def mean_square(self, residual: Floats) -> float:
        return float(self.weight @ residual**2 / self.weight.sum())


class Fit(NamedTuple):
    """t = slope·z + Σ vₖ (wₖ·z)², where z starts with a 1, which the columns wₖ of W ignore."""

    slope: Floats
    W: Floats
    v: Floats
    error: float = np.inf
    """The mean squared error expected on new rows."""
    steps: int = 1

    @classmethod
    def linear(cls, slope: Floats, error: float) -> "Fit":
        return cls(slope, np.zeros((len(slope), 0)), np.zeros(0), error)

    @classmethod
    def of_form(cls, form: Floats, error: float, steps: int = 1) -> "Fit":
        """The network that computes zᵀ·form·z, with the largest unit first."""
        used = np.flatnonzero(form[1:, 1:].any(axis=0)) + 1
        v, axes = np.linalg.eigh(form[used][:, used])
        order, W = np.argsort(-np.abs(v)), np.zeros((len(form), len(v)))
        W[used] = axes[:, order]
        return cls(np.append(form[0, 0], 2 * form[0, 1:]), W, v[order], error, steps)

    @property
    def form(self) -> Floats:
        form = self.W * self.v @ self.W.T
        form[0] += self.slope / 2
        form[:, 0] += self.slope / 2
        return form

    def __call__(self, Z: Floats) -> Floats:
        return np.concatenate(
            [Z[b] @ self.slope + np.square(Z[b] @ self.W) @ self.v for b in blocks(*Z.shape)]
        )


@dataclass(frozen=True)
class Scale:
    """z = (x[columns] − centre) / spread, and t = (y − level) / size."""

    columns: Indices
    centre: Floats
    spread: Floats
    level: float
    size: float


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Runs of rows that stay in the cache, yet are long enough for a quick matrix product."""
    step = max(BLOCK_CELLS // max(width, 1), 512)
    return (slice(first, first + step) for first in range(0, rows, step))


def moments(Z: Floats, weight: Floats) -> Floats:
    """Σ weightᵢ·zᵢzᵢᵀ"""
    return np.asarray(sum(Z[b].T * weight[b] @ Z[b] for b in blocks(*Z.shape)))


def distinct_rows(X: Floats, y: Floats, weight: Floats) -> tuple[Indices, Floats]:
    """The rows that count, and their weights.

    A row left out for validation must take its copies along, so they become one heavier row. But
    where most rows are repeats, as with a few 0/1 columns, new rows will be repeats too.
    """
    rows = np.flatnonzero(weight)
    weight = weight / weight.max()
    if len(rows) <= MERGED_UP_TO and len(np.unique(y[rows])) < len(rows):
        table = np.ascontiguousarray(np.column_stack([X[rows], y[rows]]))
        whole = table.view(f"V{table[0].nbytes}").ravel()
        _, first, group = np.unique(whole, return_index=True, return_inverse=True)
        if 4 * len(first) >= len(rows):
            return rows[first], np.bincount(group, weight[rows]).astype(float)
    return rows, weight[rows]


def standardise(
    X: Floats, y: Floats, rows: Indices, weight: Floats
) -> tuple[Sample, Scale, Floats]:
    """These rows without constant or repeated columns, their scale, and their `moments`.

    A column's spread is the fourth root of its fourth moment. That gives all squares the same
    size, so that a penalty holds back those of heavy-tailed and of rarely set columns as well.
    """
    weight = weight / weight.mean()
    share = weight / len(rows)
    Z = np.empty((len(rows), X.shape[1] + 1))
    origin = X[rows[0]].astype(np.float64)
    mean, reach, fourth = np.zeros((3, X.shape[1]))
    for b in blocks(*Z.shape):
        Z[b, 1:] = shifted = X[rows[b]] - origin
        mean += share[b] @ shifted
        reach = np.maximum(reach, np.abs(shifted).max(axis=0))
    varies = reach > 2 * EPSILON * np.abs(origin)
    reach[~varies] = 1
    Z[:, 0] = 1
    centre = origin + mean
    for b in blocks(*Z.shape):
        Z[b] -= np.append(0, centre - origin)
        fourth += share[b] @ np.square(np.square(Z[b, 1:] / reach))
    varies &= fourth > 0
    spread = np.where(varies, reach * fourth**0.25, 1)
    Z /= np.append(1, spread)

    gram = moments(Z, weight)
    columns = _unrepeated(Z, gram, np.flatnonzero(varies), np.abs(centre) / spread)
    if len(columns) < X.shape[1]:
        kept = np.append(0, columns + 1)
        Z, gram = Z.take(kept, axis=1), gram[np.ix_(kept, kept)]
    y = y[rows]
    level = float(y[0] + share @ (y - y[0]))
    largest = np.abs(y - level).max() or 1.0
    size = float(largest * np.sqrt(share @ np.square((y - level) / largest))) or 1.0
    scale = Scale(columns, centre[columns], spread[columns], level, size)
    return Sample(Z, (y - level) / size, weight), scale, gram


def _unrepeated(Z: Floats, gram: Floats, columns: Indices, offset: Floats) -> Indices:
    """Leave out each column that is an earlier one, perhaps in other units."""
    gram = gram[columns + 1][:, columns + 1]
    sizes = np.sqrt(gram.diagonal())
    alike = np.abs(gram) > (1 - 1e-10) * np.outer(sizes, sizes)
    kept = np.ones(len(columns), dtype=bool)
    for later, first in enumerate(alike.argmax(axis=0) if len(columns) else ()):
        if first < later:
            i, j = columns[first], columns[later]
            gap = np.abs(Z[:, j + 1] - np.sign(gram[first, later]) * Z[:, i + 1])
            rounding = 64 * EPSILON * (1 + offset[i] + offset[j] + np.abs(Z[:, i + 1]))
            kept[later] = (gap > rounding).any()
    return columns[kept]
