"""A network as a formula in the user's units, and in the form that a person would write."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import permutations
from math import copysign, isclose, log, pi, remainder
from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.formulas.search import rule
from rosenblatt.formulas.search.parts import KINDS
from rosenblatt.formulas.search.rule import EXPONENTS, FREE, KIND, NUMBER, PARENT, SWITCH
from rosenblatt.formulas.search.sample import ENOUGH_ROWS, Sample, evenly_spaced
from rosenblatt.formulas.search.simple import UNLISTED, costs_of_exponents
from rosenblatt.inference.naming import is_simple
from rosenblatt.model.expression import (
    Call,
    Constant,
    Expression,
    Formula,
    Power,
    Sum,
    add,
    multiply,
    power,
)
from rosenblatt.model.expression.centres import about_round_centres
from rosenblatt.model.expression.nodes import (
    renamed,
    split_coefficient,
    terms_of,
    walk,
    with_children,
)
from rosenblatt.model.expression.simplify import arranged, reading_order
from rosenblatt.model.expression.text import FEWEST_DIGITS, PI_MULTIPLES, tidy_exponent, to_text

_NAMES = {kind: name for name, kind in KINDS.items()}
_INNER_FRACTION = 3.0  # Nats, for a negative power in a sum. A simple positive one reads better.
_SHORT_DIGITS = (4, 6, 9)  # At which the numbers of an exact law are tried.
_MUCH_SHORTER = 0.9  # The form that was found must be, to displace the one that `arranged` gives.


class _Term(NamedTuple):
    coefficient: float
    exponents: Floats
    factors: tuple[Expression, ...]
    is_fixed: bool = False
    """Whether its coefficient is in a simple ratio to the others that are."""

    @property
    def is_constant(self) -> bool:
        return not (self.exponents.any() or self.factors)


@dataclass(frozen=True)
class Reader:
    """`X` has all the rows, since they say where a sum needs `abs`."""

    nodes: Floats
    sample: Sample
    names: tuple[str, ...]
    X: Floats
    leads_with_one: bool = True
    """Whether a sum under a power is written 1 + x/K, or x + K."""

    def formula(self, is_exact: bool) -> Formula:
        """An exact law's numbers may be shorter in one of its forms."""
        has_choice = is_exact and (self.nodes[:, KIND] == rule.POWER).any()
        readers = [self, replace(self, leads_with_one=False)] if has_choice else [self]
        forms = (reader._shortest(is_exact) for reader in readers)
        X = self.sample.X[evenly_spaced(len(self.sample), ENOUGH_ROWS)]
        return min(forms, key=lambda form: _length(form.expression)).precise_on(X)

    def _shortest(self, is_exact: bool) -> Formula:
        """The form that was found, if it is much shorter than one that only its value decides."""
        scale, sample = self.nodes[0, NUMBER] * self.sample.unit, self.sample
        terms = [t._replace(coefficient=_simplified(scale * t.coefficient)) for t in self._terms(0)]
        keeps_terms = bool(self.nodes[:, EXPONENTS + FREE :: 2].any())

        def tidy(expression: Expression) -> Formula:
            formula = Formula(self.names, expression)
            return shortened(formula, sample) if is_exact else formula

        found = other = tidy(self._with_true_signs(self._sum(terms)))
        if not keeps_terms:
            other = about_round_centres(found, sample.X[evenly_spaced(len(sample), ENOUGH_ROWS)])
        is_moved = other.expression != found.expression
        form = arranged(other.expression, self.names, keeps_terms)
        if (signed := self._with_true_signs(form)) != form:
            form = arranged(signed, self.names, keeps_terms)
        other = tidy(form)
        is_shorter = _length(found.expression) < _MUCH_SHORTER * _length(other.expression)
        has_fewer_terms = _signs(found.expression) < _signs(other.expression)
        return found if (is_shorter or has_fewer_terms) and not is_moved else other

    def _with_true_signs(self, expression: Expression) -> Expression:
        """|x| for √(x²), and no `abs` on a sum that keeps its sign."""
        match expression := with_children(expression, self._with_true_signs):
            case Power(Power(base, Constant(even)), Constant(0.5)) if even % 2 == 0:
                return power(self._with_true_signs(Call("abs", base)), even / 2)
            case Call("abs", Sum(terms)) if np.ptp(signs := np.sign(self._values(Sum(terms)))) < 2:
                return add(*(multiply(np.sign(signs.sum()), term) for term in terms))
        return expression

    def values_of_term(self, i: int) -> Floats:
        return self.nodes[0, NUMBER] * self.sample.unit * self._values(self._sum([self._term(i)]))

    def _terms(self, parent: int) -> list[_Term]:
        return _in_order(_with_a_logistic(list(map(self._term, self._children(parent)))))

    def _children(self, parent: int) -> list[int]:
        return [i for i in np.flatnonzero(self.nodes[:, PARENT] == parent).tolist() if i]

    def _term(self, i: int) -> _Term:
        exponents = self.nodes[i, EXPONENTS::2]
        centres = np.array([column.centre for column in self.sample.columns])
        coefficient = self.nodes[i, NUMBER] * np.exp(-exponents @ centres)
        factors: list[Expression] = []
        for child in self._children(i):
            part = (
                self._power(child) if self.nodes[child, KIND] == rule.POWER else self._call(child)
            )
            coefficient, exponents = coefficient * part.coefficient, exponents + part.exponents
            factors += part.factors
        return _Term(
            float(coefficient), exponents, tuple(factors), not self.nodes[i, NUMBER + FREE]
        )

    def _power(self, i: int) -> _Term:
        """What can stand outside the sum is taken there."""
        terms, p = self._terms(i), tidy_exponent(self.nodes[i, NUMBER])
        is_whole = p % 1 == 0 and not self.nodes[i, NUMBER + FREE]
        columns = range(len(self.sample.columns))
        shared = np.array([self._shared(terms, j, p, is_whole) for j in columns])
        terms = _in_order(term._replace(exponents=term.exponents - shared) for term in terms)
        fixed = [term for term in terms if term.is_fixed]
        leaders = fixed if len(fixed) > 1 and self.leads_with_one else terms
        size = abs(
            leaders[-1 if leaders[-1].is_constant and self.leads_with_one else 0].coefficient
        )
        signs = np.sign(self._values(self._sum(terms)))
        is_mixed = signs.min() < 0 < signs.max()
        by = np.copysign(size, terms[0].coefficient if is_mixed else signs.sum())
        terms = [term._replace(coefficient=_simplified(term.coefficient / by)) for term in terms]
        base = self._sum(_as_a_logistic(terms) if p < 0 else terms, one_first=True)
        base = Call("abs", base) if is_mixed and not is_whole else base
        outside = float(np.float_power(by if is_whole else size, p))
        return _Term(outside, p * shared, (power(base, p),))

    def _shared(self, terms: list[_Term], j: int, p: float, is_whole: bool) -> float:
        """The power of column j that leaves the simplest exponents, within the sum and outside."""
        exponents, kind = np.array([term.exponents[j] for term in terms]), self.sample.kinds[j]
        if (kind >= rule.SIGNED and not is_whole) or np.abs(exponents).max() <= SWITCH:
            return 0.0
        if kind == rule.WITH_ZERO or (costs_of_exponents(exponents) == UNLISTED).any():
            return float(exponents.min())
        options = np.unique(np.append(exponents, 0))
        left = exponents - options[:, None]
        costs = (costs_of_exponents(left) + _INNER_FRACTION * (left < 0)).sum(axis=1)
        return float(options[np.argmin(costs + costs_of_exponents(p * options) / 2)])

    def _call(self, i: int) -> _Term:
        terms, name, sign = self._terms(i), _NAMES[int(self.nodes[i, KIND])], 1.0
        terms = [term._replace(coefficient=_simplified(term.coefficient)) for term in terms]
        none = np.zeros(len(self.sample.columns))
        if name == "exp":
            return _Term(1.0, none, self._exponential(terms))
        if name == "log":
            signs = np.sign(self._values(self._sum(terms)))
            inside = self._sum(_negated(terms) if signs.max() <= 0 else terms, one_first=True)
            is_mixed = signs.min() < 0 < signs.max()
            return _Term(1.0, none, (Call(name, Call("abs", inside) if is_mixed else inside),))
        if terms[0].coefficient < 0 and name != "arccos":
            terms, sign = _negated(terms), 1.0 if name == "cos" else -1.0
        if terms[-1].is_constant and name in ("sin", "cos"):
            terms[-1] = terms[-1]._replace(coefficient=remainder(terms[-1].coefficient, 2 * pi))
        return _Term(sign, none, (Call(name, self._sum(terms)),))

    def _exponential(self, terms: list[_Term]) -> tuple[Expression, ...]:
        """Write x^u for exp(u·log x)."""
        powers, rest = [], []
        for term in terms:
            logs = [one for one in term.factors if isinstance(one, Call) and one.function == "log"]
            if len(logs) == 1:
                others = tuple(one for one in term.factors if one is not logs[0])
                powers.append(power(logs[0].argument, self._sum([term._replace(factors=others)])))
            else:
                rest.append(term)
        return *powers, *([Call("exp", self._sum(rest))] if rest else [])

    def _sum(self, terms: list[_Term], one_first: bool = False) -> Expression:
        if one_first and terms[-1].is_constant and terms[-1].coefficient == 1:
            terms = [terms[-1], *terms[:-1]]
        written = [
            multiply(term.coefficient, *map(self._factor, *_nonzero(term.exponents)), *term.factors)
            for term in terms
        ]
        has_one_column = np.count_nonzero(self.nodes[:, EXPONENTS::2].any(axis=0)) == 1
        order = reading_order([split_coefficient(one)[0] for one in written], has_one_column)
        return add(*(written[place] for place in order))

    def _factor(self, j: int, exponent: float) -> Expression:
        """The search saw a negative column's sizes, but a whole power is printed without `abs`."""
        column = self.sample.columns[j]
        size = Call("abs", column.variable) if column.sign < 0 else column.variable
        if exponent == SWITCH:
            return Call("sign", size)
        exponent = tidy_exponent(exponent)
        if exponent % 1 == 0:
            return multiply(column.sign**exponent, power(column.variable, exponent))
        return power(size, exponent)

    def _values(self, expression: Expression) -> Floats:
        return np.nan_to_num(Formula(self.names, expression).evaluate(self.X))


