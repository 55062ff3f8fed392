"""Promise 4: a column's name, the rows' order, a unit and an origin do not change the model."""

import numpy as np
import pandas as pd
import pytest

from rosenblatt import TableModel
from rosenblatt.reading import Kind

MODELS = [
    ("numbers", "linear"), ("numbers", "quadratic"), ("costs", "additive"), (2, "auto"),
    (3, "averaged"), (2, "perceptron"), (2, "kernel"),
]  # fmt: skip
MISLEADING = ["tree", "customer", "plant", "id", "store_id", "sigma", "year"]


def measurements(seed, sort, rows=240):
    rng = np.random.default_rng(seed)
    x, z = rng.uniform(1, 9, rows), rng.lognormal(0, 1, rows)
    n, town = rng.integers(1, rng.integers(5, 30), rows), rng.choice(list("pqrs"), rows)
    score = x / 3 + np.log(z) / 2 + 3 * n / n.max() + (town == "q") + rng.normal(0, 0.5, rows)
    y = {"numbers": score, "costs": np.exp(score).round(2)}.get(sort)
    y = np.array(list("abc"))[pd.qcut(score, sort, labels=False)] if y is None else y
    return pd.DataFrame({"x": x, "z": z, "n": n, "town": town, "y": y})


def panel(seed, people=50, visits=4):
    """Most of the target is each person's own, so it cannot be foreseen for a new one."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(people), visits)
    age, own = rng.uniform(20, 70, people).round(1)[who], rng.normal(0, 3, people)[who]
    visit = np.arange(len(who)) % visits
    y = visit + own + rng.normal(0, 0.5, len(who))
    return pd.DataFrame({"who": who + 1, "age": age, "visit": visit, "y": y})


def answers(model, table):
    is_probable = model.report_.classes and hasattr(model, "predict_proba")
    return model.predict_proba(table) if is_probable else model.predict(table)


def assert_same(model, table, other, other_table, tolerance=1e-6):
    assert other.report_.model == model.report_.model
    assert other.report_.score == pytest.approx(model.report_.score, abs=tolerance)
    own, theirs = answers(model, table), answers(other, other_table)
    if own.dtype.kind == "f":
        assert np.abs(own - theirs).mean() <= tolerance * own.std()
    else:
        assert np.mean(own != theirs) <= tolerance


def column(model, name):
    return next(one for one in model.report_.columns if one.name == name)


@pytest.mark.parametrize(("sort", "kind"), MODELS)
def test_order_names_units_and_origins_leave_the_model(seed, sort, kind):
    table, rng = measurements(seed, sort), np.random.default_rng(seed)
    model = TableModel("y", kind).fit(table)
    for rows in table.sort_values("y"), table.sample(frac=1, random_state=seed):
        assert_same(model, table, TableModel("y", kind).fit(rows), table)
    for name in rng.choice(MISLEADING, 3, replace=False):
        renamed = table.rename(columns={"n": name})
        assert_same(model, table, TableModel("y", kind).fit(renamed), renamed)
    # Which terms a polynomial needs depends on its origin.
    origin = 0 if kind == "quadratic" else 273.15
    converted = table.assign(x=table.x * 1.8 + origin, z=table.z / 1000)
    assert_same(model, table, TableModel("y", kind).fit(converted), converted, 0.03)


@pytest.mark.parametrize("name", ["tree", "customer"])
def test_a_count_that_is_named_like_a_subject_keeps_its_law(seed, name):
    table = measurements(seed, "numbers")[["x", "n"]].eval("y = 2.5*x*n")
    report = TableModel().fit(table.rename(columns={"n": name})).report_
    assert (report.formula, report.law.verdict) in [
        (f"2.5*x*{name}", "exact"), (f"2.5*{name}*x", "exact"),
    ]  # fmt: skip


@pytest.mark.parametrize("name", ["patient", "k"])
@pytest.mark.parametrize("spelling", [int, "P{:03}".format])
def test_subjects_are_found_under_any_name_and_in_any_order(seed, name, spelling):
    table = panel(seed).sample(frac=1, random_state=seed)
    table = table.assign(who=table.who.map(spelling)).rename(columns={"who": name})
    report = TableModel(model="additive").fit(table).report_
    assert (report.splits[0].scheme, report.splits[0].column) == ("groups", name)
    assert report.score < 0.3


def test_a_panel_of_named_places_gets_advice_that_works(seed):
    table = panel(seed)
    table["who"] = [chr(0x4E00 + one) for one in table.who]
    assert "give --group 'who'" in TableModel(model="additive").fit(table).report_.notes[0]
    assert TableModel(model="additive", group="who").fit(table).report_.score < 0.3


@pytest.mark.parametrize("way", ["exact", "numbered", "stamped", "slips"])
def test_noise_that_is_exported_five_times_cannot_be_learnt(seed, way):
    rng = np.random.default_rng(seed)
    noise = pd.DataFrame(rng.normal(size=(150, 6))).add_prefix("x")
    table = pd.concat([noise.assign(y=rng.choice(["a", "b"], 150))] * 5, ignore_index=True)
    if way in ("numbered", "stamped"):
        table["export"] = table.index // 150
    if way == "stamped":
        table["seconds"] = rng.random(750)
    if way == "slips":
        table.iloc[:, :6] += 0.01 * rng.random((750, 1)) * np.eye(6)[rng.integers(6, size=750)]
    assert TableModel("y").fit(table).report_.score < 0.65


def test_near_copies_of_noise_make_no_law(seed):
    rng = np.random.default_rng(seed)
    noise = pd.DataFrame(rng.normal(size=(60, 9)).round(3), columns=[*"abcdefghy"])
    table = pd.concat([noise.assign(export=i, seconds=rng.random(60)) for i in range(5)])
    report = TableModel("y", "product").fit(table).report_
    assert report.score < 0.1
    assert report.chosen.size < 5


def test_rows_that_a_test_table_shares_with_training_are_left_out(seed):
    table = measurements(seed, "numbers")
    model = TableModel(model="additive", test=table[100:]).fit(table[:160])
    assert model.report_.held_out == 80
    assert model.report_.score == pytest.approx(model.apply(table[160:]).score)
    assert "The score leaves out 60 test rows that training had too." in model.report_.notes
    assert TableModel(model="linear", test=table).fit(table).report_.splits[0].scheme == "rows"


def test_rows_that_a_test_table_shares_by_chance_count(seed):
    flags = pd.DataFrame(np.random.default_rng(seed).integers(2, size=(400, 4)), columns=[*"abcy"])
    assert TableModel(model="averaged", test=flags[300:]).fit(flags[:300]).report_.held_out == 100


def test_a_target_that_thins_out_is_a_count_unless_it_has_no_order(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(600, 3))
    counts = np.minimum(rng.poisson(np.exp(x[:, 0] * 0.8 - 0.5)), 8)
    assert TableModel(model="additive").fit(pd.DataFrame(x).assign(y=counts)).report_.classes == ()
    centres = np.array([0, 3, -3, 2, -2, 4, -4, 1, -1])[counts]
    topics = pd.DataFrame(x[:, 1:] + centres[:, None]).assign(y=counts)
    assert TableModel(model="additive").fit(topics).report_.task == "classes"


def test_prices_are_numbers_though_the_odd_ones_are_of_another_sort(seed):
    rng = np.random.default_rng(seed)
    is_new = rng.random(900) < 0.3
    table = pd.DataFrame({"new": is_new, "price": 1000 * rng.integers(100, 200, 900) - is_new})
    assert TableModel(model="additive").fit(table).report_.task == "numbers"


def test_codes_are_read_as_a_category_where_that_predicts_better(seed):
    rng = np.random.default_rng(seed)
    region, x = rng.permutation(48) % 6, rng.normal(size=48)
    y = x + np.array([0, 5, -4, 3, -6, 1])[region] + rng.normal(0, 0.3, 48)
    table = pd.DataFrame({"region": region + 1, "x": x, "y": y})
    model = TableModel().fit(table)
    assert column(model, "region").kind is Kind.CATEGORY
    assert model.apply(table).score > model.report_.score > 0.98
    assert column(TableModel(kinds={"region": "number"}).fit(table), "region").kind is Kind.NUMBER


def test_an_inputs_error_bar_is_no_input_unless_it_tells_of_the_target(seed):
    rng = np.random.default_rng(seed)
    x, bar = rng.uniform(1, 9, 80), rng.uniform(0.05, 0.2, 80)
    table = pd.DataFrame({"x": x, "x_err": bar, "y": 3 * x + rng.normal(size=80)})
    assert column(TableModel(model="linear").fit(table), "x_err").left_out
    for part in 100 * bar, 5000 * (bar - bar.mean()) ** 2, 30 * (x - 5) * bar:
        model = TableModel(model="linear").fit(table.assign(y=table.y + part))
        assert not column(model, "x_err").left_out
    words = pd.DataFrame({"dose": bar, "temp": x, "DO": 20 * bar + x})
    assert TableModel(model="linear").fit(words).report_.score > 0.99


@pytest.mark.parametrize("cell", ["{},0", "-"])
def test_codes_predict_as_they_were_trained_however_they_are_typed(seed, cell, tmp_path):
    rng = np.random.default_rng(seed)
    region = rng.integers(6, size=300)
    cells = [cell.format(one) if cell != "-" or one == 0 else str(one) for one in region]
    table = pd.DataFrame({"region": cells, "x": rng.integers(99, size=300), "y": region % 2})
    table.to_csv(path := tmp_path / "t.csv", sep=";", index=False)
    assert TableModel().fit(path).apply(path).score == 1


def test_the_order_of_texts_leaves_the_model(seed):
    rng = np.random.default_rng(seed)
    texts = [" ".join(rng.choice([f"w{i}x" for i in range(40)], 6)) for _ in range(200)]
    table = pd.DataFrame({"text": texts, "y": rng.choice(["a", "b"], 200)})
    assert_same(TableModel().fit(table), table, TableModel().fit(table[::-1]), table)
