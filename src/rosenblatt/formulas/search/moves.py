"""How a network becomes its child. The chances are those that `benchmarks/laws.py` favours."""

import numpy as np

from rosenblatt.arrays import TINY, Floats, Integers
from rosenblatt.compiled.decorators import subroutine, subroutine_in_place
from rosenblatt.formulas.search.drawing import Stock, chance, pick, some_node, some_power
from rosenblatt.formulas.search.growth import grown
from rosenblatt.formulas.search.network import (
    children,
    grafted,
    has_powers,
    loosen,
    tidied,
    with_node,
    without,
)
from rosenblatt.formulas.search.rule import (
    ARCSIN,
    EXPONENTS,
    FREE,
    KIND,
    NUMBER,
    PARENT,
    POWER,
    TERM,
    Room,
    Table,
    forward,
    free_count,
)

MOST_NODES, MOST_FREE = 28, 40  # Of a network that may grow.


@subroutine
def changed(
    nodes: Floats, donor: Floats, table: Table, room: Room, stock: Stock, dice: Integers
) -> Floats:
    how, growth = chance(dice), 0.95
    if stock.has_curves:
        return tidied(grown(nodes, donor[:1], table, room, stock, dice), table, room)
    if how < 0.25:
        nodes, growth = _pruned(nodes, table, dice), 0.75
    elif how < 0.4:
        nodes, growth = _recast(nodes, table, room, stock, dice), 0.15
    if chance(dice) < 0.65:
        _round_exponents(nodes, 1 if pick(dice, 3) else 2)
    if chance(dice) < 0.25:
        loosen(nodes, table, 0)
    if chance(dice) < growth and len(nodes) <= MOST_NODES and free_count(nodes) <= MOST_FREE:
        nodes = tidied(nodes, table, room) if how < 0.4 else nodes
        nodes = grown(nodes, donor, table, room, stock, dice)

    for i in range(1, len(nodes) if chance(dice) < 0.4 else 0):
        if nodes[i, KIND] == POWER and nodes[i, NUMBER] != 1:
            nodes[i, NUMBER + FREE] = 1
    if chance(dice) < 0.2:  # The descent picks the columns: among all, or among a random half.
        nodes = tidied(nodes, table, room)
        loosen(nodes, table, -1 if pick(dice, 2) else pick(dice, 1 << 52))
    return tidied(nodes, table, room)


@subroutine_in_place
def _round_exponents(nodes: Floats, parts: int) -> None:
    """Free exponents imitate much, and so hide what is missing."""
    for i in range(len(nodes)):
        for cell in range(EXPONENTS, nodes.shape[1], 2):
            if nodes[i, cell + FREE]:
                nodes[i, cell], nodes[i, cell + FREE] = np.rint(parts * nodes[i, cell]) / parts, 0.0


@subroutine
def _pruned(nodes: Floats, table: Table, dice: Integers) -> Floats:
    """Without one node, one column, or the terms beside one; or without what was never snapped."""
    term, move = some_node(nodes, True, dice), pick(dice, 6)
    if move < 2:
        return without(nodes, 1 + pick(dice, len(nodes) - 1))
    if move > 3:
        return _snapped_part(nodes, move == 4)
    cell, parent = EXPONENTS + 2 * pick(dice, len(table.kinds)), nodes[term, PARENT]
    for i in range(len(nodes) - 1, 0, -1):
        if move == 2:
            nodes = without(nodes, i) if i != term and nodes[i, PARENT] == parent else nodes
        elif nodes[i, cell] and children(nodes, int(nodes[i, PARENT]))[0] > 1:
            nodes = without(nodes, i)
        else:
            nodes[i, cell] = nodes[i, cell + FREE] = 0.0
    return nodes


@subroutine
def _snapped_part(nodes: Floats, keeps_terms: bool) -> Floats:
    """A true factor soon has simple numbers, and an imitation never. So the others go."""
    is_measured = np.zeros(len(nodes), np.bool_)
    for i in range(len(nodes) - 1, 0, -1):
        parent = int(nodes[i, PARENT])
        is_measured[i] |= has_powers(nodes, i)[1] or (parent > 0 and nodes[i, NUMBER + FREE] > 0)
        is_measured[parent] |= is_measured[i] and (nodes[i, KIND] == TERM or not keeps_terms)
    for i in range(len(nodes) - 1, 0, -1):
        parent = int(nodes[i, PARENT])
        is_outermost = parent > 0 and nodes[parent, PARENT] == 0 if keeps_terms else parent == 0
        if is_measured[i] and is_outermost and (keeps_terms or children(nodes, 0)[0] > 1):
            nodes = without(nodes, i)
    return nodes


@subroutine
def _recast(nodes: Floats, table: Table, room: Room, stock: Stock, dice: Integers) -> Floats:
    """With another function, or none, in place of one; or with some terms put inside one."""
    term, factor = some_node(nodes, True, dice), some_node(nodes, False, dice)
    move, kind = pick(dice, 5), stock.functions[pick(dice, len(stock.functions))]
    if move < 2 and factor:
        nodes[factor, KIND], nodes[factor, NUMBER] = kind, some_power(dice)
        nodes[factor, NUMBER + FREE] = kind == POWER and pick(dice, 2) == 0
        return nodes
    if move == 2 and factor:
        nodes[factor, KIND], nodes[factor, NUMBER], nodes[factor, NUMBER + FREE] = POWER, 1, 0
        return nodes

    # Most functions start as a line, so f(εu)/ε is nearly u. A power starts at 1.
    parent = int(nodes[term, PARENT]) * pick(dice, 2)
    takes_all, largest = pick(dice, 3) > 0 or parent != nodes[term, PARENT], TINY
    forward(nodes, table.lines, room)
    for r in range(table.rows):
        largest = max(largest, abs(room.inside[parent, r] if takes_all else room.value[term, r]))
    scale = (0.8 if kind >= ARCSIN else 0.5 + 2 * chance(dice)) / largest
    new = with_node(nodes, parent, TERM, 1 / scale, 1.0)
    new = with_node(new, len(nodes), kind, 1.0, 1.0 if kind == POWER else 0.0)
    for i in range(len(nodes) - 1, 0, -1):
        if nodes[i, PARENT] == parent and (takes_all or i == term):
            top = len(new)
            new = grafted(new, len(nodes) + 1, nodes, i)
            new[top, NUMBER] *= scale
            new[i, NUMBER] = 0.0
    return new
