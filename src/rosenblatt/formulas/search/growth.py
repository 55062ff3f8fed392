"""Give a network the new term or factor that promises most, at a random place.

An addition is judged by the error that it would remove if every free number adjusted to it, to
first order. That takes one projection, so hundreds are compared in the time of one descent.
"""

import numpy as np

from rosenblatt.arrays import TINY, Floats, Integers
from rosenblatt.compiled.decorators import subroutine, subroutine_in_place
from rosenblatt.compiled.elementary import absolute, log
from rosenblatt.compiled.lines import LANES, dot, get, put
from rosenblatt.compiled.vectors import broadcast, fused
from rosenblatt.formulas.search.drawing import (
    BLOCK,
    Stock,
    chance,
    drawn,
    pick,
    some_node,
    some_power,
    some_reach,
)
from rosenblatt.formulas.search.network import (
    NONE,
    first_rows,
    grafted,
    is_within,
    uses,
    with_node,
    without,
)
from rosenblatt.formulas.search.rule import (
    EXP,
    EXPONENTS,
    FAR_OFF,
    FREE,
    KIND,
    NUMBER,
    PARENT,
    POSITIVE,
    POWER,
    TERM,
    Room,
    Table,
    descend,
    forward,
    linearise,
)

_DRAWS, _MOST_BLOCKS = 12, 8  # Compared at once: of fresh factors, and of those in stock.
_NOTHING_NEW = 1e-11  # A line of which the others leave this share is their sum, but for rounding.


@subroutine
def grown(
    nodes: Floats, donor: Floats, table: Table, room: Room, stock: Stock, dice: Integers
) -> Floats:
    """The `donor` may lend a factor or an argument.

    A factor for a whole term may be judged *in logs*. There the term's exponents adjust to it
    linearly, so x·y can become y·tanh(x) in one step.
    """
    nodes, term, old, is_whole = _with_a_place(nodes, donor, stock, dice)
    is_factor = stock.has_curves or chance(dice) < (0.4 if old == NONE else 0.8)
    in_logs = is_factor and is_whole and old != NONE and pick(dice, 2) == 0
    for j in range(len(table.kinds) if in_logs else 0):
        cell = EXPONENTS + 2 * j
        if table.kinds[j] == POSITIVE and (nodes[old, cell] or uses(donor, j)):
            nodes[old, cell + FREE] = nodes[term, cell + FREE] = 1
    count = _find_directions(nodes, term, old, in_logs, table, room)

    if is_factor:
        part, coefficient = _best_factor(donor, count, in_logs, table, room, stock, dice)
        if in_logs:
            if coefficient < 0 and len(part) > 2 and part[2, KIND] == POWER:
                part[2, NUMBER] *= -1
                forward(part, table.lines, room)
            coefficient = nodes[old, NUMBER] / _typical(room.value[1], table.rows)
        for cell in range(EXPONENTS, nodes.shape[1], 2):
            nodes[term, cell] += part[1, cell]
            nodes[term, cell + FREE] = max(nodes[term, cell + FREE], part[1, cell + FREE])
        for i in range(2, len(part)):
            nodes = grafted(nodes, term, part, i) if part[i, PARENT] == 1 else nodes
    else:
        k, coefficient = _best_product(count, table, room, stock, dice)
        for j in range(len(table.kinds)):
            nodes[term, EXPONENTS + 2 * j] += stock.products[k, j]
    # An addition starts small, so that the first step is the one that was promised.
    nodes[term, NUMBER], nodes[term, NUMBER + FREE] = coefficient * (1e-3 if old == NONE else 1), 1
    if old != NONE:
        size, nodes = len(nodes), without(nodes, old)
        term -= size - len(nodes)

    # The rest makes room for the new term, before that may change its own shape.
    held = first_rows(nodes, len(nodes))
    _hold(held, term)
    for cell in range(NUMBER, nodes.shape[1] if in_logs else EXPONENTS, 2):
        held[term, cell + FREE] = nodes[term, cell + FREE]
    descend(held, table, room, 2, 0.0, FAR_OFF)
    for i in range(len(nodes)):
        for cell in range(NUMBER, nodes.shape[1], 2):
            nodes[i, cell] = held[i, cell]
    return nodes


