"""One square network in training, with what it keeps between batches of rows."""

from dataclasses import dataclass, replace
from enum import StrEnum
from math import ceil

import numpy as np

from rosenblatt.rules.rows import Floats
from rosenblatt.rules.square.pace import Pace
from rosenblatt.rules.square.run import RECIPES, train
from rosenblatt.rules.square.scale import Scale, Spread, balanced

EXACT = 1e-13  # An error, as a share of the target's root mean square.
MOST_RECORDED = 2**27

# Pieces of a trajectory: the hidden and the output weights, as reported, after some steps.
Trail = list[tuple[Floats, Floats]]


class SquareStop(StrEnum):
    """Why training stopped."""

    EXACT = "exact"
    """The error is down to rounding."""
    SETTLED = "settled"
    """Smaller steps no longer help: the data is noisy, or not a form that these units can take."""
    MAX_ITER = "max_iter"
    DIVERGED = "diverged"


@dataclass(frozen=True)
class Learner:
    """Weights W (inputs, units) and v (units,). Only the safe recipe has a spread and a scale."""

    W: Floats
    v: Floats
    key: int
    spread: Spread | None = None
    scale: Scale | None = None
    pace: Pace = Pace()  # noqa: RUF009 (it is frozen)
    steps: int = 0
    diverged: bool = False

    @classmethod
    def new(cls, X: Floats, y: Floats, units: int, recipe: str, key: int) -> "Learner":
        W, v = RECIPES[recipe].start(np.array([key], np.uint64), X.shape[1], units)
        W, v = W.reshape(-1, units), v.ravel()
        if recipe == "classic":
            return cls(W, v, key)
        spread = Spread.empty(X.shape[1]).including(X, y)
        W, v = balanced(W, v) if units >= 2 * len(W) else (W, v)
        return cls(W, v, key, spread, Scale.of(spread))

    def having_seen(self, X: Floats, y: Floats) -> "Learner":
        """Count more rows into the spread, and move to new coordinates if it has drifted."""
        if self.spread is None or self.scale is None:
            return self
        spread = self.spread.including(X, y)
        scale = Scale.of(spread)
        if scale.is_near(self.scale):
            return replace(self, spread=spread)
        W, v = self.W, self.v
        # A narrower network cannot be balanced, and is better off relearning from sound weights.
        if len(v) >= 2 * len(W):
            W, v = balanced(scale.from_user(self.scale.to_user(W)), v)
        return replace(self, W=W, v=v, spread=spread, scale=scale, pace=Pace())

    def trained(
        self, X: Floats, y: Floats, rates: tuple[float, float], passes: int, shuffle: bool,
        trail: Trail,
    ) -> "tuple[Learner, SquareStop]":  # fmt: skip
        """Pass over the rows until there is a reason to stop. A `trail` that has begun goes on."""
        if self.scale is not None:
            X, y = X @ self.scale.forward, y / self.scale.target
        X, y = np.require(X, float, ["C", "A", "W"]), np.require(y, float, ["C", "A", "W"])
        exact = EXACT**2 * max(float(y @ y) / len(y), 1e-6) if self.scale else -1
        learner, stride = self, ceil(self._round_length / len(y))
        for first in range(0, passes, stride):
            numbers = first, min(first + stride, passes)
            learner = learner._after(X, y, rates, numbers, shuffle, trail)
            if learner.diverged:
                return learner, SquareStop.DIVERGED
            if learner.pace.last_error <= exact:
                return learner, SquareStop.EXACT
            if learner.pace.has_settled:
                return learner, SquareStop.SETTLED
        return learner, SquareStop.MAX_ITER

    def _after(
        self, X: Floats, y: Floats, rates: tuple[float, float], passes: tuple[int, int],
        shuffle: bool, trail: Trail,
    ) -> "Learner":  # fmt: skip
        W, v, safe = self.W.copy(), self.v.copy(), self.scale is not None
        recorded = len(y) * (passes[1] - passes[0]) if trail else 0
        if trail and (self.steps + recorded) * (W.size + v.size) > MOST_RECORDED:
            raise ValueError(
                "The weights at every step would take over 1 GB. "
                "Use fewer rows or passes, or record_weights=False."
            )
        record = np.empty((recorded, W.size + v.size))
        rates = (rates[0] * self.pace.gain, rates[1] * self.pace.gain)
        steps, loss, diverged = train(
            W.ravel(), v, X, y, rates, safe, passes, shuffle, self.key, record
        )
        if trail:
            hidden, output = np.hsplit(record[:steps], [W.size])
            trail.append((self.in_user_units(hidden.reshape(-1, *W.shape)), output.copy()))
        pace = self.pace.after(steps, loss, self._round_length) if safe else self.pace
        return replace(self, W=W, v=v, pace=pace, steps=self.steps + steps, diverged=diverged)

    def in_user_units(self, W: Floats) -> Floats:
        """Turn (…, inputs, units) as learnt into (…, units, inputs) as reported."""
        return np.swapaxes(W if self.scale is None else self.scale.to_user(W), -1, -2).copy()

    @property
    def _round_length(self) -> int:
        """Enough steps for progress to show above chance."""
        inputs, units = self.W.shape
        return max(1000, 10 * inputs * min(units, (inputs + 1) // 2))
