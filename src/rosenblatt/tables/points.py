"""The few points that a fitted model of numbers keeps for its picture. They are never saved."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rosenblatt.formula import Formula
from rosenblatt.formula.terms import Floats

MOST_KEPT = 500


@dataclass(frozen=True, eq=False)
class Points:
    """Of up to 500 rows: the target, the formula's answer, and the value `along` one `column`.

    `column` is None if the formula uses no column of numbers. `medians` has one for each feature.
    """

    measured: Floats
    fitted: Floats
    column: int | None
    along: Floats
    medians: Floats

    @classmethod
    def of(cls, formula: Formula, X: Floats, y: Floats, numbers: int) -> Self:
        """Keep some of these rows. The first `numbers` columns of X are measurements."""
        rows = np.random.default_rng(0).permutation(len(y))[:MOST_KEPT]
        medians, X, y = np.quantile(X, 0.5, axis=0, method="lower"), X[rows], y[rows]
        fitted = formula.evaluate(X)
        columns = {j: X[:, j] for j in cls.used(formula) if j < numbers}
        j = most_telling(columns, fitted) if columns else None
        return cls(y, fitted, j, np.empty(0) if j is None else X[:, j].copy(), medians)

    @staticmethod
    def used(formula: Formula) -> list[int]:
        terms = (*formula.numerator, *formula.denominator, formula.outside)
        return sorted({int(factor.column) for term in terms for factor in term.factors})


def most_telling(columns: Mapping[int, Floats], fitted: Floats) -> int:
    """Pick the column that, cut into bands, explains most of the fitted values' ranks."""
    n, bands = len(fitted), min(max(len(fitted) // 4, 2), 10)
    ranks = _ranks(fitted) - _ranks(fitted).mean()

    def told(j: int) -> float:
        band = _ranks(columns[j]) * bands // n
        return float(np.sum(np.bincount(band, ranks) ** 2 / np.maximum(np.bincount(band), 1)))

    return max(columns, key=told)


def _ranks(values: Floats) -> NDArray[np.intp]:
    return np.sort(values).searchsorted(values)
