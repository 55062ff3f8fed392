"""The part of a report that is about a formula."""

from rosenblatt.cli.console import indent, new_grid, say, section
from rosenblatt.expression.text import quoted
from rosenblatt.tables.report import MOST_SHORT_TERMS, FreeExponent, Law, Report
from rosenblatt.tables.reporting.sentences import chosen, score_lines, verdict_line
from rosenblatt.wording import figure, percent

_LONGEST_RUNNER_UP = 100


def print_formula(report: Report, law: Law) -> None:
    section("Formula", f"from the {report.model} model")
    if law.terms > MOST_SHORT_TERMS:
        say(f"  {quoted(report.target)} = a sum of {law.terms:,} terms, all of them in --json.")
    else:
        say(f"  {quoted(report.target)} = {report.formula}", "bold cyan")
    doubtful = law.verdict in ("approximate", "undecided")
    say(f"\n  {verdict_line(law)}", "yellow" if doubtful else None)
    for line in score_lines(report):
        say(f"  {line}")
    if law.exponents:
        _print_exponents(law)
    _print_runners_up(report, law)


def _print_exponents(law: Law) -> None:
    section("Free exponents", "± one standard error, from the training rows")
    grid = new_grid("", "")
    # Terms that share an exponent have it once. Its value shows where it stands in the formula.
    for column, value, error in dict.fromkeys(map(_exponent_cells, law.exponents)):
        grid.add_row(column, f"{value} ± {error}")
    indent(grid)


def _exponent_cells(exponent: FreeExponent) -> tuple[str, str, str]:
    error = "unknown" if exponent.error is None else figure(exponent.error, 2)
    return quoted(exponent.column), f"{exponent.value:.6g}", error


def _print_runners_up(report: Report, law: Law) -> None:
    """The chosen formula stands first, by the same measure on the same rows."""
    if not (brief := [one for one in law.runners_up if len(one.formula) <= _LONGEST_RUNNER_UP]):
        return
    relative = brief[0].relative
    measure, text = ("relative error", percent) if relative else ("error", figure)
    section("Runners-up", f"from the product model, with their RMS {measure} on the training rows")
    grid = new_grid("fitted numbers", measure, "", right=range(2))
    if (own := law.training_relative_error if relative else law.training_error) is not None:
        name = "the chosen formula"
        if report.model != "product":
            name += f", from the {report.model} model"
        grid.add_row(f"{chosen(report).size:,}", text(own), name, style="bold")
    for rival in brief:
        grid.add_row(f"{rival.size:,}", text(rival.error), rival.formula)
    indent(grid)
