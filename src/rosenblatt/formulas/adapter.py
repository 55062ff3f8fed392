"""The search for a formula in a table. It is slow to import, and `predict` needs none of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rosenblatt.adapters.adapter import Candidate, Fit, Judged, Outcome
from rosenblatt.adapters.columns import complete_rows
from rosenblatt.adapters.formula import FormulaAdapter, finite
from rosenblatt.arrays import rms
from rosenblatt.model.encoder import Encoder
from rosenblatt.model.expression import Formula
from rosenblatt.model.expression.nodes import parameters_of
from rosenblatt.model.expression.polynomials import has_inner_numbers
from rosenblatt.model.family import Family
from rosenblatt.model.functions import OneFormula
from rosenblatt.model.model import columns_in
from rosenblatt.model.rows import Rows
from rosenblatt.model.schema import Kind, Schema
from rosenblatt.model.uncertainty import Uncertainty
from rosenblatt.reading import Dataset
from rosenblatt.report.facts import FreeExponent, Law, Report

if TYPE_CHECKING:
    from rosenblatt.inference.verdicts.verdict import Rival

_ROW_BYTES = 400  # Measured on four columns. In a wide table the features take more.
_ROWS_TO_TRUST_A_SHAPE = 100  # From here on, choosing a short formula's shape flatters it little.
_FEWEST_ROWS = 400  # With fewer, too few are held out to tell a brief search from curves.
# A law of so few columns may be a wave or a peak, which only the full search comes near.
_FEW_COLUMNS = 5
_SLACK = 1.25  # The full search may shrink the brief one's squared error so much.
_BRIEF_ROWS, _BRIEF_COLUMNS, _BRIEF_TERMS = 500, 10, 4


class CurveAdapter(FormulaAdapter):
    """Its estimator works out the standard errors itself."""

    function = OneFormula
    folds_follow_final = True

    def uncertainty(self, fit: Fit, judged: Judged) -> Uncertainty | None:
        found: Uncertainty | None = fit.estimator.uncertainty_
        return found and found.renamed(fit.encoder.names(), fit.encoder.schema.target.name)

    def refit(self, final: Fit | None, data: Dataset, seed: int) -> Fit:
        """Keep the shape and the features, and descend from the final fit's values."""
        from rosenblatt.formulas.groups import Measurements

        assert final
        # As in the shape, a parameter gives way to a column of its name.
        shape = final.estimator.uncertainty_.renamed(final.encoder.names()).formula.expression
        if not (start := parameters_of(shape)):
            return final
        measured = Measurements.of(final, complete_rows(data.sample(seed)), final.estimator.loss_)
        try:
            return replace(final, estimator=measured.fit(shape, start))
        except ValueError:  # The fold has too few rows for it, so the mean answers.
            return replace(final, estimator=None)


