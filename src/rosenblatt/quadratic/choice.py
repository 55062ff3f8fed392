"""Fit a quadratic by the solvers that suit the table's shape, and keep the best."""

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.compiled.threads import one_thread
from rosenblatt.quadratic import ridge
from rosenblatt.quadratic.law import Laws
from rosenblatt.quadratic.network import fit_network
from rosenblatt.quadratic.polynomial import Polynomial
from rosenblatt.quadratic.ridge import Ridge
from rosenblatt.quadratic.sample import Estimate, Sample, standardise
from rosenblatt.quadratic.selection import MOST_PRODUCTS, few_products
from rosenblatt.repeats import distinct_rows

# The ridge's time grows with terms³, and with rows · terms². Each of these takes some 50 ms.
_MOST_LISTED, _MOST_WORK = 500, 2e9
_WIDE = 15  # Columns from which a few units are far fewer numbers than all the products.
# How many rows a row stands for if it holds all of a column's fourth moment.
_TAIL_ROWS = 15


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

    best, steps, overfits = line.estimate, 1, False
    is_listed = width < _WIDE or (terms <= _MOST_LISTED and rows * terms**2 <= _MOST_WORK)
    if is_listed:
        full = ridge.on_terms(sample, sample.all_terms)
        if full.least_error < laws.noiseless and (law := laws.full()):
            return full.estimate, law
        if _beats_the_line(sample, full, line):
            best = full.estimate
        overfits = best.error > 1.5 * full.least_error

    to_beat = best.error
    if width >= _WIDE:
        network = fit_network(sample, line.estimate, key, any_rank=not is_listed)
        steps = network.steps
        if len(network.v) and network.error < best.error:
            best, to_beat = network, max(network.error, _akaike(sample, network))

    if best.error > laws.noiseless and (overfits or _may_be_sparse(sample, best)):
        few = few_products(sample, to_beat)
        if few and _beats_the_line(sample, few, line):
            best = few.estimate
    return laws.near(best._replace(steps=steps))


def _beats_the_line(sample: Sample, ridged: Ridge, line: Ridge) -> bool:
    """Whether it does better on rows left out, and would beyond the table too.

    A row that holds much of a column's fourth moment stands for a tail that goes on, where a wrong
    square costs most. So it counts as many rows, on which a part of the curve is taken to be wrong.
    That part falls quickly as the curve removes more of the line's error.
    """
    curved = ridged.estimate
    if curved.error >= line.estimate.error:
        return False
    rows, Z = len(sample.t), sample.Z[sample.far]
    shares = np.square(np.square(Z[:, 1:])) * (sample.weight[sample.far] / rows)[:, None]
    stands_for = np.square(shares) @ (_TAIL_ROWS * ~sample.two_valued[1:])
    wrong_part = (curved.error / line.estimate.error) ** 3
    tail_gains = line.losses - ridged.losses - wrong_part * curved.curve(Z) ** 2
    return bool(rows * (line.estimate.error - curved.error) + stands_for @ tail_gains > 0)


def _may_be_sparse(sample: Sample, best: Estimate) -> bool:
    """Unless the rows have settled the best fit, and it is spread over many products."""
    rows, width = sample.Z.shape
    if rows < width**2 or not len(best.v):
        return True
    sizes = np.sort(np.square(best.W * best.v @ best.W.T), axis=None)
    largest = sizes[-min(2 * MOST_PRODUCTS, width) :]  # A product stands twice in the form.
    return bool(largest.sum() > 0.8 * sizes.sum())


def _akaike(sample: Sample, network: Estimate) -> float:
    """Its error on new rows as judged from these, to compare with a leave-one-out error."""
    width, units = network.W.shape
    numbers = width + units * width - units * (units + 1) // 2  # The units are at right angles.
    return network.error_on(sample) * (1 + 2 * numbers / len(sample.t))
