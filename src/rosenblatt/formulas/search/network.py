"""The shape of a network: edits to it, and its plainest form.

A sum under the root or under a power takes its scale from outside. So it holds one coefficient
fixed, its *anchor*, and any other is simple if its ratio to that one is.
"""

import numpy as np

from rosenblatt.arrays import TINY, Floats, Integers
from rosenblatt.compiled.decorators import compiled, subroutine, subroutine_in_place
from rosenblatt.compiled.random import bits
from rosenblatt.formulas.search.rule import (
    COS,
    EXPONENTS,
    FREE,
    KIND,
    LOG,
    NUMBER,
    PARENT,
    POSITIVE,
    POWER,
    ROOT,
    SIGNED,
    SIN,
    SWITCH,
    TERM,
    WITH_ZERO,
    Room,
    Table,
    forward,
    is_odd,
)
from rosenblatt.formulas.search.simple import UNLISTED, ratio_cost

NONE = -1  # In place of a node.


@subroutine
def first_rows(nodes: Floats, count: int) -> Floats:
    """A copy of so many nodes. Any that are new are all zeros."""
    new = np.empty((count, nodes.shape[1]))
    for i in range(count):
        for cell in range(nodes.shape[1]):
            new[i, cell] = nodes[i, cell] if i < len(nodes) else 0.0
    return new


@subroutine
def with_node(nodes: Floats, parent: int, kind: int, number: float, is_free: float) -> Floats:
    new, i = first_rows(nodes, len(nodes) + 1), len(nodes)
    new[i, PARENT], new[i, KIND], new[i, NUMBER], new[i, NUMBER + FREE] = (
        parent,
        kind,
        number,
        is_free,
    )
    return new


@subroutine_in_place
def is_within(nodes: Floats, i: int, top: int) -> bool:
    while i > top:
        i = int(nodes[i, PARENT])
    return i == top


@subroutine
def grafted(nodes: Floats, parent: int, source: Floats, top: int) -> Floats:
    """With a copy of the source's node `top` and of all below it."""
    new, size = first_rows(nodes, len(nodes) + len(source) - top), len(nodes)
    places = np.empty(len(source), np.int64)
    for i in range(top, len(source)):
        if is_within(source, i, top):
            for cell in range(nodes.shape[1]):
                new[size, cell] = source[i, cell]
            new[size, PARENT] = parent if i == top else places[int(source[i, PARENT])]
            places[i] = size
            size += 1
    return new[:size]


@subroutine
def without(nodes: Floats, gone: int) -> Floats:
    """Without a node and all below it."""
    new, places, size = first_rows(nodes, len(nodes)), np.empty(len(nodes), np.int64), 0
    for i in range(len(nodes)):
        if not is_within(nodes, i, gone):
            for cell in range(nodes.shape[1]):
                new[size, cell] = nodes[i, cell]
            places[i] = size
            new[size, PARENT] = places[int(nodes[i, PARENT])]
            size += 1
    return new[:size]


@subroutine_in_place
def children(nodes: Floats, parent: int) -> tuple[int, int]:
    """How many a node has, and the last of them."""
    count, last = 0, NONE
    for i in range(parent + 1, len(nodes)):
        if nodes[i, PARENT] == parent:
            count, last = count + 1, i
    return count, last


@subroutine_in_place
def has_powers(nodes: Floats, i: int) -> tuple[bool, bool]:
    """Whether a term has any column, and whether any of its exponents is free."""
    has_any = has_free = False
    for cell in range(EXPONENTS, nodes.shape[1], 2):
        has_any |= nodes[i, cell] != 0
        has_free |= nodes[i, cell + FREE] != 0
    return has_any or has_free, has_free


@subroutine_in_place
def is_constant(nodes: Floats, i: int) -> bool:
    return nodes[i, KIND] == TERM and not (has_powers(nodes, i)[0] or children(nodes, i)[0])


@subroutine_in_place
def is_phase(nodes: Floats, i: int) -> bool:
    return SIN <= nodes[int(nodes[i, PARENT]), KIND] <= COS and is_constant(nodes, i)


@subroutine_in_place
def uses(nodes: Floats, j: int) -> bool:
    """Whether column j plays a part."""
    cell, is_used = EXPONENTS + 2 * j, False
    for i in range(len(nodes)):
        is_used |= nodes[i, cell] != 0 or nodes[i, cell + FREE] != 0
    return is_used


