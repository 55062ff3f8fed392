"""Report on the chosen formula: its text, how far to trust it, and its rivals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isfinite

import numpy as np
from scipy import sparse

from rosenblatt.arrays import Integers
from rosenblatt.expression import Expression, Formula, columns_of, evaluate, terms_of, to_text
from rosenblatt.expression.cells import Floats
from rosenblatt.search.verdicts.judging import judge_formula
from rosenblatt.search.verdicts.numbers import fitted_numbers, searched_numbers
from rosenblatt.search.verdicts.verdict import Reason, Rival, Verdict
from rosenblatt.tables.columns.batch import Batch
from rosenblatt.tables.formulas.choosing import (
    MOST_SHORT_TERMS,
    compare,
    fell_short,
    rows_to_choose_on,
)
from rosenblatt.tables.measures import misses, rms, score, spans_decades
from rosenblatt.tables.options import Kind
from rosenblatt.tables.points import Points
from rosenblatt.tables.report import FreeExponent, LargeTerm, Law, Report, RunnerUp, Standing
from rosenblatt.tables.rows.encoding import by_column
from rosenblatt.tables.rows.examples import Examples
from rosenblatt.tables.training.folds import Fit, Trial, encoded_sample, rows_to_fit
from rosenblatt.tables.training.ranking import overlap_notes, rank_formula
from rosenblatt.tables.training.reporting import FEWEST_TO_SCORE, build_report
from rosenblatt.tables.wording import counted, figure, listed

_LARGEST_TERMS = 8
_RUNNERS_UP = 3
_OFFSET_EFFECT = 1.25  # Times the target's spread. An unrelated column's effect is at most 1.
_VISIBLE_GAP = 1e-4  # Between the text and `predict`, as a share of the target's range.


@dataclass(frozen=True)
class _Alternative:
    """One of a search's formulas, with its values on the training rows."""

    formula: Formula
    fitted: Floats
    trial: Trial


def choose_formula(examples: Examples, trials: Sequence[Trial]) -> tuple[Fit, Report]:
    reasons, alternatives = _judge(examples, trials)
    comparison = compare(examples, trials, reasons)
    place = [entrant.standing for entrant in comparison].index(Standing.CHOSEN)
    chosen, fit = trials[place], trials[place].fit
    formula, law = _describe(examples, chosen, reasons[place], alternatives)
    report = build_report(examples, chosen.learner, fit, chosen.held.scores(), chosen.fold_fits)
    notes = (*report.notes, *_formula_notes(examples, chosen, trials, reasons))
    X, y = encoded_sample(examples, fit)
    if not chosen.learner.linear:
        report = replace(report, ranking=rank_formula(fit.estimator.formula_, fit.encoder, X))
    if law.verdict != Verdict.EXACT:
        notes += tuple(overlap_notes(report.ranking, fit.encoder, X))
    points = Points.of(
        fit.estimator.formula_, fit.encoder.value_shares(), X, y, _column_to_draw(report, fit, y)
    )
    return fit, replace(
        report, formula=formula, law=law, comparison=comparison, notes=notes, points=points
    )


def _judge(examples: Examples, trials: Sequence[Trial]) -> tuple[list[Reason], list[_Alternative]]:
    """Judge each trial's formula against all the others, and against those that a search kept."""
    rows = rows_to_fit(examples)
    batch, y = examples.take(rows), examples.y[rows]
    categories = _category_values(examples, batch)
    rivals, alternatives = [], []
    for trial in trials:
        estimator = trial.fit.estimator
        if candidates := getattr(estimator, "candidates_", ()):
            X = trial.fit.encode(batch)
            X = X.toarray() if sparse.issparse(X) else X
            found = [_Alternative(c.formula, c.formula.evaluate(X), trial) for c in candidates]
            alternatives += found
            rivals += [Rival(one.fitted, searched_numbers(one.formula)) for one in found]
        else:
            rivals.append(Rival(trial.recalled[rows], fitted_numbers(estimator.formula_)))
    reasons = [
        judge_formula(
            trial.fit.estimator.formula_, trial.fit.encode(batch), y, trial.recalled[rows],
            relative=getattr(trial.fit.estimator, "loss_", None) == "relative", rivals=rivals,
            categories=categories,
        )
        for trial in trials
    ]  # fmt: skip
    return reasons, alternatives


def _category_values(examples: Examples, batch: Batch) -> list[Integers]:
    """For each category, the number of each row's value."""
    terms = by_column(np.arange(batch.terms.shape[1]), examples.categories)
    return [
        (batch.terms[:, own] @ np.arange(len(own))).astype(np.intp)
        for (column, _), own in zip(examples.categories, terms, strict=True)
        if column.kind is Kind.CATEGORY
    ]


def _column_to_draw(report: Report, fit: Fit, y: Floats) -> int | None:
    """The place of the column of numbers that has the largest effect, or of the only one.

    An effect far beyond the target's own spread is offset by another column's, so that its curve
    runs where no row is. Such a column comes last.
    """
    places = {column.name: j for j, column in enumerate(fit.encoder.numbers)}
    ranked = [entry for entry in report.ranking if entry.effect and entry.column in places]
    if not ranked:
        return 0 if len(fit.encoder.spread) == len(places) == 1 else None
    largest = _OFFSET_EFFECT * rms(y - y.mean())
    return places[next((entry for entry in ranked if entry.effect <= largest), ranked[0]).column]


