import pytest

from rosenblatt.tables import ReadOptions
from rosenblatt.tables.rows import examples
from rosenblatt.tables.rows.reading import Request
from rosenblatt.tables.sources import table
from rosenblatt.tables.sources.restarts import with_restarts
from rosenblatt.tables.sources.scratch import open_scratch


@pytest.fixture
def examples_of():
    def examples_of(source, target=None, kinds=None, classifies=True, progress=len, **options):
        request = Request(target, (), kinds, classifies)
        with open_scratch() as scratch:
            return with_restarts(
                lambda corrections: examples.read_examples(
                    table.Table(source, scratch, ReadOptions(**options), corrections),
                    request,
                    progress=progress,
                )
            )

    return examples_of


@pytest.fixture
def chunks_of(monkeypatch):
    """Make small files take the ways of large ones."""

    def chunks_of(size, *, on_disk=False):
        monkeypatch.setattr(table, "CHUNK_BYTES", size)
        if on_disk:
            monkeypatch.setattr(examples, "_MOST_IN_MEMORY", size)
            monkeypatch.setattr(examples, "_PART", size)

    return chunks_of
