"""What a search found, under a `Family`: its numbers, its verdict and its standard errors.

A fit to logarithms follows the median. So whatever was explored in that way keeps its shape and
its simple numbers, and has the others fitted again, which makes its predictions means.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import isclose
from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.formulas.minimum import FULLY, Minimum, nearest_minimum, with_fitted_floor
from rosenblatt.formulas.search.results import Candidate, Exponent, Finding, Rows
from rosenblatt.formulas.search.sample import ENOUGH_ROWS, evenly_spaced
from rosenblatt.inference.naming import each_freed, with_parameters
from rosenblatt.inference.problem import Problem
from rosenblatt.inference.program import Program
from rosenblatt.inference.uncertainty import uncertainty_at, uncertainty_of
from rosenblatt.inference.verdicts.numbers import searched_numbers
from rosenblatt.inference.verdicts.verdict import Rival, Verdict, judge_formula
from rosenblatt.model.expression import (
    Call,
    Constant,
    Expression,
    Formula,
    Power,
    Product,
    Sum,
    Variable,
)
from rosenblatt.model.expression.nodes import (
    parameters_of,
    split_coefficient,
    split_fraction,
    terms_of,
    walk,
    without_parameters,
)
from rosenblatt.model.expression.text import as_fraction
from rosenblatt.model.family import Family
from rosenblatt.model.uncertainty import Snapped, Uncertainty
from rosenblatt.wording import counted

_MOST_ROWS = 50_000  # For the other formulas. On more, the winner is not in doubt.
_MOST_SNAPPED, _MOST_NUMBERS = 12, 12  # A longer formula is no law, and its exponents no news.
_STEPS = 50
_FEW_STEPS = 4  # For another formula. It starts near its end, or in a valley that has none.
# The search is surer of its winner than it should be, since it sees few of the possible shapes. So
# the rivals' scores are divided by this. `benchmarks/intervals.py` measures the coverage.
_HUMILITY = 3.0


class Training(NamedTuple):
    """The rows with their weights or error bars, as the user gave them."""

    X: Floats
    y: Floats
    weight: Floats | None
    sigma: Floats | None

    @property
    def rows(self) -> Rows:
        weight = np.ones(len(self.y)) if self.weight is None else self.weight / self.weight.max()
        if self.sigma is not None:
            weight = (self.sigma.min() / self.sigma) ** 2
        return Rows(self.X, self.y, weight / weight.mean())

    def some(self) -> "Training":
        rows = evenly_spaced(len(self.y), _MOST_ROWS)
        weight, sigma = (None if one is None else one[rows] for one in (self.weight, self.sigma))
        return Training(self.X[rows], self.y[rows], weight, sigma)

    def problem(self, tree: Expression, names: tuple[str, ...], family: Family) -> Problem:
        return Problem.of(Program.of(tree), names, *self, family)

    def fit(self, tree: Expression, names: tuple[str, ...], family: Family, steps: int) -> Minimum:
        """A descent from the tree's own numbers."""
        problem = self.problem(tree, names, family)
        [values], [deviance] = problem.fit(problem.program.values[None], steps, FULLY)
        return Minimum(problem, values, deviance)


def finished(found: Finding, training: Training, pick: int | None) -> Finding:
    """Also take the runner-up that was picked, and let error bars have their say in the verdict."""
    chosen = _chosen(found, pick)
    is_judged = chosen.formula == found.formula and training.sigma is None
    is_exact = chosen.formula == found.formula and found.verdict is Verdict.EXACT
    if is_picked := chosen.formula != found.formula:
        found = replace(found, formula=chosen.formula, rivals=(), named=None)
    X, y, weight = rows = training.rows
    family = Family.before_fitting(y, found.loss)
    if is_exact and family.power:
        family, _ = Family.likeliest(y, y, weight, [family.power])
    found = replace(found, family=family)
    if is_picked or (not is_exact and "relative" in (found.loss, chosen._loss)):
        found, is_judged = _refitted(found, training), False

    def candidate(one: Candidate) -> Candidate:
        formula = found.formula if one is chosen else one.formula
        if one is not chosen and "relative" in (found.loss, one._loss):
            tree = with_parameters(formula.expression, formula.names, tied=True)
            fit = training.some().fit(tree, formula.names, found.family, _FEW_STEPS)
            formula = _written(fit, formula, X)
        if formula is one.formula:
            return one
        return Candidate(formula, one.size, rows.rms_error(formula.evaluate(X)))

    found = replace(found, candidates=tuple(map(candidate, found.candidates)))
    found = _with_uncertainty(found if is_judged else _judged(found, training), training)
    return replace(found, exponents=tuple(_free_exponents(found)))


def _chosen(found: Finding, pick: int | None) -> Candidate:
    if pick is None:
        return next(one for one in found.candidates if one.formula == found.formula)
    if pick > len(found.candidates):
        formulas = counted(len(found.candidates), "formula")
        raise ValueError(f"The search found {formulas}, so there is no number {pick} to pick.")
    return found.candidates[pick - 1]


