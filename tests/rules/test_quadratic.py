from itertools import islice

import numpy as np
import pytest

from rosenblatt.quadratic import ridge
from rosenblatt.quadratic.choice import fit_quadratic
from rosenblatt.quadratic.network import WhitenedRows, train, whole_forms
from rosenblatt.quadratic.ridge import Features, best_penalty
from rosenblatt.quadratic.sample import Estimate, standardise, whitening
from rosenblatt.quadratic.selection import select


def sample_of(rows, columns, noise=0.3):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns))
    y = X[:, 0] * X[:, 1] + X[:, 2] + noise * random.normal(size=rows)
    weight = random.uniform(0.5, 2, rows)
    return standardise(X, y, np.arange(rows), weight / weight.mean())[0]


def all_products(Z):
    return np.einsum("ij,ik->ijk", Z, Z).reshape(len(Z), -1)


def least_squares_error(F, sample):
    root = np.sqrt(sample.weight)
    fitted = F @ np.linalg.lstsq(F * root[:, None], sample.t * root)[0]
    return np.average((sample.t - fitted) ** 2, weights=sample.weight)


def whitened(sample):
    return WhitenedRows(sample.Z, whitening(sample.gram), sample.t, sample.weight / len(sample.t))


def test_a_penalty_is_judged_as_if_each_row_were_left_out_in_turn():
    sample = sample_of(30, 8)._replace(weight=np.ones(30))
    F, t = sample.Z[:, 1:] - sample.Z[:, 1:].mean(axis=0), sample.t - sample.t.mean()
    squares, turn = np.linalg.eigh(F.T @ F)
    found = best_penalty(Features(30, squares, t @ F @ turn, F @ turn, t, sample.weight))

    F, penalties = np.column_stack([np.ones(30), F]), np.diag([0] + [found.strength] * 8)
    misses = [
        t[i] - F[i] @ np.linalg.solve(F[rest].T @ F[rest] + penalties, F[rest].T @ t[rest])
        for i, rest in enumerate(~np.eye(30, dtype=bool))
    ]
    np.testing.assert_allclose(found.losses, np.square(misses))


def test_with_no_penalty_the_ridge_is_least_squares():
    sample = sample_of(60, 4)
    expected = least_squares_error(all_products(sample.Z), sample)
    assert ridge.on_terms(sample, sample.all_terms).least_error == pytest.approx(expected)


def test_conjugate_gradients_reach_least_squares():
    sample = sample_of(200, 4)
    *_, (_, left) = islice(whole_forms(whitened(sample), sample.t), 20)
    expected = least_squares_error(all_products(sample.Z), sample)
    assert np.average(left**2, weights=sample.weight) == pytest.approx(expected)


def test_selection_takes_the_product_that_helps_most():
    sample = sample_of(80, 5)
    Z, first = sample.Z, next(select(sample, whitening(sample.gram)))
    errors = {
        (i, j): least_squares_error(np.column_stack([Z, Z[:, i] * Z[:, j]]), sample)
        for i, j in sample.all_terms
    }
    assert first.term == min(errors, key=errors.get)
    assert first.after == pytest.approx(errors[first.term])


@pytest.mark.parametrize("seed", range(3))
def test_two_units_learn_a_product(seed):
    sample = sample_of(200, 5, noise=0)
    axes, _ = np.linalg.qr(np.random.default_rng(seed).normal(size=(5, 2)))
    start = Estimate(np.zeros(6), np.vstack([np.zeros(2), axes]), np.zeros(2))
    network, residual = train(whitened(sample), start)
    assert np.abs(residual).max() < 1e-12
    assert network.v.prod() < 0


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
    np.testing.assert_allclose(law.about_zero[1] * units, slope, rtol=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_a_noisy_fit_does_not_depend_on_the_units(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(random.choice([15, 100]), 5))
    y, weight = X[:, 0] * X.sum(axis=1) + random.normal(size=len(X)), np.ones(len(X))
    moved = (X + 1000) * np.logspace(-19, 19, 5)
    expected = 1e9 * fit_quadratic(X, y, weight, 0)[0](X)
    found = fit_quadratic(moved, 1e9 * y, weight, 0)[0](moved)
    np.testing.assert_allclose(found, expected, rtol=1e-6)
