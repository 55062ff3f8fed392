"""Save a model to one file and load it again, with no pickle."""

import os
from pathlib import Path
from typing import Any

from rosenblatt.files import atomic_write
from rosenblatt.model_file import archive
from rosenblatt.model_file.classes import UnknownClassError, name_of
from rosenblatt.model_file.state import Decoder, Encoder

__all__ = ["load", "save"]


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Save a model of this package at exactly `path`, whole or not at all.

    Raises ValueError, naming the cause, if the model holds anything that cannot be saved.
    """
    name = type(model).__name__
    if name_of(type(model)) is None:
        raise ValueError(
            f"Cannot save a {type(model).__module__}.{name}: save(model, path) takes only "
            "rosenblatt's own models, and no subclass of them."
        )
    encoder = Encoder()
    try:
        tree = encoder.encode(model, name)
    except RecursionError:
        raise ValueError(f"Cannot save this {name}: a part of it holds itself.") from None
    except ValueError as error:
        raise ValueError(f"Cannot save this {name}: {str(error).rstrip('.')}.") from None
    try:
        with atomic_write(path) as temporary, temporary.open("wb") as file:
            archive.write(file, tree, encoder.arrays)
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
            return _decode(tree, Decoder(arrays, version))
    except archive.RefusalError as refusal:
        raise ValueError(f"{os.fspath(path)} {refusal}.") from refusal.__cause__


def _decode(tree: Any, decoder: Decoder) -> Any:
    try:
        model = decoder.decode(tree)
    except UnknownClassError as error:
        raise archive.RefusalError(
            f"was saved by a newer rosenblatt (this one has no {error.args[0]!r}). "
            "Upgrade rosenblatt to open it"
        ) from None
    if name_of(type(model)) is None:
        raise ValueError("it holds no model")
    return model
