"""The part of a report that is about a formula."""

from rosenblatt.layout import indent, new_grid, say, section
from rosenblatt.model.expression.text import quoted
from rosenblatt.tables.formula_report import FreeExponent, Law
from rosenblatt.tables.printing.parameters import print_parameters
from rosenblatt.tables.report import MOST_SHORT_TERMS, Report
from rosenblatt.tables.reporting.sentences import (
    chosen,
    score_lines,
    shown_parameters,
    verdict_line,
)
from rosenblatt.wording import figure, percent

_LONGEST_RUNNER_UP = 100


def print_formula(report: Report, law: Law) -> None:
    section("Formula", _origin(report))
    if report.hypotheses:
        say(f"  {quoted(report.target)} = {law.shape}", "bold cyan")
    elif law.terms > MOST_SHORT_TERMS:
        say(f"  {quoted(report.target)} = a sum of {law.terms:,} terms, all of them in --json.")
    else:
        say(f"  {quoted(report.target)} = {report.formula}", "bold cyan")
    doubtful = law.verdict in ("approximate", "undecided")
    say(f"\n  {verdict_line(law)}", "yellow" if doubtful else None)
    for line in score_lines(report):
        say(f"  {line}")
    if shown_parameters(report):
        print_parameters(report, law)
    elif law.exponents:
        _print_exponents(law)
    _print_runners_up(report, law)


def _origin(report: Report) -> str:
    if not report.hypotheses:
        return f"from the {report.model} model"
    numbers = [one.number for one in report.hypotheses if one.number]
    [own] = [one.number for one in report.hypotheses if one.model == report.model]
    which = f"number {own} of {len(numbers)}" if len(numbers) > 1 else "fitted"
    return f"{which}, with parameters for each {quoted(report.by)}" if report.by else which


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
    if report.sigma:
        measure = "weighted error"
    section("Runners-up", f"from the product model, with their RMS {measure} on the training rows")
    grid = new_grid("--pick", "fitted numbers", measure, "", right=range(3))
    own = law.training_relative_error if relative else law.training_error
    if (own := law.training_weighted_error if report.sigma else own) is not None:
        name = "the chosen formula"
        if report.model != "product":
            name += f", from the {report.model} model"
        grid.add_row("", f"{chosen(report).size:,}", text(own), name, style="bold")
    for rival in brief:
        grid.add_row(str(rival.number or ""), f"{rival.size:,}", text(rival.error), rival.formula)
    indent(grid)
