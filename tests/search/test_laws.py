"""Laws of different shapes are recovered, and are written as a person would write them."""

import re

import numpy as np
import pytest
from scipy.optimize import curve_fit

from rosenblatt import Formula, ProductRegressor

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


def rows(low, high, columns=3):
    return np.random.default_rng(0).uniform(low, high, (200, columns))


def text_of(X, y, **options):
    return str(ProductRegressor(**options).fit(X, y).formula_)


TEXTS = [
    "x0*(4 - x0 - x1/(1 + x0))",
    "x0^1.37*(3*x1 + 2)",
    "x0*x1/3 + x2",
    "6.28*sqrt(x0/x1)",
    "(7*x0 - x1)/sqrt(x2^2 + 3)",
]


@pytest.mark.parametrize("text", TEXTS)
def test_a_law_is_printed_as_it_was_written(text):
    X = rows(1, 5)
    assert text_of(X, Formula.parse(text, ["x0", "x1", "x2"])(X)) == text


@pytest.mark.parametrize("text", [*TEXTS, "sqrt((x0 - x1)^2 + x2^2)", "x0*exp(-x1/x2)"])
def test_the_last_bits_of_the_rows_do_not_change_how_a_law_is_written(text, rng):
    def nudged(values):
        return values + np.spacing(values) * rng.integers(-2, 3, values.shape)

    X = rows(1, 5)
    y = Formula.parse(text, ["x0", "x1", "x2"])(X)
    assert {text_of(nudged(X), nudged(y)) for _ in range(12)} == {text}


def test_no_exponent_of_one_is_printed_without_snapping():
    a, b, c = (X := rows(1, 5)).T
    assert text_of(X, 3 * a * b / c, snap=False) == "3*x0*x1/x2"


def test_a_power_that_only_tells_zero_from_the_rest_is_a_sign():
    a, b = (X := rows(0, 4, 2).round(1) * (rows(0, 1, 2) > 0.3)).T
    assert str(ProductRegressor(max_terms=1).fit(X, 5 * (a > 0) * b).formula_) == "5*x1*sign(x0)"


@pytest.mark.parametrize("snap", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_free_exponents_are_those_of_the_text(seed, snap):
    random = np.random.default_rng(seed)
    x = np.linspace(1, 9, 60)
    y = (3 * x**0.7 + 1) / (2 + x ** -random.uniform(1.5, 3)) + 1e-4 * random.normal(size=60)
    model = ProductRegressor(max_terms=4, snap=snap, functions=()).fit(x[:, None], y)
    printed = re.findall(r"x0\^(\d+\.\d+)", model.formula_.to_text(17))
    assert printed or snap
    assert sorted(abs(one.value) for one in model.exponents_) == sorted(map(float, printed))
    assert all(one.error > 0 for one in model.exponents_)
    terms = [one.term for one in model.exponents_]
    assert terms == sorted(terms) and {*terms} <= {0, 1, 2, 3}


def test_exponents_have_their_errors_after_a_denominator_is_cleared():
    x = np.linspace(0.5, 9, 60)
    y = 3.3 * x**0.4 / (1 + 17 / x**2.6) + 1e-3 * np.random.default_rng(0).normal(size=60)
    model = ProductRegressor(max_terms=3, snap=False, loss="squared").fit(x[:, None], y)
    _, covariance = curve_fit(lambda x, a, p, q, b: a * x**p / (x**q + b), x, y, (3, 3, 2.6, 17))
    errors = [exponent.error for exponent in model.exponents_]
    assert errors == pytest.approx(covariance.diagonal()[1:3] ** 0.5, rel=1e-3)


def test_the_range_of_a_timestamp_is_told_with_enough_digits():
    t = 1.7e9 + np.arange(40.0)[:, None]
    model = ProductRegressor().fit(t, 2 * np.arange(40.0))
    with pytest.warns(UserWarning, match=r"1.7e\+09 to 1.70000004e\+09"):
        model.predict([[1.8e9]])


def test_a_noisy_parabola_in_a_timestamp_is_found_beside_another_column():
    random = np.random.default_rng(0)
    t, z = 1.7e9 + random.uniform(-300, 300, 200), random.uniform(1, 5, 200)
    y = 2e-4 * (t - 1.7e9) ** 2 + 3 * z + 0.1 * random.normal(size=200)
    model = ProductRegressor().fit(np.column_stack([t, z]), y)
    assert "*(x0 - 1.7e9)^2" in str(model.formula_)
    assert model.verdict_ == "fits"


def test_a_law_stays_exact_if_its_target_was_computed_about_zero():
    year = np.linspace(1990.1, 2020.3, 40)
    model = ProductRegressor().fit(year[:, None], 0.37 * year**2 - 1483.1 * year + 1486300)
    assert "(x0 - 2000)^2" in str(model.formula_)
    assert model.verdict_ == "exact"
