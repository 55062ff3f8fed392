"""What is to be run, and the sums that any number of its runs leave."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import reduce
from numbers import Integral, Real
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

MOST_RUNS = 10**10
MOST_STEPS = 10**6
NO_RUN = MOST_RUNS  # The example of an outcome that no run had.


@dataclass(frozen=True, eq=False)
class Tally:
    """Whole numbers only, so that neither threads nor machines can change a sum."""

    runs: int
    sums: dict[str, NDArray[Any]]
    examples: NDArray[np.int64]

    def __add__(self, other: "Tally") -> "Tally":
        sums = {name: part + other.sums[name] for name, part in self.sums.items()}
        return Tally(self.runs + other.runs, sums, np.minimum(self.examples, other.examples))


class Experiment(ABC):
    """Checked settings. Runs are numbered from 0, and each follows from the seed and its number."""

    runs: int
    seed: int

    @property
    @abstractmethod
    def cost(self) -> float:
        """Roughly the nanoseconds that one run takes."""

    @abstractmethod
    def count(self, first: int, runs: int) -> Tally:
        """Train and count consecutive runs."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The settings but `runs`, as plain values."""

    @property
    def chunk(self) -> int:
        """The runs that are counted together: a power of two that takes some 10 ms, if any does."""
        return 2 ** int(np.clip(np.log2(1e7 / self.cost), 0, 14))

    def count_chunks(self, first: int, stop: int) -> Tally:
        starts = range(first, stop, self.chunk)
        return reduce(add, (self.count(at, min(self.chunk, stop - at)) for at in starts))

    def _whole(self, name: str, low: int, high: int) -> None:
        """Check a setting, and store it as an int. 1e6 is a whole number too."""
        value = getattr(self, name)
        number = isinstance(value, Real) and not isinstance(value, bool)
        if not (number and low <= value <= high and value % 1 == 0):
            shown = f"{value:,}" if isinstance(value, Integral) else repr(value)
            raise ValueError(f"{name} must be a whole number from {low} to {high:,}, not {shown}.")
        object.__setattr__(self, name, int(value))


def checked_rate(rate: Any) -> float:
    if isinstance(rate, bool) or not isinstance(rate, Real) or not 1e-12 <= float(rate) <= 1e6:
        raise ValueError(f"The learning rate must be a number from 1e-12 to 1e6, not {rate!r}.")
    return float(rate)
