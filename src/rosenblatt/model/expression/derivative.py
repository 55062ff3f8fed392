"""The slope of an expression, by the chain rule."""

from functools import cache

from rosenblatt.model.expression.nodes import (
    ONE,
    ZERO,
    Call,
    Centred,
    Column,
    Constant,
    Expression,
    Filled,
    Parameter,
    Power,
    Product,
    WeightedSum,
    add,
    multiply,
    power,
)
from rosenblatt.model.expression.parsing import parse
from rosenblatt.model.expression.walking import children, substitute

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
        case Column(own) | Parameter(own) | Centred(own) | Filled(own):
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
            return substitute(_slope(function), {"u": argument})
    return ONE


@cache
def _slope(function: str) -> Expression:
    return parse(_SLOPES[function])
