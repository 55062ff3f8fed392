"""How finely a column's numbers were written down, as far as their digits show."""

import numpy as np

from rosenblatt.arrays import Floats

_MOST_DIGITS = 14  # With more, a number cannot be told from one that was never rounded.
_FINE = 1e-6  # Of a column's range. Agreement to fewer digits is not exactness.
_LOOKED_AT = 100  # Rows.


def last_place(values: Floats) -> Floats:
    """One unit in the last written digit of each value, or 0 if the column was not rounded.

    A column is written to so many decimals, or to two or more significant digits.

    >>> last_place(np.array([1.25, 30.5, 0.5]))
    array([0.01, 0.1 , 0.01])
    """
    some = _some(values)
    decades = _decades(some)
    shifted = (some / 10.0**decades)[:, None] * 10.0 ** np.arange(_MOST_DIGITS)
    whole = np.abs(shifted - shifted.round()) < 1e-15 * shifted
    if not len(some) or not whole[:, -1].all():
        return np.zeros(len(values))
    after_first = whole.argmax(axis=1)
    by_decimals = (decades - after_first).min()
    return 10.0 ** np.maximum(_decades(values) - max(after_first.max(), 1), by_decimals)


def fine_rounding(values: Floats) -> Floats:
    """Each value's last place, if it was rounded to single precision or to many digits; or 0."""
    place = last_place(values)
    if place.any():
        return place * (place.max() <= _FINE * np.ptp(values))
    some = _some(values)
    with np.errstate(over="ignore"):
        single = len(some) > 0 and (some.astype(np.float32) == some).all()
    return single * np.finfo(np.float32).eps * np.abs(values)


def coarse_rounding(values: Floats) -> Floats:
    """Each value's last place, or the step of a wider grid that all lie on, such as halves."""
    gaps = np.diff(np.unique(values))
    step = gaps.min(initial=np.inf)
    on_grid = len(gaps) > 1 and np.allclose(gaps / step, np.rint(gaps / step), 0, 1e-6)
    return np.maximum(last_place(values), step if on_grid else 0.0)


def _some(values: Floats) -> Floats:
    """The sizes of a few values that are not 0."""
    sizes = np.abs(values[np.abs(values) > 1e-300])
    return sizes[:: len(sizes) // _LOOKED_AT + 1]


def _decades(values: Floats) -> Floats:
    return np.floor(np.log10(np.maximum(np.abs(values), 1e-300)))
