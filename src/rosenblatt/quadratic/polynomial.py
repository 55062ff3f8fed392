"""A quadratic in the user's units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from rosenblatt.arrays import Booleans, Floats, ReadOnlyArrays, read_only
from rosenblatt.model.expression import Expression, Formula
from rosenblatt.model.expression.centres import round_centres, rows_within, without_rounding
from rosenblatt.model.expression.polynomials import quadratic
from rosenblatt.model.expression.simplify import MOST_TERMS, arranged
from rosenblatt.model.fields import Saved
from rosenblatt.model.ranges import Ranges

_BLOCK_CELLS = 2**17  # A megabyte, which stays in the cache.
_BLOCK_ROWS = 512  # The fewest that make a quick matrix product.


@dataclass(frozen=True)
class Polynomial(ReadOnlyArrays):
    """y = level + slope·c + uᵀ·core·u, where c = x − centre and u = c·basis.

    A fit to noisy rows stays centred, so that columns far from zero lose no digits. An exact law
    has the columns themselves as its basis, so that small terms lose none beside large ones.
    """

    centre: Annotated[Floats, Saved(shape=["columns"])]
    level: float
    slope: Annotated[Floats, Saved(shape=["columns"])]
    basis: Annotated[Floats, Saved(shape=["columns", "rank"])]
    core: Annotated[Floats, Saved(shape=["rank", "rank"])]
    mean: Annotated[Floats, Saved(shape=["columns"])]
    ranges: Annotated[Ranges, Saved(flat=True)]
    """These two are of the rows that it was fitted to."""

    def __call__(self, X: Floats) -> Floats:
        return self.values(X)[:, None]

    def values(self, X: Floats) -> Floats:
        y = np.empty(len(X))
        for b in blocks(len(X), 4 * X.shape[1]):
            centred = X[b] - self.centre
            u = centred @ self.basis
            y[b] = centred @ self.slope + np.einsum("ij,ij->i", u @ self.core, u) + self.level
        return y

    def expressions(self, names: Sequence[str]) -> tuple[Expression, ...]:
        return (self.formula(tuple(names))[0].expression,)

    def formula(self, names: tuple[str, ...]) -> tuple[Formula, float]:
        """Multiplied out, about round centres for columns far from zero, and its constant."""
        form, rows = self.form, rows_within(self.ranges.low, self.ranges.high)
        centres = round_centres(self.values, rows, self.is_used)
        level, slope = self.about_zero
        if centres.any():
            slope = self.slope + 2 * form @ (centres - self.centre)
            level = float(self.values(centres[None])[0])
        formula = Formula(names, quadratic(form, slope, level, names, centres))
        if np.count_nonzero(np.triu(form)) <= MOST_TERMS:
            formula = without_rounding(formula, rows) if centres.any() else formula
            formula = Formula(names, arranged(formula.expression, names))
        return formula, level

    @property
    def is_used(self) -> Booleans:
        """For each column, whether it bears on the answers."""
        return np.logical_or(self.about_zero[1], self.units[0].any(axis=0))

    @cached_property
    def about_zero(self) -> tuple[float, Floats]:
        """b and w in y = b + w·x + xᵀ·form·x."""
        u = self.centre @ self.basis
        constant = self.level - self.slope @ self.centre + u @ self.core @ u
        return float(constant), read_only(self.slope - 2 * self.basis @ (self.core @ u))

    @property
    def form(self) -> Floats:
        """The symmetric matrix, with zeros where the units cancel to within rounding."""
        form = self.basis @ self.core @ self.basis.T
        if np.count_nonzero(self.basis) > self.basis.shape[1]:
            sizes = np.abs(self.basis).max(axis=1) * np.sqrt(np.abs(self.core).max())
            form[np.abs(form) < 1e-14 * np.outer(sizes, sizes)] = 0
        return form

    @cached_property
    def units(self) -> tuple[Floats, Floats]:
        """The fewest rows wₖ, and the signs vₖ, with xᵀ·form·x = Σ vₖ (wₖ·x)²; largest first."""
        sizes, turn = np.linalg.eigh(self.core)
        order = (-np.abs(sizes)).argsort()
        order = order[np.abs(sizes[order]) > 1e-13 * np.abs(sizes).max(initial=0)]
        hidden = (self.basis @ turn * np.sqrt(np.abs(sizes))).T[order]
        return read_only(hidden), read_only(np.sign(sizes[order]))


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Runs of neighbouring rows, to work on one at a time."""
    step = max(_BLOCK_CELLS // max(width, 1), _BLOCK_ROWS)
    return (slice(first, first + step) for first in range(0, rows, step))
