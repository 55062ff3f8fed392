"""Parquet files and data frames, whose cells arrive through Arrow with their own types."""

from abc import abstractmethod
from base64 import b64decode
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.reading.sources.chunk import TEXT, Cells, Chunk, Piece, Source, as_text, one_array
from rosenblatt.wording import listed, quoted

_CATEGORY_TYPES = "category", "dictionary", "Categorical", "Enum"  # Of pandas, then of Polars.
_CELL_BYTES = 8
_ROWS_MEASURED = 64
_MOST_ROWS = 65_536  # At a time, since the size of a frame's text is not known beforehand.


class _TypedSource(Source):
    format, has_types = "typed columns", True
    header: tuple[str, ...]

    @abstractmethod
    def _batches(self, size: int, wanted: Sequence[int]) -> Iterator[tuple[int, list[Cells]]]:
        """Yield some rows at a time: their number, and the wanted columns."""

    def pieces(self, size: int, wanted: Sequence[int]) -> Iterator[Piece]:
        above = 0
        for rows, columns in self._batches(size, wanted):
            unpacked = sum(_unpacked_bytes(layer) for cells in columns for layer in cells)
            step = ceil(rows / max(round(unpacked / size), 1))
            for start in range(0, rows, step):
                count = min(step, rows - start)
                some = [tuple(layer.slice(start, count) for layer in cells) for cells in columns]
                load = partial(
                    self._load, dict(zip(wanted, some, strict=True)), count, above + start
                )
                yield Piece(unpacked * count // rows, load)
            above += rows

    def _load(self, columns: dict[int, Cells], rows: int, above: int) -> Chunk:
        plain = {
            j: tuple(_plain(layer, self.header[j], j) for layer in cells)
            for j, cells in columns.items()
        }
        return Chunk(rows, plain, lambda row: f"Row {above + row + 1}")


class Frame(_TypedSource):
    """Of pandas, Polars or Arrow."""

    def __init__(self, frame: Any, known: Sequence[str]) -> None:
        if isinstance(frame, pa.Table | pa.RecordBatch):
            frame = frame.drop_columns(_index_in(frame.schema, known))
        self.frame, self.passed = frame, Counter()
        self.header = tuple(map(str, getattr(frame, "column_names", frame.columns)))
        self.width = len(self.header)
        if isinstance(frame, pa.Table | pa.RecordBatch):
            coded = _categories_in(frame.schema)
        else:
            types = zip(self.header, map(str, frame.dtypes), strict=True)
            coded = {name for name, kind in types if kind.startswith(_CATEGORY_TYPES)}
        self.categorical = frozenset(j for j, name in enumerate(self.header) if name in coded)

    def _batches(self, size: int, wanted: Sequence[int]) -> Iterator[tuple[int, list[Cells]]]:
        step = min(size // (_CELL_BYTES * max(len(wanted), 1)) + 1, _MOST_ROWS)
        for start in range(0, len(self.frame), step):
            rows = getattr(self.frame, "iloc", self.frame)[start : start + step]
            yield len(rows), [_column_of(rows, j) for j in wanted]


def _column_of(rows: Any, j: int) -> Cells:
    if isinstance(rows, pa.Table | pa.RecordBatch):
        return (one_array(rows.column(j)),)
    if not hasattr(rows, "iloc"):
        column = rows.to_series(j)
        is_foreign = str(column.dtype) in ("Object", "Int128", "UInt128")
        return _by_type(column.to_list()) if is_foreign else (column.to_arrow(),)
    column = rows.iloc[:, j]
    if column.dtype.name == "category":
        if column.cat.categories.dtype.kind == "O":
            column = column.cat.rename_categories(str)
    elif column.dtype.name.startswith("period"):
        column = column.dt.to_timestamp()
    elif column.dtype.name.startswith(("object", "interval", "Sparse", "complex")):
        return _by_type(column.astype(object).to_numpy(na_value=None).tolist())
    elif isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        # Arrow takes neither long doubles nor the other order of bytes, which FITS files have.
        column = column.to_numpy(f"={column.dtype.kind}{min(column.dtype.itemsize, 8)}")
    return (one_array(pa.array(column, from_pandas=True)),)


def _by_type(cells: list[Any]) -> Cells:
    """Python's objects, in an array for each type. Those that Arrow lacks become text."""
    layers = []
    for kind in dict.fromkeys(type(cell) for cell in cells if cell is not None):
        own = [cell if type(cell) is kind else None for cell in cells]
        try:
            layers.append(one_array(pa.array(own, from_pandas=True)))
        except (pa.ArrowException, OverflowError):
            layers.append(pa.array([None if cell is None else str(cell) for cell in own], TEXT))
    return tuple(layers) or (pa.nulls(len(cells), TEXT),)


def _index_in(schema: pa.Schema, known: Sequence[str]) -> list[str]:
    """An index that pandas has stored is no column, unless a model knows it as one."""
    stored = (schema.pandas_metadata or {}).get("index_columns", ())
    return [name for name in schema.names if name in stored and name not in known]


def _categories_in(schema: pa.Schema) -> set[str]:
    columns = (schema.pandas_metadata or {}).get("columns", ())
    declared = {one.get("name") for one in columns if one.get("pandas_type") == "categorical"}
    return declared | {field.name for field in schema if pa.types.is_dictionary(field.type)}


class ParquetFile(_TypedSource):
    def __init__(self, path: Path, known: Sequence[str]) -> None:
        from pyarrow import parquet  # Slow to import.

        self.passed = Counter()
        self._open = partial(
            parquet.ParquetFile, path, pre_buffer=False, buffer_size=1 << 16,
            coerce_int96_timestamp_unit="us",  # In nanoseconds, the year 9999 would wrap round.
        )  # fmt: skip
        with _readable(), self._open() as file:
            schema = file.schema_arrow
            index, coded = _index_in(schema, known), _categories_in(schema)
            # Only the schema that the writer stored says which numbers were categories.
            if stored := (file.metadata.metadata or {}).get(b"ARROW:schema"):
                coded |= _categories_in(pa.ipc.read_schema(pa.py_buffer(b64decode(stored))))
        fields = [field for field in schema if field.name not in index]
        self.header, self.width = tuple(field.name for field in fields), len(fields)
        self.categorical = frozenset(j for j, name in enumerate(self.header) if name in coded)
        if named := [name for name in index if not name.startswith("__index_level_")]:
            self.notes = (f"The file's index, {listed(named)}, is no column, and was not read.",)

    def _batches(self, size: int, wanted: Sequence[int]) -> Iterator[tuple[int, list[Cells]]]:
        names = [self.header[j] for j in wanted]
        with _readable(), self._open() as file:
            # The sizes in the file are no guide, since a text that is repeated is stored once.
            batches = partial(file.iter_batches, columns=names, use_threads=False)
            first = next(batches(_ROWS_MEASURED), None)
            step = size * len(first) // (first.nbytes + 1) + 1 if first else 1
            for batch in batches(min(step, _MOST_ROWS)):
                batch.validate(full=True)
                yield len(batch), [(batch.column(name),) for name in names]


def _unpacked_bytes(layer: pa.Array) -> int:
    if pa.types.is_dictionary(layer.type) and _is_text(layer.type.value_type):
        lengths = pc.binary_length(layer.dictionary.cast(TEXT)).take(layer.indices)
        return int(pc.sum(lengths).as_py() or 0)
    return int(layer.nbytes) if _is_text(layer.type) else _CELL_BYTES * len(layer)


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), TEXT, pa.string_view())


