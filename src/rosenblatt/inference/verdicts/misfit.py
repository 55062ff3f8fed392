"""One Bayes factor: how many times likelier the residuals are with a misfit than as noise alone.

A misfit is a sum of some terms F with random coefficients, scaled to m times the noise. Whatever
the noise's size, residuals r of length 1 and with ν degrees of freedom give it the factor

    det(I + m² FᵀF)^(−1/2) · (rᵀ (I + m² FᵀF)⁻¹ r)^(−ν/2)

Each `Part` of the alternative averages this over its choices of F, and the parts add up. Noise
gives a part a factor of k at most once in k tries, however many choices are averaged.
"""

from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from itertools import chain, combinations, combinations_with_replacement, count, islice

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from scipy.special import softmax

from rosenblatt.arrays import TINY, Floats, Integers
from rosenblatt.inference.verdicts.residuals import (
    DEPENDENT,
    Observations,
    Residuals,
    orthogonal_part,
)

LARGE = 3  # Times the noise. To fit, a formula must be seen to miss by less.
SIZES = np.array([0.3, 1, LARGE, 10, 100])
"""The sizes m that are weighed."""

_TERMS = 28  # Of a polynomial, and the most places for a step and cycles for a wave.
_MOST_COLUMNS, _MOST_JOINED = 24, 6  # That a misfit is looked for in: one by one, and together.
_FADING = np.array([0.25, 0.6, 0.9])  # With each degree: a gentle bend, a wavy curve, a rough one.
_CYCLE_STEP = 0.2  # Between the waves that are tried, in cycles along a column.


class Part(Enum):
    CURVE = auto()
    SURFACE = auto()
    STEP = auto()
    WAVE = auto()
    REPLICATES = auto()
    CATEGORY = auto()
    SLIP = auto()
    RIVAL = auto()
    BARS = auto()


def log_factors(observed: Observations) -> tuple[dict[Part, Floats], Residuals]:
    """For each part, at each of `SIZES`; and the residuals under the likeliest kind of noise.

    The kinds of noise are averaged too. The fit's own is as probable as all the others together.
    """
    kinds = observed.residuals()
    priors = np.log([len(kinds) - 1, *[1] * (len(kinds) - 1)])
    beliefs = softmax(priors + [one.log_likelihood for one in kinds])
    terms = list(_shapes(observed))
    found: dict[Part, Floats] = {}
    for residuals, belief in zip(kinds, beliefs, strict=True):
        if belief > beliefs.max() / SIZES.max():  # The others would only cost time.
            shapes = ((part, of_terms(one, residuals)) for part, one in terms)
            for part, logs in chain(shapes, _others(observed, residuals)):
                found[part] = np.logaddexp(found.get(part, -np.inf), np.log(belief) + logs)
    return found, kinds[beliefs.argmax()]


def of_terms(terms: Floats, residuals: Residuals) -> Floats:
    """The log of the mean factor, for `terms` shaped (choices, terms, rows).

    A choice that the formula's own Jacobian covers cannot show a misfit, and is left out.
    """
    F, freedom = orthogonal_part(terms, residuals.basis), residuals.degrees_of_freedom
    squares = np.einsum("ctr,ctr->c", F, F)
    shows = squares > DEPENDENT * np.einsum("ctr,ctr->c", terms, terms)
    F = F[shows] * np.sqrt(freedom / squares[shows])[:, None, None]
    variances, axes = np.linalg.eigh(F @ F.transpose(0, 2, 1))
    seen = np.einsum("ct,cta->ca", F @ residuals.clipped, axes)
    widening = 1 + variances[..., None] * SIZES**2
    left = 1 - np.sum((seen[..., None] * SIZES) ** 2 / widening, axis=1)
    return mean(-(np.log(widening).sum(axis=1) + freedom * np.log(left.clip(DEPENDENT))) / 2)


def of_share(share: Floats | float, terms: int, freedom: int) -> Floats:
    """The same for orthonormal terms, which explain this share of the sum of squares."""
    widening = 1 + SIZES**2 * freedom / terms
    return np.asarray(
        -(terms * np.log(widening) + freedom * np.log(1 - share + share / widening)) / 2
    )


def of_slip(residuals: Residuals) -> Floats:
    """The same for one row, whichever it is."""
    return mean(of_share(residuals.shares[:, None], 1, residuals.degrees_of_freedom))


def of_bars(chi_squared: float, freedom: int) -> Floats:
    """Error bars give the noise's size, so they show even a misfit that has no shape."""
    widening = 1 + SIZES**2
    return np.asarray((chi_squared * (1 - 1 / widening) - freedom * np.log(widening)) / 2)


