"""The part of a report that ranks the columns."""

from math import exp

from rich.table import Table
from rich.text import Text

from rosenblatt.layout import indent, new_grid, out, say, section, styled
from rosenblatt.reading import Kind
from rosenblatt.tables.report import ColumnEffect, Part, Report
from rosenblatt.tables.reporting.sentences import kind_of, part_name
from rosenblatt.wording import counted, figure, quoted, r_squared_text

_MOST_COLUMNS = 12
_PARTS_IN_ALL, _FEWEST_PARTS = 24, 4  # Lines for values and words: shared out, and for each column.
_LONGEST_BAR = 12


def print_ranking(report: Report) -> None:
    shown = report.ranking[:_MOST_COLUMNS]
    if shown[0].shape:
        _print_terms(report, shown)
        return
    section("Columns that matter", f"to the {report.model} model")
    say(f"  Effect is how far a column typically moves {report.effect_on} (a standard deviation).")
    with_values = sum(any(part.value is not None for part in entry.parts) for entry in shown)
    if with_values:
        say("  A category's weights are measured from its average.")
    weighted = any(entry.parts for entry in shown)
    grid = new_grid("column", "effect", "", "weight" if weighted else "", right=range(1, 2))
    most_parts = max(_PARTS_IN_ALL // max(with_values, 1), _FEWEST_PARTS)
    for entry in shown:
        cells = entry.column, _effect(report, entry), _bar(entry, shown[0])
        if not entry.parts:
            grid.add_row(*cells)
        elif entry.parts[0].value is None:
            grid.add_row(*cells, _per_unit(report, entry.column, entry.parts[0]))
        elif not entry.effect:
            grid.add_row(*cells, "too uncertain to tell from 0")
        else:
            grid.add_row(*cells)
            _add_values(grid, report, entry.column, entry.parts[:most_parts])
    indent(grid)
    if rest := len(report.ranking) - len(shown):
        say(f"  Smaller still: {counted(rest, 'more column')}. --json has the whole model.", "dim")


def _print_terms(report: Report, shown: tuple[ColumnEffect, ...]) -> None:
    section("Terms that matter", f"to the {report.model} model")
    if report.multiplies:
        say(
            f"  The terms multiply. Effect is the factor by which one typically moves "
            f"{quoted(report.target)}, up or down."
        )
    else:
        say(
            f"  Effect is how far a term typically moves {report.effect_on} (a standard deviation)."
        )
    if any(" × " in entry.column for entry in shown):
        say("  A pair's line is about what it adds to its two columns' own terms.")
    grid = new_grid("term", "effect", "", "shape", right=range(1, 2))
    for entry in shown:
        effect = f"×{exp(entry.effect):.2f}" if report.multiplies else _effect(report, entry)
        grid.add_row(entry.column, effect, _bar(entry, shown[0]), entry.shape)
    indent(grid)
    if rest := len(report.ranking) - len(shown):
        say(f"  Smaller still: {counted(rest, 'more term')}. --json has the whole model.", "dim")
    if first := report.first_terms:
        alone, whole = _score_text(report, first.score), _score_text(report, first.whole)
        say(
            f"  On {counted(first.rows, 'training row')}, the first {first.terms} terms alone give "
            f"{alone}, and all {len(report.ranking):,} give {whole}."
        )


def _add_values(grid: Table, report: Report, column: str, parts: tuple[Part, ...]) -> None:
    for part in sorted(parts, key=lambda part: -part.weights[0][1]):
        name = f"  {part_name(report, column, part)}{_share(part)}"
        grid.add_row(styled(name, "dim"), "", "", _weights(report, part))
    features = next(one.features for one in report.columns if one.name == column)
    if features > len(parts):
        grid.add_row(styled(f"  and {features - len(parts):,} more", "dim"))


def _effect(report: Report, entry: ColumnEffect) -> str:
    return f"{entry.effect:.2f}" if report.classes else figure(entry.effect, 3)


def _bar(entry: ColumnEffect, largest: ColumnEffect) -> Text:
    length = round(_LONGEST_BAR * entry.effect / (largest.effect or 1))
    return styled(("#" if out.options.ascii_only else "█") * length, "cyan")


def _weights(report: Report, part: Part) -> str:
    """Name the class beside each weight, where there are more than two."""
    texts = []
    for label, weight in part.weights:
        number = ("+" if weight > 0 else "") + figure(weight, 3)
        texts.append(f"{number} for {label}" if len(report.classes) > 2 else number)
    return ", ".join(texts)


def _per_unit(report: Report, column: str, part: Part) -> str:
    weights = _weights(report, part)
    unit = "day" if kind_of(report, column) is Kind.DATE else "unit"
    return f"per {unit}: {weights}" if len(part.weights) > 1 else f"{weights} per {unit}"


def _share(part: Part) -> str:
    if part.share is None:
        return ""
    return f" ({part.share:.0%} of rows)" if part.share >= 0.01 else " (under 1% of rows)"


def _score_text(report: Report, score: float) -> str:
    if report.has_rare_class:
        return f"AUC {score:.3f}"
    return f"{score:.1%} accuracy" if report.classes else f"R² {r_squared_text(score)}"
