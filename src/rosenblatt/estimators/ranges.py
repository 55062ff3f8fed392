"""The range of each column in training, and a warning for rows that lie far outside it."""

import warnings

import numpy as np

from rosenblatt.rules.rows import Floats, Integers

# A column that nearly touches zero may do so in new rows: this share of its width is allowed.
_NEAR_ZERO = 0.01


class RangeWarning(UserWarning):
    """Some rows lie where a model saw no data, so its answers there are guesses."""


def limits(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The values below and above which a row is far from the training rows.

    That is one whole width beyond either end. A column of one sign is also measured by ratio
    toward zero, where a change of units lands: 0.12 is far from rates of 5 to 30.
    """
    with np.errstate(all="ignore"):
        width = high - low
        lower, upper = low - width, high + width
        lower = np.where(low > 0, np.fmax(lower, low * (low / high) - _NEAR_ZERO * width), lower)
        upper = np.where(high < 0, np.fmin(upper, high * (high / low) + _NEAR_ZERO * width), upper)
    return lower, upper


def count_far(X: Floats, low: Floats, high: Floats) -> Integers:
    """For each column, the rows that lie far outside its range. A missing cell is not far."""
    lower, upper = limits(low, high)
    far = (lower > X) | (upper < X)
    return far.sum(axis=0) if far.any() else np.zeros(X.shape[1], int)


def warn_far(column: str, rows: int, low: str, high: str) -> None:
    warnings.warn(
        f"In {rows:,} row{'s' * (rows != 1)}, {column!r} is far outside its range in training, "
        f"{low} to {high}. Check its units: the model has seen nothing like it.",
        RangeWarning,
        stacklevel=3,
    )
