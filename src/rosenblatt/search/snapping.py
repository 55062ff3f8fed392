"""Fix free numbers at simple values, surest first, as far as the data allows.

An exponent may become a simple fraction, a coefficient zero, and a ratio of coefficients a simple
fraction. Each choice narrows the other estimates, as in any normal distribution, so several sure
choices can be made between two fits.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.special import stdtrit

from rosenblatt.arrays import Floats, Integers
from rosenblatt.rules.snap import choose
from rosenblatt.search import simplicity
from rosenblatt.search.fitting import Fit, Fitter
from rosenblatt.search.network import Network
from rosenblatt.search.simplicity import EXPONENT_COSTS, EXPONENTS, RATIO_COSTS, RATIOS

LEVEL = 0.001  # A value that a two-sided test rejects at this level is never taken.


def snapped(fit: Fit, fitter: Fitter) -> Fit:
    """The best fit on the way, as numbers are fixed. Where several fail together, try fewer."""
    refused: set[tuple[int, ...]] = set()
    best, most, failures = fit, len(fit.gram), 0
    while fit.description < np.inf and failures < 4:
        network, places = _proposal(fit, refused, most)
        if not places:
            break
        trial = fitter(network, fit.sample)
        slack = len(places) * _limit(fit.spare) ** 2 * fit.variance
        allowed = trial.exact or trial.error <= fit.error + slack
        # A simple ratio may pay only once the others have followed.
        credit = simplicity.MIXED_RATIOS * sum(j == 0 for _, j in places)
        if allowed and trial.description < fit.description + credit:
            refused = refused if trial.network.terms == fit.network.terms else set()
            fit, most, failures = trial, 2 * most, 0
            best = fit if fit.description < best.description else best
        elif len(places) > 1:
            most = len(places) // 3 + (len(places) < 3)
        else:
            refused.add(places[0])
            failures += 1
    return best


@lru_cache
def _limit(spare: int) -> float:
    """How many standard errors a number may move when it is fixed."""
    return float(stdtrit(spare, 1 - LEVEL / 2))


def _proposal(
    fit: Fit, refused: set[tuple[int, ...]], most: int
) -> tuple[Network, list[tuple[int, ...]]]:
    """The network with up to `most` more numbers fixed, and their places."""
    network = fit.network
    places = list(map(tuple, network.wiring.free.tolist()))
    estimate = network.theta[network.free]
    values, costs, staying = _options(fit)
    costs[[place in refused for place in places]] = np.inf
    order = np.empty(min(most, len(places)), np.intp)
    count = choose(estimate, fit.covariance(), values, costs, staying, _limit(fit.spare), order)
    theta, free = network.theta.copy(), network.free.copy()
    theta[network.free] = estimate
    chosen = [places[p] for p in order[:count]]
    for place in chosen:
        free[place] = False
    return replace(network, theta=theta, free=free).tidied(), chosen


def _options(fit: Fit) -> tuple[Floats, Floats, Floats]:
    """For each free parameter: its simple values, their costs, and the cost of staying free."""
    network, scale = fit.network, fit.sample.scale
    k, j = network.wiring.free.T
    values, costs = EXPONENTS[None].repeat(len(k), 0), EXPONENT_COSTS[None].repeat(len(k), 0)
    shared = (k == 0) & (j > 0)
    values[shared] *= network.power
    # A zero that removes a column from the formula also saves the cost of naming that column.
    alone = (network.exponents != 0).sum(0) + network.free[:, 1:].sum(0) <= network.above + 1
    costs[shared & alone[j - 1], len(EXPONENTS) // 2] -= np.log(len(alone))

    # A coefficient may become zero, which saves the cost of its term.
    coefficients = np.flatnonzero((j == 0) & (k > 0))
    units = k[coefficients]
    costs[j == 0] = np.inf
    own = simplicity.exponent_cost(network.theta[units, 1:]).sum(1)
    values[coefficients, 0], costs[coefficients, 0] = 0, -simplicity.TERM - np.minimum(own, 8) / 2
    # Or it may become a simple multiple of its anchor, once both have fixed exponents.
    settled = _settled(network)[units]
    ratio = simplicity.ratios(network, scale)[units[settled]]
    simple = (network.theta[units[settled], 0] / ratio)[:, None] * RATIOS
    values[coefficients[settled], 1 : len(RATIOS) + 1] = simple
    costs[coefficients[settled], 1 : len(RATIOS) + 1] = RATIO_COSTS
    staying = np.where(j, simplicity.FREE_EXPONENT, simplicity.FREE_RATIO) + np.log(fit.ranges)
    return values, costs, staying


def _settled(network: Network) -> Integers:
    """Whether a unit and the anchor of its sum have no free exponent."""
    settled = np.asarray(~network.free[:, 1:].any(1))
    for side in network.sides:
        settled[side] &= settled[side][network.free[side, 0].argmin()]
    return settled
