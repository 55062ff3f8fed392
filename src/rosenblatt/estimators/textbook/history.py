"""What a perceptron's training did, and why it stopped."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rosenblatt.estimators.saving import Saved


class StopReason(StrEnum):
    """Why `Perceptron.fit` stopped. Only the first means that every row is classified right."""

    SEPARATED = "separated"
    STALLED = "stalled"
    MAX_ITER = "max_iter"

    @property
    def sentence(self) -> str:
        return {
            "separated": "It separated the classes.",
            "stalled": "It did not separate the classes: more passes had stopped helping.",
            "max_iter": "It did not separate the classes in the passes allowed.",
        }[self]


@dataclass(frozen=True, eq=False)
class History:
    """The course of the last `fit`, `partial_fit` or `learn_one`.

    Attributes
    ----------
    mistakes : (epochs,)
        Updates made in each epoch, summed over the rules when there are many classes.
    rows : (updates,) or None
        The row that caused each update. This and `weights` need `record_weights=True`.
    weights : (updates, rules, columns + 1) or None
        The weights after each update, with the intercept last.
    """

    mistakes: NDArray[np.int64]
    rows: NDArray[np.int64] | None = None
    weights: NDArray[np.float64] | None = None

    def to_saved(self) -> dict[str, Any]:
        return {"mistakes": self.mistakes, "rows": self.rows, "weights": self.weights}

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        return cls(saved["mistakes"], saved["rows"], saved["weights"])
