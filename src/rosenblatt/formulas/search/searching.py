"""Grow networks from the seeds, the most promising first."""

import time
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from math import comb, inf

import numpy as np

from rosenblatt.formulas.search import ratios, seeds, work
from rosenblatt.formulas.search.fitting import STEPS, FittedNetwork, Fitter
from rosenblatt.formulas.search.growth import Grower
from rosenblatt.formulas.search.network import Network
from rosenblatt.formulas.search.ranking import Ranking, are_twins
from rosenblatt.formulas.search.readout import Inputs, read_out
from rosenblatt.formulas.search.sample import Sample
from rosenblatt.formulas.search.snapping import snapped
from rosenblatt.inference.verdicts.verdict import Verdict, judge_formula

# When to stop.
_MOST_GROWN = 8  # Terms, unless `max_terms` says otherwise.
_PATIENCE = 8  # Networks grown in a row without progress.
_PROGRESS = 1.0  # Nats.

# Short tables.
_ROWS_FOR_EXPONENTS = 30  # On fewer, fitted exponents may be far off, so simple ones are tried too.
_ROWS_FOR_GAINS = 100  # On fewer, no single term of the law need show a clear gain.

# Growing.
_CLEAR_GAIN = 12.0  # Nats: twice the least that is tried.
_SMALL = 2  # Terms. Such a network is quick to fit, and gets three new terms a side, not two.
_MOST_UNDER_ROOT = 6  # Terms in a network's square: a sum of three, or a ratio of two and two.
_MOSTLY_ONE_SIGN = 0.6  # The mean of y's sign, where noise has turned one value in five.
# A shape that has been grown before waits for so many places in the ranking, or so many terms.
_PLACES_TO_WAIT, _TERMS_TO_WAIT = 3, 2
_MOST_REFITTED = 12  # Runners-up, when the search moves to the other loss.

# Setting all exponents free.
_LOOSE_STEPS = 100  # Such a descent starts further from its end.
_MOST_LOOSE, _MOST_LOOSE_ON_MORE_ROWS = 80, 60  # Parameters. The time grows with their square.
_SAME_MINIMUM = 0.3  # Nats of misfit, between two descents that ended in one place.

# Whole polynomials, and guesses.
_SHARE_FOR_POLYNOMIALS, _SHARE_FOR_GUESSES = 1 / 3, 0.2  # Of the budget.
_GUESSES = 24
# Snapping takes long and never lowers the misfit, so a fit must be within these nats of the best's.
_NEAR_FOR_POLYNOMIAL, _NEAR_FOR_GUESS = 3, 10
_LONG = 30  # Terms. The steps of a longer polynomial are costly, and it is only of use if exact.
_POLYNOMIAL_STEPS, _LONG_POLYNOMIAL_STEPS = 40, 6
_MOST_INEXACT = 14  # Terms. A longer polynomial is kept only if it is exact, or of degree 1.
# An exact fit of more terms may hide a common factor. A shorter one is looked for, briefly.
_SURELY_SHORTEST, _MOST_IN_SHORTER, _BUDGET_FOR_SHORTER = 3, 12, 0.1


class OutOfTime(Exception):
    """The deadline has passed."""


