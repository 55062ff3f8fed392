"""How near answers are to the truth. Every score adds up over the parts of a table."""

from dataclasses import dataclass, field
from math import hypot, inf, sqrt
from typing import Self

import numpy as np

from rosenblatt.arrays import Booleans, Floats, Integers, or_ones, rms

FEWEST_TO_SCORE = 5  # Rows of a class.
_LEAST_PROBABILITY = 1e-6  # A fold may never have seen a rare class.
_MOST_BINS, _MOST_BINS_IN_ALL = 2**14, 2**20  # For one class, and for all together.
_WORST_RATIO = 1e100  # Its square is still finite.
_CONSTANT_MET = 1e-12  # As a share of the constant.


@dataclass(frozen=True)
class Amount:
    """Some rows, and the sums of their weights and of the squares of those."""

    rows: int = 0
    weight: float = 0.0
    squares: float = 0.0

    @classmethod
    def of(cls, weight: Floats | None, rows: int) -> Self:
        if weight is None:
            return cls(rows, rows, rows)
        return cls(rows, float(weight.sum()), float(weight @ weight))

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.rows + other.rows, self.weight + other.weight, self.squares + other.squares
        )

    @property
    def effective_rows(self) -> float:
        """Kish's number: so many rows of equal weight would give a mean that is as sure."""
        return self.weight**2 / self.squares


@dataclass(frozen=True)
class NumberScore:
    """Each sum of squares is kept as its root, which does not overflow."""

    amount: Amount = field(default_factory=Amount)
    mean: float = 0.0
    root_deviations: float = 0.0
    root_errors: float = 0.0
    root_relative_errors: float = 0.0

    @classmethod
    def of(
        cls, truth: Floats, answers: Floats, smallest: float | None = None,
        weight: Floats | None = None,
    ) -> Self:  # fmt: skip
        """`smallest` is as for `relative_errors`."""
        if not len(truth):
            return cls()
        amount = Amount.of(weight, len(truth))
        mean = truth[0] + np.average(truth - truth[0], weights=weight)  # Exact for a constant.
        vectors = truth - mean, answers - truth, relative_errors(truth, answers, smallest)
        roots = (rms(vector, weight) * sqrt(amount.weight) for vector in vectors)
        return cls(amount, float(mean), *roots)

    def __add__(self, other: Self) -> Self:
        amount = self.amount + other.amount
        gap, share = other.mean - self.mean, other.amount.weight / (amount.weight or 1)
        between = gap * sqrt(self.amount.weight * share)
        return type(self)(
            amount,
            self.mean + gap * share,
            hypot(self.root_deviations, other.root_deviations, between),
            hypot(self.root_errors, other.root_errors),
            hypot(self.root_relative_errors, other.root_relative_errors),
        )

    @property
    def rows(self) -> int:
        return self.amount.rows

    @property
    def value(self) -> float:
        """R². A target that never varies is either met, to within rounding, or not."""
        if not self.root_deviations:
            return float(self.error <= _CONSTANT_MET * abs(self.mean))
        return 1 - min(self.root_errors / self.root_deviations, _WORST_RATIO) ** 2

    @property
    def shortfall(self) -> float:
        return 1 - self.value

    @property
    def shortfall_variance(self) -> float:
        """That of its logarithm, by chance. This is the most that normal errors give."""
        return 4 / self.amount.effective_rows

    @property
    def error(self) -> float:
        """The root mean square error."""
        return self.root_errors / sqrt(self.amount.weight)

    @property
    def relative_error(self) -> float:
        return self.root_relative_errors / sqrt(self.amount.weight)


def relative_errors(truth: Floats, answers: Floats, smallest: float | None = None) -> Floats:
    """Each error over the mean size of truth and answer, so that half and double count alike.

    It is at most 2. A truth of 0 is given the `smallest` other size: by default, among these rows.
    """
    smallest = smallest_size(truth) if smallest is None else smallest
    sizes = np.maximum(np.abs(truth) / 2 + np.abs(answers) / 2, smallest / 2)
    return np.abs(answers - truth) / sizes


def smallest_size(y: Floats) -> float:
    return float(np.abs(y[y != 0]).min(initial=np.inf))


