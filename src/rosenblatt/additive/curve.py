"""One column's term. Its score in bin b is the sum of its units' weights:

    f[b] = level + Σ step[t] for t < b  +  own[b]  +  slope · trend[b]

Each weight has a Gaussian prior, whose variance is learnt. The steps make a random walk, so a
Kalman smoother solves for them in one pass each way. Only a category's values and a missing number
have `own` units. A bin for what is unknown has none: its score is the average of the others.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rosenblatt.additive.bins import Binned
from rosenblatt.additive.frames import ROWS_AT_ONCE
from rosenblatt.additive.losses import NEGLIGIBLE
from rosenblatt.arrays import TINY, Floats, Integers
from rosenblatt.compiled.decorators import compiled, subroutine
from rosenblatt.model.expression import Axis

_FIRST_VARIANCE = 0.3  # Of a weight, for scores such as log-odds or standard deviations.
# The units of one family share a variance, which is learnt.
_STEPS, _OWN, _TREND = _FAMILIES = range(3)
# A unit may stray from its family's variance, as under Student's t with so many degrees of freedom.
# That lets a curve jump at a real threshold, and stay smooth elsewhere.
_DEGREES_OF_FREEDOM = 3.0


class Parts(NamedTuple):
    """A curve as the sum of two `shapes` times their `weights`: its trend, and all the rest."""

    shapes: Floats
    weights: Floats
    penalties: Floats
    """One over the prior variance of each weight."""


class Curve:
    """`scores` has a line for each of the model's scores. `direction` is 1 or −1 if monotone."""

    def __init__(self, column: int, binned: Binned, outputs: int, direction: int = 0) -> None:
        self.columns, self.binned, self.direction = (column,), binned, direction
        self.bins: tuple[Axis, ...] = (binned.axis,)
        self.cells, size = binned.cells, len(binned.shares)
        self.scores, self.variances = np.zeros((2, outputs, size))
        self.parts = [Parts(np.zeros((2, size)), np.zeros(2), np.ones(2)) for _ in range(outputs)]
        self.evidence = self.freedom = 0.0
        self._order, self._trend = np.arange(size), np.zeros(size)
        self._family = np.repeat([_STEPS, _OWN, _TREND], [size - 1, size, 1])
        self._shape = np.where(self._family == _OWN, 1.0, 0.0)
        if binned.centres is not None:
            self._line_up(binned.centres)
        self._known = binned.known[self._order]
        self._unknown = int(self._order.argmax()) if binned.last_is_average else -1
        self._prior = _FIRST_VARIANCE * self._shape
        self._scales = np.full(len(_FAMILIES), _FIRST_VARIANCE)
        self._tally, self._gathered = np.zeros((2, 2 * size)), 0.0

    def _line_up(self, centres: Floats) -> None:
        """A missing number stands beside the median, and leaves the curve by its own unit alone."""
        size, median = len(self._order), self.binned.median
        shares = self.binned.shares[:-1]
        trend = _trend_of(centres, shares)
        self._order = np.insert(np.arange(size - 1), median, size - 1)
        of_missing = 0.0 if self.binned.last_is_average else trend[median]
        self._trend = np.insert(trend, median, of_missing)
        steps, own = np.insert(steps_of(shares), median, 0.0), np.arange(size) == median
        self._shape = np.concatenate([steps, own, [0.0 if self.direction else 1.0]])

    def newton_step(self, k: int, sums: Floats) -> Floats:
        """Refit score k to the sums of `sums_after_step`, and return the change in each bin."""
        before = self.scores[k].copy()
        self._gathered += _solve(
            sums, self._order, self._trend, self._known, self._unknown, self._prior, self.direction,
            self.scores[k], self.variances[k], self._tally, *self.parts[k],
        )  # fmt: skip
        return self.scores[k] - before

    def try_on(self, sums: list[Floats]) -> None:
        """Learn its evidence and its parts' shapes from each score's sums. It stays flat."""
        for k, own in enumerate(sums):
            self.newton_step(k, own)
            self.scores[k] = self.parts[k].weights[:] = 0
        self.evidence, self._gathered, self._tally[:] = self._gathered, 0.0, 0.0

    def mark(self, k: int) -> None:
        self._marked = self.scores[k].copy()

    def step_back(self, k: int, share: float) -> None:
        """Go so much of the way back to the `mark`. This order of sums keeps a curve monotone."""
        self.scores[k] = share * self._marked + (1 - share) * self.scores[k]

    def retune(self, kurtosis: float = 0.0) -> None:
        """Update the prior, once every score has taken its step.

        `kurtosis` is the excess kurtosis of the mean of all the residuals. That of a bin's mean is
        larger, as the bin has fewer rows. Where it is large, one row can make a bin look like a
        threshold, so the units stray less.
        """
        self.evidence, self._gathered = self._gathered, 0.0
        degrees = _DEGREES_OF_FREEDOM * (1 + kurtosis * len(self._order))
        self.freedom = _retune(
            self._prior, self._shape, self._family, self._scales, self._tally, degrees
        )


