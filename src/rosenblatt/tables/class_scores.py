"""How good answers and probabilities of classes are. These scores add up over parts of a table."""

from dataclasses import dataclass
from math import inf
from typing import Self

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.tables.histograms import Histogram
from rosenblatt.tables.weighing import Amount, or_ones

LEAST_PROBABILITY = 1e-6  # A fold may never have seen a rare class.
_MOST_BINS, _MOST_BINS_IN_ALL = 2**14, 2**20  # For one class, and for all together.


@dataclass(frozen=True)
class ProbabilityScore:
    histograms: tuple[Histogram, ...]
    """For each class, against all the others."""
    total_loss: float

    @classmethod
    def of(cls, truth: Integers, chances: Floats, weight: Floats | None = None) -> Self:
        """`chances` is shaped (rows, classes)."""
        weight = or_ones(weight, len(truth))
        bins = min(_MOST_BINS, _MOST_BINS_IN_ALL // chances.shape[1])
        histograms = (
            Histogram.of(own, truth == k, weight, bins) for k, own in enumerate(chances.T)
        )
        return cls(tuple(histograms), float(weight @ log_losses(truth, chances)))

    def __add__(self, other: Self) -> Self:
        pairs = zip(self.histograms, other.histograms, strict=True)
        return type(self)(tuple(a + b for a, b in pairs), self.total_loss + other.total_loss)


@dataclass(frozen=True)
class ClassScore:
    confusion: Integers
    """`confusion[i, j]` counts the rows of class i that were taken for class j."""
    weights: Floats
    """The same, with each row counted by its weight."""
    amount: Amount
    probabilities: ProbabilityScore | None = None
    by_auc: bool = False
    """Whether the AUC leads, and not the accuracy."""
    strangers: int = 0
    """Further rows, of classes that the model lacks. Each is a mistake of average weight."""

    @classmethod
    def of(
        cls, truth: Integers, answers: Integers, classes: int, weight: Floats | None = None
    ) -> Self:
        cells = truth.astype(int) * classes + answers
        counts = np.bincount(cells, minlength=classes**2).reshape(classes, classes)
        weights = np.bincount(cells, weight, minlength=classes**2).reshape(classes, classes)
        return cls(counts, weights.astype(float), Amount.of(weight, len(truth)))

    def __add__(self, other: Self) -> Self:
        own, theirs = self.probabilities, other.probabilities
        return type(self)(
            self.confusion + other.confusion,
            self.weights + other.weights,
            self.amount + other.amount,
            own + theirs if own and theirs else own or theirs,  # A part may have no rows.
            self.by_auc or other.by_auc,
            self.strangers + other.strangers,
        )

    @property
    def rows(self) -> int:
        return self.amount.rows

    @property
    def value(self) -> float:
        """The accuracy."""
        known_share = self.rows / (self.rows + self.strangers)
        return float(np.trace(self.weights) / self.weights.sum()) * known_share

    def precision(self, k: int) -> float | None:
        """The share of the answers of class k that are right, if there are any."""
        return _share(self.weights[k, k], self.weights[:, k].sum())

    def recall(self, k: int) -> float | None:
        """The share of class k that is caught, if it has rows."""
        return _share(self.weights[k, k], self.weights[k].sum())

    @property
    def log_loss(self) -> float | None:
        return self.probabilities.total_loss / self.amount.weight if self.probabilities else None

    @property
    def auc(self) -> float | None:
        """The mean over the classes that have rows, each against all the others."""
        ranked = self._ranked().values()
        return float(np.mean([one.auc for one in ranked])) if ranked else None

    @property
    def shortfall(self) -> float:
        """How far the figure that leads is from 1. Rows of a single class show no fault in AUC."""
        if not self.by_auc:
            return 1 - self.value
        return 0.0 if self.auc is None else 1 - self.auc

    @property
    def shortfall_variance(self) -> float:
        """That of its logarithm, by chance. For the accuracy, one over the number of mistakes."""
        rows = self.amount.effective_rows
        if not self.by_auc:
            return 1 / max(self.shortfall * rows, 1)
        if not self.shortfall:
            return inf
        ranked, sizes = self._ranked(), self.confusion.sum(axis=1) * rows / self.rows
        variance = sum(one.auc_variance(sizes[k], rows - sizes[k]) for k, one in ranked.items())
        return float(variance / (len(ranked) * self.shortfall) ** 2)

    def _ranked(self) -> dict[int, Histogram]:
        """Two classes have one AUC. The rarer one's probabilities lose less to rounding."""
        if self.probabilities is None:
            return {}
        histograms, classes = self.probabilities.histograms, list(range(len(self.weights)))
        if len(classes) == 2:
            classes = [int(self.weights.sum(axis=1).argmin())]
        return {k: histograms[k] for k in classes if histograms[k].has_both_sides}


def log_losses(truth: Integers, chances: Floats) -> Floats:
    of_truth = chances[np.arange(len(truth)), truth].astype(float)
    return -np.log(np.maximum(of_truth, LEAST_PROBABILITY))


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
