"""How far answers are from the truth. Scores add up over the parts of a table."""

from dataclasses import dataclass
from math import hypot, sqrt
from typing import Self

import numpy as np

from rosenblatt.arrays import Floats, Integers

_WORST_RATIO = 1e100  # Its square is still finite.
_CONSTANT_MET = 1e-12  # As a share of the constant.


@dataclass(frozen=True)
class ClassScore:
    confusion: Integers
    """`confusion[i, j]` counts the rows of class i that were taken for class j."""

    @classmethod
    def of(cls, truth: Integers, answers: Integers, classes: int) -> Self:
        cells = np.bincount(truth.astype(int) * classes + answers, minlength=classes**2)
        return cls(cells.reshape(classes, classes))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.confusion + other.confusion)

    @property
    def rows(self) -> int:
        return int(self.confusion.sum())

    @property
    def value(self) -> float:
        """The accuracy."""
        return int(np.trace(self.confusion)) / self.rows

    @property
    def shortfall(self) -> float:
        """How far the figure that leads is from 1."""
        return 1 - self.value

    @property
    def shortfall_variance(self) -> float:
        """That of its logarithm, by chance: one over the number of mistakes."""
        return 1 / max(self.shortfall * self.rows, 1)


@dataclass(frozen=True)
class NumberScore:
    """Each sum of squares is kept as its root, which does not overflow."""

    rows: int = 0
    mean: float = 0.0
    root_deviations: float = 0.0
    root_errors: float = 0.0
    root_relative_errors: float = 0.0

    @classmethod
    def of(cls, truth: Floats, answers: Floats, smallest: float | None = None) -> Self:
        """`smallest` is as for `relative_errors`."""
        if not len(truth):
            return cls()
        mean = float(truth[0] + (truth - truth[0]).mean())  # Exact for a constant.
        vectors = truth - mean, answers - truth, relative_errors(truth, answers, smallest)
        return cls(len(truth), mean, *(rms(vector) * sqrt(len(truth)) for vector in vectors))

    def __add__(self, other: Self) -> Self:
        rows = self.rows + other.rows
        gap, share = other.mean - self.mean, other.rows / max(rows, 1)
        return type(self)(
            rows,
            self.mean + gap * share,
            hypot(self.root_deviations, other.root_deviations, gap * sqrt(self.rows * share)),
            hypot(self.root_errors, other.root_errors),
            hypot(self.root_relative_errors, other.root_relative_errors),
        )

    @property
    def value(self) -> float:
        """R². A target that never varies is either met, to within rounding, or not."""
        if not self.root_deviations:
            return float(self.error <= _CONSTANT_MET * abs(self.mean))
        return 1 - min(self.root_errors / self.root_deviations, _WORST_RATIO) ** 2

    @property
    def shortfall(self) -> float:
        return 1 - self.value

    @property
    def shortfall_variance(self) -> float:
        """That of its logarithm, by chance. This is the most that normal errors give."""
        return 4 / self.rows

    @property
    def error(self) -> float:
        """The root mean square error."""
        return self.root_errors / sqrt(self.rows)

    @property
    def relative_error(self) -> float:
        return self.root_relative_errors / sqrt(self.rows)


def rms(values: Floats) -> float:
    """The root mean square, also of values whose squares would overflow."""
    largest = np.abs(values).max()
    return float(largest * np.sqrt(np.mean((values / largest) ** 2))) if largest else 0.0


def relative_errors(truth: Floats, answers: Floats, smallest: float | None = None) -> Floats:
    """Each error over the mean size of truth and answer, so that half and double count alike.

    It is at most 2. A truth of 0 is given the `smallest` other size: by default, among these rows.
    """
    smallest = smallest_size(truth) if smallest is None else smallest
    sizes = np.maximum(np.abs(truth) / 2 + np.abs(answers) / 2, smallest / 2)
    return np.abs(answers - truth) / sizes


def smallest_size(y: Floats) -> float:
    return float(np.abs(y[y != 0]).min(initial=np.inf))
