"""Put a formula as a person would write it. Each step keeps its value.

(3x − x² − y + 4) / (1/x + 1)
x (3x − x² − y + 4) / (x + 1)        no fraction within a denominator
x (4 − x − y / (x + 1))              long division, where it leaves fewer terms
"""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import combinations
from math import inf, sqrt

from rosenblatt.expression.nodes import (
    Column,
    Constant,
    Expression,
    Power,
    add,
    columns_of,
    multiply,
    power,
    split_coefficient,
    substitute,
    terms_of,
    with_children,
)
from rosenblatt.expression.polynomials import (
    NO_VARIABLES,
    UNITY,
    Monomial,
    Polynomial,
    joined,
    multiplied_out,
    raised,
    times,
    total,
)
from rosenblatt.expression.text import as_fraction, to_text

MOST_TERMS = 20  # A longer sum is a list of weights, which no arrangement makes readable.
_SAME = 1e-11  # Coefficients this close, for their size, differ only by rounding.
_DIGITS = 6  # Forms are compared by the length of their text, with numbers as a report shows them.


def arranged(expression: Expression, names: Sequence[str]) -> Expression:
    """The shortest form found. Within a term, columns stand in the order of `names`."""
    if len(terms_of(expression)) > MOST_TERMS:
        return expression
    return _Arranger(names).expression(expression)


def about(expression: Expression, centres: Mapping[str, float], names: Sequence[str]) -> Expression:
    """The same ratio of polynomials, in the powers of each column's distance from its centre."""
    moved = substitute(expression, {name: add(Column(name), c) for name, c in centres.items()})
    arranger = _Arranger(names)
    above, below = map(arranger.plain_sum, multiplied_out(moved))
    distances = {name: add(Column(name), -centre) for name, centre in centres.items()}
    return substitute(multiply(above, power(below, -1)), distances)


class _Arranger:
    def __init__(self, names: Sequence[str]) -> None:
        self.places = {name: j for j, name in enumerate(names)}

    def expression(self, expression: Expression) -> Expression:
        above, below = multiplied_out(expression)
        if len(above) + len(below) > MOST_TERMS or not above:
            return expression
        if below == UNITY:
            return self._sum(above)
        above, below = _cleared(above, below)
        whole = multiply(self._factored(above), power(self._sum(below), -1))
        return min([whole, *self._divided(above, below)], key=_length)

    def plain_sum(self, polynomial: Polynomial) -> Expression:
        return _positive_first([self._term(m, c) for m, c in polynomial.items()])

    def _sum(self, polynomial: Polynomial) -> Expression:
        return min(self._with_squares(polynomial), self._factored(polynomial), key=_length)

    def _factored(self, polynomial: Polynomial) -> Expression:
        """With what all the terms share written once."""
        shared, size = _shared_powers(polynomial), _shared_size(polynomial)
        rest = times(polynomial, {raised(shared, -1): 1 / size})
        return multiply(self._term(shared, size), self._with_squares(rest))

    def _with_squares(self, polynomial: Polynomial) -> Expression:
        """Write a² − 2ab + b² as (a − b)²."""
        left, squares = dict(polynomial), []
        for first, second in combinations(polynomial, 2):
            if first in left and second in left and (root := _root(left, first, second)):
                squares.append(multiply(float(left[first]), power(self.plain_sum(root), 2)))
                for monomial in times(root, root):
                    del left[monomial]
        return _positive_first([*squares, *(self._term(m, c) for m, c in left.items())])

    def _divided(self, above: Polynomial, below: Polynomial) -> Iterator[Expression]:
        """A quotient plus a remainder over the divisor, wherever the two have fewer terms."""
        shared = _shared_powers(above)
        above = times(above, {raised(shared, -1): Fraction(1)})
        variables = {variable for monomial in below for variable, _ in monomial}
        for variable in sorted(variables, key=self._place):
            quotient, remainder = _long_division(above, below, variable)
            if quotient and len(quotient) + len(remainder) < len(above):
                terms = [self._term(m, c) for m, c in quotient.items()]
                if remainder:
                    terms.append(multiply(self._factored(remainder), power(self._sum(below), -1)))
                yield multiply(self._term(shared, Fraction(1)), _positive_first(terms))

    def _term(self, monomial: Monomial, coefficient: Fraction) -> Expression:
        ordered = sorted(monomial, key=lambda pair: self._place(pair[0]))
        return multiply(float(coefficient), *(self._factor(*pair) for pair in ordered))

    def _factor(self, variable: Expression, exponent: float) -> Expression:
        if isinstance(variable, Column):
            return power(variable, exponent)
        if exponent == 1:
            return with_children(variable, self.expression)
        inside = self.expression(variable)
        match inside:
            case Power(base, Constant(-1)):  # √(1/D) is 1/√D.
                return power(base, -exponent)
        return power(inside, exponent)

    def _place(self, variable: Expression) -> tuple[bool, list[int], str]:
        """Columns come first, and then functions and roots."""
        places = [self.places.get(name, -1) for name in columns_of(variable)]
        return not isinstance(variable, Column), places, to_text(variable)


