"""An expression for SymPy, which is slow to import. No text is ever given to SymPy to read."""

from math import pi
from typing import Any

import sympy

from rosenblatt.model.expression.nodes import (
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
    terms_of,
)
from rosenblatt.model.expression.text import ALL_DIGITS, as_fraction, rounded_number

_RENAMED = {"abs": sympy.Abs, "log10": lambda x: sympy.log(x, 10)}


def to_sympy(expression: Expression, digits: int) -> Any:
    """Each column and parameter is a plain symbol. A look-up table is a function of its column."""
    match expression:
        case Constant(value):
            return _number(value, digits)
        case Variable(name) | Parameter(name) | Filled(name):
            return sympy.Symbol(name)
        case Centred():
            return to_sympy(expression.spelt_out(), ALL_DIGITS)
        case Sum() | WeightedSum():
            return sympy.Add(*(to_sympy(term, digits) for term in terms_of(expression)))
        case Product((Constant(value), Centred() as centred)):
            # SymPy would multiply out, and a rounded coefficient would then spoil the centre.
            return sympy.Mul(_number(value, digits), to_sympy(centred, digits), evaluate=False)
        case Product(factors):
            return sympy.Mul(*(to_sympy(factor, digits) for factor in factors))
        case Power(base, Constant(value)) if (fraction := as_fraction(value)) is not None:
            return to_sympy(base, digits) ** sympy.Rational(fraction)
        case Power(base, exponent):
            return to_sympy(base, digits) ** to_sympy(exponent, digits)
        case Call(function, argument):
            call = _RENAMED.get(function) or getattr(sympy, function.replace("arc", "a"))
            return call(to_sympy(argument, digits))
        case Lookup(column) | Words(column):
            return sympy.Function("score")(sympy.Symbol(column))
        case Steps(axes):
            return sympy.Function("score")(*(sympy.Symbol(axis.name) for axis in axes))
        case Clipped(argument, low, high):
            return sympy.Min(sympy.Max(to_sympy(argument, digits), low), high)


def _number(value: float, digits: int) -> Any:
    if abs(value) == pi:
        return sympy.pi if value > 0 else -sympy.pi
    fraction = as_fraction(rounded_number(value, digits))
    if fraction is not None and fraction.denominator not in (2, 4):  # 0.5 and 0.25 print as such.
        return sympy.Rational(fraction)
    return sympy.Float(value, digits)
