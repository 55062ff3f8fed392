"""One measure for every formula: the nats that describe the rows through it.

    description = misfit + the formula's cost + the digits of its fitted numbers + its risk

The first three are minus the log of its Bayesian evidence, by Laplace's method. The costs are
beliefs about what laws look like, and `benchmarks/laws.py` shows what a change in one does.
"""

from math import lgamma
from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import ROOT_OF_TINY, TINY, Floats, Integers
from rosenblatt.compiled.decorators import subroutine, subroutine_in_place
from rosenblatt.compiled.lines import LANES, dot, get, put
from rosenblatt.compiled.vectors import broadcast, fused
from rosenblatt.formulas.search.network import (
    anchor_of,
    children,
    hashes,
    is_phase,
    ratios,
    uses,
)
from rosenblatt.formulas.search.rule import (
    ARCCOS,
    ARCSIN,
    CENTRED,
    COS,
    EXPONENTS,
    FLAG,
    FREE,
    KIND,
    LOG,
    NUMBER,
    PARENT,
    POWER,
    ROOT,
    SIGNED,
    SIN,
    TERM,
    WITH_ZERO,
    Room,
    Table,
    forward,
    free_count,
    measure,
)
from rosenblatt.formulas.search.simple import FREE_EXPONENT, FREE_RATIO, exponent_cost, ratio_cost

TERM_COST, _COLUMN_COST = 2.0, 0.8  # Beside the cost of saying which columns.
_ANY_COLUMN = 2.5  # The rows may be noise alone. A handful pay less, so that a line can show.
_FUNCTION_COSTS = np.array([0, 0, 0.5, 3.5, 4, 4, 4, 6.5, 5.5, 6.5, 6.5, 6.5])  # By kind of node.
_STEEPNESS, _USUAL_POWER = 0.5, 4  # For each unit of a free exponent; in a curve, of those beyond.
_POLE_AT_ZERO = 2.0  # Dividing by a column of both signs.
# A law's ratios tend to be all simple, and an empirical fit's all measured. In a mixture this is
# the cost of each simple one. In a curve, a rate has a unit, and is simple only by chance.
MIXED_RATIOS, _SIMPLE_IN_A_CURVE = 2.5, 3.0
# How widely a free number is believed to range: an exponent, and a coefficient beside its size.
_EXPONENT_RANGE, _RATIO_RANGE = 1.5, 2.0
# As shares of the target. A number that is within the first of a simple one may be that, and the
# second is the rounding of each term, which shows where terms cancel.
_FINEST, _TERM_ROUNDING, _MOST_CANCELLED = 2e-5, 4e-15, 1e8
# The risk of a formula that is undefined among the rows, and of one that is just beyond them: a
# fixed price, and one for each row. So however long the table, it must cut the error by a share.
_UNDEFINED_AMONG, _UNDEFINED_BEYOND = (10.0, 0.5), (5.0, 0.1)
_PART_OF_A_WAVE, _MOST_OF_A_WAVE = 3.0, 5.0  # Nats, and radians.
_SPARE_FOR_A_SLIP = 6  # Rows beyond the numbers. With fewer, any formula has its worst row.
_WELL_WITHIN, _ONE_ROW, _FAR_MORE = 1e-3, 1e3, 1e5  # Times the squared error of rounding.
# In nats. Even the size of a number takes some, and more than these are no evidence against it.
_FEWEST_DIGITS, _MOST_DIGITS = 1.5, 13.0
_STRAIGHT = 0.01  # No function bends within so short a stretch of its argument.
_FULL_LEVERAGE = 0.9999
_RESOLUTION = 1e-14  # Of a Gram matrix. A direction that is weaker than this is rounding.
_ZERO = 1e-100  # A term is about this small where one of its columns is 0.


