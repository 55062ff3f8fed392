"""How much rows count. Only the ratios of their weights matter."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.reading import Rows


@dataclass(frozen=True)
class Amount:
    """Some rows, and the sums of their weights and of the squares of those."""

    rows: int = 0
    weight: float = 0.0
    squares: float = 0.0

    @classmethod
    def of(cls, weight: Floats | None, rows: int) -> Self:
        if weight is None:
            return cls(rows, rows, rows)
        return cls(rows, float(weight.sum()), float(weight @ weight))

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.rows + other.rows, self.weight + other.weight, self.squares + other.squares
        )

    @property
    def effective_rows(self) -> float:
        """Kish's number: so many rows of equal weight would give a mean that is as sure."""
        return self.weight**2 / self.squares


def or_ones(weight: Floats | None, rows: int) -> Floats:
    return np.ones(rows) if weight is None else weight


def bars_or_weights(rows: Rows) -> tuple[Floats | None, Floats | None]:
    """For a fit, which takes at most one of them. The weights average 1.

    Where rows have both, a row of four times the average weight has a bar that is half as long.
    """
    if rows.weight is None:
        return rows.sigma, None
    weight = rows.weight / rows.weight.mean()
    return (None, weight) if rows.sigma is None else (rows.sigma / np.sqrt(weight), None)
