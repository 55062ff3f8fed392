"""Add to a report how the settled shapes rank, and how their groups differ."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rosenblatt.arrays import rms
from rosenblatt.inference.verdicts.numbers import fitted_numbers, searched_numbers
from rosenblatt.model.expression import to_text
from rosenblatt.model.expression.digits import FEWEST_DIGITS
from rosenblatt.tables.formula_report import Hypothesis
from rosenblatt.tables.report import Report
from rosenblatt.tables.training.comparing import Contest
from rosenblatt.tables.training.hypotheses import Tried, rank_of
from rosenblatt.tables.training.shapes import aicc

_SAME_CURVE = 0.01  # As a share of the chosen formula's own errors.
_ROUNDING = 1e-9


def with_hypotheses(
    report: Report, contest: Contest, tried: Sequence[Tried], chosen: Tried
) -> Report:
    assert report.law is not None
    meanings = chosen.grouped.meanings
    fitted = {one.name: one for one in report.law.parameters}
    law = replace(
        report.law,
        shape=to_text(chosen.grouped.shape, report.law.digits),
        parameters=tuple(
            replace(fitted[own], name=name, group=group) for own, (name, group) in meanings.items()
        ),
        differences=chosen.grouped.differences(chosen.measured, chosen.trial.final.estimator),
        runners_up=(),
    )
    return replace(report, law=law, hypotheses=_ranked(report, contest, tried))


def _ranked(report: Report, contest: Contest, tried: Sequence[Tried]) -> tuple[Hypothesis, ...]:
    winner, ranked = contest.judged[report.model], sorted(tried, key=rank_of)
    entrants, best = {one.model: one for one in report.comparison}, ranked[0].aicc
    y = winner.rows.target
    allowed = max(_SAME_CURVE * rms(winner.fitted - y), _ROUNDING * rms(y))

    def line(number: int | None, model: str, text: str, criterion: float | None) -> Hypothesis:
        entrant, judged = entrants[model], contest.judged[model]
        return Hypothesis(
            number=number,
            model=model,
            formula=text,
            size=entrant.size or 0,
            aicc=None if criterion is None or best is None else criterion - best,
            error=(entrant.error if entrant.relative_error is None else entrant.relative_error)
            or 0,
            verdict=judged.reason.verdict.value,
            same_curve=bool(np.abs(judged.fitted - winner.fitted).max() <= allowed),
        )

    lines = [
        line(
            one.number, one.trial.learner.name, to_text(one.grouped.shape, FEWEST_DIGITS), one.aicc
        )
        for one in ranked
    ]
    for trial in contest.trials:
        if not trial.learner.is_given and (judged := contest.judged.get(trial.learner.name)):
            # A search picks its simple exponents to suit the rows, so they count too.
            count = searched_numbers if trial.learner.searches else fitted_numbers
            size = count(judged.formula)
            criterion = aicc(judged.rows, judged.fitted, size, relative=trial.is_relative)
            lines.append(line(None, trial.learner.name, str(judged.formula), criterion))
    return tuple(lines)
