"""A fitted network as a formula in the user's units, with the standard errors of its exponents."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Booleans, Floats, Integers
from rosenblatt.formulas.search.fitting import FittedNetwork
from rosenblatt.formulas.search.network import Network
from rosenblatt.formulas.search.rule import ZERO_EXPONENT
from rosenblatt.formulas.search.sample import Summary
from rosenblatt.formulas.search.simplicity import exponent_cost
from rosenblatt.model.expression import Call, Expression, Formula, add, multiply, power
from rosenblatt.model.expression.nodes import centred
from rosenblatt.model.expression.simplify import reading_order
from rosenblatt.model.expression.text import tidy_exponent

_INNER_FRACTION = 3.0  # Nats, for a negative power in N or D. A simple positive one reads better.
# A smaller power is 1 to within a percent, but 0 at zero. It only asks whether a column is zero.
_SWITCH_EXPONENT = 1e-3


@dataclass(frozen=True)
class Exponent:
    """A free exponent. `term` counts through the numerator and then the denominator."""

    term: int
    column: int
    value: float
    error: float


class Inputs(NamedTuple):
    """How a network's columns come from the user's, which have these `names`."""

    names: tuple[str, ...]
    places: Integers  # Of each of the network's columns among the user's.
    centres: Floats  # What was subtracted from each.

    def variable(self, j: int) -> Expression:
        return centred(self.names[self.places[j]], float(self.centres[j]))


def read_out(fit: FittedNetwork, inputs: Inputs) -> tuple[Formula, tuple[Exponent, ...]]:
    """The formula as F · (N / D)^(1/p), term by term."""
    summary = fit.sample.summary
    network, by_parameter = written_out(fit.network, summary)
    exponents = np.vectorize(tidy_exponent, otypes=[float])(network.exponents)
    is_tiny = summary.has_zero & (np.abs(exponents) < _SWITCH_EXPONENT)
    is_switch = is_tiny & (exponents > ZERO_EXPONENT)
    exponents[is_tiny], by_parameter[is_tiny] = 0, 0
    is_free = np.asarray(by_parameter.any(axis=-1))

    c = network.theta[:, 0] * np.exp(-exponents @ summary.mean_log)
    c[0] *= summary.target_size
    odd = network.odd.copy()
    if network.power == 2:
        exponents[0] = _outside_the_root(network, exponents, is_free, summary)
        exponents[network.above] -= 2 * exponents[0]
        odd[: network.above.stop] ^= network.shared_signs
    # The network saw a negative column's sizes, but an odd power is printed without `abs`.
    c *= np.where(summary.is_negative & (exponents % 2 == 1), -1, 1).prod(axis=1)

    sides = [_by_falling_powers(side, exponents) for side in network.sides]
    c = _with_leading_ones(c, sides, network)
    has_one_column = np.count_nonzero(network.used) == 1
    sides = [rows[reading_order(c[rows].tolist(), has_one_column)] for rows in sides]

    def term(k: int) -> Expression:
        factors = (
            _factor(inputs.variable(j), exponents[k, j], odd[k, j], is_switch[k, j], summary, j)
            for j in np.flatnonzero((exponents[k] != 0) | odd[k] | is_switch[k]).tolist()
        )
        return multiply(c[k], *factors)

    ratio = add(*map(term, sides[0]))
    if network.has_denominator:
        ratio = multiply(ratio, power(add(*map(term, sides[1])), -1))
    formula = Formula(inputs.names, multiply(term(0), power(ratio, 1 / network.power)))

    errors = np.sqrt(np.abs((by_parameter @ fit.covariance() * by_parameter).sum(axis=-1)))
    free_exponents = (
        Exponent(place, int(inputs.places[j]), float(exponents[k, j]), float(errors[k, j]))
        for place, k in enumerate(np.concatenate(sides))
        for j in np.flatnonzero(is_free[k])
    )
    return formula, tuple(free_exponents)


def written_out(network: Network, summary: Summary) -> tuple[Network, Floats]:
    """The same function with no shared exponents, and N and D divided by the powers that read best.

    Also the slope of each exponent by each free parameter, shaped (1 + terms, columns, parameters).
    """
    slopes = np.zeros((*network.theta.shape, network.parameters))
    slopes[network.free] = np.eye(network.parameters)
    slopes = slopes[:, 1:]
    slopes[network.above] += slopes[0]
    slopes[0] = 0

    exponents, odd = network.exponents.copy(), network.odd.copy()
    if network.has_denominator:
        for j in np.flatnonzero(network.used):
            lowest_only = bool(summary.has_zero[j] or slopes[:, j].any())
            k = _term_to_divide_by(exponents[:, j], network.below, lowest_only)
            if summary.has_both_signs[j] and exponents[k, j] % 2 == 1:
                odd[1:, j] ^= True
            exponents[1:, j] -= exponents[k, j]
            slopes[1:, j] -= slopes[k, j].copy()
    theta = np.column_stack([network.theta[:, 0], exponents])
    return replace(network, theta=theta, odd=odd), slopes


def _term_to_divide_by(exponents: Floats, below: slice, lowest_only: bool) -> int:
    """The term of D that should be without some column, whose `exponents` these are.

    The lowest power leaves no fraction in D. Another may leave simpler ones, as in 1 − v²/c².
    """

    def cost(k: int) -> float:
        left = exponents[1:] - exponents[k]
        return float((exponent_cost(left) + _INNER_FRACTION * (left < 0)).sum())

    lowest = int(below.start + exponents[below].argmin())
    return lowest if lowest_only else min([lowest, *range(below.start, below.stop)], key=cost)


def _outside_the_root(
    network: Network, exponents: Floats, is_free: Booleans, summary: Summary
) -> Floats:
    """Half of each fixed, even exponent that all of N shares, unless that would lose a sign."""
    first, above = exponents[1], network.above
    is_shared = (exponents[above] == first).all(axis=0) & ~is_free[above].any(axis=0)
    keeps_sign = ~summary.has_both_signs | network.shared_signs
    return np.where(is_shared & keeps_sign & (first % 2 == 0), first / 2, 0)


def _by_falling_powers(side: slice, exponents: Floats) -> Integers:
    """A sum's rows, by their first column and its falling power, with a constant last."""

    def key(k: int) -> tuple[float, ...]:
        first_column = min(np.flatnonzero(exponents[k]).tolist(), default=exponents.shape[1])
        return first_column, *-exponents[k]

    return np.array(sorted(range(side.start, side.stop), key=key))


