"""What a report says, and a picture shows, of curves whose true shapes are known."""

import json

import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt import TableModel, plot
from rosenblatt.cli import main


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 4000
    t = pd.DataFrame(rng.integers(0, 21, (n, 5)), columns=["hinge", "hill", "step", "line", "gap"])
    t["plan"] = rng.choice(["basic", "plus", "max"], n)
    t["gap"] = t.gap.mask(rng.random(n) < 0.2)
    y = 2 * np.maximum(t.hinge - 12, 0) - abs(t.hill - 8) - 5 * (t.step >= 5) - t.line / 3
    y += 3 * t.gap.isna() + t.plan.map({"basic": -1, "plus": 0, "max": 1})
    y += 3 * (t.step >= 10) * ((t.plan == "plus") - 1 / 3) - 1.5 * (t.plan == "plus")
    return t.assign(y=y + rng.normal(0, 0.3, n))


@pytest.fixture(scope="module")
def model(table):
    return TableModel(model="additive").fit(table)


def test_each_line_tells_the_true_shape(model):
    shapes = {entry.column: entry.shape for entry in model.report_.ranking}
    assert shapes["hinge"] == "rises from 12"
    assert shapes["hill"] == "peaks near 8"
    assert shapes["step"] == "steps down at 5"
    assert shapes["line"] == "falls"
    assert shapes["gap"] == "high when missing"
    assert shapes["plan"] == "highest for 'max', lowest for 'basic'"
    pair = shapes.get("step × plan") or shapes["plan × step"]
    assert "plan is 'plus'" in pair
    assert ("step is 10 or more" if "higher" in pair else "step is up to 9") in pair


def test_a_few_odd_rows_make_no_peak(rng):
    x = rng.integers(0, 150, 3000)
    table = pd.DataFrame({"x": x, "y": x / 50 + 4 * (x == 40) + rng.normal(0, 0.1, 3000)})
    assert TableModel(model="additive").fit(table).report_.ranking[0].shape == "mostly rises"


def test_rare_values_and_rare_blanks_are_told_if_they_are_clear(rng):
    boats = np.repeat([0, 1, 2], [5940, 40, 10]).tolist() + [0] * 10
    debt = np.where(np.arange(6000) < 30, np.nan, rng.uniform(0, 100, 6000))
    y = 2.4 * np.array(boats) + np.where(np.isnan(debt), -3, debt / 50) + rng.normal(size=6000)
    table = pd.DataFrame({"boats": boats, "debt": debt, "y": y})
    report = TableModel(model="additive").fit(table).report_
    shapes = {entry.column: entry.shape for entry in report.ranking}
    assert shapes == {"boats": "rises", "debt": "rises; low when missing"}


def test_a_line_in_a_skewed_column_has_no_level_start(rng):
    x = rng.lognormal(0, 1.5, 2000)
    table = pd.DataFrame({"x": x, "y": x - 5 + rng.normal(size=len(x))})
    assert TableModel(model="additive").fit(table).report_.ranking[0].shape == "rises"


def test_a_small_dip_before_a_step_leaves_it_a_step(rng):
    x = rng.choice(7, 2000, p=[0.3, 0.35, 0.22, 0.08, 0.02, 0.02, 0.01])
    y = np.where(x < 3, -0.2 * x, 1.8) + rng.normal(0, 0.3, len(x))
    report = TableModel(model="additive").fit(pd.DataFrame({"x": x, "y": y})).report_
    assert report.ranking[0].shape == "steps up at 3"


def shown(table, tmp_path, capsys):
    rosenblatt.save(TableModel(model="additive").fit(table), tmp_path / "m")
    with pytest.raises(SystemExit, match="0"):
        main(["show", str(tmp_path / "m")])
    return " ".join(capsys.readouterr().out.split())


def test_dropped_columns_and_a_model_with_no_terms_are_said(rng, tmp_path, capsys):
    """Every mix of the columns' values has the same noise, so none has an effect by luck."""
    table = pd.DataFrame(
        [(x, size, hue) for x in range(5) for size in range(4) for hue in ("red", "blue")] * 5,
        columns=["x", "size", "hue"],
    ).assign(y=np.repeat(rng.normal(size=5), 40))
    table = table.sample(frac=1, random_state=0)
    assert "every row gets the same answer" in shown(table, tmp_path, capsys)
    printed = shown(table.assign(y=table.y + table.x), tmp_path, capsys)
    assert "too little effect beside these terms: 'size', 'hue'." in printed
    assert "same answer" not in printed


