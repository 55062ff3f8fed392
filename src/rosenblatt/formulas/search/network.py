"""A network of product units, and the changes that can be made to its shape."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rosenblatt.arrays import Booleans, Floats
from rosenblatt.compiled.lines import padded
from rosenblatt.formulas.search.rule import SUMS, Wiring, linearise
from rosenblatt.formulas.search.sample import Sample, Summary

# At x = 0 a term jumps as its exponent passes zero, so one that is this close stays where it is.
_NEAR_JUMP = 0.05


class Shape(NamedTuple):
    power: int
    terms_above: int
    terms_below: int


class Linearised(NamedTuple):
    """What `rules.product.linearise` fills, with one column for each row of a sample."""

    products: Floats
    sums: Floats
    slopes: Floats


@dataclass(frozen=True, eq=False)
class Network:
    """y = c · (N / D)^(1/power), with `theta` and `odd` as in `rules.product`.

    For 5·a·(b + 0.3·c²) / (1 + 2·b), in which `terms_above` is 2, `theta` is

        coefficient  a  b  c
            5        1  0  0     the factor c, and the exponents that all of N shares
            1        0  1  0     N
            0.3      0  0  2
            1        0  0  0     D
            2        0  1  0

    `free` marks the numbers that are learnt. The factor gives the scale, so each sum holds at least
    one coefficient fixed: its anchor.
    """

    theta: Floats
    free: Booleans
    odd: Booleans
    terms_above: int = 1
    power: int = 1

    @classmethod
    def of(
        cls, coefficients: ArrayLike, exponents: Floats, odd: Booleans, terms_above: int,
        power: int = 1, factor: float = 1.0,
    ) -> "Network":  # fmt: skip
        """A network with fixed exponents and free coefficients."""
        theta = np.zeros((len(exponents) + 1, exponents.shape[1] + 1))
        theta[0, 0], theta[1:, 0], theta[1:, 1:] = factor, coefficients, exponents
        free = np.zeros(theta.shape, bool)
        free[:, 0] = True
        odd = np.vstack([np.zeros_like(odd[:1]), odd])
        return cls(theta, free, odd, terms_above, power).tidied()

    @property
    def terms(self) -> int:
        return len(self.theta) - 1

    @property
    def has_denominator(self) -> bool:
        return self.terms_above < self.terms

    @property
    def size(self) -> int:
        """The terms and factors in its formula."""
        return self.terms + int(np.count_nonzero(self.exponents))

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.power, self.terms_above, self.terms - self.terms_above)

    @cached_property
    def above(self) -> slice:
        """The rows of `theta` that are N's."""
        return slice(1, self.terms_above + 1)

    @cached_property
    def below(self) -> slice:
        return slice(self.terms_above + 1, self.terms + 1)

    @cached_property
    def sides(self) -> list[slice]:
        """The rows of N, and those of D if there are any."""
        return [self.above, self.below] if self.has_denominator else [self.above]

    @cached_property
    def exponents(self) -> Floats:
        """Each term's exponents, the shared ones included, in rows as in `theta`."""
        exponents = self.theta[:, 1:].copy()
        exponents[self.above] += exponents[0]
        exponents[0] = 0
        return exponents

    @cached_property
    def used(self) -> Booleans:
        """Whether each column plays a part."""
        return np.asarray(((self.exponents != 0) | self.odd | self.free[:, 1:]).any(axis=0))

    @cached_property
    def shared_signs(self) -> Booleans:
        """The columns whose sign all of N takes. Under a root, that sign stands outside it."""
        return np.asarray(self.odd[self.above].all(axis=0))

    @cached_property
    def wiring(self) -> Wiring:
        places = np.array(self.free.nonzero()).T.copy()
        return Wiring(self.odd, self.terms_above, self.power, places)

    @property
    def parameters(self) -> int:
        """How many numbers are free."""
        return len(self.wiring.free)

    def anchor(self, side: slice) -> int:
        """The row of a sum's first fixed coefficient."""
        return int(side.start + self.free[side, 0].argmin())

    def linearised(self, sample: Sample, slopes: bool = True) -> Linearised:
        wiring = self.wiring if slopes else self.wiring._replace(free=self.wiring.free[:0])
        rows = len(sample)
        T, sums, J = (padded(lines, rows) for lines in (len(self.theta), SUMS, len(wiring.free)))
        linearise(sample.padded_rows, 0, rows, self.theta, wiring, T, sums, J)
        return Linearised(T[:, :rows], sums[:, :rows], J[:, :rows])

    def with_term(self, below: bool, exponents: Floats, odd: Booleans) -> "Network":
        """One more term in N or `below` in D. Its coefficient is free, and starts at 0."""
        new_theta, new_odd = [np.append(0.0, exponents)], [odd]
        if below and not self.has_denominator:  # D starts as 1.
            new_theta.insert(0, np.append(1.0, np.zeros_like(exponents)))
            new_odd.insert(0, np.zeros_like(odd))
        new_free = np.zeros(np.shape(new_theta), bool)
        new_free[-1, 0] = True
        at = self.below.stop if below else self.above.stop
        return Network(
            np.concatenate([self.theta[:at], new_theta, self.theta[at:]]),
            np.concatenate([self.free[:at], new_free, self.free[at:]]),
            np.concatenate([self.odd[:at], new_odd, self.odd[at:]]),
            self.terms_above if below else self.terms_above + 1,
            self.power,
        )

    def loosened(self, summary: Summary, columns: Booleans | None = None) -> "Network":
        """Every coefficient free, and every exponent of some `columns`: by default those in use."""
        theta, free = self.theta.copy(), np.zeros_like(self.free)
        free[:, 0] = True
        free[:, 1:] = (self.used if columns is None else columns) & summary.has_two_sizes
        lowest = self.exponents[self.below].min(axis=0) if self.has_denominator else 0
        movable = ~summary.has_zero | (self.exponents - lowest > _NEAR_JUMP)
        movable[0] = movable[self.above].all(axis=0)
        free[:, 1:] &= movable
        # The shared exponents can move a whole sum, so those of its largest term stay fixed.
        for side, direction in self._sides_and_directions():
            largest = side.start + np.abs(theta[side, 0]).argmax()
            common = theta[largest, 1:] * free[0, 1:]
            theta[side, 1:] -= common
            theta[0, 1:] += direction * common
            free[largest, 1:] &= ~free[0, 1:]
        return replace(self, theta=theta, free=free).tidied()

    def under_a_root(self) -> "Network":
        """The same function as the square root of its square, multiplied out."""
        if self.terms == 1:
            theta = self.theta.copy()
            theta[0, 1:] *= 2
            return replace(self, theta=theta, power=2)
        pairs = [
            pair
            for side in self.sides
            for pair in combinations_with_replacement(range(side.start, side.stop), 2)
        ]
        first, second = np.transpose(pairs)
        c, exponents = self.theta[:, 0], self.theta[:, 1:]
        square = Network.of(
            coefficients=np.where(first == second, 1, 2) * c[first] * c[second],
            exponents=exponents[first] + exponents[second],
            odd=self.odd[first] ^ self.odd[second],
            terms_above=int(np.sum(first <= self.terms_above)),
            power=2,
            factor=c[0],
        )
        square.theta[0, 1:] += 2 * exponents[0]
        square.free[0] = self.free[0]
        square.odd[square.above] ^= self.shared_signs
        return square

    def tidied(self) -> "Network":
        """The same function in its plainest form, with an anchor in each sum."""
        network = self._with_like_terms_added()
        theta, free, odd, power = network.theta, network.free, network.odd, self.power
        for side, direction in network._sides_and_directions():
            if free[side, 0].all():  # The largest term becomes the anchor.
                anchor = side.start + np.abs(theta[side, 0]).argmax()
                size = abs(theta[anchor, 0]) or 1.0
                theta[side, 0] /= size
                theta[0, 0] *= size ** (direction / power)
                free[anchor, 0] = False
        if network.shape.terms_below == 1:  # A D of one term divides into N.
            theta[0, 1:] -= theta[-1, 1:]
            theta[1:-1, 0] /= theta[-1, 0] or 1.0
            free[0] |= free[-1]
            odd[1:-1] ^= odd[-1]
            theta, free, odd = theta[:-1], free[:-1], odd[:-1]
        if network.terms_above == 1:  # An N of one term has only shared exponents.
            theta[0, 1:] += theta[1, 1:]
            free[0] |= free[1]
            theta[1, 1:], free[1] = 0, False
        if len(theta) == 2 and power == 2:  # The root of one term is a term.
            theta[0, 1:] /= 2
            theta[1, 0], power = np.sqrt(abs(theta[1, 0])), 1
        return Network(theta, free, odd, network.terms_above, power)

    def _with_like_terms_added(self) -> "Network":
        """A copy, also without the terms whose coefficient is 0."""
        theta, free = self.theta + 0.0, self.free.copy()  # −0 + 0 has the bytes of 0.
        c, has_free_exponent = theta[:, 0], np.asarray(free[:, 1:].any(axis=1))
        kept: list[list[int]] = []
        for side in self.sides:
            rows = range(side.start, side.stop)
            first_with: dict[bytes, int] = {}
            for k in rows:
                if has_free_exponent[k]:
                    continue
                like = first_with.setdefault(theta[k, 1:].tobytes() + self.odd[k].tobytes(), k)
                if like != k:
                    c[like] += c[k]
                    c[k], free[like, 0] = 0, True
            kept.append([k for k in rows if c[k]] or [side.start])
        order = np.concatenate([[0], *kept])
        return Network(theta[order], free[order], self.odd[order], len(kept[0]), self.power)

    def _sides_and_directions(self) -> Iterator[tuple[slice, int]]:
        """N and D, each with its exponent in N / D."""
        return zip(self.sides, (1, -1), strict=False)
