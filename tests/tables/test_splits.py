"""Scores that hold: whole groups, the latest rows, another table, and copies kept together."""

import pickle

import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt import TableModel
from rosenblatt.adapters.options import Options
from rosenblatt.reading import Kind, ReadOptions, Request, Rows, read_table, training_rows
from rosenblatt.tables.roles import Roles, Scoring, with_roles


def visits(name="id", patients=60, seed=0):
    """Each patient's fate is a toss of a coin, so a new one cannot be predicted."""
    random = np.random.default_rng(seed)
    numbers = np.repeat(random.choice(900, patients, replace=False) + 100, 8)
    fate = np.repeat(random.choice(["well", "ill"], patients), 8)
    visit, pulse = np.tile(np.arange(8), patients), random.normal(70, 5, 8 * patients)
    return pd.DataFrame({name: numbers, "visit": visit, "pulse": pulse, "fate": fate})


def drifting(rows=400, seed=0):
    """The slope turns round in the last fifth of the days."""
    random = np.random.default_rng(seed)
    x, slope = random.normal(size=rows), np.where(np.arange(rows) < 0.8 * rows, 3, -1)
    days = pd.date_range("2020-01-01", periods=rows)
    return pd.DataFrame({"day": days, "x": x, "y": slope * x + random.normal(size=rows) / 4})


def column(model, name):
    return next(one for one in model.report_.columns if one.name == name)


def folds(table, seed=0, **roles):
    """The training and held-out rows of each fold of the first split."""
    asked = Scoring(**roles)
    with read_table(table, ReadOptions(), with_roles(Request(), Options(), asked)) as data:
        data, roles = Roles.of(data, asked, seed, guess=True)
        split = roles.splits(data)[0]
        sides = split.training, split.held_out
        for fold in range(split.folds):
            yield [Rows.joined([p() for p in side(data, fold).parts]) for side in sides]


@pytest.fixture(params=["in memory", "on disk"])
def anywhere(request, monkeypatch):
    if request.param == "on disk":
        monkeypatch.setattr(training_rows, "_MOST_IN_MEMORY", 0)


@pytest.mark.parametrize("name", ["id", "Subject", "patient_no", "storeID", "herd"])
def test_a_subject_is_no_quantity_and_new_ones_lead(name):
    model = TableModel(model="averaged").fit(visits(name))
    lead, at_random = model.report_.splits
    assert column(model, name).kind is Kind.CATEGORY
    assert (lead.scheme, lead.column, at_random.scheme) == ("groups", name, "rows")
    assert model.report_.score == lead.score < 0.7
    assert repr(name) in model.report_.why_it_leads


@pytest.mark.parametrize("name", ["patient", "herd"])
def test_subjects_are_found_beside_a_key_and_a_gap(anywhere, name):
    table = visits(name, patients=200).astype({name: float})
    table.insert(0, "status_id", np.where(table.pulse > 70, "open", "shut"))
    table.loc[5, name] = np.nan
    assert TableModel(model="averaged").fit(table).report_.splits[0].scheme == "groups"


def test_subjects_may_be_the_only_input_that_is_left():
    table = visits()[["id", "pulse", "fate"]]
    report = TableModel(model="averaged", weight="pulse").fit(table).report_
    assert [one.scheme for one in report.splits] == ["groups", "rows"]


def test_a_subject_that_does_no_harm_stays_an_input():
    table, random = visits(), np.random.default_rng(1)
    offsets = np.repeat(random.normal(0, 3, 60), 8)
    table["fate"] = table.visit + offsets + random.normal(size=len(table)) / 3
    model = TableModel(model="linear").fit(table)
    assert model.report_.splits[0].scheme == "groups"
    assert column(model, "id").left_out is None
    assert model.apply(table).score > 0.95 > 0.6 > model.report_.score


def test_a_declared_kind_is_an_ordinary_input():
    model = TableModel(model="averaged", kinds={"id": "category"}).fit(visits())
    assert [one.scheme for one in model.report_.splits] == ["rows"]
    assert model.report_.score > 0.95


@pytest.mark.parametrize("name", ["dose", "year"])
def test_a_quantity_in_runs_stays_a_number(name):
    dose, hours = np.repeat(np.arange(1, 16), 6), np.tile(np.arange(6), 15)
    table = pd.DataFrame({name: dose, "hours": hours, "y": (dose - 6) ** 2 + hours / 2})
    assert column(TableModel(model="linear").fit(table), name).kind is Kind.NUMBER


