"""When the safe recipe slows down. Full steps suit exact data, but on noisy data they chase it."""

from dataclasses import dataclass, replace
from math import inf

SLOWEST = 2.0**-13
LEAST_PROGRESS = 1e-3


@dataclass(frozen=True)
class Pace:
    """A factor on the learning rate, revised after each round of steps."""

    factor: float = 1.0
    steps: int = 0
    loss: float = 0.0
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
