"""Least squares on rows whose only noise is rounding, to the last digits."""

import numpy as np
from scipy.linalg import qr
from scipy.linalg.lapack import dtrtri

from rosenblatt.arrays import Booleans, Floats, Integers
from rosenblatt.quadratic.sample import EPSILON

_SIGNIFICANT = 6  # Standard errors.
_WIDEST_RANGE = 1e100  # Of the rows' weights, so that their squares do not overflow.


def independent(F: Floats, t: Floats) -> tuple[Booleans, float]:
    """Which columns are no sum of earlier ones, and about the error that all of them leave."""
    F = np.column_stack([F, t]) / np.abs(F).max(axis=1, keepdims=True)
    new_in_each = np.abs(_triangle(F).diagonal())
    is_new = new_in_each > 1e-10 * np.linalg.norm(F, axis=0)
    return is_new[:-1], new_in_each[-1] ** 2 / len(t)


def significant(F: Floats, y: Floats, degrees: Integers) -> Floats:
    """The coefficients, with 0 for terms that rounding explains. The highest degree goes first."""
    kept = np.arange(F.shape[1])
    c, errors = _solve(F, y, np.abs(y))
    for degree in 2, 1, 0:
        stays = (np.abs(c) > _SIGNIFICANT * errors) | (degrees[kept] != degree)
        if stays.any() and not stays.all():
            kept = kept[stays]
            c, errors = _solve(F[:, kept], y, np.abs(F[:, kept]) @ np.abs(c[stays]))
    coefficients = np.zeros(F.shape[1])
    coefficients[kept] = c
    return coefficients


def _solve(F: Floats, y: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The coefficients and their standard errors. A row's rounding grows with its terms' size."""
    typical = np.median(sizes) or sizes.mean() or 1
    sizes = sizes + max(typical, sizes.max() / _WIDEST_RANGE)
    R = _triangle(np.column_stack([F, y]) / sizes[:, None])
    inverse = dtrtri(R[:-1, :-1])[0]
    c = inverse @ R[:-1, -1]
    residual = (y - F @ c) / sizes
    c += inverse @ (residual / sizes @ F @ inverse)  # One refinement wins the last digits.
    noise = abs(R[-1, -1]) / np.sqrt(max(len(y) - len(c), 1))
    return c, max(noise, EPSILON) * np.linalg.norm(inverse, axis=1)


def _triangle(F: Floats) -> Floats:
    """R of F = QR, square."""
    R = np.zeros((F.shape[1], F.shape[1]))
    upper = qr(F, mode="raw", check_finite=False)[1]
    R[: len(upper)] = upper
    return R