def _plain(layer: pa.Array, name: str, j: int) -> pa.Array:
    """Leave only text, truth values, numbers, dates and times."""
    kind = layer.type
    if pa.types.is_dictionary(kind):
        return _plain(layer.dictionary, name, j).take(layer.indices)
    if isinstance(kind, pa.UuidType):
        return pa.array([cell and str(cell) for cell in layer.to_pylist()], TEXT)
    if isinstance(kind, pa.BaseExtensionType):
        return _plain(layer.storage, name, j)
    if pa.types.is_struct(kind) and kind.names == ["left", "right"]:  # An interval of pandas.
        left, right = (as_text([end]).to_pylist() for end in layer.flatten())
        return pa.array([a and f"({a}, {b}]" for a, b in zip(left, right, strict=True)], TEXT)
    if _is_text(kind) or pa.types.is_null(kind):
        return layer.cast(TEXT)
    if pa.types.is_decimal(kind):  # By its digits, since Arrow's direct way can be a bit off.
        return layer.cast(TEXT).cast(pa.float64())
    if pa.types.is_float16(kind):
        return pa.array(layer.to_numpy(zero_copy_only=False).astype(np.float32))
    if not pa.types.is_primitive(kind) or pa.types.is_interval(kind):
        raise ValueError(
            f"Column {quoted(name)} holds {quoted(str(kind))}, not single values. "
            f"Leave it out with --ignore {j + 1}."
        )
    return layer


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"The Parquet file is damaged or cannot be read: {cause}") from None
