"""The part of a report that scores a classifier."""

from rosenblatt.layout import indent, new_grid, say, section, styled
from rosenblatt.tables.report import ClassFigures, Report, Scheme
from rosenblatt.tables.reporting.class_sentences import (
    auc_leads,
    baseline_line,
    rare_class_line,
    threshold_line,
)
from rosenblatt.tables.reporting.sentences import other_score_lines, rows_of

_MOST_CLASSES = 12
_MOST_LISTED = 10


def print_classes(report: Report) -> None:
    rows = rows_of(report.splits[0])
    if report.splits[0].scheme is Scheme.ROWS and report.held_out == report.rows:
        rows = f"every row, held out in {report.folds} folds"
    figures = [] if report.log_loss is None else [f"Log-loss {report.log_loss:.4f}."]
    if auc_leads(report):
        mean = ", as a mean over the classes" if len(report.classes) > 2 else ""
        section(f"AUC {report.auc:.3f}", f"against 0.5 for guessing{mean}")
        figures.insert(0, baseline_line(report))
    else:
        against = f"against {report.baseline:.1%} for always the commonest class"
        section(f"Accuracy {report.score:.1%}", against)
        if report.auc is not None:
            figures.insert(0, f"AUC {report.auc:.3f}.")
    lines = (
        f"The {report.model} model, scored on {rows}.",
        " ".join(figures),
        rare_class_line(report),
        threshold_line(report),
        *other_score_lines(report),
    )
    for line in filter(None, lines):
        say(f"  {line}")
    say("")
    if len(report.classes) > _MOST_CLASSES:
        _commonest_mistakes(report)
        _least_caught(report)
    else:
        _confusion(report)


def _confusion(report: Report) -> None:
    headings = *report.classes, "precision", "recall"
    grid = new_grid("true \\ predicted", *headings, right=range(1, len(headings) + 1))
    for i, (own, row) in enumerate(zip(report.by_class, report.confusion, strict=True)):
        cells = [styled(f"{n:,}", "" if n else "dim") for n in row]
        cells[i] = styled(f"{row[i]:,}", "bold")
        grid.add_row(own.label, *cells, *_precision_and_recall(own))
    indent(grid)


def _commonest_mistakes(report: Report) -> None:
    mistakes = [
        (n, i, j)
        for i, row in enumerate(report.confusion)
        for j, n in enumerate(row)
        if i != j and n
    ]
    grid = new_grid("true", "mistaken for", "rows", right=range(2, 3))
    for n, i, j in sorted(mistakes, reverse=True)[:_MOST_LISTED]:
        grid.add_row(report.classes[i], report.classes[j], f"{n:,}")
    if grid.row_count:
        indent(grid)


def _least_caught(report: Report) -> None:
    missed = [own for own in report.by_class if own.recall is not None and own.recall < 1]
    grid = new_grid("least caught", "rows", "precision", "recall", right=range(1, 4))
    for own in sorted(missed, key=lambda own: own.recall or 0)[:_MOST_LISTED]:
        grid.add_row(own.label, f"{own.rows:,}", *_precision_and_recall(own))
    if grid.row_count:
        say("")
        indent(grid)


def _precision_and_recall(own: ClassFigures) -> list[str]:
    return ["none" if share is None else f"{share:.1%}" for share in (own.precision, own.recall)]