@dataclass(frozen=True)
class Histogram:
    """Bins of the odds p / (1 − p), from low to high. Only those that hold rows are kept.

    The bits of a positive float, read as an integer, are in the order of the floats. Each distinct
    value has a bin of its own until there are `most` of them. From then on the lowest bits are
    `dropped`, so that the bins are about equally wide in log-odds, however small p is.
    """

    keys: Integers
    sums: Floats
    """(3, bins): the weight of the class's rows, that of the others, and the sum of weight × p."""
    dropped: int
    most: int

    @classmethod
    def of(cls, chances: Floats, is_class: Booleans, weight: Floats, most: int) -> Self:
        chances = np.clip(chances, 0, 1, dtype=float)
        with np.errstate(divide="ignore"):
            odds = chances / (1 - chances)
        sums = np.array([weight * is_class, weight * ~is_class, weight * chances])
        return cls._merged(odds.view(np.int64), sums, 0, most)

    def __add__(self, other: Self) -> Self:
        keys, sums = np.append(self.keys, other.keys), np.hstack([self.sums, other.sums])
        return self._merged(keys, sums, max(self.dropped, other.dropped), self.most)

    @classmethod
    def _merged(cls, keys: Integers, sums: Floats, dropped: int, most: int) -> Self:
        order = keys.argsort()
        keys = keys[order]
        changes = keys[1:] ^ keys[:-1]  # Neighbours share a bin once all these bits are dropped.
        if len(changes) >= most:
            dropped = max(dropped, int(np.partition(changes, -most)[-most]).bit_length())
        starts = np.append(0, np.flatnonzero(changes >> dropped) + 1)
        merged = np.add.reduceat(sums.take(order, axis=1), starts, axis=1)
        return cls(keys[starts] >> dropped << dropped, merged, dropped, most)

    @property
    def has_both_sides(self) -> bool:
        return bool(self.sums[0].any() and self.sums[1].any())

    @property
    def auc(self) -> float:
        """The chance that a row of the class ranks above another row. A tie counts half."""
        own, others = self._shares()
        return min(float(own @ _below(others)), 1.0)

    def auc_variance(self, own_rows: float, other_rows: float) -> float:
        """DeLong's: that of each row's rank among the other side, over the number of rows."""
        own, others = self._shares()
        of_own = own @ (_below(others) - self.auc) ** 2
        of_others = others @ (1 - _below(own) - self.auc) ** 2
        return float(of_own / own_rows + of_others / other_rows)

    def calibration(self, groups: int) -> Floats:
        """For groups of about equal weight: the mean probability, and the share of the class."""
        own, others, predicted = self.sums
        weight = own + others
        group = (_below(weight) / weight.sum() * groups).astype(int)
        sums = np.array([np.bincount(group, one) for one in (predicted, own, weight)])
        sums = sums[:, sums[2] > 0]
        return (sums[:2] / sums[2]).T

    def trade_off(self, points: int) -> Floats:
        """The threshold, the precision and the recall, where the recall first reaches each step."""
        caught, false_alarms = self.sums[:2, ::-1].cumsum(axis=1)
        recall = caught / caught[-1]
        places = np.unique(recall.searchsorted(np.arange(1, points + 1) / points))
        with np.errstate(divide="ignore"):
            threshold = 1 / (1 + 1 / self.keys[::-1][places].view(float))
        precision = caught[places] / (caught + false_alarms)[places]
        return np.column_stack([threshold, precision, recall[places]])

    def _shares(self) -> tuple[Floats, Floats]:
        own, others, _ = self.sums
        return own / own.sum(), others / others.sum()


def _below(weights: Floats) -> Floats:
    """For each bin, the weight of the lower ones, and half its own."""
    return weights.cumsum() - weights / 2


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
        cls,
        truth: Integers,
        answers: Integers,
        classes: int,
        weight: Floats | None = None,
        chances: Floats | None = None,
    ) -> Self:
        cells = truth.astype(int) * classes + answers
        counts = np.bincount(cells, minlength=classes**2).reshape(classes, classes)
        weights = np.bincount(cells, weight, minlength=classes**2).reshape(classes, classes)
        of_chances = None if chances is None else ProbabilityScore.of(truth, chances, weight)
        return cls(counts, weights.astype(float), Amount.of(weight, len(truth)), of_chances)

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
    return -np.log(np.maximum(of_truth, _LEAST_PROBABILITY))


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
