"""The best fits found so far: up to three of each shape, under each loss."""

from math import comb, exp, inf

from scipy.special import betainc

from rosenblatt.search.fitting import Fit
from rosenblatt.search.simplicity import exponent_cost

PER_SHAPE = 3
CHANCE = 0.03  # With the cost of its exponent, a line is then tested at the level of 1%.


class Ranking:
    """`fits` are in order, best first. The first one offered is kept whatever its score."""

    def __init__(self, max_terms: int | None) -> None:
        self.max_terms = max_terms or inf
        self.fits: list[Fit] = []

    def offer(self, fit: Fit) -> None:
        if not self.fits:
            self.fits = [fit]
            return
        shape = fit.network.shape
        peers = [f for f in self.fits if f.sample is fit.sample and f.network.shape == shape]
        bar = peers[-1].score if len(peers) >= PER_SHAPE else inf
        # The description is a lower bound on the score, and is quicker to find.
        if fit.network.terms > self.max_terms or fit.description >= bar or fit.score == inf:
            return
        twins = [other for other in peers if same(fit, other)]
        if all(fit.score < twin.score for twin in twins):
            gone = twins or peers[PER_SHAPE - 1 :]
            self.fits = [other for other in self.fits if other not in gone] + [fit]
            self.fits.sort(key=lambda fit: fit.score)

    def drop_other_losses(self) -> list[Fit]:
        """Remove and return the fits whose loss is not that of the best."""
        sample = self.fits[0].sample
        others = [fit for fit in self.fits if fit.sample is not sample]
        self.fits = [fit for fit in self.fits if fit.sample is sample]
        return others


def same(one: Fit, other: Fit) -> bool:
    """Whether two fits are one function, perhaps written in two ways."""
    return abs(one.misfit - other.misfit) < 0.02 and one.network.shape == other.network.shape


def front(fits: list[Fit]) -> list[Fit]:
    """Of fits in order, the best, and then each that is smaller than all the better ones."""
    kept: list[Fit] = []
    for fit in fits:
        if not kept or fit.network.size < kept[-1].network.size:
            kept.append(fit)
    return kept


def winner_first(fits: list[Fit]) -> list[Fit]:
    """Of fits in order, a constant gives way to the best formula that clearly beats it.

    On a handful of rows, even a line that explains 99% of the spread may not pay its price.
    """
    if fits[0].network.used.any():
        return fits
    winner = next((fit for fit in fits[1:] if _clearly_beats(fit, fits[0])), fits[0])
    return [winner, *(fit for fit in fits if fit is not winner)]


def _clearly_beats(fit: Fit, constant: Fit) -> bool:
    """Whether it explains 90% of the variance, and passes an F-test.

    Its columns and fixed exponents were picked from many, so each makes the test stricter.
    """
    rows, network = len(fit.sample), fit.network
    numbers = max(network.size - 1, rows - fit.spare, 2)
    if rows - numbers < 2 or not 10 * fit.error < constant.error:
        return False
    chance = betainc((rows - numbers) / 2, (numbers - 1) / 2, fit.error / constant.error)
    columns = comb(len(network.used), int(network.used.sum()))
    return bool(chance * columns < CHANCE * exp(-exponent_cost(network.exponents).sum()))
