import json
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.contour import ContourSet
from matplotlib.text import Text
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from rosenblatt import (
    KernelPerceptron,
    Perceptron,
    QuadraticRegressor,
    SquareNetwork,
    TableModel,
    classics,
    load,
    plot,
    save,
)
from rosenblatt.datasets import make_arithmetic


def test_a_diverged_run_is_drawn(tmp_path):
    run = classics.multiply(rate=1e6)
    figure = plot.trajectory(run.trajectory)
    plot.save(figure, tmp_path / "run.svg")
    assert run.outcome == "diverged"
    assert [len(ax.lines) for ax in figure.axes] == [2, 2, 2]
    assert "<svg" in (tmp_path / "run.svg").read_text()


def test_constant_columns_are_not_chosen_for_the_axes():
    X, y = np.array([[0, 1, 7, 2], [0, 2, 7, 0], [0, 5, 7, 1]]), [0, 0, 1]
    ax = plot.boundary(Perceptron().fit(X, y), X, y)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x1", "x3")


def test_labels_stay_text(tmp_path):
    X, y = pd.DataFrame({"$a^$": [0, 1, 4, 5], "b": [0, 1, 0, 1]}), ["_x", "_x", "$^$", "$^$"]
    ax = plot.boundary(Perceptron().fit(X, y), X, y)
    plot.save(ax, tmp_path / "boundary.png")
    assert [text.get_text() for text in ax.get_legend().texts] == [r"\$^\$", "_x", "boundary"]


def words(picture):
    return "\n".join(text.get_text() for text in picture.figure.findobj(Text))


def legend(ax):
    return [text.get_text() for text in ax.get_legend().texts]


def drawn(ax, label):
    return next(dots.get_offsets() for dots in ax.collections if dots.get_label() == label)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_pipeline_is_cut_along_two_columns_and_judged_on_whole_rows(frame, rng):
    a, b, c = rng.normal(size=(3, 201))
    X = frame({"kind": ["p", "q", "q"] * 67, "a": a, "b": b, "c": c})
    y = np.where(c > 0, "high", "low")
    encoder = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["kind"]), remainder="passthrough"
    )
    model = make_pipeline(encoder, DecisionTreeClassifier(random_state=0)).fit(X, y)
    ax = plot.boundary(model, X, y, features=["b", 1])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("b", "a")
    assert legend(ax) == ["high", "low"]
    assert "kind = q" in words(ax)
    assert f"{np.median(c):.6g}" in words(ax)


@pytest.mark.parametrize("columns", [1, 2])
def test_a_vertical_boundary_lies_between_the_classes(columns):
    X, y = np.array([[0, 0], [0, 1], [4, 0], [4, 1]])[:, :columns], [0, 0, 1, 1]
    ax = plot.boundary(LogisticRegression(tol=1e-9).fit(X, y), X, y)
    [line] = [c for c in ax.collections if isinstance(c, ContourSet) and not c.filled]
    assert line.get_paths()[0].vertices[:, 0] == pytest.approx(2, abs=0.01)


def test_more_classes_than_colours_are_told_apart():
    X, y = make_blobs(200, centers=12, cluster_std=0.1, random_state=0)
    ax = plot.boundary(KernelPerceptron(random_state=0).fit(X, y), X, y)
    dots = [c for c in ax.collections if c.get_label().isdigit()]
    looks = {(d.get_facecolor().tobytes(), d.get_paths()[0].vertices.tobytes()) for d in dots}
    assert len(looks) == 12


def test_a_large_table_is_thinned_but_keeps_its_rare_rows(rng):
    X = rng.normal(size=(200_000, 2))
    y = (X[:, 0] > 0).astype(int)
    model = DecisionTreeClassifier(max_depth=1).fit(X, y)
    y[[7, 99_999]] = 2
    ax = plot.boundary(model, X, y)
    assert len(drawn(ax, "0")) + len(drawn(ax, "1")) <= 5000
    assert np.array_equal(drawn(ax, "mistakes (2)"), X[[7, 99_999]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": ["z"]}, "no column 'z'"),
        ({"features": [0, 0]}, "two different"),
        ({"y": [0, 1]}, "must be"),
        ({"y": [0, 1, np.nan]}, "missing labels"),
        ({"y": ["a", "b", "a"]}, "none of the model's classes"),
        ({"model": Perceptron()}, "not a fitted classifier"),
    ],
)
def test_a_boundary_names_what_is_wrong(change, message):
    rows = {"X": np.eye(3), "y": [0, 1, 1]}
    with pytest.raises(ValueError, match=message):
        plot.boundary(**{"model": Perceptron().fit(**rows), **rows, **change})


