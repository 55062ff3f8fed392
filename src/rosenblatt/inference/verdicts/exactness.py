"""Whether a formula gives every row, and the ways in which a wrong formula can do that too.

What counts as rounding follows from how finely each column was written down.
"""

import numpy as np

from rosenblatt.arrays import TINY, Floats
from rosenblatt.inference.verdicts.residuals import DEPENDENT, Observations, orthogonal_part, span

ARITHMETIC = 1e-12
"""The share of a value that fitting and evaluating in double precision may lose."""
_CANCELLING = 1e-14  # The same for terms that are far larger than their sum.
# Errors beyond these shares of the target's range are never put down to arithmetic, or to any
# rounding: they could hide part of its shape.
_MOST_CANCELLED, _MOST_ROUNDED = 1e-6, 1e-4
_COINCIDENCE = 0.01  # A match that luck gives more often than this proves nothing.
_FULL_LEVERAGE = 1 - 1e-12  # 1, but for rounding.
_FEWEST_TO_IMITATE = 3  # Numbers. With fewer, a formula cannot bend to the shape of another.

_MOST_DIGITS = 14  # With more, a number cannot be told from one that was never rounded.
_FINE = 1e-6  # Of a column's range. Agreement to fewer digits is not exactness.
_LOOKED_AT = 100  # Rows. So many do not all end in zeros by chance.
_LAST_DIGITS = 1e-15  # Of a number that is whole, but for the rounding of a product.
_OFF_GRID = 1e-6  # Of a step. A value that is closer to a grid is on it.


def allowance(observed: Observations, written: Floats) -> Floats:
    """The error on each row that rounding explains. A row is measured by its own size.

    `written` is the part that comes from the digits with which the table was written down.
    """
    y, terms = np.abs(observed.y), np.abs(observed.jacobian).sum(axis=1)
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
    sizes = np.abs(observed.y) + np.abs(observed.jacobian).sum(axis=1) + TINY
    errors = orthogonal_part(
        (observed.y - observed.fitted) / sizes, span(observed.jacobian / sizes[:, None])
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
    return bool(for_one_row**observed.inputs_left > _COINCIDENCE)


def has_untested_number(observed: Observations, allowed: Floats) -> bool:
    """Whether the formula has a number to spend on one row, or on each value of some column.

    A parabola in x meets any function of x at three values, however many rows there are. Such rows
    have a leverage of 1: they cannot be predicted from the others. Even powers cannot tell x from
    −x, so those count as one value. A switch, of 0 and 1 or of ±1, has no shape to test.
    """
    basis = span(observed.jacobian / allowed[:, None])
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
    jacobian = np.hstack([observed.jacobian, choices]) / allowed[:, None]
    jacobian = jacobian[:, jacobian.any(axis=0)]
    if jacobian.shape[1] < _FEWEST_TO_IMITATE:
        return True
    sizes = np.linalg.norm(jacobian, axis=0)
    _, lengths, axes = np.linalg.svd(jacobian / sizes, full_matrices=False)
    is_real = lengths > DEPENDENT * lengths[0]
    errors = np.linalg.norm(axes[is_real] / lengths[is_real, None], axis=0) / sizes
    precision = np.median((allowed / np.abs(observed.y))[observed.y != 0])
    return bool(errors.max() < 2 * np.sqrt(precision))


def last_place(values: Floats) -> Floats:
    """One unit in the last written digit of each value, or 0 if the column was not rounded.

    A column is written to so many decimals, or to two or more significant digits.

    >>> last_place(np.array([1.25, 30.5, 0.5]))
    array([0.01, 0.1 , 0.01])
    """
    some = _some(values)
    decades = _decades(some)
    shifted = (some / 10.0**decades)[:, None] * 10.0 ** np.arange(_MOST_DIGITS)
    is_whole = np.abs(shifted - shifted.round()) < _LAST_DIGITS * shifted
    if not len(some) or not is_whole[:, -1].all():
        return np.zeros(len(values))
    digits_after_first = is_whole.argmax(axis=1)
    if_by_decimals = (decades - digits_after_first).min()
    if_by_significant_digits = _decades(values) - max(digits_after_first.max(), 1)
    return 10.0 ** np.maximum(if_by_significant_digits, if_by_decimals)


def fine_rounding(values: Floats) -> Floats:
    """Each value's last place, if it was rounded to single precision or to many digits; or 0."""
    place = last_place(values)
    if place.any():
        return place if place.max() <= _FINE * np.ptp(values) else np.zeros(len(values))
    some = _some(values)
    with np.errstate(over="ignore"):
        is_single = len(some) > 0 and (some.astype(np.float32) == some).all()
    return np.finfo(np.float32).eps * np.abs(values) if is_single else np.zeros(len(values))


def coarse_rounding(values: Floats) -> Floats:
    """Each value's last place, or the step of a wider grid that all lie on, such as halves."""
    gaps = np.diff(np.unique(values))
    step = gaps.min(initial=np.inf)
    on_grid = len(gaps) > 1 and np.allclose(gaps / step, np.rint(gaps / step), 0, _OFF_GRID)
    return np.maximum(last_place(values), step if on_grid else 0.0)


def _some(values: Floats) -> Floats:
    """The sizes of a few values that are not 0."""
    sizes = np.abs(values[np.abs(values) > TINY])
    return sizes[:: len(sizes) // _LOOKED_AT + 1]


def _decades(values: Floats) -> Floats:
    return np.floor(np.log10(np.maximum(np.abs(values), TINY)))
