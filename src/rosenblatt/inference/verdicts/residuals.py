"""A formula's residuals, made ready for tests that expect Gaussian noise of one size.

Fitting moves a formula along its `slopes`, shaped (rows, fitted numbers), and takes the part of
both noise and miss that lies along them. So only the part at right angles is evidence.
"""

from dataclasses import dataclass

import numpy as np

from rosenblatt.arrays import TINY, Floats

DEPENDENT = 1e-13  # Slopes that differ by less than this differ only by rounding.
_MEDIAN_TO_DEVIATION = 1.4826  # For the absolute values of Gaussian noise.
_CLIP = 2.5  # Standard deviations. It leaves 99% of Gaussian noise as it is.
_HUBER_STEPS = 4  # Each moves the fit far less than the last.
# Noise may grow as a power of the value, or by a factor of e^rate along one column.
_POWERS = np.array([1 / 3, 2 / 3, 1])
_RATES = np.array([-3, -1.5, -0.7, 0.7, 1.5, 3])
_ROWS_FOR_OWN_NOISE = 50  # On fewer, White's standard errors are too small.
_LEAST_SHOWN = 0.05  # Of a row's variance. One with full leverage shows none of its noise.
_LEAST_GAIN = 2.0  # Nats by which uneven noise must be likelier: a test at 5%.


@dataclass(frozen=True)
class Residuals:
    """`values` have a length of 1, and are at right angles to the orthonormal `basis`.

    Before that each row was multiplied by its `weight`, which evens out the noise.
    """

    values: Floats
    basis: Floats
    weight: Floats

    @classmethod
    def of(cls, errors: Floats, slopes: Floats, growth: Floats, positions: Floats) -> "Residuals":
        """Even out the noise, and clip its tails.

        The noise may grow with any row of `growth`, which holds logarithms, or along any of the
        columns' `positions`. Both are shaped (choices, rows).
        """
        weight = _noise_weights(errors, span(slopes), growth, positions)
        basis = span(slopes * weight[:, None])
        values = _clipped(orthogonal_part(errors * weight, basis), basis)
        return cls(values / (np.linalg.norm(values) or 1.0), basis, weight)

    @property
    def spare(self) -> int:
        """The degrees of freedom."""
        return len(self.values) - self.basis.shape[1]


def span(slopes: Floats) -> Floats:
    """An orthonormal basis of the columns."""
    sizes = np.abs(slopes).max(axis=0)
    axes, lengths, _ = np.linalg.svd(slopes[:, sizes > 0] / sizes[sizes > 0], full_matrices=False)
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
