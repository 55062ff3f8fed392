"""The best sum of two plain terms and a constant, among all such sums.

A *plain* term has no number but its coefficient, as x·sin(z²) has. A series imitates one so well
that breeding may never leave the series, but one matrix product compares every pair.
"""

from itertools import combinations, combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import TINY, Floats
from rosenblatt.formulas.search.parts import KINDS
from rosenblatt.formulas.search.rule import TERM
from rosenblatt.formulas.search.sample import Sample
from rosenblatt.formulas.search.seeds import new_nodes, sum_of

_ARGUMENTS, _MULTIPLIED, _MOST_TERMS = 24, 36, 1600
_ROUNDING = 1e-14


class _Factor(NamedTuple):
    name: str
    signs: Floats
    exponents: Floats
    """A row for each term of its argument."""


def best_pair(sample: Sample, products: Floats, functions: frozenset[str]) -> Floats:
    """The `products` are exponents: those of 1, of each column, and then ever less simple ones."""
    columns, one = products[1 : 1 + len(sample.columns)], np.ones(1)
    factors = [
        _Factor(name, sign * one, exponents[None])
        for exponents in products[1:_ARGUMENTS]
        for name, sign in (("sin", 1), ("cos", 1), ("exp", 1), ("exp", -1), ("log", 1))
        if name in functions
    ]
    factors += [
        _Factor(name, np.array([1.0, sign]), np.array(pair))
        for pair, name, sign in product(combinations(columns, 2), ("sin", "cos"), (1, -1))
        if name in functions
    ]

    def rates(factor: _Factor) -> Floats:
        return np.asarray(factor.signs * np.exp(factor.exponents @ sample.table.centres))

    values = np.array(
        [getattr(np, f.name)(rates(f) @ sample.products(f.exponents)) for f in factors]
    )
    usable = [k for k, line in enumerate(values) if np.isfinite(line).all()]
    # Each is the place of a product, and those of its factors.
    terms: list[tuple[int, ...]] = [(p,) for p in range(1, min(len(products), 4 * _ARGUMENTS))]
    terms += [(0, k) for k in usable]
    terms += [(0, *pair) for pair in combinations_with_replacement(usable[:_MULTIPLIED], 2)]
    terms += [(p, k) for k in usable for p in range(1, 1 + len(columns))]
    del terms[_MOST_TERMS:]
    powers = sample.products(products[: 4 * _ARGUMENTS])
    lines = np.array([powers[p] * values[ks].prod(axis=0) for p, *ks in terms])

    pair = _best_two(lines, sample.scaled_y)
    design = np.vstack([lines[pair], np.ones(len(sample))])
    sizes = np.abs(design).max(axis=1) + TINY
    coefficients = np.linalg.lstsq(design.T / sizes, sample.scaled_y)[0] / sizes
    nodes = sum_of(coefficients, products[[*(terms[t][0] for t in pair), 0]])
    for place, t in enumerate(pair, 1):
        for factor in (factors[k] for k in terms[t][1:]):
            function = new_nodes(place, KINDS[factor.name], one, products[0])
            argument = new_nodes(len(nodes), TERM, rates(factor), factor.exponents)
            nodes = np.vstack([nodes, function, argument])
    return nodes


def _best_two(lines: Floats, y: Floats) -> list[int]:
    """The places of the two that, with a constant, leave the least squared error."""
    centred = lines - lines.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    varies = lengths**2 > _ROUNDING * (lines**2).sum(axis=1, keepdims=True)
    units = np.where(varies, centred / lengths, 0)
    overlaps, along = units @ units.T, units @ (y - y.mean())
    new = np.maximum(1 - overlaps**2, _ROUNDING)
    further = (along - overlaps * along[:, None]) ** 2 / new
    explained = (along[:, None] ** 2 + further) * (1 - _ROUNDING / new)  # At the least.
    return [int(place) for place in np.unravel_index(explained.argmax(), explained.shape)]
