"""What a formula costs to write down, in nats. A cost is minus the log of a prior belief."""

from math import lgamma, log

import numpy as np

from rosenblatt.formula.search.network import Network
from rosenblatt.formula.search.sample import Scale
from rosenblatt.rules.rows import Floats

TERM = 2.0
COLUMN = 0.8
ROOT = 1.5
ODD_SIGN = 4.0  # A sign that the exponent does not give, as in |x| or sign(x)·x².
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
    return np.where(np.abs(values[place] - numbers) < 1e-9, costs[place], 8.0)


def ratios(network: Network, scale: Scale) -> Floats:
    """Each coefficient's size beside its sum's anchor, in the user's units."""
    theta = network.theta
    sizes = np.log(np.abs(theta[:, 0]) + 1e-300) - theta[:, 1:] @ scale.centre
    for side in network.sides:
        sizes[side] -= sizes[side][network.free[side, 0].argmin()]
    return np.exp(np.clip(sizes, -700, 700))


def cost(network: Network, scale: Scale) -> float:
    """Of the columns, units, fixed numbers and signs, and of leaving the other numbers free."""
    used = network.used
    columns, chosen = len(used), int(used.sum())
    total = (
        lgamma(columns + 1) - lgamma(chosen + 1) - lgamma(columns - chosen + 1) + COLUMN * chosen
    )
    total += (TERM + log(1 + chosen)) * (network.terms - 1) + ROOT * (network.power - 1)
    if not chosen:
        return total

    # A column's exponents are written in the cheapest way: each in full, or as a power shared by
    # the sum and what is left. The shared power stands outside the root.
    free, theta = network.free[:, 1:][:, used], network.theta[:, 1:][:, used]
    loose = free[1:].any(0)
    shares, within = [], []
    for side in network.sides:
        own = theta[side]
        share = np.vstack([np.zeros(chosen), own[:3]])
        shares.append(share)
        within.append((exponent_cost(own - share[:, None]) * ~free[side]).sum(1))
    outside, inside = (theta[0] + shares[0])[:, None], within[0][:, None]
    if len(shares) > 1:
        outside, inside = outside - shares[1], inside + within[1]
    options = inside + exponent_cost(outside / network.power) * ~free[0]
    total += np.where(loose, options[0, 0], options.min((0, 1))).sum()
    total += (FREE_EXPONENT + 0.5 * np.abs(theta[free])).sum()

    fixed = ~network.free[:, 0]
    loose_ratios, simple = (~fixed).sum() - 1, fixed.sum() - len(network.sides)
    total += _looked_up(ratios(network, scale)[fixed], RATIOS, RATIO_COSTS).sum()
    total += FREE_RATIO * loose_ratios - RATIO_COSTS.min() * len(network.sides)
    # A term is seldom far smaller than the others in its sum.
    total += 0.4 * -np.log(np.abs(network.theta[1:, 0][~fixed[1:]]).clip(1e-3, 1)).sum()
    # A law's ratios tend to be all simple, and an empirical fit's all measured.
    total += MIXED_RATIOS * min(simple, 2 * loose_ratios)
    if network.terms > 2:  # On a narrow range any three powers fit alike; 0, 1, 2 read best.
        total += (network.exponents < 0).any(0).sum() * (network.above == network.terms)
    if scale.mixed.any():
        whole = network.exponents[:, scale.mixed]
        odd = network.odd.copy()
        odd[network.sides[0]] ^= network.shared_signs & (network.power == 2)
        total += ODD_SIGN * (np.abs(whole % 2 - odd[:, scale.mixed]) > 1e-9).sum()
        total += TERM * (whole[: network.above + 1] < 0).any(0).sum()  # A pole at zero.
    return float(total)
