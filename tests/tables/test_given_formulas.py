"""A user's formulas, groups, error bars and intervals, against SciPy and textbook statistics."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import curve_fit

import rosenblatt
from rosenblatt import TableModel

SATURATION = "Vmax*conc/(Km + conc)"


def saturation(conc, Vmax, Km):
    return Vmax * conc / (Km + conc)


def enzyme(Vmax=200, seed=0):
    conc = np.repeat([0.02, 0.06, 0.11, 0.22, 0.56, 1.1], 3)
    noise = np.random.default_rng(seed).normal(0, 5, len(conc))
    return pd.DataFrame({"conc": conc, "rate": saturation(conc, Vmax, 0.06) + noise})


def two_states():
    return pd.concat([enzyme().assign(state="on"), enzyme(150, 1).assign(state="off")])


def fit(table, formula=SATURATION, **options):
    """Beside a line, which is quicker than the search."""
    return TableModel(model="linear", formula=formula, **options).fit(table)


@pytest.mark.parametrize("with_bars", [False, True])
def test_values_and_errors_are_scipys(with_bars):
    table = enzyme()
    bars = np.linspace(4, 8, len(table)) if with_bars else None
    model = fit(table.assign(bar=bars), sigma="BAR") if with_bars else fit(table)
    values, covariance = curve_fit(
        saturation, table.conc, table.rate, [200, 0.1], bars, absolute_sigma=with_bars
    )
    assert list(model.parameters_) == ["Vmax", "Km"]
    assert [one.value for one in model.parameters_.values()] == pytest.approx(values, rel=1e-5)
    assert model.covariance_ == pytest.approx(covariance, rel=1e-3)
    if with_bars:
        chi_squared = np.sum(((table.rate - saturation(table.conc, *values)) / bars) ** 2)
        assert model.report_.law.chi_squared == pytest.approx(chi_squared)


def test_the_best_given_formula_is_the_model_and_the_search_stands_beside_it():
    formulas = ["a + b*conc", "a + b*sqrt(conc)"]
    model = TableModel(formula=formulas).fit(enzyme())
    first, second, search = model.report_.hypotheses
    assert (first.number, second.number, search.number) == (2, 1, None)
    assert search.aicc < -10 < first.aicc == 0 < second.aicc
    assert search.error < first.error < second.error
    assert model.report_.law.shape == formulas[1]
    assert model.report_.law.verdict == "approximate"
    assert fit(enzyme(), formulas, pick=1).report_.law.shape == formulas[0]


def test_only_the_formulas_columns_matter():
    table = enzyme().assign(other=[np.nan, 1.5, 2.5] * 6, kind=list("ab") * 9)
    table.loc[0, "conc"] = np.nan
    model = fit(table, target="rate")
    assert model.report_.law.training_rows == 17
    assert any("1 more row, with a gap in 'conc'" in note for note in model.report_.notes)
    expected = fit(enzyme()[1:]).predict(enzyme())
    assert model.predict(enzyme()[["conc"]]) == pytest.approx(expected)


def test_a_column_that_never_varies_is_still_an_input():
    model = fit(enzyme().assign(enzyme=2.0), "kcat*enzyme*conc/(Km + conc)")
    assert model.parameters_["kcat"].value == pytest.approx(100, rel=0.05)


def test_the_target_is_the_column_that_is_left():
    assert fit(enzyme()[["rate", "conc"]]).report_.target == "rate"
    assert fit(enzyme().assign(rate_err=1.5)).report_.target == "rate"
    table = enzyme().assign(other=np.arange(18) / 7)[["rate", "other", "conc"]]
    assert fit(table, f"rate = {SATURATION}").report_.target == "rate"
    with pytest.raises(ValueError, match="--target, such as 'rate', 'other'"):
        fit(table)


def test_groups_are_tested_by_the_extra_sum_of_squares():
    table = two_states()
    model = fit(table, by="state")
    on = (table.state == "on").to_numpy()

    def squares(curve, start):
        values, _ = curve_fit(curve, table.conc, table.rate, start)
        return np.sum((curve(table.conc, *values) - table.rate) ** 2)

    def full(x, V1, V0, K1, K0):
        return saturation(x, np.where(on, V1, V0), np.where(on, K1, K0))

    free = squares(full, [200, 150, 0.1, 0.1])
    one_Km = squares(lambda x, V1, V0, K: full(x, V1, V0, K, K), [200, 150, 0.1])
    f = (one_Km - free) / (free / 32)
    Vmax, Km, whole = model.report_.law.differences
    assert whole.f == pytest.approx((squares(saturation, [200, 0.1]) - free) / 2 / (free / 32))
    assert (Km.f, Km.p) == pytest.approx((f, stats.f.sf(f, 1, 32)), rel=1e-3)
    assert Vmax.p < 1e-6
    assert model.formula_(table) == pytest.approx(model.predict(table))

    shared = fit(table, by="state", share="Km")
    assert set(shared.parameters_) == {"Vmax[on]", "Vmax[off]", "Km"}
    assert np.sum((shared.predict(table) - table.rate) ** 2) == pytest.approx(one_Km)


def test_numbered_groups_without_a_formula_get_a_searched_shape():
    table = two_states().replace({"on": 1, "off": 2}).astype(float)
    model = TableModel(by="state").fit(table)
    truth = saturation(table.conc, np.where(table.state == 1, 200, 150), 0.06)
    assert np.abs(model.predict(table) - truth).max() < 8
    assert min(one.p for one in model.report_.law.differences) < 1e-4


def test_a_lines_intervals_are_the_textbooks():
    table, new = enzyme(), pd.DataFrame({"conc": [0.1, 0.9]})
    line, n = stats.linregress(table.conc, table.rate), len(table)
    s = np.sqrt(np.sum((table.rate - line.intercept - line.slope * table.conc) ** 2) / (n - 2))
    leverage = 1 / n + (new.conc - table.conc.mean()) ** 2 / (n * table.conc.var(ddof=0))
    model = TableModel(model="linear").fit(table)
    for kind, noise in ("confidence", 0), ("prediction", 1):
        low, high = model.predict_interval(new, 0.9, kind)
        reach = stats.t.ppf(0.95, n - 2) * s * np.sqrt(leverage + noise)
        assert (high - low) / 2 == pytest.approx(reach.to_numpy())


def test_a_line_is_weighted_by_its_error_bars():
    table = enzyme().assign(bar=np.linspace(10, 90, 18))
    model = TableModel(model="linear", sigma="bar").fit(table)
    values, covariance = np.polyfit(table.conc, table.rate, 1, w=1 / table.bar, cov="unscaled")
    assert [one.value for one in model.parameters_.values()] == pytest.approx(values, rel=1e-5)
    assert model.covariance_ == pytest.approx(covariance)


def test_intervals_survive_saving_and_follow_a_new_rows_error_bar(tmp_path):
    model = fit(two_states().assign(sem=5.0), by="state", sigma="sem")
    rosenblatt.save(model, tmp_path / "m")
    loaded = rosenblatt.load(tmp_path / "m")
    assert loaded.report_ == model.report_
    assert loaded.parameters_ == model.parameters_
    json.dumps(loaded.to_dict(), allow_nan=False)
    new = pd.DataFrame({"sem": [50, np.nan], "conc": 0.3, "state": "on"})
    usual = np.diff(model.predict_interval(new.drop(columns="sem")), axis=0)[0]
    own = np.diff(loaded.predict_interval(new), axis=0)[0]
    assert own[0] == pytest.approx(2 * 1.96 * 50, rel=0.01)
    assert own[1] == pytest.approx(usual[1]) == pytest.approx(2 * 1.96 * 5, rel=0.1)


def test_parameters_that_cannot_be_told_apart_are_named():
    law = fit(enzyme(), "a*b*conc/(Km + conc)").report_.law
    assert law.inseparable == (("a", "b"),)
    assert [one.error is None for one in law.parameters] == [True, True, False]


def test_folds_that_are_too_small_are_pointed_out():
    assert "fold has rows" in str(fit(enzyme()[::6], "a + b*conc + c*conc^2").report_.notes)


def test_a_runner_up_is_picked_by_its_number():
    rival = TableModel(functions=()).fit(enzyme()).report_.law.runners_up[-1]
    picked = TableModel(pick=rival.number, functions=()).fit(enzyme())
    assert picked.report_.law.training_error == pytest.approx(rival.error, rel=1e-3)


@pytest.mark.parametrize(
    ("name", "is_error"),
    [
        *((name, True) for name in ("sem", "SD", "sigma", "height_err", "se.height", "dHeight")),
        *((name, False) for name in ("age_err", "dose", "sediment")),
    ],
)
def test_the_targets_error_is_no_feature(name, is_error):
    age = np.linspace(1, 20, 30)
    height = 50 + 6 * age + np.random.default_rng(0).normal(0, 3, 30)
    table = pd.DataFrame({"age": age, name: 0.03 * height, "height": height})
    model = TableModel(model="linear").fit(table)
    assert (name not in model.formula_.names) == is_error
    assert any("--sigma" in note for note in model.report_.notes) == is_error
    assert name in TableModel(model="linear", kinds={name: "number"}).fit(table).formula_.names


def test_a_last_column_that_is_named_like_an_error_is_pointed_out():
    table = enzyme().assign(sem=np.linspace(1, 2, 18))
    assert "--sigma 'sem'" in TableModel(model="linear").fit(table).report_.notes[0]
    assert not TableModel("sem", "linear").fit(table).report_.notes


def test_sigma_stays_an_input_of_a_law():
    sigma, x = np.random.default_rng(0).uniform(1, 3, (2, 40))
    for y in np.exp(-((x / sigma) ** 2) / 2) / sigma, 100 * sigma * x:
        table = pd.DataFrame({"sigma": sigma, "x": x, "y": y})
        assert "sigma" in TableModel(model="linear").fit(table).formula_.names


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formula": "a*cnoc + b", "target": "rate"}, "lacks the column 'conc'"),
        ({"formula": "a*conc + rate", "target": "rate"}, "which is the target"),
        ({"formula": "a*conc + state"}, "give --by"),
        ({"formula": SATURATION, "share": "Km"}, "needs --by"),
        ({"formula": SATURATION, "by": "state", "share": "km"}, "names no parameter"),
        ({"formula": SATURATION, "pick": 2}, "1 to 1"),
        ({"formula": SATURATION, "model": "kernel"}, "the kernel model is none"),
        ({"formula": SATURATION, "sigma": "bar"}, "must be above 0"),
        ({"target": "rate", "by": "rate"}, "is the target"),
        ({"target": "rate", "model": "linear", "pick": 1}, "is for the product model"),
    ],
)
def test_bad_wishes_are_refused(options, message):
    table = two_states()
    with pytest.raises(ValueError, match=message):
        TableModel(**options).fit(table.assign(bar=0.0) if "sigma" in options else table)


def test_a_shape_that_the_search_writes_in_two_ways_is_ranked_once():
    path = Path(__file__).parents[2] / "examples" / "enzyme.csv"
    ranked = TableModel(target="rate", sigma="rate_sd", by="inhibitor").fit(path).report_.hypotheses
    assert np.diff([one.aicc for one in ranked]).min() > 1e-3
    assert sorted(one.number for one in ranked) == list(range(1, len(ranked) + 1))


def test_plain_errors_on_a_target_that_spans_decades_are_noted():
    mass = np.geomspace(0.01, 1e4, 20)
    scatter = np.random.default_rng(0).lognormal(0, 0.3, 20)
    table = pd.DataFrame({"mass": mass, "brain": 9 * mass**0.75 * scatter})

    def is_noted(model):
        return any("--loss relative" in note for note in model.report_.notes)

    assert is_noted(fit(table, "a*mass^b"))
    assert not is_noted(fit(table, "a*mass^b", loss="relative"))
    assert not is_noted(fit(enzyme()))
    with pytest.raises(ValueError, match="must be a column alone"):
        fit(table, "log(brain) = a + b*log(mass)")


def test_a_held_out_error_that_one_row_makes_is_explained():
    def is_noted(times):
        noise = np.random.default_rng(0).normal(0, 0.05, len(times))
        table = pd.DataFrame({"t": times, "y": np.sqrt(times) + noise})
        notes = fit(table, "a + b*t + c*t^2").report_.notes
        return any("One row makes most" in note for note in notes)

    assert is_noted([*range(1, 12), 200])
    assert not is_noted(range(1, 13))


def test_a_search_in_groups_fits_the_tail_when_errors_grow_with_the_value():
    t = np.tile(np.arange(1.0, 13), 2)
    truth = np.repeat([300, 150], 12) * np.exp(-np.repeat([0.6, 0.5], 12) * t)
    y = truth * np.random.default_rng(0).lognormal(0, 0.1, 24)
    table = pd.DataFrame({"t": t, "who": np.repeat(["a", "b"], 12), "y": y})
    model = TableModel(target="y", by="who").fit(table)
    assert model.estimator_.loss_ == "relative"
    assert model.predict(table) == pytest.approx(truth, rel=0.15)
