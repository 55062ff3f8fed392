"""Whether a formula gives every row, and the ways in which a wrong formula can do that too.

What counts as rounding follows from how finely each column was written down.
"""

import numpy as np

from rosenblatt.arrays import TINY, Floats, rms
from rosenblatt.inference.verdicts.residuals import DEPENDENT, Observations, orthogonal_part, span

ARITHMETIC = 1e-12
"""The share of a value that fitting and evaluating in double precision may lose."""
LAST_DIGITS = 5e-15
"""The share that evaluating alone may lose. Spreadsheets keep no more, and do not show that."""
_FINE = 1e-6  # Of a column's range. Agreement to fewer digits is not exactness.
_COINCIDENCE = 0.01  # A match that luck gives more often than this proves nothing.
_WITHIN_ROUNDING = 0.4  # Of a step, as a root mean square. Rounding alone gives 0.29.
_LOOKED_AT = 100  # Rows. So many do not all end in zeros by chance.
_DOUBLE = np.finfo(float)


def allowance(observed: Observations, of_inputs: Floats | float) -> Floats:
    """The error on each row that rounding explains: of its terms, its target and its inputs."""
    sizes = np.abs(observed.y) + np.abs(observed.jacobian).sum(axis=1)
    return np.asarray(2 * (LAST_DIGITS * sizes + fine_rounding(observed.y) + of_inputs) + TINY)


def is_close(y: Floats, fitted: Floats) -> bool:
    """Whether the errors are too small to hide part of the target's shape."""
    return bool(np.abs(y - fitted).max() <= _COINCIDENCE**2 * (np.ptp(y) or np.inf))


def is_matched(observed: Observations, allowed: Floats) -> bool:
    """The least precise row may have pulled the numbers off. The best must leave only rounding."""
    y, terms = np.abs(observed.y), np.abs(observed.jacobian).sum(axis=1)
    pull = max(ARITHMETIC, allowed.max() / y.max())
    errors = (observed.y - observed.fitted) / allowed
    if not (np.abs(errors) <= 1 + pull * (y + np.minimum(terms, np.median(y))) / allowed).all():
        return False
    refitted = orthogonal_part(errors, span(observed.jacobian / allowed[:, None]))
    return bool(rms(refitted) <= 1) and is_close(observed.y, observed.fitted)


def is_within_rounding(observed: Observations) -> bool:
    """A coarsely rounded target leaves a sawtooth beside the true formula, and no room for more.

    One with hardly more values than the formula has numbers is a switch or a grade.
    """
    y, numbers = observed.y, observed.numbers
    if min(len(np.unique(y)) - numbers, observed.inputs_left) <= max(numbers, 2):
        return False
    steps = (y - observed.fitted) / coarse_rounding(y)
    return bool(steps @ steps < _WITHIN_ROUNDING**2 * (len(y) - numbers))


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
    if np.linalg.norm(basis, axis=1).max() > 1 - ARITHMETIC:
        return True
    for x in observed.X.T:
        sizes = np.unique(np.abs(x[x != 0]))
        is_switch = len(sizes) == 1 and sizes[0] == 1 and len(np.unique(x)) == 2
        if is_switch or np.ptp(x) == 0 or len(sizes) > basis.shape[1]:
            continue
        if all(np.linalg.norm(basis[np.abs(x) == size], 2) > 1 - ARITHMETIC for size in sizes):
            return True
    return False


def are_numbers_settled(observed: Observations, allowed: Floats, exponents: Floats) -> bool:
    """Whether the rows fix each number to half the digits with which they are matched.

    A long enough ratio meets any smooth curve to rounding, and so does a short one on a narrow
    range. Unlike those of a law, its numbers can then stand in for each other. A coefficient that
    has few digits only because it is near 0 is settled all the same.
    """
    jacobian = np.hstack([observed.jacobian, exponents]) / allowed[:, None]
    matters = np.abs(jacobian).max(axis=0) > 1
    if not matters.any():
        return True
    sizes = np.linalg.norm(jacobian[:, matters], axis=0)
    _, lengths, axes = np.linalg.svd(jacobian[:, matters] / sizes, full_matrices=False)
    is_real = lengths > DEPENDENT * lengths[0]
    inflation = np.linalg.norm(axes[is_real] / lengths[is_real, None], axis=0)
    stands_alone = (np.flatnonzero(matters) < observed.jacobian.shape[1]) & (
        inflation**2 < 1 / _FINE
    )
    precision = np.median((allowed / np.abs(observed.y))[observed.y != 0])
    return bool((stands_alone | (inflation / sizes < np.sqrt(precision))).all())


def last_place(values: Floats) -> Floats:
    """One unit in the last written digit of each value, or 0 if the column was not rounded.

    A column is written to so many decimals, or to two or more significant digits.

    >>> last_place(np.array([1.25, 30.5, 0.5]))
    array([0.01, 0.1 , 0.01])
    """
    some = _some(values)
    decades = _decades(some)
    shifted = (some / 10.0**decades)[:, None] * 10.0 ** np.arange(_DOUBLE.precision - 1)
    is_whole = np.abs(shifted - shifted.round()) < _DOUBLE.resolution * shifted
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
    on_grid = len(gaps) > 1 and np.allclose(gaps / step, np.rint(gaps / step), 0, _FINE)
    return np.maximum(last_place(values), step if on_grid else 0.0)


def _some(values: Floats) -> Floats:
    """The sizes of a few values that are not 0."""
    sizes = np.abs(values[np.abs(values) > TINY])
    return sizes[:: len(sizes) // _LOOKED_AT + 1]


def _decades(values: Floats) -> Floats:
    return np.floor(np.log10(np.maximum(np.abs(values), TINY)))