def test_each_stripe_of_a_map_is_named(rng):
    codes, x = rng.integers(0, 30, 6000), rng.integers(0, 5, 6000)
    X = pd.DataFrame({"x": x, "town": [f"t{code}" for code in codes]})
    model = rosenblatt.AdditiveRegressor().fit(X, (x - 2) * (codes - 15) + rng.normal(size=6000))
    [term] = [term for term in model.terms_ if len(term.columns) == 2]
    [ax] = [ax for ax in plot.terms(model).axes if "×" in ax.get_title() + ax.get_title("left")]
    stripes, names = ax.collections[0].get_array(), [one.get_text() for one in ax.get_yticklabels()]
    assert {"t0", "t29"} < set(names)
    assert f"the {len(names)} of 30 values" in ax.get_ylabel()
    assert ax.get_yticks() == pytest.approx(np.arange(len(stripes)) + 0.5)
    for name, stripe in zip(names, stripes, strict=True):
        assert stripe.tolist() == term.scores[:-1, term.bins[1].values.index(name)].tolist()


def test_the_first_five_terms_are_scored_alone(model, table):
    first = model.report_.first_terms
    lost = sum(term.importance**2 for term in model.terms_[5:]) / table.y.var()
    assert first.whole == pytest.approx(model.apply(table).score)
    assert first.whole - first.score == pytest.approx(lost, rel=0.1)


def test_only_a_gap_that_training_lacked_is_warned_of(model, table):
    with pytest.warns(UserWarning, match="'hill' is missing, so .* average") as found:
        model.predict(table.assign(hill=table.hill.mask(table.index == 0)))
    assert len(found) == 1


def test_a_saved_model_shows_and_draws_its_terms(model, tmp_path, capsys):
    rosenblatt.save(model, tmp_path / "m")
    assert rosenblatt.load(tmp_path / "m").report_ == model.report_
    with pytest.raises(SystemExit, match="0"):
        main(["show", str(tmp_path / "m")])
    printed = " ".join(capsys.readouterr().out.split())
    assert "rises from 12" in printed
    assert "the first 5 terms alone give R²" in printed
    assert json.loads(json.dumps(model.to_dict()))["ranking"][0]["shape"] == "rises from 12"
    sheet = plot.sheet(rosenblatt.load(tmp_path / "m"))
    assert "1. hinge" in [ax.get_title() or ax.get_title("left") for ax in sheet.axes]


def test_numbers_are_curves_categories_bars_and_pairs_maps(table):
    model = rosenblatt.AdditiveRegressor().fit(table.drop(columns="y"), table.y)
    figure = plot.terms(model)
    panels = [ax for ax in figure.axes if ax.get_title() or ax.get_title("left")]
    for ax, term in zip(panels, model.terms_, strict=True):
        if len(term.columns) == 2:
            drawn = ax.collections[0].get_array().compressed()
        elif term.name == "plan":
            drawn = [bar.get_width() for bar in ax.patches]
        else:
            drawn = ax.lines[0].get_ydata()
        scores = term.scores[term.shares > 0][: len(drawn)]  # The missing cells' point is apart.
        assert len(drawn) >= 3
        assert sorted(drawn) == pytest.approx(sorted(scores))


def test_another_model_has_no_terms_to_draw(table):
    with pytest.raises(ValueError, match="not an additive model"):
        plot.terms(TableModel(model="linear").fit(table))


def test_a_few_values_of_unlike_sizes_are_drawn_apart():
    staff = np.tile([1, 10, 20, 100, 500, 1000, 5000, 10_000], 50)
    pay = np.log(staff) + np.random.default_rng(0).normal(0, 0.3, len(staff))
    model = TableModel(model="additive").fit(pd.DataFrame({"staff": staff, "pay": pay}))
    [ax] = plot.terms(model).axes
    places = ax.transData.transform([(tick, 0) for tick in ax.get_xticks()])[:, 0]
    assert ax.get_xscale() != "linear"
    assert np.diff(places).min() > ax.bbox.width / 12


def test_the_picture_of_precision_and_recall_names_thresholds():
    random = np.random.default_rng(0)
    x = random.normal(size=2000)
    table = pd.DataFrame({"x": x, "y": 2 * x + random.logistic(size=len(x)) > 2})
    model = TableModel(model="additive").fit(table)
    marks = [one for one in plot.precision_recall(model).texts if one.get_text()[0] == "0"]
    assert len(marks) == 6
    for mark in marks:
        caught = model.predict(table, threshold=float(mark.get_text()))[table.y]
        assert caught.mean() == pytest.approx(mark.xy[0], abs=0.06)
