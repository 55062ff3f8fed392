"""What the adapters of all formulas share: the verdict, the standard errors and the curve to draw.

The parts of SciPy and Numba that judge a formula are slow to import, and `predict` needs none.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import isfinite
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from rosenblatt.adapters.adapter import Adapter, Fit, Judged, Outcome, Result
from rosenblatt.adapters.columns import bars_or_weights, complete_rows, precisions
from rosenblatt.arrays import Floats, rms
from rosenblatt.model.expression import Formula, columns_of, terms_of
from rosenblatt.model.expression.text import FEWEST_DIGITS
from rosenblatt.model.family import Family
from rosenblatt.model.model import Model
from rosenblatt.model.rows import Rows
from rosenblatt.model.schema import Kind
from rosenblatt.model.uncertainty import Uncertainty
from rosenblatt.report import law as law_sections
from rosenblatt.report import summary
from rosenblatt.report.facts import FittedNumber, Law, Report, RunnerUp, Scheme, SnappedNumber
from rosenblatt.report.points import Curves, Points, typical_cells
from rosenblatt.report.scores import NumberScore, relative_errors
from rosenblatt.report.sections import Section
from rosenblatt.wording import cell_text, counted, figure, listed, quoted

if TYPE_CHECKING:
    from rosenblatt.inference.verdicts.verdict import Rival

_RUNNERS_UP = 3
_SAME_VALUES = 1e-9  # Formulas that differ by less than this share are one.
_FEWEST_GROUPS = 10  # With fewer, or under two for each parameter, their spread tells too little.
_OFFSET_EFFECT = 1.25  # Times the target's spread. An unrelated column's effect is at most 1.


def aicc(family: Family, rows: Rows, fitted: Floats, numbers: int) -> float | None:
    """Akaike's criterion, corrected for few rows, with the size of the noise as one more number.

    So error bars that are all too long or too short by one factor give the same ranking.
    """
    n, k = len(rows), numbers + 1
    if n <= k + 1:
        return None
    return 2 * k * n / (n - k - 1) - 2 * family.log_likelihood(
        rows.target, fitted, precisions(rows)
    )


class FormulaAdapter(Adapter):
    """For a model of numbers that is one short tree."""

    is_formula = True
    # With no functions and nothing to snap, it obeys any limit on those.
    takes_options: ClassVar[tuple[str, ...]] = "sigma", "functions", "snap"

    def obeys(self, option: str) -> bool:
        return super().obeys(option) or (option == "loss" and self.options.loss != "relative")

    def rows_to_fit(self, rows: Rows) -> Rows:
        return complete_rows(rows)

    def formula(self, fit: Fit) -> Formula:
        formula = replace(fit.model, digits=FEWEST_DIGITS).formula
        assert formula
        return formula

    def judged_formula(self, fit: Fit) -> Formula:
        """If it has parameters, they are its only fitted numbers."""
        return self.formula(fit)

    def numbers(self, fit: Fit) -> int:
        from rosenblatt.inference.verdicts.numbers import fitted_numbers

        return fitted_numbers(self.formula(fit))

    def runners_up(self, fit: Fit) -> Sequence[Formula]:
        return ()

    def rivals(self, fit: Fit, rows: Rows) -> list["Rival"]:
        from rosenblatt.inference.verdicts.verdict import Rival

        return [Rival(fit.unbounded.predict(rows), self.numbers(fit))]

    def judge(self, fit: Fit, rows: Rows, rivals: Sequence["Rival"]) -> Judged:
        from rosenblatt.inference.verdicts.verdict import judge_formula

        fitted, family = fit.unbounded.predict(rows), fit.model.family or Family()
        sigma, weight = bars_or_weights(rows)
        judgement = judge_formula(
            self.judged_formula(fit),
            fit.plain_features(rows),
            rows.target,
            fitted,
            family=family,
            sigma=sigma,
            weight=None if weight is None else weight / weight.mean(),
            rivals=rivals,
            categories=list(rows.codes.T),
        )
        numbers, runners_up = self.numbers(fit), self.runners_up(fit)
        return Judged(self.formula(fit), rows, fitted, family, numbers, judgement, runners_up)

    def uncertainty(self, fit: Fit, judged: Judged) -> Uncertainty | None:
        """Over the encoder's features, in their own units. A formula of many numbers has none."""
        from rosenblatt.inference.uncertainty import uncertainty_of

        if fit.encoder.is_sparse:
            return None
        rows, (sigma, weight) = judged.rows, bars_or_weights(judged.rows)
        X = fit.plain_features(rows)
        found = uncertainty_of(judged.formula, X, rows.target, sigma=sigma, weight=weight)
        return found and found.renamed(fit.encoder.names(), fit.encoder.schema.target.name)

    def law(self, report: Report, outcome: Outcome, formula: Formula) -> Law:
        judged = outcome.winner.judged
        assert judged
        rows, is_relative = judged.rows, summary.by_relative_error(report)
        score = NumberScore.of(rows.target, judged.fitted, weight=rows.weight)
        return Law(
            verdict=judged.verdict,
            sentence=_sentence(outcome.winner.final, judged),
            terms=len(terms_of(formula.expression)),
            exponents=(),
            runners_up=_nearest_runners_up(outcome, judged, is_relative=is_relative),
            digits=formula.digits,
            training_rows=score.rows,
            training_score=score.value,
            training_error=score.error,
            training_relative_error=score.relative_error if is_relative else None,
            training_weighted_error=None if rows.sigma is None else _error(rows, judged.fitted),
        )

    def rivals_to_draw(self, law: Law, outcome: Outcome) -> Mapping[str, Formula]:
        """The runners-up, best first."""
        kept = (one.judged.runners_up for one in outcome.candidates if one.judged)
        found = {str(formula): formula for some in kept for formula in some}
        ranked = sorted(law.runners_up, key=lambda rival: rival.error)
        return {rival.formula: found[rival.formula] for rival in ranked}

    def describe(self, result: Result, outcome: Outcome) -> Result:
        fit, judged, sample = outcome.winner.final, outcome.winner.judged, outcome.sample
        assert judged and sample is not None
        report, is_exact = result.report, judged.verdict == "exact"
        formula = judged.formula.precise_on(fit.some_features(sample))
        report = report.noting(*_notes(fit, judged))
        uncertainty, lead = self.uncertainty(fit, judged), report.splits[0]
        if uncertainty and lead.scheme is Scheme.GROUPS and not is_exact:
            uncertainty, note = _allowing_for_groups(
                uncertainty, fit, judged.rows, str(lead.column)
            )
            report = report.noting(note)
        law = self.law(report, outcome, formula)
        if uncertainty:
            law = _with_uncertainty(law, uncertainty, has_sigma=sample.sigma is not None)
        model = replace(
            result.model,
            digits=formula.digits,
            uncertainty=uncertainty,
            never_negative=fit.never_negative and not is_exact,
        )
        report = self.with_law(replace(report, formula=str(formula)), law, outcome)
        model, report, points = super().describe(Result(model, report), outcome)
        if points and (column := _column_to_draw(report, fit, sample)):
            some = fit.recode(Points.some_of(sample))
            points = replace(
                points,
                column=column,
                along=fit.encoder.filled(some.numbers)[:, fit.encoder.places[column].start],
                typical=typical_cells(fit.encoder, fit.encoder.filled(fit.recode(sample).numbers)),
                curves=Curves.of(formula, fit.encoder, some, self.rivals_to_draw(law, outcome)),
            )
        return Result(model, report, points)

    def with_law(self, report: Report, law: Law, outcome: Outcome) -> Report:
        return replace(report, law=law)

    def sections(self, report: Report, model: Model) -> Iterable[Section]:
        assert report.law
        yield from law_sections.sections(report, report.law)
        if summary.is_worth_ranking(report):
            yield summary.ranking(report)


