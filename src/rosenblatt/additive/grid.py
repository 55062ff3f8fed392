"""A pair's term: a score for each cell of a grid, from the products of two columns' units.

Each column's units are centred and turned to their principal axes U. The grid is then U C Vᵀ, and
each number in C has the same Gaussian prior. If the columns are independent, so are those numbers
given the rows. So the diagonal of the Hessian gives the evidence, and nearly the Newton step.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rosenblatt.additive.bins import Binned, Cells, even_groups
from rosenblatt.additive.curve import steps_of
from rosenblatt.additive.losses import NEGLIGIBLE
from rosenblatt.arrays import TINY, Floats, Integers
from rosenblatt.compiled.decorators import compiled, subroutine
from rosenblatt.model.expression import Axis, Bins, Levels

_MOST_AXES = 24  # Of a column. The further ones wiggle too fast for any table to determine.


@dataclass(frozen=True, eq=False)
class GridSide:
    """A column's bins, joined into the few that one side of a grid has."""

    column: int
    binned: Binned
    groups: Integers
    """For each of the column's own bins. The last one's is the last."""
    cells: Cells
    basis: Floats
    """Shaped (groups, principal axes). Each axis is as long as its prior's standard deviation."""

    @classmethod
    def of(cls, column: int, binned: Binned, most: int) -> Self:
        groups = _groups_of(binned, most)
        shares = np.bincount(groups, binned.shares)
        covariance = np.eye(len(shares))
        if binned.centres is not None:
            covariance = _covariance_of_steps(shares[:-1], groups[binned.median])
        if binned.last_is_average:  # It is given no weights, and the others average 0.
            shares = np.append(shares[:-1], 0.0) / shares[:-1].sum()
        covariance -= shares @ covariance
        covariance -= (covariance @ shares)[:, None]
        if binned.last_is_average:
            covariance[-1] = 0
        root = np.sqrt(shares)
        variances, turned = np.linalg.eigh(root[:, None] * covariance * root)
        largest = slice(-min(_MOST_AXES, int(np.count_nonzero(shares)) - 1), None)
        lengths = np.sqrt(
            np.maximum(variances[largest], NEGLIGIBLE * variances[-1]) * variances.sum()
        )
        basis = (covariance * root) @ turned[:, largest] / (lengths + TINY)
        return cls(column, binned, groups, groups.astype(np.uint16)[binned.cells], basis)

    @property
    def axis(self) -> Axis:
        """The column's own, with one place for each group."""
        axis, groups = self.binned.axis, self.groups
        if isinstance(axis, Bins):
            edges = np.array(axis.edges)[np.diff(groups[:-1]) > 0]
            return Bins(axis.column, tuple(edges.tolist()))
        own = np.flatnonzero(groups < groups[-1]).tolist()
        return Levels(axis.column, tuple(axis.values[i] for i in own), tuple(range(len(own))))


def _groups_of(binned: Binned, most: int) -> Integers:
    """Runs of numbers, finer in the tails than quantiles are. Or the commonest values."""
    shares = binned.shares[:-1]
    if binned.centres is not None:
        groups = even_groups(shares, most)
        return np.append(groups, groups[-1] + 1)
    most = max(most, _MOST_AXES)  # A value that is left out counts as unknown.
    commonest = np.sort(np.argsort(-shares.round(12), kind="stable")[:most])
    groups = np.full(len(binned.shares), len(commonest))
    groups[commonest] = np.arange(len(commonest))
    return groups


def _covariance_of_steps(shares: Floats, median: int) -> Floats:
    """As for a curve: a random walk, and a missing number beside the `median` group."""
    walked = np.append(0, np.cumsum(steps_of(shares)))
    walked = np.append(walked, walked[median])
    covariance = np.minimum.outer(walked, walked)
    covariance[-1, -1] += 1
    return covariance


class Grid:
    """It has the methods of a `Curve`. Its cells are numbered row by row."""

    def __init__(self, first: GridSide, second: GridSide, outputs: int, prior: float) -> None:
        self.columns, self.bins = (first.column, second.column), (first.axis, second.axis)
        self.cells = first.cells * np.uint16(len(second.basis)) + second.cells
        self.evidence = self.freedom = self._gathered = 0.0
        self._U, self._V, self._prior = first.basis, second.basis, prior
        self._weights = np.zeros((outputs, first.basis.shape[1], second.basis.shape[1]))
        self._weight_variances = np.zeros_like(self._weights)
        self.scores = np.zeros((outputs, len(self._U) * len(self._V)))

    @property
    def variances(self) -> Floats:
        return (self._U**2 @ self._weight_variances @ self._V.T**2).reshape(self.scores.shape)

    def newton_step(self, k: int, sums: Floats) -> Floats:
        before = self.scores[k].copy()
        self._gathered += _solve(
            sums, self._U, self._V, self._prior, self._weights[k], self._weight_variances[k],
            self.scores[k],
        )  # fmt: skip
        return self.scores[k] - before

    def mark(self, k: int) -> None:
        self._marked = self._weights[k].copy()

    def step_back(self, k: int, share: float) -> None:
        self._weights[k] += share * (self._marked - self._weights[k])
        self.scores[k] = (self._U @ self._weights[k] @ self._V.T).ravel()

    def retune(self, kurtosis: float = 0.0) -> None:
        """Its weights share one variance, so no cell can stray, whatever the `kurtosis`."""
        self.evidence, self._gathered = self._gathered, 0.0
        self.freedom = self._weights.size - float(self._weight_variances.sum()) / self._prior
        squares = float(np.vdot(self._weights, self._weights))
        self._prior = (squares + NEGLIGIBLE * self._prior) / (self.freedom + NEGLIGIBLE)


