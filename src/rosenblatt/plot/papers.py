"""A figure for a paper: the points, the curve with its band, and the residuals below."""

import re
from collections.abc import Mapping
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.mathtext import MathTextParser

from rosenblatt.arrays import Floats
from rosenblatt.model.expression import Expression, Formula, Variable, parse, to_text
from rosenblatt.model.expression.latex import to_latex
from rosenblatt.model.expression.nodes import columns_of, parameters_of
from rosenblatt.model.expression.text import quoted
from rosenblatt.plot.data import Data, rows_drawn, some
from rosenblatt.plot.formulas import calls_for_log, kept_points, use_log
from rosenblatt.report.law import shown_parameters
from rosenblatt.report.points import Curves
from rosenblatt.report.style import COLOURS, DASHES, MARKERS, brief, new_figure, plain, remark, tidy
from rosenblatt.wording import with_error

_STEPS = 300
_LONGEST_TITLE = 110  # Characters of a formula's text.
_MOST_LISTED = 8  # Numbers in the legend.
_MOST_IN_LEGEND = 20  # Groups.
# Beyond this factor, percentages hide the low rows: a tenth is −90%, but ten times is +900%.
_MOST_FOR_PERCENT = 3
_MARGIN = 0.15  # How far a curve may stretch the axis beyond the points, as a share of their range.
_HARMLESS = re.compile(r"[\w .,=()/%+-]{1,40}")  # No such name can be read as a command.


def paper(
    model: Any, X: Any = None, y: Any = None, *, sigma: Any = None, level: float = 0.95,
    kind: str = "confidence", runners_up: int = 0, figure: FigureBase | None = None,
) -> FigureBase:  # fmt: skip
    """Draw a formula in one column of numbers, with a colour for each group.

    Give a `TableModel` that was just fitted, or a `FormulaRegressor` or `ProductRegressor` with X,
    y and any error bars. The band is `predict_interval`'s. So many `runners_up` are drawn dashed.
    """
    if hasattr(model, "report_"):
        curves, report = kept_points(model).curves, model.report_
        if curves is None:
            raise ValueError("This figure is for a formula in one column of numbers.")
        target, total = report.target, report.rows
        numbers = [(one.name, one.group, one.value, one.error) for one in shown_parameters(report)]
        is_named = numbers and (report.hypotheses or len(numbers) == len(report.law.parameters))
        title = parse(report.law.shape) if is_named else curves.formula.expression
        numbers, rivals = numbers if is_named else [], _labelled(curves.rivals, report)
    else:
        curves, target, total = _curves_of(model, X, y, sigma), getattr(y, "name", "y"), len(y)
        numbers = [(name, None, one.value, one.error) for name, one in model.parameters_.items()]
        title, rivals = model.uncertainty_.formula.expression, curves.rivals

    figure = new_figure(8.5 if runners_up else 7.5, 5.6) if figure is None else figure
    above, below = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    _draw_points(above, below, curves, numbers)
    _draw_curves(above, curves, model.uncertainty_, level, kind)
    for i, (label, rival) in enumerate(list(rivals.items())[:runners_up]):
        _draw_rival(above, curves, rival, brief(label, 44), DASHES[1 + i % 3])
    heading = _title(str(target), title, curves.formula.digits)
    above.set_title(heading, fontsize=13, pad=8, verticalalignment="bottom")
    with_unit = model.schema_.with_unit if hasattr(model, "schema_") else str
    above.set_ylabel(brief(with_unit(target), 40))
    below.set_xlabel(brief(with_unit(curves.column), 60))
    _legend(above, curves, numbers)
    if note := rows_drawn(len(curves.along), total):
        remark(below, note)
    return figure


