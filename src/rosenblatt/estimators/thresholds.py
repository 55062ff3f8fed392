"""Answer with one class wherever it is likely enough, even if another is likelier."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.wording import listed, quoted


@dataclass(frozen=True)
class Threshold:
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