class Prior(NamedTuple):
    """What is believed of a formula before its fit."""

    columns: int
    """Those that it could have used."""
    most_terms: int
    curves: Integers
    """The `hashes` of the usual curves."""
    prices: Floats
    """For each, its cost alone, and as a further term of a sum."""


class Fit(NamedTuple):
    nodes: Floats
    description: float
    misfit: float
    error: float
    is_exact: bool
    ranges: Floats
    """How widely each free number was believed to range."""
    covariance: Floats
    """In units of those ranges."""


@subroutine
def weighed(nodes: Floats, table: Table, room: Room, prior: Prior) -> Fit:
    """For a `tidied` network at its least squared error."""
    count, rows = free_count(nodes), table.rows
    gram, covariance = np.empty((count + 1, count + 1)), np.zeros((count, count))
    measure((table, room), nodes, gram)
    error, ranges, cost = gram[count, count], _ranges(nodes, count), _cost(nodes, table, prior)
    if not (error < np.inf and count < rows and cost < np.inf) or _is_a_tangent(nodes, table, room):
        return Fit(nodes, np.inf, np.inf, error, False, ranges, covariance)

    is_matched = error <= table.floor + _cancelled(nodes, table, room, error)
    is_exact = is_matched and _meets_each_row(nodes, count, table, room)
    is_exact = is_exact and _are_all_needed(gram.copy(), ranges, table)
    finest = max(_FINEST**2 * table.size, table.floor)
    variance = max(error / (rows - count), finest / rows)
    whitening = np.zeros((count, count))
    unfloored = gram.copy()
    digits = _whiten(gram, ranges, variance, whitening, covariance)
    if error < finest:  # A tiny term has digits too.
        variance_left = max(error, table.floor) / (rows - count)
        digits = _whiten(
            unfloored, ranges, variance_left, np.zeros(gram.shape), np.zeros(gram.shape)
        )
    leverage, slip, rest = _most_telling_rows(whitening, ranges, variance, table, room)

    misfit, risk = misfit_of(max(error, table.floor), rows, count), 0.0
    if is_exact:  # Among those that match, rounding must not decide, and a near miss must lose.
        closeness = np.log(min(max(error / table.floor, _WELL_WITHIN), 1.0))
        misfit = rows / 2 * np.log(_WELL_WITHIN * table.floor / rows) + closeness
    else:
        risk = _risk(nodes, table, room)
    if leverage > _FULL_LEVERAGE and children(nodes, 0)[0] < len(nodes) - 1:
        misfit = max(misfit, misfit_of(finest, rows, count))  # Some number serves one row alone.
        risk += _UNDEFINED_AMONG[0] + _UNDEFINED_AMONG[1] * rows
    elif error / 2 < slip < 1.01 * error and rows - count > _SPARE_FOR_A_SLIP and not is_matched:
        # One row may be a slip. It has a price, and then no formula gains by reaching for it.
        rest = max(abs(rest), finest)
        price = np.log(rows * slip / (rest / (rows - count - 1)))
        misfit = min(misfit, misfit_of(rest, rows, count + 1) + price)
    description = misfit + cost + digits + risk
    description = description if abs(description) < np.inf else np.inf
    return Fit(nodes, description, misfit, error, is_exact, ranges, covariance)


@subroutine_in_place
def misfit_of(error: float, rows: int, numbers: int) -> float:
    """Minus the log-likelihood, with the noise at its likeliest size."""
    freedom = max(rows - numbers, 1)
    return float(rows * np.log(error / freedom + TINY) + freedom) / 2


@subroutine
def _ranges(nodes: Floats, count: int) -> Floats:
    ranges, p = np.empty(count), 0
    for i in range(len(nodes)):
        for cell in range(NUMBER, nodes.shape[1], 2):
            if nodes[i, cell + FREE]:
                ranges[p] = _RATIO_RANGE * abs(nodes[i, cell]) + ROOT_OF_TINY
                if cell > NUMBER or nodes[i, KIND] == POWER or is_phase(nodes, i):
                    ranges[p] = _EXPONENT_RANGE
                p += 1
    return ranges


