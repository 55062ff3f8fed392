"""Write a polynomial in a year or a timestamp about a round centre.

0.5·t² − 1.7e9·t + 1.445e18 says nothing to a reader, and its terms cancel to rounding error.
0.5·(t − 1.7e9)² + 3 is the same parabola.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from math import ceil, floor, log10

import numpy as np

from rosenblatt.arrays import Booleans, Floats
from rosenblatt.model.expression.evaluation import evaluate
from rosenblatt.model.expression.formula import Formula
from rosenblatt.model.expression.nodes import (
    Centred,
    Expression,
    Variable,
    WeightedSum,
    add,
    centred,
    columns_of,
    multiply,
    power,
    walk,
    with_children,
    without_centres,
)
from rosenblatt.model.expression.polynomials import Polynomial, as_sum, multiplied_out, variables_of
from rosenblatt.model.expression.text import rounded_number

_FAR = 5  # Widths between a column and zero. The years from 1700 to today are that far.
_CANCELLING = 10  # Times the largest value. An intercept beyond that is mostly cancelled.
_ROUNDING = 1e-14  # Of the largest value: what is left of a term that should be zero.
_STAND_INS = 16
_SHORT = (3, 6, 9)  # The significant digits at which a coefficient is tried.
# A vertex is round if it is within three widths of the rows, and a whole number of thousandths of
# their width, to within rounding.
_VERTEX_REACH, _VERTEX_DIGITS, _VERTEX_ERROR = 3, 3, 1e-7


def far_from_zero(low: Floats, high: Floats, widths: float = _FAR) -> Booleans:
    """Whether each column's range lies so many of its own widths from zero."""
    distance = np.maximum(low, -high)
    return (high > low) & (distance / widths >= high - low)


def round_number_near(low: float, high: float) -> float:
    """The number with the fewest digits that lies within one width of a range."""
    middle, reach = low / 2 + high / 2, 1.5 * (high - low)
    for decade in range(ceil(log10(abs(middle))), floor(log10(reach)) - 1, -1):
        centre = round(middle, -decade)
        if abs(centre - middle) <= reach:
            break
    return centre


def rows_within(low: Floats, high: Floats) -> Floats:
    """A few rows that stand in for a table of which only the ranges are kept."""
    shares = np.random.default_rng(0).random((_STAND_INS, len(low)))
    # Rounding must not give a constant column a width, by which it would be far from zero.
    return np.vstack([low, high, np.clip((1 - shares) * low + shares * high, low, high)])


def round_centres(predict: Callable[[Floats], Floats], X: Floats, columns: Booleans) -> Floats:
    """A centre for each column of X, of which a polynomial is `predict`; 0 where it needs none.

    Of the `columns` that may have one, those far from zero get it, if the polynomial has an absurd
    value where they are zero. So a − b stays as it is, however far both are.
    """
    low, high, centres = X.min(axis=0), X.max(axis=0), np.zeros(X.shape[1])
    is_far = columns & far_from_zero(low, high)
    if not is_far.any():
        return centres
    with np.errstate(all="ignore"):
        intercepts = predict(np.where(is_far, 0.0, X))
        if np.abs(intercepts).max() > _CANCELLING * np.abs(predict(X)).max():
            for j in np.flatnonzero(is_far).tolist():
                vertex = _round_vertex(predict, X, j)
                centres[j] = vertex or round_number_near(float(low[j]), float(high[j]))
    return centres


def about_round_centres(formula: Formula, X: Floats) -> Formula:
    """The same formula, about round centres in the columns that need them on the rows X."""
    if not far_from_zero(X.min(axis=0), X.max(axis=0))[formula.used].any():
        return formula
    movable = polynomial_columns(formula.expression)
    is_movable = np.array([name in movable for name in formula.names])
    centres = round_centres(formula.evaluate, X, is_movable)
    centre_of = {formula.names[j]: float(centres[j]) for j in np.flatnonzero(is_movable)}
    if not (centres.any() or has_centres(formula.expression)):
        return formula
    return without_rounding(replace(formula, expression=_moved(formula.expression, centre_of)), X)


def about_zero(formula: Formula) -> Formula:
    """The same formula, multiplied out without its centres."""
    above, below = multiplied_out(without_centres(formula.expression))
    return _ratio(formula, above, below)


def without_rounding(formula: Formula, X: Floats) -> Formula:
    """Multiplied out, without the rounding error that a move to new centres leaves in its terms."""
    table = {formula.names[j]: X[:, j] for j in formula.used}

    def largest(polynomial: Polynomial) -> float:
        return float(np.abs(evaluate(as_sum(polynomial, formula.places), table, len(X))).max())

    def shortened(polynomial: Polynomial) -> Polynomial:
        allowed, found = _ROUNDING * largest(polynomial), {}
        for monomial, coefficient in polynomial.items():
            reach = largest({monomial: 1.0})
            options = (0.0, *(rounded_number(coefficient, digits) for digits in _SHORT))
            close = (option for option in options if abs(option - coefficient) * reach <= allowed)
            found[monomial] = next(close, coefficient)
        return found

    above, below = multiplied_out(formula.expression)
    return _ratio(formula, shortened(above), shortened(below))


def polynomial_columns(expression: Expression) -> set[str]:
    """The columns that it has only in whole powers, and under no root, function or division."""
    above, below = multiplied_out(expression)
    others = {name for variable in variables_of(below) for name in columns_of(variable)}
    for variable, exponent in chain.from_iterable(above):
        if not isinstance(variable, Variable | Centred) or exponent < 0 or exponent % 1:
            others.update(columns_of(variable))
    return set(columns_of(expression)) - others


def has_centres(expression: Expression) -> bool:
    return any(isinstance(node, Centred) for node in walk(expression))


def _ratio(formula: Formula, above: Polynomial, below: Polynomial) -> Formula:
    reciprocal = power(as_sum(below, formula.places), -1)
    return replace(formula, expression=multiply(as_sum(above, formula.places), reciprocal))


def _moved(expression: Expression, centre_of: dict[str, float]) -> Expression:
    """Write x − a as (x − b) + (b − a), where b is the new centre."""
    match expression:
        case Variable(name) if name in centre_of:
            return add(centred(name, centre_of[name]), centre_of[name])
        case Centred(name, old) if name in centre_of:
            return add(centred(name, centre_of[name]), centre_of[name] - old)
        case WeightedSum():
            return _moved(expression.spelt_out(), centre_of)
    return with_children(expression, lambda child: _moved(child, centre_of))


def _round_vertex(predict: Callable[[Floats], Floats], X: Floats, j: int) -> float | None:
    """Where a parabola along column j turns, if that is a round number near the rows."""
    low, high = X[:, j].min(), X[:, j].max()
    middle, width = low / 2 + high / 2, high - low
    rows = np.tile(X[0], (3, 1))
    rows[:, j] = low, middle, high
    first, second, third = predict(rows)
    vertex = middle - width / 4 * (third - first) / (first - 2 * second + third)
    if not abs(vertex - middle) <= _VERTEX_REACH * width:
        return None
    short = round(float(vertex), _VERTEX_DIGITS - ceil(log10(width)))
    return short if abs(short - vertex) <= _VERTEX_ERROR * width else None
