"""From rows to a formula: choose the rows and the columns, search, and write out what is found."""

from dataclasses import replace

import numpy as np

from rosenblatt.arrays import TINY, Floats, Integers
from rosenblatt.compiled.threads import one_thread
from rosenblatt.formulas.search.archive import Found, refit
from rosenblatt.formulas.search.description import Prior
from rosenblatt.formulas.search.parts import prior_of
from rosenblatt.formulas.search.results import (
    Finding,
    Rows,
    as_an_approximation,
    finding_of,
    finding_of_constant,
    is_very_close,
    likeliest,
)
from rosenblatt.formulas.search.sample import ENOUGH_ROWS, Sample, columns_of, evenly_spaced
from rosenblatt.formulas.search.searching import Settings, search
from rosenblatt.formulas.search.seeds import stepwise
from rosenblatt.formulas.search.winner import Training, finished
from rosenblatt.inference.verdicts.exactness import ARITHMETIC, LAST_DIGITS, fine_rounding
from rosenblatt.inference.verdicts.verdict import Verdict
from rosenblatt.repeats import distinct_columns, distinct_rows

_MOST_LEVELS = 3  # Of each column in a designed experiment.
_FEW_ZEROS = 0.005  # So many of the target's values may be zero by chance, or by rounding.
_MOST_COLUMNS = 16  # That are searched, unless a sum or a product of more explains the target.
_NO_GAIN = 1e-12  # Nats. The winner is fitted until its numbers stop changing.


def find_formula(
    X: Floats, y: Floats, weight: Floats | None, names: tuple[str, ...], settings: Settings,
    sigma: Floats | None = None,
) -> Finding:  # fmt: skip
    """X and y are finite, and some weight is above zero. Error bars take the weights' place."""
    X = np.asarray(X, np.float64)
    if weight is not None and not (used := weight > 0).all():
        X, y, weight = X[used], y[used], weight[used]
    training = Training(X, y, weight, sigma)
    with np.errstate(all="ignore"), one_thread():
        return finished(_find_formula(*training.rows, names, settings), training, settings.pick)


def _find_formula(
    X: Floats, y: Floats, weight: Floats, names: tuple[str, ...], settings: Settings
) -> Finding:
    kept, weight = distinct_rows(X, y, weight, least_share=1.0 if _has_few_levels(X) else 0.0)
    if len(kept) < len(X):
        X, y = X[kept], y[kept]
    rows = Rows(X, y, weight)
    places = _informative_columns(rows.X)
    if y.min() == y.max() or not len(places):
        return finding_of_constant(rows, names, settings.losses[0])
    if len(settings.losses) > 1 and np.mean(y == 0) > _FEW_ZEROS:
        settings = settings._replace(losses=("squared",))  # At zero no error is relative.

    prior = prior_of(len(places), settings.max_terms or len(y))
    if len(places) > _MOST_COLUMNS:
        places = _promising_columns(rows, places)
    columns = columns_of(X, names, places, settings.dates)
    sample = Sample.of(X, y, weight, columns, _relative_rounding(X, y, places))
    found, may_mislead = _searched(sample, prior, settings, rows, names, 0)
    if may_mislead and not found.timed_out:
        # The search allows for more rounding than the verdict does. An imitation can get within it.
        if found.verdict is Verdict.APPROXIMATE and sample.rounding == ARITHMETIC:
            sample = replace(sample, rounding=LAST_DIGITS)
        found, _ = _searched(sample, prior, settings, rows, names, 1)
    return found


