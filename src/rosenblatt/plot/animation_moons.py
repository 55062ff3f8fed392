"""The perceptron's boundary, moving at each mistake."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.patches import Polygon

from rosenblatt.plot.animation_scene import Scene, moments
from rosenblatt.plot.style import COLOURS, MARKERS, RED, new_figure, tidy

if TYPE_CHECKING:
    from rosenblatt.classics import MoonsRun

MOST_POINTS = 4000
FAR = 1000.0  # Well outside the picture.


def moons_scene(run: "MoonsRun") -> Scene:
    """A frame for the start, one for each mistake, and one for the end of the pass."""
    from sklearn.base import clone

    X, y = run.X, run.y
    history = clone(run.perceptron).set_params(record_weights=True).fit(X, y).history_
    culprits, weights = history.rows, np.vstack([np.zeros(3), history.weights[:, 0]])
    mistakes = moments(run.updates)
    verdict = f"misplaces {run.errors:,} of them" if run.errors else "separates the moons"
    captions = [
        "Step 0: the weights are zero, so every answer is −1",
        *(
            f"Step {culprits[k - 1] + 1:,}: mistake {k} of {run.updates}, on the ringed point"
            for k in mistakes[1:]
        ),
        f"Step {len(y):,}: after all the points, the line {verdict}",
    ]

    figure = new_figure(8, 6.2)
    ax = figure.subplots()
    tidy(ax)
    low, high = X.min(axis=0) - 1, X.max(axis=0) + 1
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xlabel="x", ylabel="y", aspect="equal")
    sides = [Polygon([[0, 0]], facecolor=to_rgba(colour, 0.1)) for colour in COLOURS[:2]]
    for side in sides:
        ax.add_artist(side)

    def marks(label: str, linestyle: str = "none", **style: Any) -> Any:
        return ax.plot([], [], label=label, linestyle=linestyle, **style)[0]

    shown = np.union1d(np.arange(0, len(y), 1 + (len(y) - 1) // MOST_POINTS), culprits)
    moons = [shown[y[shown] == label] for label in (-1, 1)]
    seen: list[Any] = []
    for rows, name, colour, marker in zip(moons, ("−1", "+1"), COLOURS, MARKERS, strict=False):
        dots: Any = {"marker": marker, "markersize": 4, "markeredgewidth": 0}
        marks("" if seen else "still to come", color="0.78", **dots).set_data(*X[rows].T)
        seen.append(marks(name, color=colour, **dots))
    before = marks("boundary before", color="0.35", linestyle="--")
    after = marks("boundary", color=RED, linestyle="-", linewidth=2)
    rings = marks("mistake", color="0.1", marker="o", fillstyle="none", markersize=10)
    figure.legend(loc="outside lower center", ncols=6, frameon=False, fontsize=9)
    wrong = np.flatnonzero(run.perceptron.predict(X) != y)

    def pose(frame: int) -> None:
        ended = frame == len(mistakes)
        k = run.updates if ended else mistakes[frame]
        step = len(y) if ended else culprits[k - 1] + 1 if k else 0
        for dots, rows in zip(seen, moons, strict=True):
            dots.set_data(*X[rows[rows < step]].T)
        ringed = wrong[:: 1 + len(wrong) // MOST_POINTS] if ended else culprits[:k][-1:]
        rings.set_data(*X[ringed].T)
        rings.set(markersize=7 if ended else 15, markeredgewidth=0.7 if ended else 2)
        before.set_data(*_line(weights[k - 1])[0].T)
        before.set_visible(k > 1 and not ended)
        ends, uphill = _line(weights[k])
        after.set_data(*ends.T)
        for side, way in zip(sides, (-uphill, uphill), strict=True):
            side.set_xy(np.vstack([ends, ends[::-1] + way]))

    moving = [*sides, *seen, before, after, rings]
    return Scene(figure, moving, pose, captions, "Rosenblatt's perceptron on the double moon", 1000)


def _line(weights: Any) -> tuple[Any, Any]:
    """Two far points with a score of zero, and a long stride into the side that answers +1."""
    w, bias, size = weights[:2], weights[2], np.hypot(*weights[:2])
    if size == 0:  # One answer everywhere: a line out of sight gives the same.
        w, bias, size = np.array([0.0, 1.0]), FAR / 2 if bias > 0 else -FAR / 2, 1.0
    normal = w / size
    nearest, along = -bias / size * normal, FAR * np.array([-normal[1], normal[0]])
    return np.array([nearest - along, nearest + along]), FAR * normal
