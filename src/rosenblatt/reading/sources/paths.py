"""The files that a caller means by a path, a folder or a list of them."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import unquote

# These keep the files of old versions beside the current ones, and only their log tells them apart.
_VERSIONED = {"_delta_log": "Delta Lake", "metadata/*.metadata.json": "Iceberg", ".hoodie": "Hudi"}


def as_list(table: Any) -> list[Any]:
    """Return paths as strings, or one frame."""
    given = list(table) if isinstance(table, list | tuple) else [table]
    if given and all(isinstance(one, str | os.PathLike) for one in given):
        return [os.fspath(one) for one in given]
    if hasattr(table, "collect") or hasattr(table, "dask"):
        raise ValueError(f"This {type(table).__name__} is lazy. Compute it, or give its files.")
    if not hasattr(table, "columns"):
        raise ValueError(
            f"A table is a path, a list of paths or a data frame, not a {type(table).__name__}."
        )
    return given


def files_in(table: Any) -> list[Any]:
    """Replace each folder by the files below it, in order. A name is never a pattern."""
    files = []
    for given in as_list(table):
        if not isinstance(given, str) or given == "-":
            files.append(given)
        elif not Path(given).is_dir():
            Path(given).stat()  # An absent last file should not wait for the others to be read.
            files.append(given)
        elif found := sorted(_below(Path(given))):
            files += found
        else:
            raise ValueError(f"The folder {given} has no files.")
    return files


def _below(folder: Path) -> list[str]:
    """Pass over hidden files, and markers such as Spark's _SUCCESS."""
    for log, name in _VERSIONED.items():
        if any(folder.glob(log)):
            raise ValueError(
                f"The folder {folder} is a {name} table, whose files may hold deleted rows. "
                "Export its current rows to Parquet or CSV."
            )
    shown = (path for path in folder.iterdir() if not path.name.startswith((".", "_")))
    return [name for path in shown for name in (_below(path) if path.is_dir() else [str(path)])]


def partition_of(path: str) -> dict[str, str | None]:
    """The cells that folders such as site=north give to all the rows below them."""
    cells: dict[str, str | None] = {}
    for folder in Path(path).parents:
        name, equals, value = map(unquote, folder.name.partition("="))
        if not (name and equals):
            break
        cells = {name: None if value == "__HIVE_DEFAULT_PARTITION__" else value} | cells
    return cells
