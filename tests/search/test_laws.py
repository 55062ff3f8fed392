"""A dozen laws of different shapes. Only values are compared, so printing is free to change."""

import numpy as np
import pytest

from rosenblatt import ProductRegressor

LAWS = {
    "a product": lambda a, b, c: 6.7e-11 * a * b / c**2,
    "a root of a column": lambda a, b, c: 2 * np.pi * np.sqrt(a / b),
    "a polynomial": lambda a, b, c: a * b + 0.5 * c * b**2,
    "a difference": lambda a, b, c: c * (1 / a - 1 / b),
    "a ratio of sums": lambda a, b, c: (a + b) / (1 + a * b / c**2),
    "a harmonic sum": lambda a, b, c: 1 / (1 / a + 1 / b + 1 / c),
    "a saturation": lambda a, b, c: 210 * a / (0.64 + a),
    "a predator and its prey": lambda a, b, c: a * (4 - a - b / (1 + a)),
    "a distance": lambda a, b, c: np.sqrt((a - b) ** 2 + c**2),
    "a root below the line": lambda a, b, c: a / np.sqrt(1 - b**2 / (6 * c) ** 2),
    "two free exponents": lambda a, b, c: 1.3 * a**0.71 * b**-1.37,
    "a free exponent in a ratio": lambda a, b, c: 3.3 * a**2.6 / (17 + a**2.6),
}


@pytest.mark.parametrize("shape", LAWS)
def test_a_law_is_recovered_and_holds_on_new_rows(shape):
    X, new = np.random.default_rng(0).uniform(1, 5, (2, 200, 3))
    model = ProductRegressor().fit(X, LAWS[shape](*X.T))
    assert model.verdict_ == "exact"
    np.testing.assert_allclose(model.formula_(2 * new), LAWS[shape](*2 * new.T), rtol=1e-8)


@pytest.mark.parametrize("shape", LAWS)
def test_noise_is_not_taken_for_part_of_a_law(shape):
    random = np.random.default_rng(1)
    X, new = random.uniform(1, 5, (2, 300, 3))
    y, truth = LAWS[shape](*X.T), LAWS[shape](*new.T)
    noise = 0.01 * y.std()
    model = ProductRegressor().fit(X, y + noise * random.standard_normal(len(y)))
    assert model.verdict_ == "fits"
    assert np.sqrt(np.mean((model.predict(new) - truth) ** 2)) < noise / 3
