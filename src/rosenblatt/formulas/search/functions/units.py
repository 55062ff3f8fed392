"""Propose function units: the function of a likely argument, with its inner numbers roughly right.

A unit may multiply the whole formula, which shows in the logs, or only some term, which shows in
the residuals.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import pi
from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import TINY, Floats
from rosenblatt.formulas.search.functions.arguments import Argument, LogTable
from rosenblatt.formulas.search.functions.laws import SIMPLE, Role

_RATES_TRIED, _ZOOMS = 14, 4
_SMALLEST_ARGUMENT, _LARGEST_ARGUMENT = 0.03, 20.0  # Of a function, on a typical row.
_MOST_WAVES, _ROWS_FOR_A_CYCLE = 1200, 7
_SIMPLE_WAVES = [rate for rate, cost in SIMPLE[Role.RATE].items() if rate > 0 and cost <= 3]
LEAST_TURN = 0.3  # Radians. Over less, a wave is a line.
_NOTHING_NEW = 1e-9  # The share of a line's squares that rounding may leave outside a basis.
_E_FOLDS = 0.5, 1, 2, 4, 8, 16  # By which an exponential may change over most of the rows.
_TANH_REACHES = 1, 2, 4, 8  # Its largest argument: from hardly bent to nearly a step.


class Kind(NamedTuple):
    """A function of `u` with the rate k. `cost` is in nats."""

    function: str
    text: str
    cost: float
    log_of_size: Callable[[Floats], Floats]
    signs: tuple[int, ...] = (1,)


EXP = Kind("exp", "exp(k*u)", 1.5, lambda z: z, (1, -1))
LOG = Kind("log", "log(k*u)", 2.0, lambda z: np.log(np.abs(np.log(z))))
SIN = Kind("sin", "sin(k*u + phi)", 1.5, lambda z: np.log(np.abs(np.sin(z))))
TANH = Kind("tanh", "tanh(k*u)", 3.0, lambda z: np.log(np.abs(np.tanh(z))))
LINE = Kind("exp", "1 + k*u", 2.5, lambda z: np.log(1 + z), (1, -1))  # Under a fitted power.
BENDS = (
    Kind("exp", "exp(k*u) - 1", 3.0, lambda z: np.log(np.abs(np.expm1(z))), (1, -1)),
    Kind("exp", "1 + exp(k*u)", 3.5, lambda z: np.logaddexp(z, 0), (1, -1)),
    Kind("exp", "exp(k*u) + exp(-k*u)", 4.0, lambda z: np.logaddexp(z, -z)),
    TANH,
    LINE,
)


@dataclass(frozen=True)
class Unit:
    """kind(rate · argument^power + phase). `gain` is the nats that its test promises."""

    kind: Kind
    argument: Argument
    power: float
    rate: float
    phase: float = 0.0
    gain: float = 0.0

    def is_like(self, other: "Unit") -> bool:
        same = (self.kind, self.argument, self.power) == (other.kind, other.argument, other.power)
        if not same or self.kind is not SIN:
            return same
        return (
            abs(self.rate / other.rate - 1) < 1e-3 and abs(np.sin(self.phase - other.phase)) < 0.01
        )

    @property
    def is_simple(self) -> bool:
        return self.rate in SIMPLE[Role.RATE] and self.phase in SIMPLE[Role.PHASE]


class _Test:
    """How many nats of misfit one more line saves, in a regression on an orthonormal basis."""

    def __init__(self, basis: Floats, target: Floats, weight: Floats) -> None:
        self.basis, self.weight = basis, weight
        self.residual = target - target @ basis.T @ basis

    def __call__(self, lines: Floats) -> tuple[Floats, Floats]:
        """The error that each line leaves, and its coefficient."""
        lines = np.where(self.weight != 0, lines * self.weight, 0)
        is_finite = np.isfinite(lines).all(axis=1)
        lines[~is_finite] = 0
        lines /= (size := np.abs(lines).max(axis=1, keepdims=True) + TINY)
        new = lines - lines @ self.basis.T @ self.basis
        squares, pull = np.einsum("ij,ij->i", new, new), new @ self.residual
        is_new = squares > _NOTHING_NEW * np.einsum("ij,ij->i", lines, lines)
        coefficient = np.where(is_new, pull / (squares + TINY), 0)
        return self.residual @ self.residual - coefficient * pull, coefficient / size[:, 0]


def gain_of(left: float, before: float, rows: int) -> float:
    return float(-rows / 2 * np.log(max(left / (before + TINY), 1e-14)))


def factors(table: LogTable, argument: Argument, functions: frozenset[str]) -> list[Unit]:
    """Units that may multiply a product of the columns, each at its best rate."""
    u, found = argument.values(table.X), []
    waves = _waves_in(table, u) if "sin" in functions else []
    for weight in table.weights:
        target = table.logs[-1] * weight
        before = np.sum(_Test(table.basis(weight), target, weight).residual ** 2)
        more = [np.log(np.abs(u))] if argument.pair else []  # A view has a sum as a column too.
        test = _Test(table.basis(weight, *more), target, weight)
        for kind, exponent, rate, phase, left in _bends(test, u, argument, functions):
            found.append(Unit(kind, argument, exponent, rate, phase, gain_of(left, before, len(u))))
        if waves:
            rates, phases = np.transpose(waves)
            lefts, _ = test(SIN.log_of_size(rates[:, None] * u + phases[:, None]))
            gains = [gain_of(left, before, len(u)) for left in lefts]
            found += [
                Unit(SIN, argument, 1, *wave, gain) for wave, gain in zip(waves, gains, strict=True)
            ]
    return found


def _bends(
    test: _Test, u: Floats, argument: Argument, functions: frozenset[str]
) -> Iterator[tuple[Kind, float, float, float, float]]:
    """Each kind, with a power of the argument, its best rate, no phase, and the error left."""
    is_product = argument.pair is None and argument.logged is None
    powers: tuple[float, ...] = (1,)
    if is_product:
        powers = 1, -1, 2, -2, 0.5, -0.5
    elif argument.pair:
        powers = 1, 2
    for exponent in powers:
        z = u**exponent
        if not np.isfinite(z).all():
            continue
        if "exp" in functions:
            [left], [rate] = test(z[None])
            yield EXP, exponent, float(rate), 0.0, left
        if "log" in functions and exponent == 1 and is_product and z.min() > 0:
            rates = np.append(1, np.geomspace(0.1 / z.max(), 10 / z.min(), 2 * _RATES_TRIED))
            lefts, _ = test(LOG.log_of_size(rates[:, None] * z))
            yield from ((LOG, 1, float(rates[i]), 0.0, lefts[i]) for i in (0, lefts.argmin()))
        if abs(exponent) != 1 or argument.logged is not None:
            continue
        for kind in BENDS:
            if kind.function in functions:
                rate, left = best_rate(lambda logs: test(logs)[0], kind, z)
                yield kind, exponent, rate, 0.0, left


def best_rate(error_left: Callable[[Floats], Floats], kind: Kind, z: Floats) -> tuple[float, float]:
    """On a coarse grid, and then ever more closely. Returns the rate, and the error left."""
    small, large = np.quantile(np.abs(z), [0.2, 0.9]) + TINY
    sizes = np.geomspace(_SMALLEST_ARGUMENT / large, _LARGEST_ARGUMENT / small, _RATES_TRIED)
    rates, ratio = np.concatenate([sign * sizes for sign in kind.signs]), sizes[1] / sizes[0]
    for _ in range(_ZOOMS):
        lefts = error_left(kind.log_of_size(rates[:, None] * z))
        rate = float(rates[lefts.argmin()])
        rates, ratio = rate * ratio ** np.linspace(-2 / 3, 2 / 3, 5), ratio ** (1 / 3)
    return rate, float(lefts.min())


def _waves_in(table: LogTable, u: Floats) -> list[tuple[float, float]]:
    """Rates and phases: the simple ones, and the strongest in what the columns' powers leave."""
    _, exponents = table.steps(u[None])
    left = np.exp(np.clip(table.logs[-1] - exponents[1, 0] @ table.logs[:-1], -300, 300))
    left = np.minimum(left, np.quantile(left, 0.95)) * (table.y != 0)
    # The size of a sine has twice its rate, and is largest a quarter of a turn on.
    rate, phase = strongest_wave(u, left - left.mean(), np.ones(len(u)))
    phase = phase / 2 + pi / 4
    found = [(rate / 2, phase), (rate / 2, pi / 2 * round(phase / (pi / 2)))]
    return found + _simple_waves(u)


