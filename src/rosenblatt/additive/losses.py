"""What the weights minimise: each loss is the negative log-likelihood of a row's target."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import log
from typing import Self, TypeAlias

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.model.family import Family

CANONICAL = {"identity": Family(0.0), "log": Family(1.0)}
"""For each link, the family under which the loss's slope is the residual."""

_FAR = 300.0  # A score whose exponential is still finite, with room for sums.
NEGLIGIBLE = 1e-9
"""In standard units, such as log-odds. It keeps a share, a curvature or a variance above 0."""


@dataclass(frozen=True, eq=False)
class Deviance:
    """For numbers: half a family's deviance.

    y is in standard units, in which a score of 0 gives its mean. In the target's own units, the
    score is origin + unit · score.
    """

    y: Floats
    weight: Floats
    link: str
    family: Family
    origin: float
    unit: float

    @classmethod
    def of(cls, y: Floats, weight: Floats, link: str) -> Self:
        size = np.abs(y).max() or 1.0  # So that no sum overflows.
        y = y / size
        mean = float(np.average(y, weights=weight))
        if link == "log":
            return cls(y / mean, weight, link, CANONICAL[link], log(mean * size), 1.0)
        spread = float(np.sqrt(np.average((y - mean) ** 2, weights=weight)))
        standard = (y - mean) / spread if np.ptp(y) else 0 * y
        return cls(standard, weight, link, CANONICAL[link], mean * size, spread * size)

    @property
    def is_quadratic(self) -> bool:
        """Whether a Newton step is exact."""
        return self.link == "identity" and not self.family.power

    def start(self) -> Floats:
        return np.zeros(1)

    def derivatives(self, score: Floats) -> tuple[Floats, Floats]:
        """Each row's downhill slope and expected curvature, by the score."""
        means = self._means(score)
        if self.family == CANONICAL[self.link]:
            return self.y - means, means if self.link == "log" else np.ones(len(means))
        growth = means if self.link == "log" else 1.0
        gain = growth / self.family.deviation(means) ** 2
        return gain * (self.y - means), gain * growth

    def total(self, score: Floats) -> float:
        return float(self.weight @ self.family.residuals(self.y, self._means(score)) ** 2 / 2)

    def _means(self, score: Floats) -> Floats:
        return _exp(score) if self.link == "log" else score


@dataclass(frozen=True, eq=False)
class Logistic:
    """For one class, where y is 1, against others whose exp(score) add up to `rivals`."""

    y: Floats
    weight: Floats
    rivals: Floats | float = 1.0
    is_quadratic = False

    def start(self) -> Floats:
        share = np.clip(np.average(self.y, weights=self.weight), NEGLIGIBLE, 1 - NEGLIGIBLE)
        return np.log([share / (1 - share)])

    def derivatives(self, score: Floats) -> tuple[Floats, Floats]:
        own = _exp(score)
        chance = own / (own + self.rivals)
        return self.y - chance, chance * (1 - chance)

    def total(self, score: Floats) -> float:
        score = np.clip(score, -_FAR, _FAR)
        return float(self.weight @ (np.log(np.exp(score) + self.rivals) - self.y * score))


@dataclass(frozen=True, eq=False)
class Softmax:
    """For three or more classes, each with a score. `label` counts from 0."""

    label: Integers
    weight: Floats
    classes: int

    def start(self) -> Floats:
        totals = np.bincount(self.label, self.weight, self.classes)
        return np.log(np.maximum(totals / totals.sum(), NEGLIGIBLE))


ScoreLoss: TypeAlias = Deviance | Logistic
Loss: TypeAlias = ScoreLoss | Softmax


def for_each_score(loss: Loss, scores: Floats) -> Iterator[ScoreLoss]:
    """The loss by one line of `scores`, which the caller may change before it takes the next."""
    if not isinstance(loss, Softmax):
        yield loss
        return
    total = _exp(scores).sum(axis=0)
    for k, score in enumerate(scores):
        rivals = np.maximum(total - _exp(score), NEGLIGIBLE * total)
        yield Logistic((loss.label == k).astype(float), loss.weight, rivals)
        total = rivals + _exp(score)


def _exp(scores: Floats) -> Floats:
    return np.exp(np.clip(scores, -_FAR, _FAR))