@subroutine_in_place
def anchor_of(nodes: Floats, parent: int) -> int:
    """A sum's first fixed term. The argument of a function has no anchor."""
    if nodes[parent, KIND] == ROOT or nodes[parent, KIND] == POWER:
        for i in range(parent + 1, len(nodes)):
            if nodes[i, PARENT] == parent and not nodes[i, NUMBER + FREE]:
                return i
    return NONE


@subroutine
def ratios(nodes: Floats, table: Table) -> Floats:
    """Each coefficient's size in the user's units, beside its anchor's if it has one.

    It is NaN where a free exponent would move it.
    """
    logs = np.zeros(len(nodes))
    for i in range(len(nodes) - 1, 0, -1):
        if nodes[i, KIND] == TERM:
            logs[i] += np.nan if has_powers(nodes, i)[1] else np.log(abs(nodes[i, NUMBER]) + TINY)
            for j in range(len(table.centres)):
                logs[i] -= nodes[i, EXPONENTS + 2 * j] * table.centres[j]
            continue
        anchor = anchor_of(nodes, i)
        if anchor != NONE:
            p = np.nan if nodes[i, NUMBER + FREE] else nodes[i, NUMBER]
            logs[int(nodes[i, PARENT])] += p * logs[anchor]
    sizes = np.empty(len(nodes))
    for i in range(len(nodes)):
        anchor = anchor_of(nodes, int(nodes[i, PARENT]))
        sizes[i] = np.exp(logs[i] - (0.0 if anchor == NONE else logs[anchor]))
    return sizes


@subroutine_in_place
def loosen(nodes: Floats, table: Table, further: int) -> None:
    """Free every coefficient, and each exponent of a column in use or among the `further` bits."""
    for i in range(1, len(nodes)):
        if nodes[i, KIND] == TERM:
            nodes[i, NUMBER + FREE] = 1
    for j in range(len(table.kinds)):
        cell, kind = EXPONENTS + 2 * j, table.kinds[j]
        if kind >= SIGNED or not (further >> min(j, 62) & 1 or uses(nodes, j)):
            continue
        for i in range(1, len(nodes)):
            if nodes[i, KIND] == TERM and (kind == POSITIVE or abs(nodes[i, cell]) > SWITCH):
                nodes[i, cell + FREE] = 1
    # Where the term outside can stand in for an exponent, that stays as it is.
    for i in range(1, len(nodes)):
        count, last = children(nodes, i)
        is_lone_log = nodes[i, KIND] == LOG and count == 1
        for j in range(
            len(table.kinds) if count and (nodes[i, KIND] == POWER or is_lone_log) else 0
        ):
            cell = EXPONENTS + 2 * j
            if nodes[last, cell] == np.rint(nodes[last, cell]) and table.kinds[j] != WITH_ZERO:
                nodes[last, cell + FREE] *= is_lone_log and nodes[last, cell] == 0
                if is_lone_log and nodes[last, cell]:
                    break


@subroutine
def tidied(nodes: Floats, table: Table, room: Room) -> Floats:
    """The same function without idle nodes, and with an anchor in each sum that needs one."""
    nodes = first_rows(nodes, len(nodes))
    i = len(nodes) - 1
    while i:
        if _is_absorbed(nodes, i, table):
            nodes = without(nodes, i)
        i -= 1

    forward(nodes, table.lines, room)
    for i in range(len(nodes)):
        if nodes[i, KIND] == ROOT or nodes[i, KIND] == POWER:
            _choose_anchor(nodes, i, table, room)
    sizes = ratios(nodes, table)
    for i in range(1, len(nodes)):
        is_simple = ratio_cost(sizes[i]) < UNLISTED
        if (
            nodes[i, KIND] == TERM
            and not is_simple
            and i != anchor_of(nodes, int(nodes[i, PARENT]))
        ):
            nodes[i, NUMBER + FREE] = 1
    return nodes


