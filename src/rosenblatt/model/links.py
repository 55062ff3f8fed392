"""From a classifier's scores to probabilities, and from those to answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from numbers import Real
from typing import Any, Self

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.wording import listed, quoted


class Link(Enum):
    """How the scores become an answer."""

    IDENTITY = "identity"
    """The one score is the prediction."""
    LOGISTIC = "logistic"
    """The one score is the log-odds of the second class, which wins if the score is above 0."""
    SOFTMAX = "softmax"
    """Each class has a score. The highest wins, and the first of equals."""
    HIGHEST = "highest"
    """The class is chosen as by the two links above, but there are no probabilities."""


def link_of(estimator: Any) -> Link:
    if not hasattr(estimator, "classes_"):
        return Link.IDENTITY
    if not hasattr(estimator, "predict_proba"):
        return Link.HIGHEST
    return Link.LOGISTIC if len(estimator.classes_) == 2 else Link.SOFTMAX


def probabilities(scores: Floats) -> Floats:
    """The softmax of each row. A single column of scores stands for two classes, as (0, s)."""
    S = by_class(scores)
    P = S - S.max(0)
    np.exp(P, out=P)
    P *= 1 / P.sum(0)
    return P.T


def by_class(scores: Floats) -> Floats:
    """Shape (classes, rows): NumPy sums down long columns much faster than along short rows."""
    if scores.shape[1] == 1:
        return np.vstack([np.zeros(len(scores)), scores.T])
    return np.ascontiguousarray(scores.T, np.float64)


@dataclass(frozen=True)
class Threshold:
    """Answer with one class wherever it is likely enough, even if another is likelier."""

    positive: int
    """A place among the classes."""
    probability: float

    @classmethod
    def of(cls, probability: Any, label: Any, classes: Sequence[Any]) -> Self:
        """The label may be one of the classes, or that class as it is printed."""
        if not (isinstance(probability, Real) and 0 <= float(probability) <= 1):
            raise ValueError(f"The threshold is a probability from 0 to 1, not {probability!r}.")
        for k, own in enumerate(classes):
            if label == own or str(label) == str(own):
                return cls(k, float(probability))
        raise ValueError(
            f"There is no class {quoted(str(label))}. The classes are {listed(classes, 12)}."
        )

    def answers(self, chances: Floats) -> Integers:
        """Below the threshold, the likeliest of the other classes."""
        of_others = chances.copy()
        of_others[:, self.positive] = -np.inf
        is_likely_enough = chances[:, self.positive] >= self.probability
        return np.where(is_likely_enough, self.positive, of_others.argmax(axis=1))
