"""Ratios of two sums that linear algebra finds at once, for laws that no growth leads to."""

from collections.abc import Iterator
from itertools import combinations_with_replacement, cycle, product
from math import comb

import numpy as np

from rosenblatt.arrays import ROOT_OF_TINY, Booleans, Floats
from rosenblatt.formulas.search.network import Network, Shape
from rosenblatt.formulas.search.sample import Sample
from rosenblatt.inference.verdicts.exactness import ARITHMETIC

# The power p, and the degrees of N and D, with the commonest first.
_FAMILIES = [
    (1, 1, 0), (1, 0, 1), (1, 1, 1), (1, 2, 0), (1, 0, 2), (2, 2, 0), (2, 0, 2), (1, 3, 0),
    (1, 2, 1), (1, 1, 2), (1, 2, 2), (2, 2, 2), (1, 4, 0), (1, 3, 2), (1, 3, 3), (1, 6, 0),
    (1, 4, 4),
]  # fmt: skip
# More would take over a second to snap. Of degree 1 they are the only way to a ratio of long sums.
_MOST_TERMS, _MOST_LINEAR_TERMS = 130, 500
_MOST_TERMS_PER_ROW = 0.75

_GUESSED_SHAPES = [
    Shape(1, 2, 1), Shape(1, 1, 2), Shape(1, 3, 1), Shape(1, 2, 2), Shape(2, 2, 1), Shape(2, 1, 2),
]  # fmt: skip
# A guessed term's log varies over the rows by about this much. A column counts as varying by at
# least so much, and no guess is steeper than the descent allows.
_GUESSED_SPREAD, _LEAST_SPREAD, _STEEPEST = 1.5, 0.15, 14

_MOST_COLUMNS_FOR_FACTORS = 16  # The test for a plain factor fits every pair of them.
_ROWS_FOR_EACH_COEFFICIENT = 3
_CURVED = 5  # Standard errors.

_REWEIGHTINGS, _MOST_TERMS_TO_REWEIGHT = 3, 40
# Weights divide by y and by D. These shares of their typical sizes keep zeros from ruling.
_SMALL_Y, _SMALL_D = 0.1, 0.01
_NEGLIGIBLE = 1e-11  # A term or a direction that is this share of the others is rounding error.


def polynomials(
    sample: Sample, used: Booleans, with_roots: bool, most_terms: int | None
) -> Iterator[Network]:
    """Ratios with every term up to some degree.

    They are in all the columns, and again in the `used` ones with the plain factors set aside.
    """
    settings = [(np.ones_like(used), np.zeros(len(used)))]
    plain = _plain_factors(sample, used)
    inner = used & (plain == 0)
    if inner.any() and not inner.all():
        settings.append((inner, plain))
    for (power, degree_above, degree_below), (columns, outside) in product(_FAMILIES, settings):
        width = int(columns.sum())
        terms = comb(width + degree_above, width)
        if degree_below:
            terms += comb(width + degree_below, width)
        is_linear = max(degree_above, degree_below) == 1
        most = most_terms or (_MOST_LINEAR_TERMS if is_linear else _MOST_TERMS)
        if terms <= min(most, _MOST_TERMS_PER_ROW * len(sample)) and (with_roots or power == 1):
            above = _monomials(sample, columns, degree_above) + power * outside
            yield _solved(sample, above, _monomials(sample, columns, degree_below), power)


def guesses(sample: Sample, used: Booleans, with_roots: bool) -> Iterator[Network]:
    """Small shapes with exponents drawn at random, without end."""
    random, summary = np.random.default_rng(0), sample.summary
    per_spread = 1 / np.maximum(sample.logs.std(axis=1), _LEAST_SPREAD) / np.sqrt(used.sum())
    shapes = [shape for shape in _GUESSED_SHAPES if with_roots or shape.power == 1]
    for power, above, below in cycle(shapes):
        drawn = random.normal(0, _GUESSED_SPREAD, (above + below, len(used)))
        exponents = (drawn * per_spread * used).clip(-_STEEPEST, _STEEPEST)
        must_be_whole = summary.has_both_signs | ~summary.has_two_sizes
        exponents = np.where(must_be_whole, exponents.round(), exponents)
        exponents = np.where(summary.has_zero, np.abs(exponents), exponents)
        exponents[above] = 0  # D starts with 1.
        yield _solved(sample, exponents[:above], exponents[above:], power)


