"""An expression multiplied out into a ratio of polynomials, and a polynomial as an expression.

Their variables are columns, or whatever cannot be multiplied out, such as exp(x) or √(a + b).
Exponents may be any number.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.model.expression.nodes import (
    ONE,
    Call,
    Centred,
    Constant,
    Expression,
    Parameter,
    Power,
    Product,
    Sum,
    Variable,
    WeightedSum,
    add,
    centred,
    columns_of,
    multiply,
    power,
    terms_of,
    walk,
)
from rosenblatt.model.expression.text import as_fraction, tidy_exponent, to_text

Monomial: TypeAlias = frozenset[tuple[Expression, float]]
"""Each variable with its exponent."""
Polynomial: TypeAlias = dict[Monomial, float]

NO_VARIABLES: Monomial = frozenset()
UNITY: Polynomial = {NO_VARIABLES: 1.0}
SAME = 1e-13  # Coefficients this close, for their size, differ only by rounding.
_HIGHEST_POWER = 8  # A higher power of a sum stays whole: it would have too many terms.
_MOST_PRODUCTS = 100_000  # Of two sums' terms. Each further sum in a product multiplies them again.


class Ratio(NamedTuple):
    above: Polynomial
    below: Polynomial = UNITY


def multiplied_out(expression: Expression) -> Ratio:
    """Terms keep the order in which they first occur. Too many of them are a ValueError."""
    match expression:
        case Constant(value) | Parameter(_, value):
            return Ratio({NO_VARIABLES: value} if value else {})
        case Sum() | WeightedSum():
            return _sum_of_ratios([multiplied_out(term) for term in terms_of(expression)])
        case Product(factors):
            return reduce(_product_of_ratios, [multiplied_out(factor) for factor in factors])
        case Power(base, Constant(exponent)) if float(exponent).is_integer():
            return _whole_power(base, int(exponent))
        case Power(base, Constant(exponent)):
            return _variable(base, exponent)
    return _variable(expression, 1)


def as_sum(polynomial: Polynomial, places: Mapping[str, int]) -> Expression:
    return add(*(multiply(c, as_product(monomial, places)) for monomial, c in polynomial.items()))


def as_product(monomial: Monomial, places: Mapping[str, int]) -> Expression:
    """With its factors in the order of their columns' `places`."""
    ordered = sorted(monomial, key=lambda pair: order_of(pair[0], places))
    return multiply(*(power(variable, exponent) for variable, exponent in ordered))


def order_of(variable: Expression, places: Mapping[str, int]) -> tuple[bool, list[int], str]:
    """Columns come first, and then sums, functions and roots."""
    if isinstance(variable, Variable):
        return False, [places[variable.name]], ""
    return True, [places[name] for name in columns_of(variable)], to_text(variable)


def total(terms: Iterable[tuple[Monomial, float]]) -> Polynomial:
    """Add up like terms."""
    result: Polynomial = {}
    for monomial, coefficient in terms:
        result[monomial] = result.get(monomial, 0.0) + coefficient
    return {monomial: coefficient for monomial, coefficient in result.items() if coefficient}


def times(one: Polynomial, other: Polynomial) -> Polynomial:
    if other is UNITY:
        return one
    if min(len(one), len(other)) > 1 and len(one) * len(other) > _MOST_PRODUCTS:
        raise ValueError("The formula has too many terms to multiply out.")
    return total((joined(m, n), c * d) for m, c in one.items() for n, d in other.items())


def joined(one: Monomial, other: Monomial) -> Monomial:
    """The product of two monomials."""
    exponents = dict(one)
    for variable, exponent in other:
        if variable in exponents:
            exponent = tidy_exponent(exponents[variable] + exponent)
        exponents[variable] = exponent
    return frozenset(pair for pair in exponents.items() if pair[1])


def raised(monomial: Monomial, by: float) -> Monomial:
    return frozenset((variable, exponent * by) for variable, exponent in monomial)


def exponent_in(monomial: Monomial, variable: Expression) -> float:
    return dict(monomial).get(variable, 0)


def degree(monomial: Monomial) -> float:
    return sum(exponent for _, exponent in monomial)


