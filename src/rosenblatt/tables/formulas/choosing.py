"""Choose among formulas: the shortest of those that do as well as any on held-out rows."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from rosenblatt.expression.cells import Floats
from rosenblatt.search.verdicts.numbers import fitted_numbers
from rosenblatt.search.verdicts.verdict import Reason, Verdict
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
from rosenblatt.tables.training.folds import Mask, Trial, rows_to_fit

MOST_SHORT_TERMS = 15
_CONFIDENCE = 0.975
_FALLING_SHORT = 1.25  # Times the folds' error. A formula's own is all but always below that.
# In a shorter table a fold can lack the rows that show a curve's peak or its end, so that the
# folds' errors say more about those rows than about the formula.
_ROWS_FOR_STEADY_FOLDS = 50


def compare(
    examples: Examples, trials: Sequence[Trial], reasons: Sequence[Reason]
) -> tuple[Entrant, ...]:
    """Give each trial its figures and its standing. Exactly one is chosen.

    `reasons` are the verdicts on their formulas, from the rows that those were fitted to.
    """
    everyone = list(range(len(trials)))
    sizes = [_size(trial) for trial in trials]
    rows = rows_to_choose_on(examples, reasons)
    held = [_losses(examples, trial, trial.held.predicted, rows) for trial in trials]
    # A formula does not borrow the score of luckier folds.
    losses = [
        _own_losses(examples, trial, rows) if fell_short(examples, trial) else loss
        for trial, loss in zip(trials, held, strict=True)
    ]
    defined = [i for i in everyone if not trials[i].held.undefined.any()] or everyone

    def close(field: list[int], losses: list[Floats]) -> list[int]:
        field = [i for i in field if i in defined] or field
        best = min(field, key=lambda i: losses[i].mean())
        return [i for i in field if ties(losses[i], losses[best])]

    # An exact formula wins, even if the folds had too few rows to find it.
    tied = [i for i in defined if reasons[i].verdict is Verdict.EXACT]
    if not tied:
        unbeaten = [i for i in everyone if reasons[i] is not Reason.OUTDONE] or everyone
        tied = close(unbeaten if len(examples.y) < _ROWS_FOR_STEADY_FOLDS else everyone, losses)
        tied = [i for i in tied if i in unbeaten] or tied
        # A formula that leaves a pattern loses a tie to a readable one that does not.
        plausible = [i for i in tied if reasons[i].verdict is not Verdict.APPROXIMATE]
        tied = plausible if any(sizes[i] <= MOST_SHORT_TERMS for i in plausible) else tied

    good_in_folds = close(everyone, held)
    standings = dict.fromkeys(everyone, Standing.UNDEFINED)
    standings |= dict.fromkeys(defined, Standing.WORSE)
    standings |= dict.fromkeys(good_in_folds, Standing.RULED_OUT)
    standings |= dict.fromkeys(tied, Standing.TIED)
    standings[min(tied, key=lambda i: (sizes[i], i not in good_in_folds))] = Standing.CHOSEN
    return tuple(_entrant(examples.y, trials[i], sizes[i], standings[i]) for i in everyone)


def rows_to_choose_on(examples: Examples, reasons: Sequence[Reason]) -> Mask:
    """A filled gap would hide a law. Where no formula may be one, the rows with gaps count too."""
    if all(reason.verdict is Verdict.APPROXIMATE for reason in reasons):
        return np.ones(len(examples.y), bool)
    return rows_to_fit(examples)


def _size(trial: Trial) -> int:
    """Count the fitted numbers. In a linear fit, a category's last weight follows from the rest."""
    estimator, size = trial.fit.estimator, fitted_numbers(trial.fit.estimator.formula_)
    if not trial.learner.linear:
        return size
    return size - sum(
        bool(estimator.coef_[place].any()) for place, _ in trial.fit.encoder.value_shares()
    )


def fell_short(examples: Examples, trial: Trial) -> bool:
    """Say whether the formula from all rows does worse on them than the folds' did, unseen."""
    rows = rows_to_fit(examples)
    held = _losses(examples, trial, trial.held.predicted, rows)
    return bool(_own_losses(examples, trial, rows).mean() > _FALLING_SHORT**2 * held.mean())


def _own_losses(examples: Examples, trial: Trial, rows: Mask) -> Floats:
    return _losses(examples, trial, trial.recalled[trial.held.rows], rows)


def _losses(examples: Examples, trial: Trial, predicted: Floats, rows: Mask) -> Floats:
    """The squared errors that decide, for some answers on those of `rows` that were held out."""
    counted = rows[trial.held.rows]
    errors = np.maximum(_in_roundings(examples.y, trial.held.truth, predicted), 1)
    return (errors[counted] if counted.sum() > 1 else errors) ** 2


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
        relative_error=rms(misses(truth, predicted, True)) if spans_decades(y) else None,
        undefined=int(trial.held.undefined.sum()),
        standing=standing,
    )


def _in_roundings(y: Floats, truth: Floats, predicted: Floats) -> Floats:
    """Each row's error, of the kind that suits the target `y`, as a multiple of rounding error."""
    relative = spans_decades(y)
    unit = EXACT_TO_SPREAD if relative else rounding_error(y)
    with np.errstate(invalid="ignore"):
        return np.fmin(misses(truth, predicted, relative), 1e50 * unit) / unit
