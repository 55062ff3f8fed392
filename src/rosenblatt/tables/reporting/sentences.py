"""The words that the terminal and the sheet share. They come from the report alone."""

from rosenblatt.reading import Kind
from rosenblatt.tables.report import Entrant, Law, Part, Report
from rosenblatt.wording import counted, figure, percent, r_squared_text


def chosen(report: Report) -> Entrant:
    return next(entrant for entrant in report.comparison if entrant.model == report.model)


def by_relative_error(report: Report) -> bool:
    """Whether the target spans decades, so that relative error decided among the models."""
    return any(entrant.relative_error is not None for entrant in report.comparison)


def kind_of(report: Report, name: str) -> Kind | None:
    return next(column.kind for column in report.columns if column.name == name)


def part_name(report: Report, column: str, part: Part) -> str:
    """Name a value or a word, where it is shown under its column."""
    match kind_of(report, column):
        case Kind.SPARSE:
            return f"feature {part.value}"
        case Kind.TEXT:
            return f'"{part.value}"'
    return part.value or "missing"


def verdict_line(law: Law) -> str:
    return f"Verdict: {law.verdict}. {law.sentence}"


def score_lines(report: Report) -> list[str]:
    """For numbers: a formula's own figures, and those of the fits that stood in for it."""
    lines, law = [], report.law
    if law and law.training_rows and law.training_score is not None:
        own = _figures(law.training_relative_error, law.training_score, law.training_error)
        lines.append(f"This formula, on its {counted(law.training_rows, 'training row')}: {own}.")
    held = _figures(chosen(report).relative_error, report.score, report.error)
    rows = counted(report.held_out, "held-out row")
    return [*lines, f"The {report.model} model, {refitted(report)}, on {rows}: {held}."]


def refitted(report: Report) -> str:
    return f"refitted in {report.folds} folds" if report.folds > 1 else "refitted on the other rows"


def _figures(relative_error: float | None, score: float, error: float | None) -> str:
    """The measure that decided the choice comes first."""
    first = "" if relative_error is None else f"RMS relative error {percent(relative_error)}, "
    return f"{first}R² {r_squared_text(score)}, RMS error {figure(error or 0.0)}"
