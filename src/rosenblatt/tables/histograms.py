"""How the probabilities of one class rank its rows among the others, in bounded memory."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rosenblatt.arrays import Booleans, Floats, Integers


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
