"""The best networks so far, for each size and each loss, and the rounds of breeding from them.

Each brood has its own dice, and all of a round see the same parents. So the result does not depend
on the number of cores.
"""

import time
from bisect import insort
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import product
from math import ceil, inf
from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import machine_code
from rosenblatt.compiled.lines import padded
from rosenblatt.compiled.threads import in_threads
from rosenblatt.formulas.search.breeding import LARGEST_SHELF, Parents, brood, refined, shelf_of
from rosenblatt.formulas.search.description import Fit, Prior
from rosenblatt.formulas.search.drawing import BLOCK, Stock, fill
from rosenblatt.formulas.search.moves import MOST_FREE, MOST_NODES
from rosenblatt.formulas.search.network import hashes
from rosenblatt.formulas.search.parts import stock_of
from rosenblatt.formulas.search.rule import EXPONENTS, FREE, NUMBER, Room
from rosenblatt.formulas.search.sample import Sample
from rosenblatt.formulas.search.snapping import LEAST_GAIN

_BROODS, _LONGEST_BROOD = 8, 4e6  # In a round; and the work of one.
_SHELF, _SEEN = 24, 1 << 15
_FOR_THE_STOCK, _MOST_CELLS = 0.025, 2e6  # A share of the work; and the stock's size.
NEAR = 10.0  # Nats.
_RELATIVE = 1.5  # Nats. Most measurements have errors of one size, and more so if they cross zero.


class Found(NamedTuple):
    fit: Fit
    sample: Sample

    @property
    def description(self) -> float:
        price = _RELATIVE * (1 + self.sample.crosses_zero) * (self.sample.loss == "relative")
        return self.fit.description + price

    @property
    def used(self) -> Integers:
        return np.flatnonzero(self.fit.nodes[:, EXPONENTS::2].any(axis=0))


class Refit(NamedTuple):
    fit: Fit
    residuals: Floats
    work: float


def refit(
    nodes: Floats, sample: Sample, prior: Prior, bar: float = -inf, is_loosened: bool = False,
    least_gain: float = LEAST_GAIN,
) -> Refit:  # fmt: skip
    """As `refined`. By default nothing is snapped."""
    further = len(nodes) * (2 + is_loosened * len(sample.columns))
    room = sample.room(len(nodes), int(nodes[:, NUMBER + FREE :: 2].sum()) + further)
    arguments = np.ascontiguousarray(nodes), sample.table, room, prior, is_loosened, bar, least_gain
    fit, residuals = machine_code(refined, *arguments)(*arguments)
    return Refit(fit, residuals, float(room.work[0]))