def _refitted(found: Finding, training: Training) -> Finding:
    """On all the rows, and with the family's floor."""
    formula, names = found.formula, found.formula.names
    tree = found.named.expression if found.named else formula.expression
    if not found.named:
        tree = with_parameters(tree, names, tied=True)
    problem = training.problem(tree, names, found.family)
    fit = with_fitted_floor(nearest_minimum(problem, problem.program.values))
    return replace(
        found,
        formula=_written(fit, formula, training.X),
        named=found.named and fit.formula(names),
        family=fit.problem.family,
    )


def _written(fit: Minimum, before: Formula, X: Floats) -> Formula:
    """With the fit's numbers, unless they leave some row without a value."""
    formula = Formula(before.names, without_parameters(fit.formula(before.names).expression))
    if not np.isfinite(formula.evaluate(X)).all():
        return before
    return formula.precise_on(X[evenly_spaced(len(X), ENOUGH_ROWS)])


def _free_exponents(found: Finding) -> Iterator[Exponent]:
    """Each has the error of the parameter that has its size."""
    estimates = found.uncertainty.parameters.values() if found.uncertainty else ()
    for place, factors in enumerate(_printed_terms(found.formula.expression)):
        within = (node for one in factors if isinstance(_base(one), Call) for node in walk(one))
        for factor in dict.fromkeys([*factors, *within]):
            match factor:
                case Power(Variable(name) | Call("abs", Variable(name)), Constant(value)):
                    errors = [one.error for one in estimates if isclose(abs(one.value), abs(value))]
                    if as_fraction(value) is None:
                        column = found.formula.names.index(name)
                        yield Exponent(place, column, value, errors[0] if errors else np.nan)


def _printed_terms(expression: Expression) -> Iterator[list[Expression]]:
    """Each term's factors, above the line and then below. What a sum shares goes with its first."""
    for term in terms_of(expression):
        factors = split_coefficient(term)[1]
        above, below = (
            [
                one
                for base in map(_base, side)
                if isinstance(base, Sum | Product)
                for one in _printed_terms(base)
            ]
            for side in split_fraction(factors)
        )
        first, *others = above or [[]]
        yield from [[*factors, *first], *others, *below]


def _base(factor: Expression) -> Expression:
    return factor.base if isinstance(factor, Power) else factor


def _judged(found: Finding, training: Training) -> Finding:
    X, y, weight, sigma = training
    others = (one.formula for one in found.candidates if one.formula is not found.formula)
    fitted = found.formula.evaluate(X)
    reason = judge_formula(
        found.named or found.formula, X, y, fitted, weight=weight, family=found.family, sigma=sigma,
        rivals=[Rival(other.evaluate(X), searched_numbers(other)) for other in others],
    )  # fmt: skip
    chi_squared = None if sigma is None else float(np.sum(((y - fitted) / sigma) ** 2))
    return replace(found, verdict=reason.verdict, chi_squared=chi_squared)


def _with_uncertainty(found: Finding, training: Training) -> Finding:
    """Its intervals allow for the rivals, and for each snapped number being free."""
    (X, y, weight, sigma), family, names = training, found.family, found.formula.names
    formula = found.named or found.formula
    own = uncertainty_of(formula, X, y, weight=weight, sigma=sigma, family=family)
    if own is None or found.verdict is Verdict.EXACT or len(own.parameters) > _MOST_NUMBERS:
        return replace(found, uncertainty=own)

    def errors_of(tree: Expression, steps: int) -> Uncertainty | None:
        fit = training.some().fit(tree, names, family, steps)
        if fit.deviance == np.inf:  # A column with both signs has no free exponent.
            return None
        return uncertainty_at(fit.problem, fit.values, fit.formula(names))

    others = [
        (errors_of(with_parameters(one.expression, names), _FEW_STEPS), gap)
        for one, gap in found.rivals
    ]
    snapped = []
    for tree, name, what in list(each_freed(own.formula.expression, names))[:_MOST_SNAPPED]:
        if free := errors_of(tree, _STEPS):
            # If the other numbers can stand in for it, it was a way of writing, and not rounded.
            if free.degrees_of_freedom < own.degrees_of_freedom:
                snapped.append(Snapped(what, parameters_of(tree)[name], free.parameters[name]))
            others.append((free, 0.0))
    rivals = [
        (rival, np.exp(-max(gap, 0) / _HUMILITY))
        for rival, gap in others
        if rival and rival.degrees_of_freedom
    ]
    total = 1 + sum(belief for _, belief in rivals)
    beliefs = tuple((float(belief / total), rival) for rival, belief in rivals)
    return replace(found, uncertainty=replace(own, rivals=beliefs).with_snapped(snapped))
