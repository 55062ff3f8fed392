"""Search about a thousand rows, then test what was found on 20 times as many, and so on to all."""

import numpy as np

from rosenblatt.arrays import Integers
from rosenblatt.rules.product import RESIDUAL
from rosenblatt.search.fitting import Fit
from rosenblatt.search.ranking import front
from rosenblatt.search.sample import Sample
from rosenblatt.search.searching import OutOfTime, Search

FIRST_ROWS = 1000
MOST_ROWS_TO_GROW = 50_000
FIRST_BUDGET, LATER_BUDGET = 2.5, 0.5  # Of work, as `Fitter` counts it.


def search(
    sample: Sample, losses: tuple[str, ...], max_terms: int | None, deadline: float, seed: int
) -> tuple[list[Fit], bool]:
    """The best fits to all the rows, best first, and whether time ran out."""
    size = max(FIRST_ROWS, 6 * sample.X.shape[1])
    order = _zeros_first(np.random.default_rng(seed).permutation(len(sample)), sample, size)
    found: list[Fit] = []
    timed_out = False
    while True:
        last = len(sample) <= 2 * size or timed_out
        rows = sample if last else sample.take(order[:size])
        stage = Search(rows, losses, max_terms, deadline)
        try:
            if found:
                stage.resume(found)
            else:
                stage.start()
            if len(rows) <= MOST_ROWS_TO_GROW:
                stage.grow(LATER_BUDGET if found else FIRST_BUDGET, thorough=not found)
            elif last and len(worst := _outliers(stage.best)):
                # A term that shows on only a few rows may have been in no sample.
                chosen = sample.take(np.union1d(worst, order[:800]))
                fits, timed_out = search(chosen, losses, max_terms, deadline, seed)
                stage.resume(front(fits))
        except OutOfTime:
            timed_out = True
        if last:
            return stage.ranking.fits, timed_out
        found, size = front(stage.ranking.fits), 20 * size
        losses = tuple(sorted(losses, key=lambda loss: loss != stage.best.sample.loss))


def _zeros_first(order: Integers, sample: Sample, size: int) -> Integers:
    """Make sure that the first `size` rows show a zero of each column that has one.

    Otherwise every formula found on them may divide by that column, and be undefined on all rows.
    """
    columns = np.flatnonzero(sample.scale.has_zero)
    places = np.unique([(sample.X[order, j] == 0).argmax() for j in columns]).astype(np.intp)
    late = places[places >= size]
    return np.concatenate([order[late], np.delete(order, late)])


def _outliers(fit: Fit) -> Integers:
    """Up to 200 rows whose errors are far beyond the others'."""
    errors = np.abs(fit.network.linearised(fit.sample, slopes=False)[1][RESIDUAL])
    worst = np.argpartition(errors, -200)[-200:]
    return worst[(errors[worst] > 8 * np.sqrt(fit.variance)) & (not fit.exact)]
