"""Rows as product units see them: the logs and signs of the columns, and one kind of error."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.rules.product import Measured, room

_PROBES = 256
# The target's fourth power in units, and its square in knees, must not overflow.
_LARGEST_IN_UNITS, _LARGEST_IN_KNEES = 1e70, 1e145


@dataclass(frozen=True, eq=False)
class Scale:
    """What all the rows show about each column, and the units in which the search works."""

    centre: Floats  # The mean of log |x|.
    mixed: Integers  # Whether it takes both signs.
    negative: Integers  # Whether it has no value above zero.
    has_zero: Integers
    two_sizes: Integers  # Whether |x| takes two values besides 0, so that an exponent has meaning.
    unit: float  # Of the target.
    knee: float  # Relative errors turn absolute below this size.
    rounding: float  # Errors this small beside the target are only rounding.

    @classmethod
    def of(cls, X: Floats, y: Floats, rounding: float = 1e-12) -> "Scale":
        low, high, centre, two_sizes = X.min(0), X.max(0), [], []
        for x in X.T:
            size = np.abs(x[x != 0])
            centre.append(np.log(size[:: len(size) // 1000 + 1]).mean())
            two_sizes.append(size.min() < size.max())
        size = np.abs(y[y != 0])
        unit = float(max(np.median(size), size.max() / _LARGEST_IN_UNITS))
        one_sign = y.min() > 0 or y.max() < 0
        small = 1e-3 * size.min() if one_sign else np.quantile(size, 0.1)
        knee = max(small / unit, size.max() / unit / _LARGEST_IN_KNEES)
        mixed, has_zero = (low < 0) & (high > 0), (X == 0).any(0)
        return cls(
            np.array(centre), mixed, high <= 0, has_zero, np.array(two_sizes), unit, knee, rounding
        )


@dataclass(frozen=True, eq=False)
class Sample:
    """X and y as given, and `weight` with a mean of 1."""

    X: Floats
    y: Floats
    weight: Floats
    scale: Scale
    loss: str = "squared"

    def __len__(self) -> int:
        return len(self.y)

    def under(self, loss: str) -> "Sample":
        """The same rows with another loss. The two share what does not depend on it."""
        other = replace(self, loss=loss)
        vars(other).update(_padded=self._padded, probes=self.probes)
        return other

    def take(self, rows: Any) -> "Sample":
        weight = self.weight[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], weight=weight / weight.mean())

    @property
    def columns(self) -> tuple[Floats, Floats]:
        """The centred logs and the signs, shaped (columns, rows). Only mixed signs can be −1."""
        logs, signs = self._padded
        return logs[:, : len(self)], signs[:, : len(self)]

    @cached_property
    def _padded(self) -> tuple[Floats, Floats]:
        logs = _filled(self.X.T, self.X[-1:].T)
        signs = np.sign(logs, out=room(*logs.shape))
        np.abs(logs, out=logs)
        np.log(logs, out=logs, where=signs != 0)
        np.subtract(logs, self.scale.centre[:, None], out=logs, where=signs != 0)
        np.abs(signs, out=signs, where=self.scale.negative[:, None])
        return logs, signs

    def products(self, exponents: Floats, odd: Integers) -> Floats:
        """Each row of exponents as a product of the columns, shaped (products, rows)."""
        (logs, signs), used = self.columns, exponents.any(0)
        values = np.exp(np.minimum(exponents[:, used] @ logs[used], 150))
        for j in np.flatnonzero(used & (self.scale.mixed | self.scale.has_zero)):
            values[odd[:, j]] *= signs[j]
            values[exponents[:, j] != 0] *= signs[j] != 0
        return values

    @cached_property
    def data(self) -> Measured:
        """For the compiled rules. Box and Cox's scaling makes the two losses' sums comparable."""
        target, root_weight, knee = self.y / self.scale.unit, np.sqrt(self.weight), 0.0
        if self.loss == "relative":
            knee = float(self.scale.knee)
            root_weight = root_weight * np.exp(np.log(np.hypot(target, knee)).mean())
            target = np.arcsinh(target / knee)
        target, root_weight = _filled(np.array([target, root_weight]), [[target[-1]], [0]])
        return Measured(*self._padded, self.scale.has_zero, target, root_weight, knee)

    @cached_property
    def floor(self) -> float:
        """The mean squared residual of an exact fit."""
        size = self.data.root_weight * (1 if self.data.knee else self.data.target)
        return self.scale.rounding**2 * float(size @ size) / len(self) + 1e-300

    @cached_property
    def probes(self) -> "Sample":
        """Where to look for a pole: the extreme rows, some others, and points between rows."""
        random, X = np.random.default_rng(0), self.X
        rows = np.concatenate([X.argmin(0), X.argmax(0), random.integers(len(X), size=_PROBES)])
        share = random.random((len(rows), 1))
        between = share * X[rows] + (1 - share) * X[random.permutation(rows)]
        points = np.vstack([X[rows], np.where(self.scale.two_sizes, between, X[rows])])
        ones = np.ones(len(points))
        return Sample(points, ones, ones, self.scale)


def _filled(lines: Floats, filler: Any) -> Floats:
    """A copy in whole vectors, as the compiled rules take it."""
    filled, rows = room(*lines.shape), lines.shape[1]
    filled[:, :rows], filled[:, rows:] = lines, filler
    return filled