def _with_leading_ones(c: Floats, sides: list[Integers], network: Network) -> Floats:
    """Coefficients of the same function, in which D, and any sum under a root, leads with 1."""
    c, above = c.copy(), network.above
    if network.power == 2:
        for rows, exponent in zip(sides, (0.5, -0.5), strict=False):
            size = abs(_leading(c, rows, network))
            c[rows] /= size
            c[0] *= size**exponent
        if network.has_denominator and c[above].max() < 0:
            c[1:] *= -1
        return c
    c[above] *= c[0]
    c[0] = 1
    if network.has_denominator:
        c[1:] /= _leading(c, sides[1], network)
        if c[above].sum() < 0 and c[network.below].min() < 0:  # Write a/(1 − x), not −a/(x − 1).
            c[1:] *= -1
    return c


def _leading(c: Floats, rows: Integers, network: Network) -> float:
    """A sum's first coefficient; or, so that simple ratios show, the first that is in one."""
    fixed = rows[~network.free[rows, 0]]
    has_simple_ratios = len(fixed) > 1
    first = fixed[0] if has_simple_ratios else rows[0]
    return float(c[first]) or 1.0


def _factor(
    x: Expression, exponent: float, is_odd: bool, is_switch: bool, summary: Summary, j: int
) -> Expression:
    """A power of column j, with `abs` and `sign` only where its rows need them."""
    can_be_negative = summary.has_both_signs[j] or summary.is_negative[j]
    size = Call("abs", x) if can_be_negative else x
    if is_switch and not is_odd:
        return Call("sign", size)
    is_whole = exponent % 1 == 0
    has_natural_sign = exponent % 2 == is_odd or not summary.has_both_signs[j]
    if is_whole and has_natural_sign:
        return power(x, exponent)
    return multiply(Call("sign", x), power(size, exponent)) if is_odd else power(size, exponent)
