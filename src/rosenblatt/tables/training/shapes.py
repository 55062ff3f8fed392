"""Fit a formula whose shape is settled: the user's own, or one that a search found."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import log
from typing import Self

import numpy as np

from rosenblatt.arrays import TINY, Booleans, Floats, rms
from rosenblatt.formulas.given import FormulaRegressor
from rosenblatt.model.expression import Expression
from rosenblatt.model.expression.walking import parameters_of
from rosenblatt.reading import Dataset, Rows
from rosenblatt.tables.training.fits import Fit, Trial, complete_in, required_columns
from rosenblatt.tables.training.split import Split
from rosenblatt.tables.weighing import bars_or_weights

_EXACT = 1e-12  # Errors under this share of the target's size are all as good as none.


@dataclass(frozen=True)
class Measurements:
    """Rows as features with these `names`, and how their errors count."""

    X: Floats
    y: Floats
    sigma: Floats | None
    weight: Floats | None
    names: tuple[str, ...]
    loss: str

    @classmethod
    def of(cls, fit: Fit, rows: Rows, loss: str) -> Self:
        X, names = fit.plain_features(rows), fit.encoder.names()
        return cls(X, rows.target, *bars_or_weights(rows), names, loss)

    def where(self, chosen: Booleans) -> Self:
        sigma = None if self.sigma is None else self.sigma[chosen]
        weight = None if self.weight is None else self.weight[chosen]
        return replace(self, X=self.X[chosen], y=self.y[chosen], sigma=sigma, weight=weight)

    def fit(self, shape: Expression, start: Mapping[str, float] | None = None) -> FormulaRegressor:
        """From a `start` it only descends. Without one it looks for the global minimum."""
        estimator = FormulaRegressor(shape, start).set_params(loss=self.loss)
        return estimator.fit(self.X, self.y, self.weight, self.sigma, names=self.names)


def values_of(estimator: FormulaRegressor) -> dict[str, float]:
    return {name: float(one.value) for name, one in estimator.parameters_.items()}


def with_refitted_folds(trial: Trial, shape: Expression, data: Dataset, split: Split) -> Trial:
    """Each fold keeps the shape and the features, and descends from the final fit's values."""
    final = trial.final
    # As in the shape, a parameter gives way to a column of its name.
    found = final.estimator.uncertainty_.renamed(final.encoder.names())
    start, loss = parameters_of(found.formula.expression), final.estimator.loss_

    def refitted(fold: int) -> Fit:
        rows = split.training(data, fold).sample(split.seed)
        rows = rows.where(complete_in(rows, required_columns(rows)))
        try:
            estimator = Measurements.of(final, rows, loss).fit(shape, start) if start else None
        except ValueError:  # The fold has too few rows for it, so the mean answers.
            return replace(final, estimator=None)
        return replace(final, estimator=estimator or final.estimator)

    return replace(trial, folds=tuple(map(refitted, range(split.folds))))


def aicc(rows: Rows, fitted: Floats, numbers: int, *, relative: bool) -> float | None:
    """Akaike's criterion, corrected for few rows, with the size of the noise as one more number.

    So error bars that are all too long or too short by one factor give the same ranking.
    """
    n, k = len(rows), numbers + 1
    if n <= k + 1:
        return None
    scale = np.ones(n) if rows.sigma is None else rows.sigma
    if relative:
        scale = np.maximum(np.abs(fitted), TINY)
    noise = rms((fitted - rows.target) / scale, rows.weight)
    noise = max(noise, _EXACT * rms(rows.target / scale), TINY)
    return 2 * n * log(noise) + 2 * float(np.log(scale).sum()) + 2 * k * n / (n - k - 1)
