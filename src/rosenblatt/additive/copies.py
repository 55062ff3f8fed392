"""How much evidence the rows are. A copy of a row, or a greater weight, adds none."""

from collections.abc import Iterable, Sequence
from math import log

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled

_MOST_DISAGREEING = 0.02  # Of the rows that repeat another's inputs. More show that it is chance.
_ODDS_AGAINST_CHANCE = 100
_ORDINARY = 0.99  # A row with more copies than this quantile is a common case, such as all zeros.


def evidence_in(columns: Sequence[Floats], y: Floats, weight: Floats) -> tuple[Integers, Floats]:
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
        if disagreeing <= _MOST_DISAGREEING * repeats and _repeats_are_no_chance(
            columns, rows[first]
        ):
            in_order = np.argsort(first)
            rows, weight = rows[first[in_order]], np.bincount(group, weight)[in_order]
            copies = sizes[in_order].astype(float)
    ordinary = np.quantile(copies, _ORDINARY, method="higher") if repeats else 1.0
    squares = weight @ (weight * np.minimum(ordinary / copies, 1))
    return rows, weight * (weight.sum() / squares)


def _repeats_are_no_chance(columns: Sequence[Floats], rows: Integers) -> bool:
    """Whether the columns' values combine in so many ways that rows would not meet by chance."""
    log_odds = -log(_ODDS_AGAINST_CHANCE * len(rows))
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
