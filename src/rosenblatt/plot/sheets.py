"""One sheet for the fit of a table."""

from collections.abc import Callable
from textwrap import wrap
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.text import Annotation

from rosenblatt import wording
from rosenblatt.model.expression.text import quoted
from rosenblatt.plot.classes import calibration, confusion, precision_recall
from rosenblatt.plot.formulas import curve, fitted, residuals
from rosenblatt.plot.papers import paper
from rosenblatt.plot.ranking import weights
from rosenblatt.report.facts import MOST_SHORT_TERMS, ComparedModel, Report
from rosenblatt.report.law import score_lines, verdict_line
from rosenblatt.report.style import COLOURS, brief, new_figure, panel, plain
from rosenblatt.report.summary import (
    auc_leads,
    baseline_line,
    by_relative_error,
    rare_class_line,
    refitted,
    rows_of,
)
from rosenblatt.wording import counted, percent

if TYPE_CHECKING:
    from rosenblatt.tables import TableModel

_LINE, _MOST_LINES = 95, 3
_TITLE_HEIGHT, _CURVES_HEIGHT = 1.2, 3.8  # Inches.


def sheet(
    model: "TableModel", figure: FigureBase | None = None, *, runners_up: int = 0
) -> FigureBase:
    """Draw a fitted `TableModel`, as `rosenblatt fit --plot` does.

    A formula in one column of numbers gets the figure of `paper`, with so many `runners_up`.
    """
    if not hasattr(model, "report_"):
        raise ValueError(f"A sheet is for a fitted TableModel, not this {type(model).__name__}.")
    report = model.report_
    if model.points_ is not None and model.points_.curves is not None:
        figure = paper(model, runners_up=runners_up, figure=figure)
        caption = _scores(report, drawn=False)
        figure.supxlabel(caption, x=0.01, ha="left", fontsize=8, color="0.35", linespacing=1.5)
        return figure
    own = model.adapter_.panel(model)
    if not report.classes:
        title, score = _formula(report), _scores(report, drawn=model.points_ is not None)
        pictures: list[Callable[..., object]] = [_errors]
        if model.points_ is not None:
            pictures = [curve, fitted, residuals] if model.points_.column else [fitted, residuals]
        width, height = max(4.4 * len(pictures), 11), 5.5
    else:
        title, score = _class_heading(report)
        pictures = [confusion, weights] if report.ranking else [confusion]
        columns = 2 if report.class_curves else len(pictures)
        width = 6.2 * columns
        height = 7.2 if len(report.classes) > 6 else 5.4
    heights = [height - _TITLE_HEIGHT]
    if report.class_curves:
        heights.append(_CURVES_HEIGHT)
    if own:
        heights.append(own.height)
        width = max(width, own.width)
    figure = new_figure(width, height + sum(heights[1:])) if figure is None else figure
    _write_heading(figure, title, score)
    top: FigureBase = figure
    if len(heights) > 1:
        grid = figure.add_gridspec(len(heights), 1, height_ratios=heights)
        top, *lower = (figure.add_subfigure(grid[i]) for i in range(len(heights)))
        if report.class_curves:
            left, right = lower[0].subplots(1, 2, gridspec_kw={"wspace": 0.06})
            calibration(model, ax=left)
            precision_recall(model, ax=right)
        if own:
            own.draw(figure=lower[-1])
    axes = top.subplots(1, len(pictures), squeeze=False, gridspec_kw={"wspace": 0.06})[0]
    for picture, ax in zip(pictures, axes, strict=True):
        picture(model, ax=ax)
    return figure


def _write_heading(figure: FigureBase, title: str, scores: str) -> None:
    """The title ends in empty lines, on which the scores are written in a lighter hand."""
    empty_lines = "\n " * len(scores.splitlines())
    heading = figure.suptitle(title + empty_lines, fontweight="bold", fontsize=13, linespacing=1.5)
    below = Annotation(scores, (0.5, 0), (0, 5), heading, "offset points", annotation_clip=False)
    below.set(horizontalalignment="center", fontsize=10, color="0.3", linespacing=1.6)
    figure.add_artist(below)


def _class_heading(report: Report) -> tuple[str, str]:
    """The title, and the lines below it."""
    lead = f"{report.score:.1%} accuracy"
    baseline = f"Always answering with the commonest class gives {report.baseline:.1%}."
    if auc_leads(report):
        lead, baseline = f"AUC {report.auc:.3f}", baseline_line(report)
    weighted = f", weighted by {quoted(report.weight)}" if report.weight else ""
    lines = [f"The {report.model} model, on {rows_of(report.splits[0])}{weighted}. {baseline}"]
    if rare := rare_class_line(report):
        lines.append(rare)
    if report.balanced:
        lines.append("It was fitted as if all classes were equally common.")
    return f"{brief(report.target, 40)}: {lead}", plain("\n".join(lines))


def _errors(model: "TableModel", ax: Axes) -> None:
    """What is left to draw of a saved model of numbers, which keeps no rows."""
    report = model.report_
    relative = by_relative_error(report)
    names = [_name_and_size(one) for one in report.comparison]
    errors = [(one.relative_error if relative else one.error) or 0.0 for one in report.comparison]
    colours = [COLOURS[0] if one.model == report.model else "0.75" for one in report.comparison]
    title = f"Each model {refitted(report.deciding)}, on {rows_of(report.deciding)}"
    bars = panel(ax, title).barh(names, errors, 0.6, color=colours)
    text = percent if relative else wording.figure
    ax.bar_label(bars, [text(error) for error in errors], padding=4, fontsize=9)
    ax.xaxis.set_major_formatter(lambda error, _: text(error))
    ax.set_xlabel(f"RMS {'relative ' * relative}error in {brief(report.target, 40)}")
    ax.grid(False, axis="y")
    ax.invert_yaxis()


def _name_and_size(entrant: ComparedModel) -> str:
    if entrant.size is None:
        return entrant.model
    return f"{entrant.model}\nfitted numbers: {entrant.size:,}"


def _formula(report: Report) -> str:
    target = quoted(report.target)
    if report.law is None:
        return f"{brief(target, 60)}, by the {report.model} model"
    if report.by:
        return plain(f"{target} = {report.law.shape}, for each {quoted(report.by)}"[:_LINE])
    lines = wrap(f"{target} = {report.formula}"[: 2 * _LINE * _MOST_LINES], _LINE)
    if report.law.terms > MOST_SHORT_TERMS:
        return f"{brief(target, 60)} = a formula of {report.law.terms:,} terms"
    if len(lines) > _MOST_LINES:
        numbers = counted(report.chosen.size or 0, "fitted number")
        return f"{brief(target, 60)} = a long formula with {numbers}"
    return plain("\n".join(lines))


def _scores(report: Report, *, drawn: bool) -> str:
    lines = [verdict_line(report.law)] if report.law else []
    lines += score_lines(report)
    if drawn:
        what = "formula" if report.law else "model"
        lines.append(f"The pictures show this {what} on training rows.")
    return "\n".join(lines)
