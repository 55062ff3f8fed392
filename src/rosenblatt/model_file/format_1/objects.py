"""Format 1 stored each object as its class's name and its attributes, private ones too.

Here such an object becomes a dict, called `old`, with that name under "class".
"""

from typing import Any, TypeAlias

import numpy as np

import rosenblatt
from rosenblatt.model_file.values import Reader

Fields: TypeAlias = dict[str, Any]

_UNBOUNDED = 1e300  # Finite, so that a range still has a width and a middle.


class ObjectReader(Reader):
    """Reads the three types of value that only format 1 had."""

    def __init__(self, arrays: list[np.ndarray]) -> None:
        super().__init__(arrays)
        self._by_id: dict[int, Any] = {}

    def read_typed(self, node: Fields) -> Any:
        if node["type"] == "same":
            return self._by_id[node["as"]]
        if node["type"] == "enum":
            return node["member"].lower()
        if node["type"] == "object":
            value = {name: self.read(item) for name, item in node["state"].items()}
            value["class"] = node["class"]
        else:
            value = super().read_typed(node)
        if "id" in node:
            self._by_id[node["id"]] = value
        return value


def pick(old: Fields, *same: str, **renamed: str) -> Fields:
    """Some attributes under the `same` names, and others as new_name="old_name"."""
    return {name: old[name] for name in same} | {new: old[name] for new, name in renamed.items()}


def record_with(old: Fields, fitted: Fields | None) -> Fields:
    parameters = getattr(rosenblatt, old["class"])().get_params()
    return {
        "name": old["class"],
        "parameters": {name: value for name, value in old.items() if name in parameters},
        "metadata_requests": old.get("_metadata_request"),
        "fitted": fitted,
    }


def no_ranges(columns: int) -> Fields:
    """Format 1 kept none, so no value is far from them."""
    return {"low": np.full(columns, -_UNBOUNDED), "high": np.full(columns, _UNBOUNDED)}
