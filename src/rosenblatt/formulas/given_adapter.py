"""The user's formulas in a table or, for groups with no formula, the shapes that a search finds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import TYPE_CHECKING, Self

import numpy as np

from rosenblatt.adapters.adapter import Adapter, Candidate, Fit, Judged, Outcome, Progress
from rosenblatt.adapters.columns import input_for, only_complete, without_inputs
from rosenblatt.adapters.formula import aicc
from rosenblatt.adapters.options import Options
from rosenblatt.adapters.statistics import Statistics
from rosenblatt.arrays import Booleans, Floats, rms
from rosenblatt.formulas.adapter import CurveAdapter, Search
from rosenblatt.model.expression import Expression, Formula, columns_of, to_text
from rosenblatt.model.expression.nodes import parameters_of
from rosenblatt.model.expression.text import FEWEST_DIGITS
from rosenblatt.model.family import Family
from rosenblatt.model.model import columns_in
from rosenblatt.model.rows import Rows
from rosenblatt.model.schema import Column, Schema
from rosenblatt.model.uncertainty import Uncertainty
from rosenblatt.reading import Dataset
from rosenblatt.report.facts import Hypothesis, Law, Report
from rosenblatt.wording import counted, listed, quoted

if TYPE_CHECKING:
    from rosenblatt.formulas.groups import Grouped

_UNUSED = "the formula does not use it"
_MOST_GROUPS = 50
_GROUPS_SEARCHED, _MOST_SHAPES = 3, 8
_FEWEST_TO_SEARCH = 4  # Rows of a group.
_BESIDE = 0.05  # Of the way from a row to the mean: off the rows, yet within their range.
_SAME_CURVE = 1e-5  # Of the target's range. Two descents to one minimum end nearer than this.
_AS_NEAR, _ROUNDING = 0.01, 1e-9  # Shares of the chosen formula's residuals, and of the target.


@dataclass(frozen=True, eq=False)
class Given(CurveAdapter):
    """`prepare` makes one of these for each shape, and lets only the one of least AICc win."""

    number: int = 0
    grouped: "Grouped | None" = None
    final: Fit | None = None

    regressor = "rosenblatt:FormulaRegressor"

    def prepare(
        self, data: Dataset, adapters: Sequence[Adapter], seed: int, progress: Progress
    ) -> tuple[Dataset, Sequence[Adapter]]:
        """The other models get the same rows and columns, and stand beside the user's formulas."""
        options = self.options
        by = None if options.by is None else input_for("--by", data.schema, options.by)
        if options.formula:
            shapes = _given_shapes(options.right_sides, data)
        else:
            assert by is not None
            progress("Searching for a shape")
            shapes = _searched_shapes(data, by, options, seed)
            if options.share:  # A name means something in one shape: the one chosen without it.
                unshared = replace(self, options=replace(options, share=()))
                fitted = unshared._candidates(shapes, by, _narrowed(data, shapes), progress)
                shapes = [one.grouped.shape for one in fitted if one.may_win and one.grouped]
                options = replace(options, pick=None)
        data = _narrowed(data, shapes)
        fitted = replace(self, options=options)._candidates(shapes, by, data, progress)
        numbers, columns = data.sample(seed).numbers, _columns(shapes, by)
        rivals = adapters[1:] if options.formula and (numbers != numbers[0]).any() else ()
        return data, [*fitted, *(replace(one, columns=columns, may_win=False) for one in rivals)]

    def _candidates(
        self, shapes: Sequence[Expression], by: Column | None, data: Dataset, progress: Progress
    ) -> list[Self]:
        _check_groups(shapes, by, self.options.share)
        rows, fitted = data.sample(0), list[Self]()
        for shape in shapes:
            number = len(fitted) + 1
            name = f"formula {number}" if len(shapes) > 1 else "formula"
            progress(f"Fitting {name}")
            own = replace(self, name=name, number=number, columns=_columns([shape], by))
            own = own._fitted(shape, data.schema, rows)
            # A search may write one shape in two ways.
            if self.options.formula or not any(own._is_same_curve(one, rows) for one in fitted):
                fitted.append(own)
        if (pick := self.options.pick or 0) > len(fitted):
            raise ValueError(f"--pick takes one of the shapes that were found, 1 to {len(fitted)}.")
        best = fitted[pick - 1] if pick else min(fitted, key=lambda one: one._rank(rows))
        return [replace(one, may_win=one is best) for one in fitted]

    def _fitted(self, shape: Expression, schema: Schema, rows: Rows) -> Self:
        from rosenblatt.formulas.groups import Grouped, Measurements  # Slow to import.

        statistics = Statistics.of(schema, rows)
        fit = Fit(statistics, *self.encoder_for(schema, statistics))
        features = zip(fit.encoder.features(), fit.encoder.names(), strict=True)
        flags = {value: flag for (_, value), flag in features if value is not None}
        grouped = Grouped(shape, flags, self.options.share)
        if len(grouped.meanings) > len(rows):
            raise ValueError(
                f"{quoted(to_text(shape))} has {len(grouped.meanings)} numbers to fit, and the "
                f"table only {counted(len(rows), 'row')}."
            )
        estimator = grouped.fit(Measurements.of(fit, rows, self.options.loss_or_default))
        estimator.set_params(formula=to_text(grouped.tree), start=None)  # A file holds it as text.
        final = self.bounded(replace(fit, estimator=estimator), rows)
        return replace(self, grouped=grouped, final=final)

    def _rank(self, rows: Rows) -> tuple[float, int]:
        """By AICc. With too few rows for that, the shortest comes first."""
        fit = self.fit()
        criterion = aicc(fit.estimator.family_, rows, fit.unbounded.predict(rows), self.size(fit))
        return inf if criterion is None else criterion, self.size(fit)

    def _is_same_curve(self, other: Self, rows: Rows) -> bool:
        """Judged beside the rows, since different curves can meet on a few doses."""
        own, theirs = self.fit(), other.fit()
        inwards = rows.numbers.mean(axis=0) - rows.numbers
        beside = replace(rows, numbers=rows.numbers + _BESIDE * inwards)
        gap = np.abs(own.predict(beside) - theirs.predict(beside)).max()
        return self.size(own) == other.size(theirs) and gap <= _SAME_CURVE * np.ptp(rows.target)

    def numbers_taken(self, statistics: Statistics) -> Booleans:
        """It takes its columns, whatever they hold."""
        return np.ones(len(statistics.numbers.filled), bool)

    def fewest_rows(self, values: int, schema: Schema) -> int:
        return 1

    def why_unused(self) -> str:
        return _UNUSED

    def fit(self, data: Dataset | None = None, seed: int = 0) -> Fit:
        assert self.final
        return self.final

    def is_law(self, noise: float, y: Floats) -> bool:
        return True

    def size(self, fit: Fit) -> int:
        return len(fit.estimator.parameters_)

    def numbers(self, fit: Fit) -> int:
        return self.size(fit)

    def judged_formula(self, fit: Fit) -> Formula:
        """With its parameters named, the numbers that the user fixed do not count as fitted."""
        return fit.estimator.uncertainty_.formula

    def uncertainty(self, fit: Fit, judged: Judged) -> Uncertainty | None:
        """It keeps its own names, to which --share and the tests of groups refer."""
        return fit.estimator.uncertainty_.renamed(fit.encoder.names())

    def rivals_to_draw(self, law: Law, outcome: Outcome) -> Mapping[str, Formula]:
        others = (one for one in outcome.candidates if one is not outcome.winner)
        return {one.name: one.judged.formula for one in others if one.judged}

    def with_law(self, report: Report, law: Law, outcome: Outcome) -> Report:
        from rosenblatt.formulas.groups import Measurements

        fit, judged, grouped = outcome.winner.final, outcome.winner.judged, self.grouped
        assert judged and grouped
        fitted = {one.name: one for one in law.parameters}
        measured = Measurements.of(fit, judged.rows, self.options.loss_or_default)
        law = replace(
            law,
            shape=to_text(grouped.shape, law.digits),
            parameters=tuple(
                replace(fitted[own], name=name, group=group)
                for own, (name, group) in grouped.meanings.items()
            ),
            differences=grouped.differences(measured, fit.estimator),
            runners_up=(),
        )
        schema = fit.encoder.schema
        by = None if self.options.by is None else input_for("--by", schema, self.options.by).name
        report = replace(report, law=law, by=by, hypotheses=_ranked(report, outcome, judged))
        return report.noting(*self._notes(report, outcome, judged))

    def _notes(self, report: Report, outcome: Outcome, judged: Judged) -> Iterator[str]:
        y, misses = judged.rows.target, outcome.winner.misses
        if not self.options.formula:
            yield (
                "The shape was found on all rows, and the folds refit only its numbers. So the "
                "held-out scores, the errors and the tests take that shape for granted."
            )
        given = (one for one in outcome.candidates if isinstance(one.adapter, Given))
        if any(fold.estimator is None for one in given for fold in one.folds):
            yield (
                "A formula has more parameters than a fold has rows. There the mean answers for "
                "it, so its held-out scores say nothing."
            )
        if judged.family.power or report.sigma:
            return
        likeliest = Family.likeliest(y, judged.fitted, judged.rows.weight, powers=(0, 2))[0]
        if self.options.loss is None and likeliest.power:
            yield (
                "The residuals grow with the value, and the squared loss was fitted, so the "
                "largest rows decide the parameters. --loss relative allows for that."
            )
        if misses is not None and _is_one_wild(misses, np.ptp(y)):
            yield (
                "One row makes most of the held-out error: refitted without that row's fold, the "
                "formula misses it by more than the target's whole range. So some parameter rests "
                "on very few rows."
            )


