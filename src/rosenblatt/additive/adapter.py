"""The additive model in a table: what it takes, and its part of the report and of the sheet."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from math import exp
from typing import Any

import numpy as np

from rosenblatt.adapters.adapter import Adapter, Fit, Outcome, Panel, Progress, Result
from rosenblatt.adapters.columns import input_for
from rosenblatt.adapters.options import DIRECTIONS
from rosenblatt.adapters.statistics import Statistics
from rosenblatt.additive.axes import dates_in
from rosenblatt.additive.descriptions import describe_term
from rosenblatt.additive.terms import Term, Terms
from rosenblatt.arrays import Booleans
from rosenblatt.model.encoder import Encoder, OrdinalEncoder, raw_axis
from rosenblatt.model.links import probabilities
from rosenblatt.model.model import Model
from rosenblatt.model.rows import Recoding, Rows
from rosenblatt.model.schema import Schema
from rosenblatt.reading import Dataset
from rosenblatt.report import summary
from rosenblatt.report.facts import MOST_RANKED, ColumnEffect, FirstTerms, Report
from rosenblatt.report.scores import ClassScore, NumberScore
from rosenblatt.report.sections import Grid, Line, Section
from rosenblatt.wording import counted, listed, quoted, r_squared_text

# On fewer rows a curve is a step or two, and would win a comparison only by luck.
_FEWEST_ROWS = 50
_MOST_CURVES = 1_000  # One for each column and class. More take far longer than the other models.
_ROW_BYTES, _SCORE_BYTES = 120, 60  # A row's bins, and some arrays for each of its scores.
_FIRST_TERMS = 5
_MOST_SCORED = 5_000  # Rows.
_NO_TERMS = "No column showed enough evidence of an effect, so every row gets the same answer."


class Additive(Adapter):
    """It takes gaps as they are, a category as codes, and no words."""

    classifier, regressor = "rosenblatt:AdditiveClassifier", "rosenblatt:AdditiveRegressor"
    function, encoder = Terms, OrdinalEncoder
    takes_options = "pairs", "monotone", "balanced", "sigma"

    def suits(self, data: Dataset) -> bool:
        """Error bars ask for a formula."""
        has_columns = bool(data.schema.numbers or data.schema.categories)
        has_rows = data.client is None and data.summary.rows >= _FEWEST_ROWS
        return has_columns and has_rows and self.options.sigma is None

    def limit_passed(self, data: Dataset) -> str | None:
        schema = data.schema
        curves = (len(schema.numbers) + len(schema.categories)) * len(schema.score_labels)
        return f"a table that needs over {_MOST_CURVES:,} curves" if curves > _MOST_CURVES else None

    def prepare(
        self, data: Dataset, adapters: Sequence[Adapter], seed: int, progress: Progress
    ) -> tuple[Dataset, Sequence[Adapter]]:
        """From here on, `monotone` has the columns' own names, with 1 or −1."""
        schema, directions = data.schema, {}
        if self.options.monotone and len(schema.classes) > 2:
            raise ValueError(
                f"--monotone is for numbers or two classes, and the target has "
                f"{len(schema.classes)} classes."
            )
        for given, direction in (self.options.monotone or {}).items():
            column = input_for("--monotone", schema, given)
            if column not in schema.numbers:
                raise ValueError(
                    f"--monotone takes a number or a date, and {quoted(column.name)} is read as "
                    f"{column.kind}, which has no order."
                )
            directions[column.name] = DIRECTIONS[direction]
        own = replace(self, options=replace(self.options, monotone=directions))
        return data, [own if one is self else one for one in adapters]

    def numbers_taken(self, statistics: Statistics) -> Booleans:
        """A gap has a score of its own, so a column of 1 or blank varies."""
        filled = statistics.numbers.filled
        return statistics.numbers.varies | ((filled > 0) & (filled < statistics.rows))

    def fewest_rows(self, values: int, schema: Schema) -> int:
        return 2

    def values_taken(self, schema: Schema, statistics: Statistics) -> dict[str, Booleans]:
        taken = super().values_taken(schema, statistics)
        return {one.name: taken[one.name] for one in schema.categories if one.name in taken}

    def encoder_for(self, schema: Schema, statistics: Statistics) -> tuple[Encoder, Recoding]:
        """A monotone date has no parts, since they would rise and fall with it."""
        encoder, recode = super().encoder_for(schema, statistics)
        return OrdinalEncoder.of(encoder, without_parts=self.options.monotone or ()), recode

    def working_bytes(self, schema: Schema) -> int:
        return _ROW_BYTES + _SCORE_BYTES * len(schema.score_labels)

    def parameters(self, encoder: Encoder) -> dict[str, Any]:
        """The estimator gets a bare matrix, and must know its categories and monotone columns."""
        name_of = {column: f"x{place.start}" for column, place in encoder.places.items()}
        directions = (self.options.monotone or {}).items()
        parameters = super().parameters(encoder) | {
            "categories": [name_of[column.name] for column in encoder.schema.categories],
            "monotone": {name_of[one]: way for one, way in directions if one in name_of} or None,
        }
        if self.options.pairs is not None:
            parameters["max_pairs"] = int(self.options.pairs)
        return parameters

    def size(self, fit: Fit) -> int:
        function = _terms(fit.model)
        scores = sum(np.count_nonzero(term.shares) for term in function.terms)
        return int((scores + 1) * len(function.intercept))

    def terms(self, model: Model) -> list[Term]:
        function = _terms(model)
        features = dict(zip(function.names, model.encoder.features(), strict=True))
        return [
            replace(term, bins=tuple(raw_axis(axis, *features[axis.column]) for axis in term.bins))
            for term in function.terms
        ]

    def ranking(self, outcome: Outcome) -> Iterable[ColumnEffect]:
        model = outcome.winner.final.model
        dates, classes = dates_in(model.schema), tuple(map(str, model.classes))
        for i, term in enumerate(self.terms(model)):
            shape = describe_term(term, dates, classes) if i < MOST_RANKED else None
            yield ColumnEffect(term.name, term.importance, (), shape)

    def describe(self, result: Result, outcome: Outcome) -> Result:
        report, fit = result.report, outcome.winner.final
        if _terms(fit.model).link == "log":
            report = replace(report, multiplies=True, effect_on=f"the log of {report.effect_on}")
        if outcome.rows is not None and len(_terms(fit.model).terms) > _FIRST_TERMS:
            first = _first_terms(fit, outcome.rows, by_auc=report.has_rare_class)
            report = replace(report, first_terms=first)
        return super().describe(result._replace(report=report), outcome)

    def sections(self, report: Report, model: Model) -> Iterable[Section]:
        yield summary.scores(report)
        used = {axis.column for term in self.terms(model) for axis in term.bins}
        unused = [name for name in model.encoder.places if name not in used]
        blocks = _terms_blocks(report, unused) if used else [_NO_TERMS]
        yield Section("Terms that matter", f"to the {report.model} model", blocks)

    def panel(self, table_model: Any) -> Panel | None:
        from rosenblatt.additive import picture  # Slow to import.

        if not (drawn := min(len(table_model.terms_), picture.MOST_TERMS)):
            return None
        return Panel(*picture.size_for(drawn), partial(picture.terms, table_model))


