"""Save a model to one file and load it again, with no pickle.

A model writes its record (`estimators/saving.py`), `values` turns that into JSON and arrays, and
`archive` puts those in a file. `format_1` gives the record of a file from the first release.
"""

import os
from pathlib import Path
from typing import Any

from rosenblatt.estimators.saving import UnknownNameError, from_record, is_model, to_record
from rosenblatt.files import atomic_write
from rosenblatt.model_file import archive, format_1
from rosenblatt.model_file.values import Reader, Writer

__all__ = ["load", "save"]


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Save a model of this package at exactly `path`, whole or not at all.

    Raises ValueError, naming the cause, if the model holds anything that cannot be saved.
    """
    name = type(model).__name__
    if not is_model(model):
        raise ValueError(
            f"Cannot save a {type(model).__module__}.{name}: save(model, path) takes only "
            "rosenblatt's own models, and no subclass of them."
        )
    writer = Writer()
    try:
        record = to_record(model)
        tree = writer.write(record, "model")
        from_record(record)  # What would not load is refused now, while the model is still here.
    except RecursionError:
        raise ValueError(f"Cannot save this {name}: a part of it holds itself.") from None
    except (ValueError, AttributeError) as error:  # Attributes may have been set by hand.
        raise ValueError(f"Cannot save this {name}: {str(error).rstrip('.')}.") from None
    try:
        with atomic_write(path) as temporary, temporary.open("wb") as file:
            archive.write(file, tree, writer.arrays)
    except archive.RefusalError as refusal:
        raise ValueError(f"This {name} {refusal}.") from None


def load(path: str | os.PathLike[str]) -> Any:
    """Load a model that `save` wrote. No code from the file runs.

    Raises ValueError, saying which, if the file is damaged, foreign, newer or too large.
    """
    try:
        with Path(path).open("rb") as file:
            tree, arrays, version = archive.read(file)
        with archive.refusing("is damaged"):
            return _model_of(tree, arrays, version)
    except archive.RefusalError as refusal:
        raise ValueError(f"{os.fspath(path)} {refusal}.") from refusal.__cause__


def _model_of(tree: Any, arrays: list[Any], version: int) -> Any:
    if version == 1:
        return from_record(format_1.record_of(tree, arrays))
    try:
        return from_record(Reader(arrays).read(tree))
    except UnknownNameError as error:
        raise archive.RefusalError(
            f"was saved by a newer rosenblatt (this one has no {error.args[0]!r}). "
            "Upgrade rosenblatt to open it"
        ) from None