def _in_order(terms: Iterable[_Term]) -> list[_Term]:
    """By their first column and its falling power, with a constant last."""

    def order(term: _Term) -> tuple[float, ...]:
        exponents = term.exponents.round(6)
        first = min(np.flatnonzero(exponents).tolist(), default=len(exponents))
        return term.is_constant, first, *-exponents

    return sorted(terms, key=order)


def _nonzero(exponents: Floats) -> tuple[list[int], list[float]]:
    places = np.flatnonzero((np.abs(exponents) > 1e-12) | (exponents == SWITCH))
    return places.tolist(), exponents[places].tolist()


def _negated(terms: list[_Term]) -> list[_Term]:
    return [term._replace(coefficient=-term.coefficient) for term in terms]


def _simplified(number: float) -> float:
    """Without the rounding of the change of units, if it is a short decimal or a multiple of π."""
    options = float(f"{abs(number):.4g}"), *PI_MULTIPLES
    near = (one for one in options if isclose(one, abs(number), rel_tol=1e-12))
    return copysign(next(near, number), number)


def _with_a_logistic(terms: list[_Term]) -> list[_Term]:
    """Write 2/(1 + exp(−2u)) for 1 + tanh(u)."""
    for wave, level in permutations(terms, 2):
        match wave.factors:
            case (Call("tanh", u),) if not level.factors and all(wave.exponents == level.exponents):
                if isclose(abs(ratio := wave.coefficient / level.coefficient), 1):
                    inside = add(*(multiply(-2 * round(ratio), term) for term in terms_of(u)))
                    factor = power(add(1, Call("exp", inside)), -1)
                    logistic = level._replace(coefficient=2 * level.coefficient, factors=(factor,))
                    return [
                        logistic,
                        *(one for one in terms if one is not wave and one is not level),
                    ]
    return terms


