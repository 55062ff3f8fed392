"""Promises 2 and 3: predictions add up, and what is unknown counts as the average."""

import warnings

import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt import TableModel

ANY_NUMBERS = ["auto", "additive", "linear", "quadratic", "product"]
QUICK = {"product": {"functions": ()}}


def fitted(model, table, **options):
    return TableModel("y", model, **QUICK.get(model, {}), **options).fit(table)


def quietly(method, *arguments):
    with warnings.catch_warnings(action="ignore"):
        return method(*arguments)


def amounts(seed, tail, rows=600):
    """A target that cannot be negative, whose mean is a product of its columns' effects."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.uniform(20, 70, rows), "size": rng.lognormal(0, 0.3, rows)})
    table["plan"] = rng.choice(["yes", "no", None], rows, p=[0.6, 0.3, 0.1])
    table["size"] = table["size"].mask(rng.random(rows) < 0.04)
    mean = table.age * table["size"].fillna(1) * np.where(table.plan == "yes", 1.5, 1)
    noise = {
        "long": rng.lognormal(0, 1.2, rows),
        "zeros": rng.gamma(1, 10, rows) * (rng.random(rows) < 0.1),
        "giants": rng.gamma(4, 0.25, rows) * np.where(np.arange(rows) % 150, 1, 60),
    }
    return table.assign(y=(mean * noise[tail]).round(2))


@pytest.mark.parametrize("tail", ["long", "zeros", "giants"])
@pytest.mark.parametrize("model", ANY_NUMBERS)
def test_predictions_are_means_and_never_negative(model, tail, seed):
    table = amounts(seed, tail)
    found = fitted(model, table)
    answers = quietly(found.predict, table)
    assert abs(answers.mean() - table.y.mean()) < 2 * table.y.sem()

    beyond = table.assign(age=np.linspace(1, 120, len(table)))
    assert quietly(found.predict, beyond).min() >= 0
    if found.uncertainty_:
        assert quietly(found.predict_interval, beyond)[0].min() >= 0


@pytest.mark.parametrize("loss", ["squared", "relative", "auto"])
def test_a_given_formula_predicts_means_under_any_loss(loss, seed):
    table = amounts(seed, "long")
    found = TableModel(formula="y = a*age^b", loss=loss).fit(table)
    assert abs(found.predict(table).mean() - table.y.mean()) < 2 * table.y.sem()
    low, high = found.predict_interval(table)
    assert low.min() >= 0
    assert np.mean((low <= table.y) & (table.y <= high)) > 0.92
    assert f"Loss: {found.report_.loss}" in str(found.report_)
    assert found.report_.loss == ("squared" if loss == "squared" else "relative")


def test_costs_that_are_mostly_zero_are_predicted_above_zero(seed):
    table = amounts(seed, "zeros", rows=3000)
    table["y"] *= (table.age / 50) ** 4
    assert quietly(fitted("auto", table).predict, table).min() > 0


@pytest.mark.parametrize("model", ["averaged", "additive", "kernel"])
def test_probabilities_add_up_to_the_classes_shares(model, seed, draw):
    drawn = draw(seed, categories=3)
    table = drawn.text.assign(y=drawn.target("numbers") > 1)
    chances = quietly(fitted(model, table, kinds=drawn.kinds).predict_proba, table)
    assert abs(chances[:, 1].mean() - table.y.mean()) < 2 * table.y.sem()


def test_a_law_may_lead_below_zero_and_a_loose_line_may_not(rng, tmp_path):
    pressure = np.linspace(100, 140, 30)
    gas = pd.DataFrame({"x": pressure, "y": 3 * pressure - 273 + rng.normal(0, 0.5, 30)})
    new = pd.DataFrame({"x": [0.0]})
    assert quietly(fitted("linear", gas).predict, new) == pytest.approx(-273, abs=5)

    loose = fitted("linear", gas.assign(y=np.abs(gas.y + rng.normal(0, 15, 30))))
    with pytest.warns(UserWarning, match="negative|far outside") as said:
        assert loose.predict(new) == 0
    assert any("so the prediction is 0" in str(one.message) for one in said)
    rosenblatt.save(loose, tmp_path / "m")
    assert rosenblatt.load(tmp_path / "m").predict_one({"x": 0}) == 0


def lopsided(seed, rows=1500):
    """No column has a blank. The rare values of each have a large effect."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({
        "flag": rng.choice(["no", "yes"], rows, p=[0.98, 0.02]),
        "shop": rng.choice(["İzmir", "0.1", "it's"], rows, p=[0.9, 0.07, 0.03]),
        "debt": rng.lognormal(0, 1, rows),
        "age": rng.normal(size=rows),
    })  # fmt: skip
    table.loc[:2, "shop"] = ["one", "row", "each"]
    score = 5 * (table.flag == "yes") + 3 * (table.shop == "0.1") + table.debt / 4 + table.age
    return table, score + rng.logistic(size=rows)


def scores(model, table):
    """On the scale in which its columns add up."""
    [tree] = model.expressions_.values()
    return rosenblatt.Formula(tuple(table), tree)(table)


@pytest.mark.parametrize(
    ("model", "classes"),
    [*((one, False) for one in ANY_NUMBERS), *((one, True) for one in ("auto", "perceptron"))],
)
def test_a_blank_or_new_value_counts_as_the_average_row(model, classes, seed):
    table, y = lopsided(seed)
    found = fitted(model, table.assign(y=y > 3 if classes else y))
    usual = scores(found, table)
    for column, cell in ("flag", None), ("flag", "perhaps"), ("shop", "new"), ("debt", np.nan):
        changed = table.assign(**{column: table[column].where(table.index == 0, cell)})
        assert abs(scores(found, changed).mean() - usual.mean()) < 0.05 * usual.std(), column
        if not classes:
            np.testing.assert_allclose(quietly(found.predict, changed), scores(found, changed))


@pytest.mark.parametrize("model", ["averaged", "additive", "kernel"])
def test_a_blank_flag_leaves_the_risk_about_where_it_was(model, seed):
    table, y = lopsided(seed)
    found = fitted(model, table.assign(y=y > 3))
    risks = [
        quietly(found.predict_proba, one)[:, 1].mean() for one in (table, table.assign(flag=None))
    ]
    assert risks[1] == pytest.approx(risks[0], abs=0.03)
