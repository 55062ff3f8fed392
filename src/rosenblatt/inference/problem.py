"""Fit a program to rows, by descent with variable projection (Golub and Pereyra, 1973).

In a·exp(−k·t) + b, the best a and b for any k follow from linear least squares. So they are solved
for at each step, and the descent has only k to find. Under a family whose variance follows the
mean, each row is weighted by 1 / variance, and the descent repeats until the weights settle.

`limits` has three lines: each parameter's lowest value, its highest, and 0 if it is solved for.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled_in_place, inlined
from rosenblatt.compiled.lines import LANES
from rosenblatt.inference.marquardt import BLOCK, add_products, descent, solve
from rosenblatt.inference.program import COLUMN, Program, linearise
from rosenblatt.model.family import SQUARED, Family

_CELLS_AT_ONCE = 20_000  # Of the Jacobian, on a long table.
_MOST_REWEIGHTINGS, _MOST_HALVINGS = 100, 12
_LEAST_GAIN = 1e-11  # Of a deviance, whose logarithms leave it fewer digits than a sum of squares.

LOW, HIGH, DAMPED = range(3)
_HELD = 1e200  # A damping under which a parameter does not move.
_SOLVED = 1e-9  # Of the squared error. A smaller gain is not worth another pass over the rows.


@dataclass(frozen=True, eq=False)
class Problem:
    """X has the program's columns. A residual is root_weight times that of the family."""

    program: Program
    X: Floats
    y: Floats
    root_weight: Floats | float
    limits: Floats
    family: Family = SQUARED
    unit: float = 1.0
    """The family's residual that counts as 1 on a row of average weight."""
    mean_weight: float | None = None
    """Of the weights as they were given, if there were any."""
    has_bars: bool = False
    """Whether `root_weight` is 1 / σ."""

    @classmethod
    def of(
        cls, program: Program, names: Sequence[str], X: Floats, y: Floats, weight: Floats | None,
        sigma: Floats | None, family: Family,
    ) -> Self:  # fmt: skip
        """X has the columns with these names. Error bars take the place of weights and family."""
        if program.columns != names:
            X = X[:, [names.index(name) for name in program.columns]]
        if sigma is not None:
            return cls(program, X, y, 1 / sigma, program.limits, has_bars=True)
        # Squares in y's units could overflow.
        unit = abs(float(y[np.abs(y).argmax()])) ** (1 - family.power / 2) or 1.0
        if weight is None:
            return cls(program, X, y, 1 / unit, program.limits, family, unit)
        mean = float(weight.mean())
        return cls(program, X, y, np.sqrt(weight / mean) / unit, program.limits, family, unit, mean)

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Integers | slice) -> Self:
        weight = np.broadcast_to(self.root_weight, len(self))[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], root_weight=weight)

    def weighted_at(self, means: Floats) -> Self:
        """The least-squares problem in which each row has the variance of its mean."""
        if not self.family.power:
            return self
        root_weight = self.root_weight / self.family.deviation(means)
        return replace(self, root_weight=root_weight, family=SQUARED)

    def fit(self, starts: Floats, steps: int, tolerance: float) -> tuple[Floats, Floats]:
        """Descend from each row of parameters. Returns where they end, and the deviances."""
        if self.family.power:
            ends = [self._reweighted(start, steps, tolerance) for start in starts]
            return np.array([end for end, _ in ends]), np.array([error for _, error in ends])
        parameters = len(self.program.parameters)
        numbers = self.program.numbers[None].repeat(len(starts), axis=0)
        numbers[:, :parameters] = starts
        errors = _fit_each(self.program.code, numbers, self.limits, self._data, steps, tolerance)
        return numbers[:, :parameters], errors

    def means(self, values: Floats) -> Floats:
        """The formula on each row."""
        return self._forward_only.linearised(values, with_jacobian=False)[-1]

    def deviance(self, means: Floats) -> float:
        with np.errstate(all="ignore"):
            residuals = self.family.residuals(self.y, means) * self.root_weight
            deviance = float(np.sum(residuals**2))
        return deviance if deviance < np.inf else np.inf

    def likeliest_family(self, values: Floats) -> tuple[Family, float]:
        """Of the same power, with the floor that suits these parameters; and its evidence."""
        weight = np.broadcast_to((self.root_weight * self.unit) ** 2, len(self))
        return Family.likeliest(self.y, self.means(values), weight, [self.family.power])

    def _reweighted(self, values: Floats, steps: int, tolerance: float) -> tuple[Floats, float]:
        """Iteratively reweighted least squares. Only a move that lowers the deviance is taken."""
        means, tolerance = self.means(values), max(tolerance, _LEAST_GAIN)
        deviance = self.deviance(means)
        for _ in range(min(steps, _MOST_REWEIGHTINGS)):
            weighted = self.weighted_at(means if deviance < np.inf else self.y)
            for trial in weighted._moves(values, steps, tolerance):
                if (lower := self.deviance(means := self.means(trial))) < deviance:
                    break
            else:
                break
            values, gain, deviance = trial, deviance - lower, lower
            if gain < tolerance * deviance:
                break
        return values, deviance

    def _moves(self, values: Floats, steps: int, tolerance: float) -> Iterator[Floats]:
        """To the least squares; or else one step, whose direction is downhill for the deviance."""
        [end], _ = self.fit(values[None], steps, tolerance)
        if (end != values).any():
            yield end
            [end], _ = self.fit(values[None], 1, tolerance)
            yield from (values + (end - values) / 2**k for k in range(_MOST_HALVINGS))

    @cached_property
    def _forward_only(self) -> Self:
        """Its residuals are the formula's values, and no operation depends on a parameter."""
        code = self.program.code.copy()
        code[:, 3] = 0
        program = replace(self.program, code=code)
        return replace(self, program=program, y=np.zeros(len(self)), root_weight=1.0)

    def linearised(self, values: Floats, with_jacobian: bool = True) -> Floats:
        """Under least squares: the Jacobian, and last the residual, as (parameters + 1, rows)."""
        code, data, numbers = self.program.code, self._data, self.program.numbers.copy()
        numbers[: len(values)] = values
        V, G = np.empty((2, len(code), BLOCK))
        lines = len(values) + 1 if with_jacobian else 1
        block, J = np.empty((lines, BLOCK)), np.empty((lines, data.shape[1]))
        for first in range(0, data.shape[1], BLOCK):
            rows = min(BLOCK, data.shape[1] - first)
            linearise(code, numbers, data, first, rows, V, G, block)
            J[:, first : first + rows] = block[:, :rows]
        return J[:, : len(self)]

    def gross(self, values: Floats) -> Floats:
        """How far each residual moves if every number in the formula changes by its own size.

        Times the machine's precision, that is the rounding where terms cancel.
        """
        code, numbers = self.program.code.copy(), self.program.numbers.copy()
        numbers[: len(values)] = values
        operations, varies = code[:, 0], code[:, 3]
        varies[:] = operations != COLUMN  # So the constants get derivatives too.
        every = replace(self, program=replace(self.program, code=code))
        return np.abs(numbers) @ np.abs(every.linearised(numbers)[:-1])

    def root_of_gram(self, values: Floats) -> Floats:
        """A square R with RᵀR = (J, r)(J, r)ᵀ. Unlike that product, it keeps all the digits."""
        R: Any = np.zeros((len(values) + 1, len(values) + 1))
        for rows in self.blocks():
            R = np.linalg.qr(np.hstack([R.T, self.take(rows).linearised(values)]).T, mode="r")
        return R

    def blocks(self) -> Iterator[slice]:
        """Of so few rows that their derivatives stay in the cache."""
        lines = len(self.program.parameters) + 1
        step = _CELLS_AT_ONCE // lines + 4 * lines
        return (slice(first, first + step) for first in range(0, len(self), step))

    @cached_property
    def _data(self) -> Floats:
        rows = len(self.y)
        data = np.empty((self.X.shape[1] + 2, rows + -rows % LANES))
        data[:-2, :rows] = self.X.T
        data[-2, :rows] = self.y
        data[-1, :rows] = self.root_weight
        data[:, rows:] = data[:, rows - 1 : rows]
        data[-1, rows:] = 0
        return data


