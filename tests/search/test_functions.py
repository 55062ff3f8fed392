"""Formulas with exponentials, logarithms and waves."""

import numpy as np
import pandas as pd
import pytest
from numpy import cos, exp, log, pi, sin
from sklearn.exceptions import ConvergenceWarning

import rosenblatt
from rosenblatt import Formula, FormulaRegressor, ProductRegressor, TableModel
from rosenblatt.model.expression import Call, columns_of
from rosenblatt.model.expression.nodes import walk


def table(rows=300, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).uniform(1, 4, (rows, 3)), columns=list("abc"))


def curve(law, low, high, rows, noise, seed=0):
    x = np.linspace(low, high, rows)
    y = law(x) + noise * np.random.default_rng(seed).standard_normal(rows)
    return pd.DataFrame({"x": x}), y


def shape_of(model):
    return str(model.uncertainty_.formula)


@pytest.mark.parametrize(
    "law",
    [
        "a*exp(-b/c)",
        "a*log(b/c)",
        "a*b*cos(c)",
        "a*sin(2*pi*b/c)",
        "a/(exp(b/c) - 1)",
        "a*tanh(b/c)",
        "a + b*cos(c)",
        "arcsin(a/(5*b))",
        "c*a^b",
    ],
)
def test_a_law_with_a_function_is_found_exactly_and_holds_on_fresh_rows(law):
    truth, X, fresh = Formula.parse(law), table(), table(seed=1) * 1.1
    model = ProductRegressor().fit(X, truth(X))
    assert model.verdict_ == "exact"
    assert model.predict(fresh) == pytest.approx(truth(fresh), rel=1e-9, abs=1e-9)
    assert Formula.parse(model.formula_.to_text(17))(fresh) == pytest.approx(truth(fresh))


@pytest.mark.parametrize(
    "law",
    [
        "1.5*exp(a) + 5*cos(b)",
        "a*(1 + b/10)^c",
        "a - 0.7*log(b)/c",
        "cos(a)*sin(b^2) - 1",
        "c*sin(40*a/b)",
    ],
)
def test_an_everyday_law_comes_back_short(law):
    truth, X = Formula.parse(law), table()
    model = ProductRegressor().fit(X, truth(X))
    assert model.verdict_ == "exact"
    assert len(str(model.formula_)) < 1.4 * len(law)


def test_no_power_imitates_a_logarithm():
    X, noise = table(), np.random.default_rng(1).normal(0, 0.02, 300)
    assert "log(a)" in str(ProductRegressor().fit(X, log(X.a) * X.b + noise).formula_)


def test_a_logistic_of_a_sum_has_its_usual_form():
    X = table() - 2.5
    model = ProductRegressor().fit(X, 1 / (1 + exp(-(2 * X.a - X.b + 0.5))))
    assert str(model.formula_) == "1/(1 + exp(b - 2*a - 0.5))"


def test_one_term_is_a_power_law():
    X, y = curve(lambda x: exp(2.5 * x), 1.3, 1.7, 6, 0.01)
    assert "exp" not in str(ProductRegressor(max_terms=1).fit(X, y).formula_)


def test_with_no_law_the_formula_is_short_and_safe_and_longer_ones_are_runners_up():
    X = table()
    y = np.abs(X.a - X.b) + np.floor(X.c)
    model = ProductRegressor(functions=()).fit(X, y)
    assert model.verdict_ == "approximate"
    assert len(model.parameters_) < 12
    assert model.candidates_[-1].formula != model.formula_
    assert np.abs(model.formula_((table(seed=1) - 2.5) * 1.1 + 2.5)).max() < 2 * y.max()


def test_a_time_limit_reaches_the_search_through_a_table():
    X = table()
    with pytest.warns(ConvergenceWarning, match="time_limit"):
        model = TableModel("y", time_limit=1e-9).fit(X.assign(y=sin(X).prod(axis=1)))
    assert np.isfinite(model.predict(X)).all()
    with pytest.raises(ValueError, match="--time-limit takes a number of seconds above 0"):
        TableModel("c", time_limit=0).fit(X)


def test_a_picked_runner_up_has_the_least_squared_error_of_its_shape():
    X, y = curve(lambda x: 19 * (1 - exp(-0.5 * x)), 1, 7, 7, 1.5)
    for pick in range(1, len(ProductRegressor(loss="squared").fit(X, y).candidates_) + 1):
        model = ProductRegressor(loss="squared", pick=pick).fit(X, y)
        again = FormulaRegressor(shape_of(model)).fit(X, y)
        assert model.score(X, y) == pytest.approx(again.score(X, y), abs=1e-6)


def test_a_multiple_of_pi_is_written_as_one():
    X = table()
    assert "2*pi*b/c" in str(ProductRegressor().fit(X, X.a * sin(2 * pi * X.b / X.c)).formula_)


