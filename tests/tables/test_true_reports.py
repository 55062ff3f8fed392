"""Ordinary tables on which a report, a picture or an answer could mislead."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from rosenblatt import ProductRegressor, TableModel, plot
from rosenblatt.model.ranges import RangeWarning


def printed(model, capsys):
    print(model.report_)
    return " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("postcodes", [24, 120])
def test_a_new_postcode_in_a_known_town_gets_the_price_of_its_town(rng, postcodes):
    code = rng.integers(postcodes, size=1500)
    town = code % 6
    by_town, by_code = 30.0 * np.arange(6), rng.normal(0, 10, postcodes)
    table = pd.DataFrame({"town": [f"t{i}" for i in town], "code": [f"c{i}" for i in code]})
    table["y"] = by_town[town] + by_code[code] + rng.normal(size=1500)
    model, means = TableModel(model="linear").fit(table), table.groupby("town").y.mean()
    with pytest.warns(UserWarning, match="unseen"):
        answers = model.predict(pd.DataFrame({"town": means.index, "code": "new"}))
    assert np.abs(answers - means).max() < 0.25 * np.abs(means - table.y.mean()).max()
    pure = table.y - table.groupby("town").y.transform("mean")
    effects = {entry.column: entry.effect for entry in model.report_.ranking}
    assert effects["town"] > effects["code"] > 0.9 * pure.std()


def test_one_stray_row_does_not_set_the_weights_of_towns_against_their_postcodes(rng):
    code = rng.integers(120, size=1500)
    table = pd.DataFrame({"town": [f"t{i % 2}" for i in code], "code": [f"c{i}" for i in code]})
    table["y"] = rng.normal(0, 10, 120)[code] + rng.normal(0, 10, 1500)
    table.loc[0] = "t0", "c1", 60.0
    weights = TableModel(model="linear").fit(table).to_dict()["weights"]
    assert max(abs(one["weight"]) for one in weights if one["column"] == "town") < 5


def samples(rng, spread):
    """Forty samples, each measured three times: too many for the product model to take."""
    table = pd.DataFrame({"sample": np.repeat([f"s{i}" for i in range(40)], 3)})
    table["x"] = rng.uniform(1, 9, 120)
    noise = np.repeat(rng.normal(0, spread, 40), 3) + rng.normal(0, 0.3, 120)
    return table.assign(y=10 * table.x**0.5 + noise)


def test_errors_that_differ_by_a_category_are_not_noise(rng):
    law = TableModel(model="product", functions=()).fit(samples(rng, 1.0)).report_.law
    assert law.verdict == "approximate"
    assert "category" in law.sentence
    assert TableModel(model="product").fit(samples(rng, 0.0)).report_.law.verdict == "fits"


def wages(rng, rows=400):
    table = pd.DataFrame({"years": rng.uniform(0, 40, rows)})
    table["grade"], table["site"] = rng.choice(list("abc"), rows), rng.choice(list("pq"), rows)
    extra = table.grade.map({"a": 0, "b": 2e4, "c": 5e4}) + 1e4 * (table.site == "p")
    return table.assign(y=(1e5 + 900 * table.years + extra + rng.normal(0, 2e4, rows)).round())


def test_a_true_sum_with_categories_fits_and_its_numbers_are_counted_once(rng):
    reports = [TableModel(model="linear").fit(wages(rng)).report_ for _ in range(6)]
    assert sum(report.law.verdict == "fits" for report in reports) >= 5
    assert reports[0].comparison[0].size == 1 + 1 + 2 + 1
    assert "classes" not in reports[0].task_reason


def test_large_numbers_on_an_axis_do_not_run_together(rng):
    figure = plot.sheet(TableModel(model="linear").fit(wages(rng)))
    FigureCanvasAgg(figure).draw()
    for ax in figure.axes:
        boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
        assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


def test_a_few_zeros_among_thousands_of_rows_do_not_leave_a_constant(rng):
    X = rng.lognormal(0, 1, (6000, 3))
    y = np.prod(X ** [-0.8, -0.3, -0.1], axis=1) * rng.lognormal(0, 0.1, 6000)
    X[[4321, 4500, 4700], [0, 1, 2]] = 0
    model = ProductRegressor(random_state=0).fit(X, y)
    assert model.score(X[:4000], y[:4000]) > 0.5


def test_with_no_law_the_choice_follows_the_scores_shown(rng):
    """The quadratic leans on two columns that cancel, which a filled gap undoes."""
    a, x = rng.uniform(0, 100, 300), rng.uniform(1, 9, 300)
    b = a + rng.normal(size=300)
    table = pd.DataFrame({"a": a, "b": b, "x": x, "y": x * x + (a - b) * x / 5 + np.sin(9 * x)})
    table.loc[::8, "b"] = np.nan
    report = TableModel(functions=()).fit(table).report_
    assert report.error < 1.25 * min(entrant.error for entrant in report.comparison)


def test_the_curve_is_not_drawn_along_a_column_that_another_offsets(rng):
    a, x = rng.uniform(0, 100, 200), rng.uniform(0, 9, 200)
    table = pd.DataFrame({"a": a, "b": a + rng.normal(size=200), "x": x})
    table["y"] = table.a - table.b + x + rng.normal(size=200) / 5
    assert plot.curve(TableModel(model="linear").fit(table)).get_xlabel() == "x"


def test_a_constant_is_drawn_through_the_rows_of_the_only_column(rng):
    table = pd.DataFrame({"x": np.arange(30.0), "y": rng.normal(10, 1, 30)})
    model = TableModel(model="product").fit(table)
    assert not model.formula_.used
    assert plot.sheet(model).axes[0].get_xlabel() == "x"


def test_a_short_table_gives_each_column_its_effect_whatever_the_shuffle(rng):
    for _ in range(4):
        table = pd.DataFrame(rng.uniform(1, 9, (14, 2)), columns=["a", "b"])
        model = TableModel(model="quadratic").fit(table.assign(y=table.a**2 + 3 * table.b))
        effects = {entry.column: entry.effect for entry in model.report_.ranking}
        expected = {"a": np.std(table.a**2), "b": 3 * np.std(table.b)}
        assert effects == pytest.approx(expected, rel=0.08)


def test_a_year_has_no_thousands_mark(rng):
    year = np.arange(1900, 1960)
    table = pd.DataFrame({"year": year, "y": year / 7 + rng.normal(size=60)})
    with pytest.warns(RangeWarning, match="1900 to 1959"):
        TableModel(model="linear").fit(table).predict(pd.DataFrame({"year": [59]}))


def test_a_category_with_no_effect_beyond_chance_says_so(rng, capsys):
    half = wages(rng, 200)
    table = pd.concat([half.assign(coin="heads"), half.assign(coin="tails")])
    model = TableModel("y", model="linear").fit(table)
    assert "coin 0 too uncertain" in printed(model, capsys)


def test_a_category_that_stands_out_from_chance_keeps_the_size_of_its_weights(rng):
    kept = []
    for _ in range(12):
        table = pd.DataFrame({"site": rng.choice(["p", "q"], 400), "x": rng.normal(size=400)})
        table["y"] = table.x + 0.6 * (table.site == "p") + rng.normal(size=400)
        site = TableModel(model="linear").fit(table).report_.ranking[1]
        size = sum(part.share * part.weights[0][1] ** 2 for part in site.parts) ** 0.5
        kept.append(site.effect / size)
    assert min(kept) > 0.85


def noisy_plane(rng):
    u, v, noise = rng.normal(size=(3, 60))
    return pd.DataFrame({"u": u, "v": v, "a": u + v + noise / 3})


def test_no_parameter_has_the_name_of_the_target(rng):
    model = TableModel(model="linear").fit(noisy_plane(rng))
    assert len(model.parameters_) == 3 and "a" not in model.parameters_


def test_formulas_that_tie_exactly_are_not_decided(rng):
    model = TableModel(model="linear", formula=["k*u + m*v", "m*v + k*u"]).fit(noisy_plane(rng))
    assert "do not decide between formulas" in str(model.report_)


def test_the_last_second_of_the_calendar_has_a_reason(rng):
    table = noisy_plane(rng).assign(ends=pd.date_range("2020-01-01", periods=60))
    model = TableModel("a", "linear").fit(table)
    [reason] = model.explain({"u": 0, "v": 0, "ends": "9999-12-31 23:59:59"}, most=1)
    assert reason.text.startswith("ends is Friday 9999-12-31 23:59 ")
