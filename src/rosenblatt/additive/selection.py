"""Which model the rows support: its curves, its pairs and, for numbers, its link and family."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from math import ceil, inf, log, sqrt
from typing import NamedTuple

import numpy as np

from rosenblatt.additive.bins import BinnedRows, sums_after_step
from rosenblatt.additive.curve import Curve
from rosenblatt.additive.grid import Grid, GridSide, pair_evidence
from rosenblatt.additive.losses import CANONICAL, Deviance, Loss
from rosenblatt.additive.rule import MOST_TOGETHER, Backfitter
from rosenblatt.additive.terms import value_of
from rosenblatt.arrays import TINY, Floats
from rosenblatt.compiled.threads import in_threads

_SWEEPS = 6  # After each change of the terms.
_ROUNDS = 4  # In which the columns of a wide table enter.
_ROWS_FOR_EACH_COLUMN = 3  # With fewer, the curves together could pass the noise off as theirs.
_EVIDENCE = 2.0  # Nats that a term needs, beyond what the luckiest of those tried could reach.
_MOST_ON_A_SIDE = 48  # Bins of a grid. Up to that, a cell has about four rows on average.
# The prior variances that are tried, in units of the variance of the mean of all rows.
_PRIORS = 8.0 * 4.0 ** np.arange(6)
_FLOOR = 1e-3  # Of the target's mean. A mean of 0 would say that nothing but 0 can happen.


def fit_curves(rows: BinnedRows, loss: Loss) -> Backfitter:
    """Start with all columns if the rows can bear it, and else with those that tell alone.

    A curve stays if it passes the bar beside the others. One that passes it alone need only do no
    harm there, so that related columns share the work.
    """
    fit = Backfitter(loss)
    curves = _new_curves(fit, rows)
    doubtful = sum(curve.evidence < _EVIDENCE for curve in curves)
    # Of many columns with no sign of use, some would pass a fixed bar by luck.
    bar = _EVIDENCE + log((doubtful + 1) / (len(curves) - doubtful + 1) + 1)
    starts_with_all = fit.loss.weight.sum() >= _ROWS_FOR_EACH_COLUMN * len(curves)
    telling = [curve for curve in curves if curve.evidence > bar]
    new = curves if starts_with_all else telling
    for _ in range(_ROUNDS):
        fit.terms += new
        fit.sweep(_SWEEPS)
        fit.drop([one for one in fit.terms if one.evidence < (0 if one in telling else bar)])
        if starts_with_all:
            break
        new = [curve for curve in _new_curves(fit, rows) if curve.evidence > bar]
        if not new:
            break
    return fit


def _new_curves(fit: Backfitter, rows: BinnedRows) -> list[Curve]:
    """A flat curve for each column that has none, with its evidence in the residuals."""
    fit.estimate_dispersion()
    known, lines = {term.columns for term in fit.terms}, fit.working_residuals()
    return [
        _tried(Curve(j, binned, len(fit.scores), rows.monotone.get(j, 0)), *lines)
        for j, binned in enumerate(rows.columns)
        if binned.varies and (j,) not in known
    ]


def _tried(curve: Curve, residuals: Floats, precision: Floats) -> Curve:
    cells, no_step = curve.cells, np.zeros(curve.scores.shape[1])
    sums = [
        sums_after_step(*line, cells, no_step, cells, len(no_step))
        for line in zip(residuals, precision, strict=True)
    ]
    curve.try_on(sums)
    return curve


def add_pairs(fit: Backfitter, rows: BinnedRows, most: int) -> None:
    """A monotone column joins no pair, which could undo what its curve promises."""
    evidence = {term.columns[0]: term.evidence for term in fit.terms}
    free = [j for j, one in enumerate(rows.columns) if one.varies and j not in rows.monotone]
    free.sort(key=lambda j: -evidence.get(j, -inf))
    size = min(1 + ceil(sqrt(fit.loss.weight.sum()) / 2), _MOST_ON_A_SIDE)
    chosen = sorted(free[:MOST_TOGETHER]) if most and len(free) > 1 else []
    sides = [GridSide.of(j, rows.columns[j], size) for j in chosen]
    if pairs := _convincing(_screened(fit, sides), evidence)[:most]:
        grids = [Grid(a, b, len(fit.scores), prior) for a, b, _, prior in pairs]
        fit.terms += grids
        fit.sweep(_SWEEPS)
        fit.drop([grid for grid in grids if grid.evidence < 0])
    fit.sweep(_SWEEPS)


class _Pair(NamedTuple):
    first: GridSide
    second: GridSide
    evidence: float
    prior: float


def _screened(fit: Backfitter, sides: Sequence[GridSide]) -> list[_Pair]:
    """Every pair with its evidence in the residuals, the best first.

    Where errors are larger than the loss expects, as outliers are, a pattern in them is less sure.
    So the variance of each row's slope is taken halfway from the loss's guess to its square.
    """
    residuals, precision = fit.working_residuals()
    slopes = residuals * precision
    variance = (precision + slopes**2) / 2 + TINY
    priors = _PRIORS / variance.sum(axis=1).mean()

    def tried(first: GridSide, second: GridSide) -> _Pair:
        evidence = pair_evidence(
            first.cells, second.cells, first.basis, second.basis, slopes, variance, priors
        )
        return _Pair(first, second, evidence.max(), priors[evidence.argmax()])

    def with_later_ones(place: int) -> list[_Pair]:
        return [tried(sides[place], second) for second in sides[place + 1 :]]

    pairs = [pair for some in in_threads(with_later_ones, range(len(sides))) for pair in some]
    return sorted(pairs, key=lambda pair: -pair.evidence)


def _convincing(pairs: list[_Pair], useful: Collection[int]) -> list[_Pair]:
    """In a table that has some pairs, more are likely. So the nth's bar is the first's over n.

    A column that is not `useful` by itself always has to pass the first pair's bar.
    """
    first_bar, chosen = _EVIDENCE + log(len(pairs) + 1), list[_Pair]()
    for pair in pairs:
        is_likely = pair.first.column in useful and pair.second.column in useful
        if pair.evidence > first_bar / (1 + len(chosen) if is_likely else 1):
            chosen.append(pair)
    return chosen


def fit_likeliest(rows: BinnedRows, y: Floats, links: Sequence[str]) -> tuple[Backfitter, Deviance]:
    """Curves for numbers, under the likeliest of these links, and their loss.

    Each link is judged under both families, so that none wins by how the target spreads. The log
    then takes the likelier family. The identity keeps a constant variance, or a mean near 0 would
    outweigh all others. On real tables, powers above 1 cost squared error and gain little deviance.
    """
    losses = [Deviance.of(y, rows.weight, link) for link in links]
    fits = in_threads(lambda loss: fit_curves(rows, loss), losses)
    if "log" not in links:
        return fits[0], losses[0]
    families = list(CANONICAL.values())
    floor = _FLOOR * float(y @ (rows.weight / rows.weight.sum()))

    def log_likelihoods(fit: Backfitter, loss: Deviance) -> Floats:
        """On new rows, by generalised cross-validation. The log pays as for one more parameter."""
        means = value_of(loss.origin + loss.unit * fit.scores[0], loss.link)
        price = -len(y) * log(fit.residual_share) + (loss.link == "log") * log(len(y)) / 2
        floored = (replace(family, floor=floor) for family in families)
        return np.array([one.log_likelihood(y, means, rows.weight) for one in floored]) - price

    table = np.array(list(map(log_likelihoods, fits, losses)))
    best = table.mean(axis=1).argmax()
    fit, loss = fits[best], losses[best]
    if loss.link == "log":
        fit.loss = loss = replace(loss, family=families[table[best].argmax()])
        fit.estimate_dispersion()
    return fit, loss


def limits_of(y: Floats, loss: Deviance) -> tuple[float, float]:
    """The least and the greatest prediction. Under the identity, the loss's origin is y's mean."""
    if loss.link == "log":
        return 0.0, float(y.max())
    return float(_FLOOR * loss.origin) if y.min() >= 0 else -inf, inf
