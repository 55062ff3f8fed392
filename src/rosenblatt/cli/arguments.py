"""Arguments that the verbs share."""

import csv
import math
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any
from zipfile import BadZipFile, ZipFile

from typer import Argument, Option

from rosenblatt.files import stream_of
from rosenblatt.reading import files_in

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

# How the outputs start. Those of answers and of workbooks are tested by their columns and sheets.
_STARTS = {
    "model": rb"PK.{28}header\.json",
    "sql": rb"-- Predicts [^\n]* Exported by rosenblatt",
    "python": rb"#[^\n]*\n#\n# Predicts [^\n]* Exported by rosenblatt",
    "onnx": rb"\x08.\x12\nrosenblatt",
    "latex": rb"\\begin\{aligned\}\n",
    "json": rb'\{\n  "target": [^\n]*\n  "link": ',
}
_ANSWER_COLUMNS = re.compile(r"\0prediction(\0(probability_[^\0]*|low|high|reason_\d+))*\Z")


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


def check_output(out: Path, kind: str, *inputs: str | Path) -> None:
    """`out` may replace only its own `kind`: a "model", "answers", or the format of an export."""
    check_destination(out, *inputs)
    if not (out.is_file() and out.stat().st_size) or stream_of(out):
        return
    with suppress(ValueError, KeyError, csv.Error, BadZipFile):
        if _is_output(out, kind):
            return
    what = {"model": "a model", "answers": "an output of predict"}.get(kind, f"an export to {kind}")
    raise ValueError(
        f"--out {out} would replace a file that is not {what}. Remove it or choose another name."
    )


def _is_output(path: Path, kind: str) -> bool:
    with path.open("rb") as file:
        start = file.read(1 << 16)
    if kind == "excel":
        with ZipFile(path) as book:
            sheets = re.findall(rb'<sheet name="(.*?)"', book.read("xl/workbook.xml"))
        return sheets == [b"Predict", b"Tables", b"Spellings", b"About"]
    if kind != "answers":
        return bool(re.match(_STARTS[kind], start, re.DOTALL))
    if start.startswith(b"PAR1"):
        from pyarrow.parquet import read_schema  # Slow to import.

        names = read_schema(path).names
    else:
        names = next(csv.reader(start.decode(errors="replace").splitlines(keepends=True)))
    return bool(_ANSWER_COLUMNS.search("\0".join(["", *names])))


def unless_terminal(out: Path | None) -> Path | None:
    """None if `out` is standard output on a terminal, where text must be made printable."""
    return None if out and out.exists() and stream_of(out) == 1 and sys.stdout.isatty() else out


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


def load_fitted(path: Path, *, or_any_model: bool = False) -> Any:
    """A table's model as `Fitted`, which takes no estimator to build. Or else what `load` gives."""
    from rosenblatt.model_file import load, read_record, refusals
    from rosenblatt.tables.fitted import Fitted

    record = read_record(path)
    if record["name"] == "TableModel" and record["fitted"] is not None:
        with refusals(path):
            return Fitted.from_saved(record["fitted"], with_estimator=False)
    if or_any_model:
        return load(path)
    raise ValueError(
        f"{path} holds a {record['name']} that was not fitted on a table. "
        "Open it in Python with rosenblatt.load."
    )
