"""The loss on each row that decides between models: one kind for classes, and one for numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rosenblatt.arrays import Booleans, Floats, rms
from rosenblatt.reading import Rows
from rosenblatt.tables.class_scores import ClassScore, ProbabilityScore, log_losses
from rosenblatt.tables.scores import NumberScore, relative_errors, smallest_size
from rosenblatt.tables.statistics import add_up
from rosenblatt.tables.training.fits import Fit, Trial, complete_in, required_columns
from rosenblatt.tables.weighing import or_ones

FEWEST_TO_SCORE = 5  # Rows of a class.
_RARE = 0.4  # Of an equal share: so under 20% of the rows, for one of two classes.
# Errors under this share of the target's spread, or of its size, are all as good as none.
_EXACT_TO_SPREAD, _EXACT_TO_SIZE = 1e-9, 1e-13
_WORST_ERROR = 1e50  # In such units. Its fourth power is still finite.


@dataclass(frozen=True)
class ClassMeasure:
    """The log-loss where models are compared and all have probabilities, or else the mistakes."""

    shares: Floats
    """Each class's part of the table's weight."""
    rarest: int
    """Of more than two classes, one with too few rows to score comes last."""
    has_rare_class: bool
    by_log_loss: bool
    balanced: bool
    """Whether each class counts as much as any other in the losses, as it did in the fits."""

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> Self:
        probable = all(hasattr(trial.final.estimator, "predict_proba") for trial in trials)
        found = max((trial.final.statistics for trial in trials), key=lambda one: one.rows)
        shares = found.class_weights / found.weight
        is_stray = (found.class_sizes < FEWEST_TO_SCORE) & (len(shares) > 2)
        rarest = min(range(len(shares)), key=lambda k: (is_stray[k], shares[k], -k))
        is_rare = bool(shares[rarest] < _RARE / len(shares))
        balanced = any("class_weight" in trial.learner.params for trial in trials)
        return cls(shares, rarest, is_rare, probable and len(trials) > 1, balanced)

    def score(self, rows: Rows, answers: NDArray[Any]) -> ClassScore:
        return ClassScore.of(rows.target, answers, len(self.shares), rows.weight)

    def judge(self, rows: Rows, answers: NDArray[Any], fit: Fit) -> tuple[ClassScore, Floats]:
        """The score of a fit's answers and of its probabilities, and the loss on each row."""
        score, losses = self.score(rows, answers), (answers != rows.target).astype(float)
        if not (len(rows) and fit.has_probabilities):
            return score, losses

        def judge_block(block: slice) -> ProbabilityScore:
            some = rows.take(block)
            chances = fit.probabilities(some)
            if self.by_log_loss:
                losses[block] = log_losses(some.target, chances)
            return ProbabilityScore.of(some.target, chances, some.weight)

        probabilities = add_up(map(judge_block, fit.encoder.blocks(len(rows))))
        return replace(score, probabilities=probabilities, by_auc=self.has_rare_class), losses

    def weight(self, rows: Rows) -> Floats:
        """How much each row's loss counts."""
        weight = or_ones(rows.weight, len(rows))
        return weight / self.shares[rows.target] if self.balanced else weight

    def complete(self, rows: Rows) -> Booleans:
        return np.ones(len(rows), bool)


@dataclass(frozen=True)
class NumberMeasure:
    """The squared error, or the squared `relative` error, in units of rounding error."""

    relative: bool
    rounding: float
    smallest: float
    required: Booleans
    """The columns of numbers that a row has if formulas were fitted to it."""
    usual_sigma: float
    """Where rows have error bars, each error is scaled as if its bar were this long."""

    @classmethod
    def of(cls, sample: Rows, loss: str = "auto") -> Self:
        y, sigma = sample.target, sample.sigma
        relative = loss == "relative" or (loss == "auto" and sigma is None and _spans_decades(y))
        rounding = _EXACT_TO_SPREAD
        if not relative:
            rounding = max(_EXACT_TO_SPREAD * rms(y - y.mean()), _EXACT_TO_SIZE * rms(y))
        usual_sigma = 1.0 if sigma is None else float(np.mean(sigma**-2.0) ** -0.5)
        rounding = rounding or _EXACT_TO_SIZE
        return cls(relative, rounding, smallest_size(y), required_columns(sample), usual_sigma)

    def score(self, rows: Rows, answers: Floats) -> NumberScore:
        return NumberScore.of(rows.target, answers, self.smallest, rows.weight)

    def judge(self, rows: Rows, answers: Floats, fit: Fit) -> tuple[NumberScore, Floats]:
        return self.score(rows, answers), self.losses(rows, answers)

    def weight(self, rows: Rows) -> Floats:
        return or_ones(rows.weight, len(rows))

    def errors(self, rows: Rows, answers: Floats) -> Floats:
        if self.relative:
            return relative_errors(rows.target, answers, self.smallest)
        errors = np.abs(answers - rows.target)
        return errors if rows.sigma is None else errors * (self.usual_sigma / rows.sigma)

    def losses(self, rows: Rows, answers: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            errors = np.fmin(self.errors(rows, answers), _WORST_ERROR * self.rounding)
        return np.maximum(errors / self.rounding, 1) ** 2

    def complete(self, rows: Rows) -> Booleans:
        return complete_in(rows, self.required)


Measure: TypeAlias = ClassMeasure | NumberMeasure


def _spans_decades(y: Floats) -> bool:
    """Say whether a few giants would decide a squared error, so that a relative one is fairer."""
    sizes = np.abs(y[y != 0])
    has_both_signs, often_zero = y.min() < 0 < y.max(), len(sizes) < 0.9 * len(y)
    if has_both_signs or often_zero:
        return False
    return bool(sizes.max() >= 100 * sizes.min() and sizes.mean() > 2 * np.median(sizes))