def _simple_waves(u: Floats) -> list[tuple[float, float]]:
    turn = np.ptp(u)
    rates = [rate for rate in _SIMPLE_WAVES if LEAST_TURN < rate * turn < len(u)]
    return [(rate, phase) for rate in rates for phase in (0.0, pi / 2)]


def strongest_wave(u: Floats, residual: Floats, slope: Floats) -> tuple[float, float]:
    """The rate and phase for which slope · sin(rate · u + phase) best follows the residual."""
    low, high = np.quantile(u, [0.25, 0.75])
    step = pi / 4 / (np.ptp(u) + TINY)
    fastest = pi * len(u) / _ROWS_FOR_A_CYCLE / (high - low + TINY)
    rates = step * np.arange(2, min(fastest / step, _MOST_WAVES) + 3)
    slowest = rates[0]
    middle, slope = np.median(u), slope / (np.abs(slope).max() + TINY)
    residual = residual / (np.abs(residual).max() + TINY)
    pull, squares = (slope * residual).astype(np.float32), (slope**2).astype(np.float32)
    for _ in range(_ZOOMS):
        angles = (rates[:, None] * (u - middle)).astype(np.float32)
        sin, cos = np.sin(angles), np.cos(angles)
        # Each is taken about its weighted mean, since the formula has some such term already.
        sin -= (sin @ squares / squares.sum())[:, None]
        cos -= (cos @ squares / squares.sum())[:, None]
        ss, sc, cc = (sin * sin) @ squares, (sin * cos) @ squares, (cos * cos) @ squares
        s, c, determinant = sin @ pull, cos @ pull, ss * cc * (1 + 1e-4) - sc * sc + 1e-30
        a, b = (cc * s - sc * c) / determinant, (ss * c - sc * s) / determinant
        best = int(np.nan_to_num(a * s + b * c).argmax())
        rate, phase = float(rates[best]), float(np.arctan2(b[best], a[best]))
        rates, step = np.maximum(rate + step * np.linspace(-1, 1, 9), slowest), step / 4
    return rate, (phase - rate * middle + pi) % (2 * pi) - pi


