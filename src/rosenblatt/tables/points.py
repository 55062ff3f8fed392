"""The few points that a fitted model of numbers keeps for its picture. They are never saved."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from rosenblatt.expression import Formula
from rosenblatt.expression.cells import Floats

MOST_KEPT = 500


@dataclass(frozen=True, eq=False)
class Points:
    """Of up to 500 rows: the target, the formula's answer, and the value `along` one `column`.

    `column` is None if there is no column of numbers to draw. `typical` is a row of features:
    the numbers' medians, and each category's commonest value.
    """

    measured: Floats
    fitted: Floats
    column: int | None
    along: Floats
    typical: Floats

    @classmethod
    def of(
        cls,
        formula: Formula,
        categories: Iterable[tuple[slice, Floats]],
        X: Floats,
        y: Floats,
        column: int | None,
    ) -> Self:
        """Keep some of these rows. `categories` has each one's features and their shares."""
        rows = np.random.default_rng(0).permutation(len(y))[:MOST_KEPT]
        typical = np.quantile(X, 0.5, axis=0, method="lower")
        for place, shares in categories:
            typical[place] = np.arange(len(shares)) == shares.argmax()
        X, y = X[rows], y[rows]
        along = np.empty(0) if column is None else X[:, column].copy()
        return cls(y, formula.evaluate(X), column, along, typical)
