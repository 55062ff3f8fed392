"""A column cut into bins, and sums over the rows of each bin."""

from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled

Cells: TypeAlias = NDArray[np.uint16]
"""Each row's bin."""

MOST_BINS = 255
_CAP_ROUNDS = 5  # The share above which a value gets a bin to itself settles in a few.


@dataclass(frozen=True, eq=False)
class Binned:
    """The last bin, which may be empty, is for a missing number or a category's other values."""

    cells: Cells
    shares: Floats
    """Of the rows' weight."""
    centres: Floats | None = None
    """A typical number in each bin but the last. A category has none."""

    @classmethod
    def of(cls, cells: Cells, size: int, weight: Floats, centres: Floats | None = None) -> Self:
        totals = np.bincount(cells, weight, size)
        return cls(cells, totals / totals.sum(), centres)

    @property
    def varies(self) -> bool:
        return bool(np.count_nonzero(self.shares) > 1)

    @property
    def median(self) -> int:
        """The bin in the middle of a column of numbers."""
        below = np.cumsum(self.shares[:-1])
        return int(np.searchsorted(below, below[-1] * (0.5 + 1e-9)))


def thresholds(x: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """The edges between bins of about equal weight, and the middle value of each bin."""
    present = ~np.isnan(x)
    if not present.any():
        return np.empty(0), np.zeros(1)
    if weight.min() == weight.max():
        values, totals = np.unique(x[present], return_counts=True)
    else:
        values, place = np.unique(x[present], return_inverse=True)
        totals = np.bincount(place, weight[present])
    last = np.flatnonzero(np.diff(even_groups(totals, MOST_BINS)))
    below, above = values[last], values[last + 1]
    edges = below / 2 + above / 2
    edges = np.where(edges < above, edges, below)  # Neighbouring floats have nothing between them.
    first, last = np.append(0, last + 1), np.append(last, len(values) - 1)
    return edges, values[(first + last) // 2]


def even_groups(sizes: Floats, most: int) -> Integers:
    """Number runs of neighbours that are about equally large. A giant counts as only one run."""
    if len(sizes) <= most:
        return np.arange(len(sizes))
    capped = sizes
    for _ in range(_CAP_ROUNDS):
        capped = np.minimum(sizes, capped.sum() / most)
    ends = np.cumsum(capped)
    group = ((ends - capped / 2) * (most / ends[-1]) * (1 - 1e-9)).astype(np.intp)
    return np.cumsum(np.diff(group, prepend=group[0]) > 0)


@compiled
def bins_of(x: Floats, edges: Floats) -> Cells:
    """Count the edges below each number. NaN goes to the bin after the last.

    All rows take each step of the bisection together, so that none waits for the step before.
    """
    cells = np.empty(len(x), np.uint16)
    padded = np.full(2 * len(edges) + 2, np.inf)
    for e in range(len(edges)):
        padded[e + 1] = edges[e]
    first = 1
    while 2 * first <= len(edges):
        first *= 2
    for start in range(0, len(x), 512):
        some, found = x[start : start + 512], cells[start : start + 512]
        for i in range(len(some)):
            found[i] = 0
        step = first
        while step:
            for i in range(len(some)):
                found[i] += step * (padded[np.uint32(found[i] + step)] < some[i])
            step //= 2
        for i in range(len(some)):
            if np.isnan(some[i]):
                found[i] = len(edges) + 1
    return cells


@compiled
def sums_after_step(
    residual: Floats, weight: Floats, stepped: Cells, step: Floats, cells: Cells, size: int
) -> Floats:
    """Take one term's `step` off the residuals, and in the same pass add them up for the next.

    Returns Σ weight · residual and Σ weight for each bin, shaped (size, 2).
    """
    sums = np.zeros((size, 2))
    for i in range(len(residual)):
        left, own, cell = residual[i] - step[stepped[i]], weight[i], cells[i]
        residual[i] = left
        sums[cell, 0] += own * left
        sums[cell, 1] += own
    return sums
