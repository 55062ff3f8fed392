"""The perceptron at work: its boundary among the points, its weight vector, and its arithmetic."""

from collections.abc import Callable, Iterable
from itertools import chain, repeat
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Polygon
from matplotlib.ticker import MaxNLocator

from rosenblatt.plot.animation.frames import (
    FEW_ROWS,
    MOST_LINES,
    PASSES_LISTED,
    Frame,
    PerceptronRun,
    perceptron_run,
    storyboard,
)
from rosenblatt.plot.animation.scene import Scene
from rosenblatt.plot.data import some
from rosenblatt.plot.demos import far_ends
from rosenblatt.report.style import COLOURS, MARKERS, RED, brief, tidy

MOST_POINTS = 4000
MARGIN = 0.6  # Around a few points, as a share of their range, so that the boundary stays in sight.
LIKE_RANGES = 3  # Columns whose ranges are within this ratio share a scale, for true angles.
GREY, GREEN = "0.4", COLOURS[2]
NO_BOUNDARY = "While w is zero, there is no boundary."

Part = tuple[list[Artist], Callable[[Frame], None]]


def perceptron_scene(model: Any, X: Any, y: Any, title: str) -> Scene:
    run = perceptron_run(model, X, y)
    frames = storyboard(run)
    figure = Figure((13, 6.8))  # Laid out by hand: the text changes, and nothing may move for it.
    parts = [
        _plane(figure.add_axes((0.075, 0.185, 0.385, 0.71)), run),
        _arrows(figure.add_axes((0.485, 0.03, 0.17, 0.325))),
        _board(figure),
    ]

    def pose(place: int) -> None:
        for _, show in parts:
            show(frames[place])

    moving = [artist for artists, _ in parts for artist in artists]
    return Scene(figure, moving, pose, [frame.caption for frame in frames], title, 1500)


def _plane(ax: Axes, run: PerceptronRun) -> Part:
    """The points, the side of the boundary that answers each label, and the point in hand."""
    X, few = run.X, len(run.X) <= FEW_ROWS
    centre, ranges = (X.min(axis=0) + X.max(axis=0)) / 2, np.ptp(X, axis=0)
    ranges[ranges == 0] = ranges.max() or 1.0
    same_scale = ranges.max() <= LIKE_RANGES * ranges.min()
    if same_scale:
        ranges[:] = ranges.max()
        ax.set_aspect("equal")
    reach = ranges * (0.5 + (MARGIN if few else MARGIN / 8))
    (left, bottom), (right, top) = centre - reach, centre + reach
    tidy(ax)
    ax.set(xlim=(left, right), ylim=(bottom, top))
    ax.set_xlabel(brief(run.names[0]), fontsize=15)
    ax.set_ylabel(brief(run.names[1]), fontsize=15)
    ax.tick_params(labelsize=13)
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    sides = [Polygon([[0, 0]], facecolor=to_rgba(colour, 0.14)) for colour in COLOURS[:2]]
    for side in sides:
        ax.add_artist(side)

    def marks(linestyle: str = "none", **style: Any) -> Any:
        return ax.plot([], [], linestyle=linestyle, **style)[0]

    size = 24 if few else float(np.clip(110 / np.sqrt(len(X)), 4, 12))
    shown = some(np.arange(len(X)), MOST_POINTS)
    classes = [shown[run.signs[shown] == sign] for sign in (-1, 1)]
    seen = []
    for rows, colour, marker in zip(classes, COLOURS, MARKERS, strict=False):
        dots: Any = {"marker": marker, "markersize": size, "markeredgewidth": 0}
        marks(color="0.78", **dots).set_data(*X[rows].T)
        seen.append(marks(color=colour, **dots))
    before = marks("--", color=GREY, linewidth=2)
    after = marks("-", color=RED, linewidth=3)
    rings = marks(color="0.1", marker="o", fillstyle="none")
    normal = _arrow(ax, RED)
    absent = ax.text(0.5, 0.02, "", ha="center", fontsize=13, color=RED, transform=ax.transAxes)
    corners = np.array([[left, bottom], [left, top], [right, bottom], [right, top]])
    keys = [*map(run.label, (-1, 1)), "boundary", "before"]
    ax.figure.legend(
        [*seen, after, before], keys, loc="lower left", bbox_to_anchor=(0.01, -0.01), ncols=2,
        frameon=False, fontsize=13, markerscale=11 / size, labelspacing=0.2,
    )  # fmt: skip

    def ends_of(weights: Any) -> tuple[Any, Any]:
        """Found in a frame whose sides are ±1, so that far is far whatever the columns' units."""
        ends, uphill = far_ends(np.append(weights[:2] * reach, weights[:2] @ centre + weights[2]))
        return centre + ends * reach, uphill * reach

    def show(frame: Frame) -> None:
        for dots, rows in zip(seen, classes, strict=True):
            dots.set_data(*X[rows[few | (rows < frame.seen)]].T)
        rings.set_data(*X[some(frame.ringed, MOST_POINTS)].T)
        crowd = len(frame.ringed) > FEW_ROWS
        rings.set(markersize=1.5 * size + (0 if crowd else 9), markeredgewidth=0.7 if crowd else 3)
        before.set_data(*ends_of(frame.before)[0].T)
        before.set_visible(frame.moved)
        ends, uphill = ends_of(frame.after)
        after.set_data(*ends.T)
        for side, way in zip(sides, (-uphill, uphill), strict=True):
            side.set_xy(np.vstack([ends, ends[::-1] + way]))
        foot = ends.mean(axis=0)
        normal.set_positions(foot, foot + 0.3 * reach * (uphill / np.hypot(*uphill)))
        scores = corners @ frame.after[:2] + frame.after[2]
        in_sight = scores.min() < 0 < scores.max()
        normal.set_visible(bool(same_scale and in_sight))
        why = "The boundary is outside the picture." if frame.after[:2].any() else NO_BOUNDARY
        absent.set_text("" if in_sight else why)

    return [*sides, before, after, *seen, normal, rings, absent], show


