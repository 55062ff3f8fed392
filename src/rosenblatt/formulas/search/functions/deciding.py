"""Take a formula with functions if it has more evidence than the plain winner."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.formulas.search.functions.laws import Law
from rosenblatt.formulas.search.functions.plausible import is_imitation
from rosenblatt.formulas.search.functions.tidying import tidied
from rosenblatt.formulas.search.readout import Exponent
from rosenblatt.formulas.search.results import (
    ENOUGH_ROWS,
    MOST_RIVALS,
    NEAR,
    Candidate,
    Finding,
    Rows,
    in_shortest_form,
    shortened,
)
from rosenblatt.formulas.search.sample import evenly_spaced
from rosenblatt.inference.verdicts.numbers import searched_numbers
from rosenblatt.inference.verdicts.verdict import Judgement, Reason, Rival, judge_formula
from rosenblatt.model.expression import (
    Call,
    Centred,
    Formula,
    Parameter,
    Power,
    Variable,
    terms_of,
)
from rosenblatt.model.expression.nodes import walk, without_parameters
from rosenblatt.model.expression.polynomials import has_inner_numbers
from rosenblatt.model.expression.text import is_sum

_BEYOND_A_CONSTANT = 4.5  # Nats. So many shapes are tried that one of them will follow some noise.
_FOR_A_CURVE = 1.5  # Nats. A shape pays for being chosen among others, and a lone power does not.
_OUTLIER, _ROWS_FOR_AN_OUTLIER = 0.95, 20  # One row's share of the squared error, among so many.
_LAST_STEPS = 1000  # Of the winner's descent.
_RUNNERS_UP = 3
_SAME_CURVE = 1e-4  # The largest relative gap between two formulas that are one.


class Written(NamedTuple):
    """A law as it is shown, with parameters and with numbers, and its values on all the rows."""

    law: Law
    named: Formula
    formula: Formula
    fitted: Floats


def best_finding(plain: Finding, laws: list[Law], rows: Rows, names: tuple[str, ...]) -> Finding:
    """`laws` are in order, the best first. Whichever side loses gives runners-up."""
    written = [_written(law, rows, names) for law in _with_best_polished(laws)]
    written = [one for one in written if np.isfinite(one.fitted).all()]
    if not written:
        return plain
    best = written[0]
    if _wins(best, plain, rows):
        winner = _candidate(best, rows)
        candidates = _candidates(winner, plain, written, rows)
        others = [_rival(one.formula, rows) for one in candidates if one is not winner]
        return Finding(
            best.formula, _exponents(best), candidates, _judged(best, rows, others).verdict,
            best.law.sample.loss, winner.error, best.law.score, plain.timed_out,
            () if best.law.exact else _rivals(best.named, best.law.score, plain, written),
            named=best.named,
        )  # fmt: skip
    winner = next(one for one in plain.candidates if one.formula == plain.formula)
    return replace(
        plain,
        candidates=_candidates(winner, plain, written, rows),
        rivals=_rivals(plain.formula, plain.score, plain, written),
    )


def _with_best_polished(laws: list[Law]) -> list[Law]:
    """A long descent can show that a function was only on its way to a plainer shape."""
    for place, law in enumerate(laws):
        law = law.fitted(_LAST_STEPS)
        if law.exact or law.is_curve or not is_imitation(law.tree, law.values_of):
            return [law, *laws[place + 1 :]]
    return []


def _written(law: Law, rows: Rows, names: tuple[str, ...]) -> Written:
    some = evenly_spaced(len(rows.y), ENOUGH_ROWS)
    X, y = rows.X[some], rows.y[some]
    named = Formula(names, tidied(law.tree, lambda part: Formula(names, part).evaluate(X)))
    formula = Formula(names, without_parameters(named.expression))
    if law.exact:
        formula = shortened(formula, X, y, law.sample.summary.rounding)
        if not has_inner_numbers(named.expression):  # Its functions came out with powers of 0.
            named = formula = in_shortest_form(formula, rows.X)
    return Written(law, named, formula.precise_on(X), formula.evaluate(rows.X))


def _wins(best: Written, plain: Finding, rows: Rows) -> bool:
    law, rival = best.law, _rival(plain.formula, rows)
    if law.is_network and np.allclose(best.fitted, rival.fitted, _SAME_CURVE, 0):
        # One curve is better known by a shape's names, such as K, unless it is a mere polynomial.
        return any(isinstance(part, Power) and is_sum(part.base) for part in walk(law.tree))
    if not law.exact and _serves_one_row(best, rival, rows):
        return False
    margin = 0.0
    if not plain.formula.used:
        margin = _BEYOND_A_CONSTANT
    elif law.is_curve:
        margin = -_FOR_A_CURVE
    is_likelier = law.score + margin < plain.score
    return is_likelier and _judged(best, rows, [rival]).reason is not Reason.OUTDONE


def _serves_one_row(one: Written, rival: Rival, rows: Rows) -> bool:
    """Whether a longer formula reaches for one row, which holds nearly all the rival's error."""
    squares = rows.weight * (rival.fitted - rows.y) ** 2
    is_longer = searched_numbers(one.formula) > rival.numbers
    has_outlier = len(squares) >= _ROWS_FOR_AN_OUTLIER and squares.max() > _OUTLIER * squares.sum()
    return bool(is_longer and has_outlier and not one.law.is_curve)