class Archive:
    """For each size, the best fit of each of some skeletons, on one sample under one loss.

    Fits that are `NEAR` the best may share a skeleton, since more rows may rank them differently.
    """

    def __init__(self, sample: Sample, prior: Prior, functions: frozenset[str]) -> None:
        self.sample, self.prior, self.functions = sample, prior, functions
        self.shelves: dict[int, list[tuple[int, Fit]]] = {}
        self.best: Found | None = None
        self.met: set[bytes] = set()
        self._changed: set[int] = set()
        self._stocks: dict[int | None, Stock] = {}
        places, width = (LARGEST_SHELF + 1, _SHELF), EXPONENTS + 2 * len(sample.columns)
        self.parents = Parents(
            np.empty((*places, MOST_NODES, width)), np.zeros(places, np.int64), np.empty(places),
            np.full(places, inf), np.zeros(places[0], np.int64), np.zeros(_SEEN, np.int64),
        )  # fmt: skip

    @property
    def description(self) -> float:
        return self.best.description if self.best else inf

    @property
    def rank(self) -> tuple[bool, float]:
        """Once the large rows match and the small ones do not, absolute errors show no more."""
        if not self.best:
            return True, inf
        fit, floor = self.best.fit, self.sample.table.floor
        is_blind = self.sample.loss == "squared" and fit.error < 100 * floor and not fit.is_exact
        return is_blind, self.description

    @property
    def fits(self) -> list[Found]:
        return [Found(fit, self.sample) for shelf in self.shelves.values() for _, fit in shelf]

    def front(self) -> list[Floats]:
        """The best of each size that no smaller one outdoes."""
        networks, misfit = [], inf
        for size in sorted(self.shelves):
            if (fit := self.shelves[size][0][1]).misfit < misfit:
                networks.append(fit.nodes)
                misfit = fit.misfit
        return networks

    def admit(self, fit: Fit) -> None:
        if not fit.description < inf or len(fit.nodes) < 2:
            return
        size = shelf_of(len(fit.nodes), len(fit.ranges))
        shelf = self.shelves.setdefault(size, [])
        skeleton = int(hashes(fit.nodes, self.sample.kinds, False)[0])
        alike = [rival.description for other, rival in shelf if other == skeleton]
        near = self.description + NEAR
        if any(abs(fit.description - one) < 10 * LEAST_GAIN for one in alike):
            return
        if fit.description > max(min(alike, default=inf), near):
            return
        bar = max(fit.description, near)
        shelf[:] = [one for one in shelf if one[0] != skeleton or one[1].description < bar]
        insort(shelf, (skeleton, fit), key=lambda one: one[1].description)
        del shelf[_SHELF:]
        self._changed.add(size)
        self.met.add(fit.nodes.tobytes())
        if not self.best or fit.description < self.best.fit.description:
            self.best = Found(fit, self.sample)

    def pack(self) -> None:
        """Bring the `parents` up to date with the shelves."""
        parents = self.parents
        while self._changed:
            shelf = self.shelves[size := self._changed.pop()]
            fits = [
                f for _, f in shelf if len(f.ranges) <= MOST_FREE and len(f.nodes) <= MOST_NODES
            ]
            parents.counts[size], parents.descriptions[size, len(fits) :] = len(fits), inf
            known = parents.descriptions[size].tolist()
            for place, fit in enumerate(fits):
                if fit.description != known[place]:
                    at = size, place
                    parents.networks[at][: len(fit.nodes)] = fit.nodes
                    parents.lengths[at], parents.misfits[at] = len(fit.nodes), fit.misfit
                    parents.descriptions[at] = fit.description

    def stock(self, curve: int | None = None) -> Stock:
        if curve not in self._stocks:
            self._stocks[curve] = stock_of(self.sample, self.functions, curve)
        return self._stocks[curve]

    def restock(self, curve: int | None, work: float, key: int) -> None:
        """Draw new factors, unless the work would buy fewer than there are."""
        stock, rows = self.stock(curve), len(self.sample)
        count = BLOCK * int(min(work / (1000 + 20 * rows), _MOST_CELLS / rows) / BLOCK)
        if count >= max(len(stock.factor_values), BLOCK * len(stock.shapes) // 4):
            self._stocks[curve] = stock = stock._replace(factor_values=padded(count, rows), key=key)
            arguments = stock, self.sample.table, self.sample.room(MOST_NODES, 0)
            machine_code(fill, *arguments)(*arguments)


class Stage:
    """An archive for each loss, on the same rows."""

    def __init__(
        self, sample: Sample, prior: Prior, losses: Iterable[str], functions: frozenset[str]
    ) -> None:
        self.sample, self.prior, self.rounds = sample, prior, 0
        self.archives = [Archive(replace(sample, loss=loss), prior, functions) for loss in losses]

    @property
    def leader(self) -> Archive:
        return min(self.archives, key=lambda one: one.rank)

    @property
    def best(self) -> Found:
        assert self.leader.best
        return self.leader.best

    @property
    def is_exact(self) -> bool:
        return bool(self.leader.best) and self.best.fit.is_exact

    @property
    def fits(self) -> list[Found]:
        """The best first."""
        is_blind = self.leader.rank[0]
        fits = (found for one in self.archives if one.rank[0] == is_blind for found in one.fits)
        return sorted(fits, key=lambda one: one.description)

    def leaders(self, count: int) -> list[Floats]:
        return [one.fit.nodes for one in self.fits[:count]]

    def front(self) -> list[Floats]:
        return [nodes for archive in self.archives for nodes in archive.front()]

    def adopt(self, networks: list[Floats], slack: float = inf) -> float:
        """Fit those that are new here, and give the work. Snap any within `slack` of the best."""
        jobs = []
        for archive in self.archives:
            new = {key: nodes for nodes in networks if (key := nodes.tobytes()) not in archive.met}
            archive.met.update(new)
            jobs += [(archive, nodes) for nodes in new.values()]
        bar = self.leader.description + slack
        results = in_threads(lambda job: refit(job[1], job[0].sample, self.prior, bar), jobs)
        for (archive, _), result in zip(jobs, results, strict=True):
            archive.admit(result.fit)
        return sum(result.work for result in results)

    @cached_property
    def _rooms(self) -> list[Room]:
        numbers = 3 * MOST_FREE + 4 * MOST_NODES * (1 + len(self.sample.columns))
        return [self.sample.room(4 * MOST_NODES, numbers) for _ in range(_BROODS)]

    def breed(self, work: float, largest: int, curve: int, deadline: float) -> None:
        """From parents up to the `largest` shelf. It stops once a law is exact."""
        rounds, was_exact = ceil(work / _BROODS / _LONGEST_BROOD), self.is_exact
        stocks = list(product(self.archives, (None, curve)))
        in_threads(lambda one: one[0].restock(one[1], _FOR_THE_STOCK * work, self.rounds), stocks)
        for _ in range(rounds):
            self._round(work / rounds / _BROODS, largest, curve)
            if (self.is_exact and not was_exact) or time.monotonic() > deadline:
                return

    def _round(self, work: float, largest: int, curve: int) -> None:
        """Most broods go to the better loss, and some to the usual curves in one column."""
        for archive in self.archives:
            archive.pack()
        able = (archive for archive in self.archives if archive.parents.counts.any())
        if not (ranked := sorted(able, key=lambda one: one.rank)):
            return
        is_close = abs(ranked[-1].description - ranked[0].description) < len(self.sample) / 2
        others, curves = (1, 6, 7) if is_close else (7,), 3 if len(self.best.used) <= 1 else 1
        archives = [ranked[-1 if k in others else 0] for k in range(_BROODS)]
        jobs = [
            (
                one.parents, one.sample.table, self._rooms[k], self.prior,
                one.stock(curve if k < curves else None), np.array([self.rounds * _BROODS + k, 0]),
                largest, work,
            )
            for k, one in enumerate(archives)
        ]  # fmt: skip
        run = machine_code(brood, *jobs[0])
        results = in_threads(lambda job: run(*job), jobs)
        for archive, (fits, keys) in zip(archives, results, strict=True):
            archive.parents.seen[np.array(keys) % _SEEN] = keys
            for fit in fits:
                archive.admit(fit)
        self.rounds += 1
