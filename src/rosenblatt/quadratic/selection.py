"""Forward selection: take the term that explains most of the residual, then the next, and so on.

With noise, a product must explain more than the luckiest of p useless ones would, which is about
2·log p times the variance of the noise (Foster and George, 1994).
"""

from collections.abc import Iterator
from itertools import islice
from math import log
from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.quadratic import ridge
from rosenblatt.quadratic.polynomial import blocks
from rosenblatt.quadratic.ridge import Ridge
from rosenblatt.quadratic.sample import Sample, moments, whitening

MOST_PRODUCTS = 10
_SHORTLIST = 12  # All terms are ranked roughly, and so many are then tried.


class Selected(NamedTuple):
    term: tuple[int, int]
    # The mean squared error without it and with it.
    before: float
    after: float


def select(sample: Sample, start: Floats) -> Iterator[Selected]:
    """Add terms to a fit on the features Z·start, which are uncorrelated and of mean square 1."""
    Z, (rows, width) = sample.Z, sample.Z.shape
    share = sample.weight / rows
    taken = np.empty((0, rows))  # What was new in each term so far, at a mean square of 1.

    def unexplained(values: Floats) -> Floats:
        values = values - (share * values) @ Z @ start @ start.T @ Z.T
        return values - (share * values) @ taken.T @ taken if len(taken) else values

    # Entry (i, j) is for the term zᵢzⱼ: the variance that the terms taken leave in it.
    variances = np.zeros((width, width))
    for block in blocks(rows, width):
        variances += moments(np.square(Z[block]), share[block])
    rounding = 1e-9 * variances + 1e-20
    variances -= np.square(sample.gram / rows)
    i, j = sample.all_terms.T
    residual = unexplained(sample.t)
    error = float(share @ residual**2)
    while True:
        rough_gains = moments(Z, share * residual) ** 2 / np.maximum(variances, rounding)
        shortlist = np.sort((-rough_gains[i, j]).argsort()[:_SHORTLIST])
        first, second = i[shortlist], j[shortlist]
        F = unexplained(Z.T[first] * Z.T[second])
        sizes = F**2 @ share
        sizes[sizes < rounding[first, second]] = np.inf
        gains = (F @ (share * residual)) ** 2 / sizes
        best = np.argmax(gains >= (1 - 1e-9) * gains.max())  # In a tie, the lowest degree.

        new = F[best] / np.sqrt(sizes[best])
        residual = residual - (share * new) @ residual * new
        before, error = error, float(share @ residual**2)
        yield Selected((first[best], second[best]), before, error)
        taken = np.vstack([taken, new])
        variances -= moments(Z, share * new) ** 2


def few_products(sample: Sample, to_beat: float) -> Ridge | None:
    """A line and a few products, if that has less error than `to_beat`."""
    rows, width = sample.Z.shape
    luck = 2 * log(width * (width + 1) / 2) + 2
    most = min(MOST_PRODUCTS, rows - width - 1)

    products: list[tuple[int, int]] = []
    error = np.inf
    for term, before, after in islice(select(sample, whitening(sample.gram)), max(most, 0)):
        best_hope = before - (most - len(products)) * (before - after)  # Later ones explain less.
        spare_rows = rows - width - len(products) - 1
        evidence = spare_rows * log(max(before, 1e-20) / max(after, 1e-20))
        if best_hope > to_beat or evidence < luck:
            break
        products.append(term)
        error = after
    if error >= to_beat:
        return None

    found = ridge.on_terms(sample, np.vstack([sample.linear_terms, products]))
    # The rows left out had a say in the choice, so each product pays for that luck.
    error = found.estimate.error + luck * len(products) * error / (rows - width - len(products))
    if error >= to_beat:
        return None
    return found._replace(estimate=found.estimate._replace(error=error))
