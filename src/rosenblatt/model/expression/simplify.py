"""Put a formula as a person would write it. Each step keeps its value.

(3x − x² − y + 4) / (1/x + 1)
x (3x − x² − y + 4) / (1 + x)        no fraction within a denominator
x (4 − x − y / (1 + x))              long division, where it leaves fewer terms
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from math import copysign, isclose, sqrt

from rosenblatt.model.expression.nodes import (
    Call,
    Centred,
    Constant,
    Expression,
    Power,
    Product,
    Sum,
    Variable,
    add,
    multiply,
    power,
    renamed,
    scaled,
    split_coefficient,
    terms_of,
    with_children,
)
from rosenblatt.model.expression.polynomials import (
    NO_VARIABLES,
    SAME,
    UNITY,
    Monomial,
    Polynomial,
    degree,
    exponent_in,
    joined,
    long_division,
    multiplied_out,
    order_of,
    raised,
    times,
    variables_of,
)
from rosenblatt.model.expression.text import (
    FEWEST_DIGITS,
    as_fraction,
    is_reciprocal,
    nearest_fraction,
    to_text,
)

MOST_TERMS = 20  # A longer sum is a list of weights, which no arrangement makes readable.
_LARGEST_MULTIPLE = 12  # A coefficient is taken outside if the others are small multiples of it.
_LARGEST_COEFFICIENT = 1e100  # Beyond it and its reciprocal, the steps could overflow.


def arranged(expression: Expression, names: Sequence[str], keep_terms: bool = False) -> Expression:
    """The shortest form found. Within a term, columns stand in the order of `names`.

    With `keep_terms`, each term keeps its place, and only what they share is taken outside.
    """
    if len(terms_of(expression)) > MOST_TERMS:
        return expression
    return _Arranger(names, keep_terms).arranged(expression)


def reading_order(coefficients: Sequence[float], has_one_column: bool) -> list[int]:
    """An order of a sum's terms that starts with a positive one: 4 − x, not −x + 4."""
    places = list(range(len(coefficients)))
    if not places or coefficients[0] > 0:
        return places
    if has_one_column and coefficients[-1] > 0:  # Falling powers become rising ones.
        return places[::-1]
    return sorted(places, key=lambda place: coefficients[place] < 0)


