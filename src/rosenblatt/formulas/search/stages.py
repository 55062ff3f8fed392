"""Search about a thousand rows, then test what was found on 20 times as many, and so on to all."""

from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Integers
from rosenblatt.formulas.search.fitting import FittedNetwork
from rosenblatt.formulas.search.ranking import pareto_front
from rosenblatt.formulas.search.rule import RESIDUAL
from rosenblatt.formulas.search.sample import Sample
from rosenblatt.formulas.search.searching import OutOfTime, Search

_FIRST_ROWS = 1000  # They show the shape of a law, and a descent on them takes under a millisecond.
_ROWS_FOR_EACH_COLUMN = 6  # In a wide table: enough to solve for a ratio of two linear sums.
_GROWTH = 20  # Of the rows, from one stage to the next.
_MOST_ROWS_TO_GROW = 50_000  # On more, the budget would pay for only a few descents.
_FIRST_BUDGET, _LATER_BUDGET = 2.5, 0.5  # In the seconds of `work`.
_MOST_OUTLIERS = 200
_OUTLYING = 8  # Standard deviations, which no noise reaches even on millions of rows.


class Settings(NamedTuple):
    losses: tuple[str, ...]
    max_terms: int | None
    snap: bool
    deadline: float  # By `time.monotonic`.
    seed: int
    pick: int | None = None
    functions: frozenset[str] = frozenset()
    dates: frozenset[str] = frozenset()  # The columns whose zero is arbitrary.


def search(sample: Sample, settings: Settings) -> tuple[list[FittedNetwork], bool]:
    """The best fits to all the rows, best first, and whether time ran out."""
    size = max(_FIRST_ROWS, _ROWS_FOR_EACH_COLUMN * sample.width)
    order = np.random.default_rng(settings.seed).permutation(len(sample))
    order = _zeros_first(order, sample, size)
    found: list[FittedNetwork] = []
    timed_out = False
    while True:
        is_last = len(sample) <= 2 * size or timed_out  # Half the rows would save little.
        rows = sample if is_last else sample.take(order[:size])
        stage = Search(rows, settings.losses, settings.max_terms, settings.deadline)
        try:
            if found:
                stage.resume(found)
            else:
                stage.start()
            if len(rows) <= _MOST_ROWS_TO_GROW:
                stage.grow(_LATER_BUDGET if found else _FIRST_BUDGET, thorough=not found)
            elif is_last and len(outliers := _outliers(stage.best)):
                # A term that shows on only a few rows may have been in no sample.
                others = order[: _FIRST_ROWS - _MOST_OUTLIERS]
                fits, timed_out = search(sample.take(np.union1d(outliers, others)), settings)
                stage.resume(pareto_front(fits))
        except OutOfTime:
            timed_out = True
        if is_last:
            return stage.ranking.fits, timed_out
        found, size = pareto_front(stage.ranking.fits), _GROWTH * size
        best_loss = stage.best.sample.loss
        other_losses = (loss for loss in settings.losses if loss != best_loss)
        settings = settings._replace(losses=(best_loss, *other_losses))


def _zeros_first(order: Integers, sample: Sample, size: int) -> Integers:
    """Make sure that the first `size` rows show a zero of each column that has one.

    Otherwise every formula found on them may divide by that column, and be undefined on all rows.
    """
    columns = np.flatnonzero(sample.summary.has_zero)
    first_zeros = np.unique([(sample.X[order, j] == 0).argmax() for j in columns]).astype(np.intp)
    late = first_zeros[first_zeros >= size]
    return np.concatenate([order[late], np.delete(order, late)])


def _outliers(fit: FittedNetwork) -> Integers:
    """The rows whose errors are far beyond the others'."""
    if fit.exact:
        return np.zeros(0, np.intp)
    errors = np.abs(fit.network.linearised(fit.sample, slopes=False).sums[RESIDUAL])
    worst = np.argpartition(errors, -_MOST_OUTLIERS)[-_MOST_OUTLIERS:]
    return worst[errors[worst] > _OUTLYING * np.sqrt(fit.variance)]
