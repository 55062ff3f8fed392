"""A network of product units, and the changes that can be made to its shape."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, combinations_with_replacement
from typing import Any

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.rules.product import SUMS, Wiring, linearise, room
from rosenblatt.search.sample import Sample, Scale


@dataclass(frozen=True, eq=False)
class Network:
    """`theta` and `odd` as in `rules.product`, with `free` marking what is learnt.

    The factor c gives the scale, so each sum holds at least one coefficient fixed: its anchor.
    """

    theta: Floats
    free: Integers
    odd: Integers
    above: int = 1
    power: int = 1

    @classmethod
    def of(
        cls, coefficients: Any, exponents: Floats, odd: Integers, above: int, power: int = 1,
        factor: float = 1.0,
    ) -> "Network":  # fmt: skip
        """A network with fixed exponents and free coefficients."""
        theta = np.zeros((len(exponents) + 1, exponents.shape[1] + 1))
        theta[0, 0], theta[1:, 0], theta[1:, 1:] = factor, coefficients, exponents
        free = np.zeros(theta.shape, bool)
        free[:, 0] = True
        return cls(theta, free, np.vstack([np.zeros_like(odd[:1]), odd]), above, power).tidied()

    @property
    def terms(self) -> int:
        return len(self.theta) - 1

    @property
    def size(self) -> int:
        """The terms and factors in its formula."""
        return self.terms + int(np.count_nonzero(self.exponents))

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        """The power p, and the units in N and in D."""
        return self.power, self.above, self.terms - self.above

    @cached_property
    def sides(self) -> list[slice]:
        """The rows of N, and those of D if there are any."""
        below = [slice(self.above + 1, self.terms + 1)] * (self.above < self.terms)
        return [slice(1, self.above + 1), *below]

    @cached_property
    def exponents(self) -> Floats:
        """Each unit's whole exponents, the shared ones included, in rows as in `theta`."""
        exponents = self.theta[:, 1:].copy()
        exponents[1 : self.above + 1] += exponents[0]
        exponents[0] = 0
        return exponents

    @cached_property
    def used(self) -> Integers:
        """Whether each column plays a part."""
        return np.asarray(((self.exponents != 0) | self.odd | self.free[:, 1:]).any(0))

    @cached_property
    def shared_signs(self) -> Integers:
        """The columns whose sign all of N takes. Under a root, that sign stands outside it."""
        return np.asarray(self.odd[self.sides[0]].all(0))

    @cached_property
    def wiring(self) -> Wiring:
        free = np.array(self.free.nonzero()).T.copy()
        return Wiring(self.odd, self.above, self.power, free)

    def linearised(self, sample: Sample, slopes: bool = True) -> tuple[Floats, Floats, Floats]:
        """The units, the sums and the slopes on every row."""
        wiring = self.wiring if slopes else self.wiring._replace(free=self.wiring.free[:0])
        rows = len(sample)
        T, sums, J = (room(lines, rows) for lines in (len(self.theta), SUMS, len(wiring.free)))
        linearise(sample.data, 0, rows, self.theta, wiring, T, sums, J)
        return T[:, :rows], sums[:, :rows], J[:, :rows]

    def tidied(self) -> "Network":
        """The same function in its plainest form, with an anchor in each sum."""
        theta, free, odd, above = self._distinct_units()
        power = self.power
        for side, way in (slice(1, above + 1), 1), (slice(above + 1, None), -1):
            c, loose = theta[side, 0], free[side, 0]
            if len(c) and loose.all():
                anchor = np.abs(c).argmax()
                size = abs(c[anchor]) or 1.0
                c /= size
                loose[anchor], theta[0, 0] = False, theta[0, 0] * size ** (way / power)
        if len(theta) == above + 2:  # A D of one unit divides into N.
            theta[0, 1:] -= theta[-1, 1:]
            theta[1:-1, 0] /= theta[-1, 0] or 1.0
            free[0], odd[1:-1] = free[0] | free[-1], odd[1:-1] ^ odd[-1]
            theta, free, odd = theta[:-1], free[:-1], odd[:-1]
        if above == 1:  # An N of one unit has only shared exponents.
            theta[0, 1:], free[0] = theta[0, 1:] + theta[1, 1:], free[0] | free[1]
            theta[1, 1:], free[1] = 0, False
        if len(theta) == 2 and power == 2:  # The root of one unit is a unit.
            theta[0, 1:], theta[1, 0], power = theta[0, 1:] / 2, np.sqrt(abs(theta[1, 0])), 1
        return Network(theta, free, odd, above, power)

    def _distinct_units(self) -> tuple[Floats, Integers, Integers, int]:
        """`theta`, `free`, `odd` and `above`, with equal units added up and idle ones left out."""
        theta, free = self.theta + 0.0, self.free.copy()  # −0 + 0 has the bytes of 0.
        c, movable, kept = theta[:, 0], np.asarray(free[:, 1:].any(1)), []
        for side in self.sides:
            units = range(side.start, side.stop)
            first: dict[bytes, int] = {}
            for k in (k for k in units if not movable[k]):
                twin = first.setdefault(theta[k, 1:].tobytes() + self.odd[k].tobytes(), k)
                if twin != k:
                    c[twin], c[k], free[twin, 0] = c[twin] + c[k], 0, True
            kept.append([k for k in units if c[k]] or [side.start])
        rows = np.array([0, *chain(*kept)])
        return theta[rows], free[rows], self.odd[rows], len(kept[0])

    def with_unit(self, below: bool, exponents: Floats, odd: Integers) -> "Network":
        """One more unit in N or `below` in D. Its coefficient is free, and starts at 0."""
        rows, odds = [np.append(0.0, exponents)], [odd]
        if below and self.above == self.terms:
            rows, odds = [np.eye(1, len(rows[0]))[0], *rows], [np.zeros_like(odd), odd]
        loose = np.zeros((len(rows), len(rows[0])), bool)
        loose[-1, 0], at = True, (self.terms if below else self.above) + 1
        pairs = (self.theta, rows), (self.free, loose), (self.odd, odds)
        theta, free, signs = (np.concatenate([old[:at], new, old[at:]]) for old, new in pairs)
        return Network(theta, free, signs, self.above + (not below), self.power)

    def loosened(self, scale: Scale, columns: Integers | None = None) -> "Network":
        """Every coefficient free, and every exponent of the columns in use."""
        theta, free = self.theta.copy(), np.zeros_like(self.free)
        free[:, 0] = True
        free[:, 1:] = (self.used if columns is None else columns) & scale.two_sizes
        # At x = 0 a unit jumps as its exponent passes zero, so the lowest power stays as it is.
        lowest = self.exponents[self.sides[-1]].min(0) if len(self.sides) > 1 else 0
        movable = ~scale.has_zero | (self.exponents - lowest > 0.05)
        movable[0] = movable[self.sides[0]].all(0)
        free[:, 1:] &= movable
        # The shared exponents can move a whole sum, so those of its largest unit stay fixed.
        for side, way in zip(self.sides, (1, -1), strict=False):
            largest = side.start + np.abs(theta[side, 0]).argmax()
            common = theta[largest, 1:] * free[0, 1:]
            theta[side, 1:] -= common
            theta[0, 1:] += way * common
            free[largest, 1:] &= ~free[0, 1:]
        return replace(self, theta=theta, free=free).tidied()

    def under_a_root(self) -> "Network":
        """The same function as the square root of its square, multiplied out."""
        if self.terms == 1:
            theta = self.theta.copy()
            theta[0, 1:] *= 2
            return replace(self, theta=theta, power=2)
        parts: list[list[Any]] = []
        for side in self.sides:
            c, e, odd = self.theta[side, 0], self.theta[side, 1:], self.odd[side]
            pairs = combinations_with_replacement(range(len(c)), 2)
            parts.append(
                [((1 + (a < b)) * c[a] * c[b], e[a] + e[b], odd[a] ^ odd[b]) for a, b in pairs]
            )
        c, e, odd = (np.array(column) for column in zip(*chain(*parts), strict=True))
        square = Network.of(c, e, odd, len(parts[0]), 2, self.theta[0, 0])
        square.theta[0, 1:] += 2 * self.theta[0, 1:]
        square.free[0] = self.free[0]
        square.odd[square.sides[0]] ^= self.shared_signs
        return square