def _shapes(observed: Observations) -> Iterator[tuple[Part, Floats]]:
    """The choices of terms that follow the columns or, with several, the formula's own value."""
    columns = _positions(observed.X[:, :_MOST_COLUMNS])
    if not len(columns):
        return
    along = columns
    if len(columns) > 1:
        joined = columns[:_MOST_JOINED]
        pairs = [_polynomials(np.array(pair)) for pair in combinations(joined, 2)]
        yield Part.SURFACE, np.concatenate(pairs)
        yield Part.SURFACE, _polynomials(joined)
        along = np.vstack([columns, _positions(observed.fitted[:, None])])
    yield Part.CURVE, np.concatenate([_polynomials(x[None]) for x in along])

    # A jump in the value or in the slope, with the parabola by which a fit may have answered it.
    rows = columns.shape[1]
    places = np.quantile(columns, np.linspace(0, 1, min(rows, _TERMS))[1:-1], axis=1).T
    x = (columns[:, None] - places[..., None]).reshape(-1, rows)
    breaks = [np.stack([f(x), x**0, x, x * x], axis=1) for f in (np.sign, lambda x: 4 * np.abs(x))]
    yield Part.STEP, np.concatenate(breaks)

    cycles = np.arange(1, min(rows / 2, _TERMS), _CYCLE_STEP)
    angles = (2 * np.pi * cycles[:, None] * columns[:, None]).reshape(-1, rows)
    yield Part.WAVE, np.stack([np.sin(angles), np.cos(angles)], axis=1)


def _others(observed: Observations, residuals: Residuals) -> Iterator[tuple[Part, Floats]]:
    """The parts that need no more than a share of the sum of squares."""
    freedom = residuals.degrees_of_freedom
    if observed.groups.max() + 1 < len(observed.y):  # Lack of fit against pure error.
        share = _between(observed.groups, residuals)
        yield Part.REPLICATES, of_share(share, observed.inputs_left, freedom)
    if categories := [one for one in observed.categories if 1 < len(set(one)) < freedom]:
        logs = [
            of_share(_between(one, residuals), len(set(one)) - 1, freedom) for one in categories
        ]
        yield Part.CATEGORY, mean(np.array(logs))
    # Noise has outliers too, so one row counts only if it makes a large misfit by itself.
    if residuals.shares.max() > LARGE**2 / (1 + LARGE**2):
        yield Part.SLIP, of_slip(residuals)
    yield from ((Part.RIVAL, logs) for logs in _of_rivals(observed, residuals))


def _of_rivals(observed: Observations, residuals: Residuals) -> Iterator[Floats]:
    """Other formulas, and this one with its numbers refitted, which a penalty may have held."""
    rows, errors = len(observed.y), observed.errors(observed.fitted)
    rivals = [(observed.errors(one.fitted), one.numbers) for one in observed.rivals]
    rivals.append((orthogonal_part(errors, observed.basis), observed.numbers))
    for others, numbers in rivals:
        own, other = (errors * residuals.factor) ** 2, (others * residuals.factor) ** 2
        left, extra = other.sum() / own.sum(), max(numbers - observed.numbers, 1)
        # It must halve the squares, on the typical row too, or it may have chased an outlier.
        if 2 * left < 1 and 2 * np.median(other) < np.median(own) and rows - numbers > 1:
            yield of_share(1 - left, extra, rows - numbers + extra)


def _between(groups: Integers, residuals: Residuals) -> float:
    """The share of the sum of squares that lies between groups, which are numbered from 0."""
    sums, sizes = np.bincount(groups, residuals.clipped), np.bincount(groups)
    return min(float(np.sum(sums**2 / np.maximum(sizes, 1))), 1.0)


def _polynomials(positions: Floats) -> Floats:
    """Chebyshev's in these columns, shaped (fadings, terms, rows)."""
    degrees = _degrees(len(positions))
    of_each = chebvander(2 * positions - 1, degrees.max()).transpose(0, 2, 1)
    terms = of_each[np.arange(len(positions)), degrees].prod(axis=1)
    return np.asarray(_FADING[:, None, None] ** degrees.sum(axis=1, keepdims=True) * terms)


@cache
def _degrees(columns: int) -> Integers:
    """The degree in each column of the first terms of a polynomial, shaped (terms, columns)."""
    terms = chain.from_iterable(combinations_with_replacement(range(columns), d) for d in count())
    return np.array([[term.count(j) for j in range(columns)] for term in islice(terms, _TERMS)])


def _positions(X: Floats) -> Floats:
    """Where each row lies along each column that varies, from 0 to 1, shaped (columns, rows).

    Its own spacing keeps a smooth misfit smooth. Where that would crowd most of the rows into a
    corner, as doses that double do, they are spaced by their ranks.
    """
    found = []
    for x in X.T[X.min(axis=0) < X.max(axis=0)]:
        ranks = np.unique(x, return_inverse=True)[1]
        own, ranks = (x - x.min()) / (np.ptp(x) + TINY), ranks / ranks.max()
        found.append(own if np.abs(own - ranks).max() < 1 / 2 else ranks)
    return np.array(found).reshape(-1, len(X))


def mean(logs: Floats) -> Floats:
    """The log of the mean, down the first axis. With no choices there is no evidence."""
    return np.asarray(np.logaddexp.reduce(logs, axis=0, initial=-np.inf) - np.log(len(logs) or 1))
