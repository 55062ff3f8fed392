"""An expression for SymPy, which is slow to import. No text is ever given to SymPy to read."""

from math import isfinite, pi
from typing import Any

import sympy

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
from rosenblatt.expression.text import as_fraction

_RENAMED = {"abs": sympy.Abs, "log10": lambda x: sympy.log(x, 10)}


def to_sympy(expression: Expression, digits: int) -> Any:
    """Each column and parameter is a plain symbol. A look-up table is a function of its column."""
    match expression:
        case Constant(value):
            return _number(value, digits)
        case Column(name) | Parameter(name) | Filled(name):
            return sympy.Symbol(name)
        case Sum(terms):
            return sympy.Add(*(to_sympy(term, digits) for term in terms))
        case Product(factors):
            return sympy.Mul(*(to_sympy(factor, digits) for factor in factors))
        case Power(base, Constant(value)) if (fraction := as_fraction(value)) is not None:
            return to_sympy(base, digits) ** sympy.Rational(fraction)
        case Power(base, exponent):
            return to_sympy(base, digits) ** to_sympy(exponent, digits)
        case Call(function, argument):
            call = _RENAMED.get(function) or getattr(sympy, function.replace("arc", "a"))
            return call(to_sympy(argument, digits))
        case WeightedSum():
            return to_sympy(expression.spelt_out(), digits)
        case Lookup(column) | Words(column):
            return sympy.Function("score")(sympy.Symbol(column))


def _number(value: float, digits: int) -> Any:
    if value == pi:
        return sympy.pi
    rounded = float(f"{value:.{digits}g}")
    if isfinite(rounded) and rounded.is_integer() and abs(rounded) < 1e6:
        return sympy.Integer(int(rounded))
    return sympy.Float(value, digits)
