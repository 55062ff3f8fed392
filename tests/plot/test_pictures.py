import pandas as pd

from rosenblatt import Perceptron, classics, plot


def test_a_diverged_run_is_drawn(tmp_path):
    run = classics.multiply(rate=1e6)
    figure = plot.trajectory(run.trajectory)
    plot.save(figure, tmp_path / "run.svg")
    assert run.outcome == "diverged"
    assert [len(ax.lines) for ax in figure.axes] == [2, 2, 2]
    assert "<svg" in (tmp_path / "run.svg").read_text()


def test_labels_stay_text(tmp_path):
    X, y = pd.DataFrame({"$a^$": [0, 1, 4, 5], "b": [0, 1, 0, 1]}), ["_x", "_x", "$^$", "$^$"]
    ax = plot.boundary(Perceptron().fit(X, y), X, y)
    plot.save(ax, tmp_path / "boundary.png")
    assert [text.get_text() for text in ax.get_legend().texts] == [r"\$^\$", "_x", "boundary"]