def _terms(model: Model) -> Terms:
    assert isinstance(model.function, Terms)
    return model.function


def _first_terms(fit: Fit, rows: Rows, *, by_auc: bool) -> FirstTerms | None:
    """Score the model with all but its first terms at their average, and whole, on some rows."""
    whole = _terms(fit.model)
    rows = rows.take(np.random.default_rng(0).permutation(len(rows))[:_MOST_SCORED])

    def score(function: Terms) -> float | None:
        model = replace(fit.model, function=function)
        scores = model.scores(fit.recode(rows))
        if not model.classes:
            return NumberScore.of(rows.target, model.answers(scores), weight=rows.weight).value
        chances = probabilities(scores) if by_auc else None
        found = ClassScore.of(
            rows.target, model.answers(scores), len(model.classes), rows.weight, chances
        )
        return found.auc if by_auc else found.value

    alone, together = score(replace(whole, terms=whole.terms[:_FIRST_TERMS])), score(whole)
    if alone is None or together is None:  # The rows hold one class, and so have no AUC.
        return None
    return FirstTerms(_FIRST_TERMS, len(rows), float(alone), float(together))


def _terms_blocks(report: Report, unused: Sequence[str]) -> list[str | Line | Grid]:
    blocks: list[str | Line | Grid] = [
        f"The terms multiply. Effect is the factor by which one typically moves "
        f"{quoted(report.target)}, up or down."
        if report.multiplies
        else f"Effect is how far a term typically moves {report.effect_on} (a standard deviation)."
    ]
    shown, rows = report.ranking[:MOST_RANKED], []
    if any(" × " in entry.column for entry in shown):
        blocks.append("A pair's line is about what it adds to its two columns' own terms.")
    for entry in shown:
        effect, bar = summary.effect_cells(report, entry)
        effect = f"×{exp(entry.effect):.2f}" if report.multiplies else effect
        rows.append((entry.column, effect, bar, entry.shape or ""))
    blocks += [Grid(("term", "effect", "", "shape"), rows, range(1, 2))]
    blocks += summary.smaller(report, "term")
    if unused:
        names = listed(unused, MOST_RANKED)
        blocks.append(f"Dropped, for showing too little effect beside these terms: {names}.")
    if first := report.first_terms:
        alone, whole = _score_text(report, first.score), _score_text(report, first.whole)
        blocks.append(
            f"On {counted(first.rows, 'training row')}, the first {first.terms} terms alone give "
            f"{alone}, and all {len(report.ranking):,} give {whole}."
        )
    return blocks


def _score_text(report: Report, score: float) -> str:
    if report.has_rare_class:
        return f"AUC {score:.3f}"
    return f"{score:.1%} accuracy" if report.classes else f"R² {r_squared_text(score)}"
