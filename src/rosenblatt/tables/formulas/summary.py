"""The lines that say how good a formula is, for the terminal and for the sheet alike."""

from rosenblatt.tables.report import Law, Report
from rosenblatt.tables.wording import counted, figure, percent, r_squared_text


def verdict_line(law: Law) -> str:
    return f"Verdict: {law.verdict}. {law.sentence}"


def score_lines(report: Report, law: Law) -> list[str]:
    """The formula's own figures, and then those of the fits that stood in for it in the folds."""
    lines = []
    if law.training_rows and law.training_score is not None and law.training_error is not None:
        own = _figures(law.training_relative_error, law.training_score, law.training_error)
        lines.append(f"This formula, on its {counted(law.training_rows, 'training row')}: {own}.")
    relative = next(one.relative_error for one in report.comparison if one.model == report.model)
    held = _figures(relative, report.score, report.error or 0.0)
    rows = counted(report.held_out, "held-out row")
    return [*lines, f"The {report.model} model, {refitted(report)}, on {rows}: {held}."]


def refitted(report: Report) -> str:
    return f"refitted in {report.folds} folds" if report.folds > 1 else "refitted on the other rows"


def _figures(relative_error: float | None, score: float, error: float) -> str:
    """The measure that decided the choice comes first."""
    first = "" if relative_error is None else f"RMS relative error {percent(relative_error)}, "
    return f"{first}R² {r_squared_text(score)}, RMS error {figure(error)}"
