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
from rosenblatt.additive.rule import Backfitter, Smoother
from rosenblatt.additive.terms import value_of
from rosenblatt.arrays import TINY, Floats
from rosenblatt.compiled.threads import in_threads

# On twelve public tables, twice as many sweeps or rounds change the loss by under 0.1%.
_SWEEPS_FOR_NEW_CURVES, _SWEEPS_FOR_NEW_PAIRS, _LAST_SWEEPS = 6, 4, 4
_ROUNDS_OF_CURVES, _ROUNDS_OF_PAIRS = 4, 2
_TUNINGS = 2  # Of a curve's prior, before it is judged on the residuals.
_ROWS_FOR_EACH_COLUMN = 3  # With fewer, the curves together could pass the noise off as theirs.
# A curve needs so many nats beside the other terms, or alone. Then related columns share the work.
_EVIDENCE_FOR_A_CURVE, _WORST_BESIDE_OTHERS = 2.0, -3.0
_MOST_COLUMNS_IN_PAIRS = 40
_FEWEST_ON_A_SIDE, _MOST_ON_A_SIDE = 8, 48  # Bins. Between these, a cell has four rows on average.
# The prior variances that are tried, in units of the variance of the mean of all rows.
_PRIORS = 8.0 * 4.0 ** np.arange(6)
# A first pair needs so many nats more than the log of the number tried. In a table that has some
# pairs, more are likely: the bar falls to a quarter after six of them, and then toward the least.
_SURPRISE, _PAIRS_TO_QUARTER, _LEAST_EVIDENCE = 2.0, 6, 0.3
_FLOOR = 1e-3  # Of the target's mean. A mean of 0 would say that nothing but 0 can happen.


def fit_curves(rows: BinnedRows, loss: Loss) -> Backfitter:
    """Start with all columns if the rows can bear it, and else with those that tell alone."""
    fit = Backfitter(loss)
    curves = _new_curves(fit, rows, tunings=0)
    doubtful = sum(curve.evidence < _EVIDENCE_FOR_A_CURVE for curve in curves)
    # Of many columns with no sign of use, some would pass a fixed bar by luck.
    bar = _EVIDENCE_FOR_A_CURVE + log((doubtful + 1) / (len(curves) - doubtful + 1) + 1)
    starts_with_all = fit.loss.weight.sum() >= _ROWS_FOR_EACH_COLUMN * len(curves)
    telling = [curve for curve in curves if curve.evidence > bar]
    new = curves if starts_with_all else telling
    for _ in range(_ROUNDS_OF_CURVES):
        fit.terms += new
        fit.sweep(_SWEEPS_FOR_NEW_CURVES)
        fit.drop(_useless(fit, set(telling), bar))
        if starts_with_all:
            break
        new = [curve for curve in _new_curves(fit, rows, _TUNINGS) if curve.evidence > bar]
        if not new:
            break
    return fit


def _new_curves(fit: Backfitter, rows: BinnedRows, tunings: int) -> list[Curve]:
    """A flat curve for each column that has none, with its evidence in the residuals."""
    fit.estimate_dispersion()
    known, lines = {term.columns for term in fit.terms}, fit.working_residuals()
    return [
        _tried(Curve(j, binned, len(fit.scores), rows.monotone.get(j, 0)), *lines, tunings)
        for j, binned in enumerate(rows.columns)
        if binned.varies and (j,) not in known
    ]


def _tried(curve: Curve, residuals: Floats, precision: Floats, tunings: int) -> Curve:
    cells, no_step = curve.cells, np.zeros(curve.scores.shape[1])
    sums = [
        sums_after_step(*line, cells, no_step, cells, len(no_step))
        for line in zip(residuals, precision, strict=True)
    ]
    curve.try_on(sums, tunings)
    return curve


