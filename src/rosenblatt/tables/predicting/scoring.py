"""Score a model's answers batch by batch, and count the values that it does not know."""

import warnings
from collections.abc import Sequence
from math import hypot, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.tables.columns.terms import Lookup, tidy
from rosenblatt.tables.measures import r_squared, relative_misses, rms
from rosenblatt.tables.options import Kind
from rosenblatt.tables.wording import counted, listed

_MOST_KEPT = 10_000


class UnknownValues:
    """Values that a model does not know. A missing value is not counted."""

    def __init__(self) -> None:
        self.rows, self._values = 0, dict[str, None]()

    def add(self, spellings: Sequence[str], counts: NDArray[Any]) -> None:
        for i in np.flatnonzero(counts).tolist():
            if value := tidy(spellings[i]):
                self.rows += int(counts[i])
                if len(self._values) < _MOST_KEPT:
                    self._values[value] = None

    def listed(self, most: int = 5) -> str:
        return listed([*self._values], most) + " at least" * (len(self._values) == _MOST_KEPT)


class Score(tuple[float | None, int]):
    """The accuracy or R², and the rows that it covers. For numbers, also the RMS relative error."""

    relative_error: float | None = None


class ClassScorer:
    def __init__(self, classes: NDArray[Any]) -> None:
        self.classes, self._lookup = classes, Lookup(Kind.CATEGORY, classes.tolist())
        self._right, self._known, self._new = 0, 0, UnknownValues()

    def add(self, predicted: NDArray[Any], y: NDArray[Any], labels: Sequence[str]) -> None:
        """`y` has places among `labels`, or is empty if the table lacks the target."""
        if len(y):
            truth = self._lookup.places(labels)[y]
            self._right += int(np.count_nonzero(truth == predicted))
            self._known += int(np.count_nonzero(truth >= 0))
            self._new.add(labels, np.bincount(y[truth < 0]))

    def result(self) -> Score:
        """Return the accuracy and the rows that it covers, unless the labels differ."""
        new, given = self._new, self._known + self._new.rows
        if 5 * new.rows > given:
            warn(
                f"The labels differ, so there is no score: the table has {new.listed()}, where "
                f"the model knows {listed(self.classes.tolist())}."
            )
            return Score((None, 0))
        if new.rows:
            warn(f"New labels count as mistakes, in {counted(new.rows, 'row')}: {new.listed()}.")
        return Score((self._right / given if given else None, given))


class NumberScorer:
    """Sums of squares are kept as their roots, which do not overflow."""

    def __init__(self) -> None:
        self._rows = self._scored = self._undefined = self._first_undefined = 0
        self._mean = self._spread = self._error = self._relative_error = 0.0

    def add(self, predicted: NDArray[Any], y: NDArray[Any], labels: Sequence[str]) -> None:
        finite = np.isfinite(predicted)
        if not self._undefined:
            self._first_undefined = self._rows + int(finite.argmin())
        self._rows += len(finite)
        self._undefined += int(np.count_nonzero(~finite))
        if len(y) and (given := finite & ~np.isnan(y)).any():
            truth, n, before = y[given], int(given.sum()), self._scored
            mean, self._scored = truth[0] + (truth - truth[0]).mean(), before + n
            gap, share = mean - self._mean, n / self._scored
            self._spread = hypot(
                self._spread, rms(truth - mean) * sqrt(n), gap * sqrt(before * share)
            )
            self._error = hypot(self._error, rms(predicted[given] - truth) * sqrt(n))
            shares = relative_misses(truth, predicted[given])
            self._relative_error = hypot(self._relative_error, rms(shares) * sqrt(n))
            self._mean += gap * share

    def result(self) -> Score:
        """Return R² and the rows that it covers."""
        if self._undefined:
            warn(
                f"The formula is undefined on {self._undefined:,} of {counted(self._rows, 'row')}, "
                f"first on row {self._first_undefined + 1:,}. Their answers are inf or nan, and no "
                "score counts them.",
                RuntimeWarning,
            )
        if not self._scored:
            return Score((None, 0))
        root = sqrt(self._scored)
        score = Score((r_squared(self._error, self._spread, self._mean * root), self._scored))
        score.relative_error = self._relative_error / root
        return score


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    warnings.warn(message, category, stacklevel=4)
