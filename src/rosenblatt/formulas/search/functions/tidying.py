"""Write functions as a person would: cos(u) for sin(u + π/2), and xᶻ for exp(z·log x)."""

from collections.abc import Callable
from math import pi

from rosenblatt.arrays import Floats
from rosenblatt.model.expression import (
    Call,
    Constant,
    Expression,
    Parameter,
    Power,
    Product,
    Sum,
    add,
    multiply,
    power,
    terms_of,
)
from rosenblatt.model.expression.nodes import (
    columns_of,
    parameters_of,
    split_coefficient,
    with_children,
)

_ROUNDING = 1e-13  # Of a free exponent, when an exact law is refitted.


def tidied(node: Expression, values: Callable[[Expression], Floats]) -> Expression:
    """`values` evaluates a part on the rows."""
    node = with_children(node, lambda child: tidied(child, values))
    match node:
        case Power(base, exponent) if _is_whole_but_for_rounding(exponent, values):
            return tidied(power(base, round(values(exponent)[0])), values)
        case Product(factors) if signed := _with_size_and_sign(factors):
            halves = Call("abs", signed), Call("sign", signed)
            return multiply(*(one for one in factors if one not in halves), signed)
        case Call("abs", argument) if values(argument).min() >= 0:
            return argument
        case Call("abs", argument) if values(argument).max() <= 0:
            return add(*(multiply(-1, term) for term in reversed(terms_of(argument))))
        case Power(Call("abs", argument), Constant(exponent)) if exponent % 2 == 0:
            return power(argument, exponent)
        case Call("sin", Sum((*terms, Constant(phase)))) if phase % (pi / 2) == 0:
            quarters = round(phase / (pi / 2)) % 4
            return multiply(
                1 if quarters < 2 else -1, Call("cos" if quarters % 2 else "sin", add(*terms))
            )
        case Power(Call("exp", argument), exponent):
            return Call("exp", multiply(exponent, argument))
        case Power(base, Constant(exponent)) if exponent % 1 == 0:
            sign, factors = split_coefficient(base)
            if sign == -1:
                return multiply(-1 if exponent % 2 else 1, power(multiply(*factors), exponent))
        case Product((Parameter(name, value), Sum((first, second)))) if value < 0:
            sign, factors = split_coefficient(second)
            if sign == -1 and factors and isinstance(factors[0], Call):
                difference = add(multiply(-1, second), multiply(-1, first))
                return multiply(Parameter(name, -value), difference)
        case Call("exp", argument):
            coefficient, factors = split_coefficient(argument)
            for factor in factors:
                if isinstance(factor, Call) and factor.function == "log":
                    others = (other for other in factors if other is not factor)
                    return power(factor.argument, multiply(coefficient, *others))
    return node


def _is_whole_but_for_rounding(
    exponent: Expression, values: Callable[[Expression], Floats]
) -> bool:
    if columns_of(exponent) or not parameters_of(exponent):
        return False
    value = values(exponent)[0]
    return bool(abs(value - value.round()) < _ROUNDING)


def _with_size_and_sign(factors: tuple[Expression, ...]) -> Expression | None:
    """Any u for which abs(u) and sign(u) are both factors."""
    sizes = (one.argument for one in factors if isinstance(one, Call) and one.function == "abs")
    return next((u for u in sizes if Call("sign", u) in factors), None)
