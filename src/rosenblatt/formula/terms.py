"""The parts of a formula, and the value of a sum of them."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

BLOCK_ROWS = 4096


class Sign(StrEnum):
    """What a factor makes of a negative input."""

    PLAIN = "plain"
    """x^e, which is undefined below zero unless e is whole."""
    EVEN = "even"
    """|x|^e"""
    ODD = "odd"
    """sign(x)·|x|^e"""


@dataclass(frozen=True)
class Factor:
    """A power of one column."""

    column: int
    exponent: float = 1
    sign: Sign = Sign.PLAIN

    def __call__(self, X: Floats) -> Floats:
        x = X[:, self.column]
        power = (x if self.sign is Sign.PLAIN else np.abs(x)) ** self.exponent
        return np.sign(x) * power if self.sign is Sign.ODD else power


@dataclass(frozen=True)
class Term:
    """A coefficient times a product of factors. With no factors it is a constant."""

    coefficient: float
    factors: tuple[Factor, ...] = ()

    def rounded(self, digits: int) -> "Term":
        """As it is printed. An exponent in twelfths prints as a fraction."""
        factors = (
            replace(f, exponent=float(f"{f.exponent:.{digits}g}")) if 12 * f.exponent % 1 else f
            for f in self.factors
        )
        return Term(float(f"{self.coefficient:.{digits}g}"), tuple(factors))


ONE = Term(1.0)


def total(terms: tuple[Term, ...], X: Floats) -> Floats:
    """Sum the terms on each row of X.

    Terms that differ only in their last factor are summed before the rest is multiplied in, so
    that a quadratic in d columns takes d products of columns and not d²/2.
    """
    tails: dict[tuple[Factor, ...], int] = {}
    groups: dict[tuple[Factor, ...], tuple[list[float], list[int]]] = {}
    for term in terms:
        coefficients, places = groups.setdefault(term.factors[:-1], ([], []))
        coefficients.append(float(term.coefficient))
        places.append(tails.setdefault(term.factors[-1:], len(tails)))
    result = np.zeros(len(X))
    for first in range(0, len(X), BLOCK_ROWS):
        rows = slice(first, first + BLOCK_ROWS)
        block = np.asfortranarray(X[rows])
        last = np.empty((len(tails), len(block)))
        for tail, place in tails.items():
            last[place] = tail[0](block) if tail else 1.0
        for head, (coefficients, places) in groups.items():
            part = np.einsum("i,ij", coefficients, last[places])
            for factor in head:
                part *= factor(block)
            result[rows] += part
    return result
