"""A table's fitted model: what it keeps, its record in a file, and what it does with new rows.

None of this needs scikit-learn or Numba, so the command can predict without importing them.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, TypeVar

from rosenblatt.adapters import adapter_named
from rosenblatt.adapters.adapter import Adapter
from rosenblatt.files import atomic_write
from rosenblatt.model.expression import parse
from rosenblatt.model.expression.plain_data import to_data
from rosenblatt.model.family import Family
from rosenblatt.model.fields import from_fields, to_fields
from rosenblatt.model.functions import function_of
from rosenblatt.model.links import Link
from rosenblatt.model.model import Groups, Model
from rosenblatt.model.uncertainty import Uncertainty
from rosenblatt.reading import Column, NewRows, ReadOptions, read_new_rows
from rosenblatt.report import law, summary
from rosenblatt.report.facts import Report
from rosenblatt.report.points import Points
from rosenblatt.tables import frames
from rosenblatt.tables.answers import Answers, writer_for
from rosenblatt.tables.predictor import Predictor, Score
from rosenblatt.tables.reasons import TableExplainer

T = TypeVar("T")
SAMPLE_WEIGHT = "sample_weight"  # The column that is made of that argument of `fit`.


@dataclass(frozen=True)
class _Record:
    """The fields of a file. The model's function is that of the `estimator`, and is held once."""

    kind: str
    encoder: Any
    estimator: Any
    link: Link
    family: Family | None
    never_negative: bool
    uncertainty: Uncertainty | None
    report: Report
    sigma: Column | None
    weight: Column | None


@dataclass(frozen=True, eq=False)
class Fitted:
    kind: str
    """The name of its adapter."""
    model: Model
    facts: Report
    sigma: Column | None
    weight: Column | None
    """The columns of error bars and of weights."""
    points: Points | None = None
    estimator: Any = None
    """The one that learnt the model's function. The command does without it."""

    @cached_property
    def adapter(self) -> Adapter:
        return adapter_named(self.kind)

    @cached_property
    def report(self) -> Report:
        facts = self.facts
        sections = [summary.what_was_read(facts)]
        if len(facts.hypotheses) > 1:
            sections.append(law.ranked(facts))
        elif len(facts.comparison) > 1:
            sections.append(summary.comparison(facts))
        sections += [*self.adapter.sections(facts, self.model), summary.notes(facts)]
        return replace(facts, sections=tuple(sections))

    def with_estimator(self, estimator: Any) -> Self:
        """With the function that this estimator has now."""
        if estimator.n_features_in_ != self.model.encoder.width:
            raise ValueError("the estimator does not fit the table's columns")
        if list(getattr(estimator, "classes_", ())) != list(range(len(self.model.classes))):
            raise ValueError("the estimator does not fit the table's classes")
        function = function_of(estimator, self.model.encoder.names())
        return replace(self, model=replace(self.model, function=function), estimator=estimator)

    def to_saved(self) -> dict[str, Any]:
        from rosenblatt.estimators.saving import estimator_record  # Slow to import.

        model, estimator = self.model, estimator_record(self.estimator)
        figures = model.link, model.family, model.never_negative, model.uncertainty
        parts = to_fields(model.encoder), estimator, *figures, self.facts, self.sigma, self.weight
        return to_fields(_Record(self.kind, *parts))

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any], *, with_estimator: bool) -> Self:
        record = from_fields(_Record, saved)
        adapter, report = adapter_named(record.kind), record.report
        encoder, estimator = from_fields(adapter.encoder, record.encoder), None
        if with_estimator or adapter.function is None:
            from rosenblatt.estimators.saving import estimator_from

            estimator = estimator_from(record.estimator, adapter.estimator_class(encoder.schema))
            function = function_of(estimator, encoder.names())
        else:
            function = from_fields(adapter.function, record.estimator["fitted"])
        if record.uncertainty and record.uncertainty.formula.names != encoder.names():
            raise ValueError("the uncertainty does not fit the table's columns")
        model = Model(
            encoder,
            function,
            record.link,
            record.family,
            record.never_negative,
            digits=report.law.digits if report.law else None,
            uncertainty=record.uncertainty,
            groups=groups_in(report),
            rarest_class=report.rarest_class,
        )
        fitted = cls(record.kind, model, report, record.sigma, record.weight)
        return fitted.with_estimator(estimator) if estimator else fitted

    def to_dict(self) -> dict[str, Any]:
        trees = dict(zip(self.model.score_names, map(to_data, self.model.trees), strict=False))
        return {**self.facts.to_dict(), "expressions": trees, **self.adapter.to_json(self.model)}

    def write_predictions(
        self, table: Any, path: str | os.PathLike[str], options: ReadOptions | None, **asked: Any
    ) -> Score:
        write = writer_for(Path(path))
        with atomic_write(path) as temporary:
            return self.run(table, options, partial(write, temporary), **asked)[1]

    def run(
        self,
        table: Any,
        options: ReadOptions | None,
        take: Callable[[Iterator[Answers]], T],
        *,
        probabilities: bool = False,
        keep: Sequence[str | int] = (),
        interval: float | None = None,
        kind: str = "prediction",
        reasons: int | None = None,
        threshold: float | None = None,
        positive: Any = None,
    ) -> tuple[T, Score]:
        """Give the answers to `take`, which is called again if the read has to start over."""
        if (probabilities or threshold is not None) and not self.model.has_probabilities:
            raise ValueError(self.why_no_probabilities())
        if interval is not None and self.model.uncertainty is None:
            raise ValueError(self.why_no_uncertainty())
        model, facts = self.model.with_threshold(threshold, positive), self.facts
        rare = facts.classes.index(facts.rarest_class) if facts.has_rare_class else None
        explainer = None if reasons is None else self.explainer(reasons)
        band = None if interval is None else (interval, kind)

        def answer(rows: Iterator[NewRows]) -> tuple[T, Score]:
            predictor = Predictor(
                model, rare, probabilities=probabilities, interval=band, explainer=explainer
            )
            return take(predictor.answers(rows)), predictor.score()

        table, options = frames.as_frame(table, self.input_names), options or ReadOptions()
        sigma = self.sigma if band else None
        return read_new_rows(
            table, options, model.schema, answer, frames.as_list(keep), sigma, self.weight
        )

    @property
    def input_names(self) -> list[str]:
        """The columns of X, in their first order."""
        schema = self.model.schema
        return [name for name in schema.names if name not in (schema.target.name, SAMPLE_WEIGHT)]

    def explainer(self, most: int | None) -> TableExplainer:
        return TableExplainer(self.facts.model, self.model, most)

    def why_no_probabilities(self) -> str:
        hint = ", but 'averaged' does" if self.model.classes else ": it predicts numbers"
        return f"The model {self.facts.model!r} gives no probabilities{hint}."

    def why_no_uncertainty(self) -> str:
        if self.facts.law is None:
            return f"The {self.facts.model} model has no formula, and so no intervals."
        return (
            "This model has no standard errors or intervals. If an earlier release saved it, fit "
            "it again. A formula of over 200 numbers has none."
        )


def groups_in(report: Report) -> Groups | None:
    if report.by is None or report.law is None:
        return None
    estimates = {(one.group, one.name): (one.value, one.error) for one in report.law.parameters}
    return Groups(report.by, parse(str(report.law.shape)), estimates)
