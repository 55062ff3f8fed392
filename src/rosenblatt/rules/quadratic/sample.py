"""Rows in standard units, in which the quadratic rules work, and what those rules return."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.repeats import distinct_columns

EPSILON = float(np.finfo(np.float64).eps)
BLOCK_CELLS = 2**17


class Sample(NamedTuple):
    """Inputs behind a column of ones, targets, and weights whose mean is about 1."""

    Z: Floats
    t: Floats
    weight: Floats

    def rows(self, chosen: Integers) -> "Sample":
        return Sample(self.Z[chosen], self.t[chosen], self.weight[chosen])

    def without(self, held: Integers) -> "Sample":
        """The same arrays, with no weight on the rows held out."""
        return self._replace(weight=np.where(held, 0, self.weight))

    def error_of(self, fit: "Fit") -> float:
        """The mean squared error."""
        return float(self.weight @ (self.t - fit(self.Z)) ** 2 / self.weight.sum())


class Fit(NamedTuple):
    """t = slope·z + Σ vₖ (wₖ·z)². The wₖ are the columns of W, with 0 for z's leading 1."""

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
        v, axes = np.linalg.eigh(form[used[:, None], used])
        order, W, slope = (-np.abs(v)).argsort(), np.zeros((len(form), len(v))), 2 * form[0]
        W[used], slope[0] = axes[:, order], form[0, 0]
        return cls(slope, W, v[order], error, steps)

    @property
    def form(self) -> Floats:
        form = self.W * self.v @ self.W.T
        form[0] += self.slope / 2
        form[:, 0] += self.slope / 2
        return form

    def __call__(self, Z: Floats) -> Floats:
        return np.concatenate(
            [Z[b] @ self.slope + self.v @ np.square(self.W.T @ Z[b].T) for b in blocks(*Z.shape)]
        )


class Scale(NamedTuple):
    """z = (x[columns] − centre) / spread, and t = (y − level) / size."""

    columns: Integers
    centre: Floats
    spread: Floats
    level: float
    size: float


def standardise(
    X: Floats, y: Floats, rows: Integers, weight: Floats
) -> tuple[Sample, Scale, Floats]:
    """These rows without constant or repeated columns, their scale, and their `moments`.

    A column's spread is the fourth root of its fourth moment. That gives all squares the same
    size, so that a penalty holds back those of heavy-tailed and of rarely set columns as well.
    """
    # Column by column, since NumPy is slow along rows of a few numbers.
    Z, share = np.empty((len(rows), X.shape[1] + 1), order="F"), weight / len(rows)
    Z[:, 0], inputs = 1, Z[:, 1:]
    for b in blocks(*Z.shape):
        inputs[b] = X[rows[b]]
    origin = inputs[0].copy()
    inputs -= origin  # A mean of the differences keeps its digits far from zero.
    reach = np.maximum(inputs.max(axis=0), -inputs.min(axis=0))
    varies = reach > 2 * EPSILON * np.abs(origin)
    centre, reach = origin + share @ inputs, np.where(varies, reach, 1)
    inputs -= centre - origin
    inputs /= reach
    fourth = sum(share[b] @ np.square(np.square(inputs[b])) for b in blocks(*Z.shape))
    varies &= fourth > 0
    root = np.where(varies, fourth, 1) ** 0.25
    inputs *= 1 / root
    spread, gram = reach * root, moments(Z, weight)

    rounding = 64 * EPSILON * (1 + np.abs(centre) / spread)
    columns = distinct_columns(inputs, gram[1:, 1:], varies, rounding)
    if len(columns) < X.shape[1]:
        kept = np.append(0, columns + 1)
        Z, gram = Z.T[kept].T, gram[np.ix_(kept, kept)]
    y = y[rows]
    level = float(y[0] + share @ (y - y[0]))
    largest = np.abs(y - level).max() or 1.0
    size = float(largest * np.sqrt(share @ np.square((y - level) / largest))) or 1.0
    scale = Scale(columns, centre[columns], spread[columns], level, size)
    return Sample(Z, (y - level) / size, weight), scale, gram


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Runs of rows that stay in the cache, yet are long enough for a quick matrix product."""
    step = max(BLOCK_CELLS // max(width, 1), 512)
    return (slice(first, first + step) for first in range(0, rows, step))


def moments(Z: Floats, weight: Floats) -> Floats:
    """Σ weightᵢ·zᵢzᵢᵀ"""
    return np.asarray(sum(Z[b].T * weight[b] @ Z[b] for b in blocks(*Z.shape)))


def whitening(gram: Floats, floor: float = 0.0) -> Floats:
    """The matrix that makes Z's columns uncorrelated, as if no variance were below `floor`."""
    variances, axes = np.linalg.eigh(gram[1:, 1:] / gram[0, 0])
    variances[variances < 1e-13 * variances[-1]] = variances[-1]  # Such a variance is rounding.
    white = np.eye(len(gram))
    white[1:, 1:] = axes / np.sqrt(variances + floor)
    return white


def two_valued(X: Floats) -> Integers:
    """Whether each column holds no more than two different numbers."""

    def among(X: Floats) -> Integers:
        return np.asarray(((X.min(axis=0) == X) | (X.max(axis=0) == X)).all(axis=0))

    if (flat := among(X[:16])).any():
        flat[flat] = among(X[:, flat])
    return flat


def pairs(flat: Integers) -> tuple[Integers, Integers]:
    """The columns of Z in each product, without the squares of the `flat` inputs."""
    places = np.arange(len(flat))
    i, j = np.nonzero((places + flat)[:, None] <= places)
    return i + 1, j + 1
