"""A row's reasons add up to its score, and say so in the table's words."""

import csv

import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt import TableModel
from rosenblatt.cli import main


@pytest.fixture(scope="module")
def trips():
    rng, n = np.random.default_rng(0), 400
    table = pd.DataFrame({"km": rng.uniform(1, 9, n).round(2), "bags": rng.integers(0, 4, n)})
    table["car"] = rng.choice(["van", "cab"], n)
    fare = 3 * table.km + table.bags + 5 * (table.car == "van")
    return table.assign(fare=fare + rng.normal(0, 0.3, n))


def total(reasons):
    return sum(reason.contribution for reason in reasons)


@pytest.mark.parametrize(
    "given", [{"model": "additive"}, {"model": "linear"}, {"formula": "a*km + b*bags + c"}]
)
def test_reasons_lead_from_the_average_answer_to_the_rows(trips, given):
    model = TableModel(**given).fit(trips)
    answers = model.predict(trips)
    for i in range(3):
        reasons = model.explain(trips.iloc[i])
        assert answers.mean() + total(reasons) == pytest.approx(answers[i], rel=1e-4)
        sizes = [abs(reason.contribution) for reason in reasons]
        assert sizes == sorted(sizes, reverse=True)
    [first] = model.explain({"km": 8.5, "bags": 1, "car": "cab"}, 1)
    assert first.columns == ("km",)
    assert first.contribution == pytest.approx(3 * (8.5 - trips.km.mean()), rel=0.05)
    assert str(first) == f"km is 8.5 (+{first.contribution:.3g})"


@pytest.mark.parametrize("name", ["additive", "averaged", "perceptron"])
@pytest.mark.parametrize("cuts", [[19], [14, 24]])
def test_a_reason_speaks_toward_the_predicted_class(trips, name, cuts):
    labels = np.array(["low", "high", "top"])[np.digitize(trips.fare, cuts)]
    model = TableModel(model=name).fit(trips.assign(fare=labels))
    for km, label in (1.5, "low"), (8.5, "high" if len(cuts) == 1 else "top"):
        [first] = model.explain({"km": km, "bags": 1, "car": "van"}, 1)
        assert first.text.startswith(f"km is {km} (")
        assert first.text.endswith(f" toward '{label}')")


def test_an_estimator_takes_a_row_in_any_form(trips):
    X = trips[["km", "bags"]]
    model = rosenblatt.LeastSquares().fit(X, trips.fare)
    rows = X.iloc[0], X.iloc[:1], X.iloc[0].tolist(), X.iloc[0].iloc[::-1].to_dict()
    for row in rows:
        found = {one.columns[0]: one.contribution for one in model.explain(row, average=X.mean())}
        assert found == pytest.approx((model.coef_ * (X.iloc[0] - X.mean())).to_dict())
    from_zero = model.explain(X.iloc[0])
    assert model.intercept_ + total(from_zero) == pytest.approx(model.predict(X)[0])
    assert "measured from 0" in from_zero[0].text


def test_an_additive_estimators_reasons_are_its_contributions(trips):
    X = trips.drop(columns="fare").assign(km=trips.km.mask(trips.index % 9 == 0))
    model = rosenblatt.AdditiveClassifier().fit(X, trips.fare > 19)
    toward = 2 * model.predict(X) - 1
    for i in range(3):
        parts = toward[i] * model.contributions(X)[i]
        expected = {frozenset(t.columns): part for t, part in zip(model.terms_, parts, strict=True)}
        found = {frozenset(one.columns): one.contribution for one in model.explain(X.iloc[i])}
        assert found == pytest.approx(expected)
    assert any("km is missing" in one.text for one in model.explain(X.iloc[0]))


def test_a_truth_value_is_known_in_a_row_of_a_frame(trips):
    X = trips[["km"]].assign(van=trips.car == "van")
    model = rosenblatt.AdditiveRegressor().fit(X, trips.fare)
    assert model.intercept_ + total(model.explain(X.iloc[0])) == pytest.approx(model.predict(X)[0])


def test_a_formulas_terms_are_its_reasons(trips):
    X = trips[["km", "bags"]]
    model = rosenblatt.FormulaRegressor("a/km + b*bags").fit(X, 8 / X.km + 3 * X.bags)
    found = [(one.columns, one.contribution) for one in model.explain([2, 1])]
    assert found == [(("km",), pytest.approx(4)), (("bags",), pytest.approx(3))]


def test_what_cannot_be_explained_is_refused(trips):
    X = trips[["km", "bags"]]
    product = TableModel(formula="a*km*bags").fit(trips)
    kernel = rosenblatt.KernelPerceptron().fit(X, trips.fare > 19)
    for model in product, kernel:
        with pytest.raises(ValueError, match="not a sum"):
            model.explain(X.iloc[0])
    for model in TableModel(model="linear").fit(trips), rosenblatt.LeastSquares().fit(X, X.km):
        with pytest.raises(ValueError, match="one row"):
            model.explain(trips.iloc[:2])
        with pytest.raises(ValueError, match="whole number from 1"):
            model.explain(trips.iloc[0], 0)
        with pytest.raises(ValueError, match="km"):
            model.explain({"bags": 1, "car": "van"})


def test_the_command_writes_what_explain_returns(trips, tmp_path, capsys):
    table = trips.rename(columns={"km": "=km"})
    rosenblatt.save(model := TableModel(model="additive").fit(table), tmp_path / "m")
    table[:5].to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(SystemExit, match="0"):
        main(["predict", str(tmp_path / "m"), str(tmp_path / "t.csv"), "--reasons", "2"])
    header, *rows = csv.reader(capsys.readouterr().out.splitlines())
    assert header == ["prediction", "reason_1", "reason_2"]
    assert len(rows) == 5
    for i, row in enumerate(rows):
        texts = [one.text for one in model.explain(table.iloc[i], 2)]
        assert row[1:] == [f"'{text}" if text[0] == "=" else text for text in texts]
