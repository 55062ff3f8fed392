"""Standard units, in which the solvers work: the rows that they take, and what they return."""

from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Booleans, Floats, Integers
from rosenblatt.model.ranges import Ranges
from rosenblatt.quadratic.polynomial import Polynomial, blocks
from rosenblatt.repeats import distinct_columns

EPSILON = float(np.finfo(np.float64).eps)
_FAR_ROWS = 200  # With two more for each product, none of the others has much leverage.


class Sample(NamedTuple):
    """Inputs Z behind a column of ones, targets t, and weights with a mean of 1.

    Under those weights the inputs and targets have a mean of 0, and the targets a variance of 1.
    """

    Z: Floats
    t: Floats
    weight: Floats
    gram: Floats
    """Σ weightᵢ·zᵢzᵢᵀ"""
    two_valued: Booleans
    """For each column of Z. The square of such a column says nothing new."""
    far: Integers | slice
    """The rows that lie farthest out, where a fit is least sure. A short table's are all."""

    @property
    def linear_terms(self) -> Integers:
        """A term is a pair (i, j) for the product zᵢzⱼ, so (0, 0) is 1 and (0, j) is zⱼ."""
        terms = np.zeros((self.Z.shape[1], 2), np.intp)
        terms[:, 1] = np.arange(len(terms))
        return terms

    @property
    def all_terms(self) -> Integers:
        """Those of a full quadratic, the lowest degree first."""
        columns = np.arange(self.Z.shape[1])
        first_partner = columns + self.two_valued
        return np.array((first_partner[:, None] <= columns).nonzero()).T


class Estimate(NamedTuple):
    """t = slope·z + Σ vₖ (wₖ·z)². The wₖ are the columns of W, with 0 for z's leading 1."""

    slope: Floats
    W: Floats
    v: Floats
    error: float = np.inf
    """The mean squared error expected on new rows."""
    steps: int = 1

    @classmethod
    def of_form(cls, form: Floats, error: float = np.inf) -> "Estimate":
        """The network that computes zᵀ·form·z, with the largest unit first."""
        slope = 2 * form[0]
        slope[0] = form[0, 0]
        squared = np.nonzero(form[1:, 1:].any(axis=0))[0] + 1
        W = np.zeros((len(form), len(squared)))
        v, W[squared] = np.linalg.eigh(form[squared[:, None], squared])
        order = (-np.abs(v)).argsort()
        return cls(slope, W[:, order], v[order], error)

    @property
    def form(self) -> Floats:
        form = self.W * self.v @ self.W.T
        form[0] += self.slope / 2
        form[:, 0] += self.slope / 2
        return form

    def without_parts_below(self, least: float) -> "Estimate":
        """Without the slopes, the units and the columns in units that are so small."""
        large = np.abs(self.v) > least
        W, v = self.W[:, large], self.v[large]
        matters = np.abs(W * v).max(axis=1, keepdims=True, initial=0) > least
        return self._replace(slope=self.slope * (np.abs(self.slope) > least), W=W * matters, v=v)

    def curve(self, Z: Floats) -> Floats:
        """What the units add to each row."""
        return self.v @ np.square(self.W.T @ Z.T)

    def __call__(self, Z: Floats) -> Floats:
        return np.concatenate([Z[b] @ self.slope + self.curve(Z[b]) for b in blocks(*Z.shape)])

    def error_on(self, sample: Sample) -> float:
        """The mean squared error."""
        return float(sample.weight @ (sample.t - self(sample.Z)) ** 2 / len(sample.t))


class Standardisation(NamedTuple):
    """z = (x[columns] − centre) / spread, and t = (y − level) / size."""

    columns: Integers
    centre: Floats
    spread: Floats
    level: float
    size: float
    ranges: Ranges
    """Of every column of X."""

    def polynomial(self, estimate: Estimate) -> Polynomial:
        """The same function in the user's units."""
        inputs, columns = len(self.ranges.low), self.columns
        centre, slope = np.zeros(inputs), np.zeros(inputs)
        basis = np.zeros((inputs, len(estimate.v)))
        centre[columns] = self.centre
        slope[columns] = estimate.slope[1:] * self.size / self.spread
        basis[columns] = estimate.W[1:] / self.spread[:, None]
        level = float(self.level + self.size * estimate.slope[0])
        core = np.diag(estimate.v * self.size)
        return Polynomial(centre, level, slope, basis, core, centre, self.ranges)

    def law(self, form: Floats, origin: Floats, units: Floats) -> Polynomial:
        """y = zᵀ·form·z, where z is 1 and then (x[columns] − origin) / units."""
        inputs, columns, core = len(self.ranges.low), self.columns, form[1:, 1:]
        centre, slope, mean = np.zeros(inputs), np.zeros(inputs), np.zeros(inputs)
        centre[columns], mean[columns] = origin, self.centre
        slope[columns] = 2 * form[0, 1:] / units
        used = np.flatnonzero(core.any(axis=0))
        basis = np.zeros((inputs, len(used)))
        basis[columns[used], np.arange(len(used))] = 1 / units[used]
        core = core[np.ix_(used, used)]
        return Polynomial(centre, float(form[0, 0]), slope, basis, core, mean, self.ranges)


