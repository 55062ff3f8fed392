"""Nested product units. A formula is a sum of terms, and

    term = c · Π xⱼ^eⱼ · Π f(u),    where each u is again a sum of terms.

A *network* is an array with a row for each node: the root, which scales the outermost sum, each
term, and each factor f(u). A node's children come after it. So the values are found from the last
row up, and their derivatives, by backpropagation, from the first row down.

The loops take a vector of `LANES` rows at a time.
"""

from typing import Any, NamedTuple

import numpy as np

from rosenblatt.arrays import TINY, Floats, Integers
from rosenblatt.compiled.decorators import inlined, subroutine, subroutine_in_place
from rosenblatt.compiled.elementary import absolute, exp, if_below, log, sine, sqrt
from rosenblatt.compiled.lines import LANES, get, put
from rosenblatt.compiled.vectors import broadcast, fused, load
from rosenblatt.inference.marquardt import add_products, descent

# The cells of a node. Its number is a term's coefficient, a power's exponent or the root's scale.
# Each column's exponent follows. The cell after a number or an exponent is 1 if that is fitted.
PARENT, KIND, NUMBER, EXPONENTS, FREE = 0, 1, 2, 4, 1
ROOT, TERM, POWER, EXP, LOG, SIN, COS, TAN, TANH, ARCSIN, ARCCOS, ARCTAN = range(12)
# The kinds of column. From `SIGNED` on, they take only whole exponents.
POSITIVE, WITH_ZERO, SIGNED, CENTRED, FLAG = range(5)

LOG_OF_ZERO, SWITCH = -1e30, 1e-20  # x^SWITCH is 0 where x is, and 1 anywhere else.
STEEPEST = 16.0  # No law has a steeper power, and a much steeper one overflows.
NEARLY_THERE, FAR_OFF = 1.0, 1e3  # Factors on a descent's first damping.
_LONGEST_STEP = 2.0  # The derivatives say little about an exponent that is further away.
_LEAST_POWER_OF_ZERO = 1e-3
_LARGEST_LOG = 300.0  # Of a product, so that its square does not overflow.


class Table(NamedTuple):
    """The residual is `weight · (link(f) − target)`. Rows of no weight fill the last vector."""

    lines: Floats
    """For each column, log |x| less its centre; and then for each column, its signs."""
    probes: Floats
    """Such lines for points between the rows, and just beyond them."""
    centres: Floats
    kinds: Integers
    target: Floats
    weight: Floats
    link_scale: float
    """link(f) is asinh(f / link_scale), which makes errors relative; or f, if the scale is 0."""
    rows: int
    size: float
    """The squared error of a formula that is wrong by its own size."""
    floor: float
    """The squared error that rounding explains."""


class Room(NamedTuple):
    """Each has a line of rows for each node, and the Jacobian one for each fitted number."""

    product: Floats
    """A term's Π xⱼ^eⱼ, or a factor's f′(u)."""
    inside: Floats
    """A term's Π f(u), or a factor's u."""
    value: Floats
    delta: Floats
    """The derivative of the residual by a term's value, or by a factor's u."""
    jacobian: Floats
    work: Floats
    """One number: roughly the nanoseconds spent here. Unlike a clock's, it is repeatable."""


@subroutine_in_place
def forward(nodes: Floats, lines: Floats, room: Room) -> None:
    product, inside, value, rows = room.product, room.inside, room.value, lines.shape[1]
    for i in range(len(nodes)):
        start = broadcast(inside, 1.0 if nodes[i, KIND] == TERM else 0.0)
        for r in range(0, rows, LANES):
            put(inside, i, r, start)
    for i in range(len(nodes) - 1, -1, -1):
        parent, number = int(nodes[i, PARENT]), nodes[i, NUMBER]
        if nodes[i, KIND] == TERM:
            _product_of_powers(nodes, i, lines, product)
            for r in range(0, rows, LANES):
                term = number * get(product, i, r) * get(inside, i, r)
                put(value, i, r, term)
                put(inside, parent, r, get(inside, parent, r) + term)
        else:
            _function(nodes, i, rows, inside, value, product)
            for r in range(0, rows if i else 0, LANES):
                put(inside, parent, r, get(inside, parent, r) * get(value, i, r))
    room.work[0] += len(nodes) * (30 + 1.2 * rows)


