"""Which unit to add: one that is there already, times a small product of columns.

Each is judged by the error that it would remove if every free parameter adjusted to it, to first
order. That is one matrix product for thousands of them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product
from math import comb

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.rules.product import BY_D, BY_N, RESIDUAL, N
from rosenblatt.search.fitting import Fit
from rosenblatt.search.network import Network
from rosenblatt.search.sample import Sample
from rosenblatt.search.simplicity import exponent_cost

_CELLS = 1_200_000  # In a dictionary, unless single columns need more.
_BASES = 6
# Exponents for products of one column, two, …, in the order in which there is room for them.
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
    """Small products of some columns, with their values on each row."""

    exponents: Floats
    odd: Integers
    values: Floats
    squares: Floats
    costs: Floats

    @classmethod
    def of(cls, sample: Sample, columns: Integers) -> "Dictionary":
        scale, chosen = sample.scale, np.flatnonzero(columns)
        room, blocks = min(_CELLS // len(sample), 1500), [np.zeros((1, len(columns)))]
        for tier in _TIERS:
            width = len(tier[0])
            if comb(len(chosen), width) * len(tier) <= room or tier is _TIERS[0]:
                places = np.array(list(combinations(chosen, width)), np.intp).reshape(-1, width)
                for powers in tier:
                    blocks.append(np.zeros((len(places), len(columns))))
                    np.put_along_axis(blocks[-1], places, np.array([powers]), axis=1)
                room -= len(places) * len(tier)
        E = np.vstack(blocks)
        meaningless = (E < 0) & scale.has_zero | (E != 0) & (E != 1) & ~scale.two_sizes
        E = E[~(meaningless | (E % 1 != 0) & scale.mixed).any(1)]
        odd = (E % 2 == 1) & scale.mixed
        values = sample.products(E, odd)
        return cls(E, odd, values, values * values, exponent_cost(E).sum(1))

    def explains(self, slope: Floats, lens: Floats) -> Floats:
        """The share of the squared error that `slope` times each product would remove.

        `lens` is an orthonormal basis of the free parameters' slopes, and last the residual.
        """
        seen, size = (lens * slope) @ self.values.T, self.squares @ slope**2
        new = size - np.einsum("pi,pi->i", seen[:-1], seen[:-1])
        share = seen[-1] ** 2 / new / (lens[-1] @ lens[-1] + 1e-300)
        return np.where((new > 1e-11 * size) & (share > 0), share, 0)


@dataclass(frozen=True)
class Offer:
    """A larger network, and the nats of misfit that it should save."""

    network: Network
    gain: float


class Grower:
    """Proposes larger networks for fits to one set of rows, and counts the work."""

    def __init__(self) -> None:
        self.dictionaries: dict[bytes, Dictionary] = {}
        self.work = 0.0

    def offers(self, fit: Fit, count: int, least: float) -> Iterator[Offer]:
        """The best `count` new units above the line, and below it, that gain `least` nats."""
        network, sample = fit.network, fit.sample
        T, sums, J = network.linearised(sample)
        basis = np.linalg.qr((J / (np.abs(J).max(1, keepdims=True) + 1e-300)).T)[0].T
        residual = sums[RESIDUAL] - basis @ sums[RESIDUAL] @ basis
        lens = np.vstack([basis, residual])
        for below in False, True:
            found = []
            for dictionary in self._dictionaries(fit):
                new_columns = (dictionary.exponents[:, ~network.used] != 0).sum(1)
                for unit, exponents, odd in _bases(network, T, below):
                    share = dictionary.explains(sums[BY_D if below else BY_N] * unit, lens)
                    gain = -fit.spare / 2 * np.log(np.maximum(1 - share, 1e-15))
                    gain -= np.log(len(network.used)) * new_columns
                    worth = gain - dictionary.costs
                    self.work += 1e-4 + 1e-10 * dictionary.values.size * (len(lens) + 8)
                    for i in np.argsort(-worth, kind="stable")[: 2 * count]:
                        if gain[i] > least:
                            whole = exponents + dictionary.exponents[i], odd ^ dictionary.odd[i]
                            found.append((worth[i], gain[i], *whole))
            found.sort(key=lambda entry: -entry[0])
            # Different bases can lead to the same new unit.
            distinct = {
                (e.round(6).tobytes(), odd.tobytes()): (g, e, odd) for _, g, e, odd in found
            }
            for gain, exponents, odd in list(distinct.values())[:count]:
                yield Offer(network.with_unit(below, exponents, odd), gain)
        yield from _new_column(fit, sums, lens, least)

    def _dictionaries(self, fit: Fit) -> list[Dictionary]:
        """Products of all columns, and where those are many, richer ones of the columns in use."""
        used = fit.network.used
        wanted = [np.ones_like(used), *[used] * bool(len(used) > 6 and 1 < used.sum() < len(used))]
        for columns in wanted:
            if (key := columns.tobytes()) not in self.dictionaries:
                if len(self.dictionaries) > 4:
                    self.dictionaries.popitem()
                self.dictionaries[key] = Dictionary.of(fit.sample, columns)
                self.work += 1e-8 * self.dictionaries[key].values.size
        return [self.dictionaries[columns.tobytes()] for columns in wanted]


def _bases(network: Network, T: Floats, below: bool) -> Iterator[tuple[Floats, Floats, Integers]]:
    """The largest units of a sum, and the constant, each with its own exponents and signs."""
    theta, nothing = network.theta, np.zeros(len(network.used))
    rows = np.arange(network.above + 1, len(theta)) if below else np.arange(network.above) + 1
    rows = rows[np.argsort(-np.abs(theta[rows, 0]), kind="stable")[:_BASES]]
    for k in rows:
        yield T[k], theta[k, 1:], network.odd[k]
    if not len(rows) or not (below or (~network.exponents[rows].any(1)).any()):
        yield np.ones(T.shape[1]), nothing if below else -theta[0, 1:], nothing != 0


def _new_column(fit: Fit, sums: Floats, lens: Floats, least: float) -> Iterator[Offer]:
    """The best column to bring in with a free exponent that all of N shares."""
    network, scale = fit.network, fit.sample.scale
    slopes = fit.sample.columns[0] * (sums[BY_N] * sums[N])
    seen = lens @ slopes.T
    new = (slopes**2).sum(1) - (seen[:-1] ** 2).sum(0)
    open_to = ~network.used & scale.two_sizes & ~scale.has_zero & (new > 0)
    gain = np.where(open_to, seen[-1] ** 2 / new / fit.variance / 2, 0) - np.log(len(new))
    if gain.max() > least:
        free = network.free.copy()
        free[0, 1 + gain.argmax()] = True
        yield Offer(replace(network, free=free), float(gain.max()))
