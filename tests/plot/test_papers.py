import numpy as np
import pandas as pd
import pytest

from rosenblatt import FormulaRegressor, TableModel, plot

t = np.tile(np.arange(1.0, 11), 2)
y = np.repeat([80, 40], 10) * np.exp(-0.2 * t) + np.random.default_rng(0).normal(0, 1, 20)


def test_each_group_has_its_points_bars_curve_and_residuals(tmp_path):
    table = pd.DataFrame({"t": t, "y": y, "bar": 2.0, "who": np.repeat(["_a", "$\\b{$"], 10)})
    formulas = ["A*exp(-k*t)", "A/(k + t)"]
    model = TableModel(model="linear", formula=formulas, by="who", sigma="bar").fit(table)
    figure = plot.sheet(model, runners_up=1)
    plot.save(figure, tmp_path / "paper.svg")
    above, below = figure.axes
    assert above.get_title().startswith(r"$y = A \cdot \exp")
    assert [len(bars.lines[2][0].get_segments()) for bars in above.containers] == [10, 10]
    legend = "".join(text.get_text() for text in figure.legends[0].get_texts())
    assert all(part in legend for part in ("_a", r"\$\b{\$", "A/(k + t)", "95% confidence"))
    drawn = np.concatenate([line.get_ydata() for line in below.lines[:2]])
    assert np.sort(drawn) == pytest.approx(np.sort((y - model.predict(table)) / 2))


@pytest.mark.parametrize("name", ["t", "time_s", "dose (µg)", "a$\\bad{"])
def test_an_estimators_band_is_its_interval_whatever_the_names(name, tmp_path):
    X = pd.DataFrame({name: t[:10]})
    quoted = name.replace("\\", "\\\\")
    model = FormulaRegressor(f"A*exp(-k*`{quoted}`)").fit(X, y[:10])
    figure = plot.paper(model, X, y[:10], kind="prediction")
    plot.save(figure, tmp_path / "paper.png")
    band = figure.axes[0].collections[0].get_paths()[0].vertices[:, 1]
    low, high = model.predict_interval(X)
    assert (band.min(), band.max()) == pytest.approx((low.min(), high.max()))


def test_two_inputs_are_refused():
    X = np.column_stack([t, t**2])
    with pytest.raises(ValueError, match="one column of numbers"):
        plot.paper(FormulaRegressor("a*x0 + b*x1").fit(X, y), X, y)


def test_a_row_ten_times_too_low_stands_out_like_one_ten_times_too_high():
    X = np.geomspace(1, 1e4, 9)[:, None]
    ratios = np.array([1, 1, 1, 10, 1, 0.1, 1, 1, 1])
    measured = 3 * X[:, 0] * ratios
    model = FormulaRegressor("a*x0", loss="relative").fit(X, measured)
    below = plot.paper(model, X, measured).axes[1]
    assert below.get_yscale() == "log"
    assert below.lines[0].get_ydata() == pytest.approx(ratios / np.mean(ratios), rel=1e-3)
