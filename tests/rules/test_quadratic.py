from itertools import islice

import numpy as np
import pytest

from rosenblatt.rules.quadratic import dense, fit_quadratic
from rosenblatt.rules.quadratic.network import train
from rosenblatt.rules.quadratic.penalty import Path, Problem
from rosenblatt.rules.quadratic.ridge import Products
from rosenblatt.rules.quadratic.sample import Fit, standardise


def sample_of(rows, columns, noise=0.3):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns))
    y = X[:, 0] * X[:, 1] + X[:, 2] + noise * random.normal(size=rows)
    weight = random.uniform(0.5, 2, rows)
    return standardise(X, y, np.arange(rows), weight / weight.mean())[0]


def all_products(Z):
    return np.einsum("ij,ik->ijk", Z, Z).reshape(len(Z), -1)


def ridge(F, t, penalties):
    return np.linalg.solve(F.T @ F + np.diag(penalties), F.T @ t)


@pytest.mark.parametrize(("rows", "columns"), [(40, 3), (30, 8)])
def test_the_direct_rule_is_ridge_with_each_row_left_out_in_turn(rows, columns):
    Z, t, weight = sample = sample_of(rows, columns)
    root, fixed = np.sqrt(weight), np.append(0, np.full(columns, 0.5))
    lines, t = Z * root[:, None], t * root
    linear = Problem(lines.T @ lines, t @ lines, rows, lines, t, np.zeros(rows))
    products = Products(sample, np.zeros(columns, dtype=bool))
    path = Path(products.problem(linear, np.arange(rows)), fixed)

    F = np.hstack([lines, all_products(Z[:, 1:]) * root[:, None]])
    penalties = np.append(fixed, np.full(columns**2, path.penalty))
    found = np.append(path.first(path.later), products.form(path.later)[1:, 1:])
    np.testing.assert_allclose(found, ridge(F, t, penalties), atol=1e-7)
    others = ~np.eye(rows, dtype=bool)
    misses = [t[i] - F[i] @ ridge(F[rest], t[rest], penalties) for i, rest in enumerate(others)]
    assert path.error == pytest.approx(np.mean(np.square(misses)))


def test_conjugate_gradients_reach_the_ridge_solution():
    Z, t, weight = sample = sample_of(200, 4)
    *_, last = islice(dense.descend(sample, np.eye(5), 0.1), 16)
    root = np.sqrt(weight / 200)
    expected = ridge(all_products(Z) * root[:, None], t * root, np.full(25, 0.1))
    np.testing.assert_allclose(last.form.ravel(), expected, atol=1e-9)


def test_one_run_without_a_penalty_finds_the_best_penalty():
    Z, t, weight = sample = sample_of(150, 8, noise=2)
    held, F = np.arange(150) < 50, all_products(Z)
    root = np.sqrt(weight * ~held / weight[~held].sum())

    def error(penalty):
        form = ridge(F * root[:, None], t * root, np.full(81, penalty + 1e-12))
        return (t - F @ form)[held] ** 2 @ weight[held]

    found = dense._best_penalty(sample, held, np.eye(9))[0]
    assert error(found) < 1.01 * min(map(error, dense.PENALTIES))


@pytest.mark.parametrize("seed", range(3))
def test_two_units_of_opposite_signs_learn_a_product(seed):
    sample, v = sample_of(200, 5, noise=0), np.array([1.0, -1.0])
    start = np.vstack([np.zeros(3), np.random.default_rng(seed).normal(size=(5, 3))])
    P, residual, _ = train(sample, np.eye(6), start, v)
    np.testing.assert_allclose(Fit(P[:, 0], P[:, 1:], v)(sample.Z), sample.t, atol=1e-12)
    assert np.abs(residual).max() < 1e-12


@pytest.mark.parametrize("seed", range(40))
def test_a_random_law_comes_back_with_just_its_terms(seed):
    random = np.random.default_rng(seed)
    columns = random.integers(1, 7)
    units = 10.0 ** random.integers(-19, 20, columns)
    x = random.uniform(-1, 1, (60, columns)) + random.choice([0, 2, 100], columns)
    form = np.triu(random.normal(size=(columns, columns)) * (random.random((columns,) * 2) < 0.5))
    slope = random.normal(size=columns) * (random.random(columns) < 0.5)
    law = fit_quadratic(x * units, np.sum(x @ form * x, axis=1) + x @ slope + 1, np.ones(60), 0)[0]
    np.testing.assert_allclose(law.form * np.outer(units, units), (form + form.T) / 2, rtol=1e-7)
    np.testing.assert_allclose(law.about_zero()[1] * units, slope, rtol=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_a_noisy_fit_does_not_depend_on_the_units(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(random.choice([15, 100]), 5))
    y, weight = X[:, 0] * X.sum(axis=1) + random.normal(size=len(X)), np.ones(len(X))
    moved = (X + 1000) * np.logspace(-19, 19, 5)
    expected = 1e9 * fit_quadratic(X, y, weight, 0)[0](X)
    found = fit_quadratic(moved, 1e9 * y, weight, 0)[0](moved)
    np.testing.assert_allclose(found, expected, rtol=1e-6)