def _judged(one: Written, rows: Rows, rivals: list[Rival]) -> Judgement:
    family = one.law.sample.family
    return judge_formula(
        one.named, rows.X, rows.y, one.fitted, weight=rows.weight, family=family, rivals=rivals
    )


def _rival(formula: Formula, rows: Rows) -> Rival:
    return Rival(formula.evaluate(rows.X), searched_numbers(formula))


def _candidate(one: Written, rows: Rows) -> Candidate:
    return Candidate(one.formula, _size(one.named), rows.rms_error(one.fitted), one.law.sample.loss)


def _candidates(
    winner: Candidate, plain: Finding, written: list[Written], rows: Rows
) -> tuple[Candidate, ...]:
    """The winner, and of each other size the formula with the least error."""
    new = [_candidate(one, rows) for one in written[:_RUNNERS_UP]]
    by_size = {winner.size: winner}
    for one in sorted([*plain.candidates, *new], key=lambda one: one.error):
        if not np.isclose(one.error, winner.error, _SAME_CURVE**2, 0):
            by_size.setdefault(one.size, one)
    return tuple(by_size[size] for size in sorted(by_size))


def _rivals(
    winner: Formula, score: float, plain: Finding, written: list[Written]
) -> tuple[tuple[Formula, float], ...]:
    """The formulas that are nearly as likely, each with the nats by which it trails."""
    gaps = [(one.named, one.law.score - score) for one in written]
    gaps += [(one, plain.score + gap - score) for one, gap in ((plain.formula, 0.0), *plain.rivals)]
    near = [(one, gap) for one, gap in gaps if gap < NEAR and one is not winner]
    return tuple(sorted(near, key=lambda pair: pair[1])[:MOST_RIVALS])


def _size(formula: Formula) -> int:
    """Its terms and factors, as a network counts them. A function is a factor."""
    parts = list(walk(formula.expression))
    terms = 1 + sum(len(terms_of(part)) - 1 for part in parts if is_sum(part))
    return terms + sum(isinstance(part, Variable | Centred | Call) for part in parts)


def _exponents(one: Written) -> tuple[Exponent, ...]:
    named, errors, found = one.named, one.law.errors(), []
    for place, term in enumerate(terms_of(named.expression)):
        for part in walk(term):
            match part:
                case Power(Variable(column), Parameter(name, value)):
                    found.append(Exponent(place, named.places[column], value, errors[name]))
    return tuple(found)
