"""`rosenblatt predict`."""

import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from rosenblatt.cli import arguments
from rosenblatt.cli.console import note, progress
from rosenblatt.cli.startup import import_arrow
from rosenblatt.layout import printable
from rosenblatt.tables import ReadOptions
from rosenblatt.wording import counted, percent, quoted, r_squared_text

if TYPE_CHECKING:
    from rosenblatt.report.facts import Report
    from rosenblatt.tables.predictor import Score


def predict(
    model: arguments.ModelPath,
    tables: arguments.TablePaths,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write here: CSV, or .parquet.  [default: standard output]"),
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add a column for each class.")
    ] = False,
    threshold: arguments.Threshold = None,
    positive: arguments.Positive = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Copy a column beside the answers. Can be repeated."),
    ] = None,
    interval: Annotated[
        float | None,
        Option(metavar="LEVEL", help="Add low and high for a new measurement, such as 0.95."),
    ] = None,
    reasons: Annotated[
        int | None,
        Option(metavar="N", help="Add each row's N largest contributions, in words."),
    ] = None,
    header: arguments.Header = None,
    skip: arguments.Skip = None,
    separator: arguments.Separator = None,
    decimal: arguments.Decimal = None,
    dates: arguments.Dates = None,
    encoding: arguments.Encoding = "utf-8",
    sheet: arguments.Sheet = None,
    missing: arguments.Missing = None,
    totals: arguments.Totals = None,
    last_year: arguments.LastYear = None,
) -> None:
    """Write a prediction for each row of a table."""
    options = ReadOptions(
        header, skip, separator, decimal, dates, encoding, sheet, missing or (), totals, last_year
    )
    if out := arguments.unless_terminal(out):
        arguments.check_output(out, "answers", *tables, model)
    # Standard output too gets nothing until the last row has been checked.
    with tempfile.TemporaryDirectory(prefix="rosenblatt-") as folder:
        path = out or Path(folder, "answers.csv")
        with progress("Predicting"):
            import_arrow()
            fitted = arguments.load_fitted(model)
            score = fitted.write_predictions(
                tables,
                path,
                options,
                probabilities=probabilities,
                keep=keep or (),
                interval=interval,
                reasons=reasons,
                threshold=threshold,
                positive=positive,
            )
        if not out:
            _print(path)
    if line := _score_line(fitted.facts, score):
        note(line)


def _score_line(report: "Report", score: "Score") -> str | None:
    """The measure that the model was chosen by comes first."""
    from rosenblatt.report.summary import by_relative_error, catches

    value, rows = score
    if value is None:
        return None
    first = ""
    if by_relative_error(report) and score.relative_error is not None:
        first = f"RMS relative error {percent(score.relative_error)}, "
    figures = f"Accuracy {value:.1%}" if report.classes else f"{first}R² {r_squared_text(value)}"
    if score.auc is not None:
        figures = f"AUC {score.auc:.3f}, accuracy {value:.1%}"
    if score.weighted:
        figures += f", weighted by {quoted(str(report.weight))},"
    model = "formula" if report.hypotheses else f"{report.model} model"
    line = f"{figures} on {counted(rows, 'row')} of this table, by the saved {model}."
    return f"{line} {catches(*score.catch)}" if score.catch else line


def _print(path: Path) -> None:
    with path.open(encoding="utf-8", newline="") as file:
        while text := file.read(1 << 16):
            sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
    sys.stdout.flush()
