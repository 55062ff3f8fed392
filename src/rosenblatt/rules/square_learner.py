"""One square network in training, with what it keeps between batches of rows."""

from dataclasses import dataclass, replace

import numpy as np

from rosenblatt.rules.square import Floats
from rosenblatt.rules.square_pace import Pace
from rosenblatt.rules.square_run import RECIPES, start_one, train
from rosenblatt.rules.square_scale import Scale, Spread, balanced

MOST_RECORDED = 2**27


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
        W, v, parts = np.empty((X.shape[1], units)), np.empty(units), RECIPES[recipe]
        start_one(W.ravel(), v, key, parts.opposite_signs, parts.small_start)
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

    def scaled(self, X: Floats, y: Floats) -> tuple[Floats, Floats]:
        """The rows as the network sees them."""
        if self.scale is not None:
            X, y = X @ self.scale.forward, y / self.scale.target
        return np.require(X, float, ["C", "A", "W"]), np.require(y, float, ["C", "A", "W"])

    def trained(
        self,
        rows: tuple[Floats, Floats],
        rates: tuple[float, float],
        passes: tuple[int, int],
        shuffle: bool,
        record: bool,
    ) -> "tuple[Learner, tuple[Floats, Floats]]":
        """Pass over scaled rows. Also returns the user's weights after each recorded step."""
        W, v = self.W.copy(), self.v.copy()
        recorded = len(rows[1]) * (passes[1] - passes[0]) if record else 0
        if record and (self.steps + recorded) * (W.size + v.size) > MOST_RECORDED:
            raise ValueError(
                "The weights at every step would take over 1 GB. "
                "Use fewer rows or passes, or record_weights=False."
            )
        trail = np.empty((recorded, W.size + v.size))
        rates = (rates[0] * self.pace.gain, rates[1] * self.pace.gain)
        safe = self.scale is not None
        steps, loss, diverged = train(
            W.ravel(), v, *rows, rates, safe, passes, shuffle, self.key, trail
        )
        pace = self.pace.after(steps, loss, self.round_length) if safe else self.pace
        after = replace(self, W=W, v=v, pace=pace, steps=self.steps + steps, diverged=diverged)
        hidden = self.in_user_units(trail[:steps, : W.size].reshape(-1, *W.shape))
        return after, (hidden, trail[:steps, W.size :].copy())

    def in_user_units(self, W: Floats) -> Floats:
        """Turn (…, inputs, units) as learnt into (…, units, inputs) as reported."""
        return np.swapaxes(W if self.scale is None else self.scale.to_user(W), -1, -2).copy()

    @property
    def round_length(self) -> int:
        """Enough steps for progress to show above chance."""
        inputs, units = self.W.shape
        return max(1000, 10 * inputs * min(units, (inputs + 1) // 2))
