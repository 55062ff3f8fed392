"""The sections on a formula: its text, its verdict, its parameters and its rivals."""

from collections.abc import Iterator

from rosenblatt.model.expression.text import quoted
from rosenblatt.report import summary
from rosenblatt.report.facts import (
    MOST_SHORT_TERMS,
    Difference,
    FittedNumber,
    Hypothesis,
    Law,
    Report,
    Scheme,
)
from rosenblatt.report.sections import Grid, Line, Section, Style, in_style
from rosenblatt.wording import counted, figure, interval_text, listed, percent, with_error

_MOST_PARAMETERS = 10  # Of a formula that was not given. The JSON has all.
_LONGEST_RIVAL = 100  # Characters.
_CHI_SQUARED_LEVEL, _F_LEVEL = 0.01, 0.05
_SLIGHT, _CLEAR = 4, 10  # The usual marks for a gap in AICc.


def sections(report: Report, law: Law) -> Iterator[Section]:
    if report.hypotheses:
        text = Line(f"{quoted(report.target)} = {law.shape}", "result")
    elif law.terms > MOST_SHORT_TERMS:
        text = Line(
            f"{quoted(report.target)} = a sum of {law.terms:,} terms, all of them in --json."
        )
    else:
        text = Line(f"{quoted(report.target)} = {report.formula}", "result")
    is_doubtful = law.verdict in ("approximate", "undecided")
    verdict = Line(verdict_line(law), "warning" if is_doubtful else "")
    yield Section("Formula", _origin(report), [text, "", verdict, *score_lines(report)])
    if shown_parameters(report):
        yield _parameters(report, law)
    elif law.exponents:
        yield _exponents(law)
    if report.by and law.differences:
        yield _differences(report, law)
    yield from _runners_up(report, law)


def verdict_line(law: Law) -> str:
    return f"Verdict: {law.verdict}. {law.sentence}"


def score_lines(report: Report) -> list[str]:
    """A formula's own figures, if the model is one, and then those of any model."""
    lines, law = [], report.law
    if law and law.training_rows and law.training_score is not None:
        figures = law.training_relative_error, law.training_score, law.training_error
        rows = counted(law.training_rows, "training row")
        lines.append(f"This formula, on its {rows}: {summary.number_figures(*figures)}.")
    if law and law.chi_squared is not None and law.spare:
        lines.append(_chi_squared_line(law.chi_squared, law.spare))
    return [*lines, *summary.score_lines(report)]


def _chi_squared_line(chi_squared: float, freedom: int) -> str:
    from scipy.special import chdtrc  # Slow to import.

    chance = float(chdtrc(freedom, chi_squared))
    meaning = "about what the error bars allow"
    if chance < _CHI_SQUARED_LEVEL:
        meaning = "more scatter than the error bars allow, so the standard errors are widened"
    elif chance > 1 - _CHI_SQUARED_LEVEL:
        meaning = "the error bars are longer than the scatter"
    return f"χ² = {figure(chi_squared)} on {counted(freedom, 'degree')} of freedom: {meaning}."


def _origin(report: Report) -> str:
    if not report.hypotheses:
        return f"from the {report.model} model"
    numbers = [one.number for one in report.hypotheses if one.number]
    [own] = [one.number for one in report.hypotheses if one.model == report.model]
    which = f"number {own} of {len(numbers)}" if len(numbers) > 1 else "fitted"
    return f"{which}, with parameters for each {quoted(report.by)}" if report.by else which


def shown_parameters(report: Report) -> list[FittedNumber]:
    """All of a given formula's. Of another, those that the rows determine, if they are few.

    An exact law has no uncertainty. A category's weights are not determined one by one.
    """
    if (law := report.law) is None or report.hypotheses:
        return list(law.parameters) if law else []
    if law.verdict == "exact" or len(law.parameters) > _MOST_PARAMETERS:
        return []
    return [one for one in law.parameters if one.error is not None]


def _parameters(report: Report, law: Law) -> Section:
    shown, rows = shown_parameters(report), []
    for one in shown:
        if one.group is None:
            interval = interval_text(one.low, one.high, one.error)
            remark = f"{interval} (shared)".strip() if report.by else interval
            rows.append([f"{quoted(one.name)} = {with_error(one.value, one.error)}", remark])
    blocks: list[str | Line | Grid] = []
    if not report.hypotheses:
        blocks.append(f"{quoted(report.target)} = {law.shape}")
    blocks.append(Grid(("", ""), rows))
    if report.by:
        blocks.append(_by_group(report.by, [one for one in shown if one.group is not None]))
    if report.hypotheses or len(shown) == len(law.parameters):
        for names in law.inseparable:
            what = "tell {} apart" if len(names) > 1 else "determine {}"
            blocks.append(Line(f"The rows cannot {what.format(listed(names, 8))}.", "warning"))
    for snapped in law.snapped:
        free = with_error(snapped.value, snapped.error)
        rounded = f"The search rounded {snapped.what} to {snapped.simple:.6g}."
        blocks.append(f"{rounded} Left free, it is {free}.")
    return Section("Parameters", "± one standard error", blocks)


