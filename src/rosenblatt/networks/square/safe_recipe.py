"""The coordinates in which the safe recipe learns, whatever the data's units, and its pace.

Scaling each column is not enough: on [10, 20]², a², b² and ab are all but the same feature.
So the inputs are whitened. They are not centred, as a shifted quadratic form is no longer one.
"""

from dataclasses import dataclass, replace
from math import hypot, inf
from typing import Annotated

import numpy as np
from scipy.linalg import norm

from rosenblatt.arrays import Floats
from rosenblatt.model.fields import Saved
from rosenblatt.networks.square.network import Moments

# Directions thinner than this, beside the widest, are taken for repeated columns and left out.
THINNEST = 1e-7
# A stream keeps its coordinates until its spread has changed by this factor.
DRIFT = 1.5
SLOWEST = 2.0**-13
LEAST_PROGRESS = 1e-3


def moments_with(X: Floats, y: Floats, seen: Moments | None = None) -> Moments:
    """Of these rows, and of those that were `seen` before."""
    inputs = X.shape[1]
    seen = seen or Moments(0, np.zeros(inputs), np.zeros((inputs, inputs)), 0.0)
    rows = np.empty((inputs + len(X), inputs), order="F")  # As LAPACK takes them.
    rows[:inputs], rows[inputs:] = seen.root, X
    sums, root = seen.sums + rows[inputs:].sum(axis=0), np.asarray(np.linalg.qr(rows, mode="r"))
    return Moments(seen.rows + len(y), sums, root, hypot(seen.target_norm, norm(y)))


@dataclass(frozen=True)
class Whitening:
    """The network sees `X @ forward` and `y / target_unit`. `backward` undoes `forward`."""

    forward: Annotated[Floats, Saved("whiten", shape=["columns", "columns"])]
    backward: Annotated[Floats, Saved("unwhiten", shape=["columns", "columns"])]
    target_unit: float

    @classmethod
    def of(cls, moments: Moments) -> "Whitening":
        sizes, inputs = moments.column_sizes, len(moments.root)
        per_size = np.divide(1.0, sizes, out=np.zeros(inputs), where=sizes > 0)
        _, widths, axes = np.linalg.svd(moments.root * per_size / np.sqrt(moments.rows))
        kept = widths > THINNEST * widths[0]
        widths, axes = widths[kept], axes[kept]
        whiten = per_size[:, None] * (axes.T / widths @ axes)
        unwhiten = (axes.T * widths @ axes) * sizes
        # Far from the origin, the square along the mean is nearly constant, and so is the sum of
        # all other squares. Stretching the mean tells them apart in about 1/inputs of the steps.
        mean = moments.sums / moments.rows @ whiten
        extra = (inputs**0.25 - 1) * np.outer(mean, mean)
        stretch, unstretch = np.eye(inputs) + extra, np.eye(inputs) - extra / (1 + np.trace(extra))
        # At these sizes ‖∇out‖² is about 20 for any number of inputs, so that a step at rate 1
        # is nearly a full one, and the target is about as large as the network's first output.
        input_size = 3.0 * inputs**-0.75
        target_size = 0.1 * inputs * input_size**2
        return cls(
            forward=whiten @ stretch * input_size,
            backward=unstretch @ unwhiten / input_size,
            # Where every target is 0, any unit serves, and a minute one keeps predictions at 0.
            target_unit=(moments.target_size or 1e-100) / target_size,
        )

    def is_near(self, other: "Whitening") -> bool:
        """Whether the two agree, within `DRIFT`, on the target and on every direction."""
        if (
            not DRIFT**-2 < self.target_unit / other.target_unit < DRIFT**2
            or self.rank != other.rank
        ):
            return False
        stretch = np.linalg.svd(other.backward @ self.forward, compute_uv=False)[: self.rank]
        return bool(np.all((stretch > 1 / DRIFT) & (stretch < DRIFT)))

    @property
    def rank(self) -> int:
        return round(float(np.sum(self.backward.T * self.forward)))

    def to_user(self, W: Floats) -> Floats:
        """Turn weights of shape (…, inputs, units) into the user's units."""
        return self.forward @ W * np.sqrt(self.target_unit)

    def from_user(self, W: Floats) -> Floats:
        return self.backward @ W / np.sqrt(self.target_unit)


@dataclass(frozen=True)
class Pace:
    """A factor on the learning rate, revised after each round of steps.

    Full steps suit exact data, but on noisy data they chase it.
    """

    factor: Annotated[float, Saved("rate_factor")] = 1.0
    steps: Annotated[int, Saved("round_steps")] = 0
    loss: Annotated[float, Saved("round_loss")] = 0.0
    """The sum of squared errors over `steps`, the round so far."""
    last_error: float = inf
    """The mean squared error of the round before."""
    error_at_change: float = inf

    def after(self, steps: int, loss: float, round_length: int) -> "Pace":
        steps, loss = self.steps + steps, self.loss + loss
        if steps < round_length:
            return replace(self, steps=steps, loss=loss)
        error = loss / steps
        if error > 10 * self.last_error:  # The stream has moved on to another function.
            return Pace(last_error=error)
        if error >= (1 - LEAST_PROGRESS) * self.last_error:
            return Pace(max(self.factor / 2, SLOWEST), last_error=error, error_at_change=error)
        if error < 0.4 * self.error_at_change:  # More than slowing down alone can explain.
            return Pace(min(self.factor * 2, 1.0), last_error=error, error_at_change=error)
        return replace(self, steps=0, loss=0.0, last_error=error)

    @property
    def has_settled(self) -> bool:
        return self.factor <= SLOWEST


@dataclass(frozen=True)
class SafeState:
    """What the safe recipe keeps beside the weights."""

    moments: Annotated[Moments, Saved(flat=True)]
    whitening: Annotated[Whitening, Saved(flat=True)]
    pace: Annotated[Pace, Saved(flat=True)] = Pace()


def balanced(W: Floats, v: Floats) -> tuple[Floats, Floats]:
    """Rebuild a network so that it has a unit of each sign along each axis of its form.

    A unit with small weights has small gradients, so an axis that the form does not use would be
    learnt ever more slowly. Here its two units are both large, and cancel. The function is the
    same, unless it is far larger than any target. This takes two units for each input.
    """
    inputs, units = W.shape
    values, axes = np.linalg.eigh(W * v @ W.T)
    cushion = 0.1 * inputs
    values = np.clip(values, -10 * cushion, 10 * cushion)
    signs = np.where(np.arange(units) % 2, -1.0, 1.0)
    axis = np.arange(units) // 2 % inputs
    place = np.arange(units) % (2 * inputs)
    squares = (np.hypot(values[axis], cushion) + signs * values[axis]) / 2
    return axes[:, axis] * np.sqrt(squares / np.bincount(place)[place]), signs
