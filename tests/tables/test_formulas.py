"""A target of numbers: telling it from classes, choosing a formula, and saying what it is worth."""

import json

import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt.model.expression import Formula
from rosenblatt.model.ranges import RangeWarning
from rosenblatt.tables import TableModel, held_out


@pytest.fixture
def inputs(rng):
    return pd.DataFrame(rng.uniform(1, 5, (60, 3)), columns=["a", "b", "c"])


def evaluated(text, table):
    return eval(text.replace("^", "**"), {"sqrt": np.sqrt, "sign": np.sign}, dict(table))


def standings(report):
    return {entrant.model: entrant.standing for entrant in report.comparison}


def test_the_model_or_the_kind_overrides_the_cells():
    table = pd.DataFrame({"x": range(40), "y": np.arange(40) // 2 + 50})
    assert len(TableModel(model="averaged").fit(table).classes_) == 20
    assert TableModel(kinds={"y": "category"}).fit(table).report_.task == "classes"
    assert TableModel(model="linear").fit(table.assign(y=table.x // 20)).report_.task == "numbers"
    with pytest.raises(ValueError, match="measurement"):
        TableModel(model="averaged").fit(table.assign(y=table.x / 7))


@pytest.mark.parametrize(
    ("formula", "model"), [("a*b", "product"), ("a/c", "product"), ("2*a - 3*b + 1", "linear")]
)
def test_an_exact_law_comes_out_short(inputs, formula, model):
    report = TableModel().fit(inputs.assign(y=evaluated(formula, inputs))).report_
    assert (report.formula, report.model, report.law.verdict) == (formula, model, "exact")
    assert report.score == pytest.approx(1)


def test_noise_gives_a_constant(inputs, rng):
    model = TableModel().fit(inputs.assign(y=rng.normal(10, 1, 60)))
    assert float(model.report_.formula) == pytest.approx(10, abs=0.5)
    assert model.report_.law.verdict != "exact"


def test_a_target_that_spans_decades_is_judged_by_relative_error(rng, tmp_path):
    table = pd.DataFrame({"body": 10 ** rng.uniform(-2, 4, 80)})
    table["brain"] = 8 * table.body**0.81 * rng.lognormal(0, 0.15, 80)
    model = TableModel(model="compare").fit(table)
    report = model.report_
    assert standings(report) == {"linear": "worse", "product": "chosen", "quadratic": "worse"}
    [exponent] = report.law.exponents
    assert exponent.column == "body"
    assert abs(exponent.value - 0.81) < 3 * exponent.error < 0.03
    np.testing.assert_allclose(evaluated(report.formula, table), model.predict(table), rtol=1e-5)
    json.dumps(report.to_dict(), allow_nan=False)
    rosenblatt.save(model, tmp_path / "m")
    loaded = rosenblatt.load(tmp_path / "m")
    assert loaded.report_ == report
    assert (loaded.predict(table) == model.predict(table)).all()


def test_categories_gaps_and_names_leave_a_law_exact(inputs, rng):
    table = inputs.assign(metal=rng.choice(["tin", "lead"], 60), name=[f"n{i}" for i in range(60)])
    table["y"] = table.a * table.b + 3 * (table.metal == "tin")
    table.loc[:4, "a"] = np.nan
    model = TableModel().fit(table)
    assert "`metal=" in model.report_.formula
    assert "55 rows with no number missing" in model.report_.notes[0]
    np.testing.assert_allclose(model.predict(table)[5:], table.y[5:])
    assert np.isfinite(model.predict(table)).all()


def test_a_column_of_many_values_goes_to_the_linear_fit_alone(rng):
    town, area = rng.integers(0, 250, 2000), rng.uniform(50, 150, 2000)
    table = pd.DataFrame({"town": [f"t{i}" for i in town], "area": area, "y": 2 * area + town})
    linear = TableModel(model="linear").fit(table)
    assert linear.report_.score > 0.98
    assert linear.formula_.coefficient("area") == pytest.approx(2, rel=0.01)
    assert [entry.column for entry in linear.report_.ranking] == ["town", "area"]
    quadratic = TableModel(model="quadratic").fit(table).report_
    assert quadratic.columns[0].left_out == "too many values for this model"


@pytest.mark.parametrize("model", ["linear", "quadratic"])
def test_an_approximation_is_called_one(rng, model):
    inputs = pd.DataFrame(rng.uniform(1, 5, (200, 2)), columns=["a", "b"])
    report = TableModel(model=model).fit(inputs.assign(y=inputs.a / inputs.b)).report_
    assert report.law.verdict == "approximate"


def test_terms_that_cancel_get_more_digits():
    X = np.linspace(2000, 2010, 50)[:, None]
    formula = Formula.parse("3.14159265*x^2 - 12566.3706*x + 12566371.6")
    text = str(formula.precise_on(X))
    np.testing.assert_allclose(evaluated(text, {"x": X[:, 0]}), formula(X), rtol=1e-4)
    assert Formula.parse("3.14159265*x^2").precise_on(X).digits == 6


def test_undefined_rows_lose_a_comparison_and_are_counted_at_predict(inputs):
    table = inputs.assign(y=inputs.a / inputs.b)
    model = TableModel().fit(table)
    table.loc[3, "b"] = 0.0
    with pytest.warns(RuntimeWarning, match="undefined on 1 of 60 rows, first on row 4") as said:
        answers = model.apply(table)
    assert [warning.category for warning in said] == [RangeWarning, RuntimeWarning]
    assert (answers.scored, answers.score) == (59, pytest.approx(1))
    assert not np.isfinite(answers.values[3])

    table.loc[3, "y"] = 1.0
    report = TableModel(functions=()).fit(table).report_
    assert standings(report)["product"] == "undefined"


def test_a_law_in_four_rows_is_kept_though_no_fold_can_find_it():
    table = pd.DataFrame({"a": [1.3, 2.9, 4.1, 3.2], "b": [2.2, 1.1, 3.7, 4.9]})
    report = TableModel().fit(table.assign(y=2 * table.a + 3 * table.b + 1)).report_
    assert report.law.verdict == "exact"
    assert evaluated(report.formula, {"a": 100, "b": 10}) == pytest.approx(231)


def test_any_number_of_threads_gives_the_same_report(inputs, rng, monkeypatch):
    table, reports = inputs.assign(y=inputs.a**1.3 + rng.normal(0, 0.1, 60)), []
    for threads in 1, 3:
        monkeypatch.setattr(held_out, "cores", lambda threads=threads: threads)
        reports.append(TableModel().fit(table).report_)
    assert reports[0] == reports[1]