def _by_group(by: str, parameters: list[FittedNumber]) -> Grid:
    cells = {(one.group, one.name): with_error(one.value, one.error) for one in parameters}
    names = list(dict.fromkeys(one.name for one in parameters))
    groups = dict.fromkeys(one.group for one in parameters)
    rows = [[group or "missing", *(cells[group, name] for name in names)] for group in groups]
    return Grid((by, *names), rows)


def _differences(report: Report, law: Law) -> Section:
    rows = [
        ["the whole curve" if one.name is None else quoted(one.name), *_finding(one)]
        for one in law.differences
    ]
    blocks: list[str | Line | Grid] = [Grid(("", "", ""), rows)]
    if [one.name for one in law.differences if one.p is not None and one.p < _F_LEVEL] == [None]:
        blocks.append(
            "The groups differ, but the parameters can stand in for each other. --share some."
        )
    if (lead := report.splits[0]).scheme is Scheme.GROUPS:
        doubt = (
            "These tests take the rows as independent. Where rows with the same "
            f"{quoted(str(lead.column))} are alike, p is too small."
        )
        blocks.append(Line(doubt, "warning"))
    detail = f"between the groups of {quoted(str(report.by))}, by an F-test each"
    return Section("Differences", detail, blocks)


def _finding(difference: Difference) -> tuple[str, str]:
    if difference.f is None or difference.p is None:
        return "cannot be tested on these rows", ""
    p = "p < 1e-15" if difference.p < 1e-15 else f"p = {difference.p:.2g}"
    words = "differs" if difference.p < _F_LEVEL else "no difference found"
    return words, f"F = {figure(difference.f, 3)}, {p}"


def _exponents(law: Law) -> Section:
    """Terms that share an exponent have it once. Its value shows where it stands in the formula."""
    rows: dict[tuple[str, str], None] = {}
    for one in law.exponents:
        error = "unknown" if one.error is None else figure(one.error, 2)
        rows[quoted(one.column), f"{one.value:.6g} ± {error}"] = None
    detail = "± one standard error, from the training rows"
    return Section("Free exponents", detail, [Grid(("", ""), list(rows))])


def _runners_up(report: Report, law: Law) -> Iterator[Section]:
    """The chosen formula stands first, by the same measure on the same rows."""
    if not (brief := [one for one in law.runners_up if len(one.formula) <= _LONGEST_RIVAL]):
        return
    measure, own = "error", law.training_error
    text = percent if brief[0].relative else figure
    if report.sigma:
        measure, own = "weighted error", law.training_weighted_error
    elif brief[0].relative:
        measure, own = "relative error", law.training_relative_error
    name = "the chosen formula"
    if report.model != "product":
        name += f", from the {report.model} model"
    size = f"{report.chosen.size:,}"
    rows = [] if own is None else [in_style("strong", "", size, text(own), name)]
    rows += [
        [str(one.number or ""), f"{one.size:,}", text(one.error), one.formula] for one in brief
    ]
    grid = Grid(("--pick", "fitted numbers", measure, ""), rows, range(3))
    detail = f"from the product model, with their RMS {measure} on the training rows"
    yield Section("Runners-up", detail, [grid])


def ranked(report: Report) -> Section:
    """The user's formulas, and beside them the best of any other model."""
    measure = "relative error" if summary.by_relative_error(report) else "error"
    text = percent if summary.by_relative_error(report) else figure
    [chosen] = [one for one in report.hypotheses if one.model == report.model]
    rows, lines = [], []
    for one in report.hypotheses:
        above_best = "too few rows" if one.aicc is None else f"{one.aicc:z,.1f}"
        formula = one.formula[:_LONGEST_RIVAL] + "…" * (len(one.formula) > _LONGEST_RIVAL)
        name = str(one.number or ("search" if one.model == "product" else one.model))
        style: Style = "strong" if one is chosen else ""
        cells = name, f"{one.size:,}", above_best, text(one.error), one.verdict, formula
        rows.append(in_style(style, *cells))
        gap = None if one.aicc is None or chosen.aicc is None else one.aicc - chosen.aicc
        if one.number is None:
            lines.append(_against(one, chosen, gap))
        elif one is not chosen and gap is not None and abs(gap) < _SLIGHT:
            lines.append(
                f"The rows do not decide between formulas {chosen.number} and {one.number}."
            )
    grid = Grid(("--pick", "fitted numbers", "ΔAICc", measure, "verdict", ""), rows, range(4))
    held_out = summary.rows_of(report.deciding)
    detail = f"by AICc, where lower is better, with the RMS {measure} on {held_out}"
    return Section("Ranked", detail, [grid, *lines])


def _against(rival: Hypothesis, chosen: Hypothesis, gap: float | None) -> str:
    who = "The search" if rival.model == "product" else f"The {rival.model} model"
    if rival.same_curve:
        return f"{who} finds the same curve as yours."
    if gap is None:
        return f"{who} has too few rows to be ranked against yours."
    if gap > _CLEAR:
        return f"{who} finds nothing as good as yours."
    if gap > -_SLIGHT:
        return f"{who} finds nothing clearly better than yours."
    if rival.error >= chosen.error:
        return f"{who} finds a lower AICc than yours, but no lower error on held-out rows."
    return f"{who} finds a {'clearly' if gap < -_CLEAR else 'somewhat'} better formula than yours."
