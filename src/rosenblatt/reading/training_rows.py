"""Read a table for fitting. Its rows stay in memory, on disk, or on a cluster's workers.

On a cluster each task depends on its file alone, so any can be repeated on another worker. Only
the plan and each file's counts come back, and never a row.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from math import ceil
from pathlib import Path
from typing import Any

import pyarrow as pa

from rosenblatt.cluster import awaited, connected
from rosenblatt.model.rows import Recoding, Rows
from rosenblatt.model.schema import Column, Schema
from rosenblatt.reading.columns.labels import is_target_a_label, misread_columns
from rosenblatt.reading.dataset import Dataset, Part
from rosenblatt.reading.options import ReadOptions, Request
from rosenblatt.reading.reader import (
    Counts,
    Reader,
    check_growth,
    make_reader,
    make_schema,
    recoding_to,
)
from rosenblatt.reading.restarts import Corrections, StartOver, Task, with_restarts
from rosenblatt.reading.scratch import Scratch
from rosenblatt.reading.sources.paths import as_list
from rosenblatt.reading.sources.table import Table
from rosenblatt.reading.store import RowStore, in_single_precision

# In bytes of features. Training makes a few copies of the rows that are in memory.
_MOST_IN_MEMORY = 48_000_000
_PART = 24_000_000
# The last part of the last pass counts for little in an average, so no part may be large.
_FEWEST_PARTS = 20
_MOST_BYTES_KEPT = 100_000_000  # A smaller store is read from disk only once.


@contextmanager
def read_table(
    table: Any,
    options: ReadOptions,
    request: Request,
    *,
    seed: int = 0,
    client: Any = None,
    progress: Callable[[str], None] = lambda doing: None,
) -> Iterator[Dataset]:
    """Parse the table once. Rows on disk or on a cluster last until the block is left.

    `client` is a Dask client or a scheduler's address. `seed` deals rows on disk into parts.
    """
    if client is not None:
        with connected(client) as cluster:
            yield _read_on_cluster(table, options, request, cluster)
        return

    with Scratch() as scratch:
        opened = Table(table, scratch, options)
        data = with_restarts(partial(_read, opened, request, seed, progress))
        del opened  # With it go the first rows, which it has kept for any restart.
        pa.default_memory_pool().release_unused()
        yield data


def _read(
    table: Table,
    request: Request,
    seed: int,
    progress: Callable[[str], None],
    corrections: Corrections,
) -> Dataset:
    reader = make_reader(table, request, corrections)
    counts, in_memory, store = Counts(reader.plan, reader.target_at), list[Rows](), None
    first_rows = None
    for rows in reader.rows(table, counts):
        first_rows = first_rows or rows
        in_memory.append(rows)
        check_growth(reader, counts)
        progress(f"Reading the table ({counts.read:,} rows)")
        if store is None and counts.feature_bytes() > _MOST_IN_MEMORY:
            path = table.scratch.new_path()
            store = RowStore(path, seed, single_precision=reader.single_precision)
        while store and in_memory:
            store.add(in_memory.pop(0))
    schema, summary = make_schema(reader, counts)
    recode = recoding_to(schema, counts)
    if store:
        data = Dataset(schema, summary, _parts(store, recode, summary.feature_bytes))
    else:
        data = Dataset(schema, summary, ()).holding(recode(Rows.joined(in_memory)))
    # A random part would have few of a subject's rows, which often stand together.
    _check_labels(
        table, reader, data, recode(first_rows) if store and first_rows else data.sample(0)
    )
    return data


def _check_labels(table: Table, reader: Reader, data: Dataset, rows: Rows) -> None:
    """Start over if whole numbers were taken for a quantity and are labels, or the reverse."""
    if reader.task.is_open and is_target_a_label(data.schema, data.parts[0]()):
        task = Task(True, "the other columns do not follow the order of its numbers")
        raise StartOver(Corrections(task=task))
    names = reader.heading.names
    settled = {*reader.given, *table.categorical, *reader.plan.corrections.columns}
    if kinds := misread_columns(data.schema, rows, {names[j] for j in settled}):
        columns = {names.index(name): Column(name, kind) for name, kind in kinds.items()}
        raise StartOver(Corrections(columns, subjects=frozenset(kinds)))


def _parts(store: RowStore, recode: Recoding, feature_bytes: int) -> list[Part]:
    count = max(ceil(feature_bytes / _PART), _FEWEST_PARTS)

    def load(part: int) -> Rows:
        return recode(store.part(part, count))

    loader = cache(load) if store.path.stat().st_size <= _MOST_BYTES_KEPT else load
    return [partial(loader, part) for part in range(count)]


def _read_on_cluster(table: Any, options: ReadOptions, request: Request, client: Any) -> Dataset:
    from dask import delayed

    given = as_list(table)
    if not all(isinstance(path, str) and path != "-" for path in given):
        raise ValueError("A cluster takes files that its workers can open, not a pipe or a frame.")
    paths = [str(Path(path).absolute()) for path in given]

    def attempt(corrections: Corrections) -> Dataset:
        planning = client.submit(partial(_plan, paths, options, request, corrections), pure=False)
        [(found, reader)] = awaited(client, [planning])
        read = delayed(partial(_read_file, reader))
        files = client.persist([read(path) for path in found])
        counted = awaited(client, client.compute([file[0] for file in files]))
        counts, with_rows = Counts(reader.plan, reader.target_at), []
        for file, own in zip(files, counted, strict=True):
            counts.absorb(own)
            check_growth(reader, counts)
            if own.rows:
                with_rows.append(file)
        schema, summary = make_schema(reader, counts)
        as_part = delayed(partial(_as_part, schema))
        parts = client.persist([as_part(file) for file in with_rows])
        return Dataset(schema, summary, parts, client)

    return with_restarts(attempt)


def _plan(
    paths: list[str], options: ReadOptions, request: Request, corrections: Corrections
) -> tuple[list[str], Reader]:
    with Scratch() as scratch:
        table = Table(paths, scratch, options)
        return table.files, make_reader(table, request, corrections)


def _read_file(reader: Reader, path: str) -> tuple[Counts, list[Rows]]:
    counts, chunks = Counts(reader.plan, reader.target_at), []
    with Scratch() as scratch:
        table = Table(path, scratch, reader.plan.options, heading=reader.heading)
        table.needed = list(reader.plan.columns)
        for rows in reader.rows(table, counts):
            check_growth(reader, counts)
            chunks.append(in_single_precision(rows) if reader.single_precision else rows)
    return counts, chunks


def _as_part(schema: Schema, file: tuple[Counts, list[Rows]]) -> Part:
    counts, chunks = file
    return partial(Rows.joined, [recoding_to(schema, counts)(Rows.joined(chunks))])
