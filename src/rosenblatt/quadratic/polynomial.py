"""A quadratic in the user's units."""

from dataclasses import dataclass

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.quadratic.estimate import Estimate
from rosenblatt.quadratic.sample import Standardisation, blocks


@dataclass(frozen=True)
class Polynomial:
    """y = level + slope·c + uᵀ·core·u, where c = x − centre and u = c·basis.

    A fit to noisy rows stays centred, so that columns far from zero lose no digits. An exact law
    has the columns themselves as its basis, so that small terms lose none beside large ones.
    """

    centre: Floats
    level: float
    slope: Floats
    basis: Floats
    core: Floats
    mean: Floats | None = None
    """Of the rows that it was fitted to, where that is not `centre`."""

    @classmethod
    def of(cls, estimate: Estimate, standard: Standardisation, inputs: int) -> "Polynomial":
        centre, slope = np.zeros(inputs), np.zeros(inputs)
        basis, columns = np.zeros((inputs, len(estimate.v))), standard.columns
        centre[columns] = standard.centre
        slope[columns] = estimate.slope[1:] * standard.size / standard.spread
        basis[columns] = estimate.W[1:] / standard.spread[:, None]
        level = float(standard.level + standard.size * estimate.slope[0])
        return cls(centre, level, slope, basis, np.diag(estimate.v * standard.size))

    @classmethod
    def of_law(
        cls, form: Floats, origin: Floats, units: Floats, standard: Standardisation, inputs: int
    ) -> "Polynomial":
        """y = zᵀ·form·z, where z is 1 and then (x[columns] − origin) / units."""
        centre, slope, mean = np.zeros(inputs), np.zeros(inputs), np.zeros(inputs)
        columns, core = standard.columns, form[1:, 1:]
        centre[columns], mean[columns] = origin, standard.centre
        slope[columns] = 2 * form[0, 1:] / units
        used = np.flatnonzero(core.any(axis=0))
        basis = np.zeros((inputs, len(used)))
        basis[columns[used], np.arange(len(used))] = 1 / units[used]
        return cls(centre, float(form[0, 0]), slope, basis, core[np.ix_(used, used)], mean)

    def __call__(self, X: Floats) -> Floats:
        y = np.empty(len(X))
        for b in blocks(len(X), 4 * X.shape[1]):
            centred = X[b] - self.centre
            u = centred @ self.basis
            y[b] = centred @ self.slope + np.einsum("ij,ij->i", u @ self.core, u) + self.level
        return y

    def about_zero(self) -> tuple[float, Floats]:
        """b and w in y = b + w·x + xᵀ·form·x."""
        u = self.centre @ self.basis
        constant = self.level - self.slope @ self.centre + u @ self.core @ u
        return float(constant), self.slope - 2 * self.basis @ (self.core @ u)

    @property
    def form(self) -> Floats:
        """The symmetric matrix, with zeros where the units cancel to within rounding."""
        form = self.basis @ self.core @ self.basis.T
        if np.count_nonzero(self.basis) > self.basis.shape[1]:
            sizes = np.abs(self.basis).max(axis=1) * np.sqrt(np.abs(self.core).max())
            form[np.abs(form) < 1e-14 * np.outer(sizes, sizes)] = 0
        return form

    def units(self) -> tuple[Floats, Floats]:
        """The fewest rows wₖ, and the signs vₖ, with xᵀ·form·x = Σ vₖ (wₖ·x)²; largest first."""
        sizes, turn = np.linalg.eigh(self.core)
        order = (-np.abs(sizes)).argsort()
        order = order[np.abs(sizes[order]) > 1e-13 * np.abs(sizes).max(initial=0)]
        return (self.basis @ turn * np.sqrt(np.abs(sizes))).T[order], np.sign(sizes[order])
