"""The words for a classifier's scores that the terminal and the sheet share."""

from rosenblatt.tables.report import Report
from rosenblatt.wording import counted, figure, quoted

_HALF = 0.5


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


def threshold_line(report: Report) -> str | None:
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