class Search(CurveAdapter):
    regressor = "rosenblatt:ProductRegressor"
    most_values, most_numbers = 30, 200
    takes_options = (
        *CurveAdapter.takes_options,
        "formula",
        "by",
        "share",
        "pick",
        "loss",
        "max_terms",
        "time_limit",
    )
    is_slow = True

    def working_bytes(self, schema: Schema) -> int:
        return _ROW_BYTES

    def parameters(self, encoder: Encoder) -> dict[str, Any]:
        options = self.options
        return {
            "loss": options.loss_or_default,
            "max_terms": options.max_terms,
            "snap": options.snap,
            "functions": options.functions,
            "time_limit": options.time_limit,
            "pick": None if options.fixes_shape else options.pick,
        }

    def rows_to_fit(self, rows: Rows) -> Rows:
        """Near copies become exact ones, which the search takes for no further evidence."""
        if rows.copies is not None:
            _, first, places = np.unique(rows.copies, return_index=True, return_inverse=True)
            originals = rows.take(first[places])
            rows = replace(rows, numbers=originals.numbers, codes=originals.codes)
        return super().rows_to_fit(rows)

    def train(self, estimator: Any, fit: Fit, rows: Rows, **more: Any) -> Any:
        numbers = enumerate(fit.encoder.schema.numbers)
        dates = [j for j, column in numbers if column.kind is Kind.DATE]
        return super().train(estimator, fit, rows, dates=dates)

    def refit(self, final: Fit | None, data: Dataset, seed: int) -> Fit:
        """Functions of several columns take long to find. If all rows show none, fewer will not."""
        assert final
        if self._keeps_shape(final):
            return super().refit(final, data, seed)
        if final.encoder.width > 1 and not has_inner_numbers(final.estimator.formula_.expression):
            return replace(self, options=replace(self.options, functions=())).fit(data, seed)
        return self.fit(data, seed)

    def _keeps_shape(self, final: Fit) -> bool:
        """Say whether the folds should refit the final formula's numbers, and not search again.

        A fold's own search would number other formulas to pick from, or go past a time limit; and
        one for functions of several columns takes seconds.
        """
        found = final.estimator
        is_slow = final.encoder.width > 1 and has_inner_numbers(found.formula_.expression)
        is_long = final.statistics.rows >= _ROWS_TO_TRUST_A_SHAPE
        is_asked = bool(found.pick or found.time_limit)
        return found.uncertainty_ is not None and (is_asked or (is_slow and is_long))

    def reason_to_skip(
        self, quick: Sequence[Candidate], training: Dataset, held_out: Rows, seed: int
    ) -> str | None:
        """Where there is a law, even a short sum of powers usually beats one curve a column."""
        curves = next((one for one in quick if not one.adapter.is_formula), None)
        if curves is None or training.summary.rows < _FEWEST_ROWS:
            return None
        if len(columns := list(columns_in(curves.final.model.trees))) <= _FEW_COLUMNS:
            return None
        rows, held = training.sample(seed), complete_rows(held_out)
        options = replace(self.options, functions=(), max_terms=_BRIEF_TERMS, snap=False)
        brief = replace(self, options=options, columns=frozenset(columns[:_BRIEF_COLUMNS]))
        some = rows.take(np.random.default_rng(seed).permutation(len(rows))[:_BRIEF_ROWS])
        fits = brief.fit(training.holding(some), seed), curves.folds[0]
        answers = [fit.predict(held) for fit in fits]
        family = Family.likeliest(held.target, answers[1], held.weight)[0]
        of_formula, of_curves, of_mean = (
            rms(family.residuals(held.target, one), held.weight) ** 2
            for one in (*answers, np.full(len(held), fits[0].statistics.usual_answer))
        )
        # Where the curves explain little, even the mean is within the slack.
        if of_formula <= min(_SLACK * of_curves, max(of_curves, (of_curves + of_mean) / 2)):
            return None
        return (
            "The full search for a formula was skipped, since a brief one did worse than the "
            f"{curves.name} model. --model {self.name} asks for it."
        )

    def numbers(self, fit: Fit) -> int:
        """It picks its simple exponents to suit the rows, so they count too."""
        from rosenblatt.inference.verdicts.numbers import searched_numbers

        return searched_numbers(self.formula(fit))

    def runners_up(self, fit: Fit) -> Sequence[Formula]:
        return [one.formula.renamed(fit.encoder.names()) for one in fit.estimator.candidates_]

    def rivals(self, fit: Fit, rows: Rows) -> list["Rival"]:
        """Beside a given formula the report shows only its winner, so only that may outdo it."""
        from rosenblatt.inference.verdicts.numbers import searched_numbers
        from rosenblatt.inference.verdicts.verdict import Rival

        X, others = fit.features(rows), self.runners_up(fit) if self.may_win else ()
        found = [Rival(one.evaluate(X), searched_numbers(one)) for one in others]
        return found or super().rivals(fit, rows)

    def with_law(self, report: Report, law: Law, outcome: Outcome) -> Report:
        fit = outcome.winner.final
        names = fit.encoder.names()
        exponents = tuple(
            FreeExponent(int(one.term), names[one.column], float(one.value), finite(one.error))
            for one in fit.estimator.exponents_
        )
        if self._keeps_shape(fit):
            report = report.noting(
                "The formula's shape was picked on all rows, and the folds refit only its numbers, "
                "which flatters their scores."
            )
        return replace(report, law=replace(law, exponents=exponents))
