"""The additive model on a whole table."""

import re

import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt import TableModel
from rosenblatt.model.expression import evaluate
from rosenblatt.model.expression.plain_data import from_data, to_data


def shop(rows=1500, seed=0):
    random = np.random.default_rng(seed)
    hours = pd.to_timedelta(random.integers(0, 24 * 900, rows), "h")
    table = pd.DataFrame({
        "when": pd.Timestamp("2021-01-01") + hours,
        "price": random.uniform(0, 10, rows).round(2),
        "town": random.choice(["Ayr", "Bath", "Cork", None], rows),
    })  # fmt: skip
    table.loc[::7, "price"] = np.nan
    table.loc[:2, "town"] = ["Deal", "Ely", "Frome"]
    sales = 3 * (table.when.dt.day_of_week >= 5) + 2 * (table.when.dt.hour >= 13)
    sales += 2 * (table.price > 4) + 4 * table.price.isna() + 3 * (table.town == "Bath")
    return table.assign(sales=sales + random.normal(0, 0.3, rows))


def test_terms_are_in_the_words_of_the_table():
    model = TableModel(model="additive", pairs=0).fit(shop())
    terms = {term.name: term for term in model.terms_}
    assert {"when (weekday)", "when (hour)", "price", "town"} <= set(terms)
    assert set(terms["town"].bins[0].values) == {"", "Ayr", "Bath", "Cork"}
    assert model.report_.error < 0.35
    assert model.report_.law is None
    assert not hasattr(model, "formula_")
    assert [column.fill for column in model.report_.columns] == [None] * 3
    assert not hasattr(TableModel(model="linear").fit(shop(50)), "terms_")


@pytest.mark.filterwarnings("ignore:In .* rows?, ")
@pytest.mark.parametrize("classes", [False, True])
def test_the_tree_on_raw_cells_and_a_saved_model_give_the_predictions(classes, tmp_path):
    table, new = shop(), shop(200, seed=1)
    new.loc[5, ["town", "when"]] = ["York", pd.NaT]
    if classes:
        table["sales"] = np.where(table.sales > 4.5, "good", "bad")
    model = TableModel(model="additive", monotone={"price": "up"}).fit(table)
    rosenblatt.save(model, tmp_path / "model")
    loaded, new = rosenblatt.load(tmp_path / "model"), new.drop(columns="sales")
    [tree] = loaded.expressions_.values()
    found = evaluate(from_data(to_data(tree)), new, len(new))
    if classes:
        assert 1 / (1 + np.exp(-found)) == pytest.approx(model.predict_proba(new)[:, 1])
    else:
        assert found == pytest.approx(model.predict(new))
    assert loaded.predict(new).tolist() == model.predict(new).tolist()


@pytest.mark.parametrize("column", ["price", "when"])
def test_monotone_chooses_the_additive_model_and_holds(column):
    table = shop().dropna()
    model = TableModel(monotone={column: "down"}).fit(table)
    along = table.iloc[[9] * len(table)].assign(**{column: np.sort(table[column])})
    assert model.report_.model == "additive"
    assert (np.diff(model.predict(along)) <= 1e-12).all()


@pytest.mark.parametrize(
    ("wishes", "message"),
    [
        ({"pairs": -1}, "whole number"),
        ({"pairs": 2, "model": "linear"}, "is for the additive model"),
        ({"monotone": {"price": "up"}, "model": ["additive", "linear"]}, "Name no other"),
        ({"monotone": {"price": "sideways"}}, "up or down"),
        ({"monotone": {"town": "up"}}, "no order"),
        ({"monotone": {"sales": "up"}}, "is the target"),
        ({"monotone": {"cost": "up"}}, "cost"),
        ({"pairs": 1, "formula": "a*price"}, "No model takes all of --pairs, --formula"),
        ({"model": "additive", "passes": 2}, "is for the averaged, perceptron and kernel models"),
    ],
)
def test_a_wish_that_cannot_be_met_is_refused(wishes, message):
    with pytest.raises(ValueError, match=message):
        TableModel(**wishes).fit(shop(60))


def survey(rows=1200):
    """Seven related columns, each with a bend of its own, and no law."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 7)) + random.normal(size=(rows, 1)) / 2
    y = (np.abs(X - np.linspace(-1, 1, 7)) < 0.6).sum(axis=1) + random.normal(0, 0.3, rows)
    return pd.DataFrame(X, columns=list("abcdefg")).assign(y=y)


def test_auto_takes_curves_for_classes_only_where_they_are_better():
    table = survey(600)
    bent, straight = table.y > table.y.median(), table.a + table.b + 2 * np.sin(table.index) > 0
    assert TableModel().fit(table.assign(y=bent)).report_.model == "additive"
    assert TableModel().fit(table.assign(y=straight)).report_.model == "averaged"
    assert TableModel(passes=2).fit(table.assign(y=bent)).report_.model == "averaged"


def test_auto_skips_the_search_where_there_is_no_law():
    report = TableModel().fit(survey()).report_
    assert report.model == "additive"
    assert [entrant.model for entrant in report.comparison] == ["linear", "quadratic", "additive"]
    assert any("search for a formula was skipped" in note for note in report.notes)


def test_auto_skips_the_search_where_noise_swamps_the_curves():
    table = survey(4000)
    table["y"] += np.random.default_rng(1).normal(0, 3, len(table))
    report = TableModel().fit(table).report_
    assert 0 < report.score < 0.2  # So the mean's error is within a quarter of the curves'.
    assert "product" not in [entrant.model for entrant in report.comparison]


def test_a_noisy_law_in_many_related_columns_still_wins():
    table = np.exp(survey().drop(columns="y") / 4)
    noise = np.random.default_rng(1).normal(1, 0.1, len(table))
    table["y"] = table.eval("a*b*c/(d*e*f)") * noise
    report = TableModel().fit(table).report_
    assert (report.model, report.law.terms) == ("product", 1)


@pytest.mark.parametrize("on_disk", [False, True])
def test_more_classes_leave_room_for_fewer_rows(on_disk, chunks_of, tmp_path):
    table = survey(4000)[["a", "b"]]
    chunks_of(20_000, on_disk=on_disk, sample=360_000)
    used = []
    for edges in ([0.6], [0.3, 0.6, 1.2]):
        table.assign(y=np.digitize(table.a.abs(), edges)).to_csv(tmp_path / "t.csv", index=False)
        report = TableModel().fit(tmp_path / "t.csv").report_
        assert report.model == "additive"
        assert np.sum(report.confusion) >= 790  # Of the whole table, and not of the sample.
        [rows] = re.findall(r"additive model .* sample of ([\d,]+) rows", " ".join(report.notes))
        used.append(int(rows.replace(",", "")))
    assert used == pytest.approx([2000, 1000], rel=0.1)


def test_a_law_wins_though_a_column_has_the_name_of_a_parameter():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.uniform(1, 3, (100, 3)), columns=["a", "b", "c"])
    table["y"] = table.eval("1.7*a*exp(-b/c)") + random.normal(0, 0.01, 100)
    report = TableModel().fit(table).report_
    assert (report.model, "exp(" in report.formula) == ("product", True)
    assert report.score > 0.99
