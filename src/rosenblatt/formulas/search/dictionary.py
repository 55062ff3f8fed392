"""Small products of the columns, from which new terms are made."""

from dataclasses import dataclass
from itertools import combinations, product
from math import comb
from typing import Self

import numpy as np

from rosenblatt.arrays import Booleans, Floats
from rosenblatt.formulas.search.sample import Sample
from rosenblatt.formulas.search.simplicity import exponent_cost

# A dictionary is multiplied by a matrix many times, so it has about as many cells as a cache holds.
# Single columns are in it however many there are.
_MOST_CELLS, _MOST_PRODUCTS = 1_200_000, 1500
# Exponents for products of one column, two, …. A tier is taken whole or not at all, simplest first.
_TIERS: list[list[tuple[float, ...]]] = [
    [(1,), (-1,)],
    [(2,), (-2,)],
    [(1, 1)],
    [(1, -1), (-1, 1)],
    [(0.5,), (-0.5,), (3,), (-3,)],
    [(-1, -1), (2, -2), (-2, 2)],
    [pair for pair in product((1, -1, 2, -2), repeat=2) if abs(pair[0] * pair[1]) == 2],
    list(product((1, -1), repeat=3)),
    [three for three in product((1, -1, 2, -2), repeat=3) if sum(map(abs, three)) == 4],
    list(product((1, -1), repeat=4)),
]


@dataclass(frozen=True)
class Dictionary:
    """One line for each product: its exponents and signs, its values on the rows, and its cost."""

    exponents: Floats
    odd: Booleans
    values: Floats
    squares: Floats
    costs: Floats

    @classmethod
    def of(cls, sample: Sample, columns: Booleans) -> Self:
        summary = sample.summary
        exponents = _exponents(columns, min(_MOST_CELLS // len(sample), _MOST_PRODUCTS))
        divides_by_zero = (exponents < 0) & summary.has_zero
        is_power_of_switch = (exponents != 0) & (exponents != 1) & ~summary.has_two_sizes
        is_root_of_negative = (exponents % 1 != 0) & summary.has_both_signs
        exponents = exponents[~(divides_by_zero | is_power_of_switch | is_root_of_negative).any(1)]
        odd = (exponents % 2 == 1) & summary.has_both_signs
        values = sample.products(exponents, odd)
        return cls(exponents, odd, values, values * values, exponent_cost(exponents).sum(axis=1))


def _exponents(columns: Booleans, most: int) -> Floats:
    """Those of the product 1, and of every tier that fits within `most` products."""
    chosen, blocks = np.flatnonzero(columns), [np.zeros((1, len(columns)))]
    for tier in _TIERS:
        factors = len(tier[0])
        count = comb(len(chosen), factors) * len(tier)
        if count > most and tier is not _TIERS[0]:
            continue
        most -= count
        places = np.array(list(combinations(chosen, factors)), np.intp).reshape(-1, factors)
        for powers in tier:
            block = np.zeros((len(places), len(columns)))
            np.put_along_axis(block, places, np.array([powers]), axis=1)
            blocks.append(block)
    return np.vstack(blocks)