def _length(expression: Expression) -> int:
    return len(to_text(expression, _DIGITS))


def _positive_first(terms: list[Expression]) -> Expression:
    """Write 4 − x, not −x + 4."""
    positive = (i for i, term in enumerate(terms) if split_coefficient(term)[0] > 0)
    if first := next(positive, 0):
        terms = [terms[first], *terms[:first], *terms[first + 1 :]]
    return add(*terms)


def _cleared(above: Polynomial, below: Polynomial) -> tuple[Polynomial, Polynomial]:
    """Multiply both sides so that the denominator has no fractions.

    One is left alone that is 1 plus ratios of columns, as 1 − v²/c² is: that is how it is known.
    """
    has_ratios = all(any(exponent > 0 for _, exponent in m) for m in below if m)
    if NO_VARIABLES in below and has_ratios:
        return above, below
    lowest: dict[Expression, float] = {}
    for variable, exponent in (pair for monomial in below for pair in monomial):
        lowest[variable] = min(exponent, lowest.get(variable, 0))
    factor = {frozenset((v, -e) for v, e in lowest.items() if e): Fraction(1)}
    return times(above, factor), times(below, factor)


def _shared_powers(polynomial: Polynomial) -> Monomial:
    """The powers that divide every term. A fitted exponent is only ever taken out whole."""
    shared = []
    for variable, _ in next(iter(polynomial)):
        exponents = [dict(monomial).get(variable, 0) for monomial in polynomial]
        simple = all(as_fraction(exponent) is not None for exponent in exponents)
        one_sign = min(exponents) > 0 or max(exponents) < 0
        if one_sign and (simple or len(set(exponents)) == 1):
            shared.append((variable, min(exponents, key=abs)))
    return frozenset(shared)


def _shared_size(polynomial: Polynomial) -> Fraction:
    """The coefficient of which the others are the simplest multiples, or else 1."""
    sizes = [abs(coefficient) for coefficient in polynomial.values()]
    heights = {size: sum(_height(other / size) for other in sizes) for size in sizes}
    best = min(sizes, key=heights.__getitem__)
    size = best if heights[best] < inf else Fraction(1)
    return -size if max(polynomial.values()) < 0 else size


def _height(ratio: Fraction) -> float:
    """How large the parts of a simple fraction are; infinity for any other number."""
    fraction = as_fraction(float(f"{float(ratio):.12g}")) if ratio <= 12 else None
    return fraction.numerator + 2 * fraction.denominator if fraction else inf


def _root(polynomial: Polynomial, first: Monomial, second: Monomial) -> Polynomial | None:
    """The sum a + k·b, if the polynomial holds its square with `first` as a² and `second` as b²."""
    ratio = polynomial[second] / polynomial[first]
    if any(exponent % 2 for _, exponent in first | second) or not 1e-150 < ratio < 1e150:
        return None
    a, b = raised(first, 0.5), raised(second, 0.5)
    k = polynomial.get(joined(a, b), 0) / (2 * polynomial[first])
    return {a: Fraction(1), b: k} if abs(abs(k) / sqrt(ratio) - 1) < _SAME else None


def _long_division(
    above: Polynomial, below: Polynomial, variable: Expression
) -> tuple[Polynomial, Polynomial]:
    """The quotient and the remainder, as polynomials in one variable."""

    def degree(monomial: Monomial) -> float:
        return dict(monomial).get(variable, 0)

    leading = max(below, key=degree)
    quotient: Polynomial = {}
    remainder = above
    for _ in range(MOST_TERMS):
        top = max(remainder, key=degree, default=NO_VARIABLES)
        if not remainder or degree(top) < degree(leading):
            break
        step = {joined(top, raised(leading, -1)): remainder[top] / below[leading]}
        quotient = total([quotient, step])
        left = total([remainder, times(times(step, below), {NO_VARIABLES: Fraction(-1)})])
        remainder = {
            m: c for m, c in left.items() if abs(c) > _SAME * abs(float(remainder.get(m, 0)))
        }
    return quotient, remainder
