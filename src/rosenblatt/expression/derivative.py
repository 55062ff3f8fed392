"""The slope of an expression, by the chain rule."""

from functools import cache

from rosenblatt.expression.nodes import (
    ONE,
    ZERO,
    Call,
    Column,
    Constant,
    Expression,
    Filled,
    Parameter,
    Power,
    Product,
    Sum,
    WeightedSum,
    add,
    multiply,
    power,
    substitute,
)
from rosenblatt.expression.parsing import parse

_SLOPES = {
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


def derivative(expression: Expression, name: str) -> Expression:
    """The slope by the column or parameter of this name. A look-up table is flat."""
    match expression:
        case Column(own) | Parameter(own) | Filled(own):
            return ONE if own == name else ZERO
        case Sum(terms):
            return add(*(derivative(term, name) for term in terms))
        case Product(factors):
            each = (
                multiply(*factors[:i], derivative(factor, name), *factors[i + 1 :])
                for i, factor in enumerate(factors)
            )
            return add(*each)
        case Power(base, exponent):
            by_base = multiply(exponent, power(base, add(exponent, -1)), derivative(base, name))
            by_exponent = multiply(expression, Call("log", base), derivative(exponent, name))
            return add(by_base, by_exponent)
        case Call(function, argument):
            outer = substitute(_slope(function), {"u": argument})
            return multiply(outer, derivative(argument, name))
        case WeightedSum(columns, weights):
            return Constant(weights[columns.index(name)]) if name in columns else ZERO
    return ZERO


@cache
def _slope(function: str) -> Expression:
    return parse(_SLOPES[function])
