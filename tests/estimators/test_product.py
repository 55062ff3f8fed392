import pickle
import re

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.optimize import curve_fit
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

import rosenblatt
from rosenblatt import ProductRegressor


def rows(low, high, shape, seed=0):
    return np.random.default_rng(seed).uniform(low, high, shape)


def noise(size, seed=1):
    return np.random.default_rng(seed).standard_normal(size)


def evaluated(text, X):
    """The printed formula, read by another parser."""
    symbols = sympy.symbols(f"x:{X.shape[1]}")
    return sympy.lambdify(symbols, sympy.sympify(text))(*X.T)


@pytest.mark.parametrize(
    ("law", "X"),
    [
        ("x0^2", np.linspace(-5, 5, 41)[:, None]),
        ("x0^3 - 2*x0 + 1", np.linspace(-5, 5, 41)[:, None]),
        ("abs(x0)", rows(-5, 5, (50, 1))),
        ("6e23*x0", rows(1, 2, (30, 1))),
        ("1e-19*x0/x1", rows(1, 2, (30, 2))),
        ("x0*x1", rows(-1.2, -1.1, (100, 2))),
        ("x3/x4", rows(-2, 2, (100, 10))),
        ("x0^5/x1^3", rows(-1, 1, (1000, 2))),
        ("x0/x1", rows(1, 5, (8, 22))),
        ("x0*x1^2/x2", 10 ** rows(-6, 6, (100, 3))),
        ("x0*x1/(x0 + x1)", 10 ** rows(-6, 6, (100, 2))),
        ("x0 - x1", rows(1000, 1001, (100, 2))),
        ("x0/(x1 - x2)", rows(-2, 2, (200, 3))),
        ("x2/sqrt(x0^2 + x1^2)", rows(-3, 3, (200, 3))),
        ("x0*x1/sqrt(16 - x0^2)", rows(-3, 3, (200, 2))),
        ("(x0 - 2005)^2", np.arange(1990, 2021.0)[:, None]),
        ("(x0 - 276)^2", rows(274, 278, (200, 1))),
        ("x0 + 1e6", rows(1, 5, (200, 1))),
        ("x0*x1 + x2", rows(0, 6, (100, 3)).round()),
        ("3.3*x0^2.6/(17 + x0^2.6)", np.linspace(0, 10, 60)[:, None]),
        ("2.2*x0^1.37 + 0.7/x1^0.58", rows(1, 9, (100, 2))),
        ("4/x0^12 - 4/x0^6", rows(0.9, 2.5, (100, 1))),
        ("x0*x1/(x2 + x3)", rows(1, 5, (300, 24))),
        ("-2*x0*x2/sqrt(x1^2 + x2^2)", rows(1, 5, (200, 3))),
        ("sqrt((x0 - x1)^2 + (x2 - x3)^2)", rows(0, 5, (200, 4)).round()),
    ],
)
def test_exact_laws(law, X):
    y = evaluated(law, X)
    model = ProductRegressor().fit(X, y)
    assert (str(model.formula_), model.verdict_) == (law, "exact")
    np.testing.assert_allclose(model.predict(X), y, rtol=1e-9, atol=1e-11 * abs(y).min() + 1e-300)


def test_a_quotient_of_long_sums():
    X, new = rows(1, 2, (400, 40)), rows(2, 6, (50, 40))
    y, truth = (x[:, 3:15].sum(1) / x[:, 9:21].sum(1) for x in (X, new))
    np.testing.assert_allclose(ProductRegressor().fit(X, y).predict(new), truth, rtol=1e-12)


@pytest.mark.parametrize("law", ["x0*x1/x2^2", "x0/sqrt(1 + x1^2/x2^2)", "x0*x1/(x2 + x3)"])
def test_noise_leaves_only_the_factor_in_doubt(law):
    X = rows(1, 5, (500, 8))
    y = evaluated(law, X)
    model = ProductRegressor().fit(X, y + 0.02 * y.std() * noise(500))
    ratio = model.predict(X) / y
    assert (model.verdict_, model.loss_, model.exponents_) == ("fits", "squared", ())
    assert np.ptp(ratio) < 1e-9
    assert ratio[0] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("seed", range(6))
