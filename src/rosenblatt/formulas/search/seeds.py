"""Networks of one term to start from: the constant, and products that a fit to logs finds."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from rosenblatt.arrays import TINY, Booleans, Floats
from rosenblatt.formulas.search.dictionary import Dictionary
from rosenblatt.formulas.search.network import Network
from rosenblatt.formulas.search.sample import Sample
from rosenblatt.inference.verdicts.exactness import ARITHMETIC

_SIMPLE_PRODUCTS = 3
# A column with zeros can be a factor if the target there is under this share of its usual size.
_SMALL_AT_ZERO = 0.5
_LEAST_POWER_OF_ZERO = 0.1  # With less, a term jumps at zero, so such a column starts from 1.
_LARGE_QUANTILE = 0.9  # Rows with a larger target weigh no more, so that outliers do not rule.
_STEEPEST = 15  # Just within what the descent allows.
_MOST_OPEN_SIGNS = 8  # Columns of which every choice is tried.
_MOST_FACTORS = 30
_STEPS_PAST_BEST = 3  # Two columns may pay only together.
# As shares of a sum of squares: a residual that is only rounding, and a column that adds nothing.
_NO_RESIDUAL, _NOTHING_NEW = 1e-26, 1e-20


def constant(sample: Sample) -> Network:
    """The mean of y."""
    mean = float(np.average(sample.scaled_y, weights=sample.weight))
    return _one_term(mean, np.zeros(sample.width), np.zeros(sample.width, bool))


def simple_products(sample: Sample) -> Iterator[Network]:
    """The small products most nearly in proportion to y, for too few rows to fit exponents."""
    dictionary, y = Dictionary.of(sample, np.ones(sample.width, bool)), sample.scaled_y
    factors = dictionary.values @ y / dictionary.squares.sum(axis=1)
    errors = ((factors[:, None] * dictionary.values - y) ** 2).sum(axis=1) + ARITHMETIC**2 * (y @ y)
    misfits = (len(y) - 1) / 2 * np.log(errors)
    for i in np.argsort(misfits + dictionary.costs)[:_SIMPLE_PRODUCTS]:
        yield _one_term(factors[i], dictionary.exponents[i], dictionary.odd[i])


def products(sample: Sample) -> Iterator[Network]:
    """Regress log |y| on the logs of the columns: with equal weights, then stressing large y."""
    summary, y = sample.summary, sample.scaled_y
    can_be_factor = _possible_factors(sample)
    rows = (y != 0) & (sample.signs[can_be_factor] != 0).all(axis=0)
    if rows.sum() < 2:
        return
    logs, sizes = sample.logs[:, rows] * can_be_factor[:, None], np.abs(y[rows])
    for emphasis in 1.0, np.minimum(sizes, np.quantile(sizes, _LARGE_QUANTILE)):
        exponents, intercept = _stepwise(logs, np.log(sizes), emphasis * sample.weight[rows] ** 0.5)
        # The rows that show that a column with zeros is a factor were left out.
        is_unsure = ~summary.has_two_sizes | (exponents < _LEAST_POWER_OF_ZERO)
        exponents[can_be_factor & summary.has_zero & is_unsure] = 1
        odd = _odd_columns(sample, exponents)
        sign = np.sign(y @ sample.signs[odd].prod(axis=0)) or 1.0
        yield _one_term(sign * np.exp(intercept), exponents, odd).loosened(summary)


def _one_term(factor: float, exponents: Floats, odd: Booleans) -> Network:
    return Network.of([1.0], exponents[None], odd[None], terms_above=1, factor=factor)


def _possible_factors(sample: Sample) -> Booleans:
    """A column with zeros can be a factor only if the target is small where it is zero."""
    sizes, is_possible = np.abs(sample.scaled_y), ~sample.summary.has_zero
    for j in np.flatnonzero(sample.summary.has_zero):
        at_zero = sizes[sample.signs[j] == 0]
        is_possible[j] = not len(at_zero) or at_zero.mean() < _SMALL_AT_ZERO * sizes.mean()
    return is_possible


def _stepwise(columns: Floats, target: Floats, weight: Floats) -> tuple[Floats, float]:
    """Forward selection: the coefficients and the intercept, on the columns that pay their way."""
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
    return np.clip(solution[1:], -_STEEPEST, _STEEPEST), float(solution[0])


def _odd_columns(sample: Sample, exponents: Floats) -> Booleans:
    """The columns whose signs, multiplied, best give the target's."""
    summary = sample.summary
    is_open = summary.has_both_signs & ((exponents != 0) | ~summary.has_two_sizes)
    options = [is_open & (exponents.round() % 2 == 1)]  # The signs of whole powers win a tie.
    tried = np.flatnonzero(is_open) if is_open.sum() <= _MOST_OPEN_SIGNS else np.arange(0)
    for choice in product([False, True], repeat=len(tried)):
        odd = np.zeros_like(is_open)
        odd[tried] = choice
        options.append(odd)
    # Noise can turn the sign of a small value, so those count for less.
    votes = np.sign(sample.y) * np.minimum(np.abs(sample.y), summary.target_size)
    return max(options, key=lambda odd: abs(votes @ sample.signs[odd].prod(axis=0)))
