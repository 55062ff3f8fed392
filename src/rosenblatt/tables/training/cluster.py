"""Train on files that a Dask cluster's workers read for themselves.

Tasks keep no state on their worker, so any can be repeated on another. Only a plan, a census of
each file, weights and confusion counts come back, and never a row.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from rosenblatt.cluster import awaited
from rosenblatt.tables.columns.batch import Batch
from rosenblatt.tables.columns.plan import Rows
from rosenblatt.tables.columns.terms import Glossary, Lookup
from rosenblatt.tables.learners import CLASSIFIER, Learner
from rosenblatt.tables.measures import Scores
from rosenblatt.tables.options import Kind, ReadOptions
from rosenblatt.tables.rows.census import HELD_OUT_SHARE, Census, shuffled
from rosenblatt.tables.rows.outline import Numbering, Outline, build_outline, check_growth
from rosenblatt.tables.rows.reading import Reader, Request, prepare
from rosenblatt.tables.sources.paths import as_list
from rosenblatt.tables.sources.restarts import Corrections, with_restarts
from rosenblatt.tables.sources.scratch import open_scratch
from rosenblatt.tables.sources.table import Table
from rosenblatt.tables.training.folds import Fit
from rosenblatt.tables.training.streaming import Training


@dataclass(frozen=True)
class _File:
    """One file of a table. `key` decides which of its rows are held out."""

    path: str
    reader: Reader
    options: ReadOptions
    corrections: Corrections
    key: tuple[int, ...]

    def census(self) -> Census:
        census = Census(len(self.reader.plan.categories))
        for i, rows in enumerate(self._rows(census)):
            census.measure(*shuffled(*census.enter(rows), (*self.key, i)))
            check_growth(self.reader, census)
        return census

    def load(self, outline: Outline, held: bool | None) -> list[tuple[Batch, NDArray[Any]]]:
        """Return the held-out rows, the rest or, for None, all."""
        glossary, labels = Glossary(outline.categories), Lookup(Kind.CATEGORY, outline.classes)
        found = []
        for i, rows in enumerate(self._rows(Census(0))):
            batch = rows.batch.renumbered(glossary.places(rows.spellings), glossary.width)
            batch, y = shuffled(batch, labels.places(rows.labels)[rows.y], (*self.key, i))
            cut = len(y) // HELD_OUT_SHARE
            share = {True: slice(cut), False: slice(cut, None), None: slice(None)}[held]
            found.append((batch.take(share), y[share]))
        return found

    def _rows(self, census: Census) -> Iterator[Rows]:
        with open_scratch() as scratch:
            heading = self.reader.heading
            table = Table(self.path, scratch, self.options, self.corrections, heading=heading)
            yield from self.reader.rows(table, census)


def train_on_cluster(
    table: Any,
    options: ReadOptions,
    request: Request,
    learner: Learner,
    seed: int,
    client: Any,
    progress: Callable[[str], None],
) -> tuple[Outline, Fit, Scores, list[Fit]]:
    given = as_list(table)
    if not all(isinstance(path, str) and path != "-" for path in given):
        raise ValueError("A cluster takes files that its workers can open, not a pipe or a frame.")
    paths = [str(Path(path).absolute()) for path in given]

    def spread(function: Callable[[Any], Any], items: list[Any]) -> Iterator[Any]:
        return awaited(client, client.map(function, items, pure=False))

    def read(corrections: Corrections) -> tuple[list[_File], Census, Outline, Numbering]:
        [(found, reader)] = spread(partial(_prepare, paths, options, request), [corrections])
        if not reader.task.classifies:
            raise ValueError(
                f"Only the {CLASSIFIER} classifier trains on a cluster, and the target is taken "
                f"for numbers: {reader.task.reason}."
            )
        files = [
            _File(path, reader, options, corrections, (seed, i)) for i, path in enumerate(found)
        ]
        census = Census(len(reader.plan.categories))
        for one in spread(_File.census, files):
            census.absorb(one)
            check_growth(reader, census)
        return files, census, *build_outline(reader, census)

    files, census, outline, numbering = with_restarts(read)
    training = Training(outline, census, numbering, learner, seed, client)
    rest, held, everything = (
        [partial(file.load, outline, share) for file in files] for share in (False, True, None)
    )
    progress(f"Scoring the {learner.name} model")
    scores, folds = training.score(rest, held, spread)
    progress(f"Fitting the {learner.name} model on all rows")
    return outline, training.fit_all(everything), scores, folds


def _prepare(
    paths: list[str], options: ReadOptions, request: Request, corrections: Corrections
) -> tuple[list[str], Reader]:
    with open_scratch() as scratch:
        table = Table(paths, scratch, options, corrections)
        return table.files, prepare(table, request)
