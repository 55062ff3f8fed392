"""The best fits found so far: up to three of each shape, under each loss."""

from math import comb, exp, inf

from scipy.special import betainc

from rosenblatt.formulas.search.fitting import FittedNetwork
from rosenblatt.formulas.search.simplicity import exponent_cost

_PER_SHAPE = 3  # The best of a shape is often a dead end, and its neighbour the way on.
_SAME_MISFIT = 0.02  # Nats: twice the gain at which a descent stops.
# A formula clearly beats a constant if it leaves this share of the variance, at this level of an
# F-test. With the cost of its exponent, a line is then tested at the level of 1%.
_LITTLE_LEFT, _TEST_LEVEL = 0.1, 0.03


class Ranking:
    """`fits` are in order, best first. The first one offered is kept whatever its score."""

    def __init__(self, max_terms: int | None) -> None:
        self.max_terms = max_terms or inf
        self.fits: list[FittedNetwork] = []

    def offer(self, fit: FittedNetwork) -> None:
        if not self.fits:
            self.fits = [fit]
            return
        shape = fit.network.shape
        peers = [f for f in self.fits if f.sample is fit.sample and f.network.shape == shape]
        to_beat = peers[-1].score if len(peers) >= _PER_SHAPE else inf
        # The description is a lower bound on the score, and is quicker to find.
        if fit.network.terms > self.max_terms or fit.description >= to_beat or fit.score == inf:
            return
        twins = [other for other in peers if are_twins(fit, other)]
        if all(fit.score < twin.score for twin in twins):
            replaced = twins or peers[_PER_SHAPE - 1 :]
            self.fits = [other for other in self.fits if other not in replaced] + [fit]
            self.fits.sort(key=lambda fit: fit.score)

    def drop_other_losses(self) -> list[FittedNetwork]:
        """Remove and return the fits whose loss is not that of the best."""
        sample = self.fits[0].sample
        others = [fit for fit in self.fits if fit.sample is not sample]
        self.fits = [fit for fit in self.fits if fit.sample is sample]
        return others


def are_twins(one: FittedNetwork, other: FittedNetwork) -> bool:
    """Whether two fits are one function, perhaps written in two ways."""
    is_as_good = abs(one.misfit - other.misfit) < _SAME_MISFIT
    return is_as_good and one.network.shape == other.network.shape


def pareto_front(fits: list[FittedNetwork]) -> list[FittedNetwork]:
    """Of fits in order, the best, and then each that is smaller than all the better ones."""
    kept: list[FittedNetwork] = []
    for fit in fits:
        if not kept or fit.network.size < kept[-1].network.size:
            kept.append(fit)
    return kept


def winner_first(fits: list[FittedNetwork]) -> list[FittedNetwork]:
    """Of fits in order, a constant gives way to the best formula that clearly beats it.

    On a handful of rows, even a line that explains 99% of the spread may not pay its price.
    """
    if fits[0].network.used.any():
        return fits
    winner = next((fit for fit in fits[1:] if _clearly_beats(fit, fits[0])), fits[0])
    return [winner, *(fit for fit in fits if fit is not winner)]


def _clearly_beats(fit: FittedNetwork, constant: FittedNetwork) -> bool:
    """Its columns and fixed exponents were picked from many, so each makes the test stricter."""
    network = fit.network
    numbers = max(network.size - 1, network.parameters, 2)
    spare = len(fit.sample) - numbers
    if spare < 2 or not fit.error < _LITTLE_LEFT * constant.error:
        return False
    p_value = betainc(spare / 2, (numbers - 1) / 2, max(fit.error / constant.error, 0))  # F-test.
    ways_to_pick_columns = comb(len(network.used), int(network.used.sum()))
    belief_in_exponents = exp(-exponent_cost(network.exponents).sum())
    return bool(p_value * ways_to_pick_columns < _TEST_LEVEL * belief_in_exponents)
