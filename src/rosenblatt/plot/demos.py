"""The pictures of `rosenblatt demo`: AND and XOR, the double moon, and division."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rosenblatt.model.expression import Formula
from rosenblatt.plot.data import some
from rosenblatt.plot.regions import boundary
from rosenblatt.report.style import COLOURS, DASHES, MARKERS, RED, new_figure, panel, plain, tidy

if TYPE_CHECKING:
    from rosenblatt.classics import MoonsRun, XorRun

EDGES = (-0.4, 1.4)

FAR = 1000.0  # Well outside the picture.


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


def lines(run: "MoonsRun") -> Axes:
    """The last line in red. If more passes followed the first, its line is dashed."""
    ax = boundary(run.separator, run.X, run.y)
    ax.set(aspect="equal", xlabel="x", ylabel="y")
    if run.passes_needed <= 1:
        ax.set_title("Rosenblatt's perceptron after one pass", fontweight="bold")
        return ax

    ax.set_title(f"Rosenblatt's perceptron after {run.passes_needed:,} passes", fontweight="bold")
    ax.autoscale(False)
    ends, _ = far_ends(np.append(run.perceptron.coef_, run.perceptron.intercept_))
    first = ax.plot(*ends.T, color="0.25", linestyle="--", label="after one pass")
    legend: Any = ax.get_legend()
    handles = [*legend.legend_handles, *first]
    if not run.errors_left:  # Otherwise rings already mark the last line's mistakes.
        wrong = some(np.flatnonzero(run.perceptron.predict(run.X) != run.y))
        across, up = run.X[wrong].T
        rings = ax.scatter(across, up, 36, "none", edgecolors="0.1", linewidths=0.4, zorder=3)
        rings.set_label(f"misplaced then ({run.errors:,})")
        handles.append(rings)
    ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    return ax


def far_ends(weights: Any) -> tuple[Any, Any]:
    """Two far points with a score of zero, and a long stride into the side that answers +1."""
    w, bias, size = weights[:2], weights[2], np.hypot(*weights[:2])
    if size == 0:  # One answer everywhere: a line out of sight gives the same.
        w, bias, size = np.array([0.0, 1.0]), FAR / 2 if bias > 0 else -FAR / 2, 1.0
    normal = w / size
    nearest, along = -bias / size * normal, FAR * np.array([-normal[1], normal[0]])
    return np.array([nearest - along, nearest + along]), FAR * normal


def quotients(formulas: Mapping[str, Formula], taught: tuple[float, float], reach: float) -> Figure:
    """Draw each formula of (a, b) along a and along b, from the `taught` range out to `reach`."""
    figure = new_figure(11, 4.4)
    figure.suptitle("Learning a/b, and leaving the training range", fontweight="bold")
    middle, line = float(np.mean(taught)), np.linspace(taught[0] / 2, reach, 300)
    for j, (ax, moved, fixed) in enumerate(zip(figure.subplots(1, 2), "ab", "ba", strict=True)):
        X = np.full((len(line), 2), middle)
        X[:, j] = line
        truth = X[:, 0] / X[:, 1]
        panel(ax, f"Along {moved}, with {fixed} = {middle:g}")
        ax.axvspan(*taught, color=COLOURS[4], alpha=0.18, linewidth=0, label="training range")
        ax.plot(line, truth, color="0.8", linewidth=7, solid_capstyle="butt", label="a/b")
        for i, (name, formula) in enumerate(reversed(list(formulas.items()))):
            colour, dash = COLOURS[i % len(COLOURS)], DASHES[i % len(DASHES)]
            ax.plot(line, formula(X), color=colour, linestyle=dash, linewidth=2, label=plain(name))
        ax.set(xlabel=moved, ylabel="output", xlim=line[[0, -1]])
        ax.set_ylim(-0.3 * truth.max(), 1.4 * truth.max())
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    return figure