def terms(
    X: Floats, arguments: Sequence[Argument], directions: Floats, slopes: Floats,
    functions: frozenset[str],
) -> list[Unit]:  # fmt: skip
    """Units that may multiply one term, or be a new one.

    `directions` are as `growth` has them. Each line of `slopes` is the residual's slope by the
    coefficient of a term that a unit could multiply.
    """
    found, residual = [], directions[-1]
    tests = [
        _Test(directions[:-1], residual, slope) for slope in slopes if np.isfinite(slope).all()
    ]
    for argument in arguments:
        u = argument.values(X)
        units = list(_usual_units(u, argument, functions))
        if "sin" in functions and tests:
            waves = (strongest_wave(u, residual, test.weight) for test in tests[:2])
            units += [Unit(SIN, argument, 1, *wave) for wave in waves]
        if not (units and tests):
            continue
        values = np.array(
            [_FUNCTIONS[one.kind](one.rate * u**one.power + one.phase) for one in units]
        )
        lefts = np.min([test(values)[0] for test in tests], axis=0)
        gains = (gain_of(left, residual @ residual, len(u)) for left in lefts)
        found += [
            Unit(one.kind, argument, one.power, one.rate, one.phase, gain)
            for one, gain in zip(units, gains, strict=True)
        ]
    return found


_FUNCTIONS = {EXP: np.exp, LOG: np.log, SIN: np.sin, TANH: np.tanh}


def _usual_units(u: Floats, argument: Argument, functions: frozenset[str]) -> Iterator[Unit]:
    if "sin" in functions:
        yield from (Unit(SIN, argument, 1, *wave) for wave in _simple_waves(u))
    if "log" in functions and u.min() > 0 and len(argument.columns) == 1:
        yield Unit(LOG, argument, 1, 1.0)
    if "exp" in functions:
        for exponent in (1, -1, 2) if argument.logged is None else (1,):
            low, high = np.quantile(u**exponent, [0.05, 0.95])
            if high > low:
                rates = (sign * change / (high - low) for change in _E_FOLDS for sign in (1, -1))
                yield from (Unit(EXP, argument, exponent, rate) for rate in rates)
    if "tanh" in functions:
        yield from (Unit(TANH, argument, 1, reach / np.abs(u).max()) for reach in _TANH_REACHES)