def _as_a_logistic(terms: list[_Term]) -> list[_Term]:
    """Write 1 + exp(u + b) for 1 + c·exp(u)."""
    match terms:
        case [_Term(c, exponents, (Call("exp", u),)), one] if (
            one.is_constant and one.coefficient == 1
        ):
            if c > 0 and not (is_simple(c) or exponents.any()):
                rest = [part for part in terms_of(u) if not isinstance(part, Constant)]
                shift = add(log(c), *(part for part in terms_of(u) if isinstance(part, Constant)))
                return [_Term(1.0, exponents, (Call("exp", add(*rest, shift)),)), one]
    return terms


def _length(expression: Expression) -> int:
    return len(to_text(renamed(expression, defaultdict(lambda: "abc")), FEWEST_DIGITS))


def _signs(expression: Expression) -> int:
    return sum(len(node.terms) - 1 for node in walk(expression) if isinstance(node, Sum))


def shortened(formula: Formula, sample: Sample) -> Formula:
    """An exact law with 3 for 3.0000000000004, if that fits every row as well."""
    some = evenly_spaced(len(sample), ENOUGH_ROWS)
    X, y = sample.X[some], sample.y[some]
    typical_error = np.median(np.abs(formula.evaluate(X) - y))
    allowed = 2 * typical_error + sample.rounding * (np.abs(y) + np.median(np.abs(y)))
    for digits in _SHORT_DIGITS:
        shorter = formula.rounded(digits)
        if (np.abs(shorter.evaluate(X) - y) <= allowed).all():
            return shorter
    return formula
