"""Fit the quick models first, and skip the search for a formula where there is plainly no law."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.reading import Dataset, Rows
from rosenblatt.tables.learners import Learner
from rosenblatt.tables.training.fits import Trial, fit_on, fit_trials
from rosenblatt.tables.training.measures import NumberMeasure
from rosenblatt.tables.training.split import Split

_FEWEST_ROWS = 400  # With fewer, too few are held out to tell a brief search from curves.
# A law of so few columns may be a wave or a peak, which only the full search comes near.
_FEW_COLUMNS = 5
_NEARLY_ALL = 0.99  # R². With so little noise, the search is worth its time.
_UNRELATED = 0.15  # A correlation that is too weak to count, however many rows show it.
_CHANCE = 4  # Standard errors of a correlation.
_SLACK = 1.25  # The full search may shrink the brief one's squared error so much.
_BRIEF_ROWS, _BRIEF_COLUMNS, _BRIEF_TERMS = 500, 10, 4


def fit_screened(
    learners: Sequence[Learner], data: Dataset, split: Split, progress: Callable[[str], None]
) -> tuple[list[Trial], list[str]]:
    """`fit_trials`, and a note if the search was skipped."""
    search = next((one for one in learners if one.searches), None)
    has_curves = any(one.has_terms for one in learners)
    if search is None or not has_curves or data.summary.rows < _FEWEST_ROWS:
        return fit_trials(learners, data, split, progress), []
    quick = fit_trials([one for one in learners if one is not search], data, split, progress)
    curves = next((trial for trial in quick if trial.learner.has_terms), None)
    progress("Looking for signs of a law")
    if curves is None or _may_have_law(search, curves, data, split):
        return fit_trials(learners, data, split, progress, done=quick), []
    return quick, [
        "The full search for a formula was skipped, since a brief one did worse than the additive "
        f"model. --model {search.name} asks for it."
    ]


def _may_have_law(search: Learner, curves: Trial, data: Dataset, split: Split) -> bool:
    """Where there is a law, even a short sum of powers usually beats a curve for each column."""
    columns = list(dict.fromkeys(axis.column for term in curves.terms for axis in term.bins))
    if len(columns) <= _FEW_COLUMNS:
        return True
    if _look_designed(columns, data, split.seed):
        return True
    measure = NumberMeasure.of(data.sample(split.seed))
    held = split.held_out(data, 0).sample(split.seed)
    if measure.score(held, curves.folds[0].predict(held)).value >= _NEARLY_ALL:
        return True

    brief = replace(search, columns=frozenset(columns[:_BRIEF_COLUMNS]))
    brief = brief.with_params(functions=(), max_terms=_BRIEF_TERMS, snap=False)
    rows = split.training(data, 0).sample(split.seed)
    some = np.random.default_rng(split.seed).permutation(len(rows))[:_BRIEF_ROWS]
    formula = fit_on(brief, data.holding(rows.take(some)), split.seed)
    if (complete := measure.complete(held)).any():  # A filled gap would hide a law.
        held = held.where(complete)
    of_formula = _loss(formula.predict(held), measure, held)
    of_curves = _loss(curves.folds[0].predict(held), measure, held)
    of_mean = _loss(np.full(len(held), np.average(rows.target, weights=rows.weight)), measure, held)
    # Where the curves explain little, even the mean is within the slack.
    has_half_their_gain = of_formula <= max(of_curves, (of_curves + of_mean) / 2)
    return has_half_their_gain and of_formula <= _SLACK * of_curves


def _look_designed(columns: Sequence[str], data: Dataset, seed: int) -> bool:
    """Whether they are numbers that vary independently, as in an experiment or a simulation."""
    places = [j for j, column in enumerate(data.schema.numbers) if column.name in columns]
    if len(places) < len(columns):
        return False
    with np.errstate(all="ignore"):
        cells = data.sample(seed).numbers[:, places]
        cells = np.nan_to_num(cells - np.nanmean(cells, axis=0))
        correlations = np.corrcoef(cells, rowvar=False)
    bar = max(_UNRELATED, _CHANCE / np.sqrt(len(cells)))
    return bool(np.abs(np.triu(correlations, 1)).max() < bar)


def _loss(answers: Floats, measure: NumberMeasure, rows: Rows) -> float:
    return float(np.average(measure.losses(rows, answers), weights=rows.weight))