def standardise(
    X: Floats, y: Floats, rows: Integers, weight: Floats
) -> tuple[Sample, Standardisation]:
    """These rows, without the columns that are constant or repeat another."""
    # Column by column in memory, since NumPy is slow along rows of a few numbers.
    Z = np.empty((len(rows), X.shape[1] + 1), order="F")
    Z[:, 0] = 1
    for block in blocks(*Z.shape):
        Z[block, 1:] = X[rows[block]]
    share = weight / len(rows)
    centre, spread, varies = _standardise_in_place(Z[:, 1:], share)
    gram = moments(Z, weight)

    rounding = 64 * EPSILON * (1 + np.abs(centre) / spread)
    columns = distinct_columns(Z[:, 1:], gram[1:, 1:], varies, rounding)
    if len(columns) < X.shape[1]:
        kept = np.append(0, columns + 1)
        Z, gram = Z.T[kept].T, gram[np.ix_(kept, kept)]

    y = y[rows]
    level = float(y[0] + share @ (y - y[0]))
    t = y - level
    largest = np.abs(t).max() or 1.0  # Dividing by it keeps the squares in range.
    size = float(largest * np.sqrt(share @ np.square(t / largest))) or 1.0
    sample = Sample(Z, t / size, weight, gram, _two_valued(Z), _farthest(Z, weight))
    standard = Standardisation(columns, centre[columns], spread[columns], level, size, Ranges.of(X))
    return sample, standard


def _standardise_in_place(X: Floats, share: Floats) -> tuple[Floats, Floats, Booleans]:
    """Return each column's centre and spread, and whether it varies at all.

    The spread is the fourth root of the fourth moment. That gives all squares the same size, so
    that a penalty holds back those of heavy-tailed and of rarely set columns as well.
    """
    origin = X[0].copy()
    X -= origin  # A mean of the differences keeps its digits far from zero.
    reach = np.maximum(X.max(axis=0), -X.min(axis=0))
    varies = reach > 2 * EPSILON * np.abs(origin)
    reach[~varies] = 1
    centre = origin + share @ X
    X -= centre - origin
    X /= reach  # So that the fourth powers stay in range.
    fourth = sum(share[block] @ np.square(np.square(X[block])) for block in blocks(*X.shape))
    varies &= fourth > 0
    root = np.where(varies, fourth, 1) ** 0.25
    X *= 1 / root
    return centre, reach * root, varies


def _two_valued(Z: Floats) -> Booleans:
    first_rows = np.sort(Z[:16], axis=0)  # These settle most columns.
    found = (first_rows[1:] != first_rows[:-1]).sum(axis=0) <= 1
    found[0] = False  # The square of the ones is the constant term.
    for j in found.nonzero()[0]:
        column = Z[:, j]
        found[j] = ((column == column.min()) | (column == column.max())).all()
    return found


def _farthest(Z: Floats, weight: Floats) -> Integers | slice:
    rows, width = Z.shape
    count = _FAR_ROWS + width**2
    if rows <= count:
        return slice(None)
    distance = np.einsum("ij,ij->i", Z, Z) * np.sqrt(weight)
    return np.argpartition(distance, -count)[-count:]


def moments(Z: Floats, weight: Floats) -> Floats:
    """Σ weightᵢ·zᵢzᵢᵀ"""
    return np.asarray(sum(Z[block].T * weight[block] @ Z[block] for block in blocks(*Z.shape)))


def whitening(gram: Floats) -> Floats:
    """The matrix that makes Z's columns uncorrelated."""
    variances, axes = np.linalg.eigh(gram[1:, 1:] / gram[0, 0])
    largest = variances.max(initial=0)
    variances[variances < 1e-13 * largest] = largest  # Such a direction is left as thin as it is.
    white = np.eye(len(gram))
    white[1:, 1:] = axes / np.sqrt(variances)
    return white
