"""A table model's trees take the table's raw cells, and give its answers."""

import json

import numpy as np
import pandas as pd
import pytest

from rosenblatt import TableModel
from rosenblatt.model.expression import evaluate
from rosenblatt.model.expression.plain_data import from_data
from rosenblatt.model.fields import from_fields
from rosenblatt.report.facts import Report

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

KINDS = {"grade": "category", "note": "text", "town": "category"}
METALS = ["tin", "tin", "Tin", " tin", "lead", "lead", "pig  iron", "NA", None]
WORDS = ["Red", "green,", "blue!", "£5", "naïve", "fast", "slow"]


def messy(rng, rows, towns):
    """Gaps, dates, flags, stray spellings, words, rare values, and numbers as a category."""
    table = pd.DataFrame(
        {
            "size": np.where(rng.random(rows) < 0.1, np.nan, rng.uniform(1, 5, rows)),
            "note": [" ".join(rng.choice(WORDS, rng.integers(4))) or None for _ in range(rows)],
            "metal": rng.choice(METALS, rows),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(9000, size=rows), "h"),
            "grade": rng.choice([1.0, 2.0, 2.5, np.nan], rows),
            "year": rng.integers(1999, 2009, rows),
            "flag": rng.random(rows) < 0.5,
            "town": [f"t{i}" for i in rng.integers(towns, size=rows)],
        }
    )
    table.loc[rng.random(rows) < 0.05, "day"] = pd.NaT
    table.loc[0, "metal"] = "gold"
    return table


def with_target(rng, table, classes):
    size, lead = table["size"].fillna(3), table.metal == "lead"
    y = size + 2 * size * lead + 3 * lead * table.flag + table.grade.fillna(0) + table.year - 2000
    y += rng.normal(size=len(table)) / 5
    return table.assign(y=pd.qcut(y, classes, labels=False) if classes else y)


@pytest.mark.parametrize(
    ("name", "classes", "towns"),
    [
        ("averaged", 2, 3),
        ("averaged", 3, 400),
        ("perceptron", 3, 3),
        ("linear", 0, 3),
        ("linear", 0, 400),
        ("quadratic", 0, 3),
    ],
)
def test_the_json_is_the_whole_model(rng, name, classes, towns):
    table = with_target(rng, messy(rng, 900 if towns > 3 else 200, towns), classes)
    model = TableModel(model=name, kinds=KINDS).fit(table)
    plain = json.loads(json.dumps(model.to_dict(), allow_nan=False))
    main = {"weights": model.report_.to_dict()["weights"]}
    assert from_fields(Report, plain | main) == model.report_
    new = messy(rng, 100, 2 * towns)
    new.loc[1:9, ["metal", "grade", "note"]] = "zinc", 7.0, "unheard of"
    for rows in table, new:
        scores = np.array(
            [evaluate(from_data(t), rows, len(rows)) for t in plain["expressions"].values()]
        )
        if not classes:
            np.testing.assert_allclose(scores[0], model.predict(rows), atol=1e-7)
            np.testing.assert_allclose(model.formula_(rows), model.predict(rows), atol=1e-7)
            continue
        scores = np.vstack([0 * scores, scores]) if classes == 2 else scores
        assert scores.argmax(axis=0).tolist() == model.predict(rows).tolist()
        if name == "averaged":
            odds = np.exp(scores - scores.max(axis=0))
            np.testing.assert_allclose((odds / odds.sum(axis=0)).T, model.predict_proba(rows), 1e-6)


def test_a_law_with_a_category_inside_a_ratio_takes_raw_columns(rng):
    table = messy(rng, 60, 2)[["size", "flag"]]
    model = TableModel(model="product").fit(table.assign(y=(1 + table.flag) / table["size"]))
    new = pd.DataFrame({"size": [2, None, 4], "flag": [True, False, None]})
    np.testing.assert_allclose(model.formula_(new), model.predict(new))
    assert model.formula_(new)[0] == pytest.approx(1)


def test_a_category_is_one_table_of_scores_however_many_values_it_has(rng):
    table = with_target(rng, messy(rng, 300, 9), 0)
    [tree] = TableModel(model="linear", kinds=KINDS).fit(table).to_dict()["expressions"].values()
    terms = tree["clip"]["sum"]  # The target is never negative.
    tables = [term["lookup"] for term in terms if isinstance(term, dict) and "lookup" in term]
    assert tables == ["metal", "grade", "flag", "town"]


def test_a_classifier_has_trees_but_no_formula(rng):
    table = with_target(rng, messy(rng, 60, 2), 2)
    model = TableModel(kinds=KINDS).fit(table)
    assert list(model.expressions_) == ["1"]
    assert not hasattr(model, "formula_")
    assert TableModel(model="kernel", kinds=KINDS).fit(table).expressions_ == {}
