"""What a report says holds: tests keep their level, and each sentence is true of its numbers."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rosenblatt import FormulaRegressor, ProductRegressor, TableModel

CURVES = {
    "a*x/(b + x)": lambda x, a, b: a * x / (b + x),
    "a*(1 - exp(-b*x/4))": lambda x, a, b: a * (1 - np.exp(-b * x / 4)),
    "a*x^2/(b + x^2)": lambda x, a, b: a * x**2 / (b + x**2),
}
MISFITS = [
    lambda u, at: np.abs(u - at),
    lambda u, at: 1.0 * (u > at),
    lambda u, at: np.sin(25 * at * u),
    lambda u, at: np.exp(-(((u - at) / 0.2) ** 2)),
]


def verdict_on_a_drawn_curve(seed, loss, miss):
    """On 10 to 40 doses from a control at (0, 0), which half of the tables measure twice."""
    rng = np.random.default_rng(seed)
    rows, text = rng.choice([10, 12, 16, 24, 40]), str(rng.choice(list(CURVES)))
    x = np.resize(np.linspace(0, 8, rows // rng.integers(1, 3)), rows)
    start = dict(zip("ab", rng.uniform(1, 3, 2), strict=True))
    X, truth, model = (
        pd.DataFrame({"x": x}),
        CURVES[text](x, **start),
        FormulaRegressor(text, start),
    )
    noise = 0.002 * (truth if loss == "relative" else 1.0 * (x > 0))
    if miss:  # Only what other parameters cannot follow is a misfit.
        bent = truth + noise * MISFITS[seed % len(MISFITS)](x / 8, rng.uniform(0.3, 0.7))
        left = bent - model.set_params(loss=loss).fit(X, bent).predict(X)
        truth = truth + miss * left / np.sqrt(np.mean((left[x > 0] / noise[x > 0]) ** 2))
    return model.set_params(loss=loss).fit(X, truth + noise * rng.normal(size=rows)).verdict_


@pytest.mark.parametrize("loss", ["squared", "relative"])
def test_a_true_formula_is_seldom_called_approximate_and_mostly_fits(loss):
    found = [verdict_on_a_drawn_curve(seed, loss, miss=0) for seed in range(120)]
    assert found.count("approximate") < 0.05 * len(found)
    assert found.count("fits") > 0.6 * len(found)


@pytest.mark.parametrize("loss", ["squared", "relative"])
def test_a_miss_of_three_times_the_noise_is_seldom_called_a_fit(loss):
    found = [verdict_on_a_drawn_curve(seed, loss, miss=3) for seed in range(120)]
    assert found.count("fits") < 0.05 * len(found)
    assert found.count("approximate") > 0.7 * len(found)


def test_a_control_at_zero_changes_no_verdict(rng):
    X = pd.DataFrame({"x": [0, 1.5, 2.5, 4, 6, 9, 13]})
    model = FormulaRegressor("a*x^2/(b + x^2)", {"a": 40, "b": 16})
    for noise in rng.normal(size=(30, 7)):
        y = np.where(X.x > 0, CURVES[model.formula](X.x, 40, 16) + noise, 0)
        assert model.fit(X, y).verdict_ == model.fit(X[1:], y[1:]).verdict_


@pytest.mark.parametrize("rows", [10, 16, 25, 40])
def test_a_searched_formula_that_misses_a_kink_does_not_fit(rng, rows):
    x = np.linspace(1, 9, rows)
    truth = 2 + np.minimum(x, 4.4) + 0.1 * x
    model = ProductRegressor().fit(x[:, None], truth + rng.normal(0, 1e-3, rows))
    assert np.std(model.predict(x[:, None]) - truth) < 3e-3 or model.verdict_ != "fits"


@pytest.mark.parametrize("digits", [9, 17])
@pytest.mark.parametrize(
    ("text", "law"),
    [
        ("p*a*b/sqrt(b^2 - c^2) + q", lambda a, b, c: a * b / np.sqrt(b**2 - c**2)),
        ("exp(q*a)*sin(5*a) + p*cos(3*a) + r", lambda a, b, c: np.sin(5 * a) + np.cos(3 * a)),
    ],
)
def test_a_law_is_exact_though_some_of_its_numbers_are_zero(rng, text, law, digits):
    written = np.vectorize(lambda number: float(f"{number:.{digits}g}"))
    start = {name: float(name == "p") for name in re.findall(r"\b[pqr]\b", text)}
    for rows in 10, 30, 200:
        X = pd.DataFrame(rng.uniform(1, 5, (rows, 2)), columns=["a", "b"])
        X["c"] = X.b * rng.uniform(0.2, 0.9999, rows)
        model, y = FormulaRegressor(text, start), law(X.a, X.b, X.c)
        assert model.fit(X.apply(written), written(y)).verdict_ == "exact"
        assert model.fit(X.apply(written), written(y + 1e-5 * X.b**2)).verdict_ != "exact"


def test_a_slipped_row_is_named(rng):
    dose = np.repeat([0, 1, 2, 4, 8, 16, 32, 64.0], 3)
    table = pd.DataFrame({"dose": dose, "y": 1 + 9 / (1 + dose / 5) + rng.uniform(-0.3, 0.3, 24)})
    model = TableModel(formula="c + d/(1 + dose/k)", kinds={"dose": "number"})
    assert "Check the row" not in str(model.fit(table).report_)
    table.loc[19, "y"] = 4.125
    sentence = model.fit(table).report_.law.sentence
    assert re.search(
        r"'dose' is 32 and 'y' is 4.125: it is \S+ standard deviations above", sentence
    )
    assert "like noise" not in sentence


def test_noise_seldom_has_a_row_named(rng):
    model, x = TableModel(model="linear"), np.linspace(1, 9, 20)
    tables = (pd.DataFrame({"x": x, "y": x + noise}) for noise in rng.normal(size=(30, 20)))
    named = sum("Check the row" in model.fit(table).report_.law.sentence for table in tables)
    assert named <= stats.binom.ppf(0.99, 30, 0.01)


@pytest.mark.parametrize(
    "curve", [lambda x: 1e-9 * x**5.37, lambda x: 7 * np.exp(-(((x - 52) / 13) ** 2))]
)
def test_a_fitted_number_is_not_said_to_be_rounded(rng, curve):
    x = np.linspace(30, 80, 40)
    table = pd.DataFrame({"x": x, "y": curve(x) * rng.lognormal(0, 0.005, 40)})
    report = TableModel(model="product").fit(table).report_
    assert all(one.simple != 1 and one.error is not None for one in report.law.snapped)


def test_a_report_on_wages_does_not_talk_of_laws(rng):
    years = rng.uniform(0, 40, 300)
    wage = 20 + 1.5 * years - 0.03 * years**2 + rng.normal(0, 2, 300)
    text = str(TableModel(model="linear").fit(pd.DataFrame({"years": years, "wage": wage})).report_)
    assert "Verdict: approximate" in text
    assert not re.search(r"\blaws?\b", text)
