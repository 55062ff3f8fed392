"""A model as the record that a model file holds, and back. docs/model-file.md lists the fields.

A record has the model's parameters, its columns, and the attributes that its class marks `Saved`
(see model/fields.py). Once they are read, a method `_after_loading(self)` is called if there is
one. It derives what was not saved, and raises ValueError if the fields disagree.

A model that is no estimator of columns writes `_to_saved() -> dict` and `_from_saved(saved)`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

import rosenblatt
from rosenblatt.model.expression import Formula
from rosenblatt.model.fields import attributes_of, to_fields

# Where scikit-learn keeps what `set_fit_request` and its kin were told.
_REQUESTS = "_metadata_request"


class UnknownNameError(LookupError):
    """A record names a model or a parameter that this release lacks."""


def fitted_fields(model: Any) -> dict[str, Any]:
    names = getattr(model, "feature_names_in_", None)
    names = None if names is None else list(names)
    return {"columns": int(model.n_features_in_), "column_names": names} | to_fields(model)


def restore(model: Any, saved: Mapping[str, Any]) -> None:
    """Give a new estimator what `fitted_fields` took from a fitted one."""
    columns, names = int(saved["columns"]), saved["column_names"]
    if columns < 1 or (names is not None and len(names) != columns):
        raise ValueError("the columns and their names disagree")
    model.n_features_in_ = columns
    if names is not None:
        model.feature_names_in_ = np.array(names, dtype=object)
    for name, value in attributes_of(type(model), saved, {"columns": columns}).items():
        setattr(model, name, value)
    if hasattr(model, "_after_loading"):
        model._after_loading()


def is_model(value: Any) -> bool:
    """Whether it is of a public class. A subclass is not: it would load as its parent."""
    return _class_named(type(value).__name__) is type(value)


def to_record(model: Any) -> dict[str, Any]:
    if isinstance(model, Formula):
        return {"name": "Formula", "formula": model.to_dict()}
    if not is_model(model):
        raise ValueError(f"a model file cannot hold a {type(model).__qualname__}")
    return estimator_record(model)


def estimator_record(model: Any) -> dict[str, Any]:
    tables = dict.fromkeys(getattr(model, "_UNSAVED_PARAMETERS", ()))  # A file holds no rows.
    fitted = getattr(type(model), "_to_saved", fitted_fields)
    return {
        "name": type(model).__name__,
        "parameters": model.get_params(deep=False) | tables,
        "metadata_requests": _requests_of(model),
        "fitted": fitted(model) if _is_fitted(model) else None,
    }


def from_record(record: Mapping[str, Any]) -> Any:
    cls = _class_named(record["name"])
    if cls is None:
        raise UnknownNameError(record["name"])
    if cls is Formula:
        return Formula.from_dict(record["formula"])
    return estimator_from(record, cls)


def estimator_from(record: Mapping[str, Any], cls: Any) -> Any:
    """A parameter that was added after the record was written takes its default."""
    if unknown := record["parameters"].keys() - cls().get_params(deep=False).keys():
        raise UnknownNameError(min(unknown))
    model = cls(**record["parameters"])
    if record["metadata_requests"] is not None:
        _make_requests(model, record["metadata_requests"])
    if record["fitted"] is not None:
        getattr(cls, "_from_saved", restore)(model, dict(record["fitted"]))
    return model


def _class_named(name: str) -> Any:
    found = getattr(rosenblatt, name) if name in rosenblatt.__all__ else None
    return found if isinstance(found, type) else None


def _is_fitted(model: Any) -> bool:
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def _requests_of(model: Any) -> dict[str, dict[str, Any]] | None:
    if not hasattr(model, _REQUESTS):
        return None
    methods = vars(getattr(model, _REQUESTS)).items()
    return {name: method.requests for name, method in methods if getattr(method, "requests", None)}


def _make_requests(model: Any, requests: Mapping[str, Mapping[str, Any]]) -> None:
    routing = model.get_metadata_routing()
    for method, aliases in requests.items():
        for parameter, alias in aliases.items():
            getattr(routing, method).add_request(param=parameter, alias=alias)
    setattr(model, _REQUESTS, routing)
