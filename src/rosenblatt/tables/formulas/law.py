"""Report on the chosen formula: its text, how far to trust it, and its rivals."""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite

import numpy as np

from rosenblatt.formula import Formula, Term
from rosenblatt.formula.search.verdict import Verdict, has_pattern
from rosenblatt.formula.terms import Floats
from rosenblatt.tables.formulas.choosing import compare, fitted_numbers, is_exact
from rosenblatt.tables.measures import misses, quiet_where_undefined, rms, spans_decades
from rosenblatt.tables.options import Kind
from rosenblatt.tables.points import Points
from rosenblatt.tables.report import FreeExponent, LargeTerm, Law, Report, RunnerUp, Standing
from rosenblatt.tables.rows.examples import Examples
from rosenblatt.tables.training.folds import Fit, Trial, encoded_sample, rows_to_fit
from rosenblatt.tables.training.ranking import overlap_notes, rank_formula
from rosenblatt.tables.training.reporting import FEWEST_TO_SCORE, build_report
from rosenblatt.tables.wording import counted, listed

_MOST_SHORT_TERMS = 15
_LARGEST_TERMS = 8
_RUNNERS_UP = 3
_FEWEST_TO_JUDGE = 10
_LONG = "No short formula fits. This long one is the best predictor found, not a law."
_CONSTANT = "These rows show no formula that does better than a constant."
_FEW_ROWS = "The formula is not exact, and the rows are too few to tell noise from a pattern."


def choose_formula(examples: Examples, trials: Sequence[Trial]) -> tuple[Fit, Report]:
    comparison = compare(examples, trials)
    chosen = trials[[entrant.standing for entrant in comparison].index(Standing.CHOSEN)]
    fit, (formula, law) = chosen.fit, _describe(examples, chosen, trials)
    report = build_report(examples, chosen.learner, fit, chosen.held.scores(), chosen.fold_fits)
    notes = (*report.notes, *_formula_notes(examples, chosen, trials))
    X, y = encoded_sample(examples, fit)
    if not chosen.learner.linear:
        report = replace(report, ranking=rank_formula(fit.estimator.formula_, fit.encoder, X))
    if law.verdict != Verdict.EXACT:
        notes += tuple(overlap_notes(report.ranking, fit.encoder, X))
    points = Points.of(
        fit.estimator.formula_, fit.encoder.value_shares(), X, y, _leading_number(report, fit)
    )
    return fit, replace(
        report, formula=formula, law=law, comparison=comparison, notes=notes, points=points
    )


def _leading_number(report: Report, fit: Fit) -> int | None:
    """The place of the column of numbers that has the largest effect."""
    places = {column.name: j for j, column in enumerate(fit.encoder.numbers)}
    ranked = (entry.column for entry in report.ranking if entry.effect)
    return next((places[name] for name in ranked if name in places), None)


def _formula_notes(examples: Examples, chosen: Trial, trials: Sequence[Trial]) -> list[str]:
    notes, n = [], len(examples.y)
    if (used := int(rows_to_fit(examples).sum())) < n:
        notes.append(
            f"The formula was fitted and chosen on the {counted(used, 'row')} with no number "
            "missing. Its score includes the others, with their gaps filled."
        )
    notes += [
        f"On all rows the {trial.learner.name} model missed what it found in the folds, so its "
        "score is that of its formula on the training rows. Another --seed may do better."
        for trial in trials
        if trial.fell_short
    ]
    if n <= FEWEST_TO_SCORE:
        notes.append(f"Each held-out answer rests on only {n - 1} rows, so the scores say little.")
    if undefined := int(chosen.held.undefined.sum()):
        notes.append(
            f"The formula was undefined on {counted(undefined, 'held-out row')}, where the score "
            "takes the mean for its answer."
        )
    if dates := [c.name for c in chosen.fit.encoder.numbers if c.kind is Kind.DATE]:
        notes.append(f"In a formula, a date counts the days since 1970-01-01: {listed(dates)}.")
    return notes


def _describe(examples: Examples, chosen: Trial, trials: Sequence[Trial]) -> tuple[str, Law]:
    """Return the formula's text, and what else there is to say of it."""
    estimator, formula = chosen.fit.estimator, _named(chosen.fit, chosen.fit.estimator.formula_)
    X, y = encoded_sample(examples, chosen.fit)
    terms = formula.numerator + formula.denominator
    long = len(terms) > _MOST_SHORT_TERMS and not formula.denominator and formula.power == 1
    with quiet_where_undefined():
        verdict = getattr(estimator, "verdict_", None) or _judge(examples, chosen, X, y)
        sentence = verdict.sentence
        if long and verdict is not Verdict.EXACT:
            verdict, sentence = Verdict.APPROXIMATE, _LONG
        elif verdict is Verdict.FITS and not any(t.factors for t in (*terms, formula.outside)):
            sentence = _CONSTANT
        elif verdict is Verdict.FITS and len(y) < _FEWEST_TO_JUDGE:
            sentence = _FEW_ROWS
        text = str(formula.precise_on(X))
        largest = _largest_terms(formula, X) if long else ()
        rivals = tuple(rival for trial in trials for rival in _runners_up(examples, trial, formula))
    exponents = tuple(
        FreeExponent(
            int(e.term),
            formula.names[e.column],
            float(e.value),
            float(e.error) if isfinite(e.error) else None,
        )
        for e in getattr(estimator, "exponents_", ())
    )
    return text, Law(verdict.value, sentence, len(terms), largest, exponents, rivals)


def _named(fit: Fit, formula: Formula) -> Formula:
    return replace(formula, names=fit.encoder.names())


def _judge(examples: Examples, trial: Trial, X: Floats, y: Floats) -> Verdict:
    """Give a verdict on an estimator that has none of its own."""
    if is_exact(examples, trial):
        return Verdict.EXACT
    predicted = trial.fit.estimator.predict(X)
    pattern = has_pattern(y - predicted, X[:, :12], predicted[:, None])
    return Verdict.APPROXIMATE if pattern else Verdict.FITS


def _largest_terms(formula: Formula, X: Floats) -> tuple[LargeTerm, ...]:
    def effect(term: Term) -> float:
        values = np.prod([factor(X) for factor in term.factors], axis=0)
        return abs(term.coefficient) * rms(values - values.mean())

    terms = [term for term in formula.numerator if term.factors]
    effects = np.array([effect(term) for term in terms])
    return tuple(
        LargeTerm(str(replace(formula, numerator=(terms[i],))), float(effects[i]))
        for i in np.argsort(-effects, kind="stable")[:_LARGEST_TERMS]
    )


def _runners_up(examples: Examples, trial: Trial, winner: Formula) -> list[RunnerUp]:
    """List a search's other formulas that are nearest in size to the one it picked."""
    estimator = trial.fit.estimator
    found = [_named(trial.fit, c.formula) for c in getattr(estimator, "candidates_", ())]
    found = [formula for formula in found if str(formula) != str(winner)]
    if not found:
        return []
    picked = fitted_numbers(estimator.formula_)
    nearest = sorted(found, key=lambda formula: abs(fitted_numbers(formula) - picked))[:_RUNNERS_UP]
    X, y = encoded_sample(examples, trial.fit)
    relative, rivals = spans_decades(examples.y), []
    for formula in sorted(nearest, key=fitted_numbers):
        if np.isfinite(predicted := formula(X)).all():
            text = str(formula.precise_on(X))
            error = rms(misses(examples.y, y, predicted, relative))
            rivals.append(RunnerUp(text, fitted_numbers(formula), error, relative))
    return rivals