def test_the_coefficients_close_on_the_product():
    network = SquareNetwork(random_state=0, record_weights=True)
    network.fit(*make_arithmetic(low=2, high=5, random_state=0))
    ends = [line.get_ydata()[-1] for line in plot.coefficients(network).lines]
    assert ends == pytest.approx([0, 0, 1], abs=1e-6)
    assert len(plot.trajectory(network).axes) == 5
    with pytest.raises(ValueError, match="record_weights"):
        plot.coefficients(SquareNetwork())


def test_a_classifier_is_drawn_from_its_own_figures(rng):
    X = pd.DataFrame(rng.normal(size=(100, 3)), columns=["a", "b", "c"])
    y = np.where(X.a - 3 * X.c + rng.normal(size=100) > 0, "yes", "no")
    model = Perceptron(random_state=0).fit(X, y)
    assert np.array_equal(plot.learning_curve(model).lines[0].get_ydata(), model.history_.mistakes)
    *cells, key = (text.get_text() for text in plot.confusion(model, X, y).texts)
    counts = list(map(int, cells))
    assert "share of the true class" in key
    assert counts == confusion_matrix(y, model.predict(X)).ravel().tolist()
    ax = plot.weights(model)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["c", "a", "b"]
    assert [bar.get_width() for bar in ax.patches] == pytest.approx(model.coef_[0, [2, 0, 1]])
    assert "toward yes" in words(ax)


def test_weights_of_many_classes_take_their_names_from_a_pipeline():
    texts = ["red apple", "green pear", "blue plum"]
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(texts, ["A", "B", "C"])
    names = [label.get_text() for label in plot.weights(model).get_yticklabels()]
    assert set(names[3:5]) == {"green", "pear"}


def test_a_regressor_is_drawn_along_the_column_that_tells_most(rng):
    X = rng.uniform(-1, 1, (201, 3))
    y = 5 * X[:, 1] ** 2 + X[:, 0] * X[:, 2]
    model = QuadraticRegressor().fit(X, y)
    ax = plot.curve(model, X, y)
    along, heights = ax.lines[0].get_data()
    assert (ax.get_xlabel(), ax.get_xscale()) == ("x1", "linear")
    assert heights == pytest.approx(5 * along**2 + np.median(X[:, 0]) * np.median(X[:, 2]))
    left = plot.residuals(model, X, y + 1).collections[0].get_offsets()[:, 1]
    assert np.allclose(left, 1)
    names = plot.weights(model, names=["a", "b", "c"]).get_yticklabels()
    assert [name.get_text() for name in names] == ["b²", "a × c"]


@pytest.fixture
def table(tmp_path, rng):
    x, other = np.geomspace(1, 1e4, 800), rng.normal(size=800)
    columns = {"$x^$": x, "other": other, "$\\bad$": 3 * x, "size": np.where(x > 99, "$^$", "<s>")}
    pd.DataFrame(columns).to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def test_a_formula_draws_a_few_points_on_log_axes_and_saves_none(table, tmp_path):
    model, settings = TableModel(3, "linear", ignore=["size"]).fit(table), dict(matplotlib.rcParams)
    save(model, tmp_path / "model")
    points = model.points_
    assert len(points.along) == 500
    assert points.measured == pytest.approx(3 * points.along)
    assert "points" not in model.report_.to_dict()
    figure = plot.sheet(model)
    plot.save(figure, tmp_path / "sheet.svg")
    assert [ax.get_xscale() for ax in figure.axes] == ["log"] * 2
    assert dict(matplotlib.rcParams) == settings
    loaded = load(tmp_path / "model")
    assert loaded.points_ is None
    assert [len(ax.patches) for ax in plot.sheet(loaded).axes] == [1]
    with pytest.raises(ValueError, match="keeps no rows"):
        plot.residuals(loaded)


def command(*arguments):
    line = [sys.executable, "-m", "rosenblatt", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, check=False)


def test_fit_and_show_draw_the_sheet(table, tmp_path):
    model, png, pdf = tmp_path / "model", tmp_path / "fit.PNG", tmp_path / "show.pdf"
    fitted = command("fit", table, "--out", model, "--plot", png, "--json")
    assert json.loads(fitted.stdout)["task"] == "classes"
    assert png.read_bytes().startswith(b"\x89PNG")
    assert command("show", model, "--plot", pdf).returncode == 0
    assert pdf.read_bytes().startswith(b"%PDF")


def test_a_picture_replaces_neither_an_input_nor_the_model(table, tmp_path):
    given, both = table.rename(tmp_path / "given.svg"), tmp_path / "both.png"
    before = given.read_bytes()
    for arguments, message in [
        (("fit", given, "--plot", given), "input"),
        (("show", given, "--plot", given), "input"),
        (("fit", given, "--plot", both, "--out", both), "both name"),
        (("fit", given, "--plot", tmp_path / "sheet.txt"), ".svg or"),
    ]:
        result = command(*arguments)
        assert (result.returncode, result.stdout) == (1, "")
        assert message in " ".join(result.stderr.split())
    assert given.read_bytes() == before
    assert not both.exists()
