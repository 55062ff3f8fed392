"""How finely a column's numbers were written down, as far as their digits show."""

import numpy as np

from rosenblatt.arrays import TINY, Floats

_MOST_DIGITS = 14  # With more, a number cannot be told from one that was never rounded.
_FINE = 1e-6  # Of a column's range. Agreement to fewer digits is not exactness.
_LOOKED_AT = 100  # Rows. So many do not all end in zeros by chance.
_LAST_DIGITS = 1e-15  # Of a number that is whole, but for the rounding of a product.
_OFF_GRID = 1e-6  # Of a step. A value that is closer to a grid is on it.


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
