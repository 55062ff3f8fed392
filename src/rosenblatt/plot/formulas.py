"""How well a formula, or any regressor, meets the measurements.

Each picture takes a model with X and y, or a `TableModel` alone, which keeps a sample of points.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from rosenblatt.arrays import Floats
from rosenblatt.model.expression import columns_of, evaluate
from rosenblatt.plot.data import Data, held_at, most_telling, rows_drawn, some
from rosenblatt.reading import Kind
from rosenblatt.report.points import Points
from rosenblatt.report.style import COLOURS, RED, brief, panel, remark
from rosenblatt.wording import cell_text

_STEPS = 300
_MOSTLY = 0.9
_WIDE_LABELS = 4  # As many labels like 250,000 as fit side by side under a panel.


def fitted(model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Each row's fitted value against its measured one. A perfect fit lies on the line."""
    measured, answers, target, note = _pairs(model, X, y)
    ax = panel(ax, "Fitted against measured")
    _dots(ax, measured, answers)
    if calls_for_log(measured) and (answers > 0).all():
        use_log(ax, "x", measured)
        use_log(ax, "y", measured)
    ends = [measured.min(), measured.max()]
    ax.plot(ends, ends, color=RED, linewidth=1.2)
    ax.set(xlabel=f"measured {target}", ylabel=f"fitted {target}")
    remark(ax, note)
    return ax


