"""Score the chosen model on another table, which had no part in fitting or choosing it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rosenblatt.reading import NewRows, Rows, read_new_rows
from rosenblatt.tables import narrowing
from rosenblatt.tables.report import Scheme
from rosenblatt.tables.statistics import add_up
from rosenblatt.tables.training.held_out import HeldOut, score_rows
from rosenblatt.tables.training.roles import Cast
from rosenblatt.tables.training.row_weights import weighted
from rosenblatt.tables.training.validation import Scored, Validation
from rosenblatt.wording import counted, quoted


def with_test(found: Validation, cast: Cast) -> Validation:
    """If a test table was given, its score leads."""
    if cast.roles.test is None:
        return found
    data, winner, measure = found.data, found.contest.winner, found.contest.measure
    schema = data.schema
    if cast.weight:
        schema = replace(schema, inputs=(*schema.inputs, cast.weight))

    def scored(rows: Rows) -> Rows:
        rows = rows.where(rows.target >= 0 if schema.classes else ~np.isnan(rows.target))
        if cast.weight:
            rows = weighted(schema, cast.weight, rows)
            rows = replace(rows, numbers=rows.numbers[:, :-1])
        return rows

    def score(table: Iterator[NewRows]) -> tuple[list[HeldOut], int, int]:
        parts, passed_over, strangers = [], 0, 0
        for new in table:
            rows = scored(new.rows)
            labels = new.unknown.get(schema.target.name, Counter())
            strangers += labels.total() - labels[""]
            passed_over += len(new.rows) - len(rows)
            if len(rows):
                parts.append(score_rows(measure, {winner.learner.name: winner.final}, {}, rows))
        return parts, passed_over - strangers, strangers

    try:
        parts, passed_over, strangers = read_new_rows(cast.roles.test, cast.options, schema, score)
    except ValueError as error:
        raise ValueError(f"With --test: {error}") from error
    if not parts:
        known = "a class that the model knows" if schema.classes else "a number"
        raise ValueError(f"No row of the test table has {known} in {quoted(schema.target.name)}.")
    if passed_over:
        lacks = "no target or no weight" if cast.weight else "no target"
        data = narrowing.noting(
            data, f"The score leaves out {counted(passed_over, 'test row')} with {lacks}."
        )
    model, held = winner.learner.name, add_up(parts)
    if strangers:
        own, usual = (
            replace(one, strangers=strangers) for one in (held.scores[model], held.baseline)
        )
        held = replace(held, scores={model: own}, baseline=usual)
        data = narrowing.noting(
            data,
            f"The test table has {counted(strangers, 'more row')} of classes that are not in "
            "training. They are mistakes in the accuracy, and the other figures leave them out.",
        )
    scores = [Scored(model, held, Scheme.TEST), *found.scores]
    return replace(found, data=data, scores=scores, flattering=None)