def _fit_each(
    code: Integers, starts: Floats, limits: Floats, data: Floats, steps: int, tolerance: float
) -> Floats:
    """Improve each row of `starts` in place, and return its squared error.

    With no `steps`, only the linear parameters are solved for, and the error is a little rough.
    """
    P, nodes, width = limits.shape[1], len(code), min(BLOCK, data.shape[1])
    V, G, J = np.empty((nodes, width)), np.empty((nodes, width)), np.empty((P + 1, width))
    grams, moves = np.empty((4, P + 1, P + 1)), np.empty((2, P))
    trial, errors = np.empty((1, starts.shape[1])), np.empty(len(starts))
    model = code, limits, data, V, G, J, grams[3], moves[1], steps > 0
    _descend_from_each(model, starts, steps, tolerance, grams, trial, moves[0], errors)
    return errors


@compiled_in_place
def _descend_from_each(
    model: Any, starts: Floats, steps: int, tolerance: float, grams: Floats, trial: Floats,
    move: Floats, errors: Floats,
) -> None:  # fmt: skip
    limits, P = model[1], len(move)
    for s in range(len(starts)):
        _descend(
            model, starts[s : s + 1], limits[DAMPED], steps, tolerance, 0.0, grams[0],
            trial, grams[1], grams[2], move,
        )  # fmt: skip
        errors[s] = grams[0, P, P] if grams[0, P, P] < np.inf else np.inf


