"""What the weights minimise: each loss is the negative log-likelihood of a row's target."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from rosenblatt.arrays import Floats, Integers

_FAR = 300.0  # A score whose exponential is still finite, with room for sums.
_LEAST_SHARE = 1e-12


@dataclass(frozen=True, eq=False)
class Squared:
    """For numbers whose terms add up. y has a mean of 0 and a variance of 1."""

    y: Floats
    weight: Floats

    def start(self) -> Floats:
        return np.zeros(1)

    def means(self, score: Floats) -> Floats:
        return score

    def variances(self, means: Floats) -> Floats:
        return np.ones(len(means))

    def total(self, score: Floats) -> float:
        return float(self.weight @ (self.y - score) ** 2 / 2)


@dataclass(frozen=True, eq=False)
class Poisson:
    """For amounts whose terms multiply, and whose noise grows with them. y has a mean of 1."""

    y: Floats
    weight: Floats

    def start(self) -> Floats:
        return np.zeros(1)

    def means(self, score: Floats) -> Floats:
        return np.exp(np.clip(score, -_FAR, _FAR))

    def variances(self, means: Floats) -> Floats:
        return means

    def total(self, score: Floats) -> float:
        return float(self.weight @ (self.means(score) - self.y * score))


@dataclass(frozen=True, eq=False)
class Logistic:
    """For one class, where y is 1, against others whose exp(score) add up to `rivals`."""

    y: Floats
    weight: Floats
    rivals: Floats | float = 1.0

    def start(self) -> Floats:
        share = np.clip(np.average(self.y, weights=self.weight), _LEAST_SHARE, 1 - _LEAST_SHARE)
        return np.log([share / (1 - share)])

    def means(self, score: Floats) -> Floats:
        own = _exp(score)
        return own / (own + self.rivals)

    def variances(self, means: Floats) -> Floats:
        return means * (1 - means)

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
        return np.log(np.maximum(totals / totals.sum(), _LEAST_SHARE))


ScoreLoss: TypeAlias = Squared | Poisson | Logistic
Loss: TypeAlias = ScoreLoss | Softmax


def for_each_score(loss: Loss, scores: Floats) -> Iterator[ScoreLoss]:
    """The loss by one line of `scores`, which the caller may change before it takes the next."""
    if not isinstance(loss, Softmax):
        yield loss
        return
    total = _exp(scores).sum(axis=0)
    for k, score in enumerate(scores):
        rivals = np.maximum(total - _exp(score), _LEAST_SHARE * total)
        yield Logistic((loss.label == k).astype(float), loss.weight, rivals)
        total = rivals + _exp(score)


def _exp(scores: Floats) -> Floats:
    return np.exp(np.clip(scores, -_FAR, _FAR))
