"""Score all the models on the same held-out rows, part by part, where the parts are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import sqrt
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rosenblatt.adapters.adapter import Candidate, Fit
from rosenblatt.adapters.columns import precisions
from rosenblatt.adapters.statistics import add_up
from rosenblatt.arrays import Floats, or_ones, rms
from rosenblatt.compiled.threads import cores, in_threads
from rosenblatt.model.family import Family
from rosenblatt.reading import Dataset, Rows
from rosenblatt.report.scores import (
    FEWEST_TO_SCORE,
    Amount,
    ClassScore,
    NumberScore,
    log_losses,
    smallest_size,
)
from rosenblatt.tables.splits import Split

_RARE = 0.4  # Of an equal share: so under 20% of the rows, for one of two classes.
# Residuals under this share of the target's spread, or of its size, are all as good as none.
_EXACT_TO_SPREAD, _EXACT_TO_SIZE = 1e-9, 1e-13
_WORST_RESIDUAL = 1e50  # In such units. Its fourth power is still finite.
_MOST_CELLS_AT_ONCE = 10_000_000  # Fits that run side by side each hold a copy of a part.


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
    def of(cls, candidates: Sequence[Candidate]) -> Self:
        found = max((one.final.statistics for one in candidates), key=lambda one: one.rows)
        shares = found.class_weights / found.weight
        is_stray = (found.class_sizes < FEWEST_TO_SCORE) & (len(shares) > 2)
        rarest = min(range(len(shares)), key=lambda k: (is_stray[k], shares[k], -k))
        is_rare = bool(shares[rarest] < _RARE / len(shares))
        by_log_loss = len(candidates) > 1 and all(
            one.final.model.has_probabilities for one in candidates
        )
        balanced = candidates[0].adapter.options.balanced
        return cls(shares, rarest, is_rare, by_log_loss, balanced)

    def score(self, rows: Rows, answers: NDArray[Any], chances: Floats | None = None) -> ClassScore:
        score = ClassScore.of(rows.target, answers, len(self.shares), rows.weight, chances)
        return replace(score, by_auc=self.has_rare_class and chances is not None)

    def judge(self, fit: Fit, rows: Rows, *, probable: bool) -> tuple[ClassScore, Floats, int]:
        """A fit's score, its loss on each row, and the rows for which it has no answer."""
        scores, losses = [self.score(rows.take(slice(0)), rows.target[:0])], np.empty(len(rows))
        for block in fit.encoder.blocks(len(rows)):
            some = rows.take(block)
            answers, chances = fit.answers(some, probable=probable)
            scores.append(self.score(some, answers, chances))
            if self.by_log_loss and chances is not None:
                losses[block] = log_losses(some.target, chances)
            else:
                losses[block] = answers != some.target
        return add_up(scores), losses, 0

    def weight(self, rows: Rows) -> Floats:
        """How much each row's loss counts."""
        weight = or_ones(rows.weight, len(rows))
        return weight / self.shares[rows.target] if self.balanced else weight


@dataclass(frozen=True)
class NumberMeasure:
    """The deviance under one `family`, in units of the `rounding` of a residual."""

    family: Family
    rounding: float
    smallest: float
    """The least size of a target, as relative errors need it."""
    usual_sigma: float
    """Where rows have error bars, each residual is scaled as if its bar were this long."""

    @classmethod
    def of(cls, rows: Rows, answers: Sequence[Floats], powers: Sequence[float]) -> Self:
        """Under the family in which the best of these `answers` to held-out rows is likeliest."""
        y, sigma, weight = rows.target, rows.sigma, precisions(rows)
        powers = powers if sigma is None else [0]
        found = [Family.likeliest(y, one, weight, powers) for one in answers]
        family = max(found, key=lambda pair: pair[1])[0]
        deviations = family.deviation(y)
        spread, size = rms((y - y.mean()) / family.deviation(y.mean())), rms(y / deviations)
        rounding = max(_EXACT_TO_SPREAD * spread, _EXACT_TO_SIZE * size) or _EXACT_TO_SIZE
        return cls(family, rounding, smallest_size(y), 1.0 if sigma is None else 1 / rms(1 / sigma))

    def score(self, rows: Rows, answers: Floats) -> NumberScore:
        return NumberScore.of(rows.target, answers, self.smallest, rows.weight)

    def judge(self, fit: Fit, rows: Rows, *, probable: bool) -> tuple[NumberScore, Floats, int]:
        """Where a formula has no finite value, the mean answers for it."""
        answers = fit.predict(rows)
        is_defined = np.isfinite(answers)
        answers = np.where(is_defined, answers, fit.statistics.usual_answer)
        return self.score(rows, answers), self.losses(rows, answers), int(np.sum(~is_defined))

    def losses(self, rows: Rows, answers: Floats) -> Floats:
        sizes = np.abs(self.family.residuals(rows.target, answers))
        if rows.sigma is not None:
            sizes = sizes * (self.usual_sigma / rows.sigma)
        sizes = np.fmin(sizes, _WORST_RESIDUAL * self.rounding) / self.rounding
        return np.maximum(sizes, 1) ** 2

    def weight(self, rows: Rows) -> Floats:
        return or_ones(rows.weight, len(rows))


