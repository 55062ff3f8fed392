"""A column of weights, against repeated rows and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import linear_model, metrics

from rosenblatt import TableModel


def line(seed, rows=120):
    """The heavy rows follow another line than the light ones."""
    random = np.random.default_rng(seed)
    x, w = random.uniform(1, 5, rows), random.choice([1, 9], rows)
    return pd.DataFrame({"x": x, "w": w, "y": np.where(w > 1, 3, 1) * x + random.normal(size=rows)})


def choices(seed, rows=1500):
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    y = random.random(rows) < expit(2 * x)
    return pd.DataFrame({"x": x, "w": np.where(y, 4000.0, 1000.0), "y": y})


@pytest.mark.parametrize("how", [{"model": "linear"}, {"formula": "a*x + b"}])
def test_a_fit_and_its_scores_are_those_of_repeated_rows(how):
    table, test = line(0), line(1)
    model = TableModel(weight="w", test=test, **how).fit(table)
    repeated = table.loc[table.index.repeat(table.w)]
    answers = np.polyval(np.polyfit(repeated.x, repeated.y, 1), test.x)
    assert model.predict(test) == pytest.approx(answers, rel=1e-5)
    score = metrics.r2_score(test.y, answers, sample_weight=test.w)
    usual = metrics.r2_score(test.y, np.full(len(test), repeated.y.mean()), sample_weight=test.w)
    assert (model.report_.score, model.report_.baseline) == pytest.approx((score, usual), abs=1e-4)
    assert model.score(test) == model.score(test, test.y) == pytest.approx(score, abs=1e-4)
    own = metrics.r2_score(repeated.y, model.predict(repeated[["x"]]))
    assert model.report_.law.training_score == pytest.approx(own)


def test_weights_multiply_those_of_error_bars():
    table = line(0).assign(bar=np.linspace(0.5, 2, 120))
    model = TableModel("y", formula="a*x", weight="w", sigma="bar").fit(table)
    both = table.w / table.bar**2
    slope = (both * table.x) @ table.y / ((both * table.x) @ table.x)
    assert model.parameters_["a"].value == pytest.approx(slope)


@pytest.mark.parametrize("name", ["quadratic", "additive"])
def test_other_models_of_numbers_follow_the_heavy_rows(name):
    model = TableModel(model=name, weight="w").fit(line(0, 400))
    assert model.predict(pd.DataFrame({"x": [3.0]})) == pytest.approx(2.8 * 3, abs=0.6)


@pytest.mark.parametrize("name", ["averaged", "additive"])
def test_classifiers_and_their_scores(name):
    table, test = choices(0), choices(1)
    model = TableModel(model=name, weight="w", test=test).fit(table)
    peer = linear_model.LogisticRegression().fit(table[["x"]], table.y, table.w)
    p, report = model.predict_proba(test)[:, 1], model.report_
    assert np.abs(p - peer.predict_proba(test[["x"]])[:, 1]).mean() < 0.04
    assert report.score == pytest.approx(np.average((p > 0.5) == test.y, weights=test.w))
    assert report.baseline == pytest.approx(np.average(test.y, weights=test.w))
    assert report.log_loss == pytest.approx(metrics.log_loss(test.y, p, sample_weight=test.w))
    assert any("counts by its 'w'" in note for note in report.notes)


def test_rows_of_no_weight_are_as_good_as_absent():
    table = line(0)
    table.loc[:19, ["w", "y"]] = 0, 1e6
    model = TableModel(model="linear", weight="w", kinds={"y": "number"}).fit(table)
    without = TableModel(model="linear", weight="w").fit(table[20:])
    assert (model.report_.rows, model.report_.score) == (100, without.report_.score)
    with pytest.raises(ValueError, match="0 in every row of the class"):
        TableModel(weight="w").fit(choices(0).assign(w=lambda table: table.y * 1.0))


def test_a_contingency_table_is_scored_as_its_cases():
    cases = choices(0).assign(x=lambda table: table.x.round()).drop(columns="w")
    counts = cases.groupby(["x", "y"]).size().reset_index(name="n")
    report = TableModel("y", "averaged", weight="n").fit(counts).report_
    expected = TableModel("y", "averaged").fit(cases).report_
    assert report.held_out == 1500
    assert (report.score, report.auc) == pytest.approx((expected.score, expected.auc), abs=0.015)


@pytest.mark.parametrize("where", ["disk", "cluster"])
def test_weights_and_auc_in_parts_are_as_in_memory(where, chunks_of, request, tmp_path):
    table = choices(0, 6000)
    expected = TableModel(model="averaged", weight="w").fit(table)
    for i in range(2):
        table[i::2].to_csv(tmp_path / f"{i}.csv", index=False)
    client = request.getfixturevalue("cluster") if where == "cluster" else None
    chunks_of(15_000, on_disk=True)
    model = TableModel(model="averaged", weight="w").fit(tmp_path, client=client)
    assert model.report_.held_out < 1300
    assert model.predict_proba(table) == pytest.approx(expected.predict_proba(table), abs=0.03)
    for figure in "score", "baseline", "auc", "log_loss":
        own, in_memory = getattr(model.report_, figure), getattr(expected.report_, figure)
        assert own == pytest.approx(in_memory, abs=0.03)
