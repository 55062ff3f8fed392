"""What an estimator has learnt: a function from features to scores, which needs only NumPy.

An estimator gives it as `function_`. Its fields have the names under which the estimator saves
them, so the command reads it from a model file without importing the estimator.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from rosenblatt.arrays import TINY, Floats, ReadOnlyArrays
from rosenblatt.model.expression import Expression, Formula, WeightedSum


class Function(Protocol):
    def __call__(self, X: Any) -> Floats:
        """Shaped (rows, scores). Numbers and two classes have one score, and more have one each."""

    def expressions(self, names: Sequence[str]) -> tuple[Expression, ...]:
        """The same as a tree for each score, over features with these names."""


@dataclass(frozen=True, eq=False)
class Weights(ReadOnlyArrays):
    """scores = X · weightsᵀ + intercept, for dense or sparse X."""

    weights: Any
    intercept: Any

    def __post_init__(self) -> None:
        dense = self.weights.toarray() if hasattr(self.weights, "toarray") else self.weights
        object.__setattr__(self, "weights", np.atleast_2d(dense).astype(float))
        object.__setattr__(self, "intercept", np.array(self.intercept, float, ndmin=1))
        super().__post_init__()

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


@dataclass(frozen=True, eq=False)
class Trees:
    """For an estimator that gives only its `expressions`."""

    formulas: tuple[Formula, ...]

    def __call__(self, X: Any) -> Floats:
        X = X.toarray() if hasattr(X, "toarray") else X
        return np.column_stack([formula.evaluate(X) for formula in self.formulas])

    def expressions(self, names: Sequence[str]) -> tuple[Expression, ...]:
        return tuple(formula.renamed(names).expression for formula in self.formulas)


@dataclass(frozen=True, eq=False)
class Unreadable:
    """For an estimator with no readable form, which has to answer for itself."""

    estimator: Any

    def __call__(self, X: Any) -> Floats:
        if not hasattr(self.estimator, "classes_"):
            return np.asarray(self.estimator.predict(X))[:, None]
        if hasattr(self.estimator, "predict_proba"):
            scores = np.log(self.estimator.predict_proba(X) + TINY)
        else:
            scores = 1.0 * (self.estimator.predict(X)[:, None] == self.estimator.classes_)
        return np.diff(scores) if scores.shape[1] == 2 else scores

    def expressions(self, names: Sequence[str]) -> tuple[Expression, ...]:
        return ()


def column_names(given: Iterable[str] | None, width: int) -> tuple[str, ...]:
    """Columns without names are called x0, x1, …"""
    return tuple(f"x{j}" for j in range(width)) if given is None else tuple(map(str, given))


def function_of(estimator: Any, names: Sequence[str]) -> Function:
    if hasattr(type(estimator), "function_") or "function_" in vars(estimator):
        return estimator.function_
    if trees := estimator.expressions(names):
        return Trees(tuple(Formula(tuple(names), tree) for tree in trees))
    return Unreadable(estimator)
