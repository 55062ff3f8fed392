"""How far numbers are from the truth. Scores add up over the parts of a table."""

from dataclasses import dataclass, field
from math import hypot, sqrt
from typing import Self

import numpy as np

from rosenblatt.arrays import Floats, rms
from rosenblatt.tables.weighing import Amount

_WORST_RATIO = 1e100  # Its square is still finite.
_CONSTANT_MET = 1e-12  # As a share of the constant.


@dataclass(frozen=True)
class NumberScore:
    """Each sum of squares is kept as its root, which does not overflow."""

    amount: Amount = field(default_factory=Amount)
    mean: float = 0.0
    root_deviations: float = 0.0
    root_errors: float = 0.0
    root_relative_errors: float = 0.0

    @classmethod
    def of(
        cls, truth: Floats, answers: Floats, smallest: float | None = None,
        weight: Floats | None = None,
    ) -> Self:  # fmt: skip
        """`smallest` is as for `relative_errors`."""
        if not len(truth):
            return cls()
        amount = Amount.of(weight, len(truth))
        mean = truth[0] + np.average(truth - truth[0], weights=weight)  # Exact for a constant.
        vectors = truth - mean, answers - truth, relative_errors(truth, answers, smallest)
        roots = (rms(vector, weight) * sqrt(amount.weight) for vector in vectors)
        return cls(amount, float(mean), *roots)

    def __add__(self, other: Self) -> Self:
        amount = self.amount + other.amount
        gap, share = other.mean - self.mean, other.amount.weight / (amount.weight or 1)
        between = gap * sqrt(self.amount.weight * share)
        return type(self)(
            amount,
            self.mean + gap * share,
            hypot(self.root_deviations, other.root_deviations, between),
            hypot(self.root_errors, other.root_errors),
            hypot(self.root_relative_errors, other.root_relative_errors),
        )

    @property
    def rows(self) -> int:
        return self.amount.rows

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
        return 4 / self.amount.effective_rows

    @property
    def error(self) -> float:
        """The root mean square error."""
        return self.root_errors / sqrt(self.amount.weight)

    @property
    def relative_error(self) -> float:
        return self.root_relative_errors / sqrt(self.amount.weight)


def relative_errors(truth: Floats, answers: Floats, smallest: float | None = None) -> Floats:
    """Each error over the mean size of truth and answer, so that half and double count alike.

    It is at most 2. A truth of 0 is given the `smallest` other size: by default, among these rows.
    """
    smallest = smallest_size(truth) if smallest is None else smallest
    sizes = np.maximum(np.abs(truth) / 2 + np.abs(answers) / 2, smallest / 2)
    return np.abs(answers - truth) / sizes


def smallest_size(y: Floats) -> float:
    return float(np.abs(y[y != 0]).min(initial=np.inf))