@subroutine
def _along_axes(sums: Floats, U: Floats, V: Floats) -> tuple[Floats, Floats, Floats]:
    """The loss's downhill slope and its curvature for each weight, and each cell's precision."""
    slopes, precision = np.empty((len(U), len(V))), np.empty((len(U), len(V)))
    for a in range(len(U)):
        for b in range(len(V)):
            slopes[a, b], precision[a, b] = sums[a * len(V) + b, 0], sums[a * len(V) + b, 1]
    return _project(slopes, U, V), _project(precision, _times(U, U), _times(V, V)), precision


@subroutine
def _evidence_of(slope: Floats, curvature: Floats, prior: float) -> float:
    """The log of the evidence for independent weights that start from 0, over none."""
    nats = 0.0
    for a in range(slope.shape[0]):
        narrowing = 1.0
        for b in range(slope.shape[1]):
            narrowed = 1 + prior * curvature[a, b]
            nats += prior * slope[a, b] ** 2 / narrowed
            narrowing *= narrowed
        nats -= np.log(narrowing)
    return nats / 2


@compiled
def pair_evidence(
    first: Cells, second: Cells, U: Floats, V: Floats, slopes: Floats, precision: Floats,
    priors: Floats,
) -> Floats:  # fmt: skip
    """The log of the evidence for a new grid over two sides, under each of the `priors`."""
    evidence, width = np.zeros(len(priors)), np.uint32(len(V))
    for k in range(len(slopes)):
        sums = np.zeros((len(U) * len(V), 2))
        for i in range(len(first)):
            cell, slope, own = first[i] * width + second[i], slopes[k, i], precision[k, i]
            sums[cell, 0] += slope
            sums[cell, 1] += own
        by_weight, curvature, _ = _along_axes(sums, U, V)
        for p in range(len(priors)):
            evidence[p] += _evidence_of(by_weight, curvature, priors[p])
    return evidence


@compiled
def _solve(
    sums: Floats, U: Floats, V: Floats, prior: float, weights: Floats, variances: Floats,
    scores: Floats,
) -> float:  # fmt: skip
    """Move the weights and the scores to the least loss along the diagonal's Newton step.

    Returns the log of the evidence.
    """
    slope, curvature, precision = _along_axes(sums, U, V)
    for a in range(weights.shape[0]):
        for b in range(weights.shape[1]):
            slope[a, b] -= weights[a, b] / prior
            variances[a, b] = 1 / (curvature[a, b] + 1 / prior)

    direction = _times(variances, slope)
    moved = U @ direction @ _turned(V)
    bend = _inner(_times(precision, moved), moved) + _inner(direction, direction) / prior
    length = _inner(direction, slope) / (bend + TINY)
    _add(weights, length, direction)
    grid = scores.reshape(precision.shape)
    _add(grid, length, moved)
    explained = _inner(_times(precision, grid), grid) + _inner(weights, weights) / prior
    return explained / 2 + _evidence_of(np.zeros(weights.shape), curvature, prior)


# Arithmetic on whole arrays takes Numba seconds to compile, and these loops do not.


@subroutine
def _project(grid: Floats, U: Floats, V: Floats) -> Floats:
    return _turned(U) @ grid @ V


@subroutine
def _turned(A: Floats) -> Floats:
    turned = np.empty((A.shape[1], A.shape[0]))
    for a in range(A.shape[0]):
        for b in range(A.shape[1]):
            turned[b, a] = A[a, b]
    return turned


@subroutine
def _times(A: Floats, B: Floats) -> Floats:
    product = np.empty(A.shape)
    for a in range(A.shape[0]):
        for b in range(A.shape[1]):
            product[a, b] = A[a, b] * B[a, b]
    return product


@subroutine
def _inner(A: Floats, B: Floats) -> float:
    total = 0.0
    for a in range(A.shape[0]):
        for b in range(A.shape[1]):
            total += A[a, b] * B[a, b]
    return total


@subroutine
def _add(A: Floats, factor: float, B: Floats) -> None:
    for a in range(A.shape[0]):
        for b in range(A.shape[1]):
            A[a, b] += factor * B[a, b]
