"""Which term to add: one that is there already, times a small product of columns.

Each is judged by the error that it would remove if every free parameter adjusted to it, to first
order. That is one matrix product for thousands of them.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import TINY, Booleans, Floats
from rosenblatt.formulas.search import work
from rosenblatt.formulas.search.dictionary import Dictionary
from rosenblatt.formulas.search.fitting import FittedNetwork
from rosenblatt.formulas.search.network import Linearised, Network
from rosenblatt.formulas.search.rule import BY_D, BY_N, RESIDUAL, N

LEAST_GAIN = 6.0  # Nats. Less than any new term costs.
_MOST_BASES = 6  # The largest terms of a sum. A small one's multiples are seldom large.
_MANY_COLUMNS = 6  # With more, a dictionary of all of them lacks the later tiers.
_MOST_DICTIONARIES = 5  # That are kept, at some 20 MB each.
_NOTHING_NEW = 1e-11  # A term of which the others leave this share is their sum, but for rounding.
_LEAST_LEFT = 1e-15  # Of the squared error. A smaller share cannot be told from rounding.
_SAME_DECIMALS = 6  # Of the exponents of two terms that are one.


class Proposal(NamedTuple):
    """A larger network, and the nats of misfit that it should save."""

    network: Network
    gain: float


class _Base(NamedTuple):
    """A term to multiply, and its values on the rows."""

    exponents: Floats
    odd: Booleans
    values: Floats


class _NewTerm(NamedTuple):
    exponents: Floats
    odd: Booleans
    gain: float
    worth: float  # The gain, less the cost of the product that the base was multiplied by.


class Grower:
    """Proposes larger networks for fits to one set of rows, and counts the work."""

    def __init__(self) -> None:
        self.dictionaries: dict[bytes, Dictionary] = {}
        self.work = 0.0

    def proposals(self, fit: FittedNetwork, count: int) -> Iterator[Proposal]:
        """The best `count` new terms above the line, as many below it, and the best new column."""
        at_rows = fit.network.linearised(fit.sample)
        directions = directions_of(at_rows)
        for below in False, True:
            found = [
                term
                for dictionary in self._dictionaries_for(fit)
                for base in _bases(fit.network, at_rows.products, below)
                for term in self._best_multiples(
                    fit, base, at_rows.sums[BY_D if below else BY_N], dictionary, directions, count
                )
            ]
            found.sort(key=lambda term: -term.worth)
            # Different bases can lead to the same new term.
            distinct = {
                (term.exponents.round(_SAME_DECIMALS).tobytes(), term.odd.tobytes()): term
                for term in found
            }
            for term in list(distinct.values())[:count]:
                yield Proposal(fit.network.with_term(below, term.exponents, term.odd), term.gain)
        yield from _new_column(fit, at_rows.sums, directions)

    def _best_multiples(
        self, fit: FittedNetwork, base: _Base, by_sum: Floats, dictionary: Dictionary,
        directions: Floats, count: int,
    ) -> Iterator[_NewTerm]:  # fmt: skip
        """`by_sum` is the slope of the residual by the sum that the term would join."""
        self.work += work.of_trying_dictionary(dictionary.values.size, len(directions))
        share = _share_removed(by_sum * base.values, dictionary, directions)
        gain = -fit.spare / 2 * np.log(np.maximum(1 - share, _LEAST_LEFT))
        new_columns = (dictionary.exponents[:, ~fit.network.used] != 0).sum(axis=1)
        gain -= np.log(fit.sample.width) * new_columns  # The cost of naming each.
        worth = gain - dictionary.costs
        # Twice as many as are wanted, since some will be the same as another base's.
        for i in np.argsort(-worth, kind="stable")[: 2 * count]:
            if gain[i] > LEAST_GAIN:
                exponents = base.exponents + dictionary.exponents[i]
                yield _NewTerm(exponents, base.odd ^ dictionary.odd[i], gain[i], worth[i])

    def _dictionaries_for(self, fit: FittedNetwork) -> Iterator[Dictionary]:
        """Products of all columns, and where those are many, richer ones of the columns in use."""
        used = fit.network.used
        wanted = [np.ones_like(used)]
        if len(used) > _MANY_COLUMNS and 1 < used.sum() < len(used):
            wanted.append(used)
        for columns in wanted:
            key = columns.tobytes()
            if key not in self.dictionaries:
                if len(self.dictionaries) == _MOST_DICTIONARIES:
                    self.dictionaries.popitem()
                self.dictionaries[key] = Dictionary.of(fit.sample, columns)
                self.work += work.of_making_dictionary(self.dictionaries[key].values.size)
            yield self.dictionaries[key]


def directions_of(at_rows: Linearised) -> Floats:
    """An orthonormal basis of the parameters' slopes, and last the residual that those leave."""
    slopes = at_rows.slopes / (np.abs(at_rows.slopes).max(axis=1, keepdims=True) + TINY)
    basis = np.linalg.qr(slopes.T)[0].T
    residual = at_rows.sums[RESIDUAL]
    return np.vstack([basis, residual - basis @ residual @ basis])


def _share_removed(slope: Floats, dictionary: Dictionary, directions: Floats) -> Floats:
    """The share of the squared error that a parameter with `slope` times each product removes."""
    along = (directions * slope) @ dictionary.values.T
    along_basis, along_residual, residual = along[:-1], along[-1], directions[-1]
    size = dictionary.squares @ slope**2
    new = size - np.einsum("pi,pi->i", along_basis, along_basis)
    share = along_residual**2 / new / (residual @ residual + TINY)
    return np.where((new > _NOTHING_NEW * size) & (share > 0), share, 0)


def _bases(network: Network, products: Floats, below: bool) -> Iterator[_Base]:
    """The largest terms of a sum, and the constant 1 where it would be new."""
    theta, side = network.theta, network.below if below else network.above
    largest = side.start + np.argsort(-np.abs(theta[side, 0]), kind="stable")[:_MOST_BASES]
    for k in largest:
        yield _Base(theta[k, 1:], network.odd[k], products[k])
    no_signs, ones = np.zeros_like(network.used), np.ones(products.shape[1])
    if below and not network.has_denominator:
        yield _Base(np.zeros(len(no_signs)), no_signs, ones)
    elif not below and network.exponents[largest].any(axis=1).all():
        yield _Base(-theta[0, 1:], no_signs, ones)  # It undoes the exponents that N shares.


def _new_column(fit: FittedNetwork, sums: Floats, directions: Floats) -> Iterator[Proposal]:
    """The best column to bring in with a free exponent that all of N shares."""
    network, summary = fit.network, fit.sample.summary
    slopes = fit.sample.logs * (sums[BY_N] * sums[N])
    along = directions @ slopes.T
    new = (slopes**2).sum(axis=1) - (along[:-1] ** 2).sum(axis=0)
    can_enter = ~network.used & summary.has_two_sizes & ~summary.has_zero & (new > 0)
    gain = np.where(can_enter, along[-1] ** 2 / new / fit.variance / 2, 0) - np.log(len(new))
    if gain.max() > LEAST_GAIN:
        free = network.free.copy()
        free[0, 1 + gain.argmax()] = True
        yield Proposal(replace(network, free=free), float(gain.max()))
