"""AND and XOR: what each model answers, and how it came to."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rosenblatt.plot.style import COLOURS, MARKERS, RED, new_figure, tidy

if TYPE_CHECKING:
    from rosenblatt.classics import XorRun

EDGES = (-0.4, 1.4)


def truth_tables(run: "XorRun") -> Figure:
    """Above, each model's answers around the four points. Below, its training."""
    figure = new_figure(11, 6.4)
    planes, curves = figure.subplots(2, 3, height_ratios=(5, 3))
    a, b = np.meshgrid(*[np.linspace(*EDGES, 200)] * 2)
    grid = np.column_stack([a.ravel(), b.ravel()])
    perceptrons = (
        ("The perceptron learns AND", run.and_perceptron, run.y_and),
        ("It cycles on XOR", run.xor_perceptron, run.y_xor),
    )
    for plane, curve, (title, model, y) in zip(planes, curves, perceptrons, strict=False):
        _regions(plane, title, a, b, model.decision_function(grid))
        _points(plane, run.X, y, model.predict(run.X))
        _updates(curve, model.history_.mistakes)
    curves[1].sharey(curves[0])
    curves[0].set_ylim(0, len(run.X) + 0.3)

    title = "Square units learn XOR as (a − b)²" if run.solved else "Square units, short of XOR"
    _regions(planes[2], title, a, b, run.network.predict(grid) - 0.5)
    _points(planes[2], run.X, run.y_xor, run.network.predict(run.X) > 0.5)
    _errors(curves[2], run)
    handles, labels = planes[1].get_legend_handles_labels()
    figure.legend(
        handles, labels, loc="outside upper center", ncols=3, frameon=False, markerscale=0.6,
        title="A point on the line is answered as label 0.", borderpad=1,
    )  # fmt: skip
    return figure


def _regions(ax: Axes, title: str, a: Any, b: Any, scores: Any) -> None:
    """Tint the plane by the answer, which is 1 where the score is above zero."""
    tidy(ax)
    ax.grid(False)
    scores = scores.reshape(a.shape)
    ax.contourf(a, b, scores, [-np.inf, 0, np.inf], colors=COLOURS[:2], alpha=0.15)
    if scores.min() < 0 < scores.max():
        ax.contour(a, b, scores, [0], colors=RED)
    ax.set(aspect="equal", xlabel="a", ylabel="b", xticks=[0, 1], yticks=[0, 1])
    ax.set_title(title, fontweight="bold", fontsize=11)


def _points(ax: Axes, X: Any, y: Any, answers: Any) -> None:
    for label in 0, 1:
        a, b = X[y == label].T
        ax.scatter(
            a, b, 170, COLOURS[label], marker=MARKERS[label], zorder=3, label=f"label {label}"
        )
    a, b = X[answers != y].T
    ax.scatter(a, b, 600, "none", edgecolors="0.1", zorder=3, label="answered wrongly")


def _updates(ax: Axes, mistakes: Any) -> None:
    tidy(ax)
    passes = np.arange(1, len(mistakes) + 1)
    ax.plot(passes, mistakes, color="0.25", marker="o", clip_on=False)
    ax.set(xlabel="pass", ylabel="updates", xticks=passes)
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))


def _errors(ax: Axes, run: "XorRun") -> None:
    tidy(ax)
    path, rows = run.network.trajectory_, len(run.X)
    outputs = np.einsum("pk,pkr->pr", path.output[::rows], (path.hidden[::rows] @ run.X.T) ** 2)
    worst = np.abs(outputs - run.y_xor).max(axis=1)
    ax.semilogy(np.maximum(worst, np.finfo(float).eps), color="0.25")
    ax.set(xlabel="pass", ylabel="largest error")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
