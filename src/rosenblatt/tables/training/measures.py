"""The loss on each row that decides between models: one kind for classes, and one for numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rosenblatt.arrays import Booleans, Floats
from rosenblatt.reading import Rows
from rosenblatt.tables.scores import ClassScore, NumberScore, relative_errors, rms, smallest_size
from rosenblatt.tables.training.fits import Fit, Trial, complete_in, required_columns

_LEAST_PROBABILITY = 1e-6  # A fold may never have seen a rare class.
# Errors under this share of the target's spread, or of its size, are all as good as none.
_EXACT_TO_SPREAD, _EXACT_TO_SIZE = 1e-9, 1e-13
_WORST_ERROR = 1e50  # In such units. Its fourth power is still finite.


@dataclass(frozen=True)
class ClassMeasure:
    """The log-loss where models are compared and all have probabilities, or else the mistakes."""

    classes: int
    by_log_loss: bool

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> Self:
        probable = all(hasattr(trial.final.estimator, "predict_proba") for trial in trials)
        return cls(len(trials[0].final.encoder.schema.classes), probable and len(trials) > 1)

    def score(self, rows: Rows, answers: NDArray[Any]) -> ClassScore:
        return ClassScore.of(rows.target, answers, self.classes)

    def losses(self, rows: Rows, answers: NDArray[Any], fit: Fit) -> Floats:
        if not self.by_log_loss:
            return (answers != rows.target).astype(float)
        chances = np.empty(len(rows))
        for block in fit.encoder.blocks(len(rows)):
            chances[block] = self._chances_of_truth(rows.take(block), fit)
        return -np.log(np.maximum(chances, _LEAST_PROBABILITY))

    def complete(self, rows: Rows) -> Booleans:
        return np.ones(len(rows), bool)

    def _chances_of_truth(self, rows: Rows, fit: Fit) -> Floats:
        if fit.estimator is None:
            return fit.statistics.class_sizes[rows.target] / fit.statistics.rows
        chances = np.zeros((len(rows), self.classes))
        chances[:, fit.estimator.classes_] = fit.estimator.predict_proba(fit.features(rows))
        return chances[np.arange(len(rows)), rows.target]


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
        return NumberScore.of(rows.target, answers, self.smallest)

    def errors(self, rows: Rows, answers: Floats) -> Floats:
        if self.relative:
            return relative_errors(rows.target, answers, self.smallest)
        errors = np.abs(answers - rows.target)
        return errors if rows.sigma is None else errors * (self.usual_sigma / rows.sigma)

    def losses(self, rows: Rows, answers: Floats, fit: Fit) -> Floats:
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