def _curves_of(model: Any, X: Any, y: Any, sigma: Any) -> Curves:
    if X is None or y is None or getattr(model, "uncertainty_", None) is None:
        raise ValueError(
            "Give a TableModel, or a FormulaRegressor or ProductRegressor with X and y."
        )
    formula, data = model.formula_, Data(X, y)
    if len(formula.used) != 1:
        raise ValueError("This figure is for a formula in one column of numbers.")
    [j], rows = formula.used, some(np.arange(len(data.y)))
    others = sorted(getattr(model, "candidates_", ()), key=lambda one: one.error)
    rivals = {str(one.formula): one.formula for one in others if one.formula.used == [j]}
    rivals.pop(str(formula), None)
    bars = None if sigma is None else np.broadcast_to(np.asarray(sigma, float), len(data.y))[rows]
    along, measured = data.numbers(j)[rows], data.y[rows].astype(float)
    groups = np.zeros(len(rows), np.int32)
    return Curves(formula, formula.names[j], along, measured, bars, {}, groups, None, rivals)


def _labelled(rivals: Mapping[str, Formula], report: Any) -> Mapping[str, Formula]:
    """The user's formulas go by their own text, in the order of their ranks."""
    if not report.hypotheses:
        return rivals
    return {one.formula: rivals[one.model] for one in report.hypotheses if one.model in rivals}


