"""Report on the chosen formula: its text, how far to trust it, and its rivals."""

from math import isfinite

import numpy as np

from rosenblatt.arrays import rms
from rosenblatt.inference.verdicts.numbers import fitted_numbers
from rosenblatt.model.expression import Formula, columns_of, terms_of
from rosenblatt.reading import Kind, Rows
from rosenblatt.tables.formula_report import FreeExponent, Law, RunnerUp
from rosenblatt.tables.scores import NumberScore
from rosenblatt.tables.training.comparing import Contest
from rosenblatt.tables.training.fits import Trial
from rosenblatt.tables.training.measures import NumberMeasure
from rosenblatt.tables.training.verdicts import Judged
from rosenblatt.wording import counted, listed

_RUNNERS_UP = 3
_SAME_VALUES = 1e-9  # Formulas that differ by less than this share are one.


def describe_formula(contest: Contest, trial: Trial, sample: Rows) -> tuple[str, Law]:
    """Return the formula's text, and what else there is to say of it."""
    judged, measure = contest.judged[trial.learner.name], contest.measure
    assert isinstance(measure, NumberMeasure)
    formula = judged.formula.precise_on(trial.final.to_evaluate(sample)[1])
    score = NumberScore.of(judged.rows.target, judged.fitted, weight=judged.rows.weight)
    error = rms(measure.errors(judged.rows, judged.fitted), judged.rows.weight)
    return str(formula), Law(
        verdict=judged.reason.verdict.value,
        sentence=judged.reason.sentence,
        terms=len(terms_of(formula.expression)),
        exponents=_free_exponents(trial, formula.names),
        runners_up=_runners_up(contest, measure, judged),
        digits=formula.digits,
        training_rows=score.rows,
        training_score=score.value,
        training_error=score.error,
        training_relative_error=score.relative_error if measure.relative else None,
        training_weighted_error=None if judged.rows.sigma is None else error,
    )


def _free_exponents(trial: Trial, names: tuple[str, ...]) -> tuple[FreeExponent, ...]:
    found = []
    for exponent in trial.final.estimator.exponents_ if trial.learner.searches else ():
        error = float(exponent.error) if isfinite(exponent.error) else None
        column = names[exponent.column]
        found.append(FreeExponent(int(exponent.term), column, float(exponent.value), error))
    return tuple(found)


def _runners_up(contest: Contest, measure: NumberMeasure, winner: Judged) -> tuple[RunnerUp, ...]:
    """List a search's other formulas that are nearest in size to the one that it picked.

    Their errors are on the same rows as the winner's, and of the kind that decided the choice.
    """
    others = []
    for search in contest.judged.values():
        for number, (formula, fitted) in enumerate(search.candidates, 1):
            if not np.allclose(fitted, winner.fitted, rtol=_SAME_VALUES, atol=0):
                size = fitted_numbers(formula)
                error = rms(measure.errors(winner.rows, fitted), winner.rows.weight)
                distance = abs(size - fitted_numbers(search.formula))
                rival = RunnerUp(str(formula), size, error, measure.relative, number)
                others.append((distance, rival))
    nearest = sorted(others, key=lambda pair: pair[0])[:_RUNNERS_UP]
    return tuple(sorted((rival for _, rival in nearest), key=lambda rival: rival.size))


def rivals_to_draw(contest: Contest, trial: Trial, law: Law) -> dict[str, Formula]:
    """The other models' formulas beside a given one, and otherwise the runners-up, best first."""
    if trial.learner.is_given:
        others = contest.judged.items()
        return {model: one.formula for model, one in others if model != trial.learner.name}
    found = {str(one.formula): one.formula for j in contest.judged.values() for one in j.candidates}
    ranked = sorted(law.runners_up, key=lambda rival: rival.error)
    return {rival.formula: found[rival.formula] for rival in ranked}


def formula_notes(contest: Contest, trial: Trial) -> list[str]:
    notes, fit, judged = [], trial.final, contest.judged[trial.learner.name]
    if len(judged.rows) < fit.statistics.rows:
        done = "fitted and chosen" if contest.may_have_law else "fitted"
        notes.append(
            f"The formula was {done} on the {counted(len(judged.rows), 'row')} with no number "
            "missing. The held-out scores include the others, with their gaps filled."
        )
    notes += [
        f"On all rows the {model} model missed what it found in the folds, so its "
        "formula is worse than its held-out scores. Another --seed may do better."
        for model in contest.judged
        if contest.fell_short(model)
    ]
    used = set(columns_of(judged.formula.expression))
    numbers = fit.encoder.schema.numbers
    if dates := [one.name for one in numbers if one.kind is Kind.DATE and one.name in used]:
        notes.append(f"In a formula, a date counts the days since 1970-01-01: {listed(dates)}.")
    return notes
