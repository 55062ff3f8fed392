import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit
from sklearn.utils.estimator_checks import parametrize_with_checks

from rosenblatt import Formula, FormulaRegressor, ProductRegressor

SHAPES = [
    ("V*x/(K + x)", {"V": 210, "K": 0.06}, np.geomspace(0.01, 1, 12)),
    (
        "A*exp(-x/tau)*sin(w*x + phi) + c",
        {"A": 3, "tau": 4, "w": 9.3, "phi": -1, "c": 0.5},
        np.linspace(0, 9, 150),
    ),
    (
        "lo + (hi - lo)/(1 + (x/mid)^n)",
        {"lo": 4, "hi": 98, "mid": 3e-8, "n": 1.3},
        [0, *np.geomspace(1e-10, 1e-5, 15)],
    ),
    ("a*exp(-k*x^p)", {"a": 5, "k": 2e-4, "p": 1.7}, np.linspace(0, 400, 25)),
    ("A*exp(-E/(8.314*x))", {"A": 1e13, "E": 8e4}, np.linspace(300, 360, 12)),
    (
        "h/(1 + ((x - m)/s)^2) + b",
        {"h": 7, "m": 6562.8, "s": 0.4, "b": 1},
        np.linspace(6550, 6570, 200),
    ),
    ("a*b^x", {"a": 3, "b": 1.002}, np.linspace(0, 900, 20)),
    ("a*(c - x)^p", {"a": 2, "c": 305, "p": 0.33}, np.linspace(280, 304, 30)),
]


def measured(text, truth, x, noise=0.01, seed=0):
    table = pd.DataFrame({"x": x})
    y = Formula.parse(text)(table.assign(**truth))
    return table, y + noise * np.std(y) * np.random.default_rng(seed).normal(size=len(y))


def as_function(text, names):
    formula = Formula.parse(text)
    return lambda x, *values: formula({"x": x, **dict(zip(names, values, strict=True))})


@pytest.mark.parametrize(("text", "truth", "x"), SHAPES, ids=[shape[0] for shape in SHAPES])
def test_with_no_start_it_agrees_with_scipy_started_at_the_truth(text, truth, x):
    table, y = measured(text, truth, x)
    found = FormulaRegressor(text).fit(table, y).parameters_
    start = [truth[name] for name in found]
    values, covariance = curve_fit(
        as_function(text, found), table.x, y, start, xtol=1e-14, ftol=1e-14
    )
    assert [one.value for one in found.values()] == pytest.approx(values, rel=1e-4)
    assert [one["error"] for one in found.values()] == pytest.approx(
        covariance.diagonal() ** 0.5, rel=2e-3
    )