class _Arranger:
    def __init__(self, names: Sequence[str], keep_terms: bool) -> None:
        self.places = {name: j for j, name in enumerate(names)}
        self.keep_terms = keep_terms

    def arranged(self, expression: Expression) -> Expression:
        above, below = multiplied_out(expression)
        sizes = [abs(coefficient) for coefficient in (*above.values(), *below.values())]
        is_safe = all(1 / _LARGEST_COEFFICIENT < size < _LARGEST_COEFFICIENT for size in sizes)
        if not (above and below and is_safe) or len(sizes) > MOST_TERMS:
            return expression
        if below == UNITY:
            return _shortest(self._sums(above))
        above, below = _cleared(above, below)
        if not self.keep_terms:
            above, below = _by_falling_powers(above), _by_falling_powers(below)
            if below.get(NO_VARIABLES) == 1:  # Write 1 + x, not x + 1.
                below = UNITY | _by_falling_powers(below, reverse=True)
        reciprocal = power(_shortest(self._sums(below)), -1)
        forms = [multiply(form, reciprocal) for form in self._factored(above)]
        if not self.keep_terms:
            forms += self._divided(above, below, reciprocal)
        return _shortest(forms)

    def _sums(self, polynomial: Polynomial) -> list[Expression]:
        """The ways to write a polynomial."""
        if len(polynomial) == 1:
            return [self._term(*term) for term in polynomial.items()]
        return [*self._factored(polynomial), self._plain(polynomial)]

    def _factored(self, polynomial: Polynomial) -> list[Expression]:
        """The ways to write it with what all its terms share standing outside."""
        shared, forms = _shared_powers(polynomial), []
        for size in _shared_sizes(polynomial):
            rest = times(polynomial, {raised(shared, -1): 1.0})
            rest = {monomial: _tidy(coefficient / size) for monomial, coefficient in rest.items()}
            forms.append(multiply(self._term(shared, size), self._plain(rest)))
        return forms

    def _plain(self, polynomial: Polynomial) -> Expression:
        """Term by term, but with (a − b)² for a² − 2ab + b²."""
        if self.keep_terms:
            return add(*(self._term(*term) for term in polynomial.items()))
        left, squares = dict(polynomial), []
        for first, second in combinations(polynomial, 2):
            if first in left and second in left and (root := _square_root(left, first, second)):
                size = left[first] / next(iter(root.values())) ** 2
                squares.append(multiply(_tidy(size), power(self._plain(root), 2)))
                for monomial in times(root, root):
                    del left[monomial]
        terms = [*squares, *(self._term(*term) for term in left.items())]
        return _in_reading_order(terms, len(variables_of(polynomial)) == 1)

    def _divided(
        self, above: Polynomial, below: Polynomial, reciprocal: Expression
    ) -> Iterator[Expression]:
        """A quotient, and any remainder over the divisor, wherever that saves terms."""
        shared = _lowest_powers(above)
        above = times(above, {raised(shared, -1): 1.0})
        for variable in sorted(variables_of(below), key=lambda x: order_of(x, self.places)):
            for quotient, remainder in long_division(above, below, variable):
                if not remainder:
                    yield _shortest(self._sums(times(quotient, {shared: 1.0})))
                elif len(quotient) + len(remainder) < len(above):
                    terms = [self._term(*term) for term in quotient.items()]
                    terms.append(multiply(_shortest(self._factored(remainder)), reciprocal))
                    yield multiply(self._term(shared, 1.0), _in_reading_order(terms, False))

    def _term(self, monomial: Monomial, coefficient: float) -> Expression:
        ordered = sorted(monomial, key=lambda pair: order_of(pair[0], self.places))
        roots = [(x, by) for x, by in ordered if isinstance(x, Variable) and abs(by) == 0.5]
        if len(roots) < 2 or self.keep_terms:
            roots = []
        factors = [self._factor(*pair) for pair in ordered if pair not in roots]
        if roots:  # Write √(a/b), not √a/√b.
            sign = 1 if any(by > 0 for _, by in roots) else -1
            inside = multiply(*(power(x, 2 * sign * by) for x, by in roots))
            factors.append(power(inside, sign / 2))
        coefficient, others = split_coefficient(multiply(coefficient, *factors))
        return scaled(_tidy(coefficient), others)

    def _factor(self, variable: Expression, exponent: float) -> Expression:
        if isinstance(variable, Variable | Centred):
            return power(variable, exponent)
        if float(exponent).is_integer() and not isinstance(variable, Sum | Product):
            return power(with_children(variable, self.arranged), exponent)
        inside = self.arranged(variable)
        return _root_of(inside, exponent) if abs(exponent) == 0.5 else power(inside, exponent)


def _root_of(inside: Expression, exponent: float) -> Expression:
    """Write |a − b|/√c, not √((a − b)²/c)."""
    coefficient, factors = split_coefficient(inside)
    outside, left = [], []
    for factor in factors:
        match factor:
            case Power(Sum() as base, Constant(by)) if by % 2 == 0:
                outside.append(power(Call("abs", base), by * exponent))
            case _:
                left.append(factor)
    outside.append(power(abs(coefficient), exponent))
    radicand = multiply(copysign(1, coefficient), *left)
    if coefficient > 0 and all(map(is_reciprocal, left)):
        return multiply(*outside, power(power(radicand, -1), -exponent))
    return multiply(*outside, power(radicand, exponent))


