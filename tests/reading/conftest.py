"""These tests use only the package's front door, so that its inside can change freely."""

from types import SimpleNamespace

import pytest

from rosenblatt.reading import ReadOptions, Request, read_table


@pytest.fixture
def table_of():
    """Read a table for fitting. `cells` has each input's and the target's as a list, by name."""

    def table_of(source, target=None, kinds=None, classifies=True, progress=len, **options):
        request = Request(target, (), kinds, classifies)
        with read_table(source, ReadOptions(**options), request, progress=progress) as data:
            schema, [rows] = data.schema, data.map(lambda rows: rows)
        cells = {c.name: x.tolist() for c, x in zip(schema.numbers, rows.numbers.T, strict=True)}
        for column, codes in zip(schema.categories, rows.codes.T, strict=True):
            cells[column.name] = [column.values[code] for code in codes]
        for column, words in zip(schema.texts, rows.words, strict=True):
            cells[column.name] = [{column.values[i] for i in row} for row in words.tolil().rows]
        targets = [schema.classes[y] if schema.classes else y for y in rows.target.tolist()]
        return SimpleNamespace(
            **vars(data.summary),
            schema=schema,
            cells=cells | {schema.target.name: targets},
            values={column.name: column.values for column in schema.inputs},
        )

    return table_of
