"""Rows to fit, and what a program makes of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.lines import LANES
from rosenblatt.inference.backpropagation import COLUMN, linearise
from rosenblatt.inference.marquardt import BLOCK
from rosenblatt.inference.program import Program
from rosenblatt.inference.projection import DAMPED, fit_each

# Errors are relative on every row of a target of one sign, if the link's scale is this share of its
# smallest value. A target that crosses zero has absolute errors on this share of its rows.
_BELOW_SMALLEST, _SHARE_NEAR_ZERO = 1e-3, 0.1
_LARGEST_IN_LINK = 1e145  # The largest target over the link's scale. Its square must not overflow.
_CELLS_AT_ONCE = 20_000  # Of the slopes, on a long table.


def link_scale_of(y: Floats) -> float:
    """The size below which relative errors turn absolute. They are differences of asinh(y / it)."""
    sizes = np.abs(y[y != 0])
    if not len(sizes):
        return 1.0
    has_one_sign = y.min() > 0 or y.max() < 0
    small = _BELOW_SMALLEST * sizes.min() if has_one_sign else np.quantile(sizes, _SHARE_NEAR_ZERO)
    return float(max(small, sizes.max() / _LARGEST_IN_LINK))


@dataclass(frozen=True, eq=False)
class Problem:
    """X has the program's columns. A residual is root_weight · (link(f) − link(y))."""

    program: Program
    X: Floats
    y: Floats
    root_weight: Floats | float
    limits: Floats
    link_scale: float = 0.0
    """0 for plain errors."""
    unit: float = 1.0
    """The error, in y or behind the link, that gives a residual of 1 on a row of usual weight."""

    @classmethod
    def of(
        cls, program: Program, names: Sequence[str], X: Floats, y: Floats, weight: Floats | None,
        sigma: Floats | None, relative: bool,
    ) -> Self:  # fmt: skip
        """X has the columns with these names, and `weight` a mean of 1. Error bars come first."""
        if program.columns != names:
            X = X[:, [names.index(name) for name in program.columns]]
        if sigma is not None:
            return cls(program, X, y, 1 / sigma, program.limits)
        root_weight = 1.0 if weight is None else np.sqrt(weight)
        if relative:
            return cls(program, X, y, root_weight, program.limits, link_scale_of(y))
        unit = abs(float(y[np.abs(y).argmax()])) or 1.0  # Squares in y's units could overflow.
        return cls(program, X, y, root_weight / unit, program.limits, unit=unit)

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Integers | slice) -> Self:
        weight = np.broadcast_to(self.root_weight, len(self))[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], root_weight=weight)

    def without_link(self) -> Self:
        """Nearly the same, but with errors that are linear in f, so that projection works."""
        if not self.link_scale:
            return self
        weight = self.root_weight / np.hypot(self.y, self.link_scale)
        return replace(self, root_weight=weight, link_scale=0.0)

    def fit(self, starts: Floats, steps: int, tolerance: float) -> tuple[Floats, Floats]:
        """Descend from each row of parameters. Returns where they end, and the squared errors."""
        limits, parameters = self.limits, len(self.program.parameters)
        if self.link_scale:  # Nothing is linear behind the link.
            limits = limits.copy()
            limits[DAMPED] = 1
        numbers = self.program.numbers[None].repeat(len(starts), axis=0)
        numbers[:, :parameters] = starts
        code, data = self.program.code, self._data
        errors = fit_each(code, numbers, limits, data, self.link_scale, steps, tolerance)
        return numbers[:, :parameters], errors

    def linearised(self, values: Floats) -> Floats:
        """The residual's slope by each parameter, and last the residual: (parameters + 1, rows)."""
        code, data, numbers = self.program.code, self._data, self.program.numbers.copy()
        numbers[: len(values)] = values
        V, G = np.empty((2, len(code), BLOCK))
        block, J = np.empty((len(values) + 1, BLOCK)), np.empty((len(values) + 1, data.shape[1]))
        for first in range(0, data.shape[1], BLOCK):
            rows = min(BLOCK, data.shape[1] - first)
            linearise(code, numbers, data, first, rows, self.link_scale, V, G, block)
            J[:, first : first + rows] = block[:, :rows]
        return J[:, : len(self)]

    def gross(self, values: Floats) -> Floats:
        """How far each residual moves if every number in the formula changes by its own size.

        Times the machine's precision, that is the rounding where terms cancel.
        """
        code, numbers = self.program.code.copy(), self.program.numbers.copy()
        numbers[: len(values)] = values
        operations, varies = code[:, 0], code[:, 3]
        varies[:] = operations != COLUMN  # So the constants get slopes too.
        every = replace(self, program=replace(self.program, code=code))
        return np.abs(numbers) @ np.abs(every.linearised(numbers)[:-1])

    def root_of_gram(self, values: Floats) -> Floats:
        """A square R with RᵀR = (J, r)(J, r)ᵀ. Unlike that product, it keeps all the digits."""
        R: Any = np.zeros((len(values) + 1, len(values) + 1))
        for rows in self.blocks():
            R = np.linalg.qr(np.hstack([R.T, self.take(rows).linearised(values)]).T, mode="r")
        return R

    def blocks(self) -> Iterator[slice]:
        """Of so few rows that their slopes stay in the cache."""
        lines = len(self.program.parameters) + 1
        step = _CELLS_AT_ONCE // lines + 4 * lines
        return (slice(first, first + step) for first in range(0, len(self), step))

    @cached_property
    def _data(self) -> Floats:
        rows = len(self.y)
        data = np.empty((self.X.shape[1] + 2, rows + -rows % LANES))
        data[:-2, :rows] = self.X.T
        data[-2, :rows] = np.arcsinh(self.y / self.link_scale) if self.link_scale else self.y
        data[-1, :rows] = self.root_weight
        data[:, rows:] = data[:, rows - 1 : rows]
        data[-1, rows:] = 0
        return data
