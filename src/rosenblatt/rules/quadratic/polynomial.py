"""A quadratic in the user's units."""

from dataclasses import dataclass

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.rules.quadratic.sample import Fit, Scale, blocks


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
    def of_fit(cls, fit: Fit, scale: Scale, inputs: int) -> "Polynomial":
        centre, slope, basis = np.zeros(inputs), np.zeros(inputs), np.zeros((inputs, len(fit.v)))
        centre[scale.columns] = scale.centre
        slope[scale.columns] = fit.slope[1:] * scale.size / scale.spread
        basis[scale.columns] = fit.W[1:] / scale.spread[:, None]
        level = float(scale.level + scale.size * fit.slope[0])
        return cls(centre, level, slope, basis, np.diag(fit.v * scale.size))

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
