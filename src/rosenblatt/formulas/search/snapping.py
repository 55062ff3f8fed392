"""Fix free numbers at simple values, surest first, as far as the description shortens.

An exponent may become a simple fraction, a coefficient zero or a simple ratio, and a phase a
quarter turn. Each choice narrows the other estimates, as in any normal distribution, so several
sure choices can be made between two fits.
"""

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.compiled.decorators import subroutine, subroutine_in_place
from rosenblatt.formulas.search.description import MIXED_RATIOS, TERM_COST, Fit, Prior, weighed
from rosenblatt.formulas.search.network import first_rows, is_phase, ratios, tidied
from rosenblatt.formulas.search.rule import (
    EXPONENTS,
    FREE,
    KIND,
    NEARLY_THERE,
    NUMBER,
    POWER,
    SWITCH,
    WITH_ZERO,
    Room,
    Table,
    descend,
)
from rosenblatt.formulas.search.simple import (
    FREE_EXPONENT,
    FREE_RATIO,
    SIMPLE_EXPONENTS,
    SIMPLE_RATIOS,
)

LEAST_GAIN = 0.01  # Nats. A step that gains less changes no choice.
_STEPS = 20  # After a few numbers are fixed, the others have not far to go.
_SURE = 0.9  # The probability that a choice needs if it is not tested alone.
_PATIENCE = 4  # Single choices refused in a row. The surest go first, so the rest would fail too.


@subroutine
def fitted(
    nodes: Floats, table: Table, room: Room, prior: Prior, steps: int, least_gain: float
) -> Fit:  # fmt: skip
    nodes = tidied(nodes, table, room)
    descend(nodes, table, room, steps, least_gain, NEARLY_THERE)
    return weighed(nodes, table, room, prior)


@subroutine
def snapped(fit: Fit, table: Table, room: Room, prior: Prior) -> Fit:
    """The best fit on the way. Where several choices fail together, fewer are tried."""
    best, at_once, failures = fit, len(fit.ranges), 0
    # After a number, the value at which it was refused, and how many were.
    refused = np.zeros(fit.nodes.shape)
    while fit.description < np.inf and failures < _PATIENCE:
        nodes, count, i, cell = _with_more_fixed(fit, table, refused, at_once)
        if not count:
            break
        trial = fitted(nodes, table, room, prior, _STEPS, LEAST_GAIN)
        # A simple ratio may pay only once the others have followed.
        if trial.description < fit.description + MIXED_RATIOS * (cell == NUMBER):
            if len(trial.nodes) < len(nodes):
                refused = np.zeros(nodes.shape)
            elif len(trial.ranges) >= len(fit.ranges):  # It did not stay fixed.
                refused[i, cell + FREE] = 2
                failures += 1
                continue
            fit, at_once, failures = trial, 2 * at_once, 0
            best = fit if fit.description < best.description else best
        elif count > 1:
            at_once = max(count // 3, 1)
        else:
            refused[i, cell], failures = nodes[i, cell], failures + 1
            refused[i, cell + FREE] += 1
    return best


@subroutine
def _with_more_fixed(
    fit: Fit, table: Table, refused: Floats, most: int
) -> tuple[Floats, int, int, int]:  # fmt: skip
    """The network with up to `most` more numbers fixed, how many, and the place of the last."""
    nodes, sizes = first_rows(fit.nodes, len(fit.nodes)), ratios(fit.nodes, table)
    covariance, ranges = first_rows(fit.covariance, len(fit.ranges)), fit.ranges
    places, p = np.empty((len(ranges), 2), np.int64), 0
    for i in range(len(nodes)):
        sizes[i] = abs(nodes[i, NUMBER]) / sizes[i]  # Now the coefficient whose ratio is 1.
        for cell in range(NUMBER, nodes.shape[1], 2):
            if nodes[i, cell + FREE]:
                places[p, 0], places[p, 1], p = i, cell, p + 1

    count = last = 0
    while count < most:
        surest, pick, value = 0.0, 0, 0.0
        for p in range(1, len(ranges)):
            i, cell = places[p, 0], places[p, 1]
            if covariance[p, p] > 0 and refused[i, cell + FREE] < 2:
                banned = refused[i, cell] if refused[i, cell + FREE] else np.nan
                simple, probability = _likeliest(
                    nodes, i, cell, np.sqrt(covariance[p, p]), ranges[p], sizes[i], banned, table
                )
                if probability > surest:
                    surest, pick, value = probability, p, simple
        if not pick or (count and surest < _SURE):
            break
        # The others move and narrow, as in any normal distribution given one of its variables.
        shift = (value - nodes[places[pick, 0], places[pick, 1]]) / ranges[pick]
        for p in range(len(ranges)):
            if p != pick and covariance[p, p] > 0:
                share = covariance[pick, p] / covariance[pick, pick]
                nodes[places[p, 0], places[p, 1]] += share * shift * ranges[p]
                for q in range(len(ranges)):
                    covariance[p, q] -= share * covariance[pick, q]
        i, cell = places[pick, 0], places[pick, 1]
        nodes[i, cell], nodes[i, cell + FREE], covariance[pick, pick] = value, 0.0, 0.0
        count, last = count + 1, pick
    return nodes, count, places[last, 0], places[last, 1]


@subroutine_in_place
def _likeliest(
    nodes: Floats, i: int, cell: int, spread: float, prior_range: float, unit: float,
    banned: float, table: Table,
) -> tuple[float, float]:  # fmt: skip
    """A number's likeliest simple value and its probability, which is 0 if free is likelier."""
    estimate, error = nodes[i, cell], spread * prior_range
    is_exponent, is_angle = cell > NUMBER or nodes[i, KIND] == POWER, False
    has_zero = cell > NUMBER and table.kinds[(cell - EXPONENTS) // 2] == WITH_ZERO
    options = len(SIMPLE_EXPONENTS)
    if not is_exponent:
        is_angle = is_phase(nodes, i)
        options = 1 if is_angle or np.isnan(unit) else 1 + len(SIMPLE_RATIOS)
    best = total = spread * np.exp(-FREE_EXPONENT if is_exponent else -FREE_RATIO)
    found = np.nan
    for k in range(options):
        if is_exponent:
            value, cost = SIMPLE_EXPONENTS[k, 0], SIMPLE_EXPONENTS[k, 1]
        elif k:
            value = np.sign(estimate) * unit * SIMPLE_RATIOS[k - 1, 0]
            cost = SIMPLE_RATIOS[k - 1, 1]
        else:  # The term goes, and its cost with it.
            value = np.rint(estimate / (np.pi / 2)) * (np.pi / 2) if is_angle else 0.0
            cost = -2 * TERM_COST
        z = (estimate - value) / error
        if abs(z) < 8 and value != banned and (abs(value) != SWITCH or has_zero):
            belief = np.exp(-cost - z * z / 2)
            total += belief
            if belief > best:
                best, found = belief, value
    return found, 0.0 if np.isnan(found) else best / total
