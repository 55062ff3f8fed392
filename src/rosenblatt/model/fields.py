"""What a model file holds of an object, declared by the annotations of its class.

A dataclass saves all its fields. Any other class, such as an estimator, saves the attributes that
are marked `Saved`:

    coef_: Annotated[Floats, Saved("weights", shape=["columns"])]

Reading builds each value as its annotation says, and refuses one that does not fit, since compiled
code trusts every shape and type. A field that an older file lacks takes its default.
A property may be marked too, on what it returns. Without a setter, it is checked but not set.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import MISSING, Field, dataclass, fields, is_dataclass
from enum import EnumType
from functools import cache, reduce
from inspect import get_annotations, getmembers
from operator import or_
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.model.expression import Axis, Expression, plain_data

T = TypeVar("T")
Sizes = dict[str, int]


@dataclass(frozen=True, eq=False)
class Saved:
    name: str | None = None
    """In the file, where it never changes. By default the attribute's, without its underscores."""
    shape: Sequence[str | int] | None = None
    """An array's lengths. A word is a field of type int, or else the same length wherever it is."""
    dtypes: Collection[type] | None = (np.float64,)
    """Those that an array may have, or None for any."""
    flat: bool = False
    """Whether a dataclass's fields lie among its owner's, with no name of their own."""


UNSAVED = object()
"""Marks a dataclass's field that a file does not hold. It needs a default."""


class _Field(NamedTuple):
    attribute: str
    name: str
    kind: Any
    saved: Saved
    has_default: bool


def to_fields(value: Any) -> dict[str, Any]:
    """An object's saved fields, as plain values and arrays."""
    cls: type = type(value)
    saved: dict[str, Any] = {}
    for one in _of(cls):
        plain = _plain(one.kind, getattr(value, one.attribute))
        if _is_array(one.kind) and one.saved.dtypes == Saved.dtypes:
            plain = np.asarray(plain, float)  # It may have been set by hand.
        saved |= plain if one.saved.flat else {one.name: plain}
    return saved


def from_fields(cls: type[T], saved: Mapping[str, Any], sizes: Sizes | None = None) -> T:
    """A dataclass from its saved fields. Further fields are passed over."""
    return cls(**attributes_of(cls, saved, sizes))


def attributes_of(
    cls: type, saved: Mapping[str, Any], sizes: Sizes | None = None
) -> dict[str, Any]:
    """The saved attributes of an object of this class, by their own names."""
    return _attributes(cls, saved, dict(sizes or {}))


def _attributes(cls: type, saved: Mapping[str, Any], sizes: Sizes) -> dict[str, Any]:
    """Adds the lengths that it meets to `sizes`."""
    attributes = {}
    for one in _of(cls):
        if one.saved.flat:
            value = one.kind(**_attributes(one.kind, saved, sizes))
        elif one.name in saved or not one.has_default:
            value = _built(one.kind, saved[one.name], one, sizes)
        else:
            continue
        if one.kind is int:
            sizes[one.name] = value
        if getattr(getattr(cls, one.attribute, None), "fset", True):
            attributes[one.attribute] = value
    return attributes


@cache
def _of(cls: type) -> tuple[_Field, ...]:
    if is_dataclass(cls):
        hints = get_type_hints(cls, include_extras=True)
        hints = {one.name: hints[one.name] for one in fields(cls) if one.init}
        optional = {one.name for one in fields(cls) if _has_default(one)}
    else:
        hints = reduce(or_, map(get_annotations, reversed(cls.__mro__)))
        optional = {name for name in hints if hasattr(cls, name)}
        for name, member in getmembers(cls, lambda member: isinstance(member, property)):
            hints.setdefault(name, get_annotations(member.fget).get("return"))
            optional.discard(name)
    found = []
    for attribute, hint in hints.items():
        kind, *marks = get_args(hint) if get_origin(hint) is Annotated else [hint]
        saved = next((mark for mark in marks if isinstance(mark, Saved)), None)
        if saved or (is_dataclass(cls) and UNSAVED not in marks):
            saved = saved or Saved()
            name = saved.name or attribute.strip("_")
            found.append(_Field(attribute, name, kind, saved, attribute in optional))
    return tuple(found)


