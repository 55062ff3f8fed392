"""New factors at random: a shape, products of columns as its arguments, and numbers that suit them.

`dice` holds a random key and a counter. So a factor can be drawn again from its number, and a stock
of them need keep only their values.
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import TINY, Floats, Integers
from rosenblatt.compiled.decorators import compiled, subroutine, subroutine_in_place
from rosenblatt.compiled.lines import LANES, get, put
from rosenblatt.compiled.random import bits
from rosenblatt.formulas.search.network import is_constant
from rosenblatt.formulas.search.rule import (
    ARCSIN,
    EXPONENTS,
    FREE,
    KIND,
    LOG,
    NUMBER,
    PARENT,
    POWER,
    ROOT,
    SIN,
    TAN,
    TERM,
    Room,
    Table,
    forward,
)
from rosenblatt.formulas.search.simple import SIMPLE_RATIOS

BLOCK = 64  # Draws in a row that have one shape.
_POWERS = np.array([1.0, 1.0, -1.0, -1.0, -1.0, 0.5, 0.5, -0.5, -0.5, 2.0, -2.0])
_THROWS = 1000  # More than one draw takes.


class Stock(NamedTuple):
    """What new parts are made of."""

    products: Floats
    """Small products of the columns, from 1 on: each one's exponents, and then its cost."""
    product_values: Floats
    """A line of rows for each."""
    shapes: Floats
    """Networks of one term in two columns, filled out with zeros."""
    functions: Integers
    """The kinds of factor that are allowed, with any `EXP` last."""
    factor_values: Floats
    """A line of rows for each of the first factors that are `drawn` with the `key`."""
    key: int
    has_curves: bool
    """Whether the shapes are the usual curves, each of which is a whole term of the formula."""


@subroutine_in_place
def chance(dice: Integers) -> float:
    """Uniform from 0 to 1."""
    dice[1] += 1
    return float(np.int64(bits(dice[0], dice[1]) >> np.uint64(11))) * 2.0**-53


@subroutine_in_place
def pick(dice: Integers, count: int) -> int:
    return int(chance(dice) * count)


@subroutine_in_place
def some_power(dice: Integers) -> float:
    return float(_POWERS[pick(dice, len(_POWERS))])


@subroutine_in_place
def some_node(nodes: Floats, is_term: bool, dice: Integers) -> int:
    """A term or a factor, or the root if there is none."""
    found = seen = 0
    for i in range(1, len(nodes)):
        if (nodes[i, KIND] == TERM) == is_term:
            seen += 1
            found = i if pick(dice, seen) == 0 else found
    return found


@subroutine_in_place
def some_reach(stock: Stock, dice: Integers) -> int:
    """How many of the products to consider: the columns themselves, and often few more."""
    least = min(stock.products.shape[1], len(stock.products))
    return int(least * np.exp(chance(dice) ** 2 * np.log(len(stock.products) / least)) + 0.5)


@compiled
def fill(stock: Stock, table: Table, room: Room) -> None:
    nobody = np.zeros((1, EXPONENTS + 2 * len(table.kinds)))
    for k in range(len(stock.factor_values)):
        drawn(stock.key, k, nobody, table, room, stock)
        for r in range(0, table.rows, LANES):
            put(stock.factor_values, k, r, get(room.value, 1, r))


