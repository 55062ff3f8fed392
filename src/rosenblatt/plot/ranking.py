"""The weights that matter, by name."""

from collections.abc import Sequence
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from scipy import sparse

import rosenblatt
from rosenblatt.report.facts import ColumnEffect, Report
from rosenblatt.report.style import COLOURS, brief, new_figure, panel, remark
from rosenblatt.report.summary import part_name

_MOST_BARS, _MOST_EACH, _MOST_CLASSES = 12, 3, 10


class Bar(NamedTuple):
    name: str
    length: float
    toward: str | None = None


def weights(model: Any, names: Sequence[str] | None = None, ax: Axes | None = None) -> Axes:
    """The largest weights of a linear model, or of a pipeline that ends in one.

    For a `QuadraticRegressor`, its interactions; for a `TableModel`, its whole columns by their
    effect. `names` are those of the weighted columns.
    """
    if hasattr(model, "report_"):
        return _of_table(model.report_, ax)
    if hasattr(model, "steps"):
        names = _given_by(model[:-1]) if names is None else names
        model = model[-1]
    bars, measure = _of_estimator(model, names)

    groups = [(label, list(group)) for label, group in groupby(bars, lambda bar: bar.toward)]
    shown = groups[:_MOST_CLASSES]
    if ax is None:
        ax = new_figure(6.5, 1.6 + 0.24 * sum(len(group) for _, group in shown)).add_subplot()
    panel(ax, "The weights that matter")
    ticks: dict[float, str] = {}
    for label, group in shown:
        places = max(ticks, default=0) + 1.6 + np.arange(len(group))
        colours = [COLOURS[1 if bar.length < 0 else 0] for bar in group]
        ax.barh(places, [bar.length for bar in group], height=0.75, color=colours)
        ticks |= {place: brief(bar.name, 40) for place, bar in zip(places, group, strict=True)}
        if len(groups) > 1:
            beside, name = ax.get_yaxis_transform(), brief(label, 20)
            ax.text(1.02, places.mean(), name, transform=beside, va="center", weight="bold", size=9)
            ax.axhline(places[-1] + 0.8, color="0.85", linewidth=0.7)
    ax.set_yticks(list(ticks), ticks.values())
    ax.set(xlabel=measure, ylim=(max(ticks, default=1) + 0.8, 0.8))
    ax.tick_params(axis="y", length=0)
    ax.locator_params(axis="x", nbins=5)
    ax.grid(False, axis="y")
    ax.axvline(0, color="0.4", linewidth=0.8)
    if not bars:
        remark(ax, "All are zero.")
    elif bars[0].toward is not None:
        toward = brief(bars[0].toward) if len(groups) == 1 else "the class on the right"
        rest = f" These are the first {len(shown)} classes." if len(shown) < len(groups) else ""
        remark(ax, f"Positive is toward {toward}.{rest}")
    return ax


def _of_table(report: Report, ax: Axes | None) -> Axes:
    """Whole columns by their effect, each with its largest weights beside it."""
    if not (ranking := report.ranking[:_MOST_BARS]):
        raise ValueError(f"This {report.model} model has no ranking of columns to draw.")
    if ax is None:
        ax = new_figure(6.5, 1.6 + 0.3 * len(ranking)).add_subplot()
    what = "term" if ranking[0].shape else "column"
    panel(ax, f"The {what}s that matter to the {report.model} model, fitted on all rows")
    effects = [entry.effect for entry in ranking]
    bars = ax.barh(range(len(ranking)), effects, height=0.7, color=COLOURS[0])
    ax.bar_label(bars, [_direction(report, entry) for entry in ranking], padding=4, fontsize=8)
    ax.set_yticks(range(len(ranking)), [brief(entry.column, 40) for entry in ranking])
    ax.set_xlabel(f"standard deviation of the {what}'s part in {brief(report.effect_on, 50)}")
    ax.set(xlim=(0, 1.6 * effects[0] or 1), ylim=(max(len(ranking), 4) - 0.4, -0.6))
    ax.tick_params(axis="y", length=0)
    ax.grid(False)
    return ax


def _direction(report: Report, entry: ColumnEffect) -> str:
    """Say which way a column's largest part points, if there is one score for it to move."""
    if not entry.parts or not entry.effect or len(report.classes) > 2:
        return ""
    part = entry.parts[0]
    [(_, weight)] = part.weights
    name = "more" if part.value is None else brief(part_name(report, entry.column, part), 18)
    return f"{name} {'raises' if weight > 0 else 'lowers'} it"


def _given_by(steps: Any) -> Any:
    """The names of the columns that leave a pipeline's transformers, if they know them."""
    try:
        return steps.get_feature_names_out() if len(steps) else None
    except AttributeError:
        return None


def _of_estimator(model: Any, names: Sequence[str] | None) -> tuple[list[Bar], str]:
    """It may be any library's, so its weights are read as scikit-learn keeps them."""
    if not hasattr(model, "coef_"):
        raise ValueError(f"This {type(model).__name__} has no coef_, so no weights to draw.")
    coef = np.atleast_2d(model.coef_.toarray() if sparse.issparse(model.coef_) else model.coef_)
    own = list(getattr(model, "feature_names_in_", [f"x{j}" for j in range(coef.shape[1])]))
    names = own if names is None else list(names)
    if len(names) != coef.shape[1]:
        raise ValueError(f"There are {len(names):,} names for {coef.shape[1]:,} columns.")
    if isinstance(model, rosenblatt.QuadraticRegressor):
        called = dict(zip(own, names, strict=True))
        bars = [
            Bar(f"{called[a]}²" if a == b else f"{called[a]} × {called[b]}", coefficient)
            for (a, b), coefficient in islice(model.interactions_.items(), _MOST_BARS)
        ]
        return bars, "coefficient, in order of effect"
    labels: list[Any] = [str(label) for label in getattr(model, "classes_", ())]
    labels = labels[1:] if len(labels) == 2 else labels or [None]
    if len(labels) != len(coef) or (len(coef) > 1 and hasattr(model, "n_support_")):
        raise ValueError(f"This {type(model).__name__} has no one row of weights for each class.")
    most = _MOST_BARS if len(coef) == 1 else _MOST_EACH
    return [
        Bar(names[j], row[j], label)
        for label, row in zip(labels, coef, strict=True)
        for j in np.argsort(-np.abs(row), kind="stable")[:most]
        if row[j]
    ], "weight"