def _is_one_wild(misses: Floats, width: float) -> bool:
    """As when a fast decay is refitted without the first rows, which alone show it."""
    *others, worst = np.sort(np.abs(np.append(0.0, misses[np.isfinite(misses)])))
    return bool(worst > max(np.hypot.reduce(others), width))


def _ranked(report: Report, outcome: Outcome, winner: Judged) -> tuple[Hypothesis, ...]:
    """The given formulas by their AICc, and then the other models."""
    compared, y = {one.model: one for one in report.comparison}, winner.rows.target
    allowed = max(_AS_NEAR * rms(winner.fitted - y), _ROUNDING * rms(y))

    def hypothesis(candidate: Candidate, judged: Judged) -> Hypothesis:
        own, adapter, number, text = compared[candidate.name], candidate.adapter, None, None
        if isinstance(adapter, Given) and adapter.grouped:
            number, text = adapter.number, to_text(adapter.grouped.shape, FEWEST_DIGITS)
        return Hypothesis(
            number=number,
            model=candidate.name,
            formula=text or str(judged.formula),
            size=own.size or 0,
            aicc=aicc(judged.family, judged.rows, judged.fitted, judged.numbers),
            error=(own.error if own.relative_error is None else own.relative_error) or 0,
            verdict=judged.verdict,
            same_curve=bool(np.abs(judged.fitted - winner.fitted).max() <= allowed),
        )

    found = [hypothesis(one, one.judged) for one in outcome.candidates if one.judged]
    found.sort(key=lambda one: (not one.number, inf if one.aicc is None else one.aicc, one.size))
    best = found[0].aicc
    return tuple(
        replace(one, aicc=None if one.aicc is None or best is None else one.aicc - best)
        for one in found
    )


