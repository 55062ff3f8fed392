"""What the quadratic rules return: a network of square units, in standard units."""

from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.quadratic.sample import Sample, blocks


class Estimate(NamedTuple):
    """t = slope·z + Σ vₖ (wₖ·z)². The wₖ are the columns of W, with 0 for z's leading 1."""

    slope: Floats
    W: Floats
    v: Floats
    error: float = np.inf
    """The mean squared error expected on new rows."""
    steps: int = 1

    @classmethod
    def of_form(cls, form: Floats, error: float = np.inf) -> "Estimate":
        """The network that computes zᵀ·form·z, with the largest unit first."""
        slope = 2 * form[0]
        slope[0] = form[0, 0]
        squared = np.nonzero(form[1:, 1:].any(axis=0))[0] + 1
        W = np.zeros((len(form), len(squared)))
        v, W[squared] = np.linalg.eigh(form[squared[:, None], squared])
        order = (-np.abs(v)).argsort()
        return cls(slope, W[:, order], v[order], error)

    @property
    def form(self) -> Floats:
        form = self.W * self.v @ self.W.T
        form[0] += self.slope / 2
        form[:, 0] += self.slope / 2
        return form

    def without_parts_below(self, least: float) -> "Estimate":
        """Without the slopes, the units and the columns in units that are so small."""
        large = np.abs(self.v) > least
        W, v = self.W[:, large], self.v[large]
        matters = np.abs(W * v).max(axis=1, keepdims=True, initial=0) > least
        return self._replace(slope=self.slope * (np.abs(self.slope) > least), W=W * matters, v=v)

    def curve(self, Z: Floats) -> Floats:
        """What the units add to each row."""
        return self.v @ np.square(self.W.T @ Z.T)

    def __call__(self, Z: Floats) -> Floats:
        return np.concatenate([Z[b] @ self.slope + self.curve(Z[b]) for b in blocks(*Z.shape)])

    def error_on(self, sample: Sample) -> float:
        """The mean squared error."""
        return float(sample.weight @ (sample.t - self(sample.Z)) ** 2 / len(sample.t))
