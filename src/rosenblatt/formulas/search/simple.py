"""The simple numbers, and what each costs in nats: minus the log of a prior belief in it."""

from math import pi

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.compiled.decorators import subroutine_in_place
from rosenblatt.formulas.search.rule import SWITCH

UNLISTED = 8.0  # A fixed number that is in neither table.
FREE_EXPONENT, FREE_RATIO = 3.0, 1.5  # Beside the cost of the digits that the rows give them.

# For each cost, the exponents that have it, with either sign.
_EXPONENTS = {
    1.2: (1,),
    2.0: (2,),
    3.0: (1 / 2, 3),
    3.5: (3 / 2, 4),
    4.5: (1 / 3, 2 / 3, 1 / 4, 3 / 4, 5 / 2, 5, 6),
    5.5: (4 / 3, 5 / 3, 7 / 2, 7, 8, 9, 10, 12, SWITCH),
}
# For each cost, the rates and the ratios of coefficients that have it, either way up.
_RATIOS = {
    1.0: (1,),
    2.7: (2,),
    3.5: (3, 2 * pi),
    4.5: (4, 3 / 2, pi),
    5.5: (5, 6, 8, 10, 4 / 3, 5 / 2, pi / 2, 4 * pi),
}
# Each has a row of a value and its cost, the cheapest first.
SIMPLE_EXPONENTS = np.array(
    [(0, 0), *((e, cost) for cost, sizes in _EXPONENTS.items() for s in sizes for e in (s, -s))]
)
SIMPLE_RATIOS = np.array(
    [(r, cost) for cost, sizes in _RATIOS.items() for s in sizes for r in sorted({s, 1 / s})]
)


@subroutine_in_place
def exponent_cost(exponent: float) -> float:
    for k in range(len(SIMPLE_EXPONENTS)):
        if abs(exponent - SIMPLE_EXPONENTS[k, 0]) <= 1e-9 * abs(exponent):
            return float(SIMPLE_EXPONENTS[k, 1])
    return UNLISTED


@subroutine_in_place
def ratio_cost(ratio: float) -> float:
    for k in range(len(SIMPLE_RATIOS)):
        if abs(ratio / SIMPLE_RATIOS[k, 0] - 1) < 1e-9:
            return float(SIMPLE_RATIOS[k, 1])
    return UNLISTED


def costs_of_exponents(exponents: Floats) -> Floats:
    """`exponent_cost` of each, for code that is not compiled."""
    is_listed = np.isclose(exponents[..., None], SIMPLE_EXPONENTS[:, 0], 1e-9, 0)
    return np.where(
        is_listed.any(axis=-1), SIMPLE_EXPONENTS[is_listed.argmax(axis=-1), 1], UNLISTED
    )
