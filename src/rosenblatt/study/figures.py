"""The two kinds of figure that a study gives: a share of its runs, and a distribution."""

from dataclasses import dataclass
from math import nan, sqrt

import numpy as np
from numpy.typing import NDArray

Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations.


@dataclass(frozen=True)
class Share:
    """`count` of `runs`, with Wilson's 95% interval from `low` to `high`.

    >>> print(Share(513, 1000))
    51.3% (48.2–54.4)
    """

    count: int
    runs: int

    @property
    def value(self) -> float:
        return self.count / self.runs if self.runs else nan

    @property
    def low(self) -> float:
        k, n = self.count, self.runs
        return (k + Z * Z / 2 - Z * sqrt(k * (n - k) / n + Z * Z / 4)) / (n + Z * Z) if k else 0.0

    @property
    def high(self) -> float:
        return 1 - Share(self.runs - self.count, self.runs).low

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        """Enough decimals to tell the ends of the interval apart."""
        if not self.runs:
            return "no runs"
        decimals = max(1, int(-np.log10(100 * (self.high - self.low)) + 1.2))
        value, low, high = (f"{100 * x:.{decimals}f}" for x in (self.value, self.low, self.high))
        if self.count in (0, self.runs):
            return f"100% (≥ {low})" if self.count else f"0% (≤ {high})"
        return f"{value}% ({low}–{high})"


@dataclass(frozen=True, eq=False, repr=False)
class Histogram:
    """`counts[i]` things fell in the bin at `values[i]`. The last also holds all larger ones."""

    values: NDArray[np.float64]
    counts: NDArray[np.int64]

    def quantile(self, share: float) -> float:
        """The value that this share of the things do not exceed, or NaN if there are none."""
        if not 0 <= share <= 1:
            raise ValueError(f"A quantile is from 0 to 1, not {share}.")
        so_far = self.counts.cumsum()
        place = so_far.searchsorted(max(share * so_far[-1], 1))
        return float(self.values[place]) if so_far[-1] else nan

    @property
    def median(self) -> float:
        return self.quantile(0.5)

    def __repr__(self) -> str:
        low, high = self.quantile(0.05), self.quantile(0.95)
        return f"<Histogram: median {self.median:g}, 90% from {low:g} to {high:g}>"
