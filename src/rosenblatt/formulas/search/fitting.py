"""Fit a network to a sample, and weigh the evidence for it."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, isnan, log

import numpy as np

from rosenblatt.arrays import ROOT_OF_TINY, Floats
from rosenblatt.formulas.search import safety, simplicity, work
from rosenblatt.formulas.search.network import Network
from rosenblatt.formulas.search.rule import BY_D, BY_N, descend
from rosenblatt.formulas.search.sample import Sample

STEPS = 30  # Enough for a descent that starts near its end, as most do.
_LEAST_GAIN = 0.01  # Nats. A step that gains less changes no choice between networks.
_TERM_ROUNDING = 3e-15  # Of each term's size: a dozen last digits, from its logs and its exp.
_MOST_CANCELLED = 1e6  # Terms that cancel may raise an exact fit's variance by so many times.
# Descent goes on to this share of an exact fit's error, so that the numbers have all their digits.
_WELL_BELOW_EXACT = 1e-6
_RIDGE = 1e-14  # On a diagonal of ones. It keeps a matrix of dependent slopes from being singular.


@dataclass(frozen=True, eq=False)
class FittedNetwork:
    """A network at its least squared error, with the `gram` from `rules.product.descend`.

    Three sums of nats, each adding to the last, say how good it is: `misfit`, `description` and
    `score`. The search wants the lowest score.
    """

    network: Network
    sample: Sample
    gram: Floats

    @property
    def error(self) -> float:
        """The sum of squared residuals, or infinity if some row has no value."""
        error = float(self.gram[-1, -1])
        return inf if isnan(error) else error

    @property
    def spare(self) -> int:
        """The degrees of freedom: the rows beyond those that the free parameters use up."""
        return len(self.sample) - self.network.parameters

    @cached_property
    def exact(self) -> bool:
        """Whether the errors are only rounding. Terms that cancel are allowed more of it."""
        if self.spare < 1:
            return False
        variance, allowed = self.error / self.spare, self.sample.rounding_variance
        if allowed < variance < _MOST_CANCELLED * allowed:
            products, sums, _ = self.network.linearised(self.sample, slopes=False)
            for side, slope in zip(self.network.sides, sums[[BY_N, BY_D]], strict=False):
                gross = safety.gross(self.network, products, side)
                allowed += np.mean((_TERM_ROUNDING * slope * gross) ** 2)
        return bool(variance <= allowed)

    @cached_property
    def variance(self) -> float:
        """Of the noise."""
        least = self.sample.rounding_variance
        return least if self.exact else max(self.error / max(self.spare, 1), least)

    @cached_property
    def prior_ranges(self) -> Floats:
        """How widely each free parameter was believed to range, before the data."""
        network = self.network
        is_exponent = network.wiring.free[:, 1] > 0
        of_coefficient = simplicity.RATIO_RANGE * np.abs(network.theta[network.free]) + ROOT_OF_TINY
        return np.where(is_exponent, simplicity.EXPONENT_RANGE, of_coefficient)

    @cached_property
    def misfit(self) -> float:
        """Minus the log-likelihood, with the noise at its likeliest size."""
        if self.spare < 1 or not np.isfinite(self.gram).all():
            return inf
        return (len(self.sample) * log(self.variance) + self.spare) / 2

    @cached_property
    def description(self) -> float:
        """The nats that describe the data through this network: minus the log of its evidence.

        By Laplace's method, a free parameter costs the log of how much the data narrows it.
        """
        if self.misfit == inf:
            return inf
        ranges = self.prior_ranges
        precision = self.gram[:-1, :-1] * (ranges[:, None] * (ranges / self.variance))
        # The prior's own precision is 1 in these units.
        np.fill_diagonal(precision, precision.diagonal() * (1 + 10 * _RIDGE) + 1)
        narrowing = float(np.linalg.slogdet(precision)[1]) / 2
        return self.misfit + narrowing + simplicity.cost(self.network, self.sample.summary)

    @cached_property
    def score(self) -> float:
        """The description, and a penalty for whatever would make its predictions unsafe."""
        if not self.description < inf:
            return inf
        score = self.description + safety.penalty(self.network, self.sample, self.exact)
        return inf if isnan(score) else score

    def covariance(self) -> Floats:
        """Of the free parameters. One that the data does not determine gets a huge variance."""
        sizes = np.sqrt(self.gram.diagonal()[:-1]) + ROOT_OF_TINY
        scaled = self.gram[:-1, :-1] / sizes / sizes[:, None]
        np.fill_diagonal(scaled, 1 + _RIDGE * len(sizes))
        return np.linalg.inv(scaled) * (self.variance / sizes / sizes[:, None])


class Fitter:
    """Fits networks, and counts the work, so that a search's budget is the same on any machine."""

    def __init__(self) -> None:
        self.work = 0.0

    def __call__(
        self, network: Network, sample: Sample, steps: int = STEPS, least_gain: float = _LEAST_GAIN
    ) -> FittedNetwork:
        """Descend until a step would gain under `least_gain` nats."""
        rows = len(sample)
        tolerance = 2 * least_gain / rows  # A nat is 2 / rows of the squared error.
        floor = _WELL_BELOW_EXACT * sample.rounding_variance * rows
        theta, gram, passes = descend(
            sample.padded_rows, network.theta, network.wiring, steps, tolerance, floor
        )
        self.work += work.of_descent(rows, network.terms, network.parameters, passes)
        return FittedNetwork(replace(network, theta=theta), sample, gram)
