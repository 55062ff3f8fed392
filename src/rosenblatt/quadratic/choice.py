"""Fit a quadratic by the solvers that suit the table's shape, and keep the best."""

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.compiled.threads import one_thread
from rosenblatt.quadratic import ridge
from rosenblatt.quadratic.law import Laws
from rosenblatt.quadratic.network import grow, grow_and_complete, held_out
from rosenblatt.quadratic.polynomial import Polynomial
from rosenblatt.quadratic.ridge import Ridge
from rosenblatt.quadratic.sample import Estimate, Sample, standardise, whitening
from rosenblatt.quadratic.selection import MOST_PRODUCTS, few_products
from rosenblatt.repeats import distinct_rows

# The ridge solves an eigenproblem with a side for each term. These take some 10 and 300 ms.
_QUICK, _AFFORDABLE = 300, 1300
_WIDE = 15  # Columns from which a few units are far fewer numbers than all the products.
_ROWS_PER_COLUMN = 5  # Fewer cannot determine a few units.
_LONG = 8  # Rows a term from which a whole form is as accurate as the ridge, and quicker.
_COLLINEAR = 3000  # The largest variance in any direction, over the smallest.
# Errors measured on different rows compare only roughly, so to replace the ridge's fit a network
# must bring the error down to this share.
_CLEARLY = 0.7
# How many rows a row stands for if it holds all of a column's fourth moment. On several hundred
# real tables, less let curves run wild beyond the rows, and more refused true ones.
_TAIL_ROWS = 30


@one_thread()
def fit_quadratic(X: Floats, y: Floats, weight: Floats, key: int) -> tuple[Polynomial, Floats, int]:
    """The polynomial, each column's standard deviation, and the number of steps taken."""
    seen = int(np.count_nonzero(weight))
    # Where most rows are repeats, as with a few 0/1 columns, new rows will be repeats too.
    rows, weight = distinct_rows(X, y, weight, least_share=0.25)
    sample, standard = standardise(X, y, rows, weight)
    deviation = np.zeros(X.shape[1])
    deviation[standard.columns] = standard.spread * np.sqrt(sample.gram.diagonal()[1:] / len(rows))
    if len(standard.columns) and sample.t.any():
        estimate, law = _best(sample, Laws(X, y, rows, sample, standard, seen), key)
    else:
        estimate, law = Estimate.of_form(np.zeros_like(sample.gram)), None
    return law or standard.polynomial(estimate), deviation, estimate.steps


def _best(sample: Sample, laws: Laws, key: int) -> tuple[Estimate, Polynomial | None]:
    """The best estimate, and the exact law if there is one."""
    rows, width = sample.Z.shape
    terms = width * (width + 1) // 2 - int(sample.two_valued.sum())
    line = ridge.line(sample)
    if line.least_error < laws.noiseless and (law := laws.linear()):
        return line.estimate, law
    if rows <= terms and (law := laws.of_few_terms()):
        return line.estimate, law

    white = whitening(sample.gram)
    can_list = terms <= max(_QUICK, min(rows, _AFFORDABLE))
    network, is_enough = _network(sample, white, line.estimate, terms, can_list, key)
    best, floor = line.estimate, 0.0
    if can_list and not is_enough:
        full = ridge.on_terms(sample, sample.all_terms)
        floor = full.least_error
        if floor < laws.noiseless and (law := laws.full()):
            return full.estimate, law
        if _beats_the_line(sample, full.estimate, full.losses, line):
            best = full.estimate

    if len(network.v):
        is_clearly_better = network.error < _CLEARLY * best.error
        # No row was left out of it alone, so on the far rows it gets no credit.
        if is_enough or (is_clearly_better and _beats_the_line(sample, network, line.losses, line)):
            best = network

    if best.error > laws.noiseless and _may_be_sparse(sample, best, floor):
        to_beat = max(best.error, _akaike(sample, best)) if best is network else best.error
        few = few_products(sample, white, to_beat, floor)
        if few and _beats_the_line(sample, few.estimate, few.losses, line):
            best = few.estimate
    return laws.near(best._replace(steps=network.steps))


def _network(
    sample: Sample, white: Floats, line: Estimate, terms: int, can_list: bool, key: int
) -> tuple[Estimate, bool]:
    """A network, or the line if none suits the table. And whether it leaves no need of a ridge."""
    rows, width = sample.Z.shape
    if width < _WIDE or rows < _ROWS_PER_COLUMN * width:
        return line, False
    # It is slow to learn from heavy tails, and learns noise from nearly collinear columns.
    stretch = np.square(white[1:, 1:]).sum(axis=0)  # One over the variance of each direction.
    is_tame = stretch.max() <= _COLLINEAR * stretch.min() and not sample.has_heavy_tails
    is_long = rows >= _LONG * terms

    if not can_list:
        _, whole = grow_and_complete(sample, held_out(rows, key), white, line)
        return whole, is_tame or rows >= terms
    if is_tame and (is_long or terms > _QUICK):
        units, whole = grow_and_complete(sample, held_out(rows, key), white, line)
        is_low_rank = 0 < 4 * units.W.size < rows and whole.error > 0.97 * units.error
        return (whole, True) if is_low_rank or is_long else (units, False)
    # Rows that are few for every product may be enough for a few units.
    return line if is_long else grow(sample, held_out(rows, key), white, line), False


def _beats_the_line(sample: Sample, curved: Estimate, losses: Floats, line: Ridge) -> bool:
    """Whether it does better on rows left out, and would beyond the table too.

    A row that holds much of a column's fourth moment stands for a tail that goes on, where a wrong
    square costs most. So it counts as many rows, on which a part of the curve is taken to be wrong.
    That part falls quickly as the curve removes more of the line's error.
    """
    if curved.error >= line.estimate.error:
        return False
    rows, Z = len(sample.t), sample.Z[sample.far]
    shares = np.square(np.square(Z[:, 1:])) * (sample.weight[sample.far] / rows)[:, None]
    stands_for = np.square(shares) @ (_TAIL_ROWS * ~sample.two_valued[1:])
    wrong_part = (curved.error / line.estimate.error) ** 3
    tail_gains = line.losses - losses - wrong_part * curved.curve(Z) ** 2
    return bool(rows * (line.estimate.error - curved.error) + stands_for @ tail_gains > 0)


def _may_be_sparse(sample: Sample, best: Estimate, floor: float) -> bool:
    """Unless the rows have settled the best fit, and it is spread over many products."""
    rows, width = sample.Z.shape
    if rows < 3 * width:  # Too few for the line that the products are added to.
        return False
    overfits = rows < width**2 / 2 or 0 < 1.5 * floor < best.error
    if overfits or not len(best.v):
        return True
    sizes = np.sort(np.square(best.W * best.v @ best.W.T), axis=None)
    largest = sizes[-min(2 * MOST_PRODUCTS, width) :]  # A product stands twice in the form.
    return bool(largest.sum() > 0.8 * sizes.sum())


def _akaike(sample: Sample, network: Estimate) -> float:
    """Its error on new rows as judged from these, to compare with a leave-one-out error."""
    numbers = network.slope.size + network.W.size
    return network.error_on(sample) * (1 + 2 * numbers / len(sample.t))