@subroutine_in_place
def _is_a_tangent(nodes: Floats, table: Table, room: Room) -> bool:
    """Whether a centred column moves a function so little that it is only a way to write a line."""
    for i in range(1, len(nodes)):
        parent, is_centred = int(nodes[i, PARENT]), False
        for j in range(len(table.kinds) if nodes[parent, KIND] > POWER else 0):
            is_centred |= table.kinds[j] == CENTRED and nodes[i, EXPONENTS + 2 * j] != 0
        largest = 0.0
        for r in range(table.rows if is_centred else 0):
            largest = max(largest, abs(room.value[i, r]))
        if is_centred and largest < _STRAIGHT:
            return True
    return False


@subroutine_in_place
def _meets_each_row(nodes: Floats, count: int, table: Table, room: Room) -> bool:
    """Whether each row has a value, and no error far above the rounding of its own terms.

    Relative errors need no such check.
    """
    for r in range(table.rows):
        size = 0.0
        for i in range(1, len(nodes)):
            kind = nodes[i, KIND]
            size += (room.delta[i, r] * room.value[i, r]) ** 2 if kind == TERM else 0.0
            has_pole = kind == LOG or (kind == POWER and nodes[i, NUMBER] < 0)
            if has_pole and abs(room.inside[i, r]) < _ZERO:
                return False
        allowed = _ONE_ROW * table.floor * size / table.size + _ZERO
        if not table.link_scale and room.jacobian[count, r] ** 2 > allowed:
            return False
    return True


@subroutine
def _are_all_needed(gram: Floats, ranges: Floats, table: Table) -> bool:
    """Whether each number would still be known from rows that had far more than rounding error.

    An imitation comes down to rounding by ever smaller corrections, and a law in one leap.
    """
    whitening, covariance = np.zeros(gram.shape), np.zeros(gram.shape)
    _whiten(gram, ranges, _FAR_MORE * table.floor, whitening, covariance)
    are_known = True
    for p in range(len(ranges)):
        are_known &= covariance[p, p] < 0.1
    return are_known


@subroutine_in_place
def _whiten(gram: Floats, ranges: Floats, variance: float, W: Floats, covariance: Floats) -> float:
    """Fill W with L⁻¹, where L Lᵀ is the numbers' precision in units of their ranges.

    Add WᵀW to the covariance, and give log |L|. L takes the place of the Gram matrix. The prior's
    own precision is 1.
    """
    L, total = gram, 0.0
    for p in range(len(ranges)):
        for q in range(p + 1):
            rest = gram[p, q] * ranges[p] * ranges[q] / variance
            least = 1 + _RESOLUTION * rest if p == q else 0.0
            for k in range(q):
                rest -= L[p, k] * L[q, k]
            L[p, q] = rest / L[q, q] if q < p else np.sqrt(max(rest, 0.0) + least)
        total += min(max(np.log(L[p, p]), _FEWEST_DIGITS), _MOST_DIGITS)
        for q in range(p + 1):
            rest = 1.0 if p == q else 0.0
            for k in range(q, p):
                rest -= L[p, k] * W[k, q]
            W[p, q] = rest / L[p, p]
        for q in range(p + 1):
            for k in range(p + 1):
                covariance[q, k] += W[p, q] * W[p, k]
    return total


@subroutine_in_place
def _cancelled(nodes: Floats, table: Table, room: Room, error: float) -> float:
    """The squared error that the rounding of the terms themselves explains."""
    total = 0.0
    for i in range(len(nodes) if table.floor < error < _MOST_CANCELLED * table.floor else 0):
        for r in range(table.rows if nodes[i, KIND] == TERM else 0):
            total += (_TERM_ROUNDING * room.delta[i, r] * room.value[i, r]) ** 2
    return total


