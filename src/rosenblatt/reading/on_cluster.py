"""Let a Dask cluster's workers read the files, and keep the rows.

Each task depends on its file alone, so any can be repeated on another worker. Only the plan and
each file's counts come back, and never a row.
"""

from functools import partial
from pathlib import Path
from typing import Any

from rosenblatt.cluster import awaited
from rosenblatt.model.rows import Rows
from rosenblatt.model.schema import Schema
from rosenblatt.reading.counts import Counts
from rosenblatt.reading.dataset import Dataset, Part
from rosenblatt.reading.options import ReadOptions, Request
from rosenblatt.reading.planning import Reader, prepare
from rosenblatt.reading.restarts import Corrections, with_restarts
from rosenblatt.reading.scratch import Scratch
from rosenblatt.reading.settling import check_growth, recoding_to, settle
from rosenblatt.reading.sources.paths import as_list
from rosenblatt.reading.sources.table import Table
from rosenblatt.reading.store import in_single_precision


def read_on_cluster(table: Any, options: ReadOptions, request: Request, client: Any) -> Dataset:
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
        counts, with_rows = Counts(reader.plan, reader.goal), []
        for file, own in zip(files, counted, strict=True):
            counts.absorb(own)
            check_growth(reader, counts)
            if own.rows:
                with_rows.append(file)
        schema, summary = settle(reader, counts)
        as_part = delayed(partial(_as_part, schema))
        parts = client.persist([as_part(file) for file in with_rows])
        return Dataset(schema, summary, parts, client)

    return with_restarts(attempt)


def _plan(
    paths: list[str], options: ReadOptions, request: Request, corrections: Corrections
) -> tuple[list[str], Reader]:
    with Scratch() as scratch:
        table = Table(paths, scratch, options)
        return table.files, prepare(table, request, corrections)


def _read_file(reader: Reader, path: str) -> tuple[Counts, list[Rows]]:
    counts, chunks = Counts(reader.plan, reader.goal), []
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
