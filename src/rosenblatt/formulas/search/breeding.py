"""The inner loop: pick a parent, change it, fit the child, and snap it if it shows promise."""

from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled, subroutine, subroutine_in_place
from rosenblatt.compiled.random import bits
from rosenblatt.formulas.search.description import Fit, Prior, misfit_of, weighed
from rosenblatt.formulas.search.drawing import Stock, chance
from rosenblatt.formulas.search.moves import MOST_FREE, MOST_NODES, changed
from rosenblatt.formulas.search.network import first_rows, hashes, loosen, tidied
from rosenblatt.formulas.search.rule import FAR_OFF, Room, Table, descend, free_count
from rosenblatt.formulas.search.snapping import LEAST_GAIN, fitted, snapped

LARGEST_SHELF = 28
_FIRST_STEPS, _MORE_STEPS, _ALL_STEPS = 6, 30, 200
_ROUGH_GAIN = 0.3  # Nats in a step, below which a child has shown what it can do.
_YET_TO_GAIN = 0.1  # Nats for each row, that a child may gain after its first steps.
_LEAST_GROWTH = 10.0  # Nats by which a larger child must beat its parent's misfit.
_PRICE = 2.5  # Nats. A free number costs at least about this much, and snapping it saves as much.


class Parents(NamedTuple):
    """For each size, a shelf of networks with the shortest description first."""

    networks: Floats
    lengths: Integers
    misfits: Floats
    descriptions: Floats
    """Infinite at an empty place."""
    counts: Integers
    seen: Integers
    """A hash table of the children that have been weighed."""


@compiled
def shelf_of(nodes: int, numbers: int) -> int:
    return min(nodes // 2 + numbers, LARGEST_SHELF)


@compiled
def brood(
    parents: Parents, table: Table, room: Room, prior: Prior, stock: Stock, dice: Integers,
    largest: int, work: float,
) -> tuple[list[Fit], list[int]]:  # fmt: skip
    """The children that earn a place on a shelf, and the keys of all that were weighed.

    A child goes on if it fits better than most that are no larger, or if it might be the best.
    """
    shortest = np.inf
    for shelf in range(len(parents.counts)):
        shortest = min(shortest, parents.descriptions[shelf, 0])
    steps = _MORE_STEPS * (1 + 2 * stock.has_curves)  # Sums of curves lie in long valleys.
    found, keys, end = [], [0], room.work[0] + work
    while room.work[0] < end:
        room.work[0] += 12_000
        parent, parent_misfit = _some_parent(parents, largest, dice)
        size, numbers = len(parent), free_count(parent)
        donor, _ = _some_parent(parents, largest + 2, dice)
        nodes = changed(parent, donor, table, room, stock, dice)
        count = free_count(nodes)
        if not (1 < len(nodes) <= MOST_NODES + 4 and count < min(table.rows, MOST_FREE)):
            continue
        kept = min(count, numbers + 2)  # Most exponents that were just set free will be snapped.
        usual, front = _misfits_to_beat(parents, shelf_of(len(nodes), kept))
        if len(nodes) > size:
            usual = min(usual, parent_misfit - _LEAST_GROWTH)
        bar = max(usual, shortest - _PRICE * count - len(nodes))

        error = descend(nodes, table, room, _FIRST_STEPS, _ROUGH_GAIN, FAR_OFF)
        if not misfit_of(error, table.rows, count) < bar + _YET_TO_GAIN * table.rows:
            continue
        error = descend(nodes, table, room, steps, 5 * LEAST_GAIN, FAR_OFF)
        misfit = misfit_of(max(error, table.floor), table.rows, count)
        key = _key(nodes, misfit, table)
        if not (misfit < bar or error <= table.floor) or _is_among(key, parents.seen, keys):
            continue
        keys.append(key)
        fit = weighed(tidied(nodes, table, room), table, room, prior)
        if (
            misfit < front - 1
            or fit.description < shortest + _PRICE * count
            or error <= table.floor
        ):
            fit = snapped(fit, table, room, prior)
        key = _key(fit.nodes, fit.description, table)
        last = parents.descriptions[shelf_of(len(fit.nodes), len(fit.ranges)), -1]
        if fit.description < last and not _is_among(key, parents.seen, keys):
            keys.append(key)
            found.append(fit)
            shortest = min(shortest, fit.description)
            if fit.is_exact:
                break
    return found, keys


@compiled
def refined(
    nodes: Floats, table: Table, room: Room, prior: Prior, is_loosened: bool, bar: float,
    least_gain: float,
) -> tuple[Fit, Floats]:  # fmt: skip
    """A given network's fit, and its residuals. It is snapped if it might get under the `bar`."""
    nodes = first_rows(nodes, len(nodes))
    if is_loosened:
        loosen(nodes, table, 0)
    fit = fitted(nodes, table, room, prior, _ALL_STEPS, least_gain)
    if fit.misfit + _PRICE * min(len(fit.ranges), 4) < bar:
        fit = snapped(fit, table, room, prior)
        weighed(fit.nodes, table, room, prior)
    return fit, room.jacobian[len(fit.ranges), : table.rows].copy()


@subroutine
def _some_parent(parents: Parents, largest: int, dice: Integers) -> tuple[Floats, float]:
    """And its misfit. It is more often small, and more often from the front of its shelf.

    It may be from the best shelf, and often is if no shelf is too large.
    """
    reach, shelf = 2 + chance(dice) ** 2.5 * (largest - 1), -1
    for size in range(len(parents.counts)):
        if parents.counts[size] and (size <= reach or shelf < 0):
            shelf = size
    if chance(dice) < (0.08 if largest < LARGEST_SHELF else 0.4):
        for size in range(len(parents.counts)):
            if parents.descriptions[size, 0] < parents.descriptions[shelf, 0]:
                shelf = size
    place = int(chance(dice) ** 2 * parents.counts[shelf])
    nodes = first_rows(parents.networks[shelf, place], parents.lengths[shelf, place])
    return nodes, parents.misfits[shelf, place]


@subroutine_in_place
def _misfits_to_beat(parents: Parents, shelf: int) -> tuple[float, float]:
    """That of the better half of this shelf, and the leader's; or a smaller shelf's, if lower."""
    usual = front = np.inf
    middle = parents.misfits.shape[1] // 3
    for size in range(shelf + 1):
        if parents.counts[size]:
            front = min(front, parents.misfits[size, 0])
        if parents.counts[size] > middle:
            usual = min(usual, parents.misfits[size, middle])
    return max(usual, front + 1), front


@subroutine
def _key(nodes: Floats, nats: float, table: Table) -> int:
    rounded = int(min(max(5 * nats, -1e15), 1e15))
    return int(np.int64(bits(hashes(nodes, table.kinds, False)[0], rounded) >> np.uint64(1)))


@subroutine
def _is_among(key: int, seen: Integers, keys: list[int]) -> bool:
    is_seen = seen[key % len(seen)] == key
    for other in keys:
        is_seen |= other == key
    return bool(is_seen)
