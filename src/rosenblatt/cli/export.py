"""`rosenblatt export`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from rosenblatt import exporting
from rosenblatt.cli import arguments
from rosenblatt.cli.console import note
from rosenblatt.layout import printable


def export(
    model: arguments.ModelPath,
    to: Annotated[str, Option(metavar="FORMAT", help="sql, python, excel, onnx, latex or json.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write here.  [default: standard output]")
    ] = None,
    table: Annotated[
        str | None, Option(metavar="NAME", help="The table that SQL reads.  [default: data]")
    ] = None,
    dialect: Annotated[
        str | None, Option(metavar="NAME", help="duckdb, sqlite or postgres.  [default: duckdb]")
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Select a column beside SQL's answers. Can be repeated."),
    ] = None,
    threshold: arguments.Threshold = None,
    positive: arguments.Positive = None,
) -> None:
    """Write a saved model in a form that runs without rosenblatt."""
    out = arguments.unless_terminal(out)
    if out and to in (*exporting.TEXT_FORMATS, *exporting.FILE_FORMATS):
        arguments.check_output(out, to, model)
    fitted = arguments.load_fitted(model, or_any_model=True)
    text = exporting.export(
        fitted,
        to,
        out,
        table=table,
        dialect=dialect,
        keep=keep or None,
        threshold=threshold,
        positive=positive,
    )
    if out:
        note(f"Wrote {out}.", "dim")
    elif text:
        sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
