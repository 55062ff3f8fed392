"""An expression as data that JSON can hold, and back. Saved models depend on these words."""

import reprlib
from math import isfinite, isnan, nan
from typing import Any

from rosenblatt.model.expression import parsing
from rosenblatt.model.expression.nodes import (
    Axis,
    Bins,
    Call,
    Centred,
    Clipped,
    Constant,
    Expression,
    Filled,
    Levels,
    Lookup,
    Parameter,
    Power,
    Product,
    Steps,
    Sum,
    Variable,
    WeightedSum,
    Words,
)

# Of nodes. A level of brackets holds at most five: a sum, a product, a reciprocal, a power, a call.
MAX_DEPTH = 5 * parsing.MAX_DEPTH


def to_data(expression: Expression) -> Any:
    """A constant is a number. Any other node is an object, whose first key says what it is."""
    match expression:
        case Constant(value):
            return _written(value)
        case Parameter(name, value):
            return {"parameter": name, "value": None if isnan(value) else _written(value)}
        case Variable(name):
            return {"column": name}
        case Centred(column, centre):
            return {"centred": column, "about": _written(centre)}
        case Sum(terms):
            return {"sum": [to_data(term) for term in terms]}
        case Product(factors):
            return {"product": [to_data(factor) for factor in factors]}
        case Power(base, exponent):
            return {"power": to_data(base), "exponent": to_data(exponent)}
        case Call(function, argument):
            return {"call": function, "argument": to_data(argument)}
        case WeightedSum(columns, weights, intercept):
            return {"weights": _written_table(columns, weights), "intercept": _written(intercept)}
        case Filled(column, fill, codes):
            return {"filled": column, "with": _written(fill), "codes": [*map(_written, codes)]}
        case Lookup(column, values, scores, default):
            table = _written_table(values, scores)
            return {"lookup": column, "scores": table, "default": _written(default)}
        case Words(column, words, scores, pairs):
            return {"words": column, "scores": _written_table(words, scores), "pairs": pairs}
        case Steps(axes, scores):
            return {"steps": [*map(axis_to_data, axes)], "scores": [*map(_written, scores)]}
        case Clipped(argument, low, high):
            return {"clip": to_data(argument), "low": _written(low), "high": _written(high)}


def from_data(data: Any, depth: int = 0) -> Expression:
    """Read what `to_data` wrote. Anything else is a ValueError."""
    if depth > MAX_DEPTH:
        raise ValueError(f"The expression is nested deeper than the limit of {MAX_DEPTH}.")
    match data:
        case int() | float() | str():
            return Constant(_number(data))
        case {"parameter": str(name), "value": value}:
            return Parameter(name, nan if value is None else _number(value))
        case {"column": str(name)}:
            return Variable(name)
        case {"centred": str(column), "about": centre}:
            return Centred(column, _number(centre))
        case {"sum": [_, *_] as terms}:
            return Sum(tuple([from_data(term, depth + 1) for term in terms]))
        case {"product": [_, *_] as factors}:
            return Product(tuple([from_data(factor, depth + 1) for factor in factors]))
        case {"power": base, "exponent": exponent}:
            return Power(from_data(base, depth + 1), from_data(exponent, depth + 1))
        case {"call": str(function), "argument": argument}:
            return Call(function, from_data(argument, depth + 1))
        case {"weights": dict(weights), "intercept": intercept}:
            return WeightedSum(*_table(weights), _number(intercept))
        case {"filled": str(column), "with": fill, "codes": list(codes)}:
            return Filled(column, _number(fill), tuple(map(_number, codes)))
        case {"lookup": str(column), "scores": dict(scores), "default": default}:
            return Lookup(column, *_table(scores), _number(default))
        case {"words": str(column), "scores": dict(scores), "pairs": bool(pairs)}:
            return Words(column, *_table(scores), pairs)
        case {"steps": list(axes), "scores": list(scores)}:
            return Steps(tuple(map(axis_from_data, axes)), tuple(map(_number, scores)))
        case {"clip": argument, "low": low, "high": high}:
            return Clipped(from_data(argument, depth + 1), _number(low), _number(high))
    raise ValueError(f"This is no expression: {reprlib.repr(data)}")


def axis_to_data(axis: Axis) -> dict[str, Any]:
    if isinstance(axis, Bins):
        data = {"bins": axis.column, "edges": list(axis.edges), "codes": list(axis.codes)}
        return data | {"part": axis.part} if axis.part else data
    return {"levels": axis.column, "values": list(axis.values), "places": list(axis.places)}


def axis_from_data(data: Any) -> Axis:
    match data:
        case {"bins": str(column), "edges": list(edges), "codes": list(codes)}:
            numbers = tuple(map(_number, edges)), tuple(map(_number, codes))
            return Bins(column, *numbers, data.get("part"))
        case {"levels": str(column), "values": list(values), "places": list(places)}:
            return Levels(column, tuple(map(str, values)), tuple(map(int, places)))
    raise ValueError(f"These are no bins: {reprlib.repr(data)}")


def _written(number: float) -> float | str:
    """JSON has no infinity or NaN, which the weights of a diverged network may be."""
    return float(number) if isfinite(number) else str(float(number))


def _written_table(names: tuple[str, ...], numbers: tuple[float, ...]) -> dict[str, float | str]:
    return dict(zip(names, map(_written, numbers), strict=True))


def _number(data: Any) -> float:
    if isinstance(data, int | float) or data in ("inf", "-inf", "nan"):
        return float(data)
    raise ValueError(f"This is no number: {reprlib.repr(data)}")


def _table(scores: dict[str, Any]) -> tuple[tuple[str, ...], tuple[float, ...]]:
    return tuple(scores), tuple(map(_number, scores.values()))
