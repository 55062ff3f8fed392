"""Evidence that residuals follow a pattern.

Noise is unrelated between neighbouring rows; what a formula misses is smooth. Evidence is a Bayes
factor: how many times likelier the residuals are with a miss than as noise alone. Noise gives a
factor of k or more at most once in k tries, however many shapes of miss are averaged.
"""

from collections.abc import Sequence
from functools import cache
from itertools import chain, combinations, combinations_with_replacement, count, islice

import numpy as np
from scipy.spatial import KDTree
from scipy.special import betainc, logsumexp, ndtr

from rosenblatt.arrays import Floats, Integers
from rosenblatt.inference.verdicts.residuals import Residuals, as_regression, orthogonal_part, span

MISSES = np.array([0.3, 1, 3, 10, 1000])
"""The sizes of miss that are weighed, as multiples of the noise."""

_MOST_JOINED = 6  # Columns that are looked at in pairs, and all together.
_BELIEFS = (0.6, 0.25, 0.15)  # That a miss depends on one column, on two, or on all.
_TERMS = 28  # Of a polynomial: up to degree 27 in one column, 6 in two, and 2 in six.
_ROUNDING = 1e-7  # The least share of the residuals that a polynomial can be seen to leave.
# A gentle bend's coefficients shrink by this factor with each degree. A wave's fade at this degree.
_GENTLE, _WAVY_DEGREE = 0.25, 3.5
_NO_VARIANCE = 1e-22  # Where a prior leaves only rounding, that must not be scaled up.
_NEIGHBOURS = 3  # Of each row. With more, a quick wave would average out among them.
_JITTER = 1e-9  # Far less than any real gap between positions.
# On more rows, neighbours show a wave. A twentieth of a cycle is fine enough not to miss a peak.
_MOST_ROWS_FOR_WAVES, _CYCLE_STEP = 60, 0.05
_MOST_STEPS = 24  # Places along a column at which a jump is tried.
_BESIDE_STEP = 3  # Rows on each side. Fewer could be outliers.


def smooth_evidence(
    residuals: Residuals, positions: Floats, along: Floats, value: Floats
) -> Floats:
    """The log of the Bayes factor for a smooth miss of each size in `MISSES`.

    The miss is a Gaussian process: a sum of Chebyshev polynomials, whose random coefficients
    shrink with their degree. It depends on some of the columns' `positions`, or on one of the
    further rows of `along`. It is in proportion to the noise, or to the formula's `value`.
    """
    # A view is a choice of columns. These are all the single ones, the pairs, and all together.
    joined = range(min(len(positions), _MOST_JOINED))
    positions = np.vstack([positions, along])
    views = [list(combinations(range(len(positions)), 1))]
    if len(joined) > 1:
        views.append(list(combinations(joined, 2)))
    if len(joined) > 2:
        views.append([tuple(joined)])
    chebyshev = np.polynomial.chebyshev.chebvander(2 * positions - 1, _TERMS - 1).transpose(0, 2, 1)
    size = residuals.weight * value
    size /= np.abs(size).max() or 1.0
    found, beliefs = [], []
    for columns, belief in zip(map(np.array, views), _BELIEFS, strict=False):
        degrees = _degrees(columns.shape[1])
        terms = chebyshev[columns[:, :1], degrees[:, 0]]
        for j in range(1, columns.shape[1]):
            terms *= chebyshev[columns[:, j, None], degrees[:, j]]
        both = [_evidence(residuals, part, degrees.sum(axis=1)) for part in (terms, terms * size)]
        logs = np.concatenate(both).reshape(-1, len(MISSES))
        if len(logs):
            found.append(_mean_of(logs))
            beliefs.append(belief)
    if not found:
        return np.zeros(len(MISSES))
    return np.asarray(logsumexp(found, axis=0, b=np.array(beliefs)[:, None] / sum(beliefs)))


