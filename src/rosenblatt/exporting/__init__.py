"""A model where there is no rosenblatt: its trees say what to compute, and each printer how."""

import os
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

from rosenblatt.files import atomic_write

TEXT_FORMATS = "sql", "python", "latex", "json"
FILE_FORMATS = "excel", "onnx"

Program: TypeAlias = Callable[[Mapping[Any, Any]], Any]
# A model that held its own program could not be pickled.
_PROGRAMS: WeakKeyDictionary[Any, Program | None] = WeakKeyDictionary()


def export(
    model: Any,
    to: str,
    path: str | os.PathLike[str] | None = None,
    *,
    table: str | None = None,
    dialect: str | None = None,
    keep: str | Sequence[str] | None = None,
    threshold: float | None = None,
    positive: Any = None,
) -> str | None:
    """Write a fitted model or a `Formula` as "sql", "python", "excel", "onnx", "latex" or "json".

    A text format is returned, and also written if there is a `path`. The others need one.

    SQL reads the `table` ("data" by default) in a `dialect`: "duckdb" (the default), "sqlite" or
    "postgres". The columns in `keep` stand before its answers.

    With a `threshold`, the answer is the class `positive` wherever its probability is at least
    that, as in `TableModel.predict`.

    >>> from rosenblatt import Formula
    >>> program = {}
    >>> exec(export(Formula.parse("km/hours"), "python"), program)
    >>> program["predict"]({"km": 30, "hours": 1.5})
    20.0
    """
    from rosenblatt.exporting.models import model_for  # The command's help must not wait for it.

    given = {"table": table, "dialect": dialect, "keep": keep}
    options = {name: value for name, value in given.items() if value is not None}
    if to not in (*TEXT_FORMATS, *FILE_FORMATS):
        formats = ", ".join((*TEXT_FORMATS, *FILE_FORMATS))
        raise ValueError(f"There is no format {to!r}. The formats are {formats}.")
    if options and to != "sql":
        raise ValueError(f"The option {next(iter(options))!r} is for sql, not for {to}.")
    model, printer = model_for(model), import_module(f"{__name__}.{to}")
    if not model.trees:
        raise ValueError(
            "The kernel model cannot be exported: it has no formula, and compares each row with "
            "training rows that it keeps. The additive model also draws curved boundaries, and can "
            "be."
        )
    model = model.with_threshold(threshold, positive)
    if to in FILE_FORMATS:
        if path is None:
            raise ValueError(f"The format {to} needs a file to write: give --out, or a path.")
        with atomic_write(path) as temporary:
            printer.write(model, temporary)
        return None
    text: str = printer.to_text(model, **options)
    if path is not None:
        with atomic_write(path) as temporary:
            temporary.write_bytes(text.encode())
    return text


def program_for(model: Any) -> Program | None:
    """The `predict` of a `Model`'s export to Python, if it has one. It answers in microseconds."""
    if model not in _PROGRAMS:
        names: dict[str, Program] = {}
        if model.trees:
            exec(export(model, "python") or "", names)
        _PROGRAMS[model] = names.get("predict")
    return _PROGRAMS[model]
