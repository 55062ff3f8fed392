"""Fix free numbers at simple values, surest first, as far as the data allows.

An exponent may become a simple fraction, a coefficient zero, and a ratio of coefficients a simple
fraction. Each choice narrows the other estimates, as in any normal distribution, so several sure
choices can be made between two fits.
"""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import stdtrit

from rosenblatt.arrays import Booleans, Floats
from rosenblatt.formulas.search import simplicity
from rosenblatt.formulas.search.fitting import FittedNetwork, Fitter
from rosenblatt.formulas.search.network import Network
from rosenblatt.formulas.search.simplicity import EXPONENT_COSTS, EXPONENTS, RATIO_COSTS, RATIOS
from rosenblatt.formulas.search.snap import choose

LEVEL = 0.001  # A value that a two-sided test rejects at this level is never taken.
_PATIENCE = 4  # Single numbers refused in a row. The surest go first, so the rest would fail too.
# Relative standard errors.
PRECISE_IN_ONE_COLUMN, PRECISE_IN_SEVERAL = 0.001, 0.05
_ZERO = EXPONENTS.tolist().index(0)

Place: TypeAlias = tuple[int, ...]
"""A row and a column of `theta`."""


class _Options(NamedTuple):
    """For each free parameter: its simple values, their costs, and the cost of staying free."""

    values: Floats
    costs: Floats
    free_costs: Floats


def snapped(fit: FittedNetwork, fitter: Fitter) -> FittedNetwork:
    """The best fit on the way, as numbers are fixed. Where several fail together, try fewer."""
    refused: set[Place] = set()
    best, at_once, failures = fit, fit.network.parameters + 1, 0
    while fit.description < np.inf and failures < _PATIENCE:
        network, places = _with_more_fixed(fit, refused, at_once)
        if not places:
            break
        trial = fitter(network, fit.sample)
        if _is_accepted(trial, fit, places):
            if trial.network.terms != fit.network.terms:  # The rows of `theta` have moved.
                refused.clear()
            fit, at_once, failures = trial, 2 * at_once, 0
            if fit.description < best.description:
                best = fit
        elif len(places) > 1:
            at_once = max(len(places) // 3, 1)
        else:
            refused.add(places[0])
            failures += 1
    return best


def _is_accepted(trial: FittedNetwork, fit: FittedNetwork, places: list[Place]) -> bool:
    allowed_rise = len(places) * standard_errors_allowed(fit.spare) ** 2 * fit.variance
    if not (trial.exact or trial.error <= fit.error + allowed_rise):
        return False
    # A simple ratio may pay only once the others have followed.
    coefficients = sum(column == 0 for _, column in places)
    return trial.description < fit.description + simplicity.MIXED_RATIOS * coefficients


@lru_cache
def standard_errors_allowed(spare: int) -> float:
    """How many standard errors a number may move when it is fixed."""
    return float(stdtrit(spare, 1 - LEVEL / 2))


def _with_more_fixed(
    fit: FittedNetwork, refused: set[Place], most: int
) -> tuple[Network, list[Place]]:
    """The network with up to `most` more numbers fixed, and their places."""
    network = fit.network
    places = list(map(tuple, network.wiring.free.tolist()))
    estimate, covariance = network.theta[network.free], fit.covariance()
    options = _options(fit, covariance)
    options.costs[[place in refused for place in places]] = np.inf
    order = np.empty(min(most, len(places)), np.intp)
    count = choose(estimate, covariance, *options, standard_errors_allowed(fit.spare), order)
    theta, free = network.theta.copy(), network.free.copy()
    theta[network.free] = estimate
    chosen = [places[p] for p in order[:count]]
    for place in chosen:
        free[place] = False
    return replace(network, theta=theta, free=free).tidied(), chosen


def _options(fit: FittedNetwork, covariance: Floats) -> _Options:
    network = fit.network
    row, column = network.wiring.free.T
    is_exponent = column > 0
    values = EXPONENTS[None].repeat(len(row), axis=0)
    costs = EXPONENT_COSTS[None].repeat(len(row), axis=0)

    # A shared exponent is simple as it stands outside the root.
    is_shared = is_exponent & (row == 0)
    values[is_shared] *= network.power
    # A zero that removes a column from the formula also saves the cost of naming that column.
    uses = (network.exponents != 0).sum(axis=0) + network.free[:, 1:].sum(axis=0)
    is_only_shared = uses <= network.terms_above + 1
    costs[is_shared & is_only_shared[column - 1], _ZERO] -= np.log(len(uses))

    # A coefficient may become zero, which saves the cost of its term and some of its exponents'.
    costs[~is_exponent] = np.inf
    coefficients = np.flatnonzero(~is_exponent & (row > 0))
    of_exponents = simplicity.exponent_cost(network.theta[row[coefficients], 1:]).sum(axis=1)
    values[coefficients, 0] = 0
    costs[coefficients, 0] = -simplicity.TERM - np.minimum(of_exponents, simplicity.UNLISTED) / 2

    # Or it may become a simple multiple of its anchor.
    coefficients = coefficients[_has_fixed_exponents(network)[row[coefficients]]]
    coefficients = coefficients[_may_be_simple(fit, covariance)[coefficients]]
    terms = row[coefficients]
    at_ratio_1 = network.theta[terms, 0] / simplicity.ratios(network, fit.sample.summary)[terms]
    values[coefficients, 1 : len(RATIOS) + 1] = at_ratio_1[:, None] * RATIOS
    costs[coefficients, 1 : len(RATIOS) + 1] = RATIO_COSTS

    free_costs = np.where(is_exponent, simplicity.FREE_EXPONENT, simplicity.FREE_RATIO)
    return _Options(values, costs, free_costs + np.log(fit.prior_ranges))


def _may_be_simple(fit: FittedNetwork, covariance: Floats) -> Booleans:
    """The 4 in conc + 4 has a unit, so it is simple only by chance unless it is very precise.

    With several columns such a ratio is more often a law's, as in γ − 1.
    """
    network = fit.network
    degrees = network.theta[:, 1:].sum(axis=1)
    has_unit = np.zeros(len(degrees), bool)
    for side in network.sides:
        has_unit[side] = degrees[side] != degrees[network.anchor(side)]
    precision = np.sqrt(np.abs(covariance.diagonal())) / np.abs(network.theta[network.free])
    needed = PRECISE_IN_ONE_COLUMN if network.used.sum() == 1 else PRECISE_IN_SEVERAL
    return np.asarray(~has_unit[network.wiring.free[:, 0]] | (precision < needed) | fit.exact)


def _has_fixed_exponents(network: Network) -> Booleans:
    """Whether neither a term nor its anchor has a free exponent, which would move their ratio."""
    is_fixed = np.asarray(~network.free[:, 1:].any(axis=1))
    for side in network.sides:
        is_fixed[side] &= is_fixed[network.anchor(side)]
    return is_fixed
