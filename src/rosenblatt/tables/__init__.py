"""The model of a whole table. It knows the kinds of model only by their adapters.

| Module | Job |
|---|---|
| `model`, `frames` | `TableModel`; scikit-learn's X and y as one table |
| `fitting` | The path from the rows to the report |
| `roles`, `splits`, `copies` | Which rows are held out, and how much each counts |
| `comparison`, `held_out`, `validation` | Fit each candidate, score it, and choose one |
| `codes` | Whole numbers, fitted both as numbers and as categories |
| `report`, `leaks` | What there is to say of any winner |
| `fitted`, `predictor`, `novelty`, `reasons`, `answers` | Answers for new rows |
"""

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