def _sentence(fit: Fit, judged: Judged) -> str:
    """The reason for the verdict. A slipped row is named by its cells, which a search will find."""
    reason, slip = judged.judgement
    if slip is None:
        return reason.sentence
    schema, row = fit.encoder.schema, fit.recode(judged.rows.take(np.array([slip.row])))
    used = columns_of(judged.formula.expression)
    inputs = zip(schema.numbers, row.numbers[0], strict=True)
    cells = [(column, x) for column, x in inputs if column.name in used and isfinite(x)]
    *others, last = (
        f"{quoted(column.name)} is {cell_text(x, as_date=column.kind is Kind.DATE)}"
        for column, x in [*cells[:2], (schema.target, row.target[0])]
    )
    where = f"{', '.join(others)} and {last}" if others else last
    size, side = figure(abs(slip.deviations), 2), "above" if slip.deviations > 0 else "below"
    return (
        f"{reason.sentence} Check the row where {where}: it is {size} standard deviations {side} "
        "the fit to the others."
    )


def _error(rows: Rows, fitted: Floats, *, is_relative: bool = False) -> float:
    """The root mean square. With error bars, each miss is scaled as if all were equally long."""
    misses = relative_errors(rows.target, fitted) if is_relative else fitted - rows.target
    if rows.sigma is not None:
        misses = misses / rows.sigma / rms(1 / rows.sigma)
    return rms(misses, rows.weight)


