"""One record at a time, by the model's own export to Python."""

from collections.abc import Callable, Mapping
from typing import Any
from weakref import WeakKeyDictionary

from sklearn.utils.validation import check_is_fitted

from rosenblatt.exporting import export
from rosenblatt.tables.predicting.reasons import as_table

Program = Callable[[Mapping[Any, Any]], Any]
# By the encoder, which each fit makes anew. A model that held its program could not be pickled.
_PROGRAMS: WeakKeyDictionary[Any, Program | None] = WeakKeyDictionary()


def predict_one(model: Any, row: Mapping[Any, Any]) -> Any:
    """The program takes typed cells. `predict` reads any others, or says what is wrong."""
    if not hasattr(row, "keys") or hasattr(row, "columns"):
        raise ValueError("predict_one takes a dict from names to cells. Give a table to predict.")
    if not hasattr(model, "encoder_"):  # The check itself takes longer than an answer.
        check_is_fitted(model)
    if model.encoder_ not in _PROGRAMS:
        _PROGRAMS[model.encoder_] = _compiled(model)
    if program := _PROGRAMS[model.encoder_]:
        try:
            return program(row)
        except (ValueError, OverflowError):
            pass
    return model.predict(as_table(row)).tolist()[0]


def _compiled(model: Any) -> Program | None:
    if not model.expressions_:
        return None
    names: dict[str, Program] = {}
    exec(export(model, "python") or "", names)
    return names["predict"]
