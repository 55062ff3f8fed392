"""Grow networks from the seeds, best first, and keep the best of each shape."""

import time
from dataclasses import replace
from itertools import chain, islice
from math import inf

import numpy as np

from rosenblatt.formula.search import seeds
from rosenblatt.formula.search.fitting import Fit, Fitter
from rosenblatt.formula.search.growth import Grower
from rosenblatt.formula.search.network import Network
from rosenblatt.formula.search.sample import Sample
from rosenblatt.formula.search.snapping import snapped
from rosenblatt.formula.search.verdict import Verdict, judge
from rosenblatt.rules.product import RESIDUAL
from rosenblatt.rules.rows import Integers

MOST_GROWN = 8  # Units, unless `max_terms` says otherwise.
MOST_INEXACT = 14  # A longer polynomial is kept only if it is exact, or of degree 1.
LEAST_GAIN = 6.0  # Nats. Less than any new unit costs.
CLEAR_GAIN = 12.0
GUESSES = 24
PATIENCE = 8  # Networks grown in a row to no avail.


class OutOfTime(Exception):
    pass


class Search:
    """The fits found so far to one sample, under whichever loss has suited the best of them."""

    def __init__(
        self, sample: Sample, losses: tuple[str, ...], max_terms: int | None, deadline: float
    ) -> None:
        self.samples = [sample.under(loss) for loss in losses]
        self.max_terms, self.deadline = max_terms, deadline
        self.fitter, self.grower = Fitter(), Grower()
        self.fits: list[Fit] = []
        self.grown: list[Fit] = []
        # A square root cannot change sign, unless a factor outside it does.
        self.roots = abs(np.sign(sample.y).mean()) > 0.6 or not sample.y.min() < 0 < sample.y.max()

    @property
    def best(self) -> Fit:
        return self.fits[0]

    @property
    def work(self) -> float:
        return self.fitter.work + self.grower.work

    def start(self) -> None:
        """The constant and single products."""
        for sample in self.samples:
            self.keep(self.fitter(seeds.constant(sample), sample))
        few = seeds.simple_products(self.samples[0]) if len(self.samples[0]) < 30 else ()
        for network in chain(few, seeds.products(self.samples[0])):
            for sample in self.samples[::-1]:
                if not self.best.exact:
                    self.keep(snapped(self.fit(network, sample), self.fitter))

    def resume(self, networks: list[Network]) -> None:
        """Test what fewer rows suggested, snapped values included."""
        for place, network in enumerate(networks):
            for sample in self.samples[: len(self.samples) if place == 0 else 1]:
                self.keep(self.fitter(network, sample))
            if self.best.exact:
                return
        loose = self.best.network.loosened(self.best.sample.scale)
        if len(loose.wiring.free) < 60:
            self.keep(snapped(self.fit(loose, self.best.sample), self.fitter))

    def grow(self, budget: float, thorough: bool) -> None:
        """Go on until a fit is exact, growth stops paying, or the budget of work is spent."""
        idle, budget, polynomials = 0, budget + self.work, thorough
        while not self.best.exact and idle < PATIENCE and self.work < budget:
            if (parent := self.next_parent()) is None:
                break
            before = self.best.score
            # With few rows, or nothing explained so far, no single unit need show a gain.
            weak = len(parent.sample) < 100 or not self.best.network.used.any()
            promising = self.expand(parent)
            if polynomials and (promising or weak) and not self.best.exact:
                self.try_polynomials(self.work + budget / 3)
                polynomials = False
            self.choose_loss()
            idle = 0 if self.best.score < before - 1 else idle + 1
        if thorough and not self.best.exact and judge(self.best) is not Verdict.FITS:
            if polynomials:
                self.try_polynomials(budget)
            self.try_guesses(budget * 1.2)
        network = self.best.network
        # The first exact fit may hide a common factor, or stray exponents.
        doubtful = network.terms > 3 or (network.terms > 1 and network.free[:, 1:].any())
        if thorough and self.best.exact and doubtful:
            self.try_polynomials(self.work + 0.1, most=min(network.terms, 12))

    def next_parent(self) -> Fit | None:
        """The best fit not yet grown, with turns for small shapes and for shapes not yet tried."""
        rank = {id(fit): place for place, fit in enumerate(self.fits)}
        shapes = [fit.network.shape for fit in self.grown]
        fresh = [fit for fit in self.fits if not any(_same(fit, other) for other in self.grown)]
        fresh = [fit for fit in fresh if fit.network.terms <= (self.max_terms or MOST_GROWN)]
        if len(self.grown) % 2:
            return min(
                fresh, key=lambda f: rank[id(f)] + 3 * shapes.count(f.network.shape), default=None
            )
        return min(
            fresh, default=None,
            key=lambda f: (f.network.terms + 2 * shapes.count(f.network.shape), rank[id(f)]),
        )  # fmt: skip

    def expand(self, parent: Fit) -> bool:
        """Try the larger networks that promise most. True if one clearly does."""
        self.grown.append(parent)
        sample, network = parent.sample, parent.network
        forms, roots = [parent], self.roots or network.shared_signs.any()
        squared_terms = sum(n * (n + 1) // 2 for n in network.shape[1:])
        if roots and network.power == 1 and squared_terms <= 6 and network.used.any():
            forms.append(
                self.fit(network.squared() if network.terms > 1 else _root(network), sample)
            )
        promising = False
        for form in forms:
            if form.misfit == inf:
                continue
            children = [form] if form.network.terms > network.terms else []
            for offer in self.grower.offers(form, 3 if network.terms < 3 else 2, LEAST_GAIN):
                if offer.network.terms <= (self.max_terms or MOST_GROWN):
                    children.append(self.fit(offer.network, sample))
                    promising |= offer.gain > CLEAR_GAIN
            self.settle(children)
            if self.best.exact:
                break
        return promising

    def settle(self, children: list[Fit]) -> None:
        """Snap each child as it is, and again after all its exponents have been set free."""
        loose: list[Fit] = []
        for child in sorted(children, key=lambda child: child.misfit):
            if child.misfit == inf or self.best.exact:
                break
            self.keep(snapped(child, self.fitter))
            freed = child.network.loosened(child.sample.scale)
            if len(freed.wiring.free) < min(len(child.sample) - 1, 80) and not self.best.exact:
                fit = self.fit(freed, child.sample, 100)
                if not any(abs(fit.misfit - other.misfit) < 0.3 for other in loose):
                    loose.append(fit)
                    self.keep(snapped(fit, self.fitter))

    def try_polynomials(self, budget: float, most: int | None = None) -> None:
        sample = self.best.sample
        for network in seeds.polynomials(sample, self.best.network.used, self.roots, most):
            self.fitter.work += 1e-3 + 3e-9 * len(sample) * network.terms**2
            fit = self.fit(network, sample, 40 if network.terms < 30 else 6)
            if fit.misfit < self.best.misfit + 3:
                fit = snapped(fit, self.fitter)
                linear = (np.abs(fit.network.theta[1:, 1:]).sum(1) <= 1).all()
                if fit.exact or linear or fit.network.terms <= MOST_INEXACT:
                    self.keep(fit)
            if (fit.exact if most else self.best.exact) or self.work > budget:
                break

    def try_guesses(self, budget: float) -> None:
        sample, used = self.best.sample, self.best.network.used
        for network in islice(seeds.guesses(sample, used, self.roots), GUESSES * bool(used.any())):
            if network.terms <= (self.max_terms or MOST_GROWN):
                fit = self.fit(network.loosened(sample.scale, used), sample, 100)
                if fit.misfit < self.best.misfit + 10:
                    self.keep(snapped(fit, self.fitter))
            if self.best.exact or self.work > budget:
                break

    def choose_loss(self) -> None:
        """Move to the other loss if the best network suits it better."""
        for sample in self.samples:
            if sample is not self.best.sample and not self.best.exact:
                self.keep(self.fit(self.best.network, sample))
        if strays := [fit for fit in self.fits if fit.sample is not self.best.sample]:
            self.fits = [fit for fit in self.fits if fit.sample is self.best.sample]
            for fit in strays[:12]:
                if fit.network is not self.best.network and not self.best.exact:
                    self.keep(self.fit(fit.network, self.best.sample))

    def fit(self, network: Network, sample: Sample, steps: int = 30) -> Fit:
        if time.monotonic() > self.deadline:
            raise OutOfTime
        return self.fitter(network, sample, steps)

    def keep(self, fit: Fit) -> None:
        if self.fits and (fit.network.terms > (self.max_terms or inf) or fit.description == inf):
            return
        peers = [
            other for other in self.fits
            if other.network.shape == fit.network.shape and other.sample is fit.sample
        ]  # fmt: skip
        if len(peers) >= 3 and fit.description >= peers[-1].score:
            return
        if self.fits and fit.score == inf:
            return
        twins = [other for other in peers if _same(fit, other)]
        if all(fit.score < twin.score for twin in twins):
            gone = twins or peers[2:]
            self.fits = [other for other in self.fits if other not in gone] + [fit]
            self.fits.sort(key=lambda fit: fit.score)


def _same(one: Fit, other: Fit) -> bool:
    return one.network.shape == other.network.shape and abs(one.misfit - other.misfit) < 0.02


def _root(product: Network) -> Network:
    theta = product.theta.copy()
    theta[0, 1:] *= 2
    return replace(product, theta=theta, power=2)


def search(
    sample: Sample, losses: tuple[str, ...], max_terms: int | None, deadline: float, seed: int
) -> tuple[list[Fit], bool]:
    """The best fits to all the rows, best first, and whether time ran out.

    The search proper takes about a thousand rows. Each later stage takes 20 times as many.
    """
    rows, size = len(sample), max(1000, 6 * sample.X.shape[1])
    order = np.random.default_rng(seed).permutation(rows)
    networks: list[Network] = []
    timed_out = False
    while True:
        last = rows <= 2 * size or (timed_out and bool(networks))
        stage = Search(sample if last else sample.take(order[:size]), losses, max_terms, deadline)
        try:
            if networks:
                stage.resume(networks)
            else:
                stage.start()
            if len(stage.samples[0]) <= 50_000:
                stage.grow(0.5 if networks else 2.5, thorough=not networks)
            elif last and len(worst := _outliers(stage.best)):
                # A term that shows on only a few rows may have been in no sample.
                chosen = sample.take(np.union1d(worst, order[:800]))
                found, timed_out = search(chosen, losses, max_terms, deadline, seed)
                stage.resume([fit.network for fit in front(found)[::-1]])
        except OutOfTime:
            timed_out = True
        if last:
            return stage.fits, timed_out
        networks, size = [fit.network for fit in front(stage.fits)[::-1]], 20 * size
        losses = tuple(sorted(losses, key=lambda loss: loss != stage.best.sample.loss))


def _outliers(fit: Fit) -> Integers:
    """Up to 200 rows whose errors are far beyond the others'."""
    errors = np.abs(fit.network.linearised(fit.sample, slopes=False)[1][RESIDUAL])
    worst = np.argpartition(errors, -200)[-200:]
    return worst[(errors[worst] > 8 * np.sqrt(fit.variance)) & (not fit.exact)]


def front(fits: list[Fit]) -> list[Fit]:
    """The best fit and, from small to large before it, each that beats all with fewer terms."""
    kept: list[Fit] = []
    for fit in fits:
        if not kept or size(fit.network) < size(kept[-1].network):
            kept.append(fit)
    return kept[::-1]


def size(network: Network) -> int:
    """The terms and factors in a network's formula."""
    return network.terms + int(np.count_nonzero(network.exponents))
