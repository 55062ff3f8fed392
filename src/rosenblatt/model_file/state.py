"""A model as a JSON tree beside a list of arrays, and back.

JSON holds None, booleans, integers, finite floats, text and lists as they are. Any other value
becomes an object whose "type" says how to read the rest.
"""

import dataclasses
import datetime
import inspect
import math
import struct
from collections.abc import Callable
from decimal import Decimal
from enum import Enum
from pkgutil import resolve_name
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.model_file.classes import class_named, name_of
from rosenblatt.model_file.upgrades import UPGRADES

# Values that one string holds exactly: type → (write, read).
_AS_TEXT: dict[str, tuple[Callable[[Any], str], Callable[[str], Any]]] = {
    "float": (
        lambda number: struct.pack(">d", number).hex(),
        lambda text: struct.unpack(">d", bytes.fromhex(text))[0],
    ),
    "bytes": (bytes.hex, bytes.fromhex),
    "date": (str, datetime.date.fromisoformat),
    "datetime": (str, datetime.datetime.fromisoformat),
    "time": (str, datetime.time.fromisoformat),
    "Decimal": (str, Decimal),
    "Timestamp": (str, lambda text: resolve_name("pandas:Timestamp")(text)),
}
_TEXT_HOMES = ("builtins", "datetime", "decimal", "pandas")
_COLLECTIONS: dict[str, type] = {"tuple": tuple, "set": set, "frozenset": frozenset}

# Where scikit-learn keeps what `set_fit_request` and its kin were told.
_REQUESTS = "_metadata_request"


