"""Networks that linear algebra finds at once: a product, a wave, and ratios of polynomials."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations_with_replacement, product
from math import comb

import numpy as np

from rosenblatt.arrays import ROOT_OF_TINY, TINY, Booleans, Floats, Integers
from rosenblatt.formulas.search.description import Prior
from rosenblatt.formulas.search.drawing import Stock
from rosenblatt.formulas.search.parts import KINDS
from rosenblatt.formulas.search.rule import (
    COS,
    EXPONENTS,
    FLAG,
    FREE,
    NUMBER,
    PARENT,
    POSITIVE,
    POWER,
    ROOT,
    SIGNED,
    STEEPEST,
    TERM,
    WITH_ZERO,
)
from rosenblatt.formulas.search.sample import Sample
from rosenblatt.inference.verdicts.exactness import ARITHMETIC

_SIMPLE_PRODUCTS = 3
# A column with zeros can be a factor if the target there is under this share of its usual size.
_SMALL_AT_ZERO = 0.5
_LEAST_POWER_OF_ZERO = 0.1  # With less, a term jumps at zero, so such a column starts from 1.
_LARGE_QUANTILE = 0.9  # Rows with a larger target weigh no more, so that outliers do not rule.
_MOST_FACTORS = 100
_WAVE_PRODUCTS, _BINS, _PADDING = 300, 2048, 4
_STEPS_PAST_BEST = 3  # Two columns may pay only together.
# As shares of a sum of squares: a residual that is only rounding, and a column that adds nothing.
_NO_RESIDUAL, _NOTHING_NEW = 1e-26, 1e-20

# The function of N / D, and the degrees of N and D, with the commonest first.
_FAMILIES = [
    ("", 1, 0), ("", 0, 1), ("", 1, 1), ("", 2, 0), ("", 0, 2), ("sqrt", 2, 0), ("sqrt", 0, 2),
    ("", 3, 0), ("", 2, 1), ("", 1, 2), ("", 2, 2), ("sqrt", 2, 2), ("", 4, 0), ("", 3, 2),
    ("", 3, 3), ("", 6, 0), ("", 4, 4), ("", 12, 0), ("sqrt", 4, 0), ("log", 3, 0), ("log", 6, 0),
    ("log", 2, 2), ("", 3, 1), ("exp", 3, 0), ("exp", 2, 2),
]  # fmt: skip
_MOST_TERMS, _MOST_TERMS_PER_ROW = 130, 0.75  # More would take over a second to snap.
_MOST_COLUMNS_FOR_FACTORS = 16  # The test for a plain factor fits every pair of them.
_ROWS_FOR_EACH_COEFFICIENT = 3
_CURVED = 5  # Standard errors.
_REWEIGHTINGS, _MOST_TERMS_TO_REWEIGHT = 3, 40
# Weights divide by y and by D. These shares of their typical sizes keep zeros from ruling.
_SMALL_Y, _SMALL_D = 0.1, 0.01
_NEGLIGIBLE = 1e-11  # A term or a direction that is this share of the others is rounding error.


def new_nodes(parent: int, kind: int, numbers: Floats, exponents: Floats) -> Floats:
    """Terms have free coefficients and fixed exponents."""
    nodes = np.zeros((len(numbers), EXPONENTS + 2 * exponents.shape[-1]))
    nodes[:, :NUMBER], nodes[:, NUMBER] = (parent, kind), numbers
    nodes[:, NUMBER + FREE], nodes[:, EXPONENTS::2] = kind <= TERM, exponents
    return nodes


def sum_of(coefficients: Floats, exponents: Floats) -> Floats:
    root = new_nodes(0, ROOT, np.ones(1), np.zeros(exponents.shape[-1]))
    return np.vstack([root, new_nodes(0, TERM, np.atleast_1d(coefficients), exponents)])


def constant(sample: Sample) -> Floats:
    """The mean of y."""
    mean = np.average(sample.scaled_y, weights=sample.weight) or ROOT_OF_TINY
    return sum_of(np.array(mean), np.zeros(len(sample.columns)))


def simple_products(stock: Stock, sample: Sample) -> Iterator[Floats]:
    """The small products most nearly in proportion to y, for too few rows to fit exponents."""
    y, values = sample.scaled_y, stock.product_values[:, : len(sample)]
    factors = values @ y / np.einsum("ij,ij->i", values, values)
    errors = ((factors[:, None] * values - y) ** 2).sum(axis=1) + ARITHMETIC**2 * (y @ y)
    for k in np.argsort((len(y) - 1) / 2 * np.log(errors) + stock.products[:, -1])[
        :_SIMPLE_PRODUCTS
    ]:
        yield sum_of(factors[k], stock.products[k, :-1])


def products(sample: Sample) -> Iterator[Floats]:
    """Regress log |y| on the logs of the columns: with equal weights, then stressing large y."""
    y, kinds, is_zero = sample.scaled_y, sample.kinds, sample.values == 0
    at_zero = is_zero @ np.abs(y) / np.maximum(is_zero.sum(axis=1), 1)
    can_be_factor = at_zero < _SMALL_AT_ZERO * np.abs(y).mean()
    rows = (y != 0) & ~is_zero[can_be_factor].any(axis=0)
    if rows.sum() < 2:
        return
    logs, sizes = sample.logs[:, rows] * can_be_factor[:, None], np.abs(y[rows])
    for emphasis in 1.0, np.minimum(sizes, np.quantile(sizes, _LARGE_QUANTILE)):
        exponents = stepwise(logs, np.log(sizes), emphasis * sample.weight[rows] ** 0.5)
        exponents = np.clip(exponents, 1 - STEEPEST, STEEPEST - 1)
        # The rows that show that a column with zeros is a factor were left out.
        exponents[can_be_factor & is_zero.any(axis=1) & (exponents < _LEAST_POWER_OF_ZERO)] = 1
        exponents = np.where(kinds >= SIGNED, exponents.round(), exponents)
        [values] = sample.products(exponents[None])
        nodes = sum_of(np.median(y[rows] / values[rows]), exponents)
        nodes[1, EXPONENTS + FREE :: 2] = (exponents != 0) & (kinds <= WITH_ZERO)
        yield nodes


def waves(nodes: Floats, residuals: Floats, products: Floats, sample: Sample) -> Iterator[Floats]:
    """The network with a further term: its residuals' strongest wave along any product.

    The rows are binned, so that one Fourier transform gives each product's periodogram.
    """
    products, rows = products[:_WAVE_PRODUCTS], len(residuals)
    u, signs = sample.products(products), np.sign(np.median(residuals) - residuals)
    periods = _PADDING * np.ptp(np.quantile(u, [0.05, 0.95], axis=1), axis=0) + TINY
    bins = np.nan_to_num(np.rint(u * (_BINS / periods[:, None])) % _BINS).astype(int)
    bins += _BINS * np.arange(len(u))[:, None]
    sums = np.bincount(bins.ravel(), np.tile(signs, len(u)), _BINS * len(u)).reshape(-1, _BINS)
    # A wave with under two rows to a cycle is an alias of a slower one.
    spectra = np.fft.rfft(sums)[:, : min(_BINS // 4, int(0.45 * rows * _PADDING))]
    k, cycles = np.unravel_index(np.abs(spectra).argmax(), spectra.shape)
    if np.abs(spectra[k, cycles]) ** 2 < rows * np.log(spectra.size) or cycles < _PADDING:
        return
    none, top = np.zeros(len(sample.columns)), len(nodes)
    angle = np.array([2 * np.pi * cycles / periods[k], np.angle(spectra[k, cycles])])
    wave = (
        new_nodes(top, COS, np.ones(1), none),
        new_nodes(top + 1, TERM, angle, np.array([products[k], none])),
    )
    for envelope in none, nodes[1, EXPONENTS::2]:
        size = np.median(np.abs(residuals) / sample.products(envelope[None])) / nodes[0, NUMBER]
        yield np.vstack([nodes, new_nodes(0, TERM, np.array([size]), envelope), *wave])


def stepwise(columns: Floats, target: Floats, weight: Floats) -> Floats:
    """Forward selection: the coefficients of the columns that pay their way, with a constant."""
    rows = len(target)
    design = np.vstack([np.ones(rows), columns]) * weight
    sizes = (design**2).sum(axis=1)
    # `left` and `residual` are what the chosen columns leave of the others, and of the target.
    chosen, left, residual = [0], design.copy(), target * weight
    least_error = _NO_RESIDUAL * (residual @ residual) + TINY
    price = 2 + 2 * np.log(len(design))  # Akaike's, and that of picking a column from many.
    best_cost, best_count = np.inf, 1
    while True:
        axis = left[chosen[-1]] / np.linalg.norm(left[chosen[-1]])
        left, residual = left - np.outer(left @ axis, axis), residual - residual @ axis * axis
        error, spare = max(residual @ residual, least_error), rows - len(chosen)
        cost = rows * np.log(error / spare) + len(chosen) * price
        if cost < best_cost:
            best_cost, best_count = cost, len(chosen)
        new = (left**2).sum(axis=1)
        gain = np.where(new > _NOTHING_NEW * sizes, (left @ residual) ** 2 / (new + TINY), 0)
        is_long_enough = len(chosen) > min(best_count + _STEPS_PAST_BEST, _MOST_FACTORS)
        if is_long_enough or spare <= 2 or error == least_error or not gain.any():
            break
        chosen.append(int(gain.argmax()))
    solution, kept = np.zeros(len(design)), chosen[:best_count]
    solution[kept] = np.linalg.lstsq(design[kept].T, target * weight)[0]
    return solution[1:]


def polynomials(
    sample: Sample, used: Integers | None, prior: Prior, functions: frozenset[str]
) -> Iterator[Floats]:
    """Ratios with every term up to some degree; or before any column is `used`, a straight line.

    They are in all the columns, and again in the `used` ones with the plain factors set aside.
    """
    width = len(sample.columns)
    settings = [(np.ones(width, bool), np.zeros(width))]
    is_used = np.isin(np.arange(width), [] if used is None else used)
    plain = _plain_factors(sample, is_used)
    inner = is_used & (plain == 0)
    if inner.any() and not inner.all():
        settings.append((inner, plain))
    families = _FAMILIES[:1] if used is None else _FAMILIES
    for (name, degree_above, degree_below), (columns, outside) in product(families, settings):
        count, is_power = int(columns.sum()), name not in KINDS
        terms = sum(
            comb(count + degree, count) for degree in (degree_above, degree_below) if degree
        )
        is_short = terms <= min(prior.most_terms, _MOST_TERMS, _MOST_TERMS_PER_ROW * len(sample))
        if is_short and (is_power or (name in functions and not outside.any())):
            above = _monomials(sample, columns, degree_above) + (1 + (name == "sqrt")) * outside
            with suppress(np.linalg.LinAlgError):  # The inverse function overflowed.
                yield _solved(sample, above, _monomials(sample, columns, degree_below), name)


def _plain_factors(sample: Sample, used: Booleans) -> Floats:
    """The exponent, in halves, of each column that only multiplies the rest of the law; or 0.

    log |y| is linear in such a column's log. So fit a quadratic in the logs, and look for columns
    that are in none of its products.
    """
    exponents, columns = np.zeros(len(used)), np.flatnonzero(used & (sample.kinds == POSITIVE))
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
    has_power_of_switch = ((exponents > 1) & (sample.kinds == FLAG)).any(axis=1)
    return exponents[~has_power_of_switch]


def _solved(sample: Sample, above: Floats, below: Floats, name: str) -> Floats:
    """Solve N − yᵖ D = 0 by least squares, for terms with the exponents `above` and `below`.

    Weights make its errors those of y. They depend on D, so it is solved again with each new D
    (Sanathanan and Koerner, 1963). With the terms as the rows of A and B, N = a·A and D = b·B.
    """
    exponents = np.vstack([above, below])
    A, B = np.split(sample.products(exponents), [len(above)])
    y, power = sample.scaled_y, 1 + (name == "sqrt")
    if name in KINDS:
        y = np.exp(sample.y) if name == "log" else np.log(np.abs(sample.y))
        y /= (unit := np.median(np.abs(y)))
    target, size = y**power, np.hypot(y, _SMALL_Y)
    weight = sample.weight**0.5 / size ** (power if sample.loss == "relative" else power - 1)
    if not np.isfinite(target * weight).all():
        raise np.linalg.LinAlgError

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

    a, b = _without_rounding(b @ a_for_each_b, A), _without_rounding(b, B)
    none = np.zeros(len(sample.columns))
    if power == 1 and len(B) == 1:
        nodes = sum_of(a[a != 0], above[a != 0])
    else:
        nodes = sum_of(np.sign(y.sum()) if power == 2 else np.ones(1), none)
        for sign, coefficients, terms in (1, a, above), (-1, b, below):
            factor, kept = new_nodes(1, POWER, np.array([sign / power]), none), coefficients != 0
            inside = new_nodes(len(nodes), TERM, coefficients[kept], terms[kept])
            nodes = np.vstack([nodes, factor, inside])
    if name in KINDS:  # The root becomes the function.
        nodes[nodes[:, PARENT] == 0, NUMBER] *= unit
        nodes[:, PARENT] += 2
        nodes[0, :EXPONENTS] = 1, KINDS[name], 1, 0
        signs = np.sign([sample.y.sum() if name == "exp" else 1.0])
        nodes = np.vstack([sum_of(signs / sample.unit, none), nodes])
    return nodes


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