@pytest.mark.parametrize(
    ("law", "low", "high", "noise", "shape", "numbers"),
    [
        (lambda x: 210 * x / (0.7 + x), 0.1, 6, 2, "a*x/(K + x)", {"a": 210, "K": 0.7}),
        (lambda x: 8 + 30 * exp(-0.37 * x), 0, 12, 0.2, "c + a*exp(-k*x)", {"c": 8, "k": 0.37}),
        (lambda x: 7 / (1 + exp(-0.8 * (x - 6))), 0, 14, 0.05, "a/(1 + exp(-k*(x - m)))", {"m": 6}),
        (
            lambda x: 5 * exp(-((x - 13) ** 2) / (2 * 2.3**2)), 5, 20, 0.03,
            "a*exp(-(x - m)^2/(2*s^2))", {"m": 13, "s": 2.3},
        ),
        (
            lambda x: 3 * exp(-0.21 * x) * sin(1.3 * x + 0.6), 0, 12, 0.02,
            "a*exp(-k*x)*sin(w*x + phi)", {"a": 3, "w": 1.3, "phi": 0.6},
        ),
    ],
)  # fmt: skip
def test_a_short_noisy_curve_gets_its_usual_shape_and_names(law, low, high, noise, shape, numbers):
    model = ProductRegressor().fit(*curve(law, low, high, 18, noise))
    assert shape_of(model) == shape
    for name, value in numbers.items():
        assert model.parameters_[name].value == pytest.approx(value, rel=0.07)


@pytest.mark.parametrize(("by_x", "by_y"), [(1e-4, 1e6), (3e5, 1e-5)])
def test_other_units_give_the_same_curve(by_x, by_y):
    X, y = curve(lambda x: 8 + 30 * exp(-0.37 * x), 0, 12, 15, 0.3)
    scaled = ProductRegressor().fit(X * by_x, y * by_y).predict(X * by_x)
    assert scaled / by_y == pytest.approx(ProductRegressor().fit(X, y).predict(X), rel=1e-4)


def test_growth_over_calendar_years_does_not_overflow():
    X, y = curve(lambda x: 2 * exp(0.41 * (x - 2005)), 2000, 2014, 15, 0.1)
    model = ProductRegressor().fit(X, y)
    assert model.predict(pd.DataFrame({"x": [2016.0]})) == pytest.approx(2 * exp(4.51), rel=0.05)


@pytest.mark.parametrize("seed", range(4))
def test_noise_gives_a_constant_and_a_power_law_stays_plain(seed):
    assert not ProductRegressor().fit(*curve(lambda x: 5 + 0 * x, 1, 9, 20, 1, seed)).formula_.used
    model = ProductRegressor().fit(*curve(lambda x: 3 * x**1.5, 1, 9, 20, 0.5, seed))
    assert str(model.formula_).endswith("*x^(3/2)")


def test_functions_narrow_the_search():
    X, y = curve(lambda x: 2 * cos(1.7 * x), 0, 9, 30, 0.01)
    for allowed in (), "none", ["exp"]:
        text = str(ProductRegressor(functions=allowed).fit(X, y).formula_)
        assert "sin" not in text and "cos" not in text
    assert ProductRegressor(functions=["cos"]).fit(X, y).score(X, y) > 0.999


def test_an_unknown_function_is_named():
    with pytest.raises(ValueError, match="not 'gamma'"):
        ProductRegressor(functions=["exp", "gamma"]).fit(*curve(log, 1, 9, 10, 0))


def test_a_table_counts_a_curves_numbers_and_saves_it(tmp_path):
    X, y = curve(lambda x: 7 / (1 + exp(-0.8 * (x - 6))), 0, 14, 16, 0.05)
    model = TableModel(model="product", functions=["exp"]).fit(X.assign(y=y))
    assert list(model.parameters_) == ["a", "k", "m"]
    rosenblatt.save(model, tmp_path / "model")
    assert np.array_equal(rosenblatt.load(tmp_path / "model").predict(X), model.predict(X))
    plain = TableModel(model="product", functions="none").fit(X.assign(y=y))
    assert "exp" not in str(plain.formula_)


def test_a_flag_stays_out_of_functions():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(0, 2, (100, 2)), columns=["p", "q"])
    X["x"] = random.uniform(1, 3, 100)
    y = X.x * np.where(X.p == X.q, 1, 0.7) + random.normal(0, 0.02, 100)
    for candidate in ProductRegressor().fit(X, y).candidates_:
        calls = [part for part in walk(candidate.formula.expression) if isinstance(part, Call)]
        assert not {"p", "q"} & {name for call in calls for name in columns_of(call)}


def test_a_date_gets_no_root_and_no_log():
    X, y = curve(lambda days: 30 * log(days), 4000, 19000, 16, noise=0.3)
    rows = pd.DataFrame({"day": pd.to_datetime(X.x, unit="D"), "y": y})
    model = TableModel(model="product", target="y", functions="log", max_terms=3).fit(rows)
    before_1970 = model.estimator_.formula_.evaluate(np.array([[-100.0], [0.0]]))
    assert np.isfinite(before_1970).all()
    line = np.polyval(np.polyfit(X.x, y, 1), X.x)
    assert np.std(model.predict(rows) - y) < np.std(line - y) / 2
