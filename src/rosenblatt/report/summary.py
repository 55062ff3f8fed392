"""The sections that any model's report has, and the sentences that its sheet shares with them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rosenblatt.model.schema import Kind
from rosenblatt.report.facts import (
    MOST_RANKED,
    ClassFigures,
    ColumnEffect,
    ColumnReport,
    ComparedModel,
    Part,
    Report,
    Scheme,
    SplitScore,
    Standing,
)
from rosenblatt.report.sections import Bar, Cell, Grid, Line, Section, Style, in_style
from rosenblatt.wording import cell_text, counted, figure, percent, quoted, r_squared_text

_MOST_COLUMNS, _MOST_CLASSES, _MOST_LISTED = 25, 12, 10
_PARTS_IN_ALL, _FEWEST_PARTS = 24, 4  # Lines for values and words: shared out, and for each column.
_HALF = 0.5
_NOUNS: dict[Kind | None, str] = {Kind.TEXT: "word", Kind.SPARSE: "feature"}
_STANDINGS = {
    Standing.CHOSEN: "chosen",
    Standing.TIED: "as good, within chance, but no simpler",
    Standing.RULED_OUT: "as good here, but the training rows favour another",
    Standing.FALSE_ZEROS: "as good, but it predicts 0 for rows that are above it",
    Standing.PASSED_OVER: "",
    Standing.WORSE: "",
}
_SCATTER = {
    "poisson": "grows as the root of the value",
    "tweedie": "grows almost in proportion to the value",
    "relative": "grows in proportion to the value",
}


def what_was_read(report: Report) -> Section:
    passed = {
        f"{counted(report.lines_above, 'line')} above the table": report.lines_above,
        f"{counted(report.lines_below, 'line')} below the table": report.lines_below,
        counted(report.remarks, "remark"): report.remarks,
        f"{counted(report.rows_without_target, 'row')} with no target": report.rows_without_target,
        counted(report.blank_rows, "blank row"): report.blank_rows,
    }
    left_out = ", ".join(what for what, count in passed.items() if count)
    aim = counted(len(report.classes), "class", "classes") if report.classes else "numbers"
    rows = [[*in_style("strong", report.target, "target"), aim]]
    for alike in _alike(report.columns):
        first = alike[0]
        name = f"{first.name} and {len(alike) - 1:,} more" if len(alike) > 1 else first.name
        rows.append(
            in_style("aside" if first.left_out else "", name, first.kind or "", _use(alike))
        )
    size = f"{counted(report.rows, 'row')} × {counted(len(report.columns) + 1, 'column')}"
    blocks: list[str | Grid] = [f"Left out: {left_out}."] if left_out else []
    blocks += [Grid(("", "", ""), rows)]
    blocks += [f"The target is taken for {report.task}: {report.task_reason}."]
    return Section("Read", f"{size}, {report.format}", blocks)


def _alike(columns: Sequence[ColumnReport]) -> list[list[ColumnReport]]:
    """In a wide table, columns that were used alike share a line."""
    if len(columns) <= _MOST_COLUMNS:
        return [[column] for column in columns]
    groups: defaultdict[object, list[ColumnReport]] = defaultdict(list)
    for column in columns:
        groups[column.kind, column.left_out].append(column)
    return list(groups.values())


def _use(alike: list[ColumnReport]) -> str:
    column, missing = alike[0], sum(one.missing for one in alike)
    if column.left_out:
        return f"left out: {column.left_out}"
    parts = []
    if len(alike) == 1 and column.values is not None:
        parts.append(counted(column.values, _NOUNS.get(column.kind, "value")))
        if (unused := column.values + bool(missing) - column.features) > 0:  # Missing is a value.
            parts[0] += f" ({unused:,} too rare)"
    if missing:
        parts.append(f"{missing:,} missing")
        if len(alike) == 1 and column.fill is not None:
            parts.append(f"filled with {cell_text(column.fill, as_date=column.kind is Kind.DATE)}")
    return ", ".join(parts)


def comparison(report: Report) -> Section:
    has_auc = report.has_rare_class and all(one.auc is not None for one in report.comparison)
    rows = []
    for one in report.comparison:
        figures = _compared_figures(one, has_auc=has_auc)
        standing = _STANDINGS.get(one.standing, f"undefined on {counted(one.undefined, 'row')}")
        style: Style = "strong" if one.standing is Standing.CHOSEN else ""
        rows.append(in_style(style, one.model, *figures.values(), standing))
    blocks: list[str | Grid] = [Grid(("model", *figures, ""), rows, range(1, len(figures) + 1))]
    if any(one.standing is Standing.RULED_OUT for one in report.comparison):
        blocks.append("The training rows decide, since the law is exact or the rows are few.")
    elif report.chosen.deviance is not None:
        blocks.append(
            f"The scatter grows with the value, so the deviance of the {report.compared_by} loss "
            "decides. R² follows the largest rows."
        )
    elif by_relative_error(report):
        blocks.append("Relative error decides. R² follows the largest rows.")
    elif report.sigma:
        blocks.append(
            "Errors in units of the error bars decide. These figures do not use the bars."
        )
    elif report.balanced:
        what = "the mistakes" if report.chosen.log_loss is None else "this log-loss"
        blocks.append(f"Each class counts alike in {what}, by which the model is chosen.")
    split = report.deciding
    return Section("Compared", f"each model {refitted(split)}, on {rows_of(split)}", blocks)


def _compared_figures(one: ComparedModel, *, has_auc: bool) -> dict[str, str]:
    """By their headings. The measure that decided comes first."""
    figures = {"fitted numbers": "not readable" if one.size is None else f"{one.size:,}"}
    if one.log_loss is not None:
        figures["log-loss"] = f"{one.log_loss:.4f}"
    if one.deviance is not None:
        figures["deviance"] = figure(one.deviance)
    if has_auc:
        figures["AUC"] = f"{one.auc:.3f}"
    if one.relative_error is not None:
        figures["relative error"] = percent(one.relative_error)
    if one.error is None:
        return figures | {"accuracy": f"{one.score:.1%}"}
    return figures | {"R²": r_squared_text(one.score), "RMS error": figure(one.error)}


def scores(report: Report) -> Section:
    if not report.classes:
        first, *others = score_lines(report)
        return Section("Score", first, others)
    rows = rows_of(report.splits[0])
    if report.splits[0].scheme is Scheme.ROWS and report.held_out == report.rows:
        rows = f"every row, held out in {report.folds} folds"
    figures = [] if report.log_loss is None else [f"Log-loss {report.log_loss:.4f}."]
    if auc_leads(report):
        mean = ", as a mean over the classes" if len(report.classes) > 2 else ""
        title, detail = f"AUC {report.auc:.3f}", f"against 0.5 for guessing{mean}"
        figures.insert(0, baseline_line(report))
    else:
        title = f"Accuracy {report.score:.1%}"
        detail = f"against {report.baseline:.1%} for always the commonest class"
        if report.auc is not None:
            figures.insert(0, f"AUC {report.auc:.3f}.")
    lines = (
        f"The {report.model} model, scored on {rows}.",
        " ".join(figures),
        rare_class_line(report),
        _threshold_line(report),
        *_other_score_lines(report),
    )
    grids = _mistakes(report) if len(report.classes) > _MOST_CLASSES else [_confusion(report)]
    spaced = (block for grid in grids if grid.rows for block in ("", grid))
    return Section(title, detail, [*filter(None, lines), *spaced])


def _confusion(report: Report) -> Grid:
    rows: list[list[Cell]] = []
    for i, (own, counts) in enumerate(zip(report.by_class, report.confusion, strict=True)):
        cells = [Line(f"{n:,}", "" if n else "aside") for n in counts]
        cells[i] = Line(f"{counts[i]:,}", "strong")
        rows.append([own.label, *cells, *_precision_and_recall(own)])
    headings = "true \\ predicted", *report.classes, "precision", "recall"
    return Grid(headings, rows, range(1, len(headings)))


def _mistakes(report: Report) -> Iterator[Grid]:
    """Of many classes: the commonest mistakes, and the classes that are caught least."""
    cells = ((n, i, j) for i, row in enumerate(report.confusion) for j, n in enumerate(row))
    commonest = sorted(((n, i, j) for n, i, j in cells if n and i != j), reverse=True)
    rows = [
        [report.classes[i], report.classes[j], f"{n:,}"] for n, i, j in commonest[:_MOST_LISTED]
    ]
    yield Grid(("true", "mistaken for", "rows"), rows, range(2, 3))
    missed = [own for own in report.by_class if own.recall is not None and own.recall < 1]
    least = sorted(missed, key=lambda own: own.recall or 0)[:_MOST_LISTED]
    rows = [[own.label, f"{own.rows:,}", *_precision_and_recall(own)] for own in least]
    yield Grid(("least caught", "rows", "precision", "recall"), rows, range(1, 4))


def _precision_and_recall(own: ClassFigures) -> list[str]:
    return ["none" if share is None else f"{share:.1%}" for share in (own.precision, own.recall)]


def is_worth_ranking(report: Report) -> bool:
    """A formula of one column, an exact one or a given one says it all."""
    if report.hypotheses or not report.ranking:
        return False
    has_values = any(part.value is not None for entry in report.ranking for part in entry.parts)
    is_exact = report.law is not None and report.law.verdict == "exact"
    return not is_exact and (len(report.ranking) > 1 or has_values)


def ranking(report: Report) -> Section:
    shown = report.ranking[:MOST_RANKED]
    with_values = sum(any(part.value is not None for part in entry.parts) for entry in shown)
    most_parts = max(_PARTS_IN_ALL // max(with_values, 1), _FEWEST_PARTS)
    rows: list[list[Cell]] = []
    for entry in shown:
        rows.append([entry.column, *effect_cells(report, entry)])
        if not entry.parts:
            continue
        if entry.parts[0].value is None:
            rows[-1].append(_per_unit(report, entry.column, entry.parts[0]))
        elif entry.effect:
            rows += _value_rows(report, entry.column, entry.parts[:most_parts])
        else:
            rows[-1].append("too uncertain to tell from 0")
    blocks: list[str | Line | Grid] = [
        f"Effect is how far a column typically moves {report.effect_on} (a standard deviation)."
    ]
    if with_values:
        blocks.append("A category's weights are measured from its average.")
    weights = "weight" if any(entry.parts for entry in shown) else ""
    blocks += [
        Grid(("column", "effect", "", weights), rows, range(1, 2)),
        *smaller(report, "column"),
    ]
    return Section("Columns that matter", f"to the {report.model} model", blocks)


def effect_cells(report: Report, entry: ColumnEffect) -> tuple[str, Bar]:
    text = f"{entry.effect:.2f}" if report.classes else figure(entry.effect, 3)
    return text, Bar(entry.effect / (report.ranking[0].effect or 1))


def smaller(report: Report, noun: str) -> Iterator[Line]:
    if (rest := len(report.ranking) - MOST_RANKED) > 0:
        more = counted(rest, f"more {noun}")
        yield Line(f"Smaller still: {more}. --json has the whole model.", "aside")


def part_name(report: Report, column: str, part: Part) -> str:
    """Name a value or a word, where it is shown under its column."""
    match report.kind_of(column):
        case Kind.SPARSE:
            return f"feature {part.value}"
        case Kind.TEXT:
            return f'"{part.value}"'
    return part.value or "missing"


def _value_rows(report: Report, column: str, parts: Sequence[Part]) -> Iterator[list[Cell]]:
    for part in sorted(parts, key=lambda part: -part.weights[0][1]):
        name = f"  {part_name(report, column, part)}"
        if part.share is not None:
            name += f" ({part.share:.0%} of rows)" if part.share >= 0.01 else " (under 1% of rows)"
        yield [Line(name, "aside"), "", "", _weights(report, part)]
    features = next(one.features for one in report.columns if one.name == column)
    if features > len(parts):
        yield [Line(f"  and {features - len(parts):,} more", "aside")]


def _weights(report: Report, part: Part) -> str:
    """Name the class beside each weight, where there are more than two."""
    texts = []
    for label, weight in part.weights:
        number = ("+" if weight > 0 else "") + figure(weight, 3)
        texts.append(f"{number} for {label}" if len(report.classes) > 2 else number)
    return ", ".join(texts)


def _per_unit(report: Report, column: str, part: Part) -> str:
    weights = _weights(report, part)
    unit = "day" if report.kind_of(column) is Kind.DATE else "unit"
    return f"per {unit}: {weights}" if len(part.weights) > 1 else f"{weights} per {unit}"


def notes(report: Report) -> Section:
    return Section("", "", [Line(f"Note: {note}", "warning") for note in report.notes])


def by_relative_error(report: Report) -> bool:
    return report.chosen.relative_error is not None


def auc_leads(report: Report) -> bool:
    return report.has_rare_class and report.auc is not None


def baseline_line(report: Report) -> str:
    return (
        f"Accuracy {report.score:.1%}, against {report.baseline:.1%} for always the commonest "
        "class."
    )


def catches(label: str, caught: int, rows: int, answers: int) -> str:
    """Of the `rows` of a class, so many were `caught` among all `answers` of that class."""
    alarms = counted(answers - caught, "false alarm")
    return f"It catches {caught:,} of the {counted(rows, 'row')} of {quoted(label)}, with {alarms}."


def rare_class_line(report: Report) -> str | None:
    if not report.has_rare_class or report.rarest_class is None:
        return None
    k = report.classes.index(report.rarest_class)
    own = report.by_class[k]
    if own.recall is None:
        return f"None of these rows is of the rare class, {quoted(own.label)}."
    answers = sum(row[k] for row in report.confusion)
    line = catches(own.label, report.confusion[k][k], own.rows, answers)
    return f"{line} By weight it catches {own.recall:.1%}." if report.weight else line


def _threshold_line(report: Report) -> str | None:
    """What it would take to catch half of a rare class, of two, that is mostly missed."""
    if not report.has_rare_class or len(report.classes) > 2 or not report.class_curves:
        return None
    [curves] = report.class_curves
    if (report.by_class[report.classes.index(curves.label)].recall or 0) >= _HALF:
        return None
    points = zip(curves.thresholds, curves.precisions, curves.recalls, strict=True)
    threshold, precision, recall = next(point for point in points if point[2] >= _HALF)
    return (
        f"With predict --threshold {figure(threshold, 3)} it would catch about {recall:.0%}, and "
        f"{figure(100 * precision, 2)}% of its answers of {quoted(curves.label)} would be right."
    )


def score_lines(report: Report) -> list[str]:
    """For numbers: the figures of the fits that stood in for the model, and its loss."""
    lead = report.splits[0]
    who = "This formula" if report.hypotheses else f"The {report.model} model"
    how = "" if lead.scheme is Scheme.TEST else f", {refitted(lead)},"
    held = number_figures(lead.relative_error, lead.score, lead.error)
    lines = [f"{who}{how} on {rows_of(lead)}: {held}.", *_other_score_lines(report)]
    if report.loss == "squared":
        bars = f", weighted by the error bars in {quoted(report.sigma)}" if report.sigma else ""
        lines.append(f"Loss: squared{bars}.")
    elif report.loss:
        plus = f" plus {report.floor:.3g}" if report.floor else ""
        lines.append(f"Loss: {report.loss}, for scatter that {_SCATTER[report.loss]}{plus}.")
    return lines


def _other_score_lines(report: Report) -> list[str]:
    """The scores that do not lead, and why."""
    lines = [
        f"On {rows_of(one, among_others=True)}: {figure_of(one, by_auc=report.has_rare_class)}."
        for one in report.splits[1:]
    ]
    return [*lines, report.why_it_leads] if report.why_it_leads else lines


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


def refitted(split: SplitScore) -> str:
    if split.scheme is Scheme.TRAINING:
        return "as fitted"
    if split.scheme is Scheme.LATEST:
        return "refitted on the earlier rows"
    return f"refitted in {split.folds} folds" if split.folds > 1 else "refitted on the other rows"


def figure_of(split: SplitScore, *, by_auc: bool) -> str:
    """The figures that say most."""
    if by_auc and split.auc is not None:
        return f"AUC {split.auc:.3f}, {split.score:.1%} accuracy"
    if split.error is None:
        return f"{split.score:.1%} accuracy"
    return number_figures(split.relative_error, split.score, split.error)


def number_figures(relative_error: float | None, score: float, error: float | None) -> str:
    first = "" if relative_error is None else f"RMS relative error {percent(relative_error)}, "
    return f"{first}R² {r_squared_text(score)}, RMS error {figure(error or 0.0)}"
