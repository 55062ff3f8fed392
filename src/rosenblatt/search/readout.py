"""A fitted network as a formula in the user's units, with the standard errors of its exponents."""

from dataclasses import dataclass, replace

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.expression import Call, Column, Expression, Formula, add, multiply, power
from rosenblatt.search.fitting import Fit
from rosenblatt.search.network import Network
from rosenblatt.search.sample import Scale
from rosenblatt.search.simplicity import exponent_cost


@dataclass(frozen=True)
class Exponent:
    """A free exponent. `term` counts through the numerator and then the denominator."""

    term: int
    column: int
    value: float
    error: float


def written_out(network: Network, scale: Scale) -> Network:
    """The same function with no shared exponents, and D's common factor where it reads best."""
    theta, free, odd = network.theta.copy(), network.free.copy(), network.odd.copy()
    theta[:, 1:] = network.exponents
    free[network.sides[0], 1:] |= free[0, 1:]
    free[0, 1:] = False
    if len(network.sides) > 1:
        below = network.sides[1]
        for j in np.flatnonzero(network.used & ~free[below, 1:].any(0)):
            e = theta[1:, 1 + j]
            lowest = theta[below, 1 + j].min()
            shifts = [lowest] if scale.has_zero[j] else [lowest, *theta[below, 1 + j]]
            shift = min(shifts, key=lambda s: (exponent_cost(e - s) + 3 * (e < s)).sum())
            e -= shift
            odd[1:, j] ^= scale.mixed[j] and shift % 2 == 1
        for j in np.flatnonzero(scale.has_zero & free[below, 1:].any(0)):
            theta[1:, 1 + j] -= theta[below, 1 + j].min()
    return replace(network, theta=theta, free=free, odd=odd)


def read_out(
    fit: Fit, columns: Integers, names: tuple[str, ...]
) -> tuple[Formula, tuple[Exponent, ...]]:
    """`columns` gives the place among `names` of each column that the network knows."""
    scale = fit.sample.scale
    network = written_out(fit.network, scale)
    E = np.array([[_exactly(e) for e in row] for row in network.theta[:, 1:].tolist()])
    c = network.theta[:, 0] * np.exp(-E @ scale.centre)
    c[0] *= scale.unit
    if network.power == 2:
        E[0] = _outside_the_root(network, E, scale)
        E[network.sides[0]] -= 2 * E[0]
        network.odd[: network.above + 1] ^= network.shared_signs
    c *= np.prod(np.where(scale.negative & (E % 2 == 1), -1, 1), axis=1)
    sides = _arranged(network, E, c)

    def term(k: int) -> Expression:
        factors = (
            _factor(Column(names[columns[j]]), E[k, j].item(), network.odd[k, j], scale, j)
            for j in np.flatnonzero((E[k] != 0) | network.odd[k]).tolist()
        )
        return multiply(float(c[k]), *factors)

    above, *below = (add(*map(term, side)) for side in sides)
    ratio = multiply(above, power(below[0], -1)) if below else above
    formula = Formula(names, multiply(term(0), power(ratio, 1 / network.power)))
    errors = _errors(fit)
    exponents = (
        Exponent(place, int(columns[j]), float(E[k, j]), float(errors[k, j]))
        for place, k in enumerate(k for side in sides for k in side)
        for j in np.flatnonzero(network.free[k, 1:])
    )
    return formula, tuple(exponents)


def _arranged(network: Network, E: Floats, c: Floats) -> list[list[int]]:
    """Rescale the coefficients `c` in place to read well, and give the order of each sum's units.

    Each sum gets a leading coefficient of 1. Unless it is under a root, N then takes the factor.
    """
    sides, above = [], network.sides[0]
    for side, way in zip(network.sides, (1, -1), strict=False):
        rows = sorted(range(side.start, side.stop), key=lambda k: _order(E[k]))
        fixed = [k for k in rows if not network.free[k, 0]]
        lead = c[(fixed if len(fixed) > 1 else rows)[0]] or 1.0
        size = abs(lead) if network.power == 2 or way > 0 else lead
        # A D with both signs can be turned round, so that N is positive.
        if network.power == 1 and way < 0 and size * c[0] * c[above].sum() < 0:
            size = -size if (c[side] * size < 0).any() else size
        c[side], c[0] = c[side] / size, c[0] * size ** (way / network.power)
        sides.append(rows)
    if network.power == 1:
        c[above], c[0] = c[above] * c[0], 1
    elif len(sides) > 1 and c[above].max() < 0:
        c[1:] = -c[1:]
    for rows in sides:  # A sum starts with a positive term.
        rows.insert(0, rows.pop(int(np.argmax(c[rows] > 0))))
    return sides


def _outside_the_root(network: Network, E: Floats, scale: Scale) -> Floats:
    """Half of each fixed, even exponent that all of N shares, unless that would lose a sign."""
    above = network.sides[0]
    shared = (E[above] == E[1]).all(0) & ~network.free[above, 1:].any(0)
    return np.where(shared & (~scale.mixed | network.shared_signs) & (E[1] % 2 == 0), E[1] / 2, 0)


def _exactly(exponent: float) -> float:
    """Undo the rounding in a sum of simple fractions."""
    twelfths = round(12 * exponent) / 12
    return twelfths if abs(twelfths - exponent) < 1e-14 else exponent


def _order(exponents: Floats) -> tuple[float, ...]:
    """By the first column and its falling power, with a constant last."""
    return np.append(np.flatnonzero(exponents), len(exponents))[0], *-exponents


def _factor(x: Column, exponent: float, odd: bool, scale: Scale, j: int) -> Expression:
    whole = float(exponent).is_integer()
    of_size = power(Call("abs", x), exponent)
    if scale.mixed[j] and not (whole and exponent % 2 == odd):
        return multiply(Call("sign", x), of_size) if odd else of_size
    return of_size if scale.negative[j] and not whole else power(x, exponent)


def _errors(fit: Fit) -> Floats:
    """The standard error of each unit's whole exponents."""
    network = fit.network
    parts = np.zeros((*network.theta.shape, len(fit.gram) - 1))
    parts[network.free] = np.eye(len(fit.gram) - 1)
    parts = parts[:, 1:]
    parts[network.sides[0]] += parts[0]
    return np.sqrt(np.abs(((parts @ fit.covariance()) * parts).sum(-1)))
