"""How a target of numbers scatters about its mean μ.

    variance = φ · (|μ| + floor)^power

A power of 0 is least squares, 1 suits counts, 1.5 costs with zeros, and 2 errors that are relative.
A floor above 0 lets the others take zeros, blank readings and either sign. Whatever the power, the
deviance is least at the mean, so a fit under any family predicts means (Wedderburn, 1974).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf, log, pi
from typing import Self

import numpy as np

from rosenblatt.arrays import TINY, Floats, rms

LOSSES = {0.0: "squared", 1.0: "poisson", 1.5: "tweedie", 2.0: "relative"}
"""The name of each power's loss."""
POWERS = {loss: power for power, loss in LOSSES.items()}

_ROUNDING = 1e-13  # A smaller share of the target is no scatter.
_NEAR = 1e-4  # Within this ratio the deviance's terms cancel, and its series has more digits.
_NO_FLOOR = 1e-3  # Of the smallest size in the target. It only keeps a mean of 0 from dividing.
_FLOORS_TRIED = 8
_NEAR_ZERO = 0.1  # A share of the rows.
_BISECTIONS = np.exp(8 / 2.0 ** np.arange(26))  # They reach a ratio of 10⁷, to within 10⁻⁶.


@dataclass(frozen=True)
class Family:
    """
    >>> y, mean = np.array([1.0, 110.0]), np.array([2.0, 100.0])
    >>> Family().residuals(y, mean), Family(power=2).residuals(y, mean).round(2)
    (array([-1., 10.]), array([-0.62,  0.1 ]))
    """

    power: float = 0.0
    floor: float = 0.0

    @property
    def loss(self) -> str:
        return LOSSES[self.power]

    def deviation(self, mean: Floats) -> Floats:
        """The standard deviation at each mean, for φ = 1."""
        return (np.abs(mean) + self.floor) ** (self.power / 2)

    def deviations_of(self, y: Floats) -> Floats:
        """At the targets. A zero stands for all that rounds to it: a sixth of the first count."""
        return self.deviation(np.maximum(np.abs(y), _smallest(y) / 6))

    def residuals(self, y: Floats, mean: Floats) -> Floats:
        """The signed root of each row's deviance, 2 ∫ (y − t) / variance(t) dt from μ to y."""
        if not self.power:
            return y - mean
        with np.errstate(all="ignore"):
            size, expected = np.abs(y), np.abs(mean)
            root = self._root_deviance(size, expected)
            if (crosses := np.sign(y) * np.sign(mean) < 0).any():  # Integrate up to 0, and on.
                zero = np.zeros_like(size)
                parts = self._root_deviance(size, zero), self._root_deviance(zero, expected)
                rest = np.sqrt(2 * size * self._integral(expected))
                root = np.where(crosses, np.hypot(np.hypot(*parts), rest), root)
            return np.sign(y - mean) * root

    def targets(self, residuals: Floats, mean: Floats) -> Floats:
        """The y that has each of these residuals, by bisection on the log of its distance."""
        distance = residuals * self.deviation(mean)
        for step in _BISECTIONS if self.power else ():
            is_short = np.abs(self.residuals(mean + distance, mean)) < np.abs(residuals)
            distance = distance * np.where(is_short, step, 1 / step)
        return mean + distance

    def log_likelihood(self, y: Floats, mean: Floats, weight: Floats | None = None) -> float:
        """Nelder and Pregibon's extended quasi-likelihood, at the likeliest φ.

        It compares fits to the same rows, also under different families. A row of twice the
        `weight` has half the variance, and only the weights' ratios matter.
        """
        weight = np.ones(len(y)) if weight is None else weight / weight.mean()
        deviations = self.deviations_of(y)
        with np.errstate(all="ignore"):
            noise = rms(self.residuals(y, mean), weight)
        if not noise < inf:
            return -inf
        noise = max(noise, _ROUNDING * rms(y / deviations), TINY)
        sizes = np.log(noise * deviations / np.sqrt(weight)).sum()
        return float(-sizes - len(y) * (log(2 * pi) + 1) / 2)

    @classmethod
    def likeliest(
        cls, y: Floats, mean: Floats, weight: Floats | None = None,
        powers: Sequence[float] = tuple(LOSSES),
    ) -> tuple[Self, float]:  # fmt: skip
        """The family that best accounts for the scatter about these means, and its evidence.

        That is its log-likelihood, less ½ ln n for a power and as much for a floor (Schwarz, 1978).
        """
        price = log(len(y)) / 2
        evidence = {
            family: family.log_likelihood(y, mean, weight) - numbers * price
            for family, numbers in cls._choices(y, powers)
        }
        best = max(evidence, key=evidence.__getitem__)
        return best, evidence[best]

    @classmethod
    def before_fitting(cls, y: Floats, loss: str) -> Self:
        """A first guess at the floor, which keeps the rows that are nearest to 0 from ruling."""
        if not (power := POWERS[loss]):
            return cls()
        return cls(power, float(np.quantile(np.abs(y[y != 0]), _NEAR_ZERO)) if y.any() else 1.0)

    @classmethod
    def _choices(cls, y: Floats, powers: Sequence[float]) -> Iterator[tuple[Self, int]]:
        """Each with the numbers that it fits. A floor above most rows would be least squares."""
        smallest = _smallest(y)
        usual = float(np.median(np.abs(y[y != 0]))) if y.any() else smallest
        for power in powers:
            if not power:
                yield cls(), 0
                continue
            yield cls(power, _NO_FLOOR * smallest), 1
            for floor in np.geomspace(smallest / 2, usual, _FLOORS_TRIED).tolist():
                yield cls(power, floor), 2

    def _root_deviance(self, size: Floats, expected: Floats) -> Floats:
        """For a target and a mean of one sign, it is Tweedie's deviance of both plus the floor."""
        p, centre = self.power, expected + self.floor
        excess, ratio = (size - expected) / centre, (size + self.floor) / centre
        if p == 1:
            half = ratio * np.log(np.maximum(ratio, TINY)) - excess
        elif p == 2:
            half = excess - np.log(ratio)
        else:
            half = ((ratio ** (2 - p) - 1) / (2 - p) - excess) / (1 - p)
        series = np.abs(excess) * (1 - p * excess / 6)
        return centre ** (1 - p / 2) * np.where(np.abs(excess) < _NEAR, series, np.sqrt(2 * half))

    def _integral(self, size: Floats) -> Floats:
        """∫ dt / variance(t) from 0 to each size."""
        p, floor = self.power, np.float64(self.floor)
        if p == 1:
            return np.log1p(size / floor)
        return ((size + floor) ** (1 - p) - floor ** (1 - p)) / (1 - p)


SQUARED = Family()
"""Least squares."""


def _smallest(y: Floats) -> float:
    return float(np.abs(y[y != 0]).min()) if y.any() else 1.0