@inlined
def _measure(model: Any, theta: Floats, gram: Floats) -> None:
    code, limits, data, V, G, J, cholesky, move, needs_jacobian = model
    P = len(move)
    for turn in range(2):
        for first in range(0, data.shape[1], BLOCK):
            rows = min(BLOCK, data.shape[1] - first)
            linearise(code, theta[0], data, first, rows, V, G, J)
            add_products(J, rows, first > 0, gram)
        _hold_at_limits(theta[0], limits, gram)
        if turn == 1:
            return
        gain = _solve_linear(gram, limits[DAMPED], cholesky, move)
        if not _SOLVED * gram[P, P] < gain < np.inf:
            return
        is_within = _clipped_step(theta, move, limits, theta)
        if is_within and not needs_jacobian and gram[P, P] - gain > _SOLVED * gram[P, P]:
            gram[P, P] -= gain
            return


@inlined
def _solve_linear(gram: Floats, damped: Floats, cholesky: Floats, move: Floats) -> float:
    """The best move of the linear parameters alone, and its gain."""
    for p in range(len(move)):
        if damped[p] and not gram[p, p] < 1e100:  # Too steep to be held by damping.
            return 0.0
    gain = solve(gram, _HELD, damped, cholesky, move)
    for p in range(len(move)):
        move[p] = 0.0 if damped[p] else move[p]
    return gain


@inlined
def _hold_at_limits(theta: Floats, limits: Floats, gram: Floats) -> None:
    """A parameter that the error pushes against its limit has no slope."""
    P = len(gram) - 1
    for p in range(P):
        push = -gram[P, p]
        if (theta[p] <= limits[LOW, p] and push < 0) or (theta[p] >= limits[HIGH, p] and push > 0):
            for q in range(P + 1):
                gram[p, q] = gram[q, p] = 0.0


@inlined
def _clipped_step(theta: Floats, move: Floats, limits: Floats, trial: Floats) -> bool:
    is_within = True
    for p in range(len(move)):
        value = theta[0, p] + move[p]
        trial[0, p] = min(max(value, limits[LOW, p]), limits[HIGH, p])
        is_within &= trial[0, p] == value
    return is_within


@inlined
def _step(model: Any, theta: Floats, move: Floats, trial: Floats) -> bool:
    _clipped_step(theta, move, model[1], trial)
    return True


_descend = inlined(descent(_measure, _step))
