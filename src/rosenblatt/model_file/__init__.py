"""Save a model to one file and load it again, with no pickle.

A model writes its record (`estimators/saving.py`), `values` turns that into JSON and arrays, and
`archive` puts those in a file. `format_1` gives the record of a file from the first release.

Reading a record needs only NumPy, so the estimators are imported where they are used.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rosenblatt
from rosenblatt.files import atomic_write
from rosenblatt.model_file import archive, format_2
from rosenblatt.model_file.values import Reader, Writer


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Save a model of this package at exactly `path`, whole or not at all.

    Raises ValueError, naming the cause, if the model holds anything that cannot be saved.
    """
    from rosenblatt.estimators.saving import from_record, is_model, to_record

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
    from rosenblatt.estimators.saving import UnknownNameError, from_record

    record = read_record(path)
    with refusals(path):
        try:
            return from_record(record)
        except UnknownNameError as error:
            raise _newer(error.args[0]) from None


def read_record(path: str | os.PathLike[str]) -> dict[str, Any]:
    """A file's record in today's format. Whoever builds a model from it does so in `refusals`."""
    with Path(path).open("rb") as file, refusals(path):
        tree, arrays, version = archive.read(file)
        if version == 1:
            from rosenblatt.model_file import format_1

            record = format_1.record_of(tree, arrays)
        else:
            record = Reader(arrays).read(tree)
        if record["name"] not in rosenblatt.__all__:
            raise _newer(record["name"])
        return record if version == archive.VERSION else format_2.record_of(record)


@contextmanager
def refusals(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn any failure to make sense of this file into a ValueError that names it."""
    try:
        with archive.refusing("is damaged"):
            yield
    except archive.RefusalError as refusal:
        raise ValueError(f"{os.fspath(path)} {refusal}.") from refusal.__cause__


def _newer(name: str) -> archive.RefusalError:
    return archive.RefusalError(
        f"was saved by a newer rosenblatt (this one has no {name!r}). Upgrade rosenblatt to open it"
    )