def _arrows(ax: Axes) -> Part:
    """The update as a sum of arrows, head to tail, at a scale that just holds them."""
    ax.set(xlim=(-1.1, 1.1), ylim=(-1.1, 1.1), xticks=[], yticks=[], aspect="equal")
    ax.spines[:].set_color("0.8")
    ax.axhline(0, color="0.85", zorder=0)
    ax.axvline(0, color="0.85", zorder=0)
    for words, colour, x in ("before", GREY, 0), ("+ update", GREEN, 0.36), ("= w", RED, 0.84):
        ax.text(x, 1.03, words, color=colour, fontsize=13, transform=ax.transAxes)
    old, update, new = _arrow(ax, GREY), _arrow(ax, GREEN), _arrow(ax, RED)
    new.set_linewidth(5)  # It stays in sight under an update from zero, which is the same arrow.

    def show(frame: Frame) -> None:
        scale = max(np.hypot(*frame.before[:2]), np.hypot(*frame.after[:2])) or 1.0
        origin, start, end = np.zeros(2), frame.before[:2] / scale, frame.after[:2] / scale
        for arrow, tail, head in (old, origin, start), (update, start, end), (new, origin, end):
            arrow.set_positions(tuple(tail), tuple(head))
            arrow.set_visible(not np.allclose(tail, head) and (frame.moved or arrow is new))

    return [new, old, update], show


def _board(figure: Figure) -> Part:
    """The words and the numbers."""
    working = [figure.text(0.485, 0.86 - 0.065 * line, "") for line in range(MOST_LINES)]
    table = [
        figure.text(x, 0.365 - 0.048 * line, "", ha=side)
        for line in range(1 + PASSES_LISTED)
        for x, side in ((0.695, "center"), (0.76, "center"), (0.81, "left"))
    ]
    conclusion = figure.text(0.675, 0.03, "", va="bottom", color=RED, fontweight="bold")

    def write(texts: list[Any], lines: Iterable[str], size: float) -> None:
        """A line that would pass the edge is written smaller."""
        for text, line in zip(texts, chain(lines, repeat("")), strict=False):
            text.set(text=line, fontsize=size)
            box = text.get_window_extent()
            room = 0.96 * (figure.bbox.width - box.x0)
            if box.width > room:
                text.set_fontsize(size * room / box.width)

    def show(frame: Frame) -> None:
        write(working, frame.working, 19)
        write(table, chain(*frame.passes), 14)
        write([conclusion], [frame.conclusion], 15)

    return [*working, *table, conclusion], show


def _arrow(ax: Axes, colour: str) -> FancyArrowPatch:
    arrow = FancyArrowPatch(
        (0, 0), (1, 0), arrowstyle="-|>", mutation_scale=20, color=colour, linewidth=2.5,
        shrinkA=0, shrinkB=0,
    )  # fmt: skip
    ax.add_artist(arrow)
    return arrow
