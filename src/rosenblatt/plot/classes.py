"""How a classifier did: its confusion table, its probabilities, and its mistakes in each pass."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rosenblatt.plot.data import coded, labels_of
from rosenblatt.report.facts import ClassCurves, Scheme
from rosenblatt.report.scores import ClassScore
from rosenblatt.report.style import COLOURS, MARKERS, brief, new_figure, panel, remark
from rosenblatt.wording import figure

_MOST_NUMBERED = 15
_MOST_NAMED = 30
_MARKED_RECALLS = 0.2, 0.35, 0.5, 0.65, 0.8, 0.9


def confusion(model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Count each true class by the answer given: on X and y, or a `TableModel`'s held-out rows.

    The shade is the share of the true class, so that rare classes can be read too.
    """
    if X is None and y is None and hasattr(model, "report_"):
        if not model.report_.classes:
            raise ValueError("This model predicts numbers, so it has no confusion table.")
        labels, counts = list(model.report_.classes), np.array(model.report_.confusion)
        is_own = model.report_.splits[0].scheme is Scheme.TRAINING
        rows = "training rows" if is_own else "held-out rows"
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


def calibration(model: Any, *, ax: Axes | None = None) -> Axes:
    """How often a class turns up, against its probability, on a `TableModel`'s held-out rows."""
    drawn = _curves_of(model)
    ax = panel(ax, f"Calibration{_of_class(drawn)}")
    top = min(1.1 * max(max(one.predicted + one.observed) for one in drawn), 1.02)
    ax.plot([0, top], [0, top], color="0.6", linestyle="--", linewidth=1)
    for k, one in enumerate(drawn):
        ax.plot(one.predicted, one.observed, marker=MARKERS[k], markersize=4, color=COLOURS[k])
    ax.set(xlabel="predicted probability", ylabel="observed share")
    ax.set(xlim=(-0.02 * top, top), ylim=(-0.02 * top, top))
    _name_classes(ax, ax.lines[1:], drawn)
    remark(ax, "Each point is a group of the scored rows. True probabilities lie on the dashes.")
    return ax


def precision_recall(model: Any, *, ax: Axes | None = None) -> Axes:
    """What a lower threshold gains in recall and costs in precision, on held-out rows."""
    drawn, report = _curves_of(model), model.report_
    ax, lines = panel(ax, f"Precision and recall{_of_class(drawn)}"), []
    for k, one in enumerate(drawn):
        recalls, precisions = (0, *one.recalls), (one.precisions[0], *one.precisions)
        lines += ax.step(recalls, precisions, where="pre", color=COLOURS[k])
        own = report.by_class[report.classes.index(one.label)]
        if own.precision is not None:
            ax.plot(own.recall, own.precision, MARKERS[k], color=COLOURS[k], clip_on=False)
    key = "A dot marks the model's own answers." if len(ax.lines) > len(drawn) else ""
    if len(drawn) == 1:
        ax.axhline(drawn[0].share, color="0.6", linestyle="--", linewidth=1)
        _mark_thresholds(ax, drawn[0])
        key = f"The numbers are thresholds. Guessing gives the dashes.\n{key}"
    ax.set(xlabel="recall: the share that is caught", ylabel="precision: the share that is right")
    ax.set(xlim=(0, 1.02), ylim=(0, 1.02))
    _name_classes(ax, lines, drawn)
    remark(ax, key.strip())
    return ax


def _mark_thresholds(ax: Axes, curves: ClassCurves) -> None:
    for k in np.unique(np.searchsorted(curves.recalls, _MARKED_RECALLS)):
        place = curves.recalls[k], curves.precisions[k]
        ax.plot(*place, "|", color="0.2", markersize=7)
        rise = -13 if place[1] > 0.9 else 6  # Points. Near the top there is no room above.
        ax.annotate(
            figure(curves.thresholds[k], 2), place, (0, rise), textcoords="offset points",
            ha="center", size=8,
        )  # fmt: skip


def _curves_of(model: Any) -> tuple[ClassCurves, ...]:
    if not (hasattr(model, "report_") and model.report_.class_curves):
        raise ValueError("This picture is for a fitted TableModel with held-out probabilities.")
    return model.report_.class_curves


def _of_class(drawn: Sequence[ClassCurves]) -> str:
    return f" for {brief(drawn[0].label)}" if len(drawn) == 1 else ", each class against the rest"


def _name_classes(ax: Axes, lines: Sequence[Any], drawn: Sequence[ClassCurves]) -> None:
    if len(drawn) > 1:
        names = [brief(one.label, 18) for one in drawn]
        ax.legend(lines, names, fontsize=8, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))


def learning_curve(model: Any, ax: Axes | None = None) -> Axes:
    """The mistakes that a `Perceptron` made in each pass of its last fit."""
    if not hasattr(getattr(model, "history_", None), "mistakes"):
        raise ValueError(
            f"This {type(model).__name__} has no history_ of mistakes. A fitted Perceptron has."
        )
    mistakes = model.history_.mistakes
    ax = panel(ax, model.stop_reason_.sentence)
    passes, marker = np.arange(len(mistakes)) + 1, "o" if len(mistakes) <= 60 else ""
    ax.plot(passes, mistakes, color=COLOURS[0], marker=marker, markersize=4, clip_on=False)
    ax.set(xlabel="pass", ylabel="mistakes", ylim=(0, 1.05 * mistakes.max(initial=1)))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    return ax