def _nearest_runners_up(
    outcome: Outcome, winner: Judged, *, is_relative: bool
) -> tuple[RunnerUp, ...]:
    """A search's other formulas that are nearest in size to the one that it picked."""
    from rosenblatt.inference.verdicts.numbers import fitted_numbers

    others = []
    for search in outcome.candidates:
        if not (search.judged and search.judged.runners_up):
            continue
        X = search.final.features(winner.rows)
        for number, formula in enumerate(search.judged.runners_up, 1):
            fitted, size = formula.evaluate(X), fitted_numbers(formula)
            if not np.allclose(fitted, winner.fitted, rtol=_SAME_VALUES, atol=0):
                error = _error(winner.rows, fitted, is_relative=is_relative)
                distance = abs(size - fitted_numbers(search.judged.formula))
                others.append((distance, RunnerUp(str(formula), size, error, is_relative, number)))
    nearest = sorted(others, key=lambda pair: pair[0])[:_RUNNERS_UP]
    return tuple(sorted((rival for _, rival in nearest), key=lambda rival: rival.size))


def _notes(fit: Fit, judged: Judged) -> Iterable[str]:
    if len(judged.rows) < fit.statistics.rows:
        yield (
            f"The formula was fitted on the {counted(len(judged.rows), 'row')} with no number "
            "missing. The held-out scores include the others, with their gaps filled."
        )
    below = int(np.sum(judged.fitted < 0))
    if below and fit.never_negative and judged.verdict != "exact":
        yield (
            f"The formula is negative on {counted(below, 'training row')}, and the target never "
            "is. Wherever it is negative, the prediction is 0."
        )
    used, numbers = set(columns_of(judged.formula.expression)), fit.encoder.schema.numbers
    if dates := [one.name for one in numbers if one.kind is Kind.DATE and one.name in used]:
        yield f"In a formula, a date counts the days since 1970-01-01: {listed(dates)}."


def _allowing_for_groups(
    uncertainty: Uncertainty, fit: Fit, rows: Rows, column: str
) -> tuple[Uncertainty, str]:
    """Rows of one group tell less than as many separate rows. The note says what was assumed."""
    from rosenblatt.inference.uncertainty import clustered

    assert rows.group is not None
    own_groups = -1 - np.arange(len(rows))  # For the rows that have none.
    labels, groups = np.unique(
        np.where(rows.group < 0, own_groups, rows.group), return_inverse=True
    )
    are_enough = len(labels) >= max(_FEWEST_GROUPS, 2 * uncertainty.spread.shape[1])
    if not are_enough or rows.sigma is not None or not np.isfinite(uncertainty.spread).all():
        return uncertainty, (
            "The standard errors take the rows as independent. They are too small if rows with the "
            f"same {quoted(column)} are alike."
        )
    X, (_, weight) = fit.plain_features(rows), bars_or_weights(rows)
    note = f"The standard errors allow for rows with the same {quoted(column)} being alike."
    return clustered(uncertainty, X, rows.target, weight, groups), note


def _with_uncertainty(law: Law, uncertainty: Uncertainty, *, has_sigma: bool) -> Law:
    return replace(
        law,
        shape=uncertainty.formula.to_text(law.digits),
        parameters=tuple(
            FittedNumber(name, None, float(one.value), *map(finite, (one.error, one.low, one.high)))
            for name, one in uncertainty.parameters.items()
        ),
        inseparable=tuple(map(tuple, uncertainty.inseparable)),
        snapped=tuple(
            SnappedNumber(what, float(simple), float(free.value), finite(free.error))
            for what, simple, free in uncertainty.snapped
        ),
        spare=uncertainty.degrees_of_freedom,
        chi_squared=finite(uncertainty.squares) if has_sigma else None,
    )


def finite(number: float) -> float | None:
    """JSON has no infinity."""
    return float(number) if isfinite(number) else None


def _column_to_draw(report: Report, fit: Fit, sample: Rows) -> str | None:
    """The column of numbers that has the largest effect, or the only one.

    An effect far beyond the target's own spread is offset by another column's, so that its curve
    runs where no row is. Such a column comes last.
    """
    numbers = [column.name for column in fit.encoder.schema.numbers]
    ranked = [entry for entry in report.ranking if entry.effect and entry.column in numbers]
    if not ranked:
        return numbers[0] if fit.encoder.width == len(numbers) == 1 else None
    largest = _OFFSET_EFFECT * rms(sample.target - sample.target.mean())
    return next((entry for entry in ranked if entry.effect <= largest), ranked[0]).column
