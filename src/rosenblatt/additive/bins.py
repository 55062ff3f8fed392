"""The training rows: how much evidence each is, their columns in bins, and loops over those."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rosenblatt.additive.frames import MOST_LEVELS, ROWS_AT_ONCE, Category
from rosenblatt.arrays import TINY, Booleans, Floats, Integers
from rosenblatt.compiled.decorators import compiled
from rosenblatt.model.categories import tidy
from rosenblatt.model.expression import Axis, Bins, Levels

Cells: TypeAlias = NDArray[np.uint16]
"""Each row's bin."""

MOST_BINS = 255
_ROWS_FOR_EDGES = 100_000  # More tell nothing new of where the quantiles lie.
_RARE = 0.01  # The share of exceptions that a table of copies may have.


@dataclass(frozen=True, eq=False)
class Binned:
    """A column of the training rows, in bins.

    The last bin, which may be empty, is for a missing number or a category's other values.
    """

    axis: Axis
    cells: Cells
    shares: Floats
    """Of the rows' weight."""
    centres: Floats | None = None
    """A typical number in each bin but the last. A category has none."""
    range: tuple[float, float] | None = None

    @classmethod
    def of_numbers(cls, name: str, x: Floats, weight: Floats) -> Self:
        x = x.astype(np.float64, copy=False)
        low, high = np.fmin.reduce(x), np.fmax.reduce(x)
        if np.isinf([low, high]).any():  # Infinity joins the last finite value.
            finite = x[np.isfinite(x)] if np.isfinite(x).any() else np.zeros(1)
            low, high = finite.min(), finite.max()
            x = np.clip(x, low, high)
        edges, centres = thresholds(x, weight)
        axis, cells = Bins(name, tuple(edges.tolist())), bins_of(x, edges)
        ends = (float(low), float(high)) if low <= high else (0.0, 0.0)
        return cls(axis, cells, shares_of(cells, weight, len(axis)), centres, ends)

    @classmethod
    def of_category(cls, name: str, column: Category, weight: Floats) -> Self:
        """A value that only one row has joins the last bin, or its score would be that row's."""
        tidied = np.array([*map(tidy, column.labels)], object)
        labels, label_of = np.unique(tidied, return_inverse=True)
        codes = label_of[column.codes]
        rows = np.bincount(codes, minlength=len(labels))
        commonest = np.argsort(-rows, kind="stable")[:MOST_LEVELS]
        kept = np.sort(commonest[rows[commonest] > 1])
        places = np.full(len(labels), len(kept), np.uint16)
        places[kept] = np.arange(len(kept))
        axis = Levels(name, tuple(labels[kept].tolist()), tuple(range(len(kept))))
        cells = places[codes]
        return cls(axis, cells, shares_of(cells, weight, len(axis)))

    @cached_property
    def last_is_average(self) -> bool:
        """Whether the last bin stands for what is unknown, and so scores as the average row."""
        return self.centres is None or not self.shares[-1]

    @cached_property
    def known(self) -> Floats:
        """The `shares`, among the rows whose bin has a score of its own."""
        shares = np.append(self.shares[:-1], 0.0 if self.last_is_average else self.shares[-1])
        return shares / (shares.sum() + TINY)

    @property
    def varies(self) -> bool:
        return bool(np.count_nonzero(self.known) > 1)

    @property
    def median(self) -> int:
        """The bin in the middle of a column of numbers."""
        below = np.cumsum(self.shares[:-1])
        return int(np.searchsorted(below, below[-1] * (0.5 + 1e-9)))


@dataclass(frozen=True)
class BinnedRows:
    """The rows that count: their `places` in X, their weights, and their columns in bins."""

    places: Integers
    weight: Floats
    columns: list[Binned]
    monotone: dict[int, int]
    """1 or −1, by the column's place."""


def shares_of(cells: Cells, weight: Floats, size: int) -> Floats:
    totals = np.bincount(cells, weight, size)
    return totals / totals.sum()