def _title(target: str, expression: Expression, digits: int) -> str:
    if len(text := _equation(target, expression, digits)) > 3 * _LONGEST_TITLE:
        return f"{brief(target, 60)} = a long formula"
    return text if text.startswith("$") else fill(text, _LONGEST_TITLE // 2)


def _colour(curves: Curves, group: int) -> Any:
    count = len(curves.flags)
    return COLOURS[group] if count <= len(COLOURS) else colormaps["turbo"](group / (count - 1))


def _draw_points(above: Axes, below: Axes, curves: Curves, numbers: list[Any]) -> None:
    """With error bars, the residuals are in units of them."""
    size = 5.5 if len(curves.along) <= 100 else 3
    fitted = np.empty(len(curves.along))
    for group, name in enumerate(curves.flags or [None]):
        own = curves.groups == group
        along, measured = curves.along[own], curves.measured[own]
        bars = None if curves.sigma is None else curves.sigma[own]
        fitted[own] = _heights(curves, curves.formula, along, group)
        style = {"color": _colour(curves, group), "marker": MARKERS[group % len(MARKERS)]}
        style |= {"markersize": size, "linestyle": "none", "markeredgewidth": 0}
        label = None if name is None else _group_label(name, numbers)
        above.errorbar(along, measured, bars, elinewidth=0.9, label=label, **style)
    if calls_for_log(curves.along):
        use_log(below, "x", curves.along)
    left, label, perfect = curves.measured - fitted, "residual", 0
    if curves.sigma is not None:
        left, label = left / curves.sigma, "residual / σ"
    if calls_for_log(curves.measured) and (fitted > 0).all():
        use_log(above, "y", curves.measured)
        ratios = curves.measured / fitted
        if curves.sigma is None and np.abs(np.log(ratios)).max() > np.log(_MOST_FOR_PERCENT):
            left, label, perfect = ratios, "measured / fitted", 1
            use_log(below, "y", ratios)
        elif curves.sigma is None:
            left, label = 100 * left / fitted, "residual, %"
    for group in range(len(curves.flags) or 1):
        own, marker = curves.groups == group, MARKERS[group % len(MARKERS)]
        colour = _colour(curves, group)
        below.plot(curves.along[own], left[own], marker, color=colour, markersize=size, mew=0)
    below.axhline(perfect, color="0.3", linewidth=0.9)
    below.set_ylabel(label)
    below.margins(y=_MARGIN)
    for ax in above, below:
        tidy(ax)
        ax.grid(False)


def _draw_curves(ax: Axes, curves: Curves, uncertainty: Any, level: float, kind: str) -> None:
    """A pole or a wide band must not flatten the points, so the axis stays near them."""
    scale = ax.yaxis.get_transform()
    low, high = scale.transform(np.array(ax.get_ylim()))
    for group in range(len(curves.flags) or 1):
        steps, colour = _steps(ax, curves, group), _colour(curves, group)
        ax.plot(steps, _heights(curves, curves.formula, steps, group), color=colour, linewidth=1.5)
        if uncertainty is not None:
            X = curves.features(uncertainty.formula.names, steps, group)
            lower, upper = uncertainty.interval(X, level, kind)
            band = ax.fill_between(steps, lower, upper, color=colour)
            band.set(alpha=0.18, linewidth=0)
    if uncertainty is not None:
        colour = "0.4" if curves.flags else COLOURS[0]
        label = f"{100 * level:g}% {kind} band"
        ax.fill_between([], [], [], color=colour, alpha=0.18, linewidth=0, label=label)
    margin = _MARGIN * (high - low)
    ends = np.clip(scale.transform(np.array(ax.get_ylim())), low - margin, high + margin)
    ax.set_ylim(*scale.inverted().transform(ends))


def _draw_rival(ax: Axes, curves: Curves, rival: Formula, label: str, dashes: str) -> None:
    for group in range(len(curves.flags) or 1):
        steps, colour = _steps(ax, curves, group), _colour(curves, group) if curves.flags else "0.3"
        ax.plot(steps, _heights(curves, rival, steps, group), dashes, color=colour, linewidth=1)
    ax.plot([], [], dashes, color="0.3", linewidth=1, label=label)


def _steps(ax: Axes, curves: Curves, group: int) -> Floats:
    """Over the group's own rows, since nothing is known beyond them."""
    if not len(along := curves.along[curves.groups == group]):
        return along
    spaced = np.geomspace if ax.get_xscale() == "log" else np.linspace
    return spaced(along.min(), along.max(), _STEPS)


def _heights(curves: Curves, formula: Formula, along: Floats, group: int) -> Floats:
    return formula.evaluate(curves.features(formula.names, along, group))


def _number_lines(numbers: list[Any], group: str | None) -> list[str]:
    own = [(name, value, error) for name, where, value, error in numbers if where == group]
    lines = [f"{brief(name, 16)} = {with_error(value, error)}" for name, value, error in own]
    return lines if len(lines) <= _MOST_LISTED else []


def _group_label(group: str, numbers: list[Any]) -> str:
    """The leading space keeps matplotlib from hiding a name that starts with an underscore."""
    has_room = sum(where is not None for _, where, _, _ in numbers) <= 2 * _MOST_LISTED
    lines = [brief(group or "missing", 24), *(_number_lines(numbers, group) if has_room else [])]
    return "\n".join(f" {line}" for line in lines)


def _legend(ax: Axes, curves: Curves, numbers: list[Any]) -> None:
    """Beside the axes, where it can hide no point."""
    handles, labels = ax.get_legend_handles_labels()
    entries = sorted(zip(handles, labels, strict=True), key=lambda entry: entry[1][0] != " ")
    heading = [brief(curves.by)] if curves.by else []
    if len(curves.flags) > _MOST_IN_LEGEND:
        entries, heading = entries[len(curves.flags) :], [f"A colour for each {brief(curves.by)}"]
    title = "\n".join([*_number_lines(numbers, None), *heading])
    if entries:
        ax.figure.legend(
            *zip(*entries, strict=True), title=title or None, loc="outside right center",
            frameon=False, fontsize=9, title_fontsize=9.5, alignment="left",
        )  # fmt: skip


def _equation(target: str, expression: Expression, digits: int) -> str:
    """Typeset where mathtext can, and otherwise as plain text. Names stay text in both."""
    names = target, *columns_of(expression), *parameters_of(expression)
    if all(map(_HARMLESS.fullmatch, names)):
        latex = f"{to_latex(Variable(target), digits)} = {to_latex(expression, digits)}"
        # Only the first line of a fraction is set at full size, unless it is asked for.
        text = f"${latex}$" if "^{" in latex else f"${latex}$".replace(r"\frac", r"\dfrac")
        try:
            MathTextParser("path").parse(text)
        except ValueError:
            pass
        else:
            return text
    return plain(f"{quoted(target)} = {to_text(expression, digits)}")
