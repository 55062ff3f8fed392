"""The standard errors of a formula that was searched for, and what its intervals must allow for."""

from dataclasses import replace

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.formulas.minimum import FULLY
from rosenblatt.formulas.search.results import Finding, Rows
from rosenblatt.formulas.search.sample import evenly_spaced
from rosenblatt.inference.naming import each_freed
from rosenblatt.inference.problem import Problem
from rosenblatt.inference.program import Program
from rosenblatt.inference.uncertainty import Snapped, Uncertainty
from rosenblatt.inference.verdicts.judging import judge_formula
from rosenblatt.inference.verdicts.verdict import Verdict
from rosenblatt.model.expression import Formula
from rosenblatt.model.expression.walking import with_values
from rosenblatt.wording import counted

_MOST_ROWS = 50_000  # For the rivals and the snapped numbers. On more, the winner is not in doubt.
_MOST_SNAPPED, _MOST_NUMBERS = 12, 12  # A longer formula is no law, and its exponents no news.
_STEPS = 50
# The search is surer of its winner than it should be, since it sees few of the possible shapes. So
# the rivals' scores are divided by this. `benchmarks/intervals.py` measures the coverage.
_HUMILITY = 3.0


def with_errors(found: Finding, rows: Rows, sigma: Floats | None, pick: int | None) -> Finding:
    """Also take the runner-up that was picked, and let error bars have their say in the verdict."""
    if pick is not None:
        if pick > len(found.candidates):
            formulas = counted(len(found.candidates), "formula")
            raise ValueError(f"The search found {formulas}, so there is no number {pick} to pick.")
        if (chosen := found.candidates[pick - 1]).formula != found.formula:
            found = replace(found, formula=chosen.formula, exponents=(), rivals=(), named=None)
    X, y, weight = rows
    relative = found.loss == "relative"
    if pick is not None or sigma is not None:
        fitted = found.formula.evaluate(X)
        reason = judge_formula(
            found.named or found.formula,
            X,
            y,
            fitted,
            weight=weight,
            relative=relative,
            sigma=sigma,
        )
        chi_squared = None if sigma is None else float(np.sum(((y - fitted) / sigma) ** 2))
        found = replace(found, verdict=reason.verdict, chi_squared=chi_squared)

    def errors_of(formula: Formula) -> Uncertainty | None:
        return Uncertainty.of_formula(formula, X, y, sigma, relative, weight)

    own = errors_of(found.named or found.formula)
    if own is None or found.verdict is Verdict.EXACT or len(own.parameters) > _MOST_NUMBERS:
        return replace(found, uncertainty=own)
    some = evenly_spaced(len(y), _MOST_ROWS)
    X, y, weight, sigma = X[some], y[some], weight[some], None if sigma is None else sigma[some]

    snapped, others = [], [(errors_of(formula), gap) for formula, gap in found.rivals]
    for freed in list(each_freed(own.formula.expression, own.formula.names))[:_MOST_SNAPPED]:
        program = Program.of(freed.expression)
        problem = Problem.of(program, own.formula.names, X, y, weight, sigma, relative)
        [values], [error] = problem.fit(program.values[None], _STEPS, FULLY)
        if error < np.inf:  # A column with both signs has no free exponent.
            tree = with_values(freed.expression, dict(zip(program.parameters, values, strict=True)))
            free = Uncertainty.of(problem, values, replace(own.formula, expression=tree), sigma)
            simple = float(program.values[program.parameters.index(freed.name)])
            snapped.append(Snapped(freed.what, simple, free.parameters[freed.name]))
            others.append((free, 0.0))
    rivals = [
        (rival, np.exp(-max(gap, 0) / _HUMILITY)) for rival, gap in others if rival and rival.spare
    ]
    total = 1 + sum(belief for _, belief in rivals)
    beliefs = tuple((float(belief / total), rival) for rival, belief in rivals)
    return replace(found, uncertainty=replace(own, snapped=tuple(snapped), rivals=beliefs))
