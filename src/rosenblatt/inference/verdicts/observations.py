"""The rows on which a formula is judged, and what the tests need to know about them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rosenblatt.arrays import TINY, Floats, Integers
from rosenblatt.inference.verdicts.patterns import positions_of
from rosenblatt.inference.verdicts.residuals import Residuals, span
from rosenblatt.model.family import Family
from rosenblatt.repeats import row_groups

_MOST_COLUMNS = 24  # That a pattern is looked for in. Each further one weakens the tests.
_SHARE_NEAR_ZERO = 0.1  # Of the rows of a target that crosses zero.


@dataclass(frozen=True, eq=False)
class Observations:
    """The arguments of `verdict.judge`, without copies of rows."""

    X: Floats
    y: Floats
    fitted: Floats
    weight: Floats
    family: Family
    slopes: Floats
    without_slopes: int
    """Fitted numbers of which only the count is known."""

    @cached_property
    def numbers(self) -> int:
        """The fitted numbers, without those that the others could stand in for."""
        sizes = np.abs(self.slopes).sum(axis=1, keepdims=True)
        return span(self.slopes / (sizes + TINY)).shape[1] + self.without_slopes

    @cached_property
    def groups(self) -> Integers:
        """The same number for rows with the same inputs."""
        return row_groups(self.X)

    @property
    def inputs(self) -> int:
        """How many different rows X has."""
        return int(self.groups.max()) + 1

    @property
    def spare_inputs(self) -> int:
        """Those left to test the formula, after each of its numbers has used one."""
        return self.inputs - max(self.numbers, 1)  # The formula 0 is a choice too.

    @property
    def r_squared(self) -> float:
        unit = np.abs(self.y).max()
        return float(1 - np.mean(((self.y - self.fitted) / unit) ** 2) / np.var(self.y / unit))

    @cached_property
    def positions(self) -> Floats:
        """Where each row lies along each column, from 0 to 1."""
        return positions_of(self.X[:, :_MOST_COLUMNS])

    @cached_property
    def positions_by_value(self) -> Floats:
        """The fitted values as one more column, unless they only restate the one that there is."""
        if len(self.positions) == 1:
            return self.positions[:0]
        return positions_of(self.fitted[:, None])

    @cached_property
    def _small(self) -> float:
        """The size below which a value is as good as zero, and an error cannot be relative."""
        sizes = np.abs(self.y[self.y != 0])
        if not len(sizes):
            return 1.0
        return float(sizes.min() if self.has_one_sign else np.quantile(sizes, _SHARE_NEAR_ZERO))

    @property
    def has_one_sign(self) -> bool:
        return bool(self.y.min() > 0 or self.y.max() < 0)

    def errors(self, fitted: Floats) -> Floats:
        """The family's residuals from some fitted values, weighted."""
        return self.family.residuals(self.y, fitted) * self._root_weight

    @cached_property
    def row_scale(self) -> Floats:
        """What a small change in a row's fitted value does to its error."""
        return self._root_weight / self.family.deviation(self.fitted)

    @cached_property
    def _root_weight(self) -> Floats:
        """In units of the largest y, whose square could overflow."""
        return np.sqrt(self.weight) / (np.abs(self.y).max() or 1.0) ** (1 - self.family.power / 2)

    def residuals(self) -> Residuals:
        """The noise may be of another kind than the fit assumed, and may not follow the weights."""
        by_value = np.log(np.hypot(self.fitted, self._small))
        growth = np.array([(1 - self.family.power) * by_value, np.log(self.weight) / 2])
        slopes = self.slopes * self.row_scale[:, None]
        return Residuals.of(self.errors(self.fitted), slopes, growth, self.positions)