def _has_default(field: Field[Any]) -> bool:
    return field.default is not MISSING or field.default_factory is not MISSING


def _plain(kind: Any, value: Any) -> Any:
    kind = _without_none(kind)
    if value is None or kind is Any or _is_array(kind) or get_origin(kind) is Literal:
        return value
    if kind in (bool, int, float, str):
        return kind(value)
    if kind == Expression:
        return plain_data.to_data(value)
    if kind == Axis:
        return plain_data.axis_to_data(value)
    if isinstance(kind, EnumType):
        return kind(value).value
    if _has_names(kind):
        return to_fields(value)
    if isinstance(value, Mapping):
        return {key: _plain(get_args(kind)[1], item) for key, item in value.items()}
    if kind in (tuple[str, ...], list[Any]):  # There may be millions of words.
        return list(value)
    return [_plain(*pair) for pair in zip(_kinds_in(kind, value), value, strict=True)]


def _built(kind: Any, value: Any, field: _Field, sizes: Sizes) -> Any:
    if kind is Any or (value is None and NoneType in get_args(kind)):
        return value
    kind = _without_none(kind)
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise ValueError(f"{field.name!r} cannot be {value!r:.40}")
        return value
    if _is_array(kind):
        return _checked(value, field, sizes)
    if kind == Expression:
        return plain_data.from_data(value)
    if kind == Axis:
        return plain_data.axis_from_data(value)
    if _has_names(kind):
        return from_fields(kind, value, sizes)
    if get_origin(kind) in (dict, Mapping):
        return {key: _built(get_args(kind)[1], item, field, sizes) for key, item in value.items()}
    if kind == list[Any]:
        return list(value)
    if kind in (tuple[str, ...], tuple[int, ...], tuple[float, ...]):  # These may be long.
        return tuple(map(get_args(kind)[0], value))
    if get_origin(kind) in (tuple, list) or hasattr(kind, "_fields"):
        pairs = zip(_kinds_in(kind, value), value, strict=True)
        items = [_built(*pair, field, sizes) for pair in pairs]
        return kind(*items) if hasattr(kind, "_fields") else get_origin(kind)(items)
    return kind(value)


def _checked(array: Any, field: _Field, sizes: Sizes) -> Floats:
    shape, dtypes = field.saved.shape, field.saved.dtypes
    if not isinstance(array, np.ndarray) or (dtypes and array.dtype not in dtypes):
        raise ValueError(f"{field.name!r} is not an array of the right type")
    if shape is not None:
        lengths = zip(shape, array.shape, strict=False)
        wanted = [sizes.setdefault(one, n) if isinstance(one, str) else one for one, n in lengths]
        if array.ndim != len(shape) or wanted != list(array.shape):
            raise ValueError(
                f"{field.name!r} has shape {array.shape}, which does not fit the model"
            )
    return array


def _has_names(kind: Any) -> bool:
    """A named tuple is saved as a list, unless its fields are marked."""
    return is_dataclass(kind) or (hasattr(kind, "_fields") and bool(_of(kind)))


def _is_array(kind: Any) -> bool:
    return kind is np.ndarray or get_origin(kind) is get_origin(Floats)


def _without_none(kind: Any) -> Any:
    if get_origin(kind) not in (Union, UnionType):
        return kind
    return reduce(or_, (option for option in get_args(kind) if option is not NoneType))


def _kinds_in(kind: Any, items: Collection[Any]) -> Sequence[Any]:
    """Of each item in a list, a tuple or a named tuple."""
    if hasattr(kind, "_fields"):
        return list(get_type_hints(kind).values())
    kinds = get_args(kind)
    return kinds[:1] * len(items) if get_origin(kind) is list or kinds[-1] is ... else kinds
