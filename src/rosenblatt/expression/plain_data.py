"""An expression as data that JSON can hold, and back. Saved models depend on these words."""

from math import isnan, nan
from typing import Any

from rosenblatt.expression.nodes import (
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


def to_data(expression: Expression) -> Any:
    """A constant is a number. Any other node is an object, whose first key says what it is."""
    match expression:
        case Constant(value):
            return float(value)
        case Parameter(name, value):
            return {"parameter": name, "value": None if isnan(value) else float(value)}
        case Column(name):
            return {"column": name}
        case Sum(terms):
            return {"sum": [to_data(term) for term in terms]}
        case Product(factors):
            return {"product": [to_data(factor) for factor in factors]}
        case Power(base, exponent):
            return {"power": to_data(base), "exponent": to_data(exponent)}
        case Call(function, argument):
            return {"call": function, "argument": to_data(argument)}
        case WeightedSum(columns, weights, intercept):
            return {"weights": dict(zip(columns, weights, strict=True)), "intercept": intercept}
        case Filled(column, fill):
            return {"filled": column, "with": fill}
        case Lookup(column, values, scores, default):
            table = dict(zip(values, scores, strict=True))
            return {"lookup": column, "scores": table, "default": default}
        case Words(column, words, scores):
            return {"words": column, "scores": dict(zip(words, scores, strict=True))}


def from_data(data: Any) -> Expression:
    match data:
        case int() | float():
            return Constant(float(data))
        case {"parameter": str(name), "value": value}:
            return Parameter(name, nan if value is None else float(value))
        case {"column": str(name)}:
            return Column(name)
        case {"sum": [_, *_] as terms}:
            return Sum(tuple(map(from_data, terms)))
        case {"product": [_, *_] as factors}:
            return Product(tuple(map(from_data, factors)))
        case {"power": base, "exponent": exponent}:
            return Power(from_data(base), from_data(exponent))
        case {"call": str(function), "argument": argument}:
            return Call(function, from_data(argument))
        case {"weights": dict(weights), "intercept": intercept}:
            return WeightedSum(*_table(weights), float(intercept))
        case {"filled": str(column), "with": fill}:
            return Filled(column, float(fill))
        case {"lookup": str(column), "scores": dict(scores), "default": default}:
            return Lookup(column, *_table(scores), float(default))
        case {"words": str(column), "scores": dict(scores)}:
            return Words(column, *_table(scores))
    raise ValueError(f"This is no expression: {data!r:.80}")


def _table(scores: dict[str, float]) -> tuple[tuple[str, ...], tuple[float, ...]]:
    return tuple(scores), tuple(map(float, scores.values()))