@cache
def _degrees(columns: int) -> Integers:
    """The degree in each column of the first terms of a polynomial, shaped (terms, columns)."""
    terms = chain.from_iterable(combinations_with_replacement(range(columns), d) for d in count())
    return np.array([[term.count(j) for j in range(columns)] for term in islice(terms, _TERMS)])


def _priors(degrees: Integers) -> Floats:
    """The size of each degree's coefficient: in a gentle bend, in a wave, and in a rough curve."""
    bend, wave = _GENTLE**degrees, np.exp(-((degrees / _WAVY_DEGREE) ** 2))
    return np.array([bend, wave, 1 / np.maximum(degrees, 1)])


def _evidence(residuals: Residuals, terms: Floats, degrees: Integers) -> Floats:
    """Log Bayes factors, shaped (views, priors, misses), for `terms` of (views, terms, rows).

    With the terms F scaled by their prior, and residuals r of ν degrees of freedom, the factor is

        det(I + F Fᵀ)^(−1/2) · (1 − rᵀFᵀ (I + F Fᵀ)⁻¹ F r)^(−ν/2)

    Both parts are on the diagonal of the Cholesky factor of I + F Fᵀ, bordered by F r.

    A view that the formula's own Jacobian covers, such as a 0/1 column with a weight, cannot show
    a miss, and is left out.
    """
    left = orthogonal_part(terms, residuals.basis)
    can_miss = np.abs(left).max(axis=(1, 2)) > _ROUNDING * np.abs(terms).max(axis=(1, 2))
    terms, target = as_regression(left[can_miss], residuals.values)
    gram, seen = terms @ terms.transpose(0, 2, 1), terms @ target
    prior = _priors(degrees)
    variance = np.einsum("vtt,dt->vd", gram, prior**2) / residuals.degrees_of_freedom
    scale = (prior / np.sqrt(variance[..., None] + _NO_VARIANCE))[:, :, None] * MISSES[:, None]
    bordered = np.empty((*scale.shape[:-1], _TERMS + 1, _TERMS + 1))
    bordered[..., :-1, :-1] = gram[:, None, None] * scale[..., None] * scale[..., None, :]
    bordered[..., -1, :-1] = bordered[..., :-1, -1] = seen[:, None, None] * scale
    bordered[..., -1, -1] = _ROUNDING
    bordered += np.eye(_TERMS + 1)
    logs = np.log(np.linalg.cholesky(bordered).diagonal(axis1=-2, axis2=-1))
    return np.asarray(-logs[..., :-1].sum(axis=-1) - residuals.degrees_of_freedom * logs[..., -1])


def replicate_evidence(residuals: Residuals, groups: Integers) -> Floats:
    """The same for a miss of any shape, from rows that share their inputs.

    This is the test of lack of fit against pure error. `groups` numbers the different inputs.
    """
    sizes = np.bincount(groups)
    lacking = len(sizes) - residuals.basis.shape[1]
    between = min(np.sum(np.bincount(groups, residuals.values) ** 2 / sizes), 1.0)
    widening = 1 + MISSES**2 * residuals.degrees_of_freedom / lacking
    left = 1 - between + between / widening
    return np.asarray(
        -(lacking * np.log(widening) + residuals.degrees_of_freedom * np.log(left)) / 2
    )


def category_p_value(residuals: Residuals, categories: Sequence[Integers]) -> float:
    """The p-value for errors that differ between the values of a category: an analysis of variance.

    Each category numbers its values from 0. Many values can together explain most of the errors,
    though none stands out as a 0/1 column.
    """
    p_values = []
    for values in categories:
        sizes = np.bincount(values)
        held = int(np.count_nonzero(sizes))
        if 1 < held < residuals.degrees_of_freedom:
            between = np.sum(np.bincount(values, residuals.values) ** 2 / np.maximum(sizes, 1))
            p_values.append(f_test(1 - between, residuals.degrees_of_freedom - held, held))
    return _least_of(p_values)