@subroutine_in_place
def _most_telling_rows(
    whitening: Floats, ranges: Floats, variance: float, table: Table, room: Room
) -> tuple[float, float, float]:
    """The largest leverage, the most squared error that one row makes, and that of the others."""
    J, count, rows = room.jacobian, len(ranges), table.rows
    leverages, left = count + 1, count + 2
    for r in range(0, rows, LANES):
        put(J, leverages, r, broadcast(J, 0.0))
        put(J, left, r, get(J, count, r))
    for p in range(count - 1, -1, -1):
        for r in range(0, rows, LANES):
            white = broadcast(J, 0.0)
            for q in range(p + 1):
                white = fused(whitening[p, q] * ranges[q], get(J, q, r), white)
            put(J, p, r, white * (1 / np.sqrt(variance)))
        along = dot(J, p, count, rows)  # Not 0, if the descent stopped early.
        for r in range(0, rows, LANES):
            put(J, leverages, r, fused(get(J, p, r), get(J, p, r), get(J, leverages, r)))
            put(J, left, r, fused(-along, get(J, p, r), get(J, left, r)))
    leverage = slip = 0.0
    for r in range(rows):
        leverage = max(leverage, J[leverages, r])
        slip = max(slip, J[left, r] ** 2 / (1 - min(J[leverages, r], _FULL_LEVERAGE)))
    room.work[0] += 6000 + rows * (2 + count * count / 15) + count**3 / 2
    return leverage, slip, dot(J, left, count, rows) - slip


@subroutine
def _risk(nodes: Floats, table: Table, room: Room) -> float:
    """For a pole, or a root of a negative number, and for values that soar beside the rows."""
    low, high, risk = np.full(len(nodes), np.inf), np.full(len(nodes), -np.inf), 0.0
    if _is_undefined(nodes, table.rows, room, low, high):
        risk = _UNDEFINED_AMONG[0] + _UNDEFINED_AMONG[1] * table.rows
    for i in range(1, len(nodes)):  # Part of a wave, at a measured rate, imitates any bend.
        if SIN <= nodes[i, KIND] <= COS and high[i] - low[i] < _MOST_OF_A_WAVE:
            risk += _PART_OF_A_WAVE * nodes[children(nodes, i)[1], NUMBER + FREE]
    least, most = low[0], high[0]
    forward(nodes, table.probes, room)
    if _is_undefined(nodes, table.probes.shape[1], room, low, high):
        risk += _UNDEFINED_BEYOND[0] + _UNDEFINED_BEYOND[1] * table.rows
    stray = max(least - low[0], high[0] - most) / max(most - least, TINY)
    return float(risk + 2 * np.log(max(min(stray, 1e6), 1.0)))


@subroutine_in_place
def _is_undefined(nodes: Floats, rows: int, room: Room, low: Floats, high: Floats) -> bool:
    """Widen the range of each sum to these rows, and say if any has left its function's domain."""
    is_undefined = False
    for i in range(len(nodes)):
        kind, p = nodes[i, KIND], nodes[i, NUMBER]
        is_whole = not nodes[i, NUMBER + FREE] and p == np.rint(p) and p > 0
        has_edge = kind == LOG or (kind == POWER and not is_whole)
        if has_edge or kind == ROOT or SIN <= kind <= COS or ARCSIN <= kind <= ARCCOS:
            least, most = low[i], high[i]
            for r in range(rows):
                least, most = min(least, room.inside[i, r]), max(most, room.inside[i, r])
            low[i], high[i] = least, most
            is_undefined |= least < 0 < most if has_edge else kind > COS and max(-least, most) > 1
            is_at_zero = min(abs(least), abs(most)) < _ZERO
            is_undefined |= has_edge and (kind == LOG or p < 0) and is_at_zero
    return is_undefined


