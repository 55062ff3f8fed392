"""The part of a report that says how sure a formula's numbers are."""

from rosenblatt.layout import indent, new_grid, say, section
from rosenblatt.model.expression.text import quoted
from rosenblatt.tables.formula_report import Difference, FittedNumber, Law
from rosenblatt.tables.report import Report, Scheme
from rosenblatt.tables.reporting.sentences import shown_parameters
from rosenblatt.wording import figure, interval_text, listed, with_error

_LEVEL = 0.05


def print_parameters(report: Report, law: Law) -> None:
    shown = shown_parameters(report)
    section("Parameters", "± one standard error")
    if not report.hypotheses:
        say(f"  {quoted(report.target)} = {law.shape}")
    grid = new_grid("", "")
    for one in shown:
        if one.group is None:
            interval = interval_text(one.low, one.high, one.error)
            remark = f"{interval} (shared)".strip() if report.by else interval
            grid.add_row(f"{quoted(one.name)} = {with_error(one.value, one.error)}", remark)
    indent(grid)
    if report.by:
        _print_groups(report.by, [one for one in shown if one.group is not None])
    if report.hypotheses or len(shown) == len(law.parameters):
        for names in law.inseparable:
            what = "tell {} apart" if len(names) > 1 else "determine {}"
            say(f"  The rows cannot {what.format(listed(names, 8))}.", "yellow")
    for snapped in law.snapped:
        free = with_error(snapped.value, snapped.error)
        say(f"  Snapped to {snapped.simple:.6g}: {snapped.what}. Left free, it is {free}.")
    if report.by and law.differences:
        _print_differences(report.by, law.differences)
        if (lead := report.splits[0]).scheme is Scheme.GROUPS:
            say(
                "  These tests take the rows as independent. Where rows with the same "
                f"{quoted(str(lead.column))} are alike, p is too small.",
                "yellow",
            )


def _print_differences(by: str, differences: tuple[Difference, ...]) -> None:
    section("Differences", f"between the groups of {quoted(by)}, by an F-test each")
    grid = new_grid("", "", "")
    for one in differences:
        grid.add_row("the whole curve" if one.name is None else quoted(one.name), *_finding(one))
    indent(grid)
    if [one.name for one in differences if one.p is not None and one.p < _LEVEL] == [None]:
        say("  The groups differ, but the parameters can stand in for each other. --share some.")


def _print_groups(by: str, parameters: list[FittedNumber]) -> None:
    cells = {(one.group, one.name): with_error(one.value, one.error) for one in parameters}
    names = list(dict.fromkeys(one.name for one in parameters))
    grid = new_grid(by, *names)
    for group in dict.fromkeys(one.group for one in parameters):
        grid.add_row(group or "missing", *(cells[group, name] for name in names))
    if names:
        indent(grid)


def _finding(difference: Difference) -> tuple[str, str]:
    if difference.f is None or difference.p is None:
        return "cannot be tested on these rows", ""
    p = "p < 1e-15" if difference.p < 1e-15 else f"p = {difference.p:.2g}"
    words = "differs" if difference.p < _LEVEL else "no difference found"
    return words, f"F = {figure(difference.f, 3)}, {p}"
