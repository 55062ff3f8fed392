"""What a formula costs to write down, in nats. A cost is minus the log of a prior belief.

One nat more makes a formula e times less likely. The figures are beliefs about what laws look like.
`benchmarks/laws.py` shows what a change in one does to the laws that are found under noise.
"""

from math import comb, log

import numpy as np

from rosenblatt.arrays import TINY, Booleans, Floats
from rosenblatt.formulas.search.network import Network
from rosenblatt.formulas.search.sample import Summary

TERM = 2.0  # Each after the first.
COLUMN = 0.8  # Beside the cost of saying which columns are used.
ROOT = 1.5
ODD_SIGN = 4.0  # A sign that the exponent does not give, as in |x| or sign(x)·x².
POLE_AT_ZERO = 2.0  # Dividing by a column that takes both signs.
UNLISTED = 8.0  # A fixed number that is in neither table below.
FREE_EXPONENT, FREE_RATIO = 3.0, 1.5  # Beside the cost of the digits that the data gives them.
STEEPNESS = 0.5  # For each unit of a free exponent's size.
# On a narrow range any three powers fit alike, and 0, 1, 2 read best.
NEGATIVE_POWER_IN_LONG_SUM = 1.0
# A term is seldom far smaller than the others in its sum. This is the cost for each factor of e,
# down to a thousandth.
SMALL_TERM, SMALLEST_TERM = 0.4, 1e-3
# A law's ratios tend to be all simple, and an empirical fit's all measured. In a mixture this is
# the cost of each simple ratio, up to two for each measured one.
MIXED_RATIOS, SIMPLE_FOR_EACH_MEASURED = 2.5, 2
# How widely free numbers are believed to range: an exponent, and the log of a coefficient.
EXPONENT_RANGE, RATIO_RANGE = 1.5, 2.0

# For each cost, the exponents that have it, with either sign.
_EXPONENTS = {
    0.0: (0,),
    1.2: (1,),
    2.0: (2,),
    3.0: (1 / 2, 3),
    3.5: (3 / 2, 4),
    4.5: (1 / 3, 2 / 3, 1 / 4, 3 / 4, 5 / 2, 5, 6),
    5.5: (4 / 3, 5 / 3, 7 / 2, 7, 8, 10, 12),
}
# For each cost, the ratios of two coefficients that have it, either way up.
_RATIOS = {1.0: (1,), 2.7: (2,), 3.5: (3,), 4.5: (4, 3 / 2), 5.5: (5, 6, 8, 10, 4 / 3, 5 / 2)}

_SAME = 1e-9  # A fixed number is this close to its entry in a table.
_LARGEST_LOG = 700  # Whose exponential does not overflow.
_TERMS_TO_SHARE = 3  # The power that a sum shares is looked for among its first terms.


def _table(cost_of: dict[float, float]) -> tuple[Floats, Floats]:
    """The values in rising order, and their costs."""
    values = sorted(cost_of)
    return np.array(values, float), np.array([cost_of[value] for value in values])


EXPONENTS, EXPONENT_COSTS = _table(
    {e: cost for cost, sizes in _EXPONENTS.items() for size in sizes for e in (size, -size)}
)
RATIOS, RATIO_COSTS = _table(
    {r: cost for cost, sizes in _RATIOS.items() for size in sizes for r in (size, 1 / size)}
)


def cost(network: Network, summary: Summary) -> float:
    """Of the columns, terms, fixed numbers and signs, and of leaving the other numbers free."""
    columns = int(np.count_nonzero(network.used))
    total = log(comb(len(network.used), columns)) + COLUMN * columns
    # With more columns, there are more terms that each could have been.
    total += (TERM + log(1 + columns)) * (network.terms - 1)
    if network.power == 2:
        total += ROOT
    if columns:
        total += _of_exponents(network) + _of_ratios(network, summary) + _of_signs(network, summary)
    return total