@subroutine
def _cost(nodes: Floats, table: Table, prior: Prior) -> float:
    """Of the columns, the shape and the fixed numbers, and of leaving the other numbers free."""
    if _terms(nodes) > prior.most_terms:
        return np.inf
    used, shape = 0, 0.0
    for j in range(len(table.kinds)):
        if uses(nodes, j):
            used, shape = used + 1, shape + _cost_of_column(nodes, j, table.kinds[j])
    if shape == np.inf:
        return np.inf
    total = lgamma(prior.columns + 1) - lgamma(used + 1) - lgamma(prior.columns - used + 1)

    total += min(_ANY_COLUMN, table.rows / 4) * min(used, 1)

    sizes, simple, measured = ratios(nodes, table), 0, 0
    for i in range(1, len(nodes)):
        parent, is_free = int(nodes[i, PARENT]), nodes[i, NUMBER + FREE]
        if nodes[i, KIND] != TERM:
            shape += _FUNCTION_COSTS[int(nodes[i, KIND])] + _cost_of_power(nodes, i)
        elif i != anchor_of(nodes, parent):
            # With more columns, there are more terms that each could have been.
            is_alone = children(nodes, parent)[0] == 1
            shape += np.log(1 + used) + TERM_COST * (not is_alone) + FREE_RATIO * is_free
            simple, measured = simple + (not is_free), measured + int(is_free)
            total += 0.0 if is_free else ratio_cost(sizes[i])
    if used == 1:
        general = shape + _COLUMN_COST + _SIMPLE_IN_A_CURVE * min(simple, 1 + measured)
        return float(total + min(general, _price_as_a_curve(nodes, sizes, table, prior)))
    return float(total + shape + _COLUMN_COST * used + MIXED_RATIOS * min(simple, 2 * measured))


@subroutine_in_place
def _terms(nodes: Floats) -> int:
    """Above and below the line together. What stands within a function does not count."""
    count = 0
    for i in range(1, len(nodes)):
        above = int(nodes[i, PARENT])
        while nodes[above, KIND] == TERM or nodes[above, KIND] == POWER:
            above = int(nodes[above, PARENT])
        if above == 0 and nodes[i, KIND] == TERM:
            count += 1
        elif above == 0 and nodes[i, KIND] == POWER and nodes[i, NUMBER] > 0:
            count -= 1  # Its terms take the place of the one that holds it.
    return count


@subroutine_in_place
def _cost_of_power(nodes: Floats, i: int) -> float:
    if nodes[i, KIND] != POWER:
        return 0.0
    p = abs(nodes[i, NUMBER])
    if nodes[i, NUMBER + FREE]:
        return FREE_EXPONENT + _STEEPNESS * p
    return exponent_cost(2.0 if p == 0.5 else p) - exponent_cost(1.0)


@subroutine
def _cost_of_column(nodes: Floats, j: int, kind: int) -> float:
    """Its exponents are written in the cheapest way: a·b + a·c may be a·(b + c)."""
    cell, total = EXPONENTS + 2 * j, 0.0
    outside = np.zeros(len(nodes))  # What a term gains from the sums under its powers.
    for parent in range(len(nodes) - 1, -1, -1):
        if nodes[parent, KIND] == TERM:
            total += _cost_of_use(nodes, parent, cell, kind)
            continue
        owner, p = int(nodes[parent, PARENT]), nodes[parent, NUMBER]
        may_pass = nodes[parent, KIND] == POWER and not nodes[parent, NUMBER + FREE]
        least, chosen, taken, tried = np.inf, np.inf, 0.0, 0
        for first in range(parent, len(nodes)):
            is_term = first > parent and nodes[first, PARENT] == parent
            if tried > 3 or (first > parent and (not is_term or nodes[first, cell + FREE])):
                continue
            shared, inside = nodes[first, cell] + outside[first], 0.0
            for i in range(parent + 1, len(nodes)):
                if nodes[i, PARENT] == parent and not nodes[i, cell + FREE]:
                    inside += exponent_cost(nodes[i, cell] + outside[i] - shared)
            own = exponent_cost(shared)
            if may_pass:
                own = exponent_cost(nodes[owner, cell] + outside[owner] + p * shared)
            if inside + own < least:
                least, taken = inside + own, shared
                chosen = inside if may_pass else inside + own
            tried += 1
        total += chosen
        outside[owner] += p * taken if may_pass else 0.0
    return total


