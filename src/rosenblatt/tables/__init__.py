"""The model of a whole table. `fitting.py` has the path from its rows to its report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rosenblatt.reading import Kind, ReadOptions

if TYPE_CHECKING:
    from rosenblatt.tables.model import TableModel

__all__ = ["Kind", "ReadOptions", "TableModel"]


def __getattr__(name: str) -> Any:
    # The command's help lists kinds and models, and must not wait for scikit-learn.
    if name == "TableModel":
        return import_module(f"{__name__}.model").TableModel
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
