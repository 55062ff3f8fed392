"""The path from rows to a report where the model is a given formula, or one shape for groups."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from rosenblatt.compiled.threads import one_thread
from rosenblatt.model.expression import Expression, columns_of
from rosenblatt.reading import Column, Dataset
from rosenblatt.tables import narrowing
from rosenblatt.tables.learners import Learner
from rosenblatt.tables.reporting.building import Outcome, describe
from rosenblatt.tables.reporting.hypotheses import with_hypotheses
from rosenblatt.tables.training.comparing import Contest
from rosenblatt.tables.training.fits import Trial, fit_trials
from rosenblatt.tables.training.held_out import score_trials
from rosenblatt.tables.training.hypotheses import (
    favourite,
    given_shapes,
    searched_shapes,
    try_shapes,
)
from rosenblatt.tables.training.measures import NumberMeasure
from rosenblatt.tables.training.roles import Cast
from rosenblatt.tables.training.split import Split
from rosenblatt.tables.training.testing import with_test
from rosenblatt.tables.training.validation import Validation, with_folds
from rosenblatt.tables.training.verdicts import judge_trials
from rosenblatt.tables.wishes import Wishes

_SHAPE_SAW_ALL = (
    "The shape was found on all rows, and the folds refit only its numbers. So the held-out "
    "scores, the errors and the tests take that shape for granted."
)
_FOLDS_TOO_SMALL = (
    "A formula has more parameters than a fold has rows. There the mean answers for it, so its "
    "held-out scores say nothing."
)
_LARGEST_ROWS_DECIDE = (
    "The target spans decades, and plain errors were fitted, so the largest rows decide the "
    "parameters. If the errors grow with the value, give --loss relative."
)
_ONE_WILD_MISS = (
    "One row makes most of the held-out error: refitted without that row's fold, the formula "
    "misses it by more than the target's whole range. So some parameter rests on very few rows."
)


def fit_shapes(
    data: Dataset, wishes: Wishes, rivals: list[Learner], kept: Collection[str], cast: Cast,
    progress: Callable[[str], None],
) -> Outcome:  # fmt: skip
    """The `rivals` get the same rows and columns, and are never chosen."""
    seed = cast.seed
    by = None if wishes.by is None else narrowing.input_for("--by", data.schema, wishes.by)
    with one_thread():
        if wishes.formulas:
            shapes = given_shapes(wishes.right_sides, data)
        else:
            progress("Searching for a shape")
            data = narrowing.without_error_bars(data, data.sample(seed), kept)
            shapes, wishes = _found_shapes(data, by, wishes, seed)
        data, columns = _narrowed(data, shapes, by)
        rows = data.sample(seed)
        split = cast.splits(data, slow=any(one.searches for one in rivals))[0]
        tried = try_shapes(shapes, by, wishes, data, split, progress)
        chosen, trials = favourite(tried, wishes.pick), [one.trial for one in tried]
        if wishes.formulas and (rows.numbers != rows.numbers[0]).any():
            rivals = [replace(learner, columns=columns) for learner in rivals]
            trials += with_folds(fit_trials(rivals, data, split, progress), data, split)
        measure = NumberMeasure.of(rows, "relative" if chosen.trial.is_relative else "squared")
        held, judged = score_trials(trials, data, split, measure), judge_trials(trials, rows)
        contest = Contest(trials, measure, held, judged, chosen.trial.learner.name)
        outcome = describe(with_test(Validation.of(data, contest, split), cast), not_tried=())
        report = with_hypotheses(outcome.report, contest, tried, chosen)
    notes = report.notes if wishes.formulas else (*report.notes, _SHAPE_SAW_ALL)
    if any(fold.estimator is None for one in tried for fold in one.trial.folds):
        notes = (*notes, _FOLDS_TOO_SMALL)
    if wishes.formulas and wishes.loss is None and NumberMeasure.of(rows).relative:
        notes = (*notes, _LARGEST_ROWS_DECIDE)
    if not measure.relative and _has_one_wild_miss(chosen.trial, data, split):
        notes = (*notes, _ONE_WILD_MISS)
    return replace(outcome, report=replace(report, by=by.name if by else None, notes=notes))


def _has_one_wild_miss(trial: Trial, data: Dataset, split: Split) -> bool:
    """As when a fast decay is refitted without the first rows, which alone show it."""
    held_out = [split.held_out(data, fold).sample(split.seed) for fold in range(split.folds)]
    misses = [
        fit.predict(rows) - rows.target for fit, rows in zip(trial.folds, held_out, strict=True)
    ]
    sizes = np.abs(np.concatenate([[0.0], *misses]))
    *others, worst = np.sort(sizes[np.isfinite(sizes)])
    return bool(worst > max(np.hypot.reduce(others), np.ptp(data.sample(split.seed).target)))


def _found_shapes(
    data: Dataset, by: Column | None, wishes: Wishes, seed: int
) -> tuple[list[Expression], Wishes]:
    """A name to share means something in one shape only: the one that is chosen without it."""
    assert by is not None
    shapes = searched_shapes(data, by, wishes, seed)
    if not wishes.share:
        return shapes, wishes
    data, _ = _narrowed(data, shapes, by)
    split = Split.of(data, seed, slow=False)
    tried = try_shapes(shapes, by, replace(wishes, share=()), data, split, lambda doing: None)
    return [favourite(tried, wishes.pick).grouped.shape], replace(wishes, pick=None)


def _narrowed(
    data: Dataset, shapes: list[Expression], by: Column | None
) -> tuple[Dataset, frozenset[str]]:
    """Categories stay, since errors that differ between their values bear on the verdict."""
    used = frozenset(name for shape in shapes for name in columns_of(shape))
    unused = [column.name for column in data.schema.numbers if column.name not in used]
    data = narrowing.without_inputs(data, dict.fromkeys(unused, narrowing.UNUSED))
    return narrowing.only_complete(data, used), used | {by.name} if by else used