@subroutine
def drawn(key: int, k: int, donor: Floats, table: Table, room: Room, stock: Stock) -> Floats:
    """The k-th factor, as a network of one term, with its values in the room.

    A `donor` that has terms usually lends the argument, and then only a few in a block.
    """
    dice, lending = np.empty(2, np.int64), np.empty(2, np.int64)
    dice[0], dice[1] = key, -_THROWS * (1 + k // BLOCK)
    shape, size = stock.shapes[pick(dice, len(stock.shapes))], 1
    while size < len(shape) and shape[size, KIND] != ROOT:
        size += 1
    is_natural = chance(dice) < 0.4 and not stock.has_curves
    reach, is_lent = some_reach(stock, dice), len(donor) > 1 and chance(dice) < 0.7
    lending[0], lending[1] = key + 1, _THROWS * (k % 4)
    dice[1] = _THROWS * k

    part = np.zeros((size, donor.shape[1]))
    for i in range(size):
        for cell in range(EXPONENTS):
            part[i, cell] = shape[i, cell]
    for own in EXPONENTS, EXPONENTS + 2:
        product, by = stock.products[1 + pick(dice, reach - 1)], some_power(dice)
        if is_lent and (own == EXPONENTS or pick(dice, 2)):
            product = _argument_of(donor, product, lending)
        by *= 1 + 2 * chance(dice)
        for i in range(1, size):
            for j in range(len(table.kinds) if shape[i, own] else 0):
                cell, is_free = EXPONENTS + 2 * j, shape[i, own + FREE] and product[j]
                part[i, cell] += product[j] * (by if is_free else shape[i, own])
                part[i, cell + FREE] = 1 if is_free else part[i, cell + FREE]
    for i in range(size - 1, 1, -1):
        if part[i, KIND] != TERM:
            _draw_numbers(part, i, is_natural, table, room, dice)
    forward(part, table.lines, room)
    room.work[0] += 700
    return part


@subroutine
def _argument_of(donor: Floats, otherwise: Floats, dice: Integers) -> Floats:
    """A power of a product with no unit: a function's argument, or a ratio of terms in a sum."""
    term = some_node(donor, True, dice)
    for _ in range(2 if donor[term, PARENT] == 0 else 0):  # The deeper terms come later.
        term = max(term, some_node(donor, True, dice))
    parent, other, seen = int(donor[term, PARENT]), 0, 0
    for i in range(1, len(donor)):
        is_beside = donor[i, PARENT] == parent and i != term
        if is_beside and (donor[parent, KIND] <= POWER or donor[parent, KIND] == LOG):
            seen += 1
            other = i if pick(dice, seen) == 0 else other

    exponents, largest = np.zeros(len(otherwise)), 0.0
    for j in range(len(exponents) - 1):
        exponents[j] = donor[term, EXPONENTS + 2 * j] - donor[other, EXPONENTS + 2 * j]
        largest = max(largest, abs(exponents[j]))
    power = 1.0 if pick(dice, 2) else (1 if pick(dice, 3) else 2) / (largest + TINY)
    power *= 1 if pick(dice, 3) else -1
    for j in range(len(exponents) - 1):
        exponents[j] = np.rint(power * exponents[j])
    return exponents if np.rint(power * largest) else otherwise


@subroutine_in_place
def _draw_numbers(
    part: Floats, factor: int, is_natural: bool, table: Table, room: Room, dice: Integers
) -> None:
    """The free coefficients of a factor's argument, so that the function bends among the rows.

    A *natural* one is simple in the user's units. A constant comes last in its sum.
    """
    kind, p = part[factor, KIND], part[factor, NUMBER]
    if part[factor, NUMBER + FREE]:
        part[factor, NUMBER] = p = some_power(dice) * (0.5 + 1.5 * chance(dice))
    has_edge, is_wave = kind == LOG or (kind == POWER and p != 1 and p != 2), SIN <= kind <= TAN
    forward(part, table.lines, room)
    r, other, so_far = pick(dice, table.rows), pick(dice, table.rows), 0.0
    for i in range(factor + 1, len(part)):
        if part[i, PARENT] != factor:
            continue
        value, size = room.value[i, r], np.exp(3 * chance(dice) - 1.5)
        sign = -1.0 if pick(dice, 4 if has_edge else 2) == 0 else 1.0
        if not part[i, NUMBER + FREE]:
            number = part[i, NUMBER]
            value /= number
        elif is_natural:
            number = sign * SIMPLE_RATIOS[int(chance(dice) ** 3 * 9), 0]
            for j in range(len(table.kinds)):
                number *= np.exp(part[i, EXPONENTS + 2 * j] * table.centres[j])
        elif is_constant(part, i):
            number = 6 * chance(dice) if is_wave else sign * size * so_far if has_edge else -so_far
        elif kind <= POWER or kind == LOG:
            number = sign * size * abs(so_far) / (abs(value) + TINY) if so_far else 1.0
        else:
            span = abs(value - room.value[i, other]) if kind < ARCSIN else 3 * abs(value)
            number = sign * size * (3 if is_wave else 1) / (span or abs(value) + TINY)
        part[i, NUMBER] = number
        so_far += number * value