def test_a_measurement_named_like_a_key_stays_a_number():
    table = pd.DataFrame({"Id": [0.5, 0.5, 1.25, 2.0, 2.0, 3.5], "y": [1, 1.1, 2.5, 4, 4.1, 7]})
    assert column(TableModel(model="linear").fit(table), "Id").kind is Kind.NUMBER


@pytest.mark.parametrize("seed", range(3))
def test_no_group_is_on_both_sides(anywhere, seed):
    for training, held in folds(visits("ward", seed=seed), seed, group="ward"):
        assert len(training) + len(held) == 480
        assert len(np.unique(held.group)) == 12
        assert not np.isin(held.group, training.group).any()


def test_rows_with_no_group_are_dealt_one_by_one():
    table = visits("ward").astype({"ward": object})
    table.loc[:239, "ward"] = None
    assert [np.sum(held.group < 0) for _, held in folds(table, group="ward")] == [48] * 5


def test_the_latest_fifth_is_held_out(anywhere):
    [(training, held)] = folds(drifting().sample(frac=1, random_state=0), time="day")
    assert len(held) == 80
    assert training.time.max() < held.time.min()


def test_the_latest_rows_lead_only_where_they_are_worse(anywhere):
    report = TableModel(model="linear").fit(drifting()).report_
    assert [one.scheme for one in report.splits] == ["latest", "rows"]
    assert report.score < 0 < report.splits[1].score
    steady = TableModel(model="linear").fit(drifting(500)[:400]).report_
    assert [one.scheme for one in steady.splits] == ["rows", "latest"]
    assert steady.why_it_leads is None


def test_copies_stay_together(anywhere):
    table = visits().drop(columns="id")
    for training, held in folds(pd.concat([table] * 3)):
        assert 200 < len(held) < 380
        assert not np.isin(held.numbers[:, 1], training.numbers[:, 1]).any()


def test_rows_that_repeat_by_chance_are_dealt_one_by_one():
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(400, 4)), columns=list("abcy"))
    assert [len(held) for _, held in folds(table)] == [80] * 5


@pytest.mark.parametrize(
    ("truth", "model", "score"),
    [([0, 0, 0, 1], "auto", 1), ([0, 1, 1, 0], "auto", 0.5), ([0, 1, 1, 0], "kernel", 1)],
)
def test_a_truth_table_is_scored_on_its_own_rows(truth, model, score):
    table = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": truth})
    fitted = TableModel(model=model).fit(table)
    assert fitted.report_.splits[0].scheme == "training"
    assert fitted.report_.score == np.mean(fitted.predict(table) == truth)
    assert fitted.report_.score == pytest.approx(score, abs=0.25 * (score < 1))


def test_a_test_table_leads_and_is_not_kept(anywhere, tmp_path):
    table = drifting().drop(columns="day")
    train, test = table[:320], table[320:]
    model = TableModel(model="linear", test=test).fit(train)
    assert [one.scheme for one in model.report_.splits] == ["test", "rows"]
    assert model.report_.score == pytest.approx(model.apply(test).score)
    assert model.report_.held_out == 80
    rosenblatt.save(model, tmp_path / "m.model")
    for again in rosenblatt.load(tmp_path / "m.model"), pickle.loads(pickle.dumps(model)):
        assert again.test is None
        assert again.report_ == model.report_


def test_a_class_that_only_the_test_table_has_is_a_mistake():
    train, test = visits().drop(columns="id"), visits(seed=1).drop(columns="id")
    test.loc[:59, "fate"], test.loc[60:69, "fate"] = "gone", None
    model = TableModel(model="averaged", test=test).fit(train)
    right = (model.predict(test.drop(columns="fate")) == test.fate).sum()
    assert model.report_.score == pytest.approx(right / 470)


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"group": "fate"}, "is the target"),
        ({"group": "same"}, "two different values"),
        ({"time": "same"}, "two different times"),
        ({"time": "id"}, "takes a date or a number"),
        ({"weight": "debt"}, "negative or missing in 480 rows"),
        ({"test": visits().drop(columns="pulse")}, "--test.*lacks.*pulse"),
        ({"test": visits().assign(same=1, debt=1, fate="gone")}, "No row of the test table"),
    ],
)
def test_a_role_that_cannot_be_played_is_refused(roles, message):
    with pytest.raises(ValueError, match=message):
        TableModel("fate", "averaged", **roles).fit(visits().assign(same=1, debt=-1))


def plane(rows=200):
    u, v, noise = np.random.default_rng(0).normal(size=(3, rows))
    return pd.DataFrame({"u": u, "v": v, "y": u + v + noise / 3})


