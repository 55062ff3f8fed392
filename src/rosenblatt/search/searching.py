"""Grow networks from the seeds, the most promising first."""

import time
from collections import Counter
from itertools import chain, islice
from math import inf

import numpy as np

from rosenblatt.search import seeds
from rosenblatt.search.fitting import Fit, Fitter
from rosenblatt.search.growth import Grower
from rosenblatt.search.network import Network
from rosenblatt.search.ranking import Ranking, same
from rosenblatt.search.readout import read_out
from rosenblatt.search.sample import Sample
from rosenblatt.search.snapping import snapped
from rosenblatt.search.verdicts.judging import judge_formula
from rosenblatt.search.verdicts.verdict import Verdict

MOST_GROWN = 8  # Units, unless `max_terms` says otherwise.
MOST_INEXACT = 14  # A longer polynomial is kept only if it is exact, or of degree 1.
LEAST_GAIN = 6.0  # Nats. Less than any new unit costs.
CLEAR_GAIN = 12.0
GUESSES = 24
PATIENCE = 8  # Networks grown in a row to no avail.


class OutOfTime(Exception):
    """The deadline has passed."""


class Search:
    """A search on one set of rows. It moves to whichever of the losses suits the best fit."""

    def __init__(
        self, sample: Sample, losses: tuple[str, ...], max_terms: int | None, deadline: float
    ) -> None:
        self.samples = [sample.under(loss) for loss in losses]
        self.most_grown, self.deadline = max_terms or MOST_GROWN, deadline
        self.fitter, self.grower, self.ranking = Fitter(), Grower(), Ranking(max_terms)
        self.grown: list[Fit] = []
        # A square root cannot change sign, unless a factor outside it does.
        self.roots = abs(np.sign(sample.y).mean()) > 0.6 or not sample.y.min() < 0 < sample.y.max()

    @property
    def best(self) -> Fit:
        return self.ranking.fits[0]

    @property
    def work(self) -> float:
        return self.fitter.work + self.grower.work

    def start(self) -> None:
        """Begin with the constant and with single products."""
        for sample in self.samples:
            self.ranking.offer(self.fitter(seeds.constant(sample), sample))
        few = seeds.simple_products(self.samples[0]) if len(self.samples[0]) < 30 else ()
        for network in chain(few, seeds.products(self.samples[0])):
            for sample in self.samples[::-1]:
                if not self.best.exact:
                    self._snap(self._fit(network, sample))

    def resume(self, found: list[Fit]) -> None:
        """Begin with the fits to fewer rows, and put the best one's snapped values to the test."""
        for fit in found:
            for sample in self.samples if fit is found[0] else self.samples[:1]:
                self.ranking.offer(self.fitter(fit.network, sample))
            if self.best.exact:
                return
        loose = self.best.network.loosened(self.best.sample.scale)
        if len(loose.wiring.free) < 60:
            self._snap(self._fit(loose, self.best.sample))

    def grow(self, budget: float, thorough: bool) -> None:
        """Go on until a fit is exact, growth stops paying, or the budget of work is spent.

        A `thorough` search also tries whole polynomials and random guesses.
        """
        idle, budget, polynomials = 0, budget + self.work, thorough
        while not self.best.exact and idle < PATIENCE and self.work < budget:
            if (parent := self._next_parent()) is None:
                break
            before = self.best.score
            # With few rows, or nothing explained so far, no single unit need show a gain.
            weak = len(parent.sample) < 100 or not self.best.network.used.any()
            promising = self._expand(parent)
            if polynomials and (promising or weak) and not self.best.exact:
                self._try_polynomials(self.work + budget / 3)
                polynomials = False
            self._choose_loss()
            idle = 0 if self.best.score < before - 1 else idle + 1
        if thorough and not self.best.exact and self._leaves_a_pattern():
            if polynomials:
                self._try_polynomials(budget)
            self._try_guesses(budget * 1.2)
        network = self.best.network
        # The first exact fit may hide a common factor, or stray exponents.
        doubtful = network.terms > 3 or (network.terms > 1 and network.free[:, 1:].any())
        if thorough and self.best.exact and doubtful:
            self._try_polynomials(self.work + 0.1, most=min(network.terms, 12))

    def _leaves_a_pattern(self) -> bool:
        sample, columns = self.best.sample, np.arange(self.best.sample.X.shape[1])
        formula, _ = read_out(self.best, columns, tuple(map(str, columns)))
        fitted = formula.evaluate(sample.X)
        if not np.isfinite(fitted).all():
            return True
        reason = judge_formula(
            formula, sample.X, sample.y, fitted, weight=sample.weight,
            relative=sample.loss == "relative",
        )  # fmt: skip
        return reason.verdict is Verdict.APPROXIMATE

    def _next_parent(self) -> Fit | None:
        """By turns, the smallest and the best fit not yet grown. A shape grown before must wait."""
        tries = Counter(fit.network.shape for fit in self.grown)

        def wait(place: int, network: Network) -> tuple[int, int]:
            if len(self.grown) % 2:
                return place + 3 * tries[network.shape], place
            return network.terms + 2 * tries[network.shape], place

        fresh = {
            fit: wait(place, fit.network)
            for place, fit in enumerate(self.ranking.fits)
            if fit.network.terms <= self.most_grown and not any(same(fit, f) for f in self.grown)
        }
        return min(fresh, key=fresh.__getitem__, default=None)

    def _expand(self, parent: Fit) -> bool:
        """Try the larger networks that promise most. True if one clearly does."""
        self.grown.append(parent)
        sample, network = parent.sample, parent.network
        forms, roots = [parent], self.roots or network.shared_signs.any()
        squared_terms = sum(n * (n + 1) // 2 for n in network.shape[1:])
        if roots and network.power == 1 and squared_terms <= 6 and network.used.any():
            forms.append(self._fit(network.under_a_root(), sample))
        promising = False
        for form in forms:
            if form.misfit == inf:
                continue
            children = [form] if form.network.terms > network.terms else []
            for offer in self.grower.offers(form, 3 if network.terms < 3 else 2, LEAST_GAIN):
                if offer.network.terms <= self.most_grown:
                    children.append(self._fit(offer.network, sample))
                    promising |= offer.gain > CLEAR_GAIN
            self._settle(children)
            if self.best.exact:
                break
        return promising

    def _settle(self, children: list[Fit]) -> None:
        """Snap each child as it is, and again after all its exponents have been set free."""
        loose: list[Fit] = []
        for child in sorted(children, key=lambda child: child.misfit):
            if child.misfit == inf or self.best.exact:
                break
            self._snap(child)
            freed = child.network.loosened(child.sample.scale)
            if len(freed.wiring.free) < min(len(child.sample) - 1, 80) and not self.best.exact:
                fit = self._fit(freed, child.sample, 100)
                if not any(abs(fit.misfit - other.misfit) < 0.3 for other in loose):
                    loose.append(fit)
                    self._snap(fit)

    def _try_polynomials(self, budget: float, most: int | None = None) -> None:
        """Ratios of whole polynomials. With `most`, look for an exact one of no more terms."""
        sample = self.best.sample
        for network in seeds.polynomials(sample, self.best.network.used, self.roots, most):
            self.fitter.work += 1e-3 + 3e-9 * len(sample) * network.terms**2
            fit = self._fit(network, sample, 40 if network.terms < 30 else 6)
            if fit.misfit < self.best.misfit + 3:
                fit = snapped(fit, self.fitter)
                linear = (np.abs(fit.network.theta[1:, 1:]).sum(1) <= 1).all()
                if fit.exact or linear or fit.network.terms <= MOST_INEXACT:
                    self.ranking.offer(fit)
            if (self.best.exact and not most) or self.work > budget:
                break

    def _try_guesses(self, budget: float) -> None:
        sample, used = self.best.sample, self.best.network.used
        for network in islice(seeds.guesses(sample, used, self.roots), GUESSES * bool(used.any())):
            if network.terms <= self.most_grown:
                fit = self._fit(network.loosened(sample.scale, used), sample, 100)
                if fit.misfit < self.best.misfit + 10:
                    self._snap(fit)
            if self.best.exact or self.work > budget:
                break

    def _choose_loss(self) -> None:
        """Move to the other loss if the best network suits it better, and refit the runners-up."""
        for sample in self.samples:
            if sample is not self.best.sample and not self.best.exact:
                self.ranking.offer(self._fit(self.best.network, sample))
        for fit in self.ranking.drop_other_losses()[:12]:
            if not self.best.exact:
                self.ranking.offer(self._fit(fit.network, self.best.sample))

    def _fit(self, network: Network, sample: Sample, steps: int = 30) -> Fit:
        if time.monotonic() > self.deadline:
            raise OutOfTime
        return self.fitter(network, sample, steps)

    def _snap(self, fit: Fit) -> None:
        self.ranking.offer(snapped(fit, self.fitter))
