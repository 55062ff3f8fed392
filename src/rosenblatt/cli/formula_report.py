"""The part of a report that is about a target of numbers."""

from rosenblatt.cli.console import indent, new_grid, say, section
from rosenblatt.formula.text import quoted
from rosenblatt.tables.report import Entrant, Law, Report, Standing
from rosenblatt.tables.wording import counted

_LONGEST_RUNNER_UP = 100
_STANDINGS = {
    Standing.CHOSEN: "chosen",
    Standing.TIED: "as good, within chance, but no shorter",
    Standing.WORSE: "",
}


def print_comparison(entrants: tuple[Entrant, ...], rows: str) -> None:
    relative = entrants[0].relative_error is not None
    section("Compared", f"on {rows}")
    headings = ["model", "fitted numbers", "R²", "error", *["relative error"] * relative]
    grid = new_grid(*headings, "", right=range(1, len(headings)))
    for entrant in entrants:
        cells = [
            entrant.model,
            f"{entrant.size:,}",
            r_squared(entrant.score),
            f"{entrant.error:.4g}",
        ]
        if entrant.relative_error is not None:
            cells.append(_percent(entrant.relative_error))
        cells.append(
            _STANDINGS.get(entrant.standing, f"undefined on {counted(entrant.undefined, 'row')}")
        )
        grid.add_row(*cells, style="bold" if entrant.standing is Standing.CHOSEN else None)
    indent(grid)
    if relative:
        say("  The target spans decades, so relative error decides. R² follows the largest rows.")


def print_formula(report: Report, law: Law, rows: str) -> None:
    section("Formula", f"from the {report.model} model")
    if law.largest_terms:
        say(f"  {quoted(report.target)} = a sum of {law.terms:,} terms, all of them in --json.")
        grid = new_grid("largest terms", "standard deviation", right=range(1, 2))
        for term in law.largest_terms:
            grid.add_row(term.term, f"{term.effect:.3g}")
        indent(grid)
    else:
        say(f"  {quoted(report.target)} = {report.formula}", "bold cyan")
    say(f"\n  R² {r_squared(report.score)} and RMS error {report.error:.4g}, on {rows}.")
    say(f"  {law.sentence}", "yellow" if law.verdict == "approximate" else None)
    if law.exponents:
        section("Free exponents", "± one standard error")
        grid = new_grid("", "")
        for e in law.exponents:
            error = "unknown" if e.error is None else f"{e.error:.2g}"
            where = f" in term {e.term + 1}" if law.terms > 1 else ""
            grid.add_row(quoted(e.column) + where, f"{e.value:.6g} ± {error}")
        indent(grid)
    if brief := [rival for rival in law.runners_up if len(rival.formula) <= _LONGEST_RUNNER_UP]:
        section("Runners-up", "from the product model, with their error on the training rows")
        grid = new_grid("fitted numbers", "error", "", right=range(2))
        for rival in brief:
            error = _percent(rival.error) if rival.relative else f"{rival.error:.4g}"
            grid.add_row(str(rival.size), error, rival.formula)
        indent(grid)


def r_squared(score: float) -> str:
    """Show enough nines that only a perfect score reads as 1."""
    if score < -100:
        return f"{score:.2g}"
    texts = (f"{score:.{places}f}" for places in range(4, 13))
    return next((text for text in texts if float(text) < 1), "1.0000")


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"