@subroutine_in_place
def _cost_of_use(nodes: Floats, i: int, cell: int, kind: int) -> float:
    """Infinite for a power that this kind of column cannot have in this place."""
    e, parent = nodes[i, cell], int(nodes[i, PARENT])
    above, p, is_free = nodes[parent, KIND], nodes[parent, NUMBER], nodes[i, cell + FREE]
    if not (e or is_free):
        return 0.0
    if kind >= SIGNED and (is_free or e != np.rint(e)):
        return np.inf
    if kind == WITH_ZERO and e < 0 and not (above == POWER and p < 0):
        return np.inf
    if kind == CENTRED and (e < 0 or _is_under_an_edge(nodes, i)):
        return np.inf
    while parent and nodes[parent, KIND] <= POWER:
        parent = int(nodes[parent, PARENT])
    if kind == FLAG and (e != 1 or parent):
        return np.inf
    if is_free:
        return FREE_EXPONENT + _STEEPNESS * abs(e)
    return _POLE_AT_ZERO if kind == SIGNED and e < 0 else 0.0


@subroutine_in_place
def _is_under_an_edge(nodes: Floats, i: int) -> bool:
    """Whether a term is in a root, a logarithm or a pole. One over a square may be a peak."""
    is_squared = False
    while i and nodes[i, KIND] <= POWER:
        p = nodes[i, NUMBER] if nodes[i, KIND] == POWER else 1.0
        if p != np.rint(p) or (p < 0 and not is_squared):
            return True
        i, is_squared = int(nodes[i, PARENT]), is_squared or p == 2
    return bool(nodes[i, KIND] == LOG)


@subroutine_in_place
def _has_both_signs(nodes: Floats, parent: int) -> bool:
    least = most = 0.0
    for i in range(parent + 1, len(nodes)):
        if nodes[i, PARENT] == parent:
            least, most = min(least, nodes[i, NUMBER]), max(most, nodes[i, NUMBER])
    return least < 0 < most


@subroutine
def _price_as_a_curve(nodes: Floats, sizes: Floats, table: Table, prior: Prior) -> float:
    """If its terms are usual curves, one of them is priced alone and the others as parts."""
    own, anchor = hashes(nodes, table.kinds, True), anchor_of(nodes, 0)
    as_parts, total = 0.0, np.inf
    for i in range(1, len(nodes)):
        if nodes[i, PARENT] == 0:
            alone = part = np.inf
            for k in range(len(prior.curves)):
                if prior.curves[k] == own[i] and (i == anchor or nodes[i, NUMBER + FREE]):
                    alone, part = prior.prices[k, 0], prior.prices[k, 1]
            total, as_parts = min(total + part, as_parts + alone), as_parts + part
    for i in range(1, len(nodes)):
        if nodes[i, KIND] == TERM and not nodes[i, NUMBER + FREE] and abs(sizes[i] - 1) > 1e-9:
            total += 2 * _SIMPLE_IN_A_CURVE
        is_outermost = nodes[int(nodes[i, PARENT]), PARENT] == 0 and nodes[i, KIND] == POWER
        if is_outermost and nodes[i, NUMBER] == -1 and _has_both_signs(nodes, i):
            return np.inf  # It has a pole, where the usual curve levels off.
        for cell in range(NUMBER if nodes[i, KIND] == POWER else EXPONENTS, nodes.shape[1], 2):
            total += _STEEPNESS * max(abs(nodes[i, cell]) - _USUAL_POWER, 0)
    return total
