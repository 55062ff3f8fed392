"""The whole report of a fit."""

from collections import defaultdict

from rosenblatt.layout import Printed, indent, new_grid, say, section, styled
from rosenblatt.reading import Kind
from rosenblatt.tables.printing.classes import print_classes
from rosenblatt.tables.printing.comparison import print_comparison
from rosenblatt.tables.printing.formula import print_formula
from rosenblatt.tables.printing.hypotheses import print_hypotheses
from rosenblatt.tables.printing.ranking import print_ranking
from rosenblatt.tables.report import ColumnReport, Report
from rosenblatt.tables.reporting.sentences import score_lines
from rosenblatt.wording import cell_text, counted

_MOST_COLUMNS = 25
_NOUNS: dict[Kind | None, str] = {Kind.TEXT: "word", Kind.SPARSE: "feature"}


class PrintedReport(Printed, Report):
    """A `Report` that shows itself."""

    def _print(self) -> None:
        print_report(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Report) and vars(self) == vars(other)

    __hash__ = Report.__hash__


def print_report(report: Report) -> None:
    _what_was_read(report)
    say(f"  The target is taken for {report.task}: {report.task_reason}.")
    if len(report.hypotheses) > 1:
        print_hypotheses(report)
    elif len(report.comparison) > 1:
        print_comparison(report)
    if report.classes:
        print_classes(report)
    elif report.law:
        print_formula(report, report.law)
    else:
        section("Score", " ".join(score_lines(report)))
    if _worth_ranking(report):
        print_ranking(report)
    for note in report.notes:
        say(f"\nNote: {note}", "yellow")


def _worth_ranking(report: Report) -> bool:
    """A formula of one column, an exact one or a given one says it all."""
    if report.hypotheses:
        return False
    if report.law is None:
        return bool(report.ranking)
    has_values = any(part.value is not None for entry in report.ranking for part in entry.parts)
    return report.law.verdict != "exact" and (len(report.ranking) > 1 or has_values)


def _what_was_read(report: Report) -> None:
    size = f"{counted(report.rows, 'row')} × {counted(len(report.columns) + 1, 'column')}"
    section("Read", f"{size}, {report.format}", first=True)
    passed = {
        f"{counted(report.lines_above, 'line')} above the table": report.lines_above,
        f"{counted(report.lines_below, 'line')} below the table": report.lines_below,
        counted(report.remarks, "remark"): report.remarks,
        f"{counted(report.rows_without_target, 'row')} with no target": report.rows_without_target,
        counted(report.blank_rows, "blank row"): report.blank_rows,
    }
    if any(passed.values()):
        say(f"  Left out: {', '.join(what for what, n in passed.items() if n)}.")
    grid = new_grid("", "", "")
    aim = counted(len(report.classes), "class", "classes") if report.classes else "numbers"
    grid.add_row(styled(report.target, "bold"), styled("target", "bold"), aim)
    for alike in _groups(report.columns):
        first = alike[0]
        name = f"{first.name} and {len(alike) - 1:,} more" if len(alike) > 1 else first.name
        grid.add_row(name, first.kind or "", _use(alike), style="dim" if first.left_out else None)
    indent(grid)


def _groups(columns: tuple[ColumnReport, ...]) -> list[list[ColumnReport]]:
    """In a wide table, columns that were used alike share a line."""
    if len(columns) <= _MOST_COLUMNS:
        return [[column] for column in columns]
    groups: defaultdict[object, list[ColumnReport]] = defaultdict(list)
    for column in columns:
        groups[column.kind, column.left_out].append(column)
    return list(groups.values())


def _use(alike: list[ColumnReport]) -> str:
    column = alike[0]
    if column.left_out:
        return f"left out: {column.left_out}"
    if len(alike) > 1:
        missing = sum(one.missing for one in alike)
        return f"{missing:,} missing" if missing else ""
    if column.values is None and column.fill is None:
        return f"{column.missing:,} missing" if column.missing else ""
    if column.values is None:
        fill = cell_text(column.fill or 0, as_date=column.kind is Kind.DATE)
        return f"{column.missing:,} missing, filled with {fill}" if column.missing else ""
    parts = [counted(column.values, _NOUNS.get(column.kind, "value"))]
    with_missing = column.values + 1 if column.missing else column.values  # It is a value too.
    if (unused := with_missing - column.features) > 0:
        parts[0] += f" ({unused:,} too rare)"
    if column.missing:
        parts.append(f"{column.missing:,} missing")
    return ", ".join(parts)