def test_the_printed_formula_and_its_exports_are_the_model(seed):
    X = rows(-1 if seed % 2 else 0.5, 3, (80, 3), seed)
    y = np.cos(X[:, 0]) * X[:, 1] + np.hypot(X[:, 2], seed) + 0.05 * noise(80, seed)
    model = ProductRegressor(max_terms=3, functions=()).fit(X, y)
    for candidate in model.candidates_:
        formula = candidate.formula
        assert len(re.findall(" [+-] ", str(formula))) <= 2
        for text in formula.to_text(17), str(formula.to_sympy()):
            np.testing.assert_allclose(evaluated(text, X), formula(X), rtol=1e-9)
        assert candidate.error == pytest.approx(np.sqrt(np.mean((formula(X) - y) ** 2)))
    assert model.formula_ in [candidate.formula for candidate in model.candidates_]


@pytest.mark.parametrize(("n", "columns"), [(8, 2), (30, 20), (500, 5)])
def test_pure_noise_is_a_constant(n, columns):
    for seed in range(4):
        y = 5 * (seed % 2) + noise(n, seed + 10)
        formula = ProductRegressor().fit(rows(1, 5, (n, columns), seed), y).formula_
        assert "x" not in str(formula)


@pytest.mark.parametrize("copies", [1, 40])
@pytest.mark.parametrize(("n", "columns"), [(6, 1), (7, 2), (8, 3)])
def test_a_few_cases_near_a_line_are_no_constant(n, columns, copies):
    for seed in range(4):
        X = rows(1, 5, (n, columns), seed)
        y = X[:, 0] - 3 + 0.25 * np.sin(5 * X[:, -1])
        model = ProductRegressor().fit(np.tile(X, (copies, 1)), np.tile(y, copies))
        assert model.score(X, y) > 0.9
        assert model.formula_ in [candidate.formula for candidate in model.candidates_]


def test_a_few_cases_of_noise_seldom_give_a_law_however_often_they_repeat():
    laws = 0
    for seed in range(24):
        n = 5 + seed % 4
        X, y = rows(1, 5, (n, 1 + seed % 3), seed), seed % 5 + noise(n, seed + 100)
        laws += "x" in str(ProductRegressor().fit(np.tile(X, (40, 1)), np.tile(y, 40)).formula_)
    assert laws <= 1


def test_constant_and_repeated_columns_and_a_constant_target():
    x = rows(1, 2, 20)
    X = np.column_stack([np.ones(20), x, x, 3 * x])
    assert str(ProductRegressor().fit(X, x**2 + 1).formula_) == "x1^2 + 1"
    assert str(ProductRegressor().fit(X, np.full(20, 0.1)).formula_) == "0.1"


def test_a_free_exponent_has_its_standard_error():
    x = rows(1, 2, 12)
    y, weight = 0.8 * x**3.9 + 0.05 * noise(12), rows(0.5, 2, 12, 3)
    best, covariance = curve_fit(lambda x, c, e: c * x**e, x, y, sigma=weight**-0.5, xtol=1e-14)
    model = ProductRegressor(1, snap=False, loss="squared").fit(x[:, None], y, weight)
    (exponent,) = model.exponents_
    assert exponent.value == pytest.approx(best[1], rel=1e-6)
    assert exponent.error == pytest.approx(covariance[1, 1] ** 0.5, rel=1e-5)


def test_an_exponent_snaps_only_as_far_as_the_rows_allow():
    X = rows(1, 5, (100_000, 2))
    y = X[:, 0] ** 1.51 * X[:, 1] * np.exp(0.1 * noise(len(X)))
    few, many = (ProductRegressor().fit(X[:n], y[:n]) for n in (100, len(X)))
    assert "x0^(3/2)*x1" in str(few.formula_)
    (exponent,) = many.exponents_
    assert (many.loss_, exponent.column) == ("relative", 0)
    assert abs(exponent.value - 1.51) < 3 * exponent.error < 0.003


def test_copies_of_rows_are_no_further_evidence():
    X = rows(1, 5, (12, 2))
    y = X[:, 0] * X[:, 1] + 0.3 * noise(12)
    once, often = (ProductRegressor().fit(np.tile(X, (n, 1)), np.tile(y, n)) for n in (1, 50))
    assert str(often.formula_) == str(once.formula_)


def test_rows_without_weight_do_not_count():
    X = rows(1, 2, (30, 2))
    y, weight = X[:, 0] / X[:, 1], np.arange(30) % 3
    model = ProductRegressor().fit(X, np.where(weight, y, 99), weight)
    assert str(model.formula_) == "x0/x1"