def _columns(shapes: Sequence[Expression], by: Column | None) -> frozenset[str]:
    return frozenset([*columns_in(shapes), *([by.name] if by else [])])


def _narrowed(data: Dataset, shapes: Sequence[Expression]) -> Dataset:
    """Categories stay, since errors that differ between their values bear on the verdict."""
    used = columns_in(shapes)
    unused = [column.name for column in data.schema.numbers if column.name not in used]
    return only_complete(without_inputs(data, dict.fromkeys(unused, _UNUSED)), used)


def _given_shapes(texts: Sequence[str], data: Dataset) -> list[Expression]:
    """An ignored column's name is free for a parameter, and so is that of the error bars."""
    from rosenblatt.formulas.given import parse_hypothesis

    schema = data.schema
    unusable = {name for name, kind, _ in data.summary.left_out if kind == "identifier"}
    names = [*(column.name for column in schema.inputs), *unusable]
    numbers = {column.name for column in schema.numbers}
    shapes = [parse_hypothesis(text, names) for text in texts]
    for text, shape in zip(texts, shapes, strict=True):
        if schema.target.name in parameters_of(shape):
            raise ValueError(
                f"The formula {quoted(text)} uses {quoted(schema.target.name)}, which is the "
                "target. Name another with --target."
            )
        if others := [name for name in columns_of(shape) if name not in numbers]:
            raise ValueError(
                f"The formula uses {listed(others)}, which was not read as numbers. For "
                "parameters in each of its groups, give --by. If it holds numbers, give --kind."
            )
        if not columns_of(shape):
            raise ValueError(f"The formula uses no column. The columns are {listed(names, 12)}.")
    return shapes


