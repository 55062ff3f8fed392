"""The part of a report that ranks the user's formulas, and sets the search's best beside them."""

from rosenblatt.layout import indent, new_grid, say, section
from rosenblatt.tables.formula_report import Hypothesis
from rosenblatt.tables.report import Report
from rosenblatt.tables.reporting.sentences import by_relative_error, deciding, rows_of
from rosenblatt.wording import figure, percent

_LONGEST = 100
_SLIGHT, _CLEAR = 4, 10  # The usual marks for a gap in AICc.


def print_hypotheses(report: Report) -> None:
    relative = by_relative_error(report)
    rows = rows_of(deciding(report))
    section("Ranked", f"by AICc, where lower is better, with the RMS error on {rows}")
    measure, text = ("relative error", percent) if relative else ("error", figure)
    grid = new_grid("--pick", "fitted numbers", "ΔAICc", measure, "verdict", "", right=range(4))
    for one in report.hypotheses:
        gap = "too few rows" if one.aicc is None else f"{one.aicc:z,.1f}"
        formula = one.formula if len(one.formula) <= _LONGEST else f"{one.formula[:_LONGEST]}…"
        style = "bold" if one.model == report.model else None
        name = str(one.number or _rival_name(one))
        grid.add_row(name, f"{one.size:,}", gap, text(one.error), one.verdict, formula, style=style)
    indent(grid)
    [chosen] = [one for one in report.hypotheses if one.model == report.model]
    for other in report.hypotheses:
        if other.number is None:
            say(f"  {_against(other, chosen)}")
        elif other is not chosen and _are_close(other, chosen):
            say(f"  The rows do not decide between formulas {chosen.number} and {other.number}.")


def _rival_name(one: Hypothesis) -> str:
    return "search" if one.model == "product" else one.model


def _gap(other: Hypothesis, chosen: Hypothesis) -> float | None:
    return None if other.aicc is None or chosen.aicc is None else other.aicc - chosen.aicc


def _are_close(other: Hypothesis, chosen: Hypothesis) -> bool:
    gap = _gap(other, chosen)
    return gap is not None and abs(gap) < _SLIGHT


def _against(rival: Hypothesis, chosen: Hypothesis) -> str:
    who = "The search" if rival.model == "product" else f"The {rival.model} model"
    if rival.same_curve:
        return f"{who} finds the same curve as yours."
    if (gap := _gap(rival, chosen)) is None:
        return f"{who} has too few rows to be ranked against yours."
    if gap > _CLEAR:
        return f"{who} finds nothing as good as yours."
    if gap > -_SLIGHT:
        return f"{who} finds nothing clearly better than yours."
    if rival.error >= chosen.error:
        return f"{who} finds a lower AICc than yours, but no lower error on held-out rows."
    return f"{who} finds a {'clearly' if gap < -_CLEAR else 'somewhat'} better formula than yours."