@subroutine
def _with_a_place(
    nodes: Floats, donor: Floats, stock: Stock, dice: Integers
) -> tuple[Floats, int, int, bool]:
    """With a new term that is still 0, and that is to be multiplied by something.

    Also its place, that of any term that it will replace, and whether it is a whole copy of that.
    """
    term, new, old, is_whole = some_node(nodes, True, dice), len(nodes), NONE, False
    move = pick(dice, 16)
    if stock.has_curves:  # Beside the others, or in place of one.
        while nodes[term, PARENT]:
            term = int(nodes[term, PARENT])
        nodes = with_node(nodes, 0, TERM, 0.0, 0.0)
        if term and move % 2:
            _hold(nodes, term)
            old = term
        return nodes, new, old, False
    if move < 3 or not term:  # In any sum.
        nodes = with_node(nodes, some_node(nodes, False, dice) * pick(dice, 2), TERM, 0.0, 0.0)
    elif move < 7:  # In a new factor that starts as 1.
        is_exp = pick(dice, 4) == 0 and stock.functions[-1] == EXP
        nodes = with_node(nodes, term, EXP if is_exp else POWER, some_power(dice), 0.0)
        nodes = nodes if is_exp else with_node(nodes, new, TERM, 1.0, 0.0)
        return with_node(nodes, new, TERM, 0.0, 0.0), len(nodes), NONE, False
    else:  # Like a term that is there, in whole or in part, and beside it or in its place.
        old, is_whole = NONE if move < 9 else term, move % 2 == 0
        nodes = with_node(nodes, int(nodes[term, PARENT]), TERM, 0.0, 0.0)
        keeps_columns = is_whole or old == NONE or pick(dice, 2) == 0
        for cell in range(EXPONENTS, nodes.shape[1], 2):
            nodes[new, cell] = nodes[term, cell] * keeps_columns
            nodes[new, cell + FREE] = nodes[term, cell + FREE] * keeps_columns
            nodes[term, cell + FREE] *= keeps_columns
        for i in range(term + 1, new):
            if nodes[i, PARENT] == term and (is_whole or pick(dice, 3) == 0):
                nodes = grafted(nodes, new, nodes, i)
            elif nodes[i, PARENT] == term and old != NONE:
                _hold(nodes, i)
    lent = some_node(donor, False, dice)
    if lent and pick(dice, 10) == 0:
        return grafted(nodes, new, donor, lent), new, old, False
    return nodes, new, old, is_whole


@subroutine_in_place
def _hold(nodes: Floats, top: int) -> None:
    """Fix the numbers of a node and of all below it."""
    for i in range(top, len(nodes)):
        for cell in range(NUMBER, nodes.shape[1] if is_within(nodes, i, top) else 0, 2):
            nodes[i, cell + FREE] = 0