def _plain_factors(sample: Sample, used: Booleans) -> Floats:
    """The exponent, in halves, of each column that only multiplies the rest of the law; or 0.

    log |y| is linear in such a column's log. So fit a quadratic in the logs, and look for columns
    that are in none of its products.
    """
    summary, exponents = sample.summary, np.zeros(len(used))
    columns = np.flatnonzero(used & summary.has_two_sizes & ~summary.has_zero)
    rows, (first, second) = sample.y != 0, np.triu_indices(len(columns))
    has_rows = rows.sum() >= _ROWS_FOR_EACH_COEFFICIENT * (len(columns) + len(first) + 1)
    if not (has_rows and 2 <= len(columns) <= _MOST_COLUMNS_FOR_FACTORS):
        return exponents
    logs, sizes = sample.logs[columns][:, rows], np.abs(sample.y[rows])
    weight = np.minimum(sizes / np.median(sizes), 1)  # The log of a small value is mostly noise.
    design = np.vstack([logs, logs[first] * logs[second], np.ones(len(sizes))]) * weight
    inverse, target = np.linalg.pinv(design @ design.T), np.log(sizes) * weight
    solution = inverse @ design @ target
    variance = np.mean((solution @ design - target) ** 2) + ARITHMETIC**2
    is_significant = solution**2 > _CURVED**2 * variance * inverse.diagonal()
    is_curved = is_significant[len(columns) : -1]
    exponents[columns] = (2 * solution[: len(columns)]).round() / 2
    exponents[columns[np.append(first[is_curved], second[is_curved])]] = 0
    return exponents


def _monomials(sample: Sample, columns: Booleans, degree: int) -> Floats:
    """The exponents of every product of up to `degree` of the columns."""
    one = len(columns)  # The place of a further column that stands for the factor 1.
    choices = combinations_with_replacement([*np.flatnonzero(columns), one], degree)
    counts = [np.bincount(np.array(choice, int), minlength=one + 1)[:one] for choice in choices]
    exponents = np.array(counts, float)
    has_power_of_switch = ((exponents > 1) & ~sample.summary.has_two_sizes).any(axis=1)
    return exponents[~has_power_of_switch]


def _solved(sample: Sample, above: Floats, below: Floats, power: int) -> Network:
    """Solve N − yᵖ D = 0 by least squares, for terms with the exponents `above` and `below`.

    Weights make its errors those of y. They depend on D, so it is solved again with each new D
    (Sanathanan and Koerner, 1963). With the terms as the rows of A and B, N = a·A and D = b·B.
    """
    exponents = np.vstack([above, below])
    odd = (exponents % 2 == 1) & sample.summary.has_both_signs
    A, B = np.split(sample.products(exponents, odd), [len(above)])
    y = sample.scaled_y
    target, size = y**power, np.hypot(y, _SMALL_Y)
    weight = sample.weight**0.5 / size ** (power if sample.loss == "relative" else power - 1)

    if len(A) == 1:  # N / D is nearly yᵖ, which gives D.
        size_of_D = np.abs(A[0]) / size**power + ROOT_OF_TINY
    elif len(B) > 1:  # D is small where y is large.
        size_of_D = 1 / np.sqrt(np.hypot(target, 1))
    else:
        size_of_D = np.ones(len(y))
    b = np.ones(1)
    for _ in range(_REWEIGHTINGS if len(B) > 1 and len(exponents) < _MOST_TERMS_TO_REWEIGHT else 1):
        w = weight / size_of_D
        weighted_A, weighted_B = A * w, B * (w * target)
        a_for_each_b = _least_squares(weighted_A, weighted_B)
        if len(B) > 1:
            b = _nearest_to_zero(weighted_B - a_for_each_b @ weighted_A, B / size_of_D)
            b *= np.copysign(1, np.median(b @ B))  # Rounding picks the sign of a singular vector.
            size_of_D = np.abs(b @ B)
            size_of_D += _SMALL_D * np.median(size_of_D) + ROOT_OF_TINY

    coefficients = np.append(_without_rounding(b @ a_for_each_b, A), _without_rounding(b, B))
    sign = float(np.sign(y.sum())) if power == 2 else 1.0
    return Network.of(coefficients, exponents, odd, len(above), power, sign)


def _least_squares(columns: Floats, targets: Floats) -> Floats:
    sizes = np.linalg.norm(columns, axis=1) + ROOT_OF_TINY
    return np.linalg.lstsq(columns.T / sizes, targets.T, rcond=ARITHMETIC)[0].T / sizes


def _nearest_to_zero(errors: Floats, terms: Floats) -> Floats:
    """The b with the shortest b·errors, among those for which b·terms has a length of 1."""
    sizes = np.linalg.norm(terms, axis=1) + ROOT_OF_TINY
    _, lengths, axes = np.linalg.svd(terms.T / sizes, full_matrices=False)
    is_real = lengths > _NEGLIGIBLE * lengths[0]
    whitening = axes[is_real] / lengths[is_real, None] / sizes
    *_, axes = np.linalg.svd((whitening @ errors).T, full_matrices=False)
    return np.asarray(axes[-1] @ whitening)


def _without_rounding(coefficients: Floats, terms: Floats) -> Floats:
    """With 0 for each term that is only rounding error on every row."""
    typical_sum = np.median(np.abs(coefficients) @ np.abs(terms))
    is_rounding = (np.abs(coefficients[:, None] * terms) <= _NEGLIGIBLE * typical_sum).all(axis=1)
    return np.where(is_rounding, 0.0, coefficients)
