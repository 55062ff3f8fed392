"""Arguments that the verbs share."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from rosenblatt.cli.startup import import_scikit_learn
from rosenblatt.reading import files_in

if TYPE_CHECKING:
    from rosenblatt.tables import TableModel

TablePaths = Annotated[
    list[str],
    Argument(
        metavar="TABLE...",
        help="Files of delimited text, Parquet, xlsx or LIBSVM, or folders; - for a pipe.",
    ),
]
Threshold = Annotated[
    float | None,
    Option(metavar="P", help="Answer with the positive class from this probability on."),
]
Positive = Annotated[
    str | None, Option(metavar="LABEL", help="The class for --threshold.  [default: the rarest]")
]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model saved by fit --out.")]
Json = Annotated[bool, Option("--json", help="Print the report as JSON.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Spread the work over this Dask cluster.")
]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw the result: PNG, SVG or PDF.")]
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether the first row holds names.")
]
Skip = Annotated[int | None, Option(metavar="LINES", help="How many lines stand above the table.")]
Separator = Annotated[str | None, Option(metavar="MARK", help="One character, tab or space.")]
Decimal = Annotated[str | None, Option(metavar="MARK", help="The decimal mark: . or ,")]
Dates = Annotated[str | None, Option(metavar="ORDER", help="dmy (day first), mdy or ymd.")]
Encoding = Annotated[str, Option(metavar="NAME", help="The text's encoding, such as cp1252.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet, by name or number.")]
Missing = Annotated[
    list[str] | None, Option(metavar="TEXT", help="A mark for a missing cell. Can be repeated.")
]
Totals = Annotated[str | None, Option(metavar="WHAT", help="keep or drop rows labelled as totals.")]
LastYear = Annotated[
    int | None, Option(metavar="YEAR", help="The latest year that two digits can stand for.")
]


def check_destination(out: Path, *inputs: str | Path, option: str = "--out") -> None:
    """Refuse, before any work, an output that has no folder or that would replace an input."""
    if out.is_dir() or not out.parent.is_dir():
        raise ValueError(f"{option} {out} must name a file in a folder that exists.")
    for given in inputs:
        path = Path("/dev/stdin" if given == "-" else given)
        if path.is_dir() and out.resolve() in (Path(f).resolve() for f in files_in(path)):
            raise ValueError(f"{option} {out} would replace a file in {path}, which is an input.")
        if out.is_file() and path.exists() and out.samefile(path):
            raise ValueError(f"{option} {out} would replace an input. Choose another name.")


def check_picture(plot: Path, *inputs: str | Path) -> None:
    if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"--plot {plot} must end in .png, .svg or .pdf.")
    check_destination(plot, *inputs, option="--plot")


def read_start(text: str, units: int) -> dict[str, Any]:
    """A square network's first weights, between commas, spaces or the demo's brackets."""
    try:
        weights = [float(word) for word in re.findall(r"[^\s,\[\]]+", text.replace("−", "-"))]
    except ValueError:
        weights = []
    if len(weights) != 3 * units or not all(map(math.isfinite, weights)):
        raise ValueError(
            f"--start takes {3 * units} decimal numbers, W unit by unit and then v, not {text!r}."
        )
    hidden = [weights[2 * unit : 2 * unit + 2] for unit in range(units)]
    return {"hidden_init": hidden, "output_init": weights[2 * units :]}


def load_table_model(path: Path) -> "TableModel":
    import_scikit_learn()
    from rosenblatt import TableModel, load

    model = load(path)
    if not isinstance(model, TableModel) or not hasattr(model, "report_"):
        raise ValueError(
            f"{path} holds a {type(model).__name__} that was not fitted on a table. "
            "Open it in Python with rosenblatt.load."
        )
    return model
