"""When more passes of the perceptron have stopped helping."""

from dataclasses import dataclass
from math import inf

# Visits to a row that are worth spending to remove a last mistake: some tens of milliseconds.
LAST_MISTAKE = 8_000_000


@dataclass
class Patience:
    """scikit-learn's test: `epochs` passes in a row that do not lower the loss by `tol`.

    That gives up on separable data whenever the last mistakes take long to go, as they do on
    x = 10, 11, 12, 13. Two theorems tell the cases apart: on separable data the weights keep
    growing until no mistake is left (Novikoff), and on other data they stay bounded (the cycling
    theorem). So a `hopeful` fit goes on while its weights still grow, within a budget that is
    large only when the data is small and the mistakes are few.
    """

    tol: float
    epochs: int
    hopeful: bool
    visits: float  # The cost of one epoch, in visits to a narrow row.

    done: int = 0
    best_loss: float = inf
    helped_at: int = 0
    fewest: float = inf
    fewest_at: int = 0
    largest: tuple[float, float] = (0.0, 0.0)
    grew_at: int = 0

    def runs_out(self, loss: float, mistakes: int, size: tuple[float, float]) -> bool:
        """Take note of an epoch, after which w and b have the squared lengths in `size`."""
        self.done += 1
        if loss <= self.best_loss - self.tol:
            self.helped_at = self.done
        self.best_loss = min(self.best_loss, loss)
        if mistakes < self.fewest:
            self.fewest, self.fewest_at = mistakes, self.done
        if size[0] > self.largest[0] or size[1] > self.largest[1]:
            self.largest = max(size[0], self.largest[0]), max(size[1], self.largest[1])
            self.grew_at = self.done
        if self.done - self.helped_at < self.epochs:
            return False
        growing = self.done < 2 * self.grew_at + 50 + 400 / self.visits
        affordable = (self.done - self.fewest_at) * self.visits * self.fewest**2 < LAST_MISTAKE
        return not (self.hopeful and growing and affordable)

    def epochs_ahead(self) -> int:
        """How many epochs to run before looking again: those that are certain, or a cheap lot."""
        certain = max(self.helped_at, 1) + self.epochs - self.done
        return max(certain, int(min(max(self.done, 16), 10_000 / self.visits)), 1)