def test_a_wave_on_even_rows_is_not_given_as_a_faster_alias():
    text = "A*exp(-x/tau)*sin(w*x + phi) + c"
    truth = {"A": 3, "tau": 4, "w": 9.3, "phi": -1, "c": 0.5}
    for seed in range(40):
        table, y = measured(text, truth, np.linspace(0, 9, 150), seed=seed)
        found = FormulaRegressor(text).fit(table, y).parameters_
        assert found["w"].value == pytest.approx(9.3, rel=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_several_peaks(seed):
    rng, x = np.random.default_rng(seed), np.linspace(0, 100, 300)
    text = " + ".join(f"a{k}*exp(-(x - m{k})^2/(2*s{k}^2))" for k in range(3)) + " + c"
    truth = {f"m{k}": 20 + 25 * k + rng.uniform(-8, 8) for k in range(3)} | {"c": 1}
    truth |= {f"{name}{k}": rng.uniform(1, 6) for name in "as" for k in range(3)}
    table, y = measured(text, truth, x)
    found = FormulaRegressor(text).fit(table, y).parameters_
    for name in "ms":
        expected = sorted(truth[f"{name}{k}"] for k in range(3))
        assert sorted(found[f"{name}{k}"].value for k in range(3)) == pytest.approx(
            expected, rel=0.03
        )


@pytest.mark.parametrize(("along", "up"), [(1, 1), (1e-9, 1e20), (1e7, 1e-30)])
def test_two_inputs_in_any_units(rng, along, up):
    S, drug = rng.uniform(0.1, 9, (2, 40))
    y = 5 * S / (2 * (1 + drug / 3) + S)
    model = FormulaRegressor("V*x0/(K*(1 + x1/Ki) + x0)").fit(along * np.c_[S, drug], up * y)
    assert [one.value for one in model.parameters_.values()] == pytest.approx(
        [5 * up, 2 * along, 3 * along], rel=1e-9, abs=0
    )
    assert model.verdict_ == "exact"


@pytest.mark.parametrize("loss", ["squared", "relative"])
def test_intervals_cover_what_they_promise(loss):
    rng, x = np.random.default_rng(0), np.geomspace(0.02, 1, 12)[:, None]
    curve, hits = 200 * x[:, 0] / (0.06 + x[:, 0]), []
    for _ in range(400):
        y, new = curve + 0.05 * (curve if loss == "relative" else 150) * rng.normal(size=(2, 12))
        model = FormulaRegressor("V*x0/(K + x0)", {"V": 200, "K": 0.06}, loss=loss).fit(x, y)
        (low, high), (lower, upper) = (
            model.predict_interval(x),
            model.predict_interval(x, kind="confidence"),
        )
        K = model.parameters_["K"]
        hits.append(
            [
                np.mean((low < new) & (new < high)),
                np.mean((lower < curve) & (curve < upper)),
                K.low < 0.06 < K.high,
            ]
        )
    assert np.mean(hits, axis=0) == pytest.approx([0.95] * 3, rel=1e-9, abs=0.025)


def test_error_bars_set_the_errors_and_enter_the_verdict(rng):
    x, sigma = np.linspace(1, 5, 7), np.linspace(0.1, 0.3, 7)
    y = 2 * x + 1 + sigma * rng.normal(size=7)
    values, covariance = curve_fit(
        lambda x, a, b: a * x + b, x, y, sigma=sigma, absolute_sigma=True
    )
    model = FormulaRegressor().fit(x[:, None], y, sigma=sigma)
    np.testing.assert_allclose(model.covariance_, covariance, rtol=1e-5)
    assert model.chi_squared_ == pytest.approx(np.sum(((np.polyval(values, x) - y) / sigma) ** 2))
    assert model.verdict_ == "fits"
    assert FormulaRegressor().fit(x[:, None], y).verdict_ == "undecided"

    too_sure = FormulaRegressor().fit(x[:, None], y, sigma=sigma / 20)
    assert too_sure.verdict_ == "approximate"
    np.testing.assert_allclose(too_sure.covariance_, covariance * model.chi_squared_ / 5, rtol=1e-5)
    assert ProductRegressor().fit(x[:, None], y, sigma=sigma / 20).verdict_ == "approximate"


def test_parameters_that_cannot_be_told_apart(rng):
    x = rng.uniform(1, 2, (30, 1))
    model = FormulaRegressor("a*b*x0 + c").fit(x, 3 * x[:, 0] + rng.normal(0, 0.1, 30))
    assert model.uncertainty_.inseparable == (("a", "b"),)
    assert [np.isfinite(one.error) for one in model.parameters_.values()] == [False, False, True]
    assert np.isfinite(model.predict_interval(x)).all()
    far_from_saturation = FormulaRegressor("V*x0/(K + x0)").fit(
        x, 3 * x[:, 0] + rng.normal(0, 0.1, 30)
    )
    assert far_from_saturation.uncertainty_.inseparable == (("V", "K"),)


def test_starts_and_bounds():
    x = np.linspace(0, 6, 50)[:, None]
    y = np.sin(3 * x[:, 0])
    assert FormulaRegressor("sin(w*x0)", {"w": 9}).fit(x, y).parameters_["w"].value > 7
    assert FormulaRegressor("a*sin(w*x0)", {"a": 9}).fit(x, y).parameters_[
        "w"
    ].value == pytest.approx(3)
    held = FormulaRegressor("a*sin(w*x0)", bounds={"a": (None, 0.5), "w": (2, 2.9)}).fit(x, y)
    assert [(one.value, one.high) for one in held.parameters_.values()] == [(0.5, 0.5), (2.9, 2.9)]


def test_auto_takes_the_likelier_loss(rng):
    x, noise = np.linspace(0, 5, 60), rng.normal(size=60)
    for y, loss in (np.exp(x + noise / 20), "relative"), (np.exp(x) + 2 + noise / 5, "squared"):
        assert FormulaRegressor("a*exp(k*x0) + c", loss="auto").fit(x[:, None], y).loss_ == loss


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"formula": "V*cnoc/(K + conc2)"},
            "'cnoc', which is no column, and lacks the column 'conc'",
        ),
        ({"formula": "V*Conc"}, "lacks the column 'conc'"),
        ({"formula": "V*conc/(K + conc"}, r"character 17:\n  V\*conc/\(K \+ conc\n {18}\^"),
        ({"formula": "rate = V*conc"}, "right-hand side"),
        ({"formula": "__import__('os')"}, "no function"),
        ({"formula": "a*x + b"}, "uses no column"),
        ({"formula": "conc+" * 2000 + "a"}, "limit of 5,000"),
        ({"formula": "(" * 50 + "conc" + ")" * 50}, "limit of 25"),
        ({"formula": "a*log(-conc)"}, "has a value on every row"),
        ({"formula": "a + b*conc + c*conc^2 + d*conc^3"}, "4 parameters"),
        ({"formula": "a*conc", "start": {"b": 1}}, "parameters are 'a'"),
        ({"formula": "a*conc", "bounds": {"a": (2, 1)}}, "below the upper"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(ValueError, match=message):
        FormulaRegressor(**settings).fit(pd.DataFrame({"conc": [1.0, 2, 3]}), [1, 2, 4])


def test_a_pickle_holds_no_rows(rng):
    x = rng.normal(size=(5000, 1))
    model = FormulaRegressor().fit(x, x[:, 0] + rng.normal(size=5000))
    saved = pickle.dumps(model)
    assert len(saved) < 5000
    assert pickle.loads(saved).parameters_ == model.parameters_


def test_a_searched_formula_has_errors_and_shows_what_was_snapped(rng):
    a = np.geomspace(0.4, 30, 25)
    y = 365 * a**1.5 * np.exp(rng.normal(0, 0.01, 25))
    model = ProductRegressor().fit(a[:, None], y)
    assert str(model.uncertainty_.formula) == "a*x0^(3/2)"
    assert model.parameters_["a"].error == pytest.approx(
        365 * np.std(np.log(y / a**1.5), ddof=1) / 5, rel=0.01
    )
    [(what, value, free)] = model.uncertainty_.snapped
    assert (what, value) == ("the exponent of x0", 1.5)
    given = FormulaRegressor("a*x0^n", loss="relative").fit(a[:, None], y)
    assert free.value == pytest.approx(given.parameters_["n"].value)


def test_a_runner_up_can_be_picked(rng):
    x = rng.uniform(1, 5, (60, 1))
    y = 3 * x[:, 0] / (1.3 + x[:, 0]) + rng.normal(0, 0.01, 60)
    model = ProductRegressor(pick=2).fit(x, y)
    assert (model.formula_, model.verdict_) == (model.candidates_[1].formula, "approximate")
    with pytest.raises(ValueError, match="no number 99"):
        ProductRegressor(pick=99).fit(x, y)


@parametrize_with_checks(
    [FormulaRegressor()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_sparse_data": "Version 1.6 ignores our tags."
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_change_of_units_does_not_change_a_searched_curve(rng):
    x = np.repeat(np.geomspace(0.05, 12, 8), 2)[:, None]
    y = 2.4 * x[:, 0] / (4.03 + x[:, 0]) + rng.normal(0, 0.01, 16)
    one, other = (ProductRegressor().fit(unit * x, y).predict(unit * x) for unit in (1, 1000))
    np.testing.assert_allclose(one, other, rtol=1e-5)


@pytest.mark.parametrize("loss", ["squared", "relative"])
@pytest.mark.parametrize("step", ["(mid/x0)^h", "(x0/mid)^h", "exp((log(mid) - log(x0))/h)"])
def test_the_ends_of_an_s_curve_keep_their_names(step, loss):
    text = f"bottom + (top - bottom)/(1 + {step})"
    truth = {"bottom": 0.3, "top": 2.4, "mid": 4.0, "h": 1.2}
    dose = np.tile(np.geomspace(0.05, 100, 9), 4)
    curve = Formula.parse(text)({"x0": dose} | {k: np.full(36, v) for k, v in truth.items()})
    for seed in range(4):
        y = curve + np.random.default_rng(seed).normal(0, 0.01, len(dose))
        found = FormulaRegressor(text, loss=loss).fit(dose[:, None], y).parameters_
        assert {name: one.value for name, one in found.items()} == pytest.approx(truth, rel=0.1)
