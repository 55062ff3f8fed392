"""What a report says about the columns, and what a model does with cells unlike any it has seen."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from rosenblatt import TableModel, plot
from rosenblatt.model.ranges import RangeWarning


def loans(rng, rows=3000, towns=4):
    table = pd.DataFrame(
        {
            "coin": rng.choice(["heads", "tails"], rows),
            "town": [f"t{i}" for i in rng.integers(towns, size=rows)],
            "grade": rng.choice(["A", "B", "C"], rows, p=[0.7, 0.2, 0.1]),
            "rate": rng.uniform(5, 30, rows),
            "income": rng.normal(5e4, 1e4, rows),
        }
    )
    score = table.grade.map({"A": 0, "B": 1, "C": 2.5}) + table.rate / 5 - table.income / 2e4
    return table, score


def with_target(rng, model, **options):
    table, score = loans(rng, **options)
    if model in ("averaged", "perceptron"):
        return table.assign(y=np.where(score + rng.logistic(size=len(table)) > 3, "bad", "good"))
    return table.assign(y=1000 + score + rng.normal(size=len(table)) / 2)


def scores(model, table):
    if model.report_.classes:
        return logit(model.predict_proba(table)[:, 1])
    return model.predict(table)


@pytest.mark.parametrize("towns", [4, 300])
@pytest.mark.parametrize("name", ["averaged", "linear", "quadratic"])
@pytest.mark.parametrize("cell", [None, "Z"])
def test_a_blank_or_new_value_counts_as_the_average_of_its_column(rng, name, towns, cell):
    table = with_target(rng, name, towns=towns)
    model, some = TableModel(model=name).fit(table), table[:20].assign(town="t1")
    shares = table.grade.value_counts(normalize=True)
    average = sum(share * scores(model, some.assign(grade=v)) for v, share in shares.items())
    with pytest.warns(UserWarning, match="In 20 rows, 'grade' .* the column's average"):
        assert scores(model, some.assign(grade=cell)) == pytest.approx(average)


@pytest.mark.parametrize("towns", [4, 300])
@pytest.mark.parametrize("name", ["averaged", "linear", "quadratic"])
def test_useless_columns_rank_last_however_many_values_they_have(rng, name, towns):
    report = TableModel(model=name).fit(with_target(rng, name, towns=towns)).report_
    assert [entry.column for entry in report.ranking[:3]] == ["rate", "grade", "income"]
    grade = {part.value: (part.share, part.weights[0][1]) for part in report.ranking[1].parts}
    assert sum(share * weight for share, weight in grade.values()) == pytest.approx(0, abs=1e-9)
    assert abs(grade["C"][1]) > abs(grade["B"][1]) > 0 > grade["A"][1] * grade["C"][1]


@pytest.mark.parametrize("name", ["averaged", "perceptron", "linear"])
def test_the_json_holds_enough_to_predict(rng, name):
    table = with_target(rng, name, rows=400, towns=20)
    model = TableModel(model=name).fit(table)
    plain = model.to_dict()
    [total] = plain["intercept"].values()
    for weight in plain["weights"]:
        cells = table[weight["column"]]
        total += weight["weight"] * (cells if weight["value"] is None else cells == weight["value"])
    if name == "linear":
        assert total.to_numpy() == pytest.approx(model.predict(table))
    else:
        assert np.where(total > 0, "good", "bad").tolist() == model.predict(table).tolist()


def test_columns_that_move_together_are_named(rng):
    table = with_target(rng, "averaged")
    table.insert(0, "cost", 3 * table.rate + rng.normal(size=len(table)))
    [note] = TableModel().fit(table).report_.notes
    assert "move together" in note
    assert {"'cost'", "'rate'"} <= set(note.replace(",", "").replace(".", "").split())


@pytest.mark.parametrize("factor", [100, 10, 0.01])
def test_a_number_far_outside_its_range_is_counted_in_a_warning(rng, factor):
    table = with_target(rng, "averaged")
    model, new = TableModel().fit(table), loans(rng)[0]
    with warnings.catch_warnings(action="error"):
        model.predict(new)
    new.loc[:6, "rate"] = 25 * factor
    with pytest.warns(RangeWarning, match=r"In 7 rows, 'rate' .* 5\.0\d* to 29\.9"):
        model.predict(new)


def test_a_column_that_the_formula_dropped_gets_no_warning(rng):
    table = pd.DataFrame(rng.uniform(1, 2, (40, 2)), columns=["a", "b"])
    model = TableModel().fit(table.assign(y=table.a**2))
    with warnings.catch_warnings(action="error"):
        assert model.predict(table.assign(b=1e6)) == pytest.approx(table.a**2)


def test_the_curve_of_one_column_runs_through_its_partial_residuals(rng):
    a = rng.uniform(0, 1, 400)
    b = a + rng.normal(size=400) / 5
    table = pd.DataFrame({"a": a, "b": b, "y": 10 * a - 8 * b + rng.normal(size=400) / 100})
    ax = plot.curve(TableModel(model="linear").fit(table))
    across, up = ax.collections[-1].get_offsets().T
    assert np.abs(up - np.interp(across, *ax.lines[0].get_data())).max() < 0.05


def test_curves_of_columns_that_move_together_are_named(rng):
    date, other = rng.uniform(2000, 2015, (2, 1000))
    table = pd.DataFrame({"year": np.floor(date), "date": date, "other": other})
    table["y"] = 3 * (date % 1) + table.year + other + rng.normal(0, 0.1, 1000)
    table.loc[:9, "date"] = None
    [note] = TableModel(model="additive", pairs=0).fit(table).report_.notes
    assert all(words in note for words in ("move together", "'year'", "'date'"))
    assert "'other'" not in note


def test_the_number_of_an_invoice_is_no_input(rng):
    names = "Invoice no.", "policy_number", "atomic number"
    table = pd.DataFrame({name: rng.permutation(30) for name in (*names, "y")})
    for rows, inputs in (30, names[2:]), (10, names):
        model = TableModel(model="linear").fit(table[:rows])
        assert tuple(column.name for column in model.schema_.inputs) == inputs