def exponent_cost(exponents: Floats) -> Floats:
    """The cost of each exponent as a fixed number."""
    return _looked_up(exponents, EXPONENTS, EXPONENT_COSTS)


def ratios(network: Network, summary: Summary) -> Floats:
    """Each coefficient's size beside its sum's anchor, in the user's units."""
    theta = network.theta
    logs = np.log(np.abs(theta[:, 0]) + TINY) - theta[:, 1:] @ summary.mean_log
    for side in network.sides:
        logs[side] -= logs[network.anchor(side)]
    return np.exp(logs.clip(-_LARGEST_LOG, _LARGEST_LOG))


def _looked_up(numbers: Floats, values: Floats, costs: Floats) -> Floats:
    place = np.minimum(values.searchsorted(numbers - _SAME), len(values) - 1)
    return np.where(np.abs(values[place] - numbers) < _SAME, costs[place], UNLISTED)


def _of_exponents(network: Network) -> float:
    """A column's exponents are written in the cheapest way: a·b + a·c may be a·(b + c).

    Each sum may have a power taken out of it. What is taken out stands outside the root.
    """
    free, exponents = network.free[:, 1:][:, network.used], network.theta[:, 1:][:, network.used]
    # These are shaped (choices for N, choices for D, columns).
    taken, inside = _ways_to_share(exponents[network.above], free[network.above])
    outside, inside = (exponents[0] + taken)[:, None], inside[:, None]
    if network.has_denominator:
        taken, inside_below = _ways_to_share(exponents[network.below], free[network.below])
        outside, inside = outside - taken, inside + inside_below
    costs = inside + exponent_cost(outside / network.power) * ~free[0]
    # Nothing is taken out where a term has a free exponent of the column.
    total = np.where(free[1:].any(axis=0), costs[0, 0], costs.min(axis=(0, 1))).sum()

    total += (FREE_EXPONENT + STEEPNESS * np.abs(exponents[free])).sum()
    if network.terms > 2 and not network.has_denominator:
        total += NEGATIVE_POWER_IN_LONG_SUM * (network.exponents < 0).any(axis=0).sum()
    return float(total)


def _ways_to_share(exponents: Floats, free: Booleans) -> tuple[Floats, Floats]:
    """Powers to take out of a sum, the first of them none, and the cost of what each leaves."""
    taken = np.concatenate([np.zeros_like(exponents[:1]), exponents[:_TERMS_TO_SHARE]])
    return taken, (exponent_cost(exponents - taken[:, None]) * ~free).sum(axis=1)


def _of_ratios(network: Network, summary: Summary) -> float:
    is_fixed, anchors = ~network.free[:, 0], len(network.sides)
    fixed = int(np.count_nonzero(is_fixed))
    simple, measured = fixed - anchors, network.terms - fixed
    total = _looked_up(ratios(network, summary)[is_fixed], RATIOS, RATIO_COSTS).sum()
    # An anchor's ratio to itself is no choice.
    total += FREE_RATIO * measured - RATIO_COSTS.min() * anchors
    sizes = np.abs(network.theta[1:, 0][~is_fixed[1:]])
    total -= SMALL_TERM * np.log(sizes.clip(SMALLEST_TERM, 1)).sum()
    return float(total + MIXED_RATIOS * min(simple, SIMPLE_FOR_EACH_MEASURED * measured))


def _of_signs(network: Network, summary: Summary) -> float:
    """For the columns that take both signs: |x| or sign(x), and a pole at zero."""
    columns = summary.has_both_signs
    if not columns.any():
        return 0.0
    exponents, odd = network.exponents[:, columns], network.odd.copy()
    if network.power == 2:  # A shared sign stands outside the root.
        odd[network.above] ^= network.shared_signs
    odd_signs = (np.abs(exponents % 2 - odd[:, columns]) > _SAME).sum()
    poles = (exponents[network.above] < 0).any(axis=0).sum()
    return float(ODD_SIGN * odd_signs + POLE_AT_ZERO * poles)
