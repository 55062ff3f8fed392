"""What a formula costs to write down, in nats. A cost is minus the log of a prior belief."""

from math import comb, log

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.search.network import Network
from rosenblatt.search.sample import Scale

TERM = 2.0
COLUMN = 0.8
ROOT = 1.5
ODD_SIGN = 4.0  # A sign that the exponent does not give, as in |x| or sign(x)·x².
UNLISTED = 8.0  # A fixed number that is in neither table below.
FREE_EXPONENT, FREE_RATIO, MIXED_RATIOS = 3.0, 1.5, 2.5
# How widely free numbers are believed to range: an exponent, and the log of a coefficient.
EXPONENT_RANGE, RATIO_RANGE = 1.5, 2.0


def _table(costs: dict[float, tuple[float, ...]]) -> tuple[Floats, Floats]:
    pairs = sorted((value, cost) for cost, values in costs.items() for value in values)
    return np.array(pairs).T[0].copy(), np.array(pairs).T[1].copy()


def _both_signs(costs: dict[float, tuple[float, ...]]) -> dict[float, tuple[float, ...]]:
    return {cost: (*values, *(-value for value in values)) for cost, values in costs.items()}


def _both_ways(costs: dict[float, tuple[float, ...]]) -> dict[float, tuple[float, ...]]:
    return {
        cost: tuple({*values, *(1 / value for value in values)}) for cost, values in costs.items()
    }


EXPONENTS, EXPONENT_COSTS = _table(
    {0.0: (0.0,)}
    | _both_signs({
        1.2: (1,),
        2.0: (2,),
        3.0: (1 / 2, 3),
        3.5: (3 / 2, 4),
        4.5: (1 / 3, 2 / 3, 1 / 4, 3 / 4, 5 / 2, 5, 6),
        5.5: (4 / 3, 5 / 3, 7 / 2, 7, 8, 10, 12),
    })
)  # fmt: skip
RATIOS, RATIO_COSTS = _table(
    _both_ways({1.0: (1,), 2.7: (2,), 3.5: (3,), 4.5: (4, 3 / 2), 5.5: (5, 6, 8, 10, 4 / 3, 5 / 2)})
)


def exponent_cost(exponents: Floats) -> Floats:
    """The cost of each exponent as a fixed number."""
    return _looked_up(exponents, EXPONENTS, EXPONENT_COSTS)


def _looked_up(numbers: Floats, values: Floats, costs: Floats) -> Floats:
    place = np.minimum(values.searchsorted(numbers - 1e-9), len(values) - 1)
    return np.where(np.abs(values[place] - numbers) < 1e-9, costs[place], UNLISTED)


def ratios(network: Network, scale: Scale) -> Floats:
    """Each coefficient's size beside its sum's anchor, in the user's units."""
    theta = network.theta
    sizes = np.log(np.abs(theta[:, 0]) + 1e-300) - theta[:, 1:] @ scale.centre
    for side in network.sides:
        sizes[side] -= sizes[side][network.free[side, 0].argmin()]
    return np.exp(sizes.clip(-700, 700))


def cost(network: Network, scale: Scale) -> float:
    """Of the columns, units, fixed numbers and signs, and of leaving the other numbers free."""
    chosen = int(np.count_nonzero(network.used))
    total = log(comb(len(network.used), chosen)) + COLUMN * chosen
    total += (TERM + log(1 + chosen)) * (network.terms - 1) + ROOT * (network.power - 1)
    if chosen:
        total += _of_exponents(network) + _of_ratios(network, scale) + _of_signs(network, scale)
    return total


def _of_exponents(network: Network) -> float:
    """A column's exponents are written in the cheapest way.

    That is each in full, or a power that a sum shares, outside the root, and then what is left.
    """
    free, theta = network.free[:, 1:][:, network.used], network.theta[:, 1:][:, network.used]
    shares, within = [], []
    for side in network.sides:
        shares.append(np.concatenate([np.zeros_like(theta[:1]), theta[side][:3]]))
        within.append((exponent_cost(theta[side] - shares[-1][:, None]) * ~free[side]).sum(1))
    outside, inside = (theta[0] + shares[0])[:, None], within[0][:, None]
    if len(shares) > 1:
        outside, inside = outside - shares[1], inside + within[1]
    options = inside + exponent_cost(outside / network.power) * ~free[0]
    total = np.where(free[1:].any(0), options[0, 0], options.min((0, 1))).sum()
    total += (FREE_EXPONENT + 0.5 * np.abs(theta[free])).sum()
    if network.above == network.terms > 2:
        # On a narrow range any three powers fit alike, and 0, 1, 2 read best.
        total += (network.exponents < 0).any(0).sum()
    return float(total)


def _of_ratios(network: Network, scale: Scale) -> float:
    fixed, anchors = ~network.free[:, 0], len(network.sides)
    count = int(np.count_nonzero(fixed))
    loose, simple = network.terms - count, count - anchors
    total = _looked_up(ratios(network, scale)[fixed], RATIOS, RATIO_COSTS).sum()
    total += FREE_RATIO * loose - RATIO_COSTS.min() * anchors
    # A term is seldom far smaller than the others in its sum.
    total -= 0.4 * np.log(np.abs(network.theta[1:, 0][~fixed[1:]]).clip(1e-3, 1)).sum()
    # A law's ratios tend to be all simple, and an empirical fit's all measured.
    return float(total + MIXED_RATIOS * min(simple, 2 * loose))


def _of_signs(network: Network, scale: Scale) -> float:
    """For the columns that take both signs: |x| or sign(x), and a pole at zero."""
    if not scale.mixed.any():
        return 0.0
    whole, odd = network.exponents[:, scale.mixed], network.odd.copy()
    odd[network.sides[0]] ^= network.shared_signs & (network.power == 2)
    total = ODD_SIGN * (np.abs(whole % 2 - odd[:, scale.mixed]) > 1e-9).sum()
    return float(total + TERM * (whole[: network.above + 1] < 0).any(0).sum())
