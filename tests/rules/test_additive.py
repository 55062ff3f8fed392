"""The additive model's solvers, against ridge regression on the units written out."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from rosenblatt.additive.bins import Binned, bins_of
from rosenblatt.additive.curve import Curve
from rosenblatt.additive.grid import Grid, GridSide


def binned(x):
    return Binned.of_numbers("x", x, np.ones(len(x)))


def sums_of(term, residual):
    size = term.scores.shape[1]
    return np.column_stack([np.bincount(term.cells, w, size) for w in (residual, 0 * residual + 1)])


@pytest.mark.parametrize("edges", [0, 1, 2, 7, 8, 254])
def test_a_bin_is_the_count_of_the_edges_below(edges):
    random = np.random.default_rng(edges)
    edges = np.sort(random.normal(size=edges))
    x = np.concatenate([random.normal(size=600), edges, [np.inf, -np.inf]])
    assert (bins_of(x, edges) == (x[:, None] > edges).sum(axis=1)).all()
    assert bins_of(np.array([np.nan]), edges) == len(edges) + 1


@pytest.mark.parametrize("seed", range(3))
def test_a_curve_is_a_ridge_regression_on_its_units(seed):
    random = np.random.default_rng(seed)
    x = random.integers(0, 15, 200) ** 1.5
    y = np.sin(x / 9) + random.normal(size=200)
    x[:20] = np.nan
    curve = Curve(0, binned(x), 1)
    place = np.argsort(curve._order)[curve.cells]
    bins = np.arange(len(curve._order))
    units = np.column_stack(
        [place[:, None] > bins[:-1], place[:, None] == bins, curve._trend[place]]
    )
    units = (units - units.mean(axis=0)) * np.sqrt(curve._prior)
    covariance = np.linalg.inv(units.T @ units + np.eye(units.shape[1]))

    curve.newton_step(0, sums_of(curve, y))
    curve.retune()
    assert np.allclose(curve.scores[0, curve.cells], y.mean() + units @ covariance @ units.T @ y)
    assert np.allclose(curve.variances[0, curve.cells], np.diag(units @ covariance @ units.T))
    assert np.isclose(curve.freedom, np.trace(units @ covariance @ units.T))
    with_units = multivariate_normal(cov=units @ units.T + np.eye(200)).logpdf(y)
    assert np.isclose(curve.evidence, with_units - multivariate_normal(np.zeros(200)).logpdf(y))


def test_a_grid_converges_to_a_ridge_regression_on_products_of_units():
    random = np.random.default_rng(0)
    a = random.normal(size=300)
    b = a + random.normal(size=300)
    y = a * b + random.normal(size=300)
    first, second = GridSide.of(0, binned(a), 6), GridSide.of(1, binned(b), 5)
    grid = Grid(first, second, 1, prior=2.0)
    for _ in range(20):
        grid.newton_step(0, sums_of(grid, y - grid.scores[0, grid.cells]))
    units = np.kron(first.basis, second.basis)[grid.cells]
    weights = np.linalg.solve(units.T @ units + np.eye(units.shape[1]) / 2.0, units.T @ y)
    assert np.allclose(grid.scores[0, grid.cells], units @ weights, atol=0.02)
    assert np.allclose(first.basis[first.cells].mean(axis=0), 0)