def _formula_notes(
    examples: Examples, chosen: Trial, trials: Sequence[Trial], reasons: Sequence[Reason]
) -> list[str]:
    notes, n = [], len(examples.y)
    if (used := int(rows_to_fit(examples).sum())) < n:
        done = "fitted" if rows_to_choose_on(examples, reasons).all() else "fitted and chosen"
        notes.append(
            f"The formula was {done} on the {counted(used, 'row')} with no number "
            "missing. The held-out scores include the others, with their gaps filled."
        )
    notes += [
        f"On all rows the {trial.learner.name} model missed what it found in the folds, so its "
        "formula is worse than its held-out scores. Another --seed may do better."
        for trial in trials
        if fell_short(examples, trial)
    ]
    if n <= FEWEST_TO_SCORE:
        notes.append(f"Each held-out answer rests on only {n - 1} rows, so the scores say little.")
    if undefined := int(chosen.held.undefined.sum()):
        notes.append(
            f"In the folds, a formula was undefined on {counted(undefined, 'held-out row')}, where "
            "the held-out scores take the mean for its answer."
        )
    if dates := [c.name for c in chosen.fit.encoder.numbers if c.kind is Kind.DATE]:
        notes.append(f"In a formula, a date counts the days since 1970-01-01: {listed(dates)}.")
    X, y = encoded_sample(examples, chosen.fit)
    gap = np.abs(chosen.fit.estimator.formula_.evaluate(X) - chosen.fit.estimator.predict(X)).max()
    if gap > _VISIBLE_GAP * np.ptp(y) > 0:
        notes.append(
            f"The formula's terms cancel, so that its text is off by up to {figure(gap, 2)}, "
            "though `predict` is not. Subtract a round number from each column that is far from 0."
        )
    return notes


def _describe(
    examples: Examples, chosen: Trial, reason: Reason, alternatives: Sequence[_Alternative]
) -> tuple[str, Law]:
    """Return the formula's text, and what else there is to say of it."""
    estimator, formula = chosen.fit.estimator, _named(chosen.fit, chosen.fit.estimator.formula_)
    X, _ = encoded_sample(examples, chosen.fit)
    terms = terms_of(formula.expression)
    long = len(terms) > MOST_SHORT_TERMS
    exponents = tuple(
        FreeExponent(
            int(e.term),
            formula.names[e.column],
            float(e.value),
            float(e.error) if isfinite(e.error) else None,
        )
        for e in getattr(estimator, "exponents_", ())
    )
    rows, relative = rows_to_fit(examples), spans_decades(examples.y)
    y, fitted = examples.y[rows], chosen.recalled[rows]
    formula = formula.precise_on(X)
    return str(formula), Law(
        reason.verdict.value,
        reason.sentence,
        len(terms),
        _largest_terms(formula, X) if long else (),
        exponents,
        _runners_up(examples, alternatives, fitted),
        digits=formula.digits,
        training_rows=len(y),
        training_score=score(y, fitted),
        training_error=rms(fitted - y),
        training_relative_error=rms(misses(y, fitted, True)) if relative else None,
    )


def _named(fit: Fit, formula: Formula) -> Formula:
    return formula.renamed(fit.encoder.names())


def _largest_terms(formula: Formula, X: Floats) -> tuple[LargeTerm, ...]:
    table = dict(zip(formula.names, X.T, strict=True))

    def effect(term: Expression) -> float:
        values = evaluate(term, table, len(X))
        return rms(values - values.mean())

    terms = [term for term in terms_of(formula.expression) if columns_of(term)]
    effects = np.array([effect(term) for term in terms])
    return tuple(
        LargeTerm(to_text(terms[i], formula.digits), float(effects[i]))
        for i in np.argsort(-effects, kind="stable")[:_LARGEST_TERMS]
    )


def _runners_up(
    examples: Examples, alternatives: Sequence[_Alternative], winner: Floats
) -> tuple[RunnerUp, ...]:
    """List a search's other formulas that are nearest in size to the one that it picked.

    Their errors are on the same rows as the winner's, and of the kind that decided the choice.
    """

    def distance(one: _Alternative) -> int:
        return abs(fitted_numbers(one.formula) - fitted_numbers(one.trial.fit.estimator.formula_))

    y, relative = examples.y[rows_to_fit(examples)], spans_decades(examples.y)
    others = [one for one in alternatives if not np.allclose(one.fitted, winner, 1e-9, 0)]
    found = [
        RunnerUp(
            str(_named(one.trial.fit, one.formula)),
            fitted_numbers(one.formula),
            rms(misses(y, one.fitted, relative)),
            relative,
        )
        for one in sorted(others, key=distance)[:_RUNNERS_UP]
    ]
    return tuple(sorted(found, key=lambda rival: rival.size))
