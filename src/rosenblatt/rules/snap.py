"""Choose simple values for estimates with a known covariance, surest first."""

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled_in_place

SURE = 0.9


@compiled_in_place
def choose(
    estimate: Floats, covariance: Floats, values: Floats, costs: Floats, staying: Floats,
    limit: float, order: Integers,
) -> int:  # fmt: skip
    """Fix estimates in place, listing them in `order`, and return how many.

    Estimate p may take `values[p, i]` at the prior cost `costs[p, i]`, if that is within `limit`
    standard errors, or stay free at the cost `staying[p] − log(its standard error)`. The first
    choice need only beat staying free; later ones must be sure.
    """
    size = len(estimate)
    for count in range(len(order)):
        surest, pick, value = 0.0, -1, 0.0
        for p in range(size):
            if not covariance[p, p] > 0:
                continue
            error = np.sqrt(covariance[p, p])
            stay = min(error * np.exp(-staying[p]), 0.05)
            total, best, best_value = stay, 0.0, 0.0
            for i in range(values.shape[1]):
                z = abs(estimate[p] - values[p, i]) / error
                if z < limit and costs[p, i] < np.inf:
                    belief = np.exp(-costs[p, i] - z * z / 2)
                    total += belief
                    if belief > best:
                        best, best_value = belief, values[p, i]
            if best > stay and best > surest * total:
                surest, pick, value = best / total, p, best_value
        if pick < 0 or (count and surest < SURE):
            return count
        # The others move and narrow, as in any normal distribution given one of its variables.
        for p in range(size):
            if p != pick and covariance[p, p] > 0:
                share = covariance[pick, p] / covariance[pick, pick]
                estimate[p] += share * (value - estimate[pick])
                for q in range(size):
                    covariance[p, q] -= share * covariance[pick, q]
        order[count], estimate[pick], covariance[pick, pick] = pick, value, 0.0
    return len(order)
