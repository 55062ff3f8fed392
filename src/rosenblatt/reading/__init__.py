"""Files and frames → a `Schema` and a `Dataset`.

Other packages import only the names here:

| Name | Is |
|---|---|
| `read_table`, `Request` | Read a table for fitting: settle its `Schema`, and give its `Dataset` |
| `read_new_rows`, `NewRows` | Read a table for predicting, under a `Schema` that was saved |
| `Schema`, `Column`, `Kind` | What the columns are |
| `Dataset`, `Summary` | The rows in parts, wherever they are kept, and what the read found |
| `Rows`, `Recoding`, `Renumbering` | One part as arrays, and its change to another schema |
| `possible_codes`, `like_subjects` | Columns that may be categories, or may name subjects |
| `Heading` | The names of the columns, and how a user's word finds one |
| `ReadOptions`, `files_in` | What a user may settle, and the files that a path stands for |

Inside, `sources/` turns a file into chunks of cells, and a `Plan` reads each chunk through
`columns/` and `formats/`. `Findings` and `Counts` gather what all the chunks show, and a read
starts over, with `Corrections`, if they prove the plan wrong.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rosenblatt.model.schema import Column as Column
from rosenblatt.model.schema import Kind as Kind
from rosenblatt.model.schema import Schema as Schema
from rosenblatt.reading.options import KIND_CHOICES as KIND_CHOICES
from rosenblatt.reading.options import ReadOptions as ReadOptions
from rosenblatt.reading.options import Request as Request
from rosenblatt.reading.sources.heading import Heading as Heading
from rosenblatt.reading.sources.paths import files_in as files_in

if TYPE_CHECKING:
    from rosenblatt.model.rows import Recoding as Recoding
    from rosenblatt.model.rows import Renumbering as Renumbering
    from rosenblatt.model.rows import Rows as Rows
    from rosenblatt.reading.columns.labels import like_subjects as like_subjects
    from rosenblatt.reading.columns.labels import possible_codes as possible_codes
    from rosenblatt.reading.dataset import Dataset as Dataset
    from rosenblatt.reading.dataset import Summary as Summary
    from rosenblatt.reading.new_rows import NewRows as NewRows
    from rosenblatt.reading.new_rows import read_new_rows as read_new_rows
    from rosenblatt.reading.training_rows import read_table as read_table

# These load on first use, since the command's help must not wait for NumPy and Arrow.
_HOMES = {
    "Dataset": "reading.dataset",
    "NewRows": "reading.new_rows",
    "Recoding": "model.rows",
    "Renumbering": "model.rows",
    "Rows": "model.rows",
    "Summary": "reading.dataset",
    "like_subjects": "reading.columns.labels",
    "possible_codes": "reading.columns.labels",
    "read_new_rows": "reading.new_rows",
    "read_table": "reading.training_rows",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"rosenblatt.{_HOMES[name]}"), name)
