"""What a search hands back: its best fits as formulas, and the verdict on the winner."""

from dataclasses import dataclass, field, replace
from math import inf
from typing import Annotated, NamedTuple

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.formulas.search.fitting import FittedNetwork, Fitter
from rosenblatt.formulas.search.ranking import are_twins, pareto_front, winner_first
from rosenblatt.formulas.search.readout import Exponent, Inputs, read_out, written_out
from rosenblatt.formulas.search.sample import evenly_spaced
from rosenblatt.inference.verdicts.numbers import searched_numbers
from rosenblatt.inference.verdicts.verdict import Rival, Verdict, judge_formula
from rosenblatt.model.expression import Call, Constant, Expression, Formula, Sum, add, multiply
from rosenblatt.model.expression.centres import about_round_centres
from rosenblatt.model.expression.nodes import with_children
from rosenblatt.model.expression.simplify import arranged
from rosenblatt.model.family import SQUARED, Family
from rosenblatt.model.fields import UNSAVED
from rosenblatt.model.uncertainty import Uncertainty

ENOUGH_ROWS = 2000  # For a check that need not see every row.
_LARGER_RUNNERS_UP = 2
_POLISHING_STEPS, _NO_GAIN = 200, 1e-18  # The winner is fitted until its numbers stop changing.
MOST_RIVALS, NEAR = 6, 20.0  # Formulas, and nats, that the intervals allow for.
_SHORT_DIGITS = (4, 6, 9)  # At which the numbers of an exact law are tried.


class Rows(NamedTuple):
    """The user's columns and target, and `weight` with a mean of 1."""

    X: Floats
    y: Floats
    weight: Floats

    def rms_error(self, fitted: Floats | float) -> float:
        size = np.abs(self.y).max() or 1.0  # Squares in the user's units could overflow.
        return float(size * np.sqrt(np.mean(self.weight * ((fitted - self.y) / size) ** 2)))


@dataclass(frozen=True)
class Candidate:
    """`size` counts terms and factors. `error` is the root mean square on the training rows."""

    formula: Formula
    size: int
    error: float
    _loss: Annotated[str, UNSAVED] = field(default="squared", repr=False, compare=False)
    """Under which the search fitted it."""


@dataclass(frozen=True)
class Finding:
    """The winner of a search, and its runners-up."""

    formula: Formula
    exponents: tuple[Exponent, ...]
    candidates: tuple[Candidate, ...]
    verdict: Verdict
    loss: str
    error: float
    score: float = inf  # As `FittedNetwork` has it.
    timed_out: bool = False
    rivals: tuple[tuple[Formula, float], ...] = ()
    """The next best formulas, each with how many nats its score is above the winner's."""
    named: Formula | None = None
    """The formula with its fitted numbers as parameters, where they have usual names."""
    family: Family = SQUARED
    uncertainty: Uncertainty | None = None
    chi_squared: float | None = None


class _Written(NamedTuple):
    """A fit as its formula, with that formula's values and RMS error on the rows."""

    fit: FittedNetwork
    formula: Formula
    exponents: tuple[Exponent, ...]
    fitted: Floats
    error: float


def finding_of(fits: list[FittedNetwork], rows: Rows, inputs: Inputs, snap: bool) -> Finding:
    """Write out the best of some fits in order, and judge the winner against the others."""
    written: list[_Written] = []
    for fit in _contenders(fits):
        is_winner = not written
        one = _written(_polished(fit, snap) if is_winner else fit, rows, inputs)
        if np.isfinite(one.error):  # In the user's units, its numbers may overflow.
            written.append(one)
    if not written:
        if any(fit.exact for fit in fits):
            raise ValueError("Floating-point overflow: the values in X or y are too large.")
        return finding_of_constant(rows, inputs.names, "squared")

    winner, *others = written
    loss = winner.fit.sample.loss
    reason = judge_formula(
        winner.formula, rows.X, rows.y, winner.fitted, weight=rows.weight,
        family=winner.fit.sample.family,
        rivals=[Rival(other.fitted, searched_numbers(other.formula)) for other in others],
    )  # fmt: skip
    best_of_size: dict[int, Candidate] = {}
    for one in written:
        size = one.fit.network.size
        best_of_size.setdefault(size, Candidate(one.formula, size, one.error, one.fit.sample.loss))
    return Finding(
        formula=winner.formula,
        exponents=winner.exponents,
        candidates=tuple(best_of_size[size] for size in sorted(best_of_size)),
        verdict=reason.verdict,
        loss=loss,
        error=winner.error,
        score=winner.fit.score,
        rivals=_rivals(fits, winner.fit, inputs),
    )


