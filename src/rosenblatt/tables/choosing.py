"""Choose among formulas: the shortest of those that do as well as any on held-out rows."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from rosenblatt.formula import Formula
from rosenblatt.formula.terms import Floats
from rosenblatt.formula.text import as_fraction
from rosenblatt.tables.examples import Examples
from rosenblatt.tables.report import Entrant, Standing
from rosenblatt.tables.training import Trial, rms, score, telling_rows

_CONFIDENCE = 0.975
# Errors under this share of the target's spread, or of its size, are all as good as none.
_EXACT_TO_SPREAD, _EXACT_TO_SIZE = 1e-9, 1e-13


def compare(examples: Examples, trials: Sequence[Trial]) -> tuple[Entrant, ...]:
    """Give each trial its figures and its standing. Exactly one is chosen."""
    relative = spans_decades(examples.y)
    telling = telling_rows(examples)[trials[0].held.rows]
    judged = telling if telling.sum() > 1 else slice(None)
    errors = [misses(examples.y, t.held.truth, t.held.predicted, relative) for t in trials]
    unit = _EXACT_TO_SPREAD if relative else rounding_error(examples.y)
    losses = [(np.clip(error[judged], unit, 1e50 * unit) / unit) ** 2 for error in errors]
    sizes = [fitted_numbers(trial.fit.estimator.formula_) for trial in trials]
    everyone = range(len(trials))
    sound = [i for i in everyone if not trials[i].held.undefined.any()] or list(everyone)
    best = min(sound, key=lambda i: losses[i].mean())
    tied = [i for i in sound if ties(losses[i], losses[best])]
    standings = dict.fromkeys(everyone, Standing.UNDEFINED) | dict.fromkeys(sound, Standing.WORSE)
    standings |= dict.fromkeys(tied, Standing.TIED)
    standings[min(tied, key=sizes.__getitem__)] = Standing.CHOSEN
    return tuple(
        Entrant(
            model=trial.learner.name,
            size=size,
            score=score(trial.held.truth, trial.held.predicted, classifies=False),
            error=rms(trial.held.predicted - trial.held.truth),
            relative_error=rms(error) if relative else None,
            undefined=int(trial.held.undefined.sum()),
            standing=standing,
        )
        for trial, size, error, standing in zip(
            trials, sizes, errors, standings.values(), strict=True
        )
    )


def fitted_numbers(formula: Formula) -> int:
    """Count the coefficients and the exponents that are no simple fraction."""
    terms = formula.numerator + formula.denominator
    exponents = {(f.column, f.exponent) for term in terms for f in term.factors}
    free = sum(as_fraction(exponent) is None for _, exponent in exponents)
    return len(terms) - bool(formula.denominator) + free  # A ratio's scale is counted once.


def spans_decades(y: Floats) -> bool:
    """Say whether a few giants would decide a squared error, so that a relative one is fairer."""
    sizes = np.abs(y[y != 0])
    if y.min() < 0 < y.max() or len(sizes) < 0.9 * len(y):
        return False
    return bool(sizes.max() >= 100 * sizes.min() and sizes.mean() > 2 * np.median(sizes))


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


def rounding_error(y: Floats) -> float:
    """The error below which a fit to this target is exact."""
    return max(_EXACT_TO_SPREAD * rms(y - y.mean()), _EXACT_TO_SIZE * rms(y)) or _EXACT_TO_SIZE


def misses(y: Floats, truth: Floats, predicted: Floats, relative: bool) -> Floats:
    """Each row's error, for some rows of the target `y`.

    A relative one is over the mean size of truth and answer, so that half and double count alike.
    """
    errors = np.abs(predicted - truth)
    if not relative:
        return errors
    return errors / np.maximum(
        np.abs(truth) / 2 + np.abs(predicted) / 2, np.abs(y[y != 0]).min() / 2
    )
