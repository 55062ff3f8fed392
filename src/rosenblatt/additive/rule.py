"""A layer of fixed threshold units, and the weights behind it.

    score = b + Σⱼ fⱼ(xⱼ) + Σᵢⱼ fᵢⱼ(xᵢ, xⱼ)        fⱼ(x) = Σₜ wₜ [x > t]

The weights minimise the loss plus Σ w²/2v. Each term in turn takes a Newton step while the others
stand still, which is backfitting. The variances v come from the evidence, by MacKay's update, so
no rows are held out. `curve` and `grid` have a term's own step, and `selection` chooses the terms.
"""

from collections.abc import Sequence
from math import log
from typing import TypeAlias

import numpy as np

from rosenblatt.additive.bins import shares_of, sums_after_step
from rosenblatt.additive.curve import Curve, step_jointly
from rosenblatt.additive.grid import Grid
from rosenblatt.additive.losses import NEGLIGIBLE, Deviance, Loss, ScoreLoss, for_each_score
from rosenblatt.arrays import TINY, Floats

Smoother: TypeAlias = Curve | Grid
"""A term while it is fitted. It has a score for each bin, and `cells` has each row's bin."""


def backfit(terms: Sequence[Smoother], k: int, residual: Floats, precision: Floats) -> None:
    """One sweep: each term fits its score k to the residual that the others leave.

    A term needs only Σ precision · residual and Σ precision in each of its bins. What it takes up
    is then taken off the residual, in the same pass over the rows that sums for the next term.
    """
    cells, step = np.zeros(len(residual), np.uint16), np.zeros(1)
    for term in terms:
        sums = sums_after_step(residual, precision, cells, step, term.cells, term.scores.shape[1])
        cells, step = term.cells, term.newton_step(k, sums)
    residual -= step[cells]


MOST_TOGETHER = 40  # Columns in a joint step, or tried in pairs. The work grows as their square.
_SAFE_STEP = log(2)  # Within it no row's curvature doubles, so a Newton step cannot overshoot.
_NORMAL_KURTOSIS = 3.0


class Backfitter:
    """`scores` is shaped (outputs, rows), and is always the `intercept` plus all the `terms`."""

    def __init__(self, loss: Loss) -> None:
        self.loss, self.intercept = loss, loss.start()
        self.scores = np.repeat(self.intercept[:, None], len(loss.weight), axis=1)
        self.terms: list[Smoother] = []
        self.dispersion, self._kurtosis = 1.0, 0.0

    def sweep(self, times: int) -> None:
        """The first sweep starts with a joint step. More of them cost time and gain nothing."""
        curves = [one for one in self.terms if isinstance(one, Curve) and not one.direction]
        curves = sorted(curves, key=lambda one: -one.evidence)[:MOST_TOGETHER]
        for sweep in range(times):
            for k, loss in enumerate(for_each_score(self.loss, self.scores)):
                self._step(k, loss, [] if sweep else curves)
            for term in self.terms:
                term.retune(self._kurtosis)
            self.estimate_dispersion()

    def _step(self, k: int, loss: ScoreLoss, together: list[Curve]) -> None:
        """Near the present score, the loss is a weighted sum of squares. Backfit that."""
        score = self.scores[k]
        wanted, precision = self._working_residuals(loss, score)
        for term in self.terms:
            term.mark(k)
        residual = wanted.copy()
        shift = step_jointly(together, k, residual, precision)
        backfit(self.terms, k, residual, precision)
        change = wanted - residual

        share = self._share_to_take(loss, score, change)
        if share < 1:
            for term in self.terms:
                term.step_back(k, 1 - share)
        score += share * change
        self.intercept[k] += share * shift

    def _working_residuals(self, loss: ScoreLoss, score: Floats) -> tuple[Floats, Floats]:
        """The Newton step that each row asks for, and its precision."""
        slope, curvature = loss.derivatives(score)
        curvature = curvature + NEGLIGIBLE
        return slope / curvature, curvature * loss.weight / self.dispersion

    def _share_to_take(self, loss: ScoreLoss, score: Floats, change: Floats) -> float:
        """Halve a step that overshoots: one that loses more than the whole penalty could regain."""
        share, longest = 1.0, np.abs(change).max()
        if loss.is_quadratic or longest < _SAFE_STEP:
            return share
        allowed = loss.total(score) + self.dispersion * (self.freedom / len(self.scores) / 2 + 1)
        while share * longest > _SAFE_STEP and loss.total(score + share * change) > allowed:
            share /= 2
        return share

    def working_residuals(self) -> tuple[Floats, Floats]:
        """With their precision, both shaped as the `scores`."""
        residuals, precision = np.empty((2, *self.scores.shape))
        for k, loss in enumerate(for_each_score(self.loss, self.scores)):
            residuals[k], precision[k] = self._working_residuals(loss, self.scores[k])
        return residuals, precision

    @property
    def freedom(self) -> float:
        """The degrees of freedom: the number of weights that the rows determine."""
        return sum(term.freedom for term in self.terms)

    @property
    def residual_share(self) -> float:
        """The residuals' degrees of freedom, of which there is at least one, as a share of rows."""
        rows = float(self.loss.weight.sum())
        return max(rows - self.freedom, 1) / rows

    def estimate_dispersion(self) -> None:
        """How many times the family's own variance the targets have. For classes that is 1."""
        if isinstance(self.loss, Deviance):
            slope, curvature = self.loss.derivatives(self.scores[0])
            squares, weight = slope**2, self.loss.weight
            dispersion = weight @ squares / (weight @ curvature) / self.residual_share
            self.dispersion = max(float(dispersion), NEGLIGIBLE)
            self._kurtosis = _kurtosis_of_mean(squares / (curvature + TINY), weight)

    def drop(self, terms: Sequence[Smoother]) -> None:
        """Their average stays behind in the intercept."""
        for term in terms:
            average = term.scores @ self.shares(term)
            self.scores -= (term.scores - average[:, None]).take(term.cells, axis=1)
            self.intercept += average
        dropped = set(terms)
        self.terms = [term for term in self.terms if term not in dropped]

    def shares(self, term: Smoother) -> Floats:
        return shares_of(term.cells, self.loss.weight, term.scores.shape[1])


def _kurtosis_of_mean(squares: Floats, weight: Floats) -> float:
    """The excess kurtosis of the mean of residuals with these squares."""
    shares = squares / (weight @ squares + TINY)
    return max(float(weight @ shares**2 - _NORMAL_KURTOSIS / weight.sum()), 0.0)