def _searched_shapes(data: Dataset, by: Column, options: Options, seed: int) -> list[Expression]:
    """What the search finds in all rows together, and in each of the largest groups alone."""
    from rosenblatt.inference.naming import with_parameters
    from rosenblatt.inference.program import MAX_PARAMETERS
    from rosenblatt.inference.verdicts.numbers import fitted_numbers

    rows, numbers = data.sample(seed), frozenset(column.name for column in data.schema.numbers)
    search = Search("product", "product", options, columns=numbers)
    groups = rows.codes[:, data.schema.categories.index(by)]
    largest = np.argsort(-np.bincount(groups), kind="stable")[:_GROUPS_SEARCHED]
    winners, runners_up = list[Formula](), list[Formula]()
    for some in rows, *(rows.where(groups == group) for group in largest):
        if len(some) < _FEWEST_TO_SEARCH:
            continue
        fit = search.fit(data.holding(some), seed)
        if found := fit.estimator:
            names = fit.encoder.names()
            winners.append(found.formula_.renamed(names))
            runners_up += [one.formula.renamed(names) for one in found.candidates_]
    # Differences between groups look like noise to the search, so a runner-up may well be best.
    shapes: dict[str, Expression] = {}
    for formula in *winners, *sorted(runners_up, key=fitted_numbers):
        shape = with_parameters(formula.expression, data.schema.names)
        size = len(parameters_of(shape)) * len(by.values)
        if columns_of(shape) and 0 < size < min(len(rows), MAX_PARAMETERS):
            shapes.setdefault(to_text(shape), shape)
    if not shapes:
        raise ValueError("The search finds no curve to fit in each group. Give one with --formula.")
    return list(shapes.values())[:_MOST_SHAPES]


def _check_groups(shapes: Sequence[Expression], by: Column | None, share: Sequence[str]) -> None:
    from rosenblatt.inference.program import MAX_PARAMETERS

    if by is None:
        return
    if not 2 <= len(by.values) <= _MOST_GROUPS:
        raise ValueError(
            f"--by takes 2 to {_MOST_GROUPS} groups, and {quoted(by.name)} has {len(by.values):,}."
        )
    names = list(dict.fromkeys(name for shape in shapes for name in parameters_of(shape)))
    if unknown := [name for name in share if name not in names]:
        raise ValueError(f"--share {listed(unknown)} names no parameter of {listed(names, 12)}.")
    for shape in shapes:
        sizes = (1 if name in share else len(by.values) for name in parameters_of(shape))
        if sum(sizes) > MAX_PARAMETERS:
            raise ValueError(f"The groups have more than the limit of {MAX_PARAMETERS} parameters.")
