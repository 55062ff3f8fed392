"""How far answers are from the truth."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.formula.terms import Floats

# Errors under this share of the target's spread, or of its size, are all as good as none.
EXACT_TO_SPREAD, _EXACT_TO_SIZE = 1e-9, 1e-13


def score(truth: NDArray[Any], predicted: NDArray[Any], *, classifies: bool) -> float:
    """Return the accuracy, or R² for numbers."""
    if classifies:
        return float(np.mean(truth == predicted))
    if truth.min() == truth.max():
        return float(np.allclose(predicted, truth, rtol=1e-12, atol=0))
    return float(1 - min(rms(predicted - truth) / rms(truth - truth.mean()), 1e100) ** 2)


def rms(values: Floats) -> float:
    """The root mean square, also of values whose squares would overflow."""
    largest = np.abs(values).max()
    return float(largest * np.sqrt(np.mean((values / largest) ** 2))) if largest else 0.0


def spans_decades(y: Floats) -> bool:
    """Say whether a few giants would decide a squared error, so that a relative one is fairer."""
    sizes = np.abs(y[y != 0])
    if y.min() < 0 < y.max() or len(sizes) < 0.9 * len(y):
        return False
    return bool(sizes.max() >= 100 * sizes.min() and sizes.mean() > 2 * np.median(sizes))


def rounding_error(y: Floats) -> float:
    """The error below which a fit to this target is exact."""
    return max(EXACT_TO_SPREAD * rms(y - y.mean()), _EXACT_TO_SIZE * rms(y)) or _EXACT_TO_SIZE


def misses(y: Floats, truth: Floats, predicted: Floats, relative: bool) -> Floats:
    """Each row's error, for some rows of the target `y`.

    A relative one is over the mean size of truth and answer, so that half and double count alike.
    """
    errors = np.abs(predicted - truth)
    if not relative:
        return errors
    return errors / np.maximum(
        np.abs(truth) / 2 + np.abs(predicted) / 2, np.abs(y[y != 0]).min() / 2
    )
