"""Rows as product units see them: the logs and signs of the columns, and one kind of error.

The search explores relative errors as differences of asinh(y / link_scale), which need no
reweighting. What it returns is fitted again under a `Family`, in `winner`.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rosenblatt.arrays import TINY, Booleans, Floats, Integers
from rosenblatt.compiled.lines import padded
from rosenblatt.formulas.search.rule import PaddedRows
from rosenblatt.model.family import SQUARED, Family

_ROWS_FOR_MEAN = 1000  # A centre only keeps the numbers moderate, so it need not be precise.
_RANDOM_PROBES = 256
_LARGEST_LOG = 150  # Of a product. Its fourth power does not overflow.
_LARGEST_TARGET = 1e70  # Over `target_size`. Its fourth power must not overflow.
# Errors are relative on every row of a target of one sign, if the link's scale is this share of its
# smallest value.
_BELOW_SMALLEST = 1e-3
_LARGEST_IN_LINK = 1e145  # The largest target over the link's scale. Its square must not overflow.


@dataclass(frozen=True, eq=False)
class Summary:
    """What all the rows show about each column, and the units in which the search works."""

    mean_log: Floats  # Of |x|. The search works on logs from which it has been subtracted.
    has_both_signs: Booleans
    is_negative: Booleans  # Whether it has no value above zero.
    has_zero: Booleans
    has_two_sizes: Booleans  # Whether |x| takes two values besides 0, so an exponent has meaning.
    target_size: float  # The search works on y divided by this.
    link_scale: float  # Relative errors turn absolute below this size.
    rounding: float  # Errors this small beside the target are only rounding.

    @classmethod
    def of(cls, X: Floats, y: Floats, rounding: float) -> Self:
        mean_log, has_two_sizes = [], []
        for x in X.T:
            sizes = np.abs(x[x != 0])
            mean_log.append(np.log(sizes[evenly_spaced(len(sizes), _ROWS_FOR_MEAN)]).mean())
            has_two_sizes.append(sizes.min() < sizes.max())

        sizes = np.abs(y[y != 0])
        target_size = float(max(np.median(sizes), sizes.max() / _LARGEST_TARGET))
        small = _BELOW_SMALLEST * sizes.min()
        if y.min() <= 0 <= y.max():
            small = Family.before_fitting(y, "relative").floor
        low, high = X.min(axis=0), X.max(axis=0)
        return cls(
            mean_log=np.array(mean_log),
            has_both_signs=(low < 0) & (high > 0),
            is_negative=high <= 0,
            has_zero=(X == 0).any(axis=0),
            has_two_sizes=np.array(has_two_sizes),
            target_size=target_size,
            link_scale=max(small, sizes.max() / _LARGEST_IN_LINK) / target_size,
            rounding=rounding,
        )


@dataclass(frozen=True, eq=False)
class Sample:
    """X and y as given, and `weight` with a mean of 1."""

    X: Floats
    y: Floats
    weight: Floats
    summary: Summary
    loss: str = "squared"

    def __len__(self) -> int:
        return len(self.y)

    def under(self, loss: str) -> "Sample":
        """The same rows with another loss. The two share what does not depend on it."""
        other = replace(self, loss=loss)
        vars(other).update(_logs_and_signs=self._logs_and_signs, probes=self.probes)
        return other

    def take(self, rows: Integers) -> "Sample":
        weight = self.weight[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], weight=weight / weight.mean())

    @property
    def width(self) -> int:
        return int(self.X.shape[1])

    @property
    def family(self) -> Family:
        """The one that is nearest to its loss."""
        floor = self.summary.link_scale * self.summary.target_size
        return Family(2.0, floor) if self.loss == "relative" else SQUARED

    @property
    def scaled_y(self) -> Floats:
        return self.y / self.summary.target_size

    @property
    def logs(self) -> Floats:
        """The centred logs of |x|, shaped (columns, rows), and 0 where x is 0."""
        return self._logs_and_signs[0][:, : len(self)]

    @property
    def signs(self) -> Floats:
        """Shaped (columns, rows). Only a column with both signs has −1 among them."""
        return self._logs_and_signs[1][:, : len(self)]

    def products(self, exponents: Floats, odd: Booleans) -> Floats:
        """Each row of exponents as a product of the columns, shaped (products, rows)."""
        used = exponents.any(axis=0)
        values = np.exp(np.minimum(exponents[:, used] @ self.logs[used], _LARGEST_LOG))
        for j in np.flatnonzero(used & (self.summary.has_both_signs | self.summary.has_zero)):
            values[odd[:, j]] *= self.signs[j]
            values[exponents[:, j] != 0] *= self.signs[j] != 0
        return values

    @cached_property
    def padded_rows(self) -> PaddedRows:
        """For the compiled rules."""
        target, root_weight, link_scale = self.scaled_y, np.sqrt(self.weight), 0.0
        if self.loss == "relative":
            link_scale = float(self.summary.link_scale)
            # Box and Cox's scaling, by a geometric mean, makes the two losses' sums comparable.
            root_weight = root_weight * np.exp(np.log(np.hypot(target, link_scale)).mean())
            target = np.arcsinh(target / link_scale)
        target, root_weight = _padded_copy(np.array([target, root_weight]))
        root_weight[len(self) :] = 0
        logs, signs = self._logs_and_signs
        return PaddedRows(logs, signs, self.summary.has_zero, target, root_weight, link_scale)

    @cached_property
    def rounding_variance(self) -> float:
        """The mean squared residual of an exact fit."""
        rows = self.padded_rows
        sizes = rows.root_weight if self.loss == "relative" else rows.root_weight * rows.target
        return self.summary.rounding**2 * float(sizes @ sizes) / len(self) + TINY

    @cached_property
    def probes(self) -> "Sample":
        """Where to look for a pole: the extreme rows, some others, and points between rows."""
        random, X = np.random.default_rng(0), self.X
        others = random.integers(len(X), size=_RANDOM_PROBES)
        rows = np.concatenate([X.argmin(axis=0), X.argmax(axis=0), others])
        share = random.random((len(rows), 1))
        between = share * X[rows] + (1 - share) * X[random.permutation(rows)]
        # A switch has no values in between.
        points = np.vstack([X[rows], np.where(self.summary.has_two_sizes, between, X[rows])])
        ones = np.ones(len(points))
        return Sample(points, ones, ones, self.summary)

    @cached_property
    def _logs_and_signs(self) -> tuple[Floats, Floats]:
        """Each step works in place, since X may be large."""
        logs = _padded_copy(self.X.T)
        signs = np.sign(logs, out=padded(*logs.shape))
        np.abs(logs, out=logs)
        np.log(logs, out=logs, where=signs != 0)
        np.subtract(logs, self.summary.mean_log[:, None], out=logs, where=signs != 0)
        np.abs(signs, out=signs, where=self.summary.is_negative[:, None])
        return logs, signs


def evenly_spaced(rows: int, most: int) -> slice:
    """At most so many rows, from all through a table."""
    return slice(None, None, rows // most + 1)


def _padded_copy(lines: Floats) -> Floats:
    """In whole vectors, as the compiled rules take it, filled out with the last row."""
    copy, rows = padded(*lines.shape), lines.shape[1]
    copy[:, :rows], copy[:, rows:] = lines, lines[:, -1:]
    return copy
