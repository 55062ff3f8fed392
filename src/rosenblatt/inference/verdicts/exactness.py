"""Whether a formula gives every row, and the ways in which a wrong formula can do that too."""

import numpy as np

from rosenblatt.arrays import TINY, Floats
from rosenblatt.inference.verdicts.observations import Observations
from rosenblatt.inference.verdicts.residuals import DEPENDENT, orthogonal_part, span
from rosenblatt.inference.verdicts.rounding import last_place

ARITHMETIC = 1e-12
"""The share of a value that fitting and evaluating in double precision may lose."""
_CANCELLING = 1e-14  # The same for terms that are far larger than their sum.
# Errors beyond these shares of the target's range are never put down to arithmetic, or to any
# rounding: they could hide part of its shape.
_MOST_CANCELLED, _MOST_ROUNDED = 1e-6, 1e-4
_COINCIDENCE = 0.01  # A match that luck gives more often than this proves nothing.
_FULL_LEVERAGE = 1 - 1e-12  # 1, but for rounding.
_FEWEST_TO_IMITATE = 3  # Numbers. With fewer, a formula cannot bend to the shape of another.


def allowance(observed: Observations, written: Floats) -> Floats:
    """The error on each row that rounding explains. A row is measured by its own size.

    `written` is the part that comes from the digits with which the table was written down.
    """
    y, terms = np.abs(observed.y), np.abs(observed.slopes).sum(axis=1)
    arithmetic = ARITHMETIC * (y + np.minimum(terms, np.median(y))) + _CANCELLING * terms
    arithmetic = np.minimum(arithmetic, _MOST_CANCELLED * (np.ptp(observed.y) or np.inf))
    return np.asarray(arithmetic + 2 * written + TINY)


def is_close(y: Floats, fitted: Floats) -> bool:
    """Whether the errors are so small that they could be rounding at all."""
    return bool(np.abs(y - fitted).max() <= _MOST_ROUNDED * (np.ptp(y) or np.inf))


def is_matched(observed: Observations, allowed: Floats) -> bool:
    y, fitted = observed.y, observed.fitted
    return bool((np.abs(y - fitted) <= allowed).all()) and is_close(y, fitted)


def exceeds_last_digits(observed: Observations) -> bool:
    """Whether refitting would leave errors beyond the last two digits of the formula's terms."""
    sizes = np.abs(observed.y) + np.abs(observed.slopes).sum(axis=1) + TINY
    errors = orthogonal_part(
        (observed.y - observed.fitted) / sizes, span(observed.slopes / sizes[:, None])
    )
    return bool(np.abs(errors).max() > _CANCELLING)


def could_be_chance(observed: Observations) -> bool:
    """Whether the target has so few digits that the spare rows could have been met by luck.

    2, 4, 8 and 16 lie on a cubic with no constant term.
    """
    step, reach = np.median(last_place(observed.y)), np.ptp(observed.y)
    if reach == 0:
        return False
    for_one_row = step / (reach + step)
    return bool(for_one_row**observed.spare_inputs > _COINCIDENCE)


def has_untested_number(observed: Observations, allowed: Floats) -> bool:
    """Whether the formula has a number to spend on one row, or on each value of some column.

    A parabola in x meets any function of x at three values, however many rows there are. Such rows
    have a leverage of 1: they cannot be predicted from the others. Even powers cannot tell x from
    −x, so those count as one value. A switch, of 0 and 1 or of ±1, has no shape to test.
    """
    basis = span(observed.slopes / allowed[:, None])
    if np.linalg.norm(basis, axis=1).max() > _FULL_LEVERAGE:
        return True
    for x in observed.X.T:
        sizes = np.unique(np.abs(x[x != 0]))
        is_switch = len(sizes) == 1 and sizes[0] == 1 and len(np.unique(x)) == 2
        if is_switch or np.ptp(x) == 0 or len(sizes) > basis.shape[1]:
            continue
        if all(np.linalg.norm(basis[np.abs(x) == size], 2) > _FULL_LEVERAGE for size in sizes):
            return True
    return False


def are_numbers_determined(observed: Observations, allowed: Floats, choices: Floats) -> bool:
    """Whether the rows fix each number to half the digits with which they are matched.

    A long enough ratio meets any smooth curve to rounding, and so does a short one on a narrow
    range. Unlike those of a law, its numbers then have large standard errors.
    """
    slopes = np.hstack([observed.slopes, choices]) / allowed[:, None]
    slopes = slopes[:, slopes.any(axis=0)]
    if slopes.shape[1] < _FEWEST_TO_IMITATE:
        return True
    sizes = np.linalg.norm(slopes, axis=0)
    _, lengths, axes = np.linalg.svd(slopes / sizes, full_matrices=False)
    is_real = lengths > DEPENDENT * lengths[0]
    errors = np.linalg.norm(axes[is_real] / lengths[is_real, None], axis=0) / sizes
    precision = np.median((allowed / np.abs(observed.y))[observed.y != 0])
    return bool(errors.max() < 2 * np.sqrt(precision))
