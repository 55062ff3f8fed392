"""The range of each column in training, and a warning for rows that lie far outside it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from rosenblatt.arrays import Floats, Integers, ReadOnlyArrays
from rosenblatt.model.expression.text import ALL_DIGITS, FEWEST_DIGITS
from rosenblatt.model.fields import Saved
from rosenblatt.warning import warn
from rosenblatt.wording import counted

# A column that nearly touches zero may do so in new rows: this share of its width is allowed.
_NEAR_ZERO = 0.01
_NARROW = 20  # Columns.


class RangeWarning(UserWarning):
    """Some rows lie where a model saw no data, so its answers there are guesses."""


@dataclass(frozen=True)
class Ranges(ReadOnlyArrays):
    """Each column's lowest and highest value."""

    low: Annotated[Floats, Saved(shape=["columns"])]
    high: Annotated[Floats, Saved(shape=["columns"])]

    @classmethod
    def of(cls, X: Floats) -> Self:
        # NumPy is slow along rows of a few numbers, so a narrow table goes column by column.
        X = np.asfortranarray(X) if X.shape[1] <= _NARROW else X
        return cls(X.min(axis=0).astype(float), X.max(axis=0).astype(float))

    @cached_property
    def limits(self) -> tuple[Floats, Floats]:
        """The values below and above which a row is far from the training rows.

        That is one whole width beyond either end. A column of one sign is also measured by ratio
        toward zero, where a change of units lands: 0.12 is far from rates of 5 to 30.
        """
        low, high = self.low, self.high
        with np.errstate(all="ignore"):
            width = high - low
            lower, upper, slack = low - width, high + width, _NEAR_ZERO * width
            lower = np.where(low > 0, np.fmax(lower, low * (low / high) - slack), lower)
            upper = np.where(high < 0, np.fmin(upper, high * (high / low) + slack), upper)
        return lower, upper

    def count_far(self, X: Floats) -> Integers:
        """For each column, the rows beyond its limits. A missing cell is not far."""
        lower, upper = self.limits
        far = (lower > X) | (upper < X)
        return far.sum(axis=0) if far.any() else np.zeros(X.shape[1], int)

    def warn(self, X: Floats, names: Sequence[str], used: Iterable[int]) -> None:
        """Warn of far rows in the columns that a model has `used`."""
        far = self.count_far(X)
        for j in used:
            if far[j]:
                ends = range_texts(float(self.low[j]), float(self.high[j]))
                warn(far_message(names[j], int(far[j]), *ends), RangeWarning)


def range_texts(low: float, high: float) -> tuple[str, str]:
    """With six digits, or as many more as tell the two ends of a range of timestamps apart."""
    for digits in range(FEWEST_DIGITS, ALL_DIGITS + 1):
        texts = f"{low:.{digits}g}", f"{high:.{digits}g}"
        if low == high or texts[0] != texts[1]:
            break
    return texts


def far_message(column: str, rows: int, low: str, high: str) -> str:
    return (
        f"In {counted(rows, 'row')}, {column!r} is far outside its range in training, "
        f"{low} to {high}. Check its units: the model has seen nothing like it."
    )