def neighbour_p_value(residuals: Residuals, positions: Floats, along: Floats) -> float:
    """The p-value for how alike neighbouring rows err: along each column, and in all together.

    Along one column this is Durbin and Watson's test. It sees steps and quick waves that no
    polynomial follows.
    """
    values = residuals.values
    # Ties fall at random, since a table's own order may follow the target.
    jitter = _JITTER * np.random.default_rng(0).random(len(values))
    orders = np.argsort(np.vstack([positions, along]) + jitter, axis=1)
    products = list(values[orders[:, 1:]] * values[orders[:, :-1]])
    if len(positions) > 1 and len(values) > _NEIGHBOURS:
        first, second = _near_pairs((positions[:_MOST_JOINED] + jitter).T)
        products.append(values[first] * values[second])
    scores = [part.sum() / (np.linalg.norm(part) or 1.0) for part in products]
    return float(ndtr(-max(scores)) * len(scores))


def step_p_value(residuals: Residuals, positions: Floats) -> float:
    """The p-value for the sharpest jump along any column, beyond what a parabola there explains."""
    rows, p_values = len(residuals.values), []
    if rows < 2 * _BESIDE_STEP:
        return 1.0
    sides = np.linspace(_BESIDE_STEP - 1, rows - _BESIDE_STEP - 1, _MOST_STEPS).round().astype(int)
    for x in positions:
        basis = span(np.column_stack([residuals.basis, np.vander(x, 3)]))
        left, freedom = orthogonal_part(residuals.values, basis), rows - basis.shape[1] - 1
        if freedom < 1 or left @ left < _ROUNDING:
            continue
        steps = 1.0 * (x > np.unique(np.sort(x)[sides])[:, None])
        steps, target = as_regression(orthogonal_part(steps, basis), left)
        explained = np.max((steps @ target) ** 2 / (np.sum(steps**2, axis=1) + _ROUNDING))
        p_values.append(f_test(1 - explained, freedom, 1) * len(steps))
    return _least_of(p_values)


def wave_p_value(residuals: Residuals, positions: Floats) -> float:
    """The p-value for the strongest sine wave along any column: the peak of a periodogram.

    It is for short tables, in which a few waves leave neighbours unalike.
    """
    rows, freedom = len(residuals.values), residuals.degrees_of_freedom - 2
    if rows > _MOST_ROWS_FOR_WAVES or freedom < 1 or not len(positions):
        return 1.0
    cycles = np.arange(0.5, rows / 2, _CYCLE_STEP)
    angles = (2 * np.pi * cycles[:, None] * positions[:, None]).reshape(-1, rows)
    sines, cosines = orthogonal_part(np.array([np.sin(angles), np.cos(angles)]), residuals.basis)
    sines /= np.sqrt(np.sum(sines**2, axis=1, keepdims=True) + _ROUNDING)
    cosines -= sines * np.sum(sines * cosines, axis=1, keepdims=True)
    cosines /= np.sqrt(np.sum(cosines**2, axis=1, keepdims=True) + _ROUNDING)
    explained = np.max((sines @ residuals.values) ** 2 + (cosines @ residuals.values) ** 2)
    return float(max(1 - explained, 0) ** (freedom / 2) * len(angles))


def f_test(left: float, freedom: int, extra: int) -> float:
    """The p-value for `extra` numbers that leave this share of the squared error."""
    return float(betainc(freedom / 2, extra / 2, max(left, 0)))


def _least_of(p_values: list[float]) -> float:
    """With Bonferroni's correction for the number of tests."""
    return float(min(p_values) * len(p_values)) if p_values else 1.0


def _near_pairs(points: Floats) -> tuple[Integers, Integers]:
    """Each row with each of its nearest, no pair twice."""
    near = KDTree(points).query(points, _NEIGHBOURS + 1)[1]
    row, others = near[:, :1], near[:, 1:]
    pairs = np.unique(np.minimum(row, others) * len(points) + np.maximum(row, others))
    return pairs // len(points), pairs % len(points)


def _mean_of(logs: Floats) -> Floats:
    """The log of the mean, down the first axis."""
    return np.asarray(np.logaddexp.reduce(logs, axis=0) - np.log(len(logs)))
