"""The part of a report that is about a target of numbers."""

from rosenblatt.cli.console import indent, new_grid, say, section
from rosenblatt.expression.text import quoted
from rosenblatt.tables.formulas.summary import refitted, score_lines, verdict_line
from rosenblatt.tables.report import Entrant, FreeExponent, Law, Report, Standing
from rosenblatt.tables.wording import counted, figure, percent, r_squared_text

_LONGEST_RUNNER_UP = 100
_STANDINGS = {
    Standing.CHOSEN: "chosen",
    Standing.TIED: "as good, within chance, but no shorter",
    Standing.RULED_OUT: "as good here, but misses a pattern in the training rows",
    Standing.WORSE: "",
}


def print_comparison(report: Report) -> None:
    relative = report.by_relative_error
    rows = counted(report.held_out, "held-out row")
    section("Compared", f"each model {refitted(report)}, on {rows}")
    headings = ["model", "fitted numbers", *["relative error"] * relative, "R²", "RMS error"]
    grid = new_grid(*headings, "", right=range(1, len(headings)))
    for entrant in report.comparison:
        style = "bold" if entrant.standing is Standing.CHOSEN else None
        grid.add_row(*_cells(entrant), style=style)
    indent(grid)
    if relative:
        say("  The target spans decades, so relative error decides. R² follows the largest rows.")


def _cells(entrant: Entrant) -> list[str]:
    relative = [] if entrant.relative_error is None else [percent(entrant.relative_error)]
    figures = [*relative, r_squared_text(entrant.score), figure(entrant.error)]
    undefined = f"undefined on {counted(entrant.undefined, 'row')}"
    standing = _STANDINGS.get(entrant.standing, undefined)
    return [entrant.model, f"{entrant.size:,}", *figures, standing]


def print_formula(report: Report, law: Law) -> None:
    section("Formula", f"from the {report.model} model")
    if law.largest_terms:
        say(f"  {quoted(report.target)} = a sum of {law.terms:,} terms, all of them in --json.")
    else:
        say(f"  {quoted(report.target)} = {report.formula}", "bold cyan")
    doubtful = law.verdict in ("approximate", "undecided")
    say(f"\n  {verdict_line(law)}", "yellow" if doubtful else None)
    for line in score_lines(report, law):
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
        size = next(one.size for one in report.comparison if one.model == report.model)
        chosen = "the chosen formula"
        if report.model != "product":
            chosen += f", from the {report.model} model"
        grid.add_row(f"{size:,}", text(own), chosen, style="bold")
    for rival in brief:
        grid.add_row(f"{rival.size:,}", text(rival.error), rival.formula)
    indent(grid)