@pytest.mark.parametrize(
    "lopsided",
    [
        {"day": pd.to_datetime(["2020-01-01"] * 2 + ["2021-01-01"] * 198)},
        {"day": pd.to_datetime(["2020-01-01"] * 199 + ["2021-01-01"])},
        {"customer": ["guest"] * 196 + ["p", "p", "q", "r"]},
    ],
)
def test_one_date_or_subject_in_nearly_all_rows_makes_no_second_score(lopsided):
    report = TableModel("y", "linear").fit(plane().assign(**lopsided)).report_
    assert [split.scheme for split in report.splits] == ["rows"]
    assert report.score > 0.9


def test_weights_that_leave_one_group_are_refused():
    table = plane().assign(g=np.arange(200) // 20, w=[1] * 20 + [0] * 180)
    with pytest.raises(ValueError, match="two different groups in 'g'"):
        TableModel("y", "linear", group="g", weight="w").fit(table)


def test_copies_in_different_groups_are_not_said_to_stay_together():
    table = pd.concat([plane(), plane()]).assign(g=np.arange(400) // 10)
    report = TableModel("y", "linear", group="g").fit(table).report_
    assert not any("held out together" in note for note in report.notes)


@pytest.mark.parametrize("has_test", [False, True])
def test_a_truth_table_may_be_written_in_words(has_test):
    table = pd.DataFrame({"p": list("nnyy"), "q": list("nyny"), "both": list("nnny")})
    report = TableModel(model="averaged", test=table if has_test else None).fit(table).report_
    assert report.splits[-1].scheme == "training"
    assert "truth table" in report.notes[-1]
    assert all(entry.effect > 0 for entry in report.ranking)


@pytest.mark.parametrize("ends_level", [False, True])
def test_latest_rows_that_only_vary_less_do_not_lead(ends_level):
    steps = np.arange(200)
    table = plane().assign(day=pd.date_range("2020-01-01", periods=200))
    if ends_level:
        table.loc[160:, ["u", "v", "y"]] = 0
    else:
        table["y"] += steps / 2
        table[["u", "v"]] = table[["u", "v"]].to_numpy()[::-1]
    at_random, latest = TableModel("y", "linear").fit(table).report_.splits
    assert (at_random.scheme, latest.scheme) == ("rows", "latest")
    assert latest.score < at_random.score - 0.02


def test_a_contingency_table_of_shares_keeps_each_cell_together():
    cells = [(sex, deck, fate) for sex in "fm" for deck in "abcd" for fate in ("lived", "died")]
    table = pd.DataFrame(cells, columns=["sex", "deck", "fate"])
    table["share"] = np.where((table.sex == "f") == (table.fate == "lived"), 0.1, 0.025)
    report = TableModel("fate", "averaged", weight="share").fit(table).report_
    assert report.score == pytest.approx(0.8)


def animals(count):
    """Each has a size, and a luck that all of its rows share."""
    random = np.random.default_rng(0)
    size, luck = random.normal(size=(2, count)).repeat(12, axis=1)
    week = np.tile(np.arange(12.0), count)
    gain = 2 * size + week + 2 * luck + random.normal(0, 0.3, len(week))
    return pd.DataFrame(
        {"animal": np.arange(count).repeat(12), "size": size, "week": week, "gain": gain}
    )


@pytest.mark.parametrize("how", [{"model": "linear"}, {"formula": "a*size + b*week + c"}])
def test_standard_errors_are_clustered_by_the_groups(how, tmp_path):
    table = animals(40)
    rosenblatt.save(TableModel(group="animal", **how).fit(table), tmp_path / "model")
    X = np.c_[table["size"], table.week, np.ones(len(table))]
    residuals = table.gain.to_numpy() - X @ np.linalg.lstsq(X, table.gain)[0]
    pulls = (X * residuals[:, None]).reshape(40, 12, 3).sum(axis=1) @ np.linalg.inv(X.T @ X)
    errors = [one.error for one in rosenblatt.load(tmp_path / "model").parameters_.values()]
    np.testing.assert_allclose(errors, np.sqrt((pulls**2).sum(axis=0) * 40 / 39), 1e-5)


def test_a_few_groups_are_too_few_to_cluster_by():
    report = TableModel(model="linear", group="animal").fit(animals(5)).report_
    assert any("take the rows as independent" in note for note in report.notes)


def test_a_fold_may_weigh_rare_values_that_the_whole_table_leaves_out():
    makers = [f"m{i}" for i in [*range(45), *list(range(45, 53)) * 10]]
    labels = np.random.default_rng(0).choice(["yes", "no"], len(makers))
    model = TableModel(model="averaged").fit(pd.DataFrame({"maker": makers, "y": labels}))
    assert [one.column for one in model.report_.ranking] == ["maker"]
