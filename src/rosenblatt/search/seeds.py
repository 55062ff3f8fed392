"""Networks that linear algebra finds at once: a single product, and ratios of whole polynomials."""

from collections.abc import Iterator
from itertools import combinations_with_replacement, count, product
from math import comb

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.search.growth import Dictionary
from rosenblatt.search.network import Network
from rosenblatt.search.sample import Sample

# The power p, and the degrees of N and D.
_FAMILIES = [
    (1, 1, 0), (1, 0, 1), (1, 1, 1), (1, 2, 0), (1, 0, 2), (2, 2, 0), (2, 0, 2), (1, 3, 0),
    (1, 2, 1), (1, 1, 2), (1, 2, 2), (1, 4, 0), (1, 3, 2), (1, 3, 3), (1, 6, 0), (1, 4, 4),
]  # fmt: skip
# The power p, and the terms in N and D.
_SHAPES = [(1, 2, 1), (1, 1, 2), (1, 3, 1), (1, 2, 2), (2, 2, 1), (2, 1, 2)]
_MOST_TERMS = 130
_MOST_LINEAR_TERMS = 500


def constant(sample: Sample) -> Network:
    """The mean of y."""
    nothing = np.zeros((1, sample.X.shape[1]))
    mean = np.average(sample.y / sample.scale.unit, weights=sample.weight)
    return Network.of([1.0], nothing, nothing != 0, 1, factor=float(mean))


def products(sample: Sample) -> Iterator[Network]:
    """Regress log |y| on the logs of the columns: with equal weights, then stressing large y."""
    scale, (logs, signs), y = sample.scale, sample.columns, sample.y / sample.scale.unit
    # A column with zeros can be a factor only if the target is small where it is zero.
    size = np.abs(y)
    fit_to = ~scale.has_zero
    for j in np.flatnonzero(scale.has_zero):
        zero = signs[j] == 0
        fit_to[j] = not zero.any() or size[zero].mean() < 0.5 * size.mean()
    rows = (y != 0) & (signs[fit_to] != 0).all(0)
    if rows.sum() < 2:
        return
    for emphasis in 1.0, np.minimum(size[rows], np.quantile(size[rows], 0.9)):
        exponents, level = _stepwise(
            logs[:, rows] * fit_to[:, None],
            np.log(size[rows]),
            emphasis * sample.weight[rows] ** 0.5,
        )
        flags = fit_to & scale.has_zero
        exponents[flags & (~scale.two_sizes | (exponents < 0.1))] = 1
        odd = _signs(sample, scale.mixed & ((exponents != 0) | ~scale.two_sizes), exponents)
        sign = np.sign(y @ np.prod(signs[odd], 0)) or 1.0
        network = Network.of([1.0], exponents[None], odd[None], 1, factor=sign * np.exp(level))
        yield network.loosened(scale)


def simple_products(sample: Sample) -> Iterator[Network]:
    """The small products most nearly in proportion to y, for too few rows to fit exponents."""
    words, y = Dictionary.of(sample, np.ones(sample.X.shape[1], bool)), sample.y / sample.scale.unit
    factors = words.values @ y / words.squares.sum(1)
    errors = ((factors[:, None] * words.values - y) ** 2).sum(1) + 1e-24 * (y @ y)
    for i in np.argsort((len(y) - 1) / 2 * np.log(errors) + words.costs)[:3]:
        yield Network.of([1.0], words.exponents[[i]], words.odd[[i]], 1, factor=factors[i])


def _stepwise(columns: Floats, target: Floats, weight: Floats) -> tuple[Floats, float]:
    """Least squares on columns added one at a time, each while it pays its way."""
    rows = len(target)
    design = np.vstack([np.ones(rows), columns]) * weight
    left, residual, chosen = design.copy(), target * weight, [0]
    floor, sizes = 1e-26 * (residual @ residual) + 1e-300, (design**2).sum(1)
    # Two columns may pay only together, so go on past the best step, and come back to it.
    best, keep = np.inf, 1
    while True:
        axis = left[chosen[-1]] / np.linalg.norm(left[chosen[-1]])
        left, residual = left - np.outer(left @ axis, axis), residual - residual @ axis * axis
        error, spare = max(residual @ residual, floor), rows - len(chosen)
        cost = rows * np.log(error / spare)
        cost += len(chosen) * (2 + 2 * np.log(len(design)))
        if cost < best:
            best, keep = cost, len(chosen)
        new = (left**2).sum(1)
        gain = np.where(new > 1e-20 * sizes, (left @ residual) ** 2 / (new + 1e-300), 0)
        if spare <= 2 or len(chosen) > min(keep + 3, 30) or not gain.any() or error == floor:
            break
        chosen.append(int(gain.argmax()))
    solution = np.zeros(len(design))
    solution[chosen[:keep]] = np.linalg.lstsq(design[chosen[:keep]].T, target * weight)[0]
    return np.clip(solution[1:], -15, 15), float(solution[0])


def _signs(sample: Sample, open_to: Integers, exponents: Floats) -> Integers:
    """The columns whose signs, multiplied, best give the target's."""
    signs, columns = sample.columns[1], np.flatnonzero(open_to)
    natural = open_to & (exponents.round() % 2 == 1)
    options = [natural]
    for choice in product([False, True], repeat=len(columns) * (len(columns) <= 8)):
        options.append(np.zeros_like(natural))
        options[-1][columns[: len(choice)]] = choice
    agreement = np.sign(sample.y) * np.minimum(np.abs(sample.y), sample.scale.unit)
    return max(options, key=lambda odd: abs(agreement @ np.prod(signs[odd], 0)))


