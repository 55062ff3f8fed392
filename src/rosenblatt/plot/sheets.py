"""One sheet for the fit of a table."""

from collections.abc import Callable
from textwrap import wrap
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.text import Annotation

from rosenblatt.formula.text import quoted
from rosenblatt.plot.classes import confusion
from rosenblatt.plot.formulas import curve, fitted, residuals
from rosenblatt.plot.ranking import weights
from rosenblatt.plot.style import COLOURS, brief, new_figure, panel, plain
from rosenblatt.tables.report import Law, Report

if TYPE_CHECKING:
    from rosenblatt.tables import TableModel

_LINE, _MOST_LINES = 95, 3


def sheet(model: "TableModel", figure: FigureBase | None = None) -> FigureBase:
    """Draw a fitted `TableModel`, as `rosenblatt fit --plot` does."""
    if not hasattr(model, "report_"):
        raise ValueError(f"A sheet is for a fitted TableModel, not this {type(model).__name__}.")
    report = model.report_
    if report.law:
        title, score = _formula(report, report.law), _score(report, report.law)
        along = report.points is not None and report.points.column is not None
        pictures: list[Callable[..., object]] = [curve] * along + [fitted, residuals]
        pictures = [_errors] if report.points is None else pictures
        size = max(4.4 * len(pictures), 11), 4.9
    else:
        title = f"{brief(report.target, 40)}: {report.score:.1%} accuracy"
        score = (
            f"The {report.model} model, on {report.held_out:,} held-out rows. "
            f"Always answering with the commonest class gives {report.baseline:.1%}."
        )
        pictures = [confusion, weights] if report.ranking else [confusion]
        size = 6.2 * len(pictures), 7.2 if len(report.classes) > 6 else 5.4
    figure = new_figure(*size) if figure is None else figure
    # The title ends in an empty line, on which the score is written in a lighter hand.
    heading = figure.suptitle(f"{title}\n ", fontweight="bold", fontsize=13, linespacing=1.5)
    below = Annotation(score, (0.5, 0), (0, 5), heading, "offset points", annotation_clip=False)
    below.set(horizontalalignment="center", fontsize=10, color="0.3")
    figure.add_artist(below)
    axes = figure.subplots(1, len(pictures), squeeze=False, gridspec_kw={"wspace": 0.06})[0]
    for picture, ax in zip(pictures, axes, strict=True):
        picture(model, ax=ax)
    return figure


def _errors(model: "TableModel", ax: Axes) -> None:
    """What is left to draw of a saved formula, which keeps no rows."""
    report = model.report_
    errors = {f"{one.model}\nfitted numbers: {one.size:,}": one.error for one in report.comparison}
    colours = [COLOURS[0] if one.model == report.model else "0.75" for one in report.comparison]
    bars = panel(ax, "Error on held-out rows").barh(
        list(errors), [*errors.values()], 0.6, color=colours
    )
    ax.bar_label(bars, fmt="{:.4g}", padding=4, fontsize=9)
    ax.set_xlabel(f"RMS error in {brief(report.target, 40)}")
    ax.grid(False, axis="y")
    ax.invert_yaxis()


def _formula(report: Report, law: Law) -> str:
    target = quoted(report.target)
    lines = wrap(f"{target} = {report.formula}"[: 2 * _LINE * _MOST_LINES], _LINE)
    if law.largest_terms or len(lines) > _MOST_LINES:
        return f"{brief(target, 60)} = a formula of {law.terms:,} terms"
    return plain("\n".join(lines))


def _score(report: Report, law: Law) -> str:
    digits = 4 if report.score < 0.9999 else 10
    return (
        f"R² {report.score:.{digits}g} and RMS error {report.error:.4g} on held-out rows. "
        + law.sentence
    )
