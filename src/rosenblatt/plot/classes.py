"""How a classifier did: its confusion table, and its mistakes in each pass."""

from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rosenblatt.plot.data import coded, labels_of
from rosenblatt.plot.style import COLOURS, brief, new_figure, panel, remark
from rosenblatt.tables.scores import ClassScore

_MOST_NUMBERED = 15
_MOST_NAMED = 30


def confusion(model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Count each true class by the answer given: on X and y, or a `TableModel`'s held-out rows.

    The shade is the share of the true class, so that rare classes can be read too.
    """
    if X is None and y is None and hasattr(model, "report_"):
        if not model.report_.classes:
            raise ValueError("This model predicts numbers, so it has no confusion table.")
        labels, counts = list(model.report_.classes), np.array(model.report_.confusion)
        rows = "held-out rows"
    elif X is None or y is None:
        raise ValueError("Give X and y, or a fitted TableModel.")
    else:
        labels, rows = labels_of(model, np.ravel(y)), "rows"
        truth, answers = coded(np.ravel(y), labels), coded(model.predict(X), labels)
        if len(truth) != len(answers):
            raise ValueError(f"X has {len(answers):,} rows, but y has {len(truth):,}.")
        counts = ClassScore.of(truth, answers, len(labels)).confusion

    ax = new_figure(5.5, 5).add_subplot() if ax is None else ax
    panel(ax, f"{np.trace(counts):,} of {counts.sum():,} {rows} right")
    shares, n = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), len(labels)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    ax.grid(False)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    every = ceil(n / _MOST_NAMED)
    names = [brief(label, 18) for label in labels[::every]]
    crowded = max(map(len, names)) * len(names) > 44
    slant: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(range(0, n, every), names, **slant)
    ax.set_yticks(range(0, n, every), names)
    ax.set(xlabel="predicted", ylabel="true")
    if n <= _MOST_NUMBERED:
        size = min(13, 380 / n / max(len(f"{counts.max():,}"), 4))
        for (i, j), count in np.ndenumerate(counts):
            colour = "white" if shares[i, j] > 0.55 else "0.1" if count else "0.7"
            ax.text(j, i, f"{count:,}", ha="center", va="center", color=colour, size=size)
    remark(ax, "Darker is a larger share of the true class.")
    return ax


def learning_curve(model: Any, ax: Axes | None = None) -> Axes:
    """The mistakes that a `Perceptron` made in each pass of its last fit."""
    if not hasattr(model, "history_"):
        raise ValueError(f"This {type(model).__name__} has no history_. A fitted Perceptron has.")
    mistakes = model.history_.mistakes
    ax = panel(ax, model.stop_reason_.sentence)
    passes, marker = np.arange(len(mistakes)) + 1, "o" if len(mistakes) <= 60 else ""
    ax.plot(passes, mistakes, color=COLOURS[0], marker=marker, markersize=4, clip_on=False)
    ax.set(xlabel="pass", ylabel="mistakes", ylim=(0, 1.05 * mistakes.max(initial=1)))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    return ax
