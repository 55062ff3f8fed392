"""An expression multiplied out into a ratio of polynomials.

Their variables are columns, or whatever cannot be multiplied out, such as exp(x) or √(a + b).
Exponents may be any number. Coefficients are exact fractions, so terms that cancel lose no digits.
"""

from collections.abc import Iterable
from fractions import Fraction
from functools import reduce
from typing import NamedTuple, TypeAlias

from rosenblatt.expression.nodes import (
    Constant,
    Expression,
    Parameter,
    Power,
    Product,
    Sum,
    WeightedSum,
)

Monomial: TypeAlias = frozenset[tuple[Expression, float]]
"""Each variable with its exponent."""
Polynomial: TypeAlias = dict[Monomial, Fraction]

NO_VARIABLES: Monomial = frozenset()
UNITY: Polynomial = {NO_VARIABLES: Fraction(1)}
_HIGHEST_POWER = 8  # A higher power of a sum stays whole: it would have too many terms.


class Ratio(NamedTuple):
    above: Polynomial
    below: Polynomial = UNITY


def multiplied_out(expression: Expression) -> Ratio:
    """Terms keep the order in which they first occur. All numbers must be finite."""
    match expression:
        case Constant(value) | Parameter(_, value):
            return Ratio({NO_VARIABLES: Fraction(value)} if value else {})
        case WeightedSum():
            return multiplied_out(expression.spelt_out())
        case Sum(terms):
            return _sum_of_ratios(list(map(multiplied_out, terms)))
        case Product(factors):
            return reduce(_product_of_ratios, map(multiplied_out, factors))
        case Power(base, Constant(by)) if float(by).is_integer():
            return _whole_power(base, int(by))
        case Power(base, Constant(by)):
            return _variable(base, by)
    return _variable(expression, 1)


def total(polynomials: Iterable[Polynomial]) -> Polynomial:
    result: Polynomial = {}
    for polynomial in polynomials:
        for monomial, coefficient in polynomial.items():
            result[monomial] = result.get(monomial, 0) + coefficient
    return {monomial: coefficient for monomial, coefficient in result.items() if coefficient}


def times(one: Polynomial, other: Polynomial) -> Polynomial:
    return total({joined(m, n): c * d} for m, c in one.items() for n, d in other.items())


def joined(one: Monomial, other: Monomial) -> Monomial:
    """The product of two monomials."""
    exponents = dict(one)
    for variable, exponent in other:
        exponents[variable] = _tidy(exponents.get(variable, 0) + exponent)
    return frozenset(pair for pair in exponents.items() if pair[1])


def raised(monomial: Monomial, by: float) -> Monomial:
    return frozenset((variable, exponent * by) for variable, exponent in monomial)


def _tidy(exponent: float) -> float:
    """Undo the rounding in a sum of simple fractions, such as 1/3 + 1."""
    twelfths = round(12 * exponent) / 12
    return twelfths if abs(twelfths - exponent) < 1e-14 else exponent


def _variable(variable: Expression, exponent: float) -> Ratio:
    return Ratio({frozenset([(variable, exponent)]): Fraction(1)})


def _sum_of_ratios(ratios: list[Ratio]) -> Ratio:
    above, below = total(one.above for one in ratios if one.below == UNITY), UNITY
    for one in ratios:
        if one.below != UNITY:
            above = total([times(above, one.below), times(one.above, below)])
            below = times(below, one.below)
    return Ratio(above, below)


def _product_of_ratios(one: Ratio, other: Ratio) -> Ratio:
    return Ratio(times(one.above, other.above), times(one.below, other.below))


def _whole_power(base: Expression, by: int) -> Ratio:
    above, below = multiplied_out(base)
    if len(above) == 1 and below == UNITY:
        [(monomial, coefficient)] = above.items()
        return Ratio({raised(monomial, by): coefficient**by})
    if abs(by) > _HIGHEST_POWER:
        return _variable(base, by)
    ratio = Ratio(above, below) if by > 0 else Ratio(below, above)
    return reduce(_product_of_ratios, [ratio] * abs(by), Ratio(UNITY))
