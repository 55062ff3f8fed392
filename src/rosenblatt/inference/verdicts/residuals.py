"""The rows on which a formula is judged, and its residuals, made like Gaussian noise of one size.

Fitting moves a formula along its Jacobian, shaped (rows, fitted numbers), and takes the part of
both noise and miss that lies along that. So only the part at right angles is evidence.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rosenblatt.arrays import TINY, Floats, Integers
from rosenblatt.model.family import Family
from rosenblatt.repeats import row_groups

DEPENDENT = 1e-13  # Derivatives that differ by less than this differ only by rounding.
_MEDIAN_TO_DEVIATION = 1.4826  # For the absolute values of Gaussian noise.
_CLIP = 2.5  # Standard deviations. It leaves 99% of Gaussian noise as it is.
_HUBER_STEPS = 4  # Each moves the fit far less than the last.
# Noise may grow as a power of the value, or by a factor of e^rate along one column.
_POWERS = np.array([1 / 3, 2 / 3, 1])
_RATES = np.array([-3, -1.5, -0.7, 0.7, 1.5, 3])
_ROWS_FOR_OWN_NOISE = 50  # On fewer, White's standard errors are too small.
_LEAST_SHOWN = 0.05  # Of a row's variance. One with full leverage shows none of its noise.
_LEAST_GAIN = 2.0  # Nats by which uneven noise must be likelier: a test at 5%.

_MOST_COLUMNS = 24  # That a pattern is looked for in. Each further one weakens the tests.
_CROWDED = 0.5  # How far a column's spacing may stray from that of its ranks.
_WIDE_RANGE = 10  # A column whose largest value is so many times its least may be spaced by logs.
_SHARE_NEAR_ZERO = 0.1  # Of the rows of a target that crosses zero.


@dataclass(frozen=True)
class Residuals:
    """`values` have a length of 1, and are at right angles to the orthonormal `basis`.

    Before that each row was multiplied by its `weight`, which evens out the noise.
    """

    values: Floats
    basis: Floats
    weight: Floats

    @classmethod
    def of(cls, errors: Floats, jacobian: Floats, growth: Floats, positions: Floats) -> "Residuals":
        """Even out the noise, and clip its tails.

        The noise may grow with any row of `growth`, which holds logarithms, or along any of the
        columns' `positions`. Both are shaped (choices, rows).
        """
        weight = _noise_weights(errors, span(jacobian), growth, positions)
        basis = span(jacobian * weight[:, None])
        values = _clipped(orthogonal_part(errors * weight, basis), basis)
        return cls(values / (np.linalg.norm(values) or 1.0), basis, weight)

    @property
    def degrees_of_freedom(self) -> int:
        return len(self.values) - self.basis.shape[1]


def span(jacobian: Floats) -> Floats:
    """An orthonormal basis of the columns."""
    sizes = np.abs(jacobian).max(axis=0)
    axes, lengths, _ = np.linalg.svd(jacobian[:, sizes > 0] / sizes[sizes > 0], full_matrices=False)
    return axes[:, lengths > DEPENDENT * lengths.max(initial=0)]


def orthogonal_part(values: Floats, basis: Floats) -> Floats:
    """The part of `values`, shaped (…, rows), at right angles to an orthonormal basis."""
    return values - values @ basis @ basis.T


def as_regression(terms: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Terms, shaped (…, rows), and a target of length 1, for a test of how much those explain.

    Where the noise is still uneven, a term on the noisier rows explains more than its share. With
    enough rows each can stand for its own noise, as in White's standard errors. That is the same as
    regressing a row of ones on the products of terms and residuals.
    """
    values = values / np.linalg.norm(values)
    if (rows := len(values)) < _ROWS_FOR_OWN_NOISE:
        return terms, values
    return terms * (values * np.sqrt(rows)), np.full(rows, 1 / np.sqrt(rows))


def _noise_weights(errors: Floats, basis: Floats, growth: Floats, positions: Floats) -> Floats:
    """One over each row's noise, in the likeliest of a few ways for the noise to vary.

    The likelihood is Laplace's, on which one outlier has less hold than on Gauss's.
    """
    rows, numbers = basis.shape
    # A row that pulls the fit toward itself shows less of its noise.
    shown = np.sqrt(np.maximum(1 - np.sum(basis**2, axis=1), _LEAST_SHOWN))
    sizes = np.abs(orthogonal_part(errors, basis)) / shown
    by_growth = (growth[:, None] * _POWERS[:, None]).reshape(-1, rows)
    by_column = (positions[:, None] * _RATES[:, None]).reshape(-1, rows)
    logs = np.vstack([np.zeros(rows), by_growth, by_column])
    # A column is picked from many, so it must gain more.
    prices = [0.0, _LEAST_GAIN, _LEAST_GAIN + np.log(len(by_column) + 1)]
    price = np.repeat(prices, [1, len(by_growth), len(by_column)])
    weights = np.exp(logs.mean(axis=1, keepdims=True) - logs)
    misfits = (rows - numbers) * np.log(weights @ sizes + TINY)
    best = weights[np.argmin(misfits + price)]
    return best / best.max()


