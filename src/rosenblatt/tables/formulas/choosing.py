"""Choose among formulas: the shortest of those that do as well as any on held-out rows."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from rosenblatt.formula import Formula
from rosenblatt.formula.search.verdict import Verdict
from rosenblatt.formula.terms import Floats
from rosenblatt.formula.text import as_fraction
from rosenblatt.tables.measures import (
    EXACT_TO_SPREAD,
    misses,
    rms,
    rounding_error,
    score,
    spans_decades,
)
from rosenblatt.tables.report import Entrant, Standing
from rosenblatt.tables.rows.examples import Examples
from rosenblatt.tables.training.folds import Trial, rows_to_fit

_CONFIDENCE = 0.975


def compare(examples: Examples, trials: Sequence[Trial]) -> tuple[Entrant, ...]:
    """Give each trial its figures and its standing. Exactly one is chosen."""
    telling = rows_to_fit(examples)[trials[0].held.rows]
    judged = telling if telling.sum() > 1 else slice(None)
    losses = [
        np.maximum(_in_roundings(examples.y, t.held.truth, t.held.predicted)[judged], 1) ** 2
        for t in trials
    ]
    sizes = [fitted_numbers(trial.fit.estimator.formula_) for trial in trials]
    everyone = range(len(trials))
    sound = [i for i in everyone if not trials[i].held.undefined.any()] or list(everyone)
    best = min(sound, key=lambda i: losses[i].mean())
    close = [i for i in sound if ties(losses[i], losses[best])]
    # A formula that leaves a pattern in its errors can win only by having the smallest error.
    close = [i for i in close if i == best or not _approximates(trials[i])]
    # An exact formula wins, even if the folds had too few rows to find it.
    tied = [i for i in sound if is_exact(examples, trials[i])] or close
    standings = dict.fromkeys(everyone, Standing.UNDEFINED) | dict.fromkeys(sound, Standing.WORSE)
    standings |= dict.fromkeys(tied, Standing.TIED)
    standings[min(tied, key=lambda i: (sizes[i], i not in close))] = Standing.CHOSEN
    return tuple(_entrant(examples.y, trials[i], sizes[i], standings[i]) for i in everyone)


def _approximates(trial: Trial) -> bool:
    return getattr(trial.fit.estimator, "verdict_", None) is Verdict.APPROXIMATE


def is_exact(examples: Examples, trial: Trial) -> bool:
    """Say whether a formula gives every row to rounding, with fewer numbers than there are rows."""
    rows = rows_to_fit(examples)
    if rows.sum() <= fitted_numbers(trial.fit.estimator.formula_):
        return False
    return bool(_in_roundings(examples.y, examples.y, trial.recalled)[rows].mean() <= 1)


def fitted_numbers(formula: Formula) -> int:
    """Count the coefficients and the exponents that are no simple fraction."""
    terms = formula.numerator + formula.denominator
    exponents = {(f.column, f.exponent) for term in (*terms, formula.outside) for f in term.factors}
    free = sum(as_fraction(exponent) is None for _, exponent in exponents)
    return len(terms) - bool(formula.denominator) + free  # A ratio's scale is counted once.


def ties(losses: Floats, best: Floats) -> bool:
    """Say whether chance could explain why these rows' losses are above the best model's.

    The paired test alone would excuse one huge miss, which widens its standard error as much as
    its mean. So the ratio of the two errors must be within chance too.
    """
    gaps, n = losses - best, len(best)
    if gaps.mean() <= 0:
        return True
    close = gaps.mean() <= special.stdtrit(n - 1, _CONFIDENCE) * gaps.std(ddof=1) / np.sqrt(n)
    return bool(close and losses.mean() <= special.fdtri(n, n, _CONFIDENCE) * best.mean())


def _entrant(y: Floats, trial: Trial, size: int, standing: Standing) -> Entrant:
    truth, predicted = trial.held.truth, trial.held.predicted
    return Entrant(
        model=trial.learner.name,
        size=size,
        score=score(truth, predicted),
        error=rms(predicted - truth),
        relative_error=rms(misses(y, truth, predicted, True)) if spans_decades(y) else None,
        undefined=int(trial.held.undefined.sum()),
        standing=standing,
    )


def _in_roundings(y: Floats, truth: Floats, predicted: Floats) -> Floats:
    """Each row's error, of the kind that suits the target `y`, as a multiple of rounding error."""
    relative = spans_decades(y)
    unit = EXACT_TO_SPREAD if relative else rounding_error(y)
    with np.errstate(invalid="ignore"):
        return np.fmin(misses(y, truth, predicted, relative), 1e50 * unit) / unit