def _searched(
    sample: Sample, prior: Prior, settings: Settings, rows: Rows, names: tuple[str, ...],
    attempt: int,
) -> tuple[Finding, bool]:  # fmt: skip
    """And whether it stopped at a long formula that only seemed exact."""
    fits, timed_out = search(sample, prior, settings, attempt)

    def finding_with(best: Found) -> Finding:
        others = (one for one in fits if one is not best)
        return finding_of([_polished(best, prior, settings.snap), *others], rows, names)

    best, short = likeliest(fits), min(fits, key=as_an_approximation)
    found, numbers = finding_with(best), len(best.fit.ranges)
    may_mislead = best.fit.is_exact and found.verdict is not Verdict.EXACT and numbers > 2
    is_flexible = 2 * numbers >= len(best.sample) and not best.fit.is_exact
    is_flexible |= is_very_close(best) and numbers > 3
    is_no_law = found.verdict is Verdict.APPROXIMATE
    if short is not best and (is_no_law or (is_flexible and found.verdict is Verdict.UNDECIDED)):
        found = finding_with(short)
    return replace(found, timed_out=timed_out), may_mislead


def _polished(found: Found, prior: Prior, snap: bool) -> Found:
    """Fitted to the last digit. Without `snap`, its numbers are set free first."""
    fit, _, _ = refit(found.fit.nodes, found.sample, prior, -np.inf, not snap, _NO_GAIN)
    fit = fit._replace(description=found.fit.description)
    return found._replace(fit=fit) if fit.misfit < np.inf else found


def _promising_columns(rows: Rows, places: Integers) -> Integers:
    """Those that a sum, a ratio or a product needs, and then those that move the target most."""
    some = evenly_spaced(len(rows.y), ENOUGH_ROWS)
    X, y, weight = rows.X[some][:, places].T, rows.y[some], np.sqrt(rows.weight[some])
    X, y = X / (np.abs(X).max(axis=1, keepdims=True) + TINY), y / (np.abs(y).max() + TINY)
    # In a ratio of sums, y is a sum of the columns and of their products with y.
    products = (X - X.mean(axis=1, keepdims=True)) * (y - y.mean())
    is_needed = stepwise(np.vstack([X, products]), y, weight).reshape(2, -1).any(axis=0)
    logs = np.log(np.abs(X) + TINY) * X.all(axis=1, keepdims=True)
    is_needed |= stepwise(logs, np.log(np.abs(y) + TINY), weight * (y != 0)) != 0
    # The ranks of the target and of its size, against the first powers of each column's ranks.
    targets = np.array([y, np.abs(y - np.median(y))]).argsort(axis=1).argsort(axis=1) / len(y) - 0.5
    ranks = 2 * X.argsort(axis=1).argsort(axis=1) / len(y) - 1
    waves = (np.cos(n * np.arccos(ranks)) for n in (1, 2, 3))
    promise = sum(
        (((one - one.mean(axis=1, keepdims=True)) @ targets.T) ** 2).sum(axis=1) for one in waves
    )
    order = np.argsort(np.where(is_needed, -np.inf, -promise), kind="stable")
    return places[np.sort(order[: max(_MOST_COLUMNS, is_needed.sum())])]


def _has_few_levels(X: Floats) -> bool:
    """Whether this is a designed experiment, in which each column is set to two or three levels.

    There, rows that repeat are measurements that agree, and each of them counts.
    """
    some = X[evenly_spaced(len(X), ENOUGH_ROWS)]
    return all(len(np.unique(x)) <= _MOST_LEVELS for x in some.T)


def _informative_columns(X: Floats) -> Integers:
    """Those that vary, and are no multiple of an earlier one."""
    # Three random mixtures of the rows show which columns may be multiples, in one pass.
    mixtures = (np.random.default_rng(0).random((3, len(X))) - 0.5) / len(X) @ X
    mixtures /= np.abs(mixtures).max(axis=0) + TINY
    varies = X.min(axis=0) < X.max(axis=0)
    return distinct_columns(X, mixtures.T @ mixtures, varies, np.zeros(X.shape[1]))


def _relative_rounding(X: Floats, y: Floats, places: Integers) -> float:
    """The relative error that the rounding of the inputs and the target can explain."""
    some = evenly_spaced(len(X), ENOUGH_ROWS)
    columns = (x for x in (*X[some][:, places].T, y[some]) if x.any())
    shares = [fine_rounding(x).mean() / np.abs(x).mean() for x in columns]
    return max(ARITHMETIC, 2 * max(shares, default=0.0))
