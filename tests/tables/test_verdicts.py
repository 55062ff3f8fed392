"""What is said of a formula is true, in the estimators and in the report of a table alike."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt import ProductRegressor, QuadraticRegressor, TableModel, plot
from rosenblatt.cli import main


def table_of(y, **columns):
    return pd.DataFrame({**columns, "y": y})


def fitted(table, create=ProductRegressor):
    return create().fit(table.drop(columns="y"), table.y)


def report_of(table, **options):
    return TableModel(kinds={"y": "number"}, **options).fit(table).report_


def verdicts(table, **options):
    model = fitted(table, partial(ProductRegressor, **options))
    return {str(model.verdict_), report_of(table, **options).law.verdict}


def evaluated(formula, table):
    return eval(str(formula).replace("^", "**"), {}, dict(table))


def rms(values):
    return np.sqrt(np.mean(values**2))


@pytest.mark.parametrize(
    ("rows", "curve"),
    [
        (18, lambda x: x + 4 * (x > 2.6)),
        (10, lambda x: 5 * np.exp(-0.7 * x)),
        (14, lambda x: 5 * np.exp(-0.7 * x)),
        (9, lambda x: np.sin(1.9 * x)),
        (20, lambda x: np.exp(-((x - 2.4) ** 2))),
        (16, lambda x: (600 / (1 + np.exp(6 - 2.5 * x))).round(3)),
        (19, lambda x: np.exp(18 - 7000 / (250 + 70 * x))),
    ],
)
def test_a_curve_out_of_reach_is_approximate(rows, curve):
    x = np.linspace(0.5, 5, rows)
    assert verdicts(table_of(curve(x), x=x), functions=()) == {"approximate"}


def test_a_wave_in_one_of_several_columns_is_approximate(rng):
    a, b, c = rng.uniform(1, 5, (3, 150))
    table = table_of(a * (1 + b * np.sin(c)), a=a, b=b, c=c)
    assert fitted(table, partial(ProductRegressor, functions=())).verdict_ == "approximate"


def test_a_long_sum_can_fit(rng):
    X = pd.DataFrame(rng.normal(size=(300, 20))).add_prefix("x")
    table = X.assign(y=X @ rng.uniform(1, 2, 20) + rng.normal(size=300))
    assert report_of(table, model="linear").law.verdict == "fits"


def test_too_few_rows_are_undecided():
    assert verdicts(table_of([2.13, 3.87, 6.21, 7.94], x=[1, 2, 3, 4])) == {"undecided"}


@pytest.mark.parametrize("join", [None, np.add, np.multiply])
def test_three_values_of_a_column_prove_no_parabola(rng, join):
    x, z = np.tile([1.0, 2, 4], 8), rng.uniform(1, 2, 24)
    table = table_of(np.log(x + 1), x=x)
    table = table_of(join(table.y, z), x=x, z=z) if join else table
    assert verdicts(table, functions=()) == {"undecided"}  # With them, it finds the logarithm.
    assert report_of(table, model="quadratic").law.verdict != "exact"


def test_a_target_of_170_decades():
    steps = np.linspace(0, 1, 30) ** 6
    y = 10 ** (170 * steps - 90)
    assert verdicts(table_of(y, x=np.arange(30)), functions=()) == {"approximate"}
    assert verdicts(table_of(y * (steps > 1e-6), x=np.arange(30))) == {"approximate"}
    assert report_of(table_of(y, x=10 ** (17 * steps))).formula == "1e-90*x^10"
    x = 10 ** np.linspace(-2, 20, 30)
    model = fitted(table_of(x**3 + 2, x=x))
    assert (str(model.formula_), model.verdict_) == ("x^3 + 2", "exact")


@pytest.mark.parametrize("width", [1e-5, 3e-5, 1e-3])
@pytest.mark.parametrize("curve", [np.exp, np.log, np.cos])
def test_a_narrow_range_proves_nothing(rng, curve, width):
    x = 1 + width * rng.random(20)
    model = fitted(table_of(curve(x), x=x))
    is_the_law = model.formula_({"x": [3.0]}) == pytest.approx(curve(3.0), rel=1e-4)
    assert model.verdict_ != "exact" or is_the_law


def test_every_setting_of_two_switches_gives_the_law():
    a, b = np.tile([[0, 0, 1, 1], [0, 1, 0, 1]], 25)
    table = table_of(2 + 4 * a + b - 7 * a * b, a=a, b=b)
    for model in (
        fitted(table),
        fitted(table, QuadraticRegressor),
        TableModel(model="compare").fit(table),
    ):
        assert model.formula_.coefficients == pytest.approx({"1": 2, "a": 4, "b": 1, "a*b": -7})


@pytest.mark.parametrize(("digits", "verdict"), [(6, "fits"), (9, "exact"), (15, "exact")])
def test_rounded_inputs_earn_no_stray_terms(rng, digits, verdict):
    x, z = np.exp(rng.uniform(-6, 1, (2, 150)))
    written = {"x": x, "z": z}
    written = {name: [float(f"{v:.{digits}g}") for v in cells] for name, cells in written.items()}
    table = table_of(2 * x - x * z - x * x, **written)
    model = fitted(table)
    assert model.verdict_ == verdict
    for found in [model, fitted(table, QuadraticRegressor)][: 1 + (verdict == "exact")]:
        assert found.formula_.coefficients == pytest.approx({"x": 2, "x*z": -1, "x^2": -1}, 1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_a_short_curve_beats_a_constant_though_the_folds_cannot_find_it(seed):
    t = np.array([0, 0.3, 0.6, 1, 2, 4, 5, 7, 9, 12, 24])
    scatter = [0.3, -0.4, 0.2, 0.3, -0.3, 0.2, 0.3, -0.2, 0.1, 0.3, -0.3]
    table = table_of(20 * t**1.5 / (t**2 + 1) + scatter, t=t)
    report = report_of(table, random_state=seed)
    assert report.formula == str(fitted(table).formula_)
    assert report.law.training_score > 0.95


@pytest.mark.parametrize("seconds", [100, 3e7])
@pytest.mark.parametrize("noise", [0, 0.01])
def test_the_text_of_a_line_far_from_zero_gives_predict(rng, seconds, noise):
    t = 1.6e9 + np.linspace(0, seconds, 40)
    table = table_of(0.0271828183 * (t - 1.6e9) + 7 + noise * rng.normal(size=40), t=t)
    for model in (
        fitted(table),
        fitted(table, QuadraticRegressor),
        TableModel(model="linear").fit(table),
    ):
        np.testing.assert_allclose(
            evaluated(model.formula_, table), model.predict(table[["t"]]), 2e-5
        )


@pytest.mark.parametrize(("start", "seconds"), [(0, 40), (-500, 1000), (3e4, 86399)])
@pytest.mark.parametrize("model", ["product", "quadratic", "linear"])
def test_a_polynomial_in_a_timestamp_is_printed_about_a_round_centre(model, start, seconds):
    t = 1.7e9 + start + np.linspace(0, seconds, 41)
    laws = {"0.0314159*(t - 1.7e9) + 5": 0.0314159265 * (t - 1.7e9) + 5}
    if model != "linear":
        laws["0.5*(t - 1.7e9)^2 + 3"] = 0.5 * (t - 1.7e9) ** 2 + 3
    for text, y in laws.items():
        table = table_of(y, t=t)
        found = TableModel(model=model).fit(table)
        assert found.report_.formula.replace("0.03141593", "0.0314159") == text
        assert (str(found.formula_), found.report_.law.verdict) == (found.report_.formula, "exact")
        predicted = found.predict(table[["t"]])
        for values in evaluated(found.formula_, table), found.formula_(table):
            np.testing.assert_allclose(values, predicted, 2e-5)


def test_each_figure_says_what_it_is(rng, tmp_path, monkeypatch, capsys):
    def run(line):
        with pytest.raises(SystemExit, match="0"):
            main(line.split())
        return "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    x = np.geomspace(0.4, 30, 9)
    table = table_of(40_000 * x**1.5 * rng.lognormal(0, 0.03, 9), x=x)
    table.to_csv("t.csv", index=False)
    text, model = run("fit t.csv --out m"), rosenblatt.load("m")
    report, answers = model.report_, model.predict(table)

    relative = rms(2 * (answers - table.y) / (answers + table.y))
    own = re.search(r"This formula, on its 9 training rows: RMS relative error (\S+)%.*", text)
    assert float(own[1]) == pytest.approx(100 * relative, rel=0.01)
    assert f"RMS error {float(f'{rms(answers - table.y):.4g}'):,.0f}." in own[0]
    assert re.search(rf"{own[1]}%  the chosen formula", text)
    assert f"RMS relative error {own[1]}%, R²" in run("predict m t.csv --out p.csv")
    assert f"Verdict: {report.law.verdict}." in text

    left_out = [fitted(table.drop(i)).predict(table.loc[[i], ["x"]])[0] for i in range(9)]
    assert report.error == pytest.approx(rms(left_out - table.y))
    held = re.search(r"The product model, refitted in 9 folds, on 9 held-out rows: RMS rel.*", text)

    sheet = plot.sheet(model)
    caption = sheet.artists[0].get_text()
    assert all(line in caption for line in (f"Verdict: {report.law.verdict}.", own[0], held[0]))
    assert "relative error" in sheet.axes[0].get_xlabel()


def test_a_row_fitted_at_zero_does_not_hide_the_small_rows():
    x = np.arange(20.0)[:, None]
    ax = plot.residuals(lambda X: X[:, 0] ** 6, x, x[:, 0] ** 6 + 100)
    assert (ax.get_yscale(), len(ax.collections[0].get_offsets())) == ("log", 19)
    assert "19 of the 20 rows" in ax.texts[0].get_text()
