"""The part of a report that compares the models."""

from rosenblatt.layout import indent, new_grid, say, section
from rosenblatt.tables.learners import ADDITIVE
from rosenblatt.tables.report import Entrant, Report, Standing
from rosenblatt.tables.reporting.sentences import by_relative_error, deciding, refitted, rows_of
from rosenblatt.wording import counted, figure, percent, r_squared_text

_STANDINGS = {
    Standing.CHOSEN: "chosen",
    Standing.TIED: "as good, within chance, but no shorter",
    Standing.RULED_OUT: "as good here, but misses a pattern in the training rows",
    Standing.PASSED_OVER: "",
    Standing.WORSE: "",
}


def print_comparison(report: Report) -> None:
    split = deciding(report)
    section("Compared", f"each model {refitted(split)}, on {rows_of(split)}")
    has_auc = report.has_rare_class and all(one.auc is not None for one in report.comparison)
    headings = list(_figures(report.comparison[0], has_auc=has_auc))
    grid = new_grid("model", *headings, "", right=range(1, len(headings) + 1))
    for entrant in report.comparison:
        undefined = f"undefined on {counted(entrant.undefined, 'row')}"
        standing = _STANDINGS.get(entrant.standing, undefined)
        if entrant.standing is Standing.TIED and entrant.model == ADDITIVE:
            standing = "as good, within chance, but no simpler"
        elif entrant.standing is Standing.TIED and report.model == ADDITIVE:
            standing = "as good, within chance, but no easier to read"
        elif entrant.standing is Standing.RULED_OUT and entrant.model == ADDITIVE:
            standing = "as good here, but the formula from all rows leaves only noise"
        style = "bold" if entrant.standing is Standing.CHOSEN else None
        figures = _figures(entrant, has_auc=has_auc)
        grid.add_row(entrant.model, *figures.values(), standing, style=style)
    indent(grid)
    if by_relative_error(report):
        say("  The target spans decades, so relative error decides. R² follows the largest rows.")
    elif report.sigma:
        say("  Errors in units of the error bars decide. The figures here do not use the bars.")
    elif report.balanced:
        what = "the mistakes" if report.comparison[0].log_loss is None else "this log-loss"
        say(f"  Each class counts alike in {what}, by which the model is chosen.")


def _figures(entrant: Entrant, *, has_auc: bool) -> dict[str, str]:
    """By their headings. The measure that decided comes first."""
    figures = {"fitted numbers": "not readable" if entrant.size is None else f"{entrant.size:,}"}
    if entrant.log_loss is not None:
        figures["log-loss"] = f"{entrant.log_loss:.4f}"
    if has_auc:
        figures["AUC"] = f"{entrant.auc:.3f}"
    if entrant.relative_error is not None:
        figures["relative error"] = percent(entrant.relative_error)
    if entrant.error is None:
        return figures | {"accuracy": f"{entrant.score:.1%}"}
    return figures | {"R²": r_squared_text(entrant.score), "RMS error": figure(entrant.error)}