def polynomials(
    sample: Sample, used: Integers, roots: bool, longest: int | None
) -> Iterator[Network]:
    """Ratios with every term up to some degree.

    They are in all the columns, and again in the `used` ones with the pure factors set aside.
    """
    everything = np.ones_like(used)
    settings = [(everything, np.zeros(len(used)))]
    pure = _pure_factors(sample, used)
    if (inner := used & (pure == 0)).any() and not inner.all():
        settings.append((inner, pure))
    for (power, above, below), (columns, shared) in product(_FAMILIES, settings):
        width = int(columns.sum())
        terms = comb(width + above, above) + comb(width + below, below) * (below > 0)
        most = _MOST_LINEAR_TERMS if max(above, below) == 1 else _MOST_TERMS
        if terms <= min(longest or most, 0.75 * len(sample)) and (power == 1 or roots):
            tops = _monomials(sample, columns, above) + power * shared
            yield _ratio(sample, tops, _monomials(sample, columns, below), power)


def guesses(sample: Sample, used: Integers, roots: bool) -> Iterator[Network]:
    """Small shapes with exponents drawn at random, for laws that no step-by-step path leads to."""
    random, scale = np.random.default_rng(0), sample.scale
    reach = 1 / np.maximum(sample.columns[0].std(1), 0.15) / np.sqrt(used.sum())
    for turn in count():
        power, above, below = _SHAPES[turn % (len(_SHAPES) if roots else 4)]
        E = (random.normal(0, 1.5, (above + below, len(used))) * reach * used).clip(-14, 14)
        E = np.where(scale.mixed | ~scale.two_sizes, E.round(), E)
        E = np.where(scale.has_zero, np.abs(E), E)
        E[above] = 0
        yield _ratio(sample, E[:above], E[above:], power)


def _pure_factors(sample: Sample, used: Integers) -> Floats:
    """The exponent of each column that is a plain factor of y: log |y| is linear in its log."""
    scale, pure = sample.scale, np.zeros(len(used))
    columns = np.flatnonzero(used & scale.two_sizes & ~scale.has_zero)
    rows, (first, second) = sample.y != 0, np.triu_indices(len(columns))
    if len(columns) < 2 or rows.sum() < 3 * (len(first) + len(columns) + 1) or len(columns) > 16:
        return pure
    L, size = sample.columns[0][columns][:, rows], np.abs(sample.y[rows])
    weight = np.minimum(size / np.median(size), 1)
    design = np.vstack([L, L[first] * L[second], np.ones(len(size))]) * weight
    inverse, target = np.linalg.pinv(design @ design.T), np.log(size) * weight
    solution = inverse @ design @ target
    variance = np.mean((solution @ design - target) ** 2) + 1e-24
    curved = (solution**2 > 25 * variance * inverse.diagonal())[len(columns) : -1]
    pure[columns] = (2 * solution[: len(columns)]).round() / 2
    pure[columns[np.append(first[curved], second[curved])]] = 0
    return pure


def _monomials(sample: Sample, columns: Integers, degree: int) -> Floats:
    choices = combinations_with_replacement([*np.flatnonzero(columns), len(columns)], degree)
    E = np.array([np.bincount(np.array(c, int), minlength=len(columns) + 1)[:-1] for c in choices])
    return E[~((E > 1) & ~sample.scale.two_sizes).any(1)].astype(float)


def _ratio(sample: Sample, tops: Floats, bottoms: Floats, power: int) -> Network:
    """Solve N − yᵖ D = 0 by least squares, with weights that make its errors those of y.

    They depend on D, so it is solved again with each new D (Sanathanan and Koerner, 1963).
    """
    E = np.vstack([tops, bottoms])
    odd = (E % 2 == 1) & sample.scale.mixed
    A, B = np.split(sample.products(E, odd), [len(tops)])
    y = sample.y / sample.scale.unit
    t, size = y**power, np.hypot(y, 0.1)
    weight = sample.weight**0.5 / size ** (power - 1 + (sample.loss == "relative"))
    if len(tops) == 1:  # N / D is nearly y, which gives D.
        below = np.abs(A[0]) / size**power + 1e-150
    else:
        below = 1 / np.sqrt(np.hypot(t, 1)) if len(bottoms) > 1 else np.ones(len(y))
    b = np.ones(1)
    for _ in range(3 if len(bottoms) > 1 and len(E) < 40 else 1):
        w = weight / below
        Aw, Bw = A * w, B * (w * t)
        fitted = _least_squares(Aw, Bw)
        if len(bottoms) > 1:
            # The D of unit size whose y D is nearest to some N.
            sizes = np.linalg.norm(B / below, axis=1) + 1e-150
            _, spread, axes = np.linalg.svd((B / below).T / sizes, full_matrices=False)
            real = spread > 1e-11 * spread[0]
            whiten = axes[real] / spread[real, None] / sizes
            b = np.linalg.svd((whiten @ (Bw - fitted @ Aw)).T, full_matrices=False)[2][-1] @ whiten
            below = np.abs(b @ B)
            below += 0.01 * np.median(below) + 1e-150
    sign = np.sign(y.sum()) if power == 2 else 1.0
    a = b @ fitted
    for c, units in (a, A), (b, B):  # What is only rounding error can go at once.
        c[(np.abs(c[:, None] * units) <= 1e-11 * np.median(np.abs(c) @ np.abs(units))).all(1)] = 0
    return Network.of(np.append(a, b), E, odd, len(tops), power, float(sign))


def _least_squares(columns: Floats, targets: Floats) -> Floats:
    sizes = np.linalg.norm(columns, axis=1) + 1e-150
    return np.linalg.lstsq(columns.T / sizes, targets.T, rcond=1e-12)[0].T / sizes