class Search:
    """A search on one set of rows. It moves to whichever of the losses suits the best fit."""

    def __init__(
        self, sample: Sample, losses: tuple[str, ...], max_terms: int | None, deadline: float
    ) -> None:
        self.samples = [sample.under(loss) for loss in losses]
        self.most_grown, self.deadline = max_terms or _MOST_GROWN, deadline
        self.fitter, self.grower, self.ranking = Fitter(), Grower(), Ranking(max_terms)
        self.grown: list[FittedNetwork] = []
        # A square root cannot change sign, unless a factor outside it does.
        has_both_signs = sample.y.min() < 0 < sample.y.max()
        self.with_roots = not has_both_signs or abs(np.sign(sample.y).mean()) > _MOSTLY_ONE_SIGN

    @property
    def best(self) -> FittedNetwork:
        return self.ranking.fits[0]

    @property
    def work(self) -> float:
        return self.fitter.work + self.grower.work

    def start(self) -> None:
        """Begin with the constant and with single products."""
        for sample in self.samples:
            self.ranking.offer(self.fitter(seeds.constant(sample), sample))
        first = self.samples[0]
        simple = seeds.simple_products(first) if len(first) < _ROWS_FOR_EXPONENTS else ()
        for network in chain(simple, seeds.products(first)):
            for sample in reversed(self.samples):  # A fit to logs is nearest to the relative loss.
                if not self.best.exact:
                    self._offer_snapped(self._fit(network, sample))

    def resume(self, found: list[FittedNetwork]) -> None:
        """Begin with the fits to fewer rows, and put the best one's snapped values to the test."""
        for fit in found:
            samples = self.samples if fit is found[0] else self.samples[:1]
            for sample in samples:
                self.ranking.offer(self.fitter(fit.network, sample))
            if self.best.exact:
                return
        loose = self.best.network.loosened(self.best.sample.summary)
        if loose.parameters < _MOST_LOOSE_ON_MORE_ROWS:
            self._offer_snapped(self._fit(loose, self.best.sample))

    def grow(self, budget: float, thorough: bool) -> None:
        """Go on until a fit is exact, growth stops paying, or the budget of work is spent.

        A `thorough` search also tries whole polynomials and random guesses.
        """
        end, idle, polynomials_are_due = self.work + budget, 0, thorough
        while not self.best.exact and idle < _PATIENCE and self.work < end:
            parent = self._next_parent()
            if parent is None:
                break
            score_before = self.best.score
            explains_nothing = not self.best.network.used.any()
            gains_may_hide = explains_nothing or len(parent.sample) < _ROWS_FOR_GAINS
            has_clear_gain = self._try_children(parent)
            if polynomials_are_due and (has_clear_gain or gains_may_hide) and not self.best.exact:
                self._try_polynomials(until=self.work + _SHARE_FOR_POLYNOMIALS * end)
                polynomials_are_due = False
            self._choose_loss()
            idle = 0 if self.best.score < score_before - _PROGRESS else idle + 1
        if not thorough:
            return
        if not self.best.exact and self._leaves_a_pattern():
            if polynomials_are_due:
                self._try_polynomials(until=end)
            self._try_guesses(until=(1 + _SHARE_FOR_GUESSES) * end)
        if self.best.exact:
            self._try_shorter_law()

    def _next_parent(self) -> FittedNetwork | None:
        """By turns, the smallest and the best fit not yet grown. A shape grown before must wait."""
        times_grown = Counter(fit.network.shape for fit in self.grown)
        is_turn_of_best = len(self.grown) % 2 == 1
        waits = {}
        for place, fit in enumerate(self.ranking.fits):
            terms, times = fit.network.terms, times_grown[fit.network.shape]
            if terms > self.most_grown or any(are_twins(fit, other) for other in self.grown):
                continue
            if is_turn_of_best:
                waits[fit] = place + _PLACES_TO_WAIT * times
            else:
                waits[fit] = terms + _TERMS_TO_WAIT * times
        return min(waits, key=waits.__getitem__, default=None)

    def _try_children(self, parent: FittedNetwork) -> bool:
        """Try the larger networks that promise most. True if one clearly does."""
        self.grown.append(parent)
        sample, network = parent.sample, parent.network
        forms = [parent]
        if self._may_go_under_root(network):
            forms.append(self._fit(network.under_a_root(), sample))
        has_clear_gain = False
        for form in forms:
            if form.misfit == inf:
                continue
            children = [form] if form.network.terms > network.terms else []
            for proposal in self.grower.proposals(form, 3 if network.terms <= _SMALL else 2):
                if proposal.network.terms <= self.most_grown:
                    children.append(self._fit(proposal.network, sample))
                    has_clear_gain |= proposal.gain > _CLEAR_GAIN
            self._snap_and_loosen(children)
            if self.best.exact:
                break
        return has_clear_gain

    def _may_go_under_root(self, network: Network) -> bool:
        power, above, below = network.shape
        terms_in_square = comb(above + 1, 2) + comb(below + 1, 2)
        if power == 2 or terms_in_square > _MOST_UNDER_ROOT or not network.used.any():
            return False
        return bool(self.with_roots or network.shared_signs.any())

    def _snap_and_loosen(self, children: list[FittedNetwork]) -> None:
        """Snap each child as it is, and again after all its exponents have been set free."""
        minima: list[float] = []
        for child in sorted(children, key=lambda child: child.misfit):
            if child.misfit == inf or self.best.exact:
                break
            self._offer_snapped(child)
            loose = child.network.loosened(child.sample.summary)
            if loose.parameters < min(len(child.sample) - 1, _MOST_LOOSE) and not self.best.exact:
                fit = self._fit(loose, child.sample, _LOOSE_STEPS)
                if not any(abs(fit.misfit - misfit) < _SAME_MINIMUM for misfit in minima):
                    minima.append(fit.misfit)
                    self._offer_snapped(fit)

    def _try_polynomials(self, until: float) -> None:
        for network in self._polynomials(most_terms=None):
            self._try_polynomial(network)
            if self.best.exact or self.work > until:
                break

    def _try_shorter_law(self) -> None:
        """The first exact fit may hide a common factor, or stray exponents."""
        found, until = self.best.network, self.work + _BUDGET_FOR_SHORTER
        has_free_exponents = found.terms > 1 and found.free[:, 1:].any()
        if found.terms > _SURELY_SHORTEST or has_free_exponents:
            for network in self._polynomials(min(found.terms, _MOST_IN_SHORTER)):
                self._try_polynomial(network)
                if self.work > until:
                    break

    def _polynomials(self, most_terms: int | None) -> Iterator[Network]:
        best = self.best
        return ratios.polynomials(best.sample, best.network.used, self.with_roots, most_terms)

    def _try_polynomial(self, network: Network) -> None:
        sample = self.best.sample
        self.fitter.work += work.of_solving_ratio(len(sample), network.terms)
        steps = _POLYNOMIAL_STEPS if network.terms < _LONG else _LONG_POLYNOMIAL_STEPS
        fit = self._fit(network, sample, steps)
        if fit.misfit < self.best.misfit + _NEAR_FOR_POLYNOMIAL:
            fit = snapped(fit, self.fitter)
            is_linear = (np.abs(fit.network.theta[1:, 1:]).sum(axis=1) <= 1).all()
            if fit.exact or is_linear or fit.network.terms <= _MOST_INEXACT:
                self.ranking.offer(fit)

    def _try_guesses(self, until: float) -> None:
        sample, used = self.best.sample, self.best.network.used
        if not used.any():
            return
        for network in islice(ratios.guesses(sample, used, self.with_roots), _GUESSES):
            if network.terms <= self.most_grown:
                fit = self._fit(network.loosened(sample.summary, used), sample, _LOOSE_STEPS)
                if fit.misfit < self.best.misfit + _NEAR_FOR_GUESS:
                    self._offer_snapped(fit)
            if self.best.exact or self.work > until:
                break

    def _leaves_a_pattern(self) -> bool:
        sample = self.best.sample
        places = np.arange(sample.width)
        formula, _ = read_out(self.best, Inputs(tuple(map(str, places)), places, 0.0 * places))
        fitted = formula.evaluate(sample.X)
        if not np.isfinite(fitted).all():
            return True
        reason = judge_formula(
            formula, sample.X, sample.y, fitted, weight=sample.weight, family=sample.family
        )
        return reason.verdict is Verdict.APPROXIMATE

    def _choose_loss(self) -> None:
        """Move to the other loss if the best network suits it better, and refit the runners-up."""
        for sample in self.samples:
            if sample is not self.best.sample and not self.best.exact:
                self.ranking.offer(self._fit(self.best.network, sample))
        for fit in self.ranking.drop_other_losses()[:_MOST_REFITTED]:
            if not self.best.exact:
                self.ranking.offer(self._fit(fit.network, self.best.sample))

    def _fit(self, network: Network, sample: Sample, steps: int = STEPS) -> FittedNetwork:
        if time.monotonic() > self.deadline:
            raise OutOfTime
        return self.fitter(network, sample, steps)

    def _offer_snapped(self, fit: FittedNetwork) -> None:
        self.ranking.offer(snapped(fit, self.fitter))
