"""What a person would not believe of a fitted shape, and how they would write its numbers."""

from collections.abc import Callable, Collection
from dataclasses import replace
from math import inf, log, nan, pi, remainder
from string import digits

import numpy as np

from rosenblatt.arrays import TINY, Floats
from rosenblatt.formulas.search.functions.laws import Law, Role
from rosenblatt.formulas.search.functions.units import LEAST_TURN
from rosenblatt.model.expression import (
    Call,
    Centred,
    Constant,
    Expression,
    Formula,
    Parameter,
    Power,
    Product,
    Variable,
    terms_of,
)
from rosenblatt.model.expression.nodes import parameters_of, walk, with_values

_STEPS_CHECKED = 200
_OVERSHOOT = 0.5  # Of the target's range: how far a curve may stray beyond it between rows.
_ASTRAY = 3.0  # Nats for a peak or midpoint that lies a whole range beyond the rows.
_DOUBTFUL = 0.25  # A number's standard error, as a share of its value.
_UNSEEN = 1.5  # The weight of such doubts. The amplitude is then in doubt too.
_EFFORT = 0.1  # Of `global_minimum`'s, for phases alone.
_LEAST_EXPONENT = 0.01  # Below it exp(u) is 1 + u.
_MOST_ROWS = 0.99  # A bend that only the other rows show is no bend.
_LARGEST_POWER = 12  # Of a unit.
_FURTHEST = 2.0  # Ranges beyond the rows, from which a centre is no more far-fetched.
_LEAST_CHARGE = 0.1  # Nats. Less would only break ties.


def is_imitation(tree: Expression, values_of: Callable[[Expression], Floats]) -> bool:
    """Whether it has a function that hardly bends, or a huge power: these only mimic."""
    for part in walk(tree):
        match part:
            case Call("sin", argument):
                if not np.ptp(values_of(argument)) > LEAST_TURN:
                    return True
            case Call("tanh", argument):
                if not np.abs(values_of(argument)).max() > LEAST_TURN:
                    return True
            case Call("exp", argument):
                if np.quantile(np.abs(values_of(argument)), _MOST_ROWS) < _LEAST_EXPONENT:
                    return True
            case Power(base, Constant(e) | Parameter(_, e)) if abs(e) > _LARGEST_POWER:
                if not isinstance(base, Variable):
                    return True
    return False


def misuses_a_date(tree: Expression, dates: Collection[str]) -> bool:
    """Whether it has a date's root, pole or log, which depend on the day that counts as zero."""

    def scales_with_a_date(node: Expression) -> bool:
        match node:
            case Variable(name) | Centred(name):
                return name in dates
            case Product(factors):
                return any(map(scales_with_a_date, factors))
            case Power(inner) | Call("abs", inner):
                return scales_with_a_date(inner)
        return False

    for part in walk(tree):
        match part:
            case Power(_, Constant(exponent)) if exponent > 0 and exponent % 1 == 0:
                continue
            case Power(inner) | Call("log", inner) if scales_with_a_date(inner):
                return True
    return False


def checked(law: Law, j: int) -> Law:
    """Refuse a pole or a spike between the rows, and charge for what is far-fetched.

    That is large terms that cancel, and a centre where nothing was measured.
    """
    x, y = np.unique(law.sample.X[:, j]), law.sample.y
    law = _without_aliases(law, float(np.median(np.diff(x))))
    if law.score == inf or law.exact:
        return law
    X = np.zeros((_STEPS_CHECKED, len(law.names)))
    X[:, j] = np.interp(np.linspace(0, len(x) - 1, _STEPS_CHECKED), np.arange(len(x)), x)
    terms = np.array([Formula(law.names, term).evaluate(X) for term in terms_of(law.tree)])
    curve, slack = terms.sum(axis=0), _OVERSHOOT * np.ptp(y)
    if not (y.min() - slack <= curve.min() and curve.max() <= y.max() + slack):
        return replace(law, error=inf)
    cancelling = log(np.abs(terms).sum() / (np.abs(curve).sum() + TINY) + TINY)
    centres = [value for name, value in law.values.items() if name.rstrip(digits) in ("m", "K")]
    astray = sum(max(x[0] - centre, centre - x[-1], 0) for centre in centres) / np.ptp(x)
    charge = cancelling + _ASTRAY * min(astray, _FURTHEST) + _unseen(law)
    return replace(law, cost=law.cost + charge) if charge > _LEAST_CHARGE else law


def _without_aliases(law: Law, step: float) -> Law:
    """Rows a `step` apart cannot tell a wave from one that turns once more in each step."""
    for name in (name for name in law.values if name.rstrip(digits) == "w"):
        if pi < abs(law.values[name]) * step < inf:
            slower = remainder(law.values[name], 2 * pi / step)
            phases = {other: nan for other in law.values if other.rstrip(digits) == "phi"}
            law = replace(law, tree=with_values(law.tree, law.values | phases | {name: slower}))
            law = law.searched(_EFFORT)
            if abs(law.values[name]) * step > pi:
                return replace(law, error=inf)
    return law


def _unseen(law: Law) -> float:
    """Nats for numbers that the rows hardly fix. With a rate near 0, any shape is a line."""
    errors, placed = law.errors(), (Role.CENTRE, Role.PHASE)
    doubts = [
        errors[name] / (abs(value) + TINY)
        for name, value in law.values.items()
        if law.inner.get(name) not in placed and name.rstrip(digits) not in ("a", "b", "c")
    ]
    return _UNSEEN * float(np.log1p((np.minimum(doubts, 1) / _DOUBTFUL) ** 2).sum())


def with_usual_signs(law: Law) -> Law:
    """The same curve with each width, frequency and amplitude above 0, and its phase within ±π."""
    values = law.values
    for term in terms_of(law.tree):
        own = {name.rstrip(digits): name for name in parameters_of(term)}
        if "s" in own:
            values[own["s"]] = abs(values[own["s"]])
        if "phi" in own:
            a, w, phi = (values[own[stem]] for stem in ("a", "w", "phi"))
            phi = (pi - phi if w < 0 else phi) + (pi if a < 0 else 0)
            values |= {own["a"]: abs(a), own["w"]: abs(w), own["phi"]: remainder(phi, 2 * pi)}
    return replace(law, tree=with_values(law.tree, values))
