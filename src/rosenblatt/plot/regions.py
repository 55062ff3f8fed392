"""Where a classifier puts each class."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from rosenblatt.arrays import Floats
from rosenblatt.plot.data import MOST_POINTS, Data, coded, held_at, labels_of, rows_drawn, some
from rosenblatt.report.style import COLOURS, MARKERS, RED, brief, new_figure, remark, tidy

GRID, _COARSEST = 300, 40
_MOST_CELLS = 10_000_000
_MOST_IN_LEGEND = 40
_MOST_TINTS = 7  # More regions cannot be told apart by colour, so they are named.
_MISTAKES_ALWAYS_DRAWN = 50


def boundary(
    model: Any,
    X: Any,
    y: Any,
    features: Sequence[str | int] | str | int | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw the regions, the points, the mistakes and, for two classes, the boundary in red.

    `features` is one or two columns, by name or by number from 0; by default the first two whose
    numbers vary. The rest are held at their medians. Mistakes are judged on whole rows, and all
    are counted, though only some 5,000 rows are drawn.
    """
    data = Data(X, y)
    drawn, labels = _chosen(data, features), labels_of(model, data.y)
    points, held = [data.numbers(j) for j in drawn], data.others(drawn)
    truth = coded(data.y, labels)
    wrong = coded(model.predict(X), labels) != truth

    side = int(np.clip(np.sqrt(_MOST_CELLS / len(data.names)), _COARSEST, GRID))
    mesh = np.meshgrid(*(_span(values, side) for values in points))
    grid = data.rows({j: m.ravel() for j, m in zip(drawn, mesh, strict=True)}, held)
    regions = coded(model.predict(grid), labels).reshape(mesh[0].shape)
    scores = _scores(model, grid, regions) if len(model.classes_) == 2 else None

    ax = new_figure(8.5, 6).subplots() if ax is None else ax
    tidy(ax)
    ax.set_xlabel(brief(data.names[drawn[0]], 60))
    if len(drawn) == 2:
        ax.set_ylabel(brief(data.names[drawn[1]], 60))
    else:
        # Each class has a strip of its own, and the regions are bands across them all.
        points.append(truth + np.random.default_rng(0).uniform(-0.25, 0.25, len(truth)))
        mesh = np.meshgrid(mesh[0], [-0.5, len(labels) - 0.5])
        ax.set_yticks(range(len(labels)), map(brief, labels))
    _regions(ax, mesh, np.broadcast_to(regions, mesh[0].shape), labels, outlined=scores is None)

    shown = _shown(points, truth, wrong)
    handles = _points(ax, np.array(points)[:, shown], truth[shown], labels)
    if scores is not None and np.ptp(regions):
        surface = np.broadcast_to(scores, mesh[0].shape)
        ax.contour(*mesh, surface, [0.0], colors=[RED], linewidths=2, zorder=4)
        handles.append(Line2D([], [], color=RED, linewidth=2, label="boundary"))
    if wrong.any():
        across, up = (values[shown & wrong] for values in points)
        size, width = (60, 0.7) if len(up) <= 50 else (36, 0.4)  # Many would bury the points.
        rings = ax.scatter(across, up, size, "none", edgecolors="0.1", linewidths=width, zorder=3)
        rings.set_label(f"mistakes ({wrong.sum():,})")
        handles.append(rings)
    ax.legend(
        handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False,
        ncols=1 + len(handles) // 22, fontsize=9,
    )  # fmt: skip
    notes = [held_at(data.names, held), "Mistakes are judged on whole rows."] if held else []
    if note := "\n".join([*notes, rows_drawn(shown.sum(), len(shown))]).strip():
        remark(ax, note)
    return ax


def _chosen(data: Data, features: Any) -> list[int]:
    if features is None:
        varying_first = sorted(data.numeric(), key=lambda j: not _varies(data.column(j)))
        return sorted(varying_first[:2])
    given: Any = [features] if np.isscalar(features) else features
    drawn = [data.place(one) for one in given]
    if len(drawn) not in (1, 2) or len(set(drawn)) < len(drawn):
        raise ValueError(f"features must be one column or two different ones, not {features!r}.")
    return drawn


def _varies(values: Floats) -> bool:
    known = values[np.isfinite(values)]
    return bool((known != known[:1]).any())


def _span(values: Floats, steps: int) -> Floats:
    known = values[np.isfinite(values)]
    margin = 0.04 * (np.ptp(known) or abs(known[0]) or 1.0)
    return np.linspace(known.min() - margin, known.max() + margin, steps)


def _scores(model: Any, grid: Any, regions: NDArray[np.intp]) -> Floats:
    """A surface that is 0 on the boundary: a smooth one, if the model decides by its sign."""
    if hasattr(model, "decision_function"):
        scores = np.ravel(model.decision_function(grid))
        if len(scores) == regions.size and (scores * (regions.ravel() - 0.5) >= 0).all():
            return scores.reshape(regions.shape)
    return np.where(regions, 0.5, -0.5)


def _regions(
    ax: Axes, mesh: Sequence[Floats], regions: NDArray[np.intp], labels: list[Any], outlined: bool
) -> None:
    for i in np.unique(regions):
        inside = regions == i
        ax.contourf(
            *mesh, inside, [0.5, 1.5], colors=[COLOURS[i % len(COLOURS)]], alpha=0.12, zorder=0
        )
        if outlined and not inside.all():
            ax.contour(*mesh, inside, [0.5], colors="0.55", linewidths=0.6)
        if len(labels) > _MOST_TINTS and inside.mean() > 0.005:
            cells = np.array([m[inside] for m in mesh]).T
            gaps = (cells - cells.mean(axis=0)) / [np.ptp(m) for m in mesh]
            across, up = cells[np.argmin((gaps**2).sum(axis=1))]
            card = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1.5}
            name = brief(labels[i], 14)
            ax.text(across, up, name, ha="center", va="center", size=8, bbox=card, zorder=4)


def _shown(
    points: list[Floats], truth: NDArray[np.intp], wrong: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Rows at random, and enough besides that rare classes and rare mistakes are seen."""
    shown = np.zeros(len(truth), bool)
    shown[some(np.arange(len(truth)))] = True
    shown[some(np.flatnonzero(wrong), _MISTAKES_ALWAYS_DRAWN)] = True
    rare = np.bincount(truth) < 10 * len(truth) / MOST_POINTS
    shown[some(np.flatnonzero(rare[truth]), MOST_POINTS // 20)] = True
    return shown & np.isfinite(points).all(axis=0)


def _points(ax: Axes, points: Floats, truth: NDArray[np.intp], labels: list[Any]) -> list[Any]:
    handles: list[Any] = []
    size = 24 if len(truth) <= 1000 else 12
    for i, label in enumerate(labels):
        colour, marker = COLOURS[i % len(COLOURS)], MARKERS[i % len(MARKERS)]
        across, up = points[:, truth == i]
        dots = ax.scatter(
            across, up, size, colour, marker=marker, edgecolors="0.2", linewidths=0.25
        )
        dots.set_label(brief(label))
        handles.append(dots)
    if (unlisted := len(handles) - _MOST_IN_LEGEND) > 0:
        handles[_MOST_IN_LEGEND:] = [Line2D([], [], linewidth=0, label=f"and {unlisted:,} more")]
    return handles
