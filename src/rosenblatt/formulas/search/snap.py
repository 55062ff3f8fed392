"""Choose simple values for estimates with a known covariance, surest first."""

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled_in_place, inlined

# The probability that a choice needs if it is not the first, and so is not tested alone.
SURE = 0.9
# The share that any choice needs of the belief in all simple values, to be singled out.
SINGLED_OUT = 0.75
# An estimate that the data hardly narrows could otherwise never be fixed. This limit on the belief
# in staying free is that of a value that costs 3 nats.
MOST_BELIEF_IN_FREE = 0.05


@compiled_in_place
def choose(
    estimate: Floats, covariance: Floats, values: Floats, costs: Floats, free_costs: Floats,
    limit: float, order: Integers,
) -> int:  # fmt: skip
    """Fix estimates in place, listing them in `order`, and return how many.

    Estimate p may take `values[p, i]` at the prior cost `costs[p, i]`, if that is within `limit`
    standard errors, or stay free at the cost `free_costs[p] − log(its standard error)`. The first
    choice need only beat staying free; later ones must be sure.
    """
    for count in range(len(order)):
        surest, pick, value = 0.0, -1, 0.0
        for p in range(len(estimate)):
            if not covariance[p, p] > 0:  # It is fixed already.
                continue
            error = np.sqrt(covariance[p, p])
            belief_in_free = min(error * np.exp(-free_costs[p]), MOST_BELIEF_IN_FREE)
            total, best, best_value = belief_in_free, 0.0, 0.0
            for i in range(values.shape[1]):
                z = abs(estimate[p] - values[p, i]) / error
                if z < limit and costs[p, i] < np.inf:
                    belief = np.exp(-costs[p, i] - z * z / 2)
                    total += belief
                    if belief > best:
                        best, best_value = belief, values[p, i]
            stands_out = best_value == 0 or best > SINGLED_OUT * (total - belief_in_free)
            if best > belief_in_free and stands_out and best > surest * total:
                surest, pick, value = best / total, p, best_value
        if pick < 0 or (count > 0 and surest < SURE):
            return count
        _fix(estimate, covariance, pick, value)
        order[count] = pick
    return len(order)


@inlined
def _fix(estimate: Floats, covariance: Floats, pick: int, value: float) -> None:
    """The others move and narrow, as in any normal distribution given one of its variables."""
    for p in range(len(estimate)):
        if p != pick and covariance[p, p] > 0:
            share = covariance[pick, p] / covariance[pick, pick]
            estimate[p] += share * (value - estimate[pick])
            for q in range(len(estimate)):
                covariance[p, q] -= share * covariance[pick, q]
    estimate[pick], covariance[pick, pick] = value, 0.0
