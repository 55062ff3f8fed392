"""`rosenblatt predict`."""

import io
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from rosenblatt.cli import arguments
from rosenblatt.cli.console import note, printable, progress
from rosenblatt.files import atomic_write
from rosenblatt.tables import ReadOptions
from rosenblatt.tables.wording import counted


def predict(
    model: arguments.ModelPath,
    table: arguments.TablePath,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write here.  [default: standard output]")
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add a column for each class.")
    ] = False,
    header: arguments.Header = None,
    skip: arguments.Skip = None,
    separator: arguments.Separator = None,
    decimal: arguments.Decimal = None,
    dates: arguments.Dates = None,
    encoding: arguments.Encoding = "utf-8",
) -> None:
    """Write a prediction for each row of a table, as CSV."""
    options = ReadOptions(header, skip, separator, decimal, dates, encoding)
    if out:
        arguments.check_destination(out, table, model)
    with progress("Predicting"):
        fitted = arguments.load_table_model(model)
        predictions = fitted.apply(table, options, probabilities=probabilities)
    if out:
        with atomic_write(out) as path, path.open("w", encoding="utf-8", newline="") as file:
            predictions.write_csv(file)
    elif sys.stdout.isatty():
        predictions.write_csv(text := io.StringIO())
        sys.stdout.write(printable(text.getvalue()))
    else:
        predictions.write_csv(sys.stdout)
    sys.stdout.flush()
    if (score := predictions.score) is not None:
        from rosenblatt.cli.formula_report import r_squared

        figure = f"Accuracy {score:.1%}" if fitted.report_.classes else f"R² {r_squared(score)}"
        note(f"{figure} on {counted(predictions.scored, 'row')}.")