class Encoder:
    """Turns values into JSON, and gathers their arrays in `arrays`."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self._seen: dict[int, tuple[int, Any]] = {}

    def encode(self, value: Any, where: str) -> Any:
        """Encode a value, or raise ValueError naming the part of `where` that cannot be saved."""
        kind = type(value)
        if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
            return value
        if kind is list:
            return [self.encode(item, f"{where}[{i}]") for i, item in enumerate(value)]
        if kind in _COLLECTIONS.values():
            return {"type": kind.__name__, "items": self.encode(list(value), where)}
        if kind is dict:
            items = [
                [self.encode(key, f"a key of {where}"), self.encode(item, f"{where}[{key!r}]")]
                for key, item in value.items()
            ]
            return {"type": "dict", "items": items}
        if isinstance(value, np.generic) and not isinstance(value, np.void):
            array = np.asarray(value)
            return {"type": "scalar", "dtype": array.dtype.str, "bytes": array.tobytes().hex()}
        if kind.__name__ in _AS_TEXT and kind.__module__.partition(".")[0] in _TEXT_HOMES:
            return {"type": kind.__name__, "text": _AS_TEXT[kind.__name__][0](value)}
        if isinstance(value, Enum) and (name := name_of(kind)):
            return {"type": "enum", "class": name, "member": value.name}

        # What can change in place is stored once, so that its holders still share it when loaded.
        if id(value) in self._seen:
            return {"type": "same", "as": self._seen[id(value)][0]}
        node = self._encode_object(value, where)
        number = len(self._seen)
        self._seen[id(value)] = number, value  # Held, or a later value could be given its id.
        return {**node, "id": number}

    def _encode_object(self, value: Any, where: str) -> dict[str, Any]:
        kind = type(value)
        if kind in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            self.arrays.append(value)
            return {"type": "array", "index": len(self.arrays) - 1}
        if kind is np.ndarray and value.dtype.kind in "OT":
            order = "F" if np.isfortran(value) else "C"
            items = self.encode(value.ravel(order).tolist(), where)
            layout = {"dtype": value.dtype.kind, "shape": list(value.shape), "order": order}
            return {"type": "objects", **layout, "items": items}
        if sparse.issparse(value):
            packed = value if value.format == "csc" else value.tocsr()
            parts = self.encode([packed.data, packed.indices, packed.indptr], where)
            layout = {"format": value.format, "shape": [int(length) for length in value.shape]}
            return {"type": "sparse", **layout, "matrix": sparse.isspmatrix(value), "parts": parts}
        if kind is np.random.RandomState:
            state = value.get_state(legacy=False)
            if state["bit_generator"] == "MT19937":
                return {"type": "RandomState", "state": self.encode(state, where)}
        if name := name_of(kind):
            _check(value)
            state = {
                key: self.encode(item, f"{where}.{key}") for key, item in _state(value).items()
            }
            return {"type": "object", "class": name, "state": state}
        raise ValueError(
            f"{where} is a {kind.__module__}.{kind.__qualname__}, which a model file cannot hold"
        )


class Decoder:
    """Turns JSON from an `Encoder` back into values, upgrading those of an older version."""

    def __init__(self, arrays: list[np.ndarray], version: int) -> None:
        self._arrays, self._upgrades = arrays, UPGRADES[version - 1 :]
        self._seen: dict[int, Any] = {}

    def decode(self, node: Any) -> Any:
        """Decode a node. One that no `Encoder` wrote may raise any exception."""
        if isinstance(node, list):
            return [self.decode(item) for item in node]
        if not isinstance(node, dict):
            return node
        value = self._decode_typed(node)
        if "id" in node:
            self._seen[node["id"]] = value
        return value

    def _decode_typed(self, node: dict[str, Any]) -> Any:
        match node["type"]:
            case kind if kind in _AS_TEXT:
                return _AS_TEXT[kind][1](node["text"])
            case kind if kind in _COLLECTIONS:
                return _COLLECTIONS[kind](self.decode(node["items"]))
            case "dict":
                return dict(self.decode(node["items"]))
            case "scalar":
                return np.frombuffer(bytes.fromhex(node["bytes"]), node["dtype"])[0]
            case "enum":
                members: Any = class_named(node["class"])
                return members[self._upgraded(node["class"], {"member": node["member"]})["member"]]
            case "same":
                return self._seen[node["as"]]
            case "array":
                return self._arrays[node["index"]]
            case "objects":
                items = np.fromiter(self.decode(node["items"]), object)
                return items.astype(node["dtype"]).reshape(node["shape"], order=node["order"])
            case "sparse":
                return _sparse(self.decode(node["parts"]), node)
            case "RandomState":
                return _random_state(self.decode(node["state"]))
            case "object":
                state = {key: self.decode(item) for key, item in node["state"].items()}
                state = self._upgraded(node["class"], state)
                return _check(_restore(class_named(node["class"]), state))
        raise ValueError(f"{node['type']!r} is no known type of value")

    def _upgraded(self, name: str, state: dict[str, Any]) -> dict[str, Any]:
        for upgrade in self._upgrades:
            upgrade(name, state)
        return state


def _state(value: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(value):
        return {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
    state = dict(value.__getstate__() or {})
    if _REQUESTS in state:
        methods = vars(state[_REQUESTS]).items()
        state[_REQUESTS] = {name: m.requests for name, m in methods if hasattr(m, "requests")}
    return state


def _restore(cls: Any, state: dict[str, Any]) -> Any:
    if dataclasses.is_dataclass(cls) and isinstance(cls, type):
        return cls(**state)
    value = cls.__new__(cls)
    # A parameter that was added after the file was saved takes its default.
    for name, parameter in inspect.signature(cls).parameters.items():
        if name not in state and parameter.default is not parameter.empty:
            setattr(value, name, parameter.default)
    requests = state.pop(_REQUESTS, None)
    getattr(value, "__setstate__", vars(value).update)(state)
    if requests is not None:
        routing = value.get_metadata_routing()
        for method, aliases in requests.items():
            for parameter, alias in aliases.items():
                getattr(routing, method).add_request(param=parameter, alias=alias)
        setattr(value, _REQUESTS, routing)
    return value


def _check(value: Any) -> Any:
    if check := getattr(type(value), "_check_state", None):
        check(value)
    return value


def _sparse(parts: list[np.ndarray], node: dict[str, Any]) -> Any:
    packing = "csc" if node["format"] == "csc" else "csr"
    cls = getattr(sparse, f"{packing}_{'matrix' if node['matrix'] else 'array'}")
    packed = cls(tuple(parts), shape=tuple(node["shape"]))
    packed.check_format(full_check=True)  # Compiled code trusts the indices.
    return packed.asformat(node["format"])


def _random_state(state: dict[str, Any]) -> np.random.RandomState:
    if not 0 <= state["state"]["pos"] <= len(state["state"]["key"]) == 624:  # NumPy trusts it.
        raise ValueError("a random generator's position lies outside its state")
    generator = np.random.RandomState(0)
    generator.set_state(state)
    return generator