def _useless(fit: Backfitter, telling: Collection[Smoother], bar: float) -> list[Smoother]:
    """A curve that is not `telling` alone must pass the bar, also when tried with caution."""
    residuals, precision = fit.working_residuals()
    variance = _cautious(residuals, precision)

    def is_useful(curve: Curve) -> bool:
        if curve in telling:
            return curve.evidence > _WORST_BESIDE_OTHERS
        if curve.evidence < bar:
            return False
        slopes = precision * (residuals + curve.scores.take(curve.cells, axis=1))
        flat = Curve(curve.columns[0], curve.binned, len(slopes), curve.direction)
        return _tried(flat, slopes / variance, variance, _TUNINGS).evidence > bar

    return [curve for curve in fit.terms if isinstance(curve, Curve) and not is_useful(curve)]


def _cautious(residuals: Floats, precision: Floats) -> Floats:
    """The variance of the loss's slope at each row: halfway from the loss's guess to its square.

    Where errors are larger than the loss expects, as outliers are, a pattern in them is less sure.
    """
    return (precision + (residuals * precision) ** 2) / 2 + TINY


def add_pairs(fit: Backfitter, rows: BinnedRows, most: int) -> None:
    """A monotone column joins no pair, which could undo what its curve promises."""
    evidence = {term.columns[0]: term.evidence for term in fit.terms}
    free = [j for j, one in enumerate(rows.columns) if one.varies and j not in rows.monotone]
    free.sort(key=lambda j: -evidence.get(j, _WORST_BESIDE_OTHERS))
    size = int(np.clip(sqrt(fit.loss.weight.sum() / 4), _FEWEST_ON_A_SIDE, _MOST_ON_A_SIDE))
    chosen = sorted(free[:_MOST_COLUMNS_IN_PAIRS]) if most and len(free) > 1 else []
    sides = [GridSide.of(j, rows.columns[j], size) for j in chosen]
    for _ in range(_ROUNDS_OF_PAIRS):
        known = {term.columns for term in fit.terms if isinstance(term, Grid)}
        residuals, precision = fit.working_residuals()
        pairs = _screened(sides, known, residuals * precision, _cautious(residuals, precision))
        allowed = min(ceil(most / _ROUNDS_OF_PAIRS), most - len(known))
        if not (pairs := _convincing(pairs, evidence, len(known))[:allowed]):
            break
        fit.terms += [Grid(a, b, len(fit.scores), prior) for a, b, _, prior in pairs]
        fit.sweep(_SWEEPS_FOR_NEW_PAIRS)
        fit.drop([one for one in fit.terms if isinstance(one, Grid) and one.evidence < 0])
    fit.sweep(_LAST_SWEEPS)


class _Pair(NamedTuple):
    first: GridSide
    second: GridSide
    evidence: float
    prior: float


def _screened(
    sides: Sequence[GridSide], known: Collection[tuple[int, ...]], slopes: Floats, precision: Floats
) -> list[_Pair]:
    """Every pair that is not `known`, the best first. The arrays are shaped (outputs, rows)."""
    priors = _PRIORS / precision.sum(axis=1).mean()

    def with_later_ones(place: int) -> list[_Pair]:
        first, found = sides[place], []
        for second in sides[place + 1 :]:
            if (first.column, second.column) not in known:
                evidence = pair_evidence(
                    first.cells, second.cells, first.basis, second.basis, slopes, precision, priors
                )
                best = evidence.argmax()
                found.append(_Pair(first, second, evidence[best], priors[best]))
        return found

    pairs = [pair for some in in_threads(with_later_ones, range(len(sides))) for pair in some]
    return sorted(pairs, key=lambda pair: -pair.evidence)


def _convincing(pairs: list[_Pair], useful: Collection[int], already: int) -> list[_Pair]:
    """A column that is not `useful` by itself always has to pass the first pair's bar."""
    first_bar, chosen = _SURPRISE + log(len(pairs) + 1), list[_Pair]()
    for pair in pairs:
        bar = first_bar
        if pair.first.column in useful and pair.second.column in useful:
            bar /= (1 + (already + len(chosen)) / _PAIRS_TO_QUARTER) ** 2
        if pair.evidence > bar + _LEAST_EVIDENCE:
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
