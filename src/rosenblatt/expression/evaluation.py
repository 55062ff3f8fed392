"""The value of an expression on each row of a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rosenblatt.expression.cells import Floats, as_labels, as_numbers, words_in
from rosenblatt.expression.nodes import (
    FUNCTIONS,
    Call,
    Column,
    Constant,
    Expression,
    Filled,
    Lookup,
    Parameter,
    Power,
    Product,
    Sum,
    WeightedSum,
    Words,
)

_ROUNDING = 1e-14  # A few dozen last digits: what is left where the terms of a sum cancel.


def evaluate(expression: Expression, table: Mapping[str, Any], rows: int) -> Floats:
    """`table` gives each column's cells by its name. An undefined value is NaN or infinity."""
    with np.errstate(all="ignore"):
        return np.full(rows, _value(expression, table), dtype=float)


def _value(expression: Expression, table: Mapping[str, Any]) -> Any:
    """An array, or one number for all rows."""
    match expression:
        case Column(name):
            return as_numbers(table[name])
        case Constant(value) | Parameter(_, value):
            return np.float64(value)
        case Product(factors):
            return _product(factors, table)
        case Sum(terms):
            total = _value(terms[0], table)
            for term in terms[1:]:
                total = total + _value(term, table)
            return total
        case Power(base, Constant(exponent)):
            return _raised(base, exponent, table)
        case Power(base, exponent):
            return _value(base, table) ** _value(exponent, table)
        case Call(function, argument):
            return FUNCTIONS[function](_value(argument, table))
        case WeightedSum(columns, weights, intercept):
            pairs = zip(columns, weights, strict=True)
            return intercept + sum(w * as_numbers(table[name]) for name, w in pairs if w)
        case Filled(column, fill):
            cells = as_numbers(table[column])
            return np.where(np.isnan(cells), fill, cells)
        case Lookup(column, values, scores, default):
            score_of = dict(zip(values, scores, strict=True))
            return np.array([score_of.get(label, default) for label in as_labels(table[column])])
        case Words(column, words, scores):
            score_of = dict(zip(words, scores, strict=True))
            found = (sorted(words_in(text)) for text in as_labels(table[column]))
            return np.array([sum(score_of.get(word, 0.0) for word in row) for row in found])


def _product(factors: tuple[Expression, ...], table: Mapping[str, Any]) -> Any:
    """Divide where a person would, so that a/b rounds as a/b does."""
    product = None
    for factor in factors:
        match factor:
            case Power(base, Constant(exponent)) if exponent < 0 and product is not None:
                product = product / _raised(base, -exponent, table)
            case _:
                value = _value(factor, table)
                product = value if product is None else product * value
    return product


def _raised(base: Expression, exponent: float, table: Mapping[str, Any]) -> Any:
    value = _value(base, table)
    if abs(exponent) == 0.5 and np.any(value < 0):
        # A distance of nothing may come out just below zero, and still has a root.
        value = np.where((value < 0) & (-value < _ROUNDING * _gross(base, table)), 0.0, value)
    return value if exponent == 1 else value**exponent


def _gross(expression: Expression, table: Mapping[str, Any]) -> Any:
    """The size that it would have if no terms cancelled."""
    match expression:
        case Sum(terms):
            return sum(_gross(term, table) for term in terms)
        case Product(factors):
            return np.prod(np.broadcast_arrays(*(_gross(one, table) for one in factors)), axis=0)
    return np.abs(_value(expression, table))
