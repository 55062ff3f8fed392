"""How far answers are from the truth."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rosenblatt.expression.cells import Floats

# Errors under this share of the target's spread, or of its size, are all as good as none.
EXACT_TO_SPREAD, _EXACT_TO_SIZE = 1e-9, 1e-13


@dataclass(frozen=True)
class Scores:
    """How a model did on `held_out` rows. The fields are those of `Report`."""

    score: float
    baseline: float
    error: float | None
    folds: int
    held_out: int
    confusion: tuple[tuple[int, ...], ...] = ()

    @classmethod
    def of_classes(cls, counts: NDArray[np.int64], baseline: float, folds: int) -> Self:
        rows, table = int(counts.sum()), tuple(map(tuple, counts.tolist()))
        return cls(int(np.trace(counts)) / rows, float(baseline), None, folds, rows, table)


def confusion(truth: NDArray[Any], predicted: NDArray[Any], classes: int) -> NDArray[np.int64]:
    cells = np.bincount(truth.astype(int) * classes + predicted, minlength=classes**2)
    return cells.reshape(classes, classes)


def score(truth: Floats, predicted: Floats) -> float:
    """Return R²."""
    spread = rms(truth - truth.mean()) if truth.min() < truth.max() else 0.0
    return r_squared(rms(predicted - truth), spread, truth[0])


def r_squared(error: float, spread: float, size: float) -> float:
    """A target with no spread is either met, to within rounding of its `size`, or not."""
    if not spread:
        return float(error <= 1e-12 * abs(size))
    return float(1 - min(error / spread, 1e100) ** 2)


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


def misses(truth: Floats, predicted: Floats, relative: bool) -> Floats:
    return relative_misses(truth, predicted) if relative else np.abs(predicted - truth)


def relative_misses(truth: Floats, predicted: Floats) -> Floats:
    """Each error over the mean size of truth and answer, so that half and double count alike.

    It is at most 2. Where the truth is 0, the smallest other truth gives the size.
    """
    smallest = np.abs(truth[truth != 0]).min(initial=np.inf)
    sizes = np.maximum(np.abs(truth) / 2 + np.abs(predicted) / 2, smallest / 2)
    return np.abs(predicted - truth) / sizes


@contextmanager
def quiet_where_undefined() -> Iterator[None]:
    """Silence a regressor's warnings for each batch, for a caller that counts the rows itself."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The formula has no finite value", RuntimeWarning)
        warnings.filterwarnings("ignore", r"In [\d,]+ rows?, 'x\d+' is far outside")
        yield