def steps_of(shares: Floats) -> Floats:
    """Each step's share of a random walk's variance: between equal steps by bin and by row."""
    steps = np.sqrt(shares[1:] + shares[:-1])
    return steps / (steps.sum() + TINY)


def _trend_of(centres: Floats, shares: Floats) -> Floats:
    """The bins' numbers, standardised."""
    trend, shares = centres / (np.abs(centres).max() + TINY), shares / (shares.sum() + TINY)
    trend -= shares @ trend
    return trend / (np.sqrt(shares @ trend**2) + TINY)


@compiled
def _solve(
    sums: Floats, order: Integers, trend: Floats, known: Floats, unknown: int, prior: Floats,
    direction: int, scores: Floats, variances: Floats, tally: Floats, shapes: Floats,
    weights: Floats, penalties: Floats,
) -> float:  # fmt: skip
    """Put the posterior's mean in `scores` and its `variances` about the average. Returns the log
    of the evidence over a flat curve's.

    `prior` has the variances of the steps, of the bins' own units, and of the slope. For each such
    unit, `tally` gains weight²/variance, and how well the rows determine the weight, from 0 to 1.
    The last three arguments take the curve's `Parts`. The bin at the place `unknown`, if that is
    not −1, gets the average of the others by their shares in `known`.
    """
    size, own = len(order), len(order) - 1  # The own units come after the steps.
    target, precision, softened = np.empty(size), np.empty(size), np.empty(size)
    for b in range(size):
        slope, curvature = (0.0, 0.0) if b == unknown else (sums[order[b], 0], sums[order[b], 1])
        precision[b] = curvature + NEGLIGIBLE
        target[b] = scores[order[b]] + slope / precision[b]
        softened[b] = precision[b] / (1 + precision[b] * prior[own + b])

    prior = prior.copy()
    while True:  # Each step that goes the wrong way is closed, until none does.
        pull, firmness, evidence = _smooth(target, softened, prior)
        closed = False
        for t in range(own):
            if direction * pull[t] * prior[t] < 0:
                prior[t], closed = 0.0, True
        if not closed:
            break

    # The slope is one more unit, which the Sherman–Morrison formula adds.
    trend_pull, _, _ = _smooth(trend, softened, prior)
    for b in range(size):
        pull[-1] += trend[b] * pull[own + b]
        firmness[-1] += trend[b] * trend_pull[own + b]
    eased = 1 / (1 + prior[-1] * firmness[-1])
    slope = prior[-1] * eased * pull[-1]
    evidence += (slope * pull[-1] + np.log(eased)) / 2
    trend_pull[-1] = firmness[-1]
    weights[0], weights[1] = slope, 1.0
    penalties[0], penalties[1] = 1 / (prior[-1] + NEGLIGIBLE), NEGLIGIBLE
    for u in range(len(prior)):
        pull[u] -= slope * trend_pull[u]
        firmness[u] -= prior[-1] * eased * trend_pull[u] ** 2
        penalties[1] += prior[u] * pull[u] ** 2 if u < len(prior) - 1 else 0.0
        tally[0, u] += prior[u] * pull[u] ** 2
        tally[1, u] += max(prior[u] * firmness[u], 0.0)

    curve, walk, average, total, mean = np.empty(size), 0.0, 0.0, 0.0, 0.0
    for b in range(size):
        curve[b] = walk + prior[own + b] * pull[own + b] + slope * trend[b]
        walk += prior[b] * pull[b] if b < own else 0.0
        average += known[b] * curve[b]
        total += precision[b]
        mean += precision[b] * target[b]
    if unknown >= 0:
        curve[unknown] = average
    level, all_rows = 0.0, NEGLIGIBLE  # Every row has a say in the level, the unknown too.
    for b in range(size):
        level += sums[order[b], 0] + sums[order[b], 1] * (scores[order[b]] - curve[b])
        all_rows += sums[order[b], 1]
    evidence += np.log(total) / 2
    for b in range(size):
        p = precision[b]
        scores[order[b]] = curve[b] + level / all_rows
        shapes[0, order[b]], shapes[1, order[b]] = trend[b], curve[b] - slope * trend[b]
        variance = (1 - firmness[own + b] / p) / p - 1 / total
        variances[order[b]] = 0.0 if b == unknown else max(variance, 0.0)
        evidence += (p * (target[b] - mean / total) ** 2 - np.log(p)) / 2
    return evidence