def _shortest(forms: list[Expression]) -> Expression:
    """By its text as a report shows it, but with names of one length. The first wins a tie."""
    one_name: dict[str, str] = defaultdict(lambda: "abc")

    def length(form: Expression) -> int:
        return len(to_text(renamed(form, one_name), FEWEST_DIGITS).replace(" ", ""))

    return min(forms, key=length) if len(forms) > 1 else forms[0]


def _in_reading_order(terms: list[Expression], has_one_column: bool) -> Expression:
    coefficients = [split_coefficient(term)[0] for term in terms]
    return add(*(terms[place] for place in reading_order(coefficients, has_one_column)))


def _tidy(number: float) -> float:
    """Undo the rounding in a product or ratio of short numbers."""
    for short in nearest_fraction(number), float(f"{number:.{FEWEST_DIGITS}g}"):
        if isclose(short, number, rel_tol=SAME):
            return short
    return number


def _cleared(above: Polynomial, below: Polynomial) -> tuple[Polynomial, Polynomial]:
    """Multiply both sides so that the denominator has no fractions.

    One is left alone that is 1 plus ratios of columns, as 1 − v²/c² is: that is how it is known.
    """
    has_ratios = all(any(exponent > 0 for _, exponent in m) for m in below if m)
    if NO_VARIABLES in below and has_ratios:
        return above, below
    factor = {frozenset((x, -by) for x, by in _lowest_powers(below) if by < 0): 1.0}
    return times(above, factor), times(below, factor)


def _by_falling_powers(polynomial: Polynomial, reverse: bool = False) -> Polynomial:
    """One in several variables keeps its order."""
    if len(variables_of(polynomial)) != 1:
        return polynomial
    return {m: polynomial[m] for m in sorted(polynomial, key=degree, reverse=not reverse)}


def _lowest_powers(polynomial: Polynomial) -> Monomial:
    """Dividing by them leaves no shared factor, and no fraction."""
    lowest = ((x, min(exponent_in(m, x) for m in polynomial)) for x in variables_of(polynomial))
    return frozenset((x, exponent) for x, exponent in lowest if exponent)


def _shared_powers(polynomial: Polynomial) -> Monomial:
    """The powers that divide every term. A fitted exponent is only ever taken out whole."""
    shared = []
    for variable, _ in next(iter(polynomial)):
        exponents = [exponent_in(monomial, variable) for monomial in polynomial]
        are_simple = all(as_fraction(exponent) is not None for exponent in exponents)
        have_one_sign = min(exponents) > 0 or max(exponents) < 0
        if have_one_sign and (are_simple or len(set(exponents)) == 1):
            shared.append((variable, min(exponents, key=abs)))
    return frozenset(shared)


def _shared_sizes(polynomial: Polynomial) -> list[float]:
    """The numbers that could stand outside: 1, and any of which the rest are simple multiples."""
    sizes = sorted({abs(coefficient) for coefficient in polynomial.values()})

    def is_simple(multiple: float) -> bool:
        return multiple <= _LARGEST_MULTIPLE and as_fraction(_tidy(multiple)) is not None

    shared = [size for size in sizes if all(is_simple(other / size) for other in sizes)]
    sign = -1 if max(polynomial.values()) < 0 else 1
    return [sign * size for size in dict.fromkeys([1.0, *shared])]


def _square_root(polynomial: Polynomial, first: Monomial, second: Monomial) -> Polynomial | None:
    """A multiple of a + k·b, if the polynomial holds its square: `first` is a², `second` b²."""
    ratio = polynomial[second] / polynomial[first]
    if any(exponent % 2 for _, exponent in first | second) or ratio < 0:
        return None
    a, b = raised(first, 0.5), raised(second, 0.5)
    k = polynomial.get(joined(a, b), 0) / (2 * polynomial[first])
    if not (k and isclose(abs(k), sqrt(ratio), rel_tol=SAME)):
        return None
    whole = _tidy(1 / abs(k))  # Write 3a + b, not a + b/3.
    return {a: whole, b: copysign(1, k)} if whole.is_integer() else {a: 1.0, b: k}