def thresholds(x: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """The edges between bins of like weight, and the middle value of each bin."""
    present = ~np.isnan(x)
    if len(x) > _ROWS_FOR_EDGES:
        present &= _some_rows(len(x), _ROWS_FOR_EDGES / (np.count_nonzero(present) + 1))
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


def _some_rows(rows: int, share: float) -> Booleans:
    """At random, since a fixed stride could fall in step with the table's order."""
    return np.random.default_rng(0).random(rows, np.float32) < share


def even_groups(sizes: Floats, most: int) -> Integers:
    """Number runs of neighbours that are about equally large.

    Each counts as the root of its size, so that a common value leaves some runs for the others.
    """
    if len(sizes) <= most:
        return np.arange(len(sizes))
    roots = np.sqrt(sizes)
    ends = np.cumsum(roots)
    group = ((ends - roots / 2) * (most / ends[-1]) * (1 - 1e-9)).astype(np.intp)
    is_used = np.bincount(group) > 0
    return (np.cumsum(is_used) - 1).take(group)


def effective_rows(columns: Sequence[Floats], y: Floats, weight: Floats) -> tuple[Integers, Floats]:
    """The rows that count, and their weights, which add up to their effective number.

    That is Kish's (Σ w)² / Σ w², once copies have been merged. So only the weights' ratios matter,
    and a weight of 2 is the same as the row twice.
    """
    rows = np.flatnonzero(weight)
    weight, copies = weight[rows] / weight.max(), np.ones(len(rows))
    inputs = _fingerprints(columns, len(y))[rows]
    if repeats := len(rows) - _distinct(inputs):
        whole = inputs + _fingerprints([y], len(y))[rows]
        _, first, group, sizes = np.unique(
            whole, return_index=True, return_inverse=True, return_counts=True
        )
        disagreeing = len(first) - (len(rows) - repeats)
        if disagreeing <= _RARE * repeats and _repeats_are_no_chance(columns, rows[first]):
            in_order = np.argsort(first)
            rows, weight = rows[first[in_order]], np.bincount(group, weight)[in_order]
            copies = sizes[in_order].astype(float)
    # A row with more copies than this is a common case, such as all zeros, and they all count.
    ordinary = np.quantile(copies, 1 - _RARE, method="higher") if repeats else 1.0
    squares = weight @ (weight * np.minimum(ordinary / copies, 1))
    return rows, weight * (weight.sum() / squares)


def _repeats_are_no_chance(columns: Sequence[Floats], rows: Integers) -> bool:
    """Whether the columns' values combine in so many ways that rows would not meet by chance."""
    log_odds = log(_RARE / len(rows))
    for column in columns:
        log_odds += log(_distinct(column[rows]))
        if log_odds > 0:
            return True
    return False


def _distinct(values: Floats) -> int:
    ordered = np.sort(values)
    return 1 + int(np.count_nonzero(ordered[1:] > ordered[:-1]))


def _fingerprints(columns: Iterable[Floats], rows: int) -> Integers:
    """64 bits for each row, which are the same for equal rows."""
    prints = np.zeros(rows, np.uint64)
    for column in columns:
        _stir(prints, np.add(column, 0.0, dtype=np.float64).view(np.uint64))  # −0 + 0 is 0.
    return prints


@compiled
def _stir(prints: Integers, bits: Integers) -> None:
    odd, half = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
    for i in range(len(prints)):
        stirred = (prints[i] ^ bits[i] ^ (bits[i] >> half)) * odd + odd
        prints[i] = stirred ^ (stirred >> half)


@compiled
def bins_of(x: Floats, edges: Floats) -> Cells:
    """Count the edges below each number. NaN goes to the bin after the last.

    The edges are laid out as a binary tree, in which node n has the children 2n and 2n + 1. Many
    rows go down it together, so that no step waits for the one before, and there is no branch.
    """
    leaves, depth = 1, 0
    while leaves <= len(edges):
        leaves, depth = 2 * leaves, depth + 1
    tree = np.empty(leaves)
    for level in range(depth):
        for n in range(1 << level):
            e = (2 * n + 1) * (leaves >> (level + 1)) - 1
            tree[(1 << level) + n] = edges[e] if e < len(edges) else np.inf

    cells = np.empty(len(x), np.uint16)
    for start in range(0, len(x), ROWS_AT_ONCE):
        some, node = x[start : start + ROWS_AT_ONCE], cells[start : start + ROWS_AT_ONCE]
        for i in range(len(some)):
            node[i] = 1
        for _ in range(depth):
            for i in range(len(some)):
                node[i] = 2 * node[i] + (tree[node[i]] < some[i])
        for i in range(len(some)):
            node[i] = len(edges) + 1 if np.isnan(some[i]) else node[i] - leaves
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


@compiled
def add_scores(
    first: Cells,
    rows: Integers,
    last: Cells,
    across: Integers,
    table: Floats,
    scores: Floats,
    start: int,
) -> None:
    """Add one term's `table`, at the cells that two columns' bins give, to a block of `scores`."""
    for k in range(len(table)):
        own, into = table[k], scores[k, start:]
        for i in range(len(first)):
            into[i] += own[rows[first[i]] + across[last[i]]]
