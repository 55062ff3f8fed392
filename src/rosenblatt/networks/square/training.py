"""One square network in training: what it keeps between batches of rows, and its every step."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from math import ceil
from typing import Annotated

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.estimators.steps import Record, Steps, visits
from rosenblatt.model.fields import Saved
from rosenblatt.networks.square.passes import RECIPES, Trajectory, train
from rosenblatt.networks.square.safe_recipe import SafeState, Whitening, balanced, moments_with

EXACT = 1e-13  # An error, as a share of the target's root mean square.
MOST_RECORDED = 2**27


class SquareStop(StrEnum):
    """Why training stopped."""

    EXACT = "exact"
    """The error is down to rounding."""
    SETTLED = "settled"
    """Smaller steps no longer help: the data is noisy, or not a form that these units can take."""
    MAX_ITER = "max_iter"
    DIVERGED = "diverged"


@dataclass(frozen=True)
class TrainingState:
    """The weights as they are learnt, and what else a stream needs in order to go on."""

    W: Annotated[Floats, Saved("hidden_weights", shape=["columns", "units"])]
    v: Annotated[Floats, Saved("output_weights", shape=["units"])]
    key: Annotated[int, Saved("seed")]
    safe: Annotated[SafeState | None, Saved("safe_recipe")] = None
    steps: int = 0
    diverged: bool = False

    @classmethod
    def new(cls, X: Floats, y: Floats, units: int, recipe: str, key: int) -> "TrainingState":
        W, v = RECIPES[recipe].start(np.array([key], np.uint64), X.shape[1], units)
        W, v = W.reshape(-1, units), v.ravel()
        if recipe == "classic":
            return cls(W, v, key)
        moments = moments_with(X, y)
        W, v = balanced(W, v) if units >= 2 * len(W) else (W, v)
        return cls(W, v, key, SafeState(moments, Whitening.of(moments)))

    def having_seen(self, X: Floats, y: Floats) -> "TrainingState":
        """Count more rows into the moments, and move to new coordinates if they have drifted."""
        if (safe := self.safe) is None:
            return self
        moments = moments_with(X, y, safe.moments)
        whitening = Whitening.of(moments)
        if whitening.is_near(safe.whitening):
            safe = SafeState(moments, safe.whitening, safe.pace)
            return TrainingState(self.W, self.v, self.key, safe, self.steps, self.diverged)
        W, v = self.W, self.v
        # A narrower network cannot be balanced, and is better off relearning from sound weights.
        if len(v) >= 2 * len(W):
            W, v = balanced(whitening.from_user(safe.whitening.to_user(W)), v)
        return replace(self, W=W, v=v, safe=SafeState(moments, whitening))

    def trained(
        self, X: Floats, y: Floats, rates: tuple[float, float], passes: int, shuffle: bool,
        trail: list[Trajectory],
    ) -> "tuple[TrainingState, SquareStop]":  # fmt: skip
        """Pass over the rows until there is a reason to stop. A `trail` that has begun goes on."""
        if self.safe:
            X, y = X @ self.safe.whitening.forward, y / self.safe.whitening.target_unit
        X, y = np.require(X, float, ["C", "A", "W"]), np.require(y, float, ["C", "A", "W"])
        exact = EXACT**2 * max(float(y @ y) / len(y), 1e-6)
        state, stride = self, ceil(self._round_length / len(y))
        for first in range(0, passes, stride):
            numbers = first, min(first + stride, passes)
            state = state._after(X, y, rates, numbers, shuffle, trail)
            if state.diverged:
                return state, SquareStop.DIVERGED
            if state.safe and state.safe.pace.last_error <= exact:
                return state, SquareStop.EXACT
            if state.safe and state.safe.pace.has_settled:
                return state, SquareStop.SETTLED
        return state, SquareStop.MAX_ITER

    def _after(
        self, X: Floats, y: Floats, rates: tuple[float, float], passes: tuple[int, int],
        shuffle: bool, trail: list[Trajectory],
    ) -> "TrainingState":  # fmt: skip
        W, v, safe = self.W.copy(), self.v.copy(), self.safe
        recorded = len(y) * (passes[1] - passes[0]) if trail else 0
        if trail and (self.steps + recorded) * (W.size + v.size) > MOST_RECORDED:
            raise ValueError(
                "The weights at every step would take over 1 GB. "
                "Use fewer rows or passes, or record_weights=False."
            )
        record = np.empty((recorded, W.size + v.size))
        if safe:
            rates = (rates[0] * safe.pace.factor, rates[1] * safe.pace.factor)
        steps, loss, diverged = train(
            W.ravel(), v, X, y, rates, bool(safe), passes, shuffle, self.key, record
        )
        if trail:
            hidden, output = np.hsplit(record[:steps], [W.size])
            trail.append(
                Trajectory(self.in_user_units(hidden.reshape(-1, *W.shape)), output.copy())
            )
        if safe:
            pace = safe.pace.after(steps, loss, self._round_length)
            safe = SafeState(safe.moments, safe.whitening, pace)
        return TrainingState(W, v, self.key, safe, self.steps + steps, diverged)

    def in_user_units(self, W: Floats) -> Floats:
        """Turn (…, inputs, units) as learnt into (…, units, inputs) as reported."""
        return np.swapaxes(self.safe.whitening.to_user(W) if self.safe else W, -1, -2).copy()

    @property
    def _round_length(self) -> int:
        """Enough steps for progress to show above chance."""
        inputs, units = self.W.shape
        return max(1000, 10 * inputs * min(units, (inputs + 1) // 2))


@dataclass(frozen=True, eq=False)
class SquareReplay:
    """A copy of the rows, the start, and the weights after each step, in pieces."""

    X: Floats
    y: Floats
    shuffled: bool
    start: TrainingState
    pieces: list[Trajectory]

    @property
    def record_count(self) -> int:
        return sum(len(piece.output) for piece in self.pieces)

    def steps(self) -> Iterator[Record]:
        W, v = self.start.in_user_units(self.start.W), self.start.v
        weights = (pair for p in self.pieces for pair in zip(p.hidden, p.output, strict=True))
        steps = zip(weights, visits(len(self.y), self.shuffled, self.start.key), strict=False)
        for step, ((next_W, next_v), (number, row)) in enumerate(steps, start=1):
            with np.errstate(all="ignore"):  # A run that diverges may overflow.
                score = float(v @ (W @ self.X[row]) ** 2)
            yield {
                "step": step,
                "pass": number,
                "row": row,
                "inputs": self.X[row].tolist(),
                "label": float(self.y[row]),
                "score": score,
                "updated": not (np.array_equal(W, next_W) and np.array_equal(v, next_v)),
                "hidden_before": W.tolist(),
                "output_before": v.tolist(),
                "hidden_after": next_W.tolist(),
                "output_after": next_v.tolist(),
            }
            W, v = next_W, next_v


@dataclass(frozen=True, eq=False)
class SquareHistory(Steps):
    """The course of the last `fit` or `partial_fit`.

    In `records()`, `score` is the network's output with `hidden_before` (W) and `output_before`
    (v); `hidden_after` and `output_after` are the result, and `updated` says whether they differ.
    """

    replay: SquareReplay | None = field(default=None, repr=False)