@subroutine
def _typical(values: Floats, rows: int) -> float:
    """The geometric mean of a few, with the first one's sign."""
    total, count = 0.0, 0
    for r in range(0, rows, 1 + rows // 16):
        total, count = total + np.log(abs(values[r]) + TINY), count + 1
    return float(np.copysign(np.exp(total / count), values[0]))


@subroutine
def _find_directions(
    nodes: Floats, term: int, old: int, in_logs: bool, table: Table, room: Room
) -> int:
    """Make the Jacobian's lines orthonormal, and count them.

    The next line is the residual that they leave, without the old term. The one after it is what a
    candidate's values must be multiplied by, to be a line of the Jacobian.
    """
    others, J, rows = first_rows(nodes, len(nodes)), room.jacobian, table.rows
    for i in range(1, len(nodes)):
        if nodes[i, KIND] == TERM and (i == old or old == NONE or not is_within(nodes, i, old)):
            others[i, NUMBER + FREE] = i != old or in_logs
    _hold(others, term)
    count = linearise(others, table, room)
    for r in range(0, rows, LANES):
        unit = get(room.delta, term, r) * get(room.product, term, r) * get(room.inside, term, r)
        if old != NONE:
            share = get(room.delta, old, r) * get(room.value, old, r)
            unit = share if in_logs else unit
            put(J, count, r, fused(0.0 if in_logs else -1.0, share, get(J, count, r)))
        put(J, count + 1, r, unit)
        put(J, 0, r, broadcast(J, 0.0))  # The root's scale would bring the old term back.
    for p in range(count + 1):
        before = dot(J, p, p, rows)
        for q in range(p):
            along = dot(J, p, q, rows)
            for r in range(0, rows, LANES):
                put(J, p, r, fused(-along, get(J, q, r), get(J, p, r)))
        after = dot(J, p, p, rows)
        scale = 1 / np.sqrt(after) if after > _NOTHING_NEW**2 * before else 0.0
        for r in range(0, rows if p < count else 0, LANES):
            put(J, p, r, scale * get(J, p, r))
    room.work[0] += count * count * (5 + rows / 15)
    return count


@subroutine_in_place
def _gain(
    lines: Floats, k: int, count: int, in_logs: bool, table: Table, room: Room
) -> tuple[float, float]:
    """The squared error that line k would remove as a factor of the term, and its coefficient."""
    J, rows, trial = room.jacobian, table.rows, count + 2
    for r in range(0, rows, LANES):
        line = log(absolute(get(lines, k, r)) + TINY) if in_logs else get(lines, k, r)
        put(J, trial, r, get(J, count + 1, r) * line)
    new = size = dot(J, trial, trial, rows)
    for p in range(count):
        new -= dot(J, trial, p, rows) ** 2
    along = dot(J, trial, count, rows)
    room.work[0] += (count + 3) * (4 + rows / 16) + rows * in_logs
    return (along * along / new, -along / new) if new > _NOTHING_NEW * size else (-np.inf, 0.0)


@subroutine_in_place
def _best_product(
    count: int, table: Table, room: Room, stock: Stock, dice: Integers
) -> tuple[int, float]:
    """Among most of those up to a random length, so that the same one does not always win."""
    error = dot(room.jacobian, count, count, table.rows)
    reach, price, stride = some_reach(stock, dice), chance(dice), 3 + pick(dice, 4)
    skipped, least, best, its_coefficient = pick(dice, stride), np.inf, 0, 0.0
    for k in range(min(4 * reach, len(stock.products))):
        if k % stride != skipped:
            gain, coefficient = _gain(stock.product_values, k, count, False, table, room)
            left = max(1 - gain / error, _NOTHING_NEW)
            score = table.rows / 2 * np.log(left) + price * stock.products[k, len(table.kinds)]
            if score < least:
                least, best, its_coefficient = score, k, coefficient
    return best, its_coefficient


@subroutine
def _best_factor(
    donor: Floats, count: int, in_logs: bool, table: Table, room: Room, stock: Stock, dice: Integers
) -> tuple[Floats, float]:
    """Among many that are in stock, or a few that are drawn with the donor's help."""
    blocks, key = len(stock.factor_values) // BLOCK, pick(dice, 1 << 52)
    is_stocked = blocks > 0 and (stock.has_curves or pick(dice, 2) == 0)
    if is_stocked:
        key, donor = stock.key, donor[:1]
    largest, best, its_coefficient, takes_any = -np.inf, 0, 0.0, not in_logs or pick(dice, 3) == 0
    for _ in range(int(_MOST_BLOCKS ** chance(dice)) if is_stocked else 1):
        first = BLOCK * pick(dice, blocks)
        for k in range(first, first + (BLOCK if is_stocked else _DRAWS)):
            if not is_stocked:
                drawn(key, k, donor, table, room, stock)
            lines, line = (stock.factor_values, k) if is_stocked else (room.value, 1)
            gain, coefficient = _gain(lines, line, count, in_logs, table, room)
            if gain > largest and (coefficient > 0 or takes_any):
                largest, best, its_coefficient = gain, k, coefficient
    return drawn(key, best, donor, table, room, stock), its_coefficient
