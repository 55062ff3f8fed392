"""Judge a `Formula`: choose the rows, and work out the slopes that `verdict.judge` takes."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.formula.formula import Formula
from rosenblatt.formula.terms import Floats, Term, total
from rosenblatt.formula.text import as_fraction
from rosenblatt.rules.rows import Integers
from rosenblatt.search.verdicts.exactness import ARITHMETIC
from rosenblatt.search.verdicts.rounding import fine_rounding
from rosenblatt.search.verdicts.verdict import Reason, Rival, judge

_ENOUGH_ROWS = 1000
# Beyond these, a formula is judged on a few columns, by the count of its numbers.
_MOST_SLOPES, _MOST_COLUMNS = 250, 1000


def judge_formula(
    formula: Formula, X: Any, y: Floats, fitted: Floats, *, weight: Floats | None = None,
    relative: bool = False, rivals: Sequence[Rival] = (), categories: Sequence[Integers] = (),
) -> Reason:  # fmt: skip
    """Judge a formula by its `fitted` values on the rows that it was fitted to, however many.

    X may be sparse.
    """
    rows, used = _telling_rows(y, fitted), formula.used
    used_first = used + sorted(set(range(X.shape[1])) - set(used))
    X, share = X[rows], len(rows) / len(y)
    slopes: Floats | int
    if (numbers := fitted_numbers(formula)) > _MOST_SLOPES or X.shape[1] > _MOST_COLUMNS:
        # The fitted values tell apart the rows that differ only in the other columns.
        X = np.column_stack([fitted[rows], _dense(X[:, used_first[:_MOST_SLOPES]])])
        slopes, choices = ceil(share * numbers), None
        rounding = np.full(len(rows), ARITHMETIC * np.median(np.abs(y)))
    else:
        X = _dense(X)
        with np.errstate(all="ignore"):
            slopes, choices, rounding = linearised(formula, X)
        X = X[:, used_first]
    return judge(
        X, y[rows], fitted[rows], slopes, weight=None if weight is None else weight[rows],
        relative=relative, rounding=rounding, choices=choices,
        rivals=[Rival(rival.fitted[rows], ceil(share * rival.numbers)) for rival in rivals],
        categories=[values[rows] for values in categories],
    )  # fmt: skip


def _telling_rows(y: Floats, fitted: Floats) -> Integers:
    """A sample from all through a table, with the rows of the largest error and relative error."""
    if len(y) <= _ENOUGH_ROWS:
        return np.arange(len(y))
    errors = np.abs(y - fitted)
    with np.errstate(all="ignore"):
        worst = [errors.argmax(), np.where(y != 0, errors / np.abs(y), 0).argmax()]
    return np.union1d(np.random.default_rng(0).choice(len(y), _ENOUGH_ROWS, replace=False), worst)


def _dense(X: Any) -> Floats:
    return np.asarray(X.toarray() if sparse.issparse(X) else X, np.float64)


def fitted_numbers(formula: Formula) -> int:
    """Count the coefficients and the exponents that are no simple fraction."""
    free = sum(as_fraction(exponent) is None for _, exponent in _exponents(formula))
    # A ratio's scale is counted once.
    return len(formula.numerator) + len(formula.denominator) - bool(formula.denominator) + free


def searched_numbers(formula: Formula) -> int:
    """Count the simple exponents too, since a search picks them to suit the rows."""
    simple = sum(as_fraction(exponent) is not None for _, exponent in _exponents(formula))
    return fitted_numbers(formula) + simple


def linearised(formula: Formula, X: Floats) -> tuple[Floats, Floats, Floats]:
    """The `slopes`, `choices` and `rounding` of a formula, as `judge` takes them.

    An exponent counts once, however many terms share it.
    """
    by_term = _by_term(formula, X)
    by_exponent = {key: np.zeros(len(X)) for key in _exponents(formula)}
    by_log = {j: np.zeros(len(X)) for j in formula.used}
    logs = {j: np.log(np.abs(X[:, j])) for j in formula.used}
    for term, slope in by_term:
        for factor in term.factors:
            by_exponent[factor.column, factor.exponent] += slope * logs[factor.column]
            by_log[factor.column] += slope * factor.exponent

    # Neither F's coefficient nor, in a ratio, N's first one can do what the others cannot.
    slopes = [slope for _, slope in by_term[2 if formula.denominator else 1 :]]
    choices = []
    for (_, exponent), slope in by_exponent.items():
        if as_fraction(exponent) is None:
            slopes.append(slope)
        elif exponent != 1 or formula.denominator or formula.power == 2:  # A line needs no choice.
            choices.append(slope)
    moved = [np.abs(by_log[j] * fine_rounding(X[:, j]) / X[:, j]) for j in formula.used]
    return _columns(slopes, len(X)), _columns(choices, len(X)), _columns(moved, len(X)).sum(axis=1)


def _columns(vectors: list[Floats], rows: int) -> Floats:
    """Side by side. They have no value only where a column, and with it their term, is 0."""
    matrix = np.array(vectors).reshape(len(vectors), rows).T
    return np.where(np.isfinite(matrix), matrix, 0.0)


def _by_term(formula: Formula, X: Floats) -> list[tuple[Term, Floats]]:
    """The slope by each coefficient of y = F · (N / D)^(1/p), starting with that of F."""
    value = formula.evaluate(X)
    below = total(formula.denominator, X) if formula.denominator else 1.0
    by_above = value / (2 * total(formula.numerator, X)) if formula.power == 2 else 1 / below
    by_below = -value / (formula.power * below)
    found = [(formula.outside, value)]
    for terms, slope in (formula.numerator, by_above), (formula.denominator, by_below):
        finite = np.where(np.isfinite(slope), slope, 0.0)  # A root is vertical at 0.
        found += [(term, finite * total((term,), X)) for term in terms]
    return found


def _exponents(formula: Formula) -> list[tuple[int, float]]:
    """Each column with each of its exponents."""
    terms = (*formula.numerator, *formula.denominator, formula.outside)
    return sorted({(factor.column, factor.exponent) for term in terms for factor in term.factors})
