"""Where a classifier of two columns puts each class."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from rosenblatt.plot.style import COLOURS, MARKERS, RED, new_figure, plain, tidy

GRID = 400
MOST_POINTS = 5000


def boundary(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the regions, the points, the mistakes and, for two classes, the boundary in red.

    Of each class and of the mistakes, at most 5,000 evenly spaced rows are drawn.
    """
    points, y = np.asarray(X, dtype=float), np.asarray(y)
    if points.ndim != 2 or points.shape[1] != 2 or y.shape != (len(points),):
        raise ValueError(f"X must be (rows, 2) and y (rows,), not {points.shape} and {y.shape}.")
    wrong = model.predict(X) != y
    ax = new_figure(8.5, 6).subplots() if ax is None else ax
    tidy(ax)
    names = list(getattr(X, "columns", ["x", "y"]))
    margins = 0.04 * np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1.0)
    edges = np.linspace(points.min(axis=0) - margins, points.max(axis=0) + margins, GRID).T
    across, up = np.meshgrid(*edges)
    grid: Any = np.column_stack([across.ravel(), up.ravel()])
    if hasattr(X, "columns"):
        grid = type(X)(dict(zip(names, grid.T, strict=True)))
    regions = model.predict(grid).reshape(across.shape)

    handles: list[Any] = []
    for i, label in enumerate(np.union1d(model.classes_, y)):
        colour, marker = COLOURS[i % len(COLOURS)], MARKERS[i % len(MARKERS)]
        ax.contourf(across, up, regions == label, [0.5, 1.5], colors=[colour], alpha=0.09)
        dots = ax.scatter(*_some(points[y == label]), s=14, c=colour, marker=marker, linewidths=0)
        dots.set_label(plain(label))
        handles.append(dots)
    if len(model.classes_) == 2 and (regions != regions[0, 0]).any():
        scores = model.decision_function(grid).reshape(across.shape)
        ax.contour(across, up, scores, [0.0], colors=[RED], linewidths=2)
        handles.append(Line2D([], [], color=RED, linewidth=2, label="boundary"))
    if wrong.any():
        rings = ax.scatter(*_some(points[wrong]), s=45, c="none", edgecolors="0.1", linewidths=0.7)
        rings.set_label(f"mistakes ({wrong.sum():,})")
        handles.append(rings)
    ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ax.set(xlabel=plain(names[0]), ylabel=plain(names[1]))
    return ax


def _some(points: Any) -> tuple[Any, Any]:
    shown = points[:: 1 + (len(points) - 1) // MOST_POINTS or 1]
    return shown[:, 0], shown[:, 1]