@inlined
def _product_of_powers(nodes: Floats, i: int, lines: Floats, out: Floats) -> None:
    columns, rows = len(lines) // 2, lines.shape[1]
    for r in range(0, rows, LANES):
        put(out, i, r, broadcast(out, 0.0))
    for j in range(columns):
        e = nodes[i, EXPONENTS + 2 * j]
        for r in range(0, rows if e else 0, LANES):
            put(out, i, r, fused(e, get(lines, j, r), get(out, i, r)))
    for r in range(0, rows, LANES):
        power = get(out, i, r)
        power = if_below(power, -_LARGEST_LOG, -_LARGEST_LOG, power)
        put(out, i, r, exp(if_below(power, _LARGEST_LOG, power, _LARGEST_LOG)))
    for j in range(columns):
        for r in range(0, rows if is_odd(nodes[i, EXPONENTS + 2 * j]) else 0, LANES):
            put(out, i, r, get(out, i, r) * get(lines, columns + j, r))


@inlined
def is_odd(number: float) -> bool:
    return number / 2 - np.floor(number / 2) == 0.5


@inlined
def _function(nodes: Floats, i: int, rows: int, u: Floats, f: Floats, slope: Floats) -> None:
    """A logarithm is that of |u|, and so is a power, unless it is fixed at an odd number."""
    kind, p = nodes[i, KIND], nodes[i, NUMBER]
    if kind >= ARCSIN:
        for r in range(rows):
            f[i, r], slope[i, r] = _angle(kind, u[i, r])
        return
    sign = -1.0 if is_odd(p) and not nodes[i, NUMBER + FREE] else 1.0
    for r in range(0, rows, LANES):
        x = get(u, i, r)
        if kind == ROOT or (kind == POWER and p == 1 and sign < 0):
            y, by_x = p * x, broadcast(u, p)
        elif kind == POWER and p == -1 and sign < 0:
            y = 1.0 / x
            by_x = -1.0 * y * y
        elif kind in (POWER, LOG):
            y, by_x = log(absolute(x) + TINY), 1.0 / (x + TINY)
            if kind == POWER:
                y = exp(p * y) * if_below(x, 0.0, sign, 1.0)
                by_x = p * y * by_x
        elif kind in (EXP, TANH):
            y = by_x = exp(x)
            if kind == TANH:
                y = 1.0 - 2.0 / fused(y, y, 1.0)
                by_x = 1.0 - y * y
        else:
            y, by_x = sine(x, 0.0), sine(x, 0.5)
            if kind == COS:
                y, by_x = by_x, -1.0 * y
            elif kind == TAN:
                y, by_x = y / by_x, 1.0 / (by_x * by_x)
        put(f, i, r, y)
        put(slope, i, r, by_x)


@inlined
def _angle(kind: float, u: float) -> tuple[float, float]:
    """Beyond ±1 an arcsine goes on as a line, so that a descent can return."""
    if kind == ARCTAN:
        return np.arctan(u), 1 / (1 + u * u)
    within = min(max(u, -1.0), 1.0)
    f, slope = np.arcsin(within) + u - within, 1 / np.sqrt(1 - u * u) if abs(u) < 1 else 1.0
    return (f, slope) if kind == ARCSIN else (np.pi / 2 - f, -slope)