def _clipped(values: Floats, basis: Floats) -> Floats:
    """Huber's pseudo-residuals: clip the outliers, and let the fit move back from them."""
    rows, numbers = basis.shape
    middle = (rows + numbers) // 2  # A fit can bring as many residuals to zero as it has numbers.
    for _ in range(_HUBER_STEPS):
        limit = _CLIP * _MEDIAN_TO_DEVIATION * np.partition(np.abs(values), middle)[middle]
        clipped = np.clip(values, -limit, limit) if limit else values
        result = orthogonal_part(clipped, basis)
        values = values - (clipped - result)
    return result


@dataclass(frozen=True, eq=False)
class Observations:
    """The arguments of `verdict.judge`, without copies of rows."""

    X: Floats
    y: Floats
    fitted: Floats
    weight: Floats
    family: Family
    jacobian: Floats
    only_counted: int
    """Fitted numbers of which only the count is known."""

    @cached_property
    def numbers(self) -> int:
        """The fitted numbers, without those that the others could stand in for."""
        sizes = np.abs(self.jacobian).sum(axis=1, keepdims=True)
        return span(self.jacobian / (sizes + TINY)).shape[1] + self.only_counted

    @cached_property
    def groups(self) -> Integers:
        """The same number for rows with the same inputs."""
        return row_groups(self.X)

    @property
    def inputs(self) -> int:
        """How many different rows X has."""
        return int(self.groups.max()) + 1

    @property
    def inputs_left(self) -> int:
        """Those left to test the formula, after each of its numbers has used one."""
        return self.inputs - max(self.numbers, 1)  # The formula 0 is a choice too.

    @property
    def r_squared(self) -> float:
        unit = np.abs(self.y).max()
        return float(1 - np.mean(((self.y - self.fitted) / unit) ** 2) / np.var(self.y / unit))

    @cached_property
    def positions(self) -> Floats:
        """Where each row lies along each column, from 0 to 1."""
        return _positions_of(self.X[:, :_MOST_COLUMNS])

    @cached_property
    def positions_by_value(self) -> Floats:
        """The fitted values as one more column, unless they only restate the one that there is."""
        if len(self.positions) == 1:
            return self.positions[:0]
        return _positions_of(self.fitted[:, None])

    @cached_property
    def _small(self) -> float:
        """The size below which a value is as good as zero, and an error cannot be relative."""
        sizes = np.abs(self.y[self.y != 0])
        if not len(sizes):
            return 1.0
        return float(sizes.min() if self.has_one_sign else np.quantile(sizes, _SHARE_NEAR_ZERO))

    @property
    def has_one_sign(self) -> bool:
        return bool(self.y.min() > 0 or self.y.max() < 0)

    def errors(self, fitted: Floats) -> Floats:
        """The family's residuals from some fitted values, weighted."""
        return self.family.residuals(self.y, fitted) * self._root_weight

    @cached_property
    def row_scale(self) -> Floats:
        """What a small change in a row's fitted value does to its error."""
        return self._root_weight / self.family.deviation(self.fitted)

    @cached_property
    def _root_weight(self) -> Floats:
        """In units of the largest y, whose square could overflow."""
        return np.sqrt(self.weight) / (np.abs(self.y).max() or 1.0) ** (1 - self.family.power / 2)

    def residuals(self) -> Residuals:
        """The noise may be of another kind than the fit assumed, and may not follow the weights."""
        by_value = np.log(np.hypot(self.fitted, self._small))
        growth = np.array([(1 - self.family.power) * by_value, np.log(self.weight) / 2])
        jacobian = self.jacobian * self.row_scale[:, None]
        return Residuals.of(self.errors(self.fitted), jacobian, growth, self.positions)


def _positions_of(X: Floats) -> Floats:
    """Each column that varies, from 0 to 1, shaped (columns, rows).

    Its own spacing keeps a smooth miss smooth. Where that would crowd the rows into a corner, the
    spacing is that of its logarithm or, failing that, of its ranks.
    """
    found = []
    for x in X.T[X.min(axis=0) < X.max(axis=0)]:
        ordered = np.sort(x)
        ranks = _from_0_to_1(ordered.searchsorted(x) + ordered.searchsorted(x, "right"))
        spacings = [_from_0_to_1(x)]
        if ordered[0] > 0 and ordered[-1] > _WIDE_RANGE * ordered[0]:
            spacings.append(_from_0_to_1(np.log(x)))
        evenest = min(spacings, key=lambda spacing: np.abs(spacing - ranks).max())
        found.append(evenest if np.abs(evenest - ranks).max() < _CROWDED else ranks)
    return np.array(found).reshape(-1, len(X))


def _from_0_to_1(values: Floats) -> Floats:
    return (values - values.min()) / np.ptp(values)
