"""What an estimator has learnt: a function from features to scores, which needs only NumPy.

An estimator gives it as `function_`. Its fields have the names under which the estimator saves
them, so the command reads it from a model file without importing the estimator.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from rosenblatt.arrays import Floats, read_only
from rosenblatt.model.expression import Expression, Formula, WeightedSum


class Function(Protocol):
    def __call__(self, X: Any) -> Floats:
        """Shaped (rows, scores). Numbers and two classes have one score, and more have one each."""

    def expressions(self, names: Sequence[str]) -> tuple[Expression, ...]:
        """The same as a tree for each score, over features with these names."""


@dataclass(frozen=True, eq=False)
class Weights:
    """scores = X · weightsᵀ + intercept, for dense or sparse X."""

    weights: Any
    intercept: Any

    def __post_init__(self) -> None:
        dense = self.weights.toarray() if hasattr(self.weights, "toarray") else self.weights
        object.__setattr__(self, "weights", read_only(np.atleast_2d(dense).astype(float)))
        object.__setattr__(self, "intercept", read_only(np.array(self.intercept, float, ndmin=1)))

    def __call__(self, X: Any) -> Floats:
        return np.asarray(X @ self.weights.T + self.intercept)

    def expressions(self, names: Sequence[str]) -> tuple[Expression, ...]:
        pairs = zip(self.weights.tolist(), self.intercept.tolist(), strict=True)
        return tuple(WeightedSum(tuple(names), tuple(weights), b) for weights, b in pairs)


@dataclass(frozen=True, eq=False)
class OneFormula:
    formula: Formula

    def __call__(self, X: Any) -> Floats:
        return self.formula.evaluate(X)[:, None]

    def expressions(self, names: Sequence[str]) -> tuple[Expression, ...]:
        return (self.formula.renamed(names).expression,)
