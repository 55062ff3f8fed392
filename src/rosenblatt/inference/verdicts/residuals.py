"""The rows on which a formula is judged, and its residuals, made like Gaussian noise of one size.

Fitting moves a formula along its Jacobian, shaped (rows, fitted numbers), and takes the part of
both noise and misfit that lies along that. So only the part at right angles is evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import TINY, Floats, Integers
from rosenblatt.model.family import Family
from rosenblatt.repeats import row_groups

DEPENDENT = 1e-13  # Derivatives that differ by less than this differ only by rounding.
_CLIP = 3.7  # Times the median residual. It leaves 99% of Gaussian noise as it is.
_HUBER_STEPS = 4  # Each moves the fit far less than the last.


class Rival(NamedTuple):
    """Another model's values on the same rows, and how many numbers it fitted or searched for."""

    fitted: Floats
    numbers: int


@dataclass(frozen=True, eq=False)
class Observations:
    """The arguments of `verdict.judge`, on the rows that are evidence."""

    X: Floats
    y: Floats
    fitted: Floats
    weight: Floats
    family: Family
    jacobian: Floats
    only_counted: int
    """Fitted numbers of which only the count is known."""
    rivals: Sequence[Rival]
    categories: Sequence[Integers]

    @cached_property
    def numbers(self) -> int:
        """The fitted numbers, without those that the others could stand in for."""
        sizes = np.abs(self.jacobian).sum(axis=1, keepdims=True)
        return span(self.jacobian / (sizes + TINY)).shape[1] + self.only_counted

    @cached_property
    def groups(self) -> Integers:
        """The same number for rows with the same inputs."""
        return row_groups(self.X)

    @property
    def inputs_left(self) -> int:
        """The different rows of X that test the formula, after each of its numbers has used one."""
        return int(self.groups.max()) + 1 - max(self.numbers, 1)  # The formula 0 is a choice too.

    def errors(self, fitted: Floats) -> Floats:
        """The family's weighted residuals, in units of the largest y, whose square may overflow."""
        unit = (np.abs(self.y).max() or 1.0) ** (1 - self.family.power / 2)
        return np.asarray(self.family.residuals(self.y, fitted) * np.sqrt(self.weight) / unit)

    @cached_property
    def basis(self) -> Floats:
        """The ways in which the fit could move the errors."""
        scale = np.sqrt(self.weight) / self.family.deviation(self.fitted)
        return span(self.jacobian * scale[:, None])

    def residuals(self) -> list["Residuals"]:
        """Under the fit's own family, and then under others, since it may have been the wrong one.

        Least squares is often fitted to relative noise. Errors in the inputs grow with the terms,
        also where those cancel. Weights are not always precisions.
        """
        relative = Family.before_fitting(self.y, "relative").deviation(self.fitted)
        other = relative ** (self.family.power - 1)
        factors = [np.ones(len(other)), np.sqrt(other), other]
        if (terms := np.abs(self.jacobian).sum(axis=1)).all():
            factors.append(self.family.deviation(self.fitted) / terms)
        if np.ptp(self.weight):
            factors.append(1 / np.sqrt(self.weight))
        finite = (one for one in factors if np.isfinite(one).all() and one.any())
        return [Residuals.of(self.errors(self.fitted), self.basis, one) for one in finite]


@dataclass(frozen=True)
class Residuals:
    """`values` have a length of 1, and are at right angles to the orthonormal `basis`.

    Before that each row was multiplied by its `factor`, which is to even out the noise.
    """

    values: Floats
    basis: Floats
    factor: Floats
    log_likelihood: float = 0.0
    """Of noise alone, restricted to what the fit leaves (Patterson and Thompson, 1971)."""

    @classmethod
    def of(cls, errors: Floats, basis: Floats, factor: Floats) -> "Residuals":
        factor = factor / factor.max()
        basis, stretches, _ = np.linalg.svd(basis * factor[:, None], full_matrices=False)
        values = orthogonal_part(errors * factor, basis)
        length, freedom = np.linalg.norm(values) + TINY, len(values) - len(stretches)
        volume = np.log(factor + TINY).sum() - np.log(stretches + TINY).sum()
        return cls(values / length, basis, factor, volume - freedom * np.log(length))

    @property
    def degrees_of_freedom(self) -> int:
        return len(self.values) - self.basis.shape[1]

    @cached_property
    def clipped(self) -> Floats:
        """Huber's pseudo-residuals: clip the outliers, and let the fit move back from them."""
        # A fit can bring as many residuals to zero as it has numbers.
        values, middle = self.values, sum(self.basis.shape) // 2
        for _ in range(_HUBER_STEPS):
            limit = _CLIP * np.sort(np.abs(values))[middle] or 1.0
            clipped = np.clip(values, -limit, limit)
            left = orthogonal_part(clipped, self.basis)
            values = values - (clipped - left)
        return left / (np.linalg.norm(left) + TINY)

    @cached_property
    def shares(self) -> Floats:
        """How much of the sum of squares would go, if each row were left out of the fit."""
        shown = 1 - np.sum(self.basis**2, axis=1)
        return np.asarray(np.minimum(self.values**2 / (shown + np.sqrt(DEPENDENT)), 1 - DEPENDENT))


def span(jacobian: Floats) -> Floats:
    """An orthonormal basis of the columns."""
    sizes = np.abs(jacobian).max(axis=0)
    axes, lengths, _ = np.linalg.svd(jacobian[:, sizes > 0] / sizes[sizes > 0], full_matrices=False)
    return axes[:, lengths > DEPENDENT * lengths.max(initial=0)]


def orthogonal_part(values: Floats, basis: Floats) -> Floats:
    """The part of `values`, shaped (…, rows), at right angles to an orthonormal basis."""
    return values - values @ basis @ basis.T
