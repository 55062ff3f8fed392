"""The words that the terminal and the sheet share. They come from the report alone."""

from rosenblatt.reading import Kind
from rosenblatt.tables.formula_report import FittedNumber, Law
from rosenblatt.tables.report import Entrant, Part, Report, Scheme, SplitScore
from rosenblatt.wording import counted, figure, percent, quoted, r_squared_text

_MOST_PARAMETERS = 10  # Of a formula that was not given. The JSON has all.
_CHI_SQUARED_LEVEL = 0.01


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
    if law and law.chi_squared is not None and law.spare:
        lines.append(_chi_squared_line(law.chi_squared, law.spare))
    lead = report.splits[0]
    who = "This formula" if report.hypotheses else f"The {report.model} model"
    how = "" if lead.scheme is Scheme.TEST else f", {refitted(lead)},"
    held = _figures(lead.relative_error, lead.score, lead.error)
    return [*lines, f"{who}{how} on {rows_of(lead)}: {held}.", *other_score_lines(report)]


def other_score_lines(report: Report) -> list[str]:
    """The scores that do not lead, and why."""
    others = report.splits[1:]
    lines = [
        f"On {rows_of(one, among_others=True)}: {figure_of(one, by_auc=report.has_rare_class)}."
        for one in others
    ]
    return [*lines, report.why_it_leads] if report.why_it_leads else lines


def deciding(report: Report) -> SplitScore:
    """The split that the models were compared on."""
    return next(one for one in report.splits if one.decided)


def rows_of(split: SplitScore, *, among_others: bool = False) -> str:
    rows, column = counted(split.held_out, "row"), quoted(str(split.column))
    match split.scheme:
        case Scheme.GROUPS:
            return f"{rows} whose {column} was new to it"
        case Scheme.LATEST:
            return f"the latest {rows} by {column}"
        case Scheme.TEST:
            return f"{rows} of the test table"
        case Scheme.TRAINING:
            return f"the {rows} that it learnt from"
    return f"{rows} held out at random" if among_others else counted(split.held_out, "held-out row")


def figure_of(split: SplitScore, *, by_auc: bool) -> str:
    """The figures that say most."""
    if by_auc and split.auc is not None:
        return f"AUC {split.auc:.3f}, {split.score:.1%} accuracy"
    if split.error is None:
        return f"{split.score:.1%} accuracy"
    return _figures(split.relative_error, split.score, split.error)


def shown_parameters(report: Report) -> list[FittedNumber]:
    """All of a given formula's. Of another, those that the rows determine, if they are few.

    An exact law's errors are only rounding. A category's weights are not determined one by one.
    """
    if (law := report.law) is None or report.hypotheses:
        return list(law.parameters) if law else []
    if law.verdict == "exact" or len(law.parameters) > _MOST_PARAMETERS:
        return []
    return [one for one in law.parameters if one.error is not None]


def _chi_squared_line(chi_squared: float, spare: int) -> str:
    from scipy.special import chdtrc  # Slow to import.

    chance = float(chdtrc(spare, chi_squared))
    meaning = "about what the error bars allow"
    if chance < _CHI_SQUARED_LEVEL:
        meaning = "more scatter than the error bars allow, so the standard errors are widened"
    elif chance > 1 - _CHI_SQUARED_LEVEL:
        meaning = "the error bars are longer than the scatter"
    freedom = f"{counted(spare, 'degree')} of freedom"
    return f"χ² = {figure(chi_squared)} on {freedom}: {meaning}."


def refitted(split: SplitScore) -> str:
    if split.scheme is Scheme.TRAINING:
        return "as fitted"
    if split.scheme is Scheme.LATEST:
        return "refitted on the earlier rows"
    return f"refitted in {split.folds} folds" if split.folds > 1 else "refitted on the other rows"


def _figures(relative_error: float | None, score: float, error: float | None) -> str:
    """The measure that decided the choice comes first."""
    first = "" if relative_error is None else f"RMS relative error {percent(relative_error)}, "
    return f"{first}R² {r_squared_text(score)}, RMS error {figure(error or 0.0)}"
