"""Score all the models on the same held-out rows, part by part, where the parts are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import sqrt
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.compiled.threads import in_threads
from rosenblatt.reading import Dataset, Rows
from rosenblatt.tables.statistics import add_up
from rosenblatt.tables.training.fits import Fit, Trial, threads_for
from rosenblatt.tables.training.measures import Measure, NumberMeasure
from rosenblatt.tables.training.split import Split
from rosenblatt.tables.weighing import Amount

Key = TypeVar("Key")


class Answerer(NamedTuple):
    """A model's fits in the folds or, if `final`, its fit on all rows, which has seen them."""

    model: str
    final: bool = False


@dataclass(frozen=True)
class Losses:
    """What a paired test needs of the losses on each row."""

    amount: Amount
    totals: dict[Answerer, float]
    """Σ w·loss, for rows of weight w."""
    twice_weighted: dict[Answerer, float]
    """Σ w²·loss."""
    squared_gaps: dict[tuple[Answerer, Answerer], float]
    """Σ w²·(one's loss − the other's)²."""

    @classmethod
    def of(cls, losses: Mapping[Answerer, Floats], weight: Floats) -> Self:
        weighted = {who: weight * own for who, own in losses.items()}
        totals = {who: float(own.sum()) for who, own in weighted.items()}
        twice = {who: float(weight @ own) for who, own in weighted.items()}
        pairs = product(losses, repeat=2)
        gaps = {(a, b): float(np.sum((weighted[a] - weighted[b]) ** 2)) for a, b in pairs}
        return cls(Amount.of(weight, len(weight)), totals, twice, gaps)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.amount + other.amount,
            _sum(self.totals, other.totals),
            _sum(self.twice_weighted, other.twice_weighted),
            _sum(self.squared_gaps, other.squared_gaps),
        )

    @property
    def rows(self) -> int:
        return self.amount.rows

    def mean(self, who: Answerer) -> float:
        return self.totals[who] / self.amount.weight

    def gap_error(self, who: Answerer, other: Answerer) -> float:
        """The standard error of the gap between two mean losses."""
        gap = self.mean(who) - self.mean(other)
        cross = self.twice_weighted[who] - self.twice_weighted[other]
        squares = self.squared_gaps[who, other] - 2 * gap * cross + gap**2 * self.amount.squares
        return sqrt(max(squares, 0) * self.rows / max(self.rows - 1, 1)) / self.amount.weight


@dataclass(frozen=True)
class HeldOut:
    """Each model's score by its name, and that of always giving the usual answer."""

    scores: dict[str, Any]
    baseline: Any
    undefined: dict[str, int]
    """The rows where a model had no finite answer. The usual answer stands in for it there."""
    losses: Losses
    complete_losses: Losses
    """On the rows with no number missing."""

    def __add__(self, other: Self) -> Self:
        return type(self)(
            _sum(self.scores, other.scores),
            self.baseline + other.baseline,
            _sum(self.undefined, other.undefined),
            self.losses + other.losses,
            self.complete_losses + other.complete_losses,
        )


def score_trials(trials: Sequence[Trial], data: Dataset, split: Split, measure: Measure) -> HeldOut:
    # A search can miss on all rows what it found in the folds, so formulas answer too.
    formulas = {trial.learner.name: trial.final for trial in trials if trial.formula is not None}

    def score_fold(fold: int) -> HeldOut:
        fits = {trial.learner.name: trial.folds[fold] for trial in trials}
        return add_up(split.held_out(data, fold).map(partial(score_rows, measure, fits, formulas)))

    return add_up(in_threads(score_fold, range(split.folds), threads_for(data)))


def score_rows(
    measure: Measure, fits: Mapping[str, Fit], formulas: Mapping[str, Fit], rows: Rows
) -> HeldOut:
    usual = np.full(len(rows), next(iter(fits.values())).statistics.usual_answer)
    scores, undefined, losses = dict[str, Any](), {}, {}
    for name, fit in fits.items():
        answers = fit.predict(rows)
        finite = np.isfinite(answers)
        answers = np.where(finite, answers, usual)
        undefined[name] = int(np.sum(~finite))
        scores[name], losses[Answerer(name)] = measure.judge(rows, answers, fit)
    for name, fit in formulas.items():
        assert isinstance(measure, NumberMeasure)
        losses[Answerer(name, final=True)] = measure.losses(rows, fit.predict(rows))
    complete, weight = measure.complete(rows), measure.weight(rows)
    on_complete = Losses.of({who: own[complete] for who, own in losses.items()}, weight[complete])
    baseline = measure.score(rows, usual)
    return HeldOut(scores, baseline, undefined, Losses.of(losses, weight), on_complete)


def _sum(first: dict[Key, Any], second: dict[Key, Any]) -> dict[Key, Any]:
    return {key: value + second[key] for key, value in first.items()}