@pytest.mark.parametrize("function", [np.exp, np.log, np.sin])
def test_an_approximation_is_called_one(function):
    X = rows(1, 2, (200, 1))
    assert ProductRegressor(functions=()).fit(X, function(X[:, 0])).verdict_ == "approximate"


def test_an_outlier_earns_no_pole():
    x = np.linspace(1, 5, 40)
    y = x + 0.1 * noise(40) + 2 * (np.arange(40) == 17)
    model = ProductRegressor().fit(x[:, None], y)
    assert abs(model.predict(np.linspace(1, 5, 100_000)[:, None])).max() < 8


@pytest.mark.parametrize("seed", range(3))
def test_one_wrong_row_is_not_memorised(seed):
    X, new = rows(1, 5, (200, 3), seed), rows(1, 5, (10_000, 3), 9)
    model = ProductRegressor().fit(X, X[:, 0] * X[:, 1] + 10 * (np.arange(200) == 5))
    np.testing.assert_allclose(model.predict(new), new[:, 0] * new[:, 1], rtol=0.05)


def test_counts_rounded_targets_and_single_precision():
    X = rows(1, 5, (400, 3))
    y = X[:, 0] / X[:, 1]
    counts = np.random.default_rng(0).poisson(y)
    assert ProductRegressor().fit(X, counts).predict(X).mean() == pytest.approx(y.mean(), rel=0.1)
    assert ProductRegressor().fit(X, y.round(1)).verdict_ == "fits"
    assert ProductRegressor().fit(X.astype("f4"), y.astype("f4")).verdict_ == "exact"


def test_a_term_that_shows_on_five_rows_of_many():
    X = rows(1, 5, (120_000, 3))
    X[:, 2] = np.arange(len(X)) < 5
    model = ProductRegressor().fit(X, X[:, 0] * X[:, 1] + 50 * X[:, 2])
    assert str(model.formula_) == "x0*x1 + 50*x2"


def test_undefined_rows_get_no_plausible_number():
    X = rows(1, 2, (30, 2))
    model = ProductRegressor().fit(X, np.sqrt(X[:, 0]) / X[:, 1])
    with pytest.warns(RuntimeWarning, match="2 of 3 rows"):
        np.testing.assert_allclose(model.predict([[1, 0], [-1, 1], [4, 1]]), [np.inf, np.nan, 2])


def test_awkward_names_survive_saving(tmp_path):
    frame = pd.DataFrame(rows(1, 2, (30, 4)), columns=["N", "S", "speed (m/s)", "2nd"])
    model = ProductRegressor().fit(frame, frame.eval("N * `speed (m/s)` / S / `2nd` ** 0.37"))
    rosenblatt.save(model, tmp_path / "law")
    for copy in rosenblatt.load(tmp_path / "law"), pickle.loads(pickle.dumps(model)):
        assert str(copy.formula_) == "N*`speed (m/s)`/(S*`2nd`^0.37)"
        assert {symbol.name for symbol in copy.formula_.to_sympy().free_symbols} == set(frame)
        assert np.array_equal(copy.predict(frame), model.predict(frame))


def test_threads_change_nothing():
    X = rows(1, 5, (3000, 3))
    y = X[:, 0] / (X[:, 1] + X[:, 2]) + 0.01 * noise(3000)
    with threadpool_limits(1):
        alone = ProductRegressor().fit(X, y)
    assert ProductRegressor().fit(X, y).formula_ == alone.formula_


def test_a_time_limit_gives_the_best_so_far():
    X = rows(1, 5, (5000, 4))
    with pytest.warns(ConvergenceWarning, match="time_limit"):
        model = ProductRegressor(time_limit=1e-9).fit(X, np.sin(X).prod(1))
    assert model.timed_out_
    assert np.isfinite(model.predict(X)).all()


@pytest.mark.parametrize("bad", [{"max_terms": 0}, {"loss": "huber"}, {"time_limit": -1}])
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        ProductRegressor(**bad).fit([[1], [2]], [1, 2])


@parametrize_with_checks(
    [ProductRegressor(max_terms=2, functions=())],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_sparse_data": "Version 1.6 ignores our tags."
    },
)
def test_the_estimator_contract(estimator, check):
    check(estimator)