@subroutine
def _smooth(target: Floats, precision: Floats, steps: Floats) -> tuple[Floats, Floats, float]:
    """A random walk with any level, seen through noise. C is the covariance of the targets.

    For each step u, and then each bin's own unit, returns the pull uᵀC⁻¹target, which times the
    unit's variance is its weight, and the firmness uᵀC⁻¹u. Last is the targets' log-likelihood.
    """
    size = len(target)
    pull, firmness, likelihood = np.zeros(2 * size), np.zeros(2 * size), 0.0
    # What the bins up to each one say of the walk there.
    mean, certainty = np.empty(size), np.empty(size)
    mean[0], certainty[0] = target[0], precision[0]
    for b in range(1, size):
        carried = certainty[b - 1] / (1 + certainty[b - 1] * steps[b - 1])
        certainty[b], surprise = carried + precision[b], target[b] - mean[b - 1]
        gain = precision[b] / certainty[b]
        mean[b] = mean[b - 1] + gain * surprise
        likelihood += (np.log(carried * gain) - carried * gain * surprise**2) / 2

    from_right, right_mean = 0.0, 0.0
    for b in range(size - 1, -1, -1):
        from_left = certainty[b - 1] / (1 + certainty[b - 1] * steps[b - 1]) if b else 0.0
        others = from_left + from_right
        expected = (from_left * mean[max(b - 1, 0)] + from_right * right_mean) / others
        firmness[size - 1 + b] = others * precision[b] / (others + precision[b])
        pull[size - 1 + b] = firmness[size - 1 + b] * (target[b] - expected)
        if b:
            right = from_right + precision[b]
            right_mean += precision[b] / right * (target[b] - right_mean)
            firmness[b - 1] = from_left * right / (from_left + right)
            pull[b - 1] = firmness[b - 1] * (right_mean - mean[b - 1])
            from_right = right / (1 + right * steps[b - 1])
    return pull, firmness, likelihood


@compiled
def _retune(
    prior: Floats, shape: Floats, family: Integers, scales: Floats, tally: Floats, degrees: float
) -> float:
    """MacKay's update: variance = Σ weight² / the number of weights that the rows determine.

    Returns that number for the whole term, and clears the tally.
    """
    squares, determined = np.zeros(len(scales)), np.zeros(len(scales))
    for u in range(len(prior)):
        squares[family[u]] += tally[0, u]
        determined[family[u]] += tally[1, u]
    freedom = 0.0
    for f in range(len(scales)):
        scales[f] *= (squares[f] + NEGLIGIBLE) / (determined[f] + NEGLIGIBLE)
        freedom += determined[f]
    for u in range(len(prior)):
        usual = degrees * shape[u] * scales[family[u]]
        prior[u] = (prior[u] * tally[0, u] + usual) / (tally[1, u] + degrees)
        tally[0, u] = tally[1, u] = 0.0
    return freedom


def step_jointly(curves: Sequence[Curve], k: int, residual: Floats, precision: Floats) -> float:
    """Move score k of the curves, and take that off the residuals. Returns the intercept's step.

    It is one Newton step in the slope and the size of the bends of each. Backfitting alone gives
    the first of two related columns the credit for both, and takes hundreds of sweeps to return it.
    """
    if not curves:
        shift = float(precision @ residual / precision.sum())
        residual -= shift
        return shift
    parts = [curve.parts[k] for curve in curves]
    size = 2 * len(curves) + 1  # The last weight is the intercept.
    gram = np.zeros((size + 1, size + 1))
    for start in range(0, len(residual), ROWS_AT_ONCE):
        block = slice(start, start + ROWS_AT_ONCE)
        lines = np.ones((size + 1, len(residual[block])))
        for t, (curve, part) in enumerate(zip(curves, parts, strict=True)):
            part.shapes.take(curve.cells[block], axis=1, out=lines[2 * t : 2 * t + 2], mode="clip")
        lines[-1] = residual[block]
        lines *= np.sqrt(precision[block])
        gram += lines @ lines.T

    penalties = np.concatenate([*(part.penalties for part in parts), [0.0]])
    weights = np.concatenate([*(part.weights for part in parts), [0.0]])
    hessian, downhill = gram[:-1, :-1] + np.diag(penalties), gram[-1, :-1] - penalties * weights
    steps = np.linalg.solve(hessian, downhill)
    for curve, part, step in zip(curves, parts, steps[:-1].reshape(-1, 2), strict=True):
        change = step @ part.shapes
        curve.scores[k] += change
        residual -= change.take(curve.cells)
    residual -= steps[-1]
    return float(steps[-1])