Measure: TypeAlias = ClassMeasure | NumberMeasure


@dataclass(frozen=True)
class Losses:
    """What standard errors need of some models' losses on each row, for rows of weight w.

    After the models comes one more, the last, whose loss is always 0.
    """

    amount: Amount
    totals: Floats
    """Σ w·loss."""
    twice_weighted: Floats
    """Σ w²·loss."""
    squared_gaps: Floats
    """For each two, Σ w²·(one's loss − the other's)²."""

    @classmethod
    def of(cls, losses: Sequence[Floats], weight: Floats) -> Self:
        weighted = np.vstack([*losses, np.zeros(len(weight))]) * weight
        gaps = np.array([((weighted - own) ** 2).sum(axis=1) for own in weighted])
        return cls(Amount.of(weight, len(weight)), weighted.sum(axis=1), weighted @ weight, gaps)

    def __add__(self, other: Self) -> Self:
        return type(self)(*(own + vars(other)[name] for name, own in vars(self).items()))

    @property
    def means(self) -> Floats:
        return self.totals / self.amount.weight

    def standard_error(self, one: int, other: int = -1) -> float:
        """Of the gap between two mean losses or, by default, of one mean."""
        gap, rows = self.means[one] - self.means[other], self.amount.rows
        cross = self.twice_weighted[one] - self.twice_weighted[other]
        squares = self.squared_gaps[one, other] - 2 * gap * cross + gap**2 * self.amount.squares
        return sqrt(max(squares, 0) * rows / max(rows - 1, 1)) / self.amount.weight


@dataclass(frozen=True)
class HeldOut:
    """Each model's figures, in order, and the score of always giving the usual answer."""

    scores: list[Any]
    baseline: Any
    undefined: NDArray[Any]
    """The rows where a model had no finite answer."""
    losses: Losses

    @classmethod
    def of(
        cls, measure: Measure, candidates: Sequence[Candidate], fold: int | None, rows: Rows
    ) -> Self:
        """For the fits of one `fold`, or else the final ones."""
        fits = [one.final if fold is None else one.folds[fold] for one in candidates]
        judged = (
            measure.judge(fit, rows, probable=one.final.model.has_probabilities)
            for one, fit in zip(candidates, fits, strict=True)
        )
        scores, losses, undefined = zip(*judged, strict=True)
        usual = np.full(len(rows), fits[0].statistics.usual_answer)
        baseline, weight = measure.score(rows, usual), measure.weight(rows)
        return cls(list(scores), baseline, np.array(undefined), Losses.of(losses, weight))

    @classmethod
    def in_folds(
        cls, measure: Measure, candidates: Sequence[Candidate], data: Dataset, split: Split
    ) -> "HeldOut":
        def in_fold(fold: int) -> "HeldOut":
            return add_up(
                split.held_out(data, fold).map(partial(cls.of, measure, candidates, fold))
            )

        return add_up(in_threads(in_fold, range(split.folds), threads_for(data)))

    def __add__(self, other: Self) -> Self:
        return type(self)(
            [own + theirs for own, theirs in zip(self.scores, other.scores, strict=True)],
            self.baseline + other.baseline,
            self.undefined + other.undefined,
            self.losses + other.losses,
        )


def threads_for(data: Dataset) -> int:
    """How many jobs may work on these rows at once. A cluster has its own threads."""
    part = data.first_part()
    if part is None:
        return 1
    return max(min(cores(), _MOST_CELLS_AT_ONCE // (part.cells() + 1)), 1)
