"""The square network for tables: y = b + w·x + Σ vₖ (wₖ·x)²."""

import numpy as np

from rosenblatt.rules.quadratic_polynomial import Polynomial
from rosenblatt.rules.quadratic_ridge import Ridge
from rosenblatt.rules.quadratic_sample import Fit, Floats, distinct_rows, standardise


def fit_quadratic(X: Floats, y: Floats, weight: Floats, key: int) -> tuple[Polynomial, Floats, int]:
    """The polynomial, each column's standard deviation, and the number of steps taken."""
    rows, weight = distinct_rows(X, y, weight)
    sample, scale, gram = standardise(X, y, rows, weight)
    deviation = np.zeros(X.shape[1])
    deviation[scale.columns] = scale.spread * np.sqrt(gram.diagonal()[1:] / len(rows))
    fit = Fit.linear(np.zeros(len(gram)), 0.0)
    if len(scale.columns) and sample.t.any():
        fit = Ridge(sample, gram).quadratic()
    return Polynomial.of_fit(fit, scale, X.shape[1]), deviation, fit.steps
