"""A record's values as JSON beside a list of arrays, and back. No model's class is known here.

JSON holds None, booleans, integers, finite floats, text, lists and dicts with keys of text as they
are. Any other value, as a label or a parameter may be, is an object with a "type".
"""

import datetime
import math
import struct
from collections.abc import Callable
from decimal import Decimal
from enum import StrEnum
from pkgutil import resolve_name
from typing import Any

import numpy as np

_PLAIN = {type(None), bool, int, str}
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


class Writer:
    """Turns values into JSON, and gathers their arrays in `arrays`."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []

    def write(self, value: Any, where: str) -> Any:
        """Raises ValueError naming the part of `where` that cannot be saved."""
        kind = type(value)
        if kind in _PLAIN or (kind is float and math.isfinite(value)):
            return value
        if kind is list:
            if set(map(type, value)) <= _PLAIN:  # There may be millions of words.
                return value
            return [self.write(item, f"{where}[{i}]") for i, item in enumerate(value)]
        if kind is dict and set(map(type, value)) <= {str} and "type" not in value:
            return {key: self.write(item, f"{where}.{key}") for key, item in value.items()}
        if isinstance(value, StrEnum) and kind.__module__.startswith("rosenblatt."):
            return value.value  # Such as a column's kind, which may be given as text too.
        return self._write_typed(value, where)

    def _write_typed(self, value: Any, where: str) -> dict[str, Any]:
        kind = type(value)
        if kind in _COLLECTIONS.values():
            return {"type": kind.__name__, "items": self.write(list(value), where)}
        if kind is dict:
            items = [
                [self.write(key, f"a key of {where}"), self.write(item, f"{where}[{key!r}]")]
                for key, item in value.items()
            ]
            return {"type": "dict", "items": items}
        if isinstance(value, np.generic) and not isinstance(value, np.void):
            array = np.asarray(value)
            return {"type": "scalar", "dtype": array.dtype.str, "bytes": array.tobytes().hex()}
        if kind.__name__ in _AS_TEXT and kind.__module__.partition(".")[0] in _TEXT_HOMES:
            return {"type": kind.__name__, "text": _AS_TEXT[kind.__name__][0](value)}
        if kind in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            self.arrays.append(value)
            return {"type": "array", "index": len(self.arrays) - 1}
        if kind is np.ndarray and value.dtype.kind in "OT":
            order = "F" if np.isfortran(value) else "C"
            items = self.write(value.ravel(order).tolist(), where)
            layout = {"dtype": value.dtype.kind, "shape": list(value.shape), "order": order}
            return {"type": "objects", **layout, "items": items}
        from scipy import sparse

        if sparse.issparse(value):
            packed = value if value.format == "csc" else value.tocsr()
            parts = self.write([packed.data, packed.indices, packed.indptr], where)
            layout = {"format": value.format, "shape": [int(length) for length in value.shape]}
            return {"type": "sparse", **layout, "matrix": sparse.isspmatrix(value), "parts": parts}
        if kind is np.random.RandomState:
            state = value.get_state(legacy=False)
            if state["bit_generator"] == "MT19937":
                return {"type": "RandomState", "state": self.write(state, where)}
        raise ValueError(
            f"{where} is a {kind.__module__}.{kind.__qualname__}, which a model file cannot hold"
        )


class Reader:
    """Turns what a `Writer` wrote back into values. Anything else may raise any exception."""

    def __init__(self, arrays: list[np.ndarray]) -> None:
        self._arrays = arrays

    def read(self, node: Any) -> Any:
        if isinstance(node, list):
            is_flat = set(map(type, node)).isdisjoint((list, dict))
            return node if is_flat else [self.read(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "type" in node:
            return self.read_typed(node)
        return {key: self.read(item) for key, item in node.items()}

    def read_typed(self, node: dict[str, Any]) -> Any:
        match node["type"]:
            case kind if kind in _AS_TEXT:
                return _AS_TEXT[kind][1](node["text"])
            case kind if kind in _COLLECTIONS:
                return _COLLECTIONS[kind](self.read(node["items"]))
            case "dict":
                return dict(self.read(node["items"]))
            case "scalar":
                return np.frombuffer(bytes.fromhex(node["bytes"]), node["dtype"])[0]
            case "array":
                return self._arrays[node["index"]]
            case "objects":
                items = np.fromiter(self.read(node["items"]), object)
                return items.astype(node["dtype"]).reshape(node["shape"], order=node["order"])
            case "sparse":
                return _sparse(self.read(node["parts"]), node)
            case "RandomState":
                return _random_state(self.read(node["state"]))
        raise ValueError(f"{node['type']!r} is no known type of value")


def _sparse(parts: list[np.ndarray], node: dict[str, Any]) -> Any:
    from scipy import sparse  # Most files are read without it.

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