def _rivals(
    fits: list[FittedNetwork], winner: FittedNetwork, inputs: Inputs
) -> tuple[tuple[Formula, float], ...]:
    near = [fit for fit in fits if fit.score < winner.score + NEAR and not are_twins(fit, winner)]
    chosen = [] if winner.exact else near[:MOST_RIVALS]
    return tuple((read_out(fit, inputs)[0], fit.score - winner.score) for fit in chosen)


def finding_of_constant(rows: Rows, names: tuple[str, ...], loss: str) -> Finding:
    X, y, weight = rows
    mean = float(y[0] + np.average(y - y[0], weights=weight))  # Exact, if all are the same.
    formula, fitted = Formula(names, Constant(mean)), np.full(len(y), mean)
    only = Candidate(formula, 1, rows.rms_error(fitted))
    verdict = judge_formula(formula, X, y, fitted, weight=weight).verdict
    return Finding(formula, (), (only,), verdict, loss, only.error)


def _contenders(fits: list[FittedNetwork]) -> list[FittedNetwork]:
    """The winner, the best of each smaller size, and a few larger ones with a lower error."""
    if not fits:
        return []
    fits = winner_first(fits)
    winner = fits[0]
    if winner.exact:
        return pareto_front(fits)
    larger = [f for f in fits if f.network.size > winner.network.size and f.error < winner.error]
    return pareto_front(fits) + larger[:_LARGER_RUNNERS_UP]


def _polished(fit: FittedNetwork, snap: bool) -> FittedNetwork:
    """Fitted to the last digit. Without `snap`, all its numbers are set free first."""
    network, summary = fit.network, fit.sample.summary
    if not snap:
        network, _ = written_out(network, summary)
        free = np.ones_like(network.free)
        free[:, 1:] = (network.exponents != 0) & summary.has_two_sizes
        network = replace(network, free=free).tidied()
    polished = Fitter()(network, fit.sample, _POLISHING_STEPS, _NO_GAIN)
    return polished if polished.score < inf else fit


def _written(fit: FittedNetwork, rows: Rows, inputs: Inputs) -> _Written:
    """As a person would write it. Free exponents are listed by their terms, so those stay put."""
    some = evenly_spaced(len(rows.y), ENOUGH_ROWS)
    X, y = rows.X[some], rows.y[some]
    formula, exponents = read_out(fit, inputs)
    if fit.exact:
        formula = shortened(formula, X, y, fit.sample.summary.rounding)
    formula = in_shortest_form(formula, rows.X, keep_terms=bool(exponents))
    fitted = formula.evaluate(rows.X)
    return _Written(fit, formula, exponents, fitted, rows.rms_error(fitted))


def in_shortest_form(formula: Formula, X: Floats, keep_terms: bool = False) -> Formula:
    """For sums of powers. The form depends on the function alone, and not on how it was found."""
    some = X[evenly_spaced(len(X), ENOUGH_ROWS)]
    if not keep_terms:
        formula = about_round_centres(formula, some)
    expression = arranged(formula.expression, formula.names, keep_terms)
    expression = _without_needless_abs(expression, formula.names, X)
    return replace(formula, expression=expression).precise_on(some)


def _without_needless_abs(expression: Expression, names: tuple[str, ...], X: Floats) -> Expression:
    """Write a − b for |a − b|, which came from the root of a square, if a > b on every row."""
    match expression:
        case Call("abs", Sum(terms) as inside):
            values = Formula(names, inside).evaluate(X)
            if (values > 0).all():
                return inside
            if (values < 0).all():
                return arranged(add(*(multiply(-1, term) for term in terms)), names)
    return with_children(expression, lambda child: _without_needless_abs(child, names, X))


def shortened(formula: Formula, X: Floats, y: Floats, rounding: float) -> Formula:
    """An exact law with 3 for 3.0000000000004, if that fits every row as well."""
    typical_error = np.median(np.abs(formula.evaluate(X) - y))
    allowed = 2 * typical_error + rounding * (np.abs(y) + np.median(np.abs(y)))
    for digits in _SHORT_DIGITS:
        shorter = formula.rounded(digits)
        if (np.abs(shorter.evaluate(X) - y) <= allowed).all():
            return shorter
    return formula
