"""Estimate an `Uncertainty` from rows, by the formula's Jacobian J at its fitted numbers.

    covariance = s² (J Jᵀ)⁻¹

Each row of J is divided by the family's deviation there, and s² is Pearson's dispersion, as in a
generalised linear model. With error bars s is 1, unless they are clearly too small.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from rosenblatt.arrays import Floats, Integers, rms
from rosenblatt.inference.naming import with_parameters
from rosenblatt.inference.problem import HIGH, LOW, Problem
from rosenblatt.inference.program import MAX_PARAMETERS, Program
from rosenblatt.model.expression import Formula, terms_of
from rosenblatt.model.expression.nodes import parameters_of
from rosenblatt.model.family import SQUARED, Family
from rosenblatt.model.uncertainty import INVOLVED, Noise, Uncertainty

_DEPENDENT = 1e-10  # Derivatives that differ by a smaller share differ only by rounding.
_TOO_SMALL = 0.01  # A χ² that is less likely shows the error bars to be too small.


def uncertainty_of(
    formula: Formula, X: Floats, y: Floats, *, weight: Floats | None = None,
    sigma: Floats | None = None, family: Family = SQUARED,
) -> Uncertainty | None:  # fmt: skip
    """For any formula that was fitted to these rows, unless it has too many numbers.

    Weights are above 0, and in the units in which those of new rows will be given.
    """
    if len(terms_of(formula.expression)) > MAX_PARAMETERS:
        return None
    tree = with_parameters(formula.expression, formula.names)
    if len(parameters_of(tree)) > MAX_PARAMETERS:
        return None
    problem = Problem.of(Program.of(tree), formula.names, X, y, weight, sigma, family)
    named = replace(formula, expression=tree, on_table=None)
    return uncertainty_at(problem, problem.program.values, named)


def uncertainty_at(problem: Problem, values: Floats, formula: Formula) -> Uncertainty:
    """`formula` is the problem's, with these values."""
    family, y = problem.family, problem.y
    is_even = not family.power and problem.mean_weight is None
    means = y if is_even else problem.means(values)  # Where they play no part, a pass is saved.
    R = problem.weighted_at(means).root_of_gram(values)
    sizes = np.hypot.reduce(R[:, :-1], axis=0)
    sizes[sizes == 0] = 1
    _, lengths, axes = np.linalg.svd(R[:-1, :-1] / sizes)
    is_real = lengths > _DEPENDENT * lengths.max(initial=0)
    freedom = len(problem) - int(is_real.sum())

    def per_degree(length: float) -> float:
        return float(length / np.sqrt(freedom)) if freedom else np.inf

    pearson = float(np.hypot.reduce(R[:, -1]))
    is_known = problem.has_bars and not (freedom and chdtrc(freedom, pearson**2) < _TOO_SMALL)
    s = 1.0 if is_known else per_degree(pearson)
    with np.errstate(invalid="ignore"):
        spread = s * axes[is_real].T / lengths[is_real] / sizes[:, None]
    open_directions = np.where(np.abs(axes) > INVOLVED, axes, 0)[~is_real].T / sizes[:, None]

    # New rows scatter as the deviance residuals do, which a long tail sways less than Pearson's.
    length = problem.unit * (np.sqrt(problem.deviance(means)) if family.power else pearson)
    noise, at_unit_weight = Noise(per_degree(length)), None
    if problem.has_bars:
        noise = _noise_like(s / np.asarray(problem.root_weight), y)
    elif problem.mean_weight is not None:
        at_unit_weight = noise.size * problem.mean_weight**0.5
        noise = Noise(per_degree(rms(family.residuals(y, means)) * np.sqrt(len(y))))
    if family.power:  # Box and Cox's scaling, under which fits with different floors compare.
        length *= np.exp(np.log(family.deviations_of(y)).mean())
    return Uncertainty(
        formula, spread, open_directions, problem.limits[[LOW, HIGH]], freedom,
        float(length) * float(length), is_known, noise, family, at_unit_weight,
        noise_over_bars=per_degree(pearson) if problem.has_bars and freedom else None,
        is_never_negative=bool(family.power and y.min() >= 0),
    )  # fmt: skip


def clustered(
    own: Uncertainty, X: Floats, y: Floats, weight: Floats | None, groups: Integers
) -> Uncertainty:
    """For rows whose errors are alike within `groups`, numbered from 0: the sandwich estimate.

    Each group pulls on the parameters by (J Jᵀ)⁻¹ J r, summed over its own rows. Their
    covariance is the sum of the pulls' squares, times G / (G − 1) for G groups.
    """
    program = Program.of(own.formula.expression)
    problem = Problem.of(program, own.formula.names, X, y, weight, None, own.family)
    problem = problem.weighted_at(problem.means(program.values))
    count, directions = int(groups.max()) + 1, own.spread.shape[1]
    gram, sums = np.zeros((directions, directions)), np.zeros((count, directions))
    for rows in problem.blocks():
        linearised = problem.take(rows).linearised(program.values)
        J, residuals = linearised[:-1].T @ own.spread, linearised[-1]
        gram += J.T @ J
        np.add.at(sums, groups[rows], J * residuals[:, None])
    pulls = sums @ np.linalg.pinv(gram) * np.sqrt(count / (count - 1))
    _, lengths, axes = np.linalg.svd(pulls, full_matrices=False)
    return replace(own, spread=own.spread @ axes.T * lengths, degrees_of_freedom=count - 1)


def _noise_like(sigma: Floats, y: Floats) -> Noise:
    """Error bars often grow with the value: as its root for counts, or in proportion."""
    growth = 0.0
    if (y.min() > 0 or y.max() < 0) and y.min() < y.max():
        growth = float(np.clip(np.polyfit(np.log(np.abs(y)), np.log(sigma), 1)[0], 0, 1))
    return Noise(rms(sigma / np.abs(y) ** growth), growth)
