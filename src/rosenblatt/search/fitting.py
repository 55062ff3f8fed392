"""Fit a network to a sample, and weigh the evidence for it."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, isnan, log

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.rules.marquardt import descend
from rosenblatt.rules.product import BY_D, BY_N, D, N
from rosenblatt.search import simplicity
from rosenblatt.search.network import Network
from rosenblatt.search.sample import Sample

_STEEPEST = 20.0


@dataclass(frozen=True, eq=False)
class Fit:
    """A network at its least squared error, with the `gram` from `rules.marquardt.descend`."""

    network: Network
    sample: Sample
    gram: Floats

    @property
    def error(self) -> float:
        """The sum of squared residuals."""
        return float(self.gram[-1, -1]) if self.gram[-1, -1] < inf else inf

    @property
    def spare(self) -> int:
        """The rows beyond those that the free parameters use up."""
        return len(self.sample) - len(self.gram) + 1

    @cached_property
    def exact(self) -> bool:
        """Whether the errors are only rounding. Terms that cancel are allowed more of it."""
        variance, floor = self.error / max(self.spare, 1), self.sample.floor
        if floor < variance < 1e6 * floor:
            T, sums, _ = self.network.linearised(self.sample, slopes=False)
            for side, slope in zip(self.network.sides, sums[[BY_N, BY_D]], strict=False):
                floor += np.mean((3e-15 * slope * self._gross(T, side)) ** 2)
        return bool(self.spare > 0 and variance <= floor)

    @cached_property
    def variance(self) -> float:
        """Of the noise."""
        floor = self.sample.floor
        return floor if self.exact else max(self.error / max(self.spare, 1), floor)

    @cached_property
    def ranges(self) -> Floats:
        """How widely each free parameter was believed to range, before the data."""
        network = self.network
        of_coefficient = simplicity.RATIO_RANGE * np.abs(network.theta[network.free]) + 1e-150
        return np.where(network.wiring.free[:, 1], simplicity.EXPONENT_RANGE, of_coefficient)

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
        narrowed = self.gram[:-1, :-1] * (self.ranges[:, None] * (self.ranges / self.variance))
        narrowed.flat[:: len(narrowed) + 1] = narrowed.diagonal() * (1 + 1e-13) + 1
        occam = np.linalg.slogdet(narrowed)[1] / 2
        return self.misfit + float(occam) + simplicity.cost(self.network, self.sample.scale)

    @cached_property
    def score(self) -> float:
        """The description, and a charge for whatever would make its predictions unsafe."""
        total = self.description + self._hazard() if self.description < inf else inf
        return inf if isnan(total) else total

    def covariance(self) -> Floats:
        """Of the free parameters. One that the data does not determine gets a huge variance."""
        size = np.sqrt(self.gram.diagonal()[:-1]) + 1e-150
        scaled = self.gram[:-1, :-1] / size / size[:, None]
        scaled.flat[:: len(size) + 1] = 1 + 1e-14 * len(size)
        return np.linalg.inv(scaled) * (self.variance / size / size[:, None])

    def _gross(self, T: Floats, side: slice) -> Floats:
        """What a sum would be if none of its terms cancelled."""
        return np.abs(self.network.theta[side, 0]) @ np.abs(T[side]) + 1e-300

    def _hazard(self) -> float:
        """The charge for steep powers, cancelling terms, roots of negative numbers and poles."""
        network, sample = self.network, self.sample
        if np.abs(network.exponents).max() > _STEEPEST * network.power:
            return inf
        if network.terms == 1:
            return 0.0
        T, sums, _ = network.linearised(sample.probes, slopes=False)
        # Large terms that cancel are a sign that the sum imitates some other function.
        charge = 0.0
        for side, total in zip(network.sides, sums[[N, D]], strict=False):
            charge -= log(np.abs(total / self._gross(T, side)).mean() + 1e-300)
        if network.above == network.terms and network.power == 1:
            return charge
        if not sample.scale.two_sizes.any():  # On switches, a ratio or a root is a sum in disguise.
            return inf
        units, on_rows, _ = network.linearised(sample, slopes=False)
        if network.power == 2:
            if self._radicand(on_rows, sample).min() < -1e-13:
                return inf
            charge += (10 + len(sample) / 7) * (self._radicand(sums, sample.probes).min() < -1e-13)
        if network.above == network.terms:
            return charge
        nearness = np.abs(on_rows[D]) / self._gross(units, network.sides[1])
        below = np.append(sums[D], on_rows[D])
        if below.min() <= 0 <= below.max() or nearness.min() < 1e-3 * np.median(nearness):
            # A pole must halve the error, and the target must soar beside it.
            shown = nearness.min() > 1e-10 and (self.exact or self._soars(nearness.argsort()))
            charge += 10 + len(sample) * log(2) if shown else inf
        return charge

    def _radicand(self, sums: Floats, sample: Sample) -> Floats:
        signs = sample.columns[1][self.network.shared_signs]
        return sums[N] / sums[D] * np.where(signs < 0, -1, 1).prod(0)

    def _soars(self, nearest: Integers) -> bool:
        """Whether the target is far from its median on the rows nearest to the pole.

        The very nearest are skipped, since each free number could have put the pole on one of them.
        """
        distance = np.abs(self.sample.y - np.median(self.sample.y))
        beside = nearest[len(self.gram) - 1 :][: max(len(nearest) // 20, 4)]
        return bool(np.median(distance[beside]) > 2 * np.median(distance) > 0)


class Fitter:
    """Fits networks, and counts the work, so that a search's budget is the same on any machine."""

    def __init__(self) -> None:
        self.work = 0.0  # Roughly in seconds.

    def __call__(
        self, network: Network, sample: Sample, steps: int = 30, within: float = 0.01
    ) -> Fit:
        """Descend until a step would gain under `within` nats."""
        free, rows = len(network.wiring.free), len(sample)
        theta, gram, passes = descend(
            sample.data, network.theta, network.wiring, steps, 2 * within / rows,
            1e-6 * sample.floor * rows,
        )  # fmt: skip
        each = rows * (6 + 2 * network.terms + free + free * free / 16) + free**3 / 10
        self.work += 2e-4 + 1e-9 * passes * each
        return Fit(replace(network, theta=theta), sample, gram)
