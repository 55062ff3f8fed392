"""A layer of fixed threshold units, and the weights behind it.

    score = b + Σⱼ fⱼ(xⱼ) + Σᵢⱼ fᵢⱼ(xᵢ, xⱼ)        fⱼ(x) = Σₜ wₜ [x > t]

The weights minimise the loss plus Σ w²/2v. Each term in turn takes a Newton step while the others
stand still, which is backfitting. The variances v come from the evidence, by MacKay's update, so
no rows are held out.
"""

from collections.abc import Collection, Mapping, Sequence
from math import ceil, log, sqrt
from typing import TypeAlias

import numpy as np

from rosenblatt.additive.bins import Binned, sums_after_step
from rosenblatt.additive.curve import MOST_CURVES, Curve, step_jointly
from rosenblatt.additive.grid import Grid, Side, convincing, screened
from rosenblatt.additive.losses import Loss, Poisson, ScoreLoss, Squared, for_each_score
from rosenblatt.arrays import TINY, Floats

Learnt: TypeAlias = Curve | Grid

# On twelve public tables, twice as many sweeps or rounds change the loss by under 0.1%.
_SWEEPS_FOR_NEW_CURVES, _SWEEPS_FOR_NEW_PAIRS, _LAST_SWEEPS = 6, 4, 4
_ROUNDS_OF_CURVES, _ROUNDS_OF_PAIRS = 4, 2
_TUNINGS = 2  # Of a curve's prior, before it is judged on the residuals.
_ROWS_FOR_EACH_COLUMN = 3  # With fewer, the curves together could pass the noise off as theirs.
# Newton's method is wild where a row's curvature is near 0, so that is raised until no row asks
# for a step longer than this.
_LONGEST_STEP = 8.0
_LEAST_CURVATURE, _LEAST_NOISE = 1e-6, 1e-10
_NORMAL_KURTOSIS = 3.0
_MOST_HALVINGS = 12
_LEAST_SPARE = 0.1  # The share of the rows that count toward the noise, however free the terms are.
# A curve needs so many nats beside the other terms, or alone. Then related columns share the work.
_EVIDENCE_FOR_A_CURVE, _WORST_BESIDE_OTHERS = 2.0, -3.0
_MOST_COLUMNS_IN_PAIRS = 40
_FEWEST_ON_A_SIDE, _MOST_ON_A_SIDE = 8, 48  # Bins. Between these, a cell has four rows on average.