@subroutine_in_place
def _is_absorbed(nodes: Floats, i: int, table: Table) -> bool:
    """Whether node i can go, once its parent has taken over what it did."""
    parent, number, is_fixed = int(nodes[i, PARENT]), nodes[i, NUMBER], not nodes[i, NUMBER + FREE]
    if nodes[i, KIND] == TERM:
        quarters = np.rint(number / (np.pi / 2))
        if not (is_fixed and is_phase(nodes, i) and number == quarters * (np.pi / 2)):
            return bool(number == 0)
        turned = int(quarters + nodes[parent, KIND] - SIN) & 3  # sin(u + π/2) is cos(u).
        nodes[parent, KIND] = SIN + turned % 2
        nodes[int(nodes[parent, PARENT]), NUMBER] *= 1 if turned < 2 else -1
        return True

    count, last = children(nodes, i)
    if not count or (nodes[i, KIND] == POWER and number == 0):
        return True
    if count > 1 or nodes[i, KIND] != POWER:
        return count == 1 and is_constant(nodes, last)
    # The power of one term is a term, unless it hides a sign or stands for a function's power.
    is_whole = is_fixed and number == np.rint(number)
    for j in range(len(table.kinds)):
        if table.kinds[j] >= SIGNED and nodes[last, EXPONENTS + 2 * j] and not is_whole:
            return is_fixed and _joins_a_root(nodes, i, last)
    if children(nodes, last)[0] and not (is_fixed and number == 1):
        return False
    sign = np.sign(nodes[last, NUMBER]) if is_whole and is_odd(number) else 1.0
    nodes[parent, NUMBER] *= sign * np.exp(number * np.log(abs(nodes[last, NUMBER])))
    for cell in range(EXPONENTS, nodes.shape[1], 2):
        nodes[parent, cell] += number * nodes[last, cell]
        if nodes[last, cell] and (nodes[last, cell + FREE] or not is_fixed):
            nodes[parent, cell + FREE] = 1
    for below in range(last + 1, len(nodes)):
        if nodes[below, PARENT] == last:
            nodes[below, PARENT] = parent
    return True


@subroutine_in_place
def _joins_a_root(nodes: Floats, i: int, term: int) -> bool:
    """Move the one term of root i into a like root beside it: √a·√(b + c) is √(ab + ac)."""
    for other in range(1, len(nodes) if not children(nodes, term)[0] else 0):
        is_alike = other != i and not has_powers(nodes, term)[1]
        for cell in range(EXPONENTS):
            is_alike &= nodes[other, cell] == nodes[i, cell]
        for below in range(other + 1, len(nodes) if is_alike else 0):
            if nodes[below, PARENT] == other:
                nodes[below, NUMBER] *= nodes[term, NUMBER]
                for cell in range(EXPONENTS, nodes.shape[1], 2):
                    nodes[below, cell] += nodes[term, cell]
        if is_alike:
            return True
    return False


@subroutine_in_place
def _choose_anchor(nodes: Floats, parent: int, table: Table, room: Room) -> None:
    """A large term, best one with fixed exponents. Simple ratios keep the anchor that they have."""
    fixed, best, largest = 0, NONE, -1.0
    for i in range(parent + 1, len(nodes)):
        if nodes[i, PARENT] == parent:
            fixed += not nodes[i, NUMBER + FREE]
            size = 0.0
            for r in range(0, table.rows, 1 + table.rows // 32):
                size += min(abs(room.value[i, r] / room.inside[parent, r]), 1.0)
            size *= 1 if has_powers(nodes, i)[1] else 10
            if size > largest or best == NONE:
                best, largest = i, size
    for i in range(parent + 1, len(nodes) if fixed < 2 else 0):
        if nodes[i, PARENT] == parent:
            nodes[i, NUMBER + FREE] = i != best


@compiled
def hashes(nodes: Floats, kinds: Integers, in_full: bool) -> Integers:
    """For each node, a hash of all below it that no descent can change, whatever its order.

    `in_full` adds which numbers are free and the others' values, but leaves out which columns.
    """
    below = np.zeros(len(nodes), np.uint64)
    for i in range(len(nodes) - 1, -1, -1):
        kind, parent, own = nodes[i, KIND], int(nodes[i, PARENT]), below[i]
        for cell in range(NUMBER if kind == POWER else EXPONENTS, nodes.shape[1], 2):
            code = 1000 if nodes[i, cell + FREE] else int(12 * nodes[i, cell])
            if code and (in_full or cell == NUMBER):
                own += bits(0, code)
            elif code and kinds[(cell - EXPONENTS) // 2] >= SIGNED:
                own += bits(cell, code)
        below[i] = bits(own, int(SIN if in_full and kind == COS else kind))
        if i:
            below[parent] += below[i] + np.uint64(in_full * nodes[i, NUMBER + FREE])
    return below
