"""The value of an expression on each row of a table, and its derivative by the chain rule."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.model.expression.cells import as_labels, as_numbers, date_part, words_in
from rosenblatt.model.expression.nodes import (
    FUNCTIONS,
    ONE,
    ZERO,
    Axis,
    Bins,
    Call,
    Centred,
    Clipped,
    Constant,
    Expression,
    Filled,
    Lookup,
    Parameter,
    Power,
    Product,
    Steps,
    Sum,
    Variable,
    WeightedSum,
    Words,
    add,
    children,
    multiply,
    power,
    substitute,
)
from rosenblatt.model.expression.parsing import parse

CANCELLED = 1e-14  # A few dozen last digits: what is left where the terms of a sum cancel.

_DERIVATIVES = {
    "abs": "sign(u)",
    "sign": "0",
    "exp": "exp(u)",
    "log": "1/u",
    "log10": "1/(u*log(10))",
    "sin": "cos(u)",
    "cos": "-sin(u)",
    "tan": "1/cos(u)^2",
    "arcsin": "1/sqrt(1 - u^2)",
    "arccos": "-1/sqrt(1 - u^2)",
    "arctan": "1/(1 + u^2)",
    "sinh": "cosh(u)",
    "cosh": "sinh(u)",
    "tanh": "1/cosh(u)^2",
    "arcsinh": "1/sqrt(u^2 + 1)",
    "arccosh": "1/sqrt(u^2 - 1)",
    "arctanh": "1/(1 - u^2)",
}


def evaluate(
    expression: Expression, table: Mapping[str, Any], rows: int | tuple[int, ...]
) -> Floats:
    """`table` gives each column's cells by its name. An undefined value is NaN or infinity."""
    with np.errstate(all="ignore"):
        return np.full(rows, _value(expression, _Numbers(table)), dtype=float)


class _Numbers(dict[str, Floats]):
    """A table's columns as numbers. Each is converted once, when it is first asked for."""

    def __init__(self, table: Mapping[str, Any]) -> None:
        self.table = table

    def __missing__(self, name: str) -> Floats:
        try:
            self[name] = as_numbers(self.table[name])
        except (TypeError, ValueError) as error:
            raise ValueError(f"The column {name!r} must hold numbers or dates.") from error
        return self[name]


def _value(expression: Expression, columns: _Numbers) -> Any:
    """An array, or one number for all rows."""
    match expression:
        case Variable(name):
            return columns[name]
        case Constant(value) | Parameter(_, value):
            return np.float64(value)
        case Product(factors):
            return _product(factors, columns)
        case Sum(terms):
            total = _value(terms[0], columns)
            for term in terms[1:]:
                total = total + _value(term, columns)
            return total
        case Power(base, Constant(exponent)):
            return _raised(base, exponent, columns)
        case Power(base, exponent):
            return _value(base, columns) ** _value(exponent, columns)
        case Call(function, argument):
            return FUNCTIONS[function](_value(argument, columns))
        case Centred(column, centre):
            return columns[column] - centre
        case WeightedSum(names, weights, intercept):
            # A column without weight need not be in the table.
            used = [columns[name] for name, weight in zip(names, weights, strict=True) if weight]
            weights = tuple(weight for weight in weights if weight)
            return np.einsum("i,i...", weights, np.array(used)) + intercept
        case Filled(column, fill, codes):
            cells = columns[column]
            return np.where(np.isnan(cells) | np.isin(cells, codes), fill, cells)
        case Lookup(column, values, scores, default):
            score_of = dict(zip(values, scores, strict=True))
            labels = as_labels(columns.table[column], values)
            return np.array([score_of.get(label, default) for label in labels])
        case Words(column, words, scores, pairs):
            score_of = dict(zip(words, scores, strict=True))
            texts = as_labels(columns.table[column])
            found = (sorted(words_in(text, pairs=pairs)) for text in texts)
            return np.array([sum(score_of.get(word, 0.0) for word in row) for row in found])
        case Steps(axes, scores):
            places = tuple(_places(axis, columns) for axis in axes)
            return np.reshape(scores, [len(axis) for axis in axes])[places]
        case Clipped(argument, low, high):
            return np.clip(_value(argument, columns), low, high)


def _places(axis: Axis, columns: _Numbers) -> Integers:
    last = len(axis) - 1
    if isinstance(axis, Bins):
        cells = columns[axis.column]
        is_missing = np.isnan(cells) | np.isin(cells, axis.codes)
        cells = date_part(cells, axis.part) if axis.part else cells
        return np.where(is_missing, last, np.searchsorted(axis.edges, cells))
    place_of = dict(zip(axis.values, axis.places, strict=True))
    labels = as_labels(columns.table[axis.column], axis.values)
    return np.array([place_of.get(label, last) for label in labels], int)


def _product(factors: tuple[Expression, ...], columns: _Numbers) -> Any:
    """Divide where a person would, so that a/b rounds as a/b does."""
    product = _value(factors[0], columns)
    for factor in factors[1:]:
        match factor:
            case Power(base, Constant(exponent)) if exponent < 0:
                product = product / _raised(base, -exponent, columns)
            case _:
                product = product * _value(factor, columns)
    return product


def _raised(base: Expression, exponent: float, columns: _Numbers) -> Any:
    value = _value(base, columns)
    if abs(exponent) == 0.5 and np.any(value < 0):
        # A distance of nothing may come out just below zero, and still has a root.
        is_rounding = (value < 0) & (-value < CANCELLED * _value(gross(base), columns))
        value = np.where(is_rounding, 0.0, value)
    return value if exponent == 1 else value**exponent


def gross(tree: Expression) -> Expression:
    """The size that a sum of products would have if no terms cancelled."""
    match tree:
        case Sum(terms):
            return Sum(tuple(map(gross, terms)))
        case Product(factors) if any(isinstance(factor, Sum) for factor in factors):
            return Product(tuple(map(gross, factors)))
    return Call("abs", tree)


def derivative(expression: Expression, name: str) -> Expression:
    """The slope by the column or parameter of this name. A look-up table is flat."""
    match expression:
        case Variable(own) | Parameter(own) | Centred(own) | Filled(own):
            return ONE if own == name else ZERO
        case WeightedSum(columns, weights):
            return Constant(weights[columns.index(name)]) if name in columns else ZERO
    terms = []
    for place, child in enumerate(children(expression)):
        inner = derivative(child, name)
        if inner != ZERO:
            terms.append(multiply(slope_by_child(expression, place), inner))
    return add(*terms)


def slope_by_child(expression: Expression, place: int) -> Expression:
    """One link of the chain rule: how a node changes with the child at this place."""
    match expression:
        case Product(factors):
            return multiply(*factors[:place], *factors[place + 1 :])
        case Power(base, exponent) if place == 0:
            return multiply(exponent, power(base, add(exponent, -1)))
        case Power(base):
            return multiply(expression, Call("log", base))
        case Call(function, argument):
            return substitute(_derivative_of(function), {"u": argument})
    return ONE


@cache
def _derivative_of(function: str) -> Expression:
    return parse(_DERIVATIVES[function])