def long_division(
    above: Polynomial, below: Polynomial, variable: Expression
) -> Iterator[tuple[Polynomial, Polynomial]]:
    """The quotient and the remainder after each step, as polynomials in one variable."""

    def rank(monomial: Monomial) -> tuple[float, float]:
        return exponent_in(monomial, variable), degree(monomial)

    leading = max(below, key=rank)
    quotient: Polynomial = {}
    remainder = above
    for _ in range(len(above)):  # A longer quotient would save nothing.
        top = max(remainder, key=rank, default=None)
        if top is None or exponent_in(top, variable) < exponent_in(leading, variable):
            return
        monomial, coefficient = joined(top, raised(leading, -1)), remainder[top] / below[leading]
        quotient = total([*quotient.items(), (monomial, coefficient)])
        left = total([*remainder.items(), *times({monomial: -coefficient}, below).items()])
        remainder = {m: c for m, c in left.items() if abs(c) > SAME * abs(remainder.get(m, 0))}
        yield quotient, remainder


def variables_of(polynomial: Polynomial) -> set[Expression]:
    return {variable for monomial in polynomial for variable, _ in monomial}


def has_inner_numbers(expression: Expression) -> bool:
    """Whether it is more than sums of powers of columns, and so may have rates or phases."""
    for part in walk(expression):
        match part:
            case Call(function) if function not in ("abs", "sign"):
                return True
            case Power(Variable() | Centred() | Call("abs", Variable() | Centred()), Constant()):
                continue
            case Power(_, exponent):
                if not isinstance(exponent, Constant) or as_fraction(exponent.value) is None:
                    return True
    return False


def _variable(variable: Expression, exponent: float) -> Ratio:
    return Ratio({frozenset([(variable, exponent)]): 1.0})


def _sum_of_ratios(ratios: list[Ratio]) -> Ratio:
    above = total(term for one in ratios if one.below == UNITY for term in one.above.items())
    below = UNITY
    for one in ratios:
        if one.below != UNITY:
            above = total([*times(above, one.below).items(), *times(one.above, below).items()])
            below = times(below, one.below)
    return Ratio(above, below)


def _product_of_ratios(one: Ratio, other: Ratio) -> Ratio:
    return Ratio(times(one.above, other.above), times(one.below, other.below))


def _whole_power(base: Expression, exponent: int) -> Ratio:
    above, below = multiplied_out(base)
    if len(above) == 1 and below == UNITY:
        [(monomial, coefficient)] = above.items()
        with np.errstate(all="ignore"):
            coefficient = float(np.float_power(coefficient, float(exponent)))
        return Ratio({raised(monomial, exponent): coefficient})
    if abs(exponent) > _HIGHEST_POWER:
        return _variable(base, exponent)
    ratio = Ratio(above, below) if exponent > 0 else Ratio(below, above)
    return reduce(_product_of_ratios, [ratio] * abs(exponent), Ratio(UNITY))


def quadratic(
    form: Floats, slope: Floats, level: float, names: Sequence[str], centres: Floats
) -> Expression:
    """uᵀ·form·u + slope·u + level, where u = x − centres: squares first, and then products.

    The tree has a few nodes for each column, and not one for each product.
    """
    u = [centred(name, centre) for name, centre in zip(names, centres.tolist(), strict=True)]

    def times_columns(factor: Expression, weights: Floats, first: int) -> list[Expression]:
        """The factor times each weighted column from the `first` on."""
        places = first + np.flatnonzero(weights[first:])
        # A `WeightedSum` holds only plain columns, and prints term by term only beside a plain one.
        is_plain = (centres[places] == 0) & (not isinstance(factor, Centred))
        terms = [multiply(weights[j], factor, u[j]) for j in places[~is_plain]]
        if is_plain.any():
            plain = places[is_plain].tolist()
            columns = tuple(names[j] for j in plain)
            terms.append(multiply(factor, WeightedSum(columns, tuple(weights[plain].tolist()))))
        return terms

    terms = [multiply(form[i, i], power(u[i], 2)) for i in range(len(u))]
    for i, weights in enumerate(form + form.T):
        terms += times_columns(u[i], weights, i + 1)
    return add(*terms, *times_columns(ONE, slope, 0), level)
