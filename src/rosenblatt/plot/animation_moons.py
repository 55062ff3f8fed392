"""The perceptron's boundary, moving at each mistake."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.patches import Polygon

from rosenblatt.plot.animation_scene import Scene, moments
from rosenblatt.plot.moons import far_ends
from rosenblatt.plot.style import COLOURS, MARKERS, RED, new_figure, tidy

if TYPE_CHECKING:
    from rosenblatt.classics import MoonsRun

MOST_POINTS = 4000


class _Frame(NamedTuple):
    updates: int  # Made so far.
    seen: int  # The points that have been visited.
    ringed: Any
    is_mistake: bool  # Otherwise it is the start, or the end of a pass.
    caption: str


def moons_scene(run: "MoonsRun") -> Scene:
    """A frame for the start, for each mistake, and for the end of the first pass and the last."""
    from sklearn.base import clone

    X, y = run.X, run.y
    history = clone(run.separator).set_params(record_weights=True).fit(X, y).history_
    culprits, weights = history.rows, np.vstack([np.zeros(3), history.weights[:, 0]])
    frames = _frames(run, culprits, history.mistakes)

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

    def pose(place: int) -> None:
        frame = frames[place]
        k = frame.updates
        for dots, rows in zip(seen, moons, strict=True):
            dots.set_data(*X[rows[rows < frame.seen]].T)
        rings.set_data(*X[frame.ringed].T)
        size, width = (15, 2) if frame.is_mistake else (7, 0.7)
        rings.set(markersize=size, markeredgewidth=width)
        before.set_data(*far_ends(weights[k - 1])[0].T)
        before.set_visible(k > 1 and frame.is_mistake)
        ends, uphill = far_ends(weights[k])
        after.set_data(*ends.T)
        for side, way in zip(sides, (-uphill, uphill), strict=True):
            side.set_xy(np.vstack([ends, ends[::-1] + way]))

    moving = [*sides, *seen, before, after, rings]
    captions = [frame.caption for frame in frames]
    return Scene(figure, moving, pose, captions, "Rosenblatt's perceptron on the double moon", 1000)


def _frames(run: "MoonsRun", culprits: Any, mistakes: Any) -> list[_Frame]:
    points, total = len(run.y), len(culprits)
    steps = culprits + 1 + points * np.repeat(np.arange(len(mistakes)), mistakes)
    frames = [_Frame(0, 0, [], False, "Step 0: the weights are zero, so every answer is −1")]
    for k in moments(total)[1:]:
        caption = f"Step {steps[k - 1]:,}: mistake {k} of {total}, on the ringed point"
        frames.append(_Frame(k, steps[k - 1], culprits[k - 1 : k], True, caption))
    if run.errors:
        wrong = np.flatnonzero(run.perceptron.predict(run.X) != run.y)
        ringed = wrong[:: 1 + len(wrong) // MOST_POINTS]
        caption = (
            f"Step {points:,}: after one pass, the line misplaces {run.errors:,} of the points"
        )
        in_first_pass = sum(frame.updates <= run.updates for frame in frames)
        frames.insert(in_first_pass, _Frame(run.updates, points, ringed, False, caption))
    passes = f"{run.passes_needed} passes" if run.errors else "one pass"
    caption = f"Step {points * run.passes_needed:,}: after {passes}, the line separates the moons"
    return [*frames, _Frame(total, points, [], False, caption)]
