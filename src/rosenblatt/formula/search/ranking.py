"""The best fits found so far: up to three of each shape, under each loss."""

from math import inf

from rosenblatt.formula.search.fitting import Fit

PER_SHAPE = 3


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
