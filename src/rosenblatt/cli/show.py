"""`rosenblatt show`."""

from pathlib import Path
from typing import TYPE_CHECKING

from rosenblatt.cli import arguments
from rosenblatt.cli.console import note

if TYPE_CHECKING:
    from rosenblatt.tables import TableModel


def show(
    model: arguments.ModelPath, plot: arguments.Plot = None, json: arguments.Json = False
) -> None:
    """Print a saved model's report again."""
    if plot:
        arguments.check_picture(plot, model)
    fitted = arguments.load_table_model(model)
    from rosenblatt.cli.report import print_report

    print_report(fitted, as_json=json)
    if plot:
        draw(fitted, plot, quietly=json)


def draw(model: "TableModel", path: Path, *, quietly: bool, runners_up: int = 0) -> None:
    from rosenblatt import plot

    plot.save(plot.sheet(model, runners_up=runners_up), path)
    if not quietly:
        note(f"Wrote {path}.", "dim")