class Training:
    """`scores` is shaped (outputs, rows), and is always the `intercept` plus all the `terms`."""

    def __init__(self, columns: Sequence[Binned], loss: Loss, monotone: Mapping[int, int]) -> None:
        self.columns, self.loss, self.monotone = columns, loss, monotone
        self.intercept = loss.start()
        self.scores = np.repeat(self.intercept[:, None], len(loss.weight), axis=1)
        self.terms: list[Learnt] = []
        self.noise, self._kurtosis = 1.0, 0.0

    @property
    def freedom(self) -> float:
        """The number of weights that the rows determine."""
        return sum(term.freedom for term in self.terms)

    def fit_curves(self) -> None:
        """Start with all columns if the rows can bear it, and else with those that tell alone."""
        curves = self._new_curves(tunings=0)
        doubtful = sum(curve.evidence < _EVIDENCE_FOR_A_CURVE for curve in curves)
        # Of many columns with no sign of use, some would pass a fixed bar by luck.
        bar = _EVIDENCE_FOR_A_CURVE + log((doubtful + 1) / (len(curves) - doubtful + 1) + 1)
        starts_with_all = self.loss.weight.sum() >= _ROWS_FOR_EACH_COLUMN * len(curves)
        telling = [curve for curve in curves if curve.evidence > bar]
        new = curves if starts_with_all else telling
        for _ in range(_ROUNDS_OF_CURVES):
            self.terms += new
            self._sweep(_SWEEPS_FOR_NEW_CURVES)
            self._drop(self._useless(set(telling), bar))
            if starts_with_all:
                break
            new = [curve for curve in self._new_curves(_TUNINGS) if curve.evidence > bar]
            if not new:
                break

    def fit_pairs(self, most: int) -> None:
        """A monotone column joins no pair, which could undo what its curve promises."""
        evidence = {term.columns[0]: term.evidence for term in self.terms}
        free = [j for j, one in enumerate(self.columns) if one.varies and j not in self.monotone]
        free.sort(key=lambda j: -evidence.get(j, _WORST_BESIDE_OTHERS))
        size = int(np.clip(sqrt(self.loss.weight.sum() / 4), _FEWEST_ON_A_SIDE, _MOST_ON_A_SIDE))
        chosen = sorted(free[:_MOST_COLUMNS_IN_PAIRS]) if most and len(free) > 1 else []
        sides = [Side.of(j, self.columns[j], size) for j in chosen]
        for _ in range(_ROUNDS_OF_PAIRS):
            known = {term.columns for term in self.terms if isinstance(term, Grid)}
            residuals, precision = self._all_residuals()
            pairs = screened(sides, known, residuals * precision, _cautious(residuals, precision))
            allowed = min(ceil(most / _ROUNDS_OF_PAIRS), most - len(known))
            if not (pairs := convincing(pairs, evidence, len(known))[:allowed]):
                break
            self.terms += [Grid(a, b, len(self.scores), prior) for a, b, _, prior in pairs]
            self._sweep(_SWEEPS_FOR_NEW_PAIRS)
            self._drop([one for one in self.terms if isinstance(one, Grid) and one.evidence < 0])
        self._sweep(_LAST_SWEEPS)

    def _new_curves(self, tunings: int) -> list[Curve]:
        """A flat curve for each column that has none, with its evidence in the residuals."""
        self._measure_noise()
        known, lines = {term.columns for term in self.terms}, self._all_residuals()
        return [
            self._tried(j, *lines, tunings)
            for j, binned in enumerate(self.columns)
            if binned.varies and (j,) not in known
        ]

    def _tried(self, column: int, residuals: Floats, precision: Floats, tunings: int) -> Curve:
        curve = Curve(column, self.columns[column], len(residuals), self.monotone.get(column, 0))
        cells, no_step = curve.cells, np.zeros(curve.scores.shape[1])
        sums = [
            sums_after_step(*line, cells, no_step, cells, len(no_step))
            for line in zip(residuals, precision, strict=True)
        ]
        curve.try_on(sums, tunings)
        return curve

    def _useless(self, telling: Collection[Learnt], bar: float) -> list[Learnt]:
        """A curve that is not `telling` alone must pass the bar, also when tried with caution."""
        residuals, precision = self._all_residuals()
        variance = _cautious(residuals, precision)

        def is_useful(curve: Learnt) -> bool:
            if curve in telling:
                return curve.evidence > _WORST_BESIDE_OTHERS
            if curve.evidence < bar:
                return False
            slopes = precision * (residuals + curve.scores.take(curve.cells, axis=1))
            tried = self._tried(curve.columns[0], slopes / variance, variance, _TUNINGS)
            return tried.evidence > bar

        return [curve for curve in self.terms if not is_useful(curve)]

    def _sweep(self, times: int) -> None:
        """The first sweep starts with a joint step. More of them cost time and gain nothing."""
        curves = [one for one in self.terms if isinstance(one, Curve) and not one.direction]
        curves = sorted(curves, key=lambda one: -one.evidence)[:MOST_CURVES]
        for sweep in range(times):
            for k, loss in enumerate(for_each_score(self.loss, self.scores)):
                self._sweep_one_score(k, loss, [] if sweep else curves)
            for term in self.terms:
                term.retune(self._kurtosis)
            self._measure_noise()

    def _sweep_one_score(self, k: int, loss: ScoreLoss, together: list[Curve]) -> None:
        score = self.scores[k]
        asked, precision = self._residuals(loss, score)
        for term in self.terms:
            term.mark(k)
        residual = asked.copy()
        shift = step_jointly(together, k, residual, precision)
        stepped, step = np.zeros(len(score), np.uint16), np.zeros(1)
        for term in self.terms:
            size = term.scores.shape[1]
            sums = sums_after_step(residual, precision, stepped, step, term.cells, size)
            stepped, step = term.cells, term.newton_step(k, sums)
        change = asked - residual + step[stepped]

        share = self._share_to_take(loss, score, change)
        if share < 1:
            for term in self.terms:
                term.step_back(k, 1 - share)
        score += share * change
        self.intercept[k] += share * shift

    def _share_to_take(self, loss: ScoreLoss, score: Floats, change: Floats) -> float:
        """Halve a step that overshoots: one that loses more than the whole penalty could regain."""
        if isinstance(loss, Squared):
            return 1.0
        allowed = loss.total(score) + self.noise * (self.freedom / len(self.scores) / 2 + 1)
        shares = (0.5**n for n in range(_MOST_HALVINGS))
        return next((one for one in shares if loss.total(score + one * change) <= allowed), 0.0)

    def _residuals(self, loss: ScoreLoss, score: Floats) -> tuple[Floats, Floats]:
        """The Newton step that each row asks for, and how much its wish counts."""
        means = loss.means(score)
        slope, curvature = loss.y - means, loss.variances(means)
        if not isinstance(loss, Squared):
            curvature = np.maximum(curvature, np.abs(slope) / _LONGEST_STEP + _LEAST_CURVATURE)
        return slope / curvature, curvature * loss.weight / self.noise

    def _all_residuals(self) -> tuple[Floats, Floats]:
        residuals, precision = np.empty((2, *self.scores.shape))
        for k, loss in enumerate(for_each_score(self.loss, self.scores)):
            residuals[k], precision[k] = self._residuals(loss, self.scores[k])
        return residuals, precision

    def _measure_noise(self) -> None:
        """How many times the loss's own variance the targets have. For classes that is 1."""
        loss = self.loss
        if isinstance(loss, Squared | Poisson):
            means, rows = loss.means(self.scores[0]), loss.weight.sum()
            spare = max(1 - self.freedom / rows, _LEAST_SPARE)
            squares, variances = (loss.y - means) ** 2, loss.variances(means)
            noise = loss.weight @ squares / (loss.weight @ variances) / spare
            self.noise = max(float(noise), _LEAST_NOISE)
            self._kurtosis = _kurtosis_of_mean(squares / variances, loss.weight)

    def _drop(self, terms: Sequence[Learnt]) -> None:
        """Their average stays behind in the intercept."""
        for term in terms:
            totals = np.bincount(term.cells, self.loss.weight, term.scores.shape[1])
            average = term.scores @ totals / totals.sum()
            self.scores -= (term.scores - average[:, None]).take(term.cells, axis=1)
            self.intercept += average
        dropped = set(terms)
        self.terms = [term for term in self.terms if term not in dropped]


def _kurtosis_of_mean(squares: Floats, weight: Floats) -> float:
    """The excess kurtosis of the mean of residuals with these squares."""
    shares = squares / (weight @ squares + TINY)
    return max(float(weight @ shares**2 - _NORMAL_KURTOSIS / weight.sum()), 0.0)


def _cautious(residuals: Floats, precision: Floats) -> Floats:
    """The variance of the loss's slope at each row: halfway from the loss's guess to its square.

    Where errors are larger than the loss expects, as outliers are, a pattern in them is less sure.
    """
    return (precision + (residuals * precision) ** 2) / 2 + TINY
