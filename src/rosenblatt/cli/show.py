"""`rosenblatt show`."""

from collections.abc import Callable
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rosenblatt
from rosenblatt.cli import arguments
from rosenblatt.cli.console import note
from rosenblatt.report.sections import print_sections

if TYPE_CHECKING:
    from rosenblatt.report.facts import Report
    from rosenblatt.tables import TableModel


def show(
    model: arguments.ModelPath, plot: arguments.Plot = None, json: arguments.Json = False
) -> None:
    """Print a saved model's report again."""
    if plot:
        arguments.check_picture(plot, model)
    fitted = arguments.load_fitted(model)
    print_report(fitted.report, fitted.to_dict if json else None)
    if plot:
        draw(rosenblatt.load(model), plot, quietly=json)


def print_report(report: "Report", as_json: Callable[[], Any] | None = None) -> None:
    if as_json:
        print(dumps(as_json(), indent=2), flush=True)
    else:
        print_sections(report.sections)


def draw(model: "TableModel", path: Path, *, quietly: bool, runners_up: int = 0) -> None:
    rosenblatt.plot.save(rosenblatt.plot.sheet(model, runners_up=runners_up), path)
    if not quietly:
        note(f"Wrote {path}.", "dim")
