"""One sheet for the fit of a table."""

from collections.abc import Callable
from textwrap import wrap
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.text import Annotation

from rosenblatt.expression.text import quoted
from rosenblatt.plot.classes import confusion
from rosenblatt.plot.formulas import curve, fitted, residuals
from rosenblatt.plot.ranking import weights
from rosenblatt.plot.style import COLOURS, brief, new_figure, panel, plain
from rosenblatt.tables import wording
from rosenblatt.tables.formulas.summary import refitted, score_lines, verdict_line
from rosenblatt.tables.report import Law, Report
from rosenblatt.tables.wording import counted, percent

if TYPE_CHECKING:
    from rosenblatt.tables import TableModel

_LINE, _MOST_LINES = 95, 3


def sheet(model: "TableModel", figure: FigureBase | None = None) -> FigureBase:
    """Draw a fitted `TableModel`, as `rosenblatt fit --plot` does."""
    if not hasattr(model, "report_"):
        raise ValueError(f"A sheet is for a fitted TableModel, not this {type(model).__name__}.")
    report = model.report_
    if report.law:
        title, score = _formula(report, report.law), _scores(report, report.law)
        along = report.points is not None and report.points.column is not None
        pictures: list[Callable[..., object]] = [curve] * along + [fitted, residuals]
        pictures = [_errors] if report.points is None else pictures
        size = max(4.4 * len(pictures), 11), 5.5
    else:
        title = f"{brief(report.target, 40)}: {report.score:.1%} accuracy"
        score = (
            f"The {report.model} model, on {report.held_out:,} held-out rows. "
            f"Always answering with the commonest class gives {report.baseline:.1%}."
        )
        pictures = [confusion, weights] if report.ranking else [confusion]
        size = 6.2 * len(pictures), 7.2 if len(report.classes) > 6 else 5.4
    figure = new_figure(*size) if figure is None else figure
    # The title ends in empty lines, on which the scores are written in a lighter hand.
    room = "\n " * len(score.splitlines())
    heading = figure.suptitle(title + room, fontweight="bold", fontsize=13, linespacing=1.5)
    below = Annotation(score, (0.5, 0), (0, 5), heading, "offset points", annotation_clip=False)
    below.set(horizontalalignment="center", fontsize=10, color="0.3", linespacing=1.6)
    figure.add_artist(below)
    axes = figure.subplots(1, len(pictures), squeeze=False, gridspec_kw={"wspace": 0.06})[0]
    for picture, ax in zip(pictures, axes, strict=True):
        picture(model, ax=ax)
    return figure


def _errors(model: "TableModel", ax: Axes) -> None:
    """What is left to draw of a saved formula, which keeps no rows."""
    report = model.report_
    relative = report.by_relative_error
    names = [f"{one.model}\nfitted numbers: {one.size:,}" for one in report.comparison]
    errors = [(one.relative_error or 0.0) if relative else one.error for one in report.comparison]
    colours = [COLOURS[0] if one.model == report.model else "0.75" for one in report.comparison]
    title = f"Each model {refitted(report)}, on {counted(report.held_out, 'held-out row')}"
    bars = panel(ax, title).barh(names, errors, 0.6, color=colours)
    text = percent if relative else wording.figure
    ax.bar_label(bars, [text(error) for error in errors], padding=4, fontsize=9)
    ax.xaxis.set_major_formatter(lambda error, _: text(error))
    ax.set_xlabel(f"RMS {'relative ' * relative}error in {brief(report.target, 40)}")
    ax.grid(False, axis="y")
    ax.invert_yaxis()


def _formula(report: Report, law: Law) -> str:
    target = quoted(report.target)
    lines = wrap(f"{target} = {report.formula}"[: 2 * _LINE * _MOST_LINES], _LINE)
    if law.largest_terms or len(lines) > _MOST_LINES:
        return f"{brief(target, 60)} = a formula of {law.terms:,} terms"
    return plain("\n".join(lines))


def _scores(report: Report, law: Law) -> str:
    lines = [verdict_line(law), *score_lines(report, law)]
    if report.points is not None:
        lines.append("The pictures show this formula on training rows.")
    return "\n".join(lines)