def residuals(model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """What the fit leaves, against the fitted value: a ratio, if the target spans decades."""
    measured, answers, target, note = _pairs(model, X, y)
    ax = panel(ax, "Residuals")
    left, perfect, label = measured - answers, 0, "measured − fitted"
    if calls_for_log(measured) and (answers > 0).all():
        use_log(ax, "x", answers)
        if (ratios := measured / answers).max() > 5 * ratios.min():
            left, perfect, label = ratios, 1, "measured ÷ fitted"
            use_log(ax, "y", ratios)
        else:
            left, label = 100 * (ratios - 1), "measured − fitted, % of fitted"
    _dots(ax, answers, left)
    ax.axhline(perfect, color=RED, linewidth=1.2)
    ax.set(xlabel=f"fitted {target}", ylabel=label)
    remark(ax, note)
    return ax


def curve(
    model: Any,
    X: Any = None,
    y: Any = None,
    feature: str | int | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """The model's curve along one column, with the rest at their medians.

    Each row is moved to those medians too, and keeps its error: these are partial residuals. By
    default the column is the one that tells most about the fitted values.
    """
    if X is None and y is None and hasattr(model, "report_"):
        return _kept_curve(model, feature, ax)
    data = Data(X, y)
    rows = some(np.arange(len(data.y)))
    answers = _predict(model, X)[rows]
    if feature is None:
        columns = {j: data.column(j)[rows] for j in data.numeric()}
        j = most_telling(columns, answers)
    else:
        j = data.place(feature)
    held = data.others([j])
    ax = _draw_curve(
        ax, data.numbers(j)[rows], data.y[rows].astype(float), answers if held else None,
        lambda along: _predict(model, data.rows({j: along}, held)),
    )  # fmt: skip
    ax.set(xlabel=brief(data.names[j], 50), ylabel=_target(y))
    remark(ax, f"{_adjustment(data.names, held)}\n{rows_drawn(len(rows), len(data.y))}".strip())
    return ax


def _kept_curve(model: Any, feature: str | int | None, ax: Axes | None) -> Axes:
    points = kept_points(model)
    if (name := points.column) is None:
        raise ValueError("The model has no formula in a column of numbers, so it has no curve.")
    if feature not in (None, name):
        raise ValueError(f"The model keeps points only along {name!r}. Give X and y for another.")
    [tree] = model.expressions_.values()
    others = set(columns_of(tree)) - {name}
    held = {other: cell for other, cell in points.typical.items() if other in others}

    def line(along: Floats) -> Floats:
        table = {other: np.full(len(along), cell) for other, cell in held.items()}
        return evaluate(tree, {**table, name: along}, len(along))

    ax = _draw_curve(ax, points.along, points.measured, points.fitted if held else None, line)
    kinds = {column.name: column.kind for column in model.schema_.inputs}
    unit = " (days since 1970)" if kinds[name] is Kind.DATE else ""
    label = model.schema_.with_unit
    ax.set(xlabel=brief(label(name), 50) + unit, ylabel=brief(label(model.report_.target)))
    shown = [_as_shown(cell, kinds[other]) for other, cell in held.items()]
    remark(ax, _adjustment(list(held), dict(enumerate(shown))))
    return ax


def _as_shown(cell: Any, kind: Kind) -> Any:
    if kind is Kind.DATE:
        return cell_text(cell, as_date=True)
    if cell == "":
        return "no words" if kind is Kind.TEXT else "missing"
    return cell


def _adjustment(names: Sequence[Any], held: Mapping[int, Any]) -> str:
    key = "Blue is the curve plus each row's error. Grey is as measured."
    return f"{held_at(names, held)}\n{key}" if held else ""


def _draw_curve(
    ax: Axes | None,
    along: Floats,
    measured: Floats,
    answers: Floats | None,
    line: Callable[[Floats], Floats],
) -> Axes:
    """With the model's `answers` for whole rows, draw partial residuals."""
    ax = panel(ax, "The curve through the data" if answers is None else "The effect of one column")
    if answers is not None:
        _dots(ax, along, measured, "0.75")
        measured = _partial_residuals(along, measured, answers, line)
    known = np.isfinite(along) & np.isfinite(measured)
    along, measured = along[known], measured[known]
    log = calls_for_log(along)
    steps = (np.geomspace if log else np.linspace)(along.min(), along.max(), _STEPS)
    heights = line(steps)
    _dots(ax, along, measured)
    if log:
        use_log(ax, "x", along)
    if calls_for_log(measured):
        use_log(ax, "y", measured)
        heights = np.where(heights > 0, heights, np.nan)
    # A pole must not flatten the data, so the curve may stray only so far beyond it.
    scale = ax.yaxis.get_transform()
    low, high = scale.transform(np.array([measured.min(), measured.max()]))
    near = np.abs(scale.transform(heights) - (low + high) / 2) <= (high - low or np.inf)
    ax.plot(steps, np.where(near, heights, np.nan), color=RED, linewidth=1.6)
    return ax


def _partial_residuals(
    along: Floats, measured: Floats, answers: Floats, line: Callable[[Floats], Floats]
) -> Floats:
    """The curve at each row, with that row's error: as a ratio, if the target spans decades."""
    known, on_curve = np.isfinite(along), np.full(len(along), np.nan)
    on_curve[known] = line(along[known])
    if calls_for_log(measured) and (answers > 0).all() and (on_curve[known] > 0).all():
        return on_curve * (measured / answers)
    return on_curve + (measured - answers)


def kept_points(model: Any) -> Points:
    if model.report_.classes:
        raise ValueError("This model predicts classes, and this picture is for numbers.")
    if model.points_ is None:
        raise ValueError("A saved model keeps no rows to draw. Draw it just after fitting.")
    return model.points_


def _pairs(model: Any, X: Any, y: Any) -> tuple[Floats, Floats, str, str]:
    """The measured and fitted values to draw, the target's name, and a note on what is left out."""
    if X is None and y is None and hasattr(model, "report_"):
        points, report = kept_points(model), model.report_
        measured, answers = points.measured, points.fitted
        target, total = brief(model.schema_.with_unit(report.target)), report.rows
    elif X is None or y is None:
        raise ValueError("Give X and y, or a fitted TableModel.")
    else:
        measured, answers = np.ravel(y).astype(float), _predict(model, X)
        target, total = _target(y), len(measured)
        if len(answers) != total:
            raise ValueError(f"X has {len(answers):,} rows, but y has {total:,}.")
    if not len(rows := some(np.flatnonzero(np.isfinite(measured) & np.isfinite(answers)))):
        raise ValueError("No row has both a measured and a fitted value.")
    # A linear axis would hide how far off the small rows are, for the sake of a few at zero.
    above = answers[rows] > 0
    if calls_for_log(measured[rows]) and _MOSTLY < above.mean() < 1:
        note = f"{rows_drawn(above.sum(), total)} Those fitted at 0 or less are not."
        return measured[rows[above]], answers[rows[above]], target, note
    return measured[rows], answers[rows], target, rows_drawn(len(rows), total)


def _predict(model: Any, X: Any) -> Floats:
    """A `Formula` has no `predict`: it is called."""
    return np.ravel(getattr(model, "predict", model)(X)).astype(float)


def _target(y: Any) -> str:
    return brief(getattr(y, "name", None) or "y")


def _dots(ax: Axes, across: Floats, up: Floats, colour: str = COLOURS[0]) -> None:
    size, alpha = (28, 0.9) if len(up) <= 100 else (12, 0.55) if len(up) <= 1000 else (6, 0.35)
    ax.scatter(across, up, s=size, color=colour, alpha=alpha, linewidths=0)
    for axis, values in (ax.xaxis, across), (ax.yaxis, up):
        low, high = np.nanmin(values), np.nanmax(values)
        if 10_000 <= max(-low, high) < 1e9 and high - low > 100:  # A year keeps its plain digits.
            axis.set_major_formatter("{x:,.0f}")
            if axis is ax.xaxis:
                axis.set_major_locator(MaxNLocator(_WIDE_LABELS, steps=[1, 2, 2.5, 5, 10]))


def calls_for_log(values: Floats) -> bool:
    """Say whether a linear axis would crowd most of the values into one corner."""
    low, high = values.min(), values.max()
    return bool(low > 0 and high > 20 * low and np.median(values) - low < 0.2 * (high - low))


def use_log(ax: Axes, which: str, values: Floats) -> None:
    ax.set(**{f"{which}scale": "log"})
    axis = ax.xaxis if which == "x" else ax.yaxis
    if values.max() < 200 * values.min():
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    if values.min() > 1e-4 and values.max() < 1e5:
        axis.set_major_formatter("{x:,g}")
    elif values.max() < 200 * values.min():
        axis.set_major_locator(LogLocator())
    axis.set_minor_formatter(NullFormatter())
