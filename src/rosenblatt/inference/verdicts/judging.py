"""Judge a `Formula`: choose the rows, and work out the slopes that `verdict.judge` takes."""

from collections.abc import Sequence
from functools import partial
from math import ceil
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.arrays import Floats, Integers
from rosenblatt.inference.verdicts.exactness import ARITHMETIC, is_close
from rosenblatt.inference.verdicts.numbers import fitted_numbers, slopes_of
from rosenblatt.inference.verdicts.verdict import Reason, Rival, judge, with_error_bars
from rosenblatt.model.expression import Formula
from rosenblatt.model.expression.centring import about_zero, has_centres
from rosenblatt.model.family import SQUARED, Family

_ENOUGH_ROWS = 1000  # They show a miss far smaller than the noise.
# Beyond these, a formula is judged on a few columns, by the count of its numbers.
_MOST_SLOPES, _MOST_COLUMNS = 250, 1000


def judge_formula(
    formula: Formula, X: Any, y: Floats, fitted: Floats, *, weight: Floats | None = None,
    family: Family = SQUARED, rivals: Sequence[Rival] = (), categories: Sequence[Integers] = (),
    sigma: Floats | None = None,
) -> Reason:  # fmt: skip
    """Judge a formula by its `fitted` values on the rows that it was fitted to, however many.

    X may be sparse. If the formula has parameters, they are its only fitted numbers.
    """
    if sigma is not None:
        weight = (sigma.min() / sigma) ** 2
        reason = judge_formula(
            formula,
            X,
            y,
            fitted,
            weight=weight / weight.mean(),
            rivals=rivals,
            categories=categories,
        )
        chi_squared = float(np.sum(((y - fitted) / sigma) ** 2))
        return with_error_bars(reason, chi_squared, len(y) - fitted_numbers(formula))
    rows = telling_rows(y, fitted)
    share = len(rows) / len(y)
    X, y, fitted = X[rows], y[rows], fitted[rows]
    judged = partial(
        judge, y=y, fitted=fitted, weight=None if weight is None else weight[rows],
        family=family, categories=[values[rows] for values in categories],
        rivals=[Rival(rival.fitted[rows], ceil(share * rival.numbers)) for rival in rivals],
    )  # fmt: skip
    used_first = formula.used + sorted(set(range(X.shape[1])) - set(formula.used))

    if (numbers := fitted_numbers(formula)) > _MOST_SLOPES or X.shape[1] > _MOST_COLUMNS:
        # The fitted values tell apart the rows that differ only in the other columns.
        X = np.column_stack([fitted, _dense(X[:, used_first[:_MOST_SLOPES]])])
        rounding = np.full(len(y), ARITHMETIC * np.median(np.abs(y)))
        return judged(X, slopes=ceil(share * numbers), rounding=rounding)

    def by_slopes(form: Formula) -> Reason:
        dense = _dense(X)
        with np.errstate(all="ignore"):
            slopes, choices, rounding = slopes_of(form, dense)
        return judged(dense[:, used_first], slopes=slopes, choices=choices, rounding=rounding)

    reason = by_slopes(formula)
    if reason is Reason.MATCHED or not (is_close(y, fitted) and has_centres(formula.expression)):
        return reason
    # The target may have been computed about zero, where terms cancel and rounding is larger.
    return Reason.MATCHED if by_slopes(about_zero(formula)) is Reason.MATCHED else reason


def telling_rows(y: Floats, fitted: Floats) -> Integers:
    """A sample from all through a table, with the rows of the largest error and relative error."""
    if len(y) <= _ENOUGH_ROWS:
        return np.arange(len(y))
    errors = np.abs(y - fitted)
    with np.errstate(all="ignore"):
        worst = [errors.argmax(), np.where(y != 0, errors / np.abs(y), 0).argmax()]
    return np.union1d(np.random.default_rng(0).choice(len(y), _ENOUGH_ROWS, replace=False), worst)


def _dense(X: Any) -> Floats:
    return np.asarray(X.toarray() if sparse.issparse(X) else X, np.float64)