@subroutine_in_place
def linearise(nodes: Floats, table: Table, room: Room) -> int:
    """Fill a line of the Jacobian for each free number, and then the residuals. Count the first."""
    forward(nodes, table.lines, room)
    product, inside, value, delta, J = room[:5]
    rows, last = len(table.target), free_count(nodes)
    for r in range(0, rows, LANES):
        f = get(value, 0, r)
        by_f = weight = load(table.weight, r, LANES)
        if table.link_scale:
            u = f * (1 / table.link_scale)
            hypotenuse = sqrt(fused(u, u, 1.0))
            f = log(absolute(u) + hypotenuse) * if_below(u, 0.0, -1.0, 1.0)  # asinh(u)
            by_f = weight / (table.link_scale * hypotenuse)
        put(J, last, r, weight * (f - load(table.target, r, LANES)))
        put(J, 0, r, by_f * get(inside, 0, r))
        put(delta, 0, r, by_f * nodes[0, NUMBER])

    line = 1
    for i in range(1, len(nodes)):
        parent, is_free = int(nodes[i, PARENT]), nodes[i, NUMBER + FREE]
        if nodes[i, KIND] == TERM:
            for r in range(0, rows, LANES):
                put(delta, i, r, get(delta, parent, r))
            for r in range(0, rows if is_free else 0, LANES):
                put(J, line, r, get(delta, i, r) * get(product, i, r) * get(inside, i, r))
            line += int(is_free)
            for j in range(len(table.kinds)):
                if nodes[i, EXPONENTS + 2 * j + FREE]:
                    for r in range(0, rows, LANES):
                        by_log = get(delta, i, r) * get(value, i, r)
                        put(J, line, r, by_log * get(table.lines, j, r))
                    line += 1
            continue
        for r in range(0, rows, LANES):
            put(
                delta, i, r, get(delta, parent, r) * nodes[parent, NUMBER] * get(product, parent, r)
            )
        for other in range(parent + 1, len(nodes)):
            for r in range(0, rows if nodes[other, PARENT] == parent and other != i else 0, LANES):
                put(delta, i, r, get(delta, i, r) * get(value, other, r))
        for r in range(0, rows if is_free else 0, LANES):
            by_log = get(delta, i, r) * get(value, i, r)
            put(J, line, r, by_log * log(absolute(get(inside, i, r)) + TINY))
        line += int(is_free)
        for r in range(0, rows, LANES):
            put(delta, i, r, get(delta, i, r) * get(product, i, r))
    room.work[0] += (len(nodes) + last) * (20 + 0.35 * rows)
    return last


@subroutine_in_place
def free_count(nodes: Floats) -> int:
    count = 0
    for i in range(len(nodes)):
        for cell in range(NUMBER, nodes.shape[1], 2):
            count += int(nodes[i, cell + FREE])
    return count


@subroutine_in_place
def measure(model: Any, nodes: Floats, gram: Floats) -> None:
    table, room = model
    count = linearise(nodes, table, room)
    add_products(room.jacobian, len(table.target), False, gram)
    room.work[0] += 400 + count * count * (14 + len(table.target) / 30 + count / 4)


@subroutine_in_place
def _take_step(model: Any, nodes: Floats, move: Floats, trial: Floats) -> bool:
    """True if the exponents stay moderate, and no power of zero changes sign."""
    kinds, p, is_moderate = model[0].kinds, 0, True
    for i in range(len(nodes)):
        for cell in range(NUMBER, nodes.shape[1], 2):
            if not nodes[i, cell + FREE]:
                continue
            new = trial[i, cell] = nodes[i, cell] + move[p]
            if cell > NUMBER or nodes[i, KIND] == POWER:
                is_moderate &= abs(move[p]) < _LONGEST_STEP and abs(new) < STEEPEST
            if cell > NUMBER and kinds[(cell - EXPONENTS) // 2] == WITH_ZERO:
                is_moderate &= new * np.sign(nodes[i, cell]) > _LEAST_POWER_OF_ZERO
            p += 1
    return is_moderate


_descend = subroutine_in_place(descent(measure, _take_step))


@subroutine
def descend(
    nodes: Floats, table: Table, room: Room, steps: int, least_gain: float, damping: float
) -> float:
    """Fit the free numbers until a step would gain under so many nats. Give the squared error."""
    count = free_count(nodes)
    gram, trial_gram = np.empty((count + 1, count + 1)), np.empty((count + 1, count + 1))
    damped, move, cholesky = np.full(count, damping), np.empty(count), np.empty((count, count))
    _descend(
        (table, room), nodes, damped, steps, 2 * least_gain / table.rows, 1e-6 * table.floor, gram,
        np.empty(nodes.shape), trial_gram, cholesky, move,
    )  # fmt: skip
    return float(gram[count, count])
