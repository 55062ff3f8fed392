"""A table read for training: its rows in memory if they are few, and otherwise on disk."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.tables.columns.batch import Batch
from rosenblatt.tables.rows.census import HELD_OUT_SHARE, Census, shuffled
from rosenblatt.tables.rows.outline import (
    Numbering,
    Outline,
    build_outline,
    bytes_needed,
    check_growth,
)
from rosenblatt.tables.rows.reading import Request, prepare
from rosenblatt.tables.rows.spill import Spill
from rosenblatt.tables.sources.table import Table

# All in bytes of features. Training makes a few copies of the rows that are in memory.
_MOST_IN_MEMORY = 48_000_000
_SAMPLE = 100_000_000
_PART = 24_000_000
# The last part of the last pass counts for little in an average, so no part may be large.
_FEWEST_HELD_PARTS = 4
_FEWEST_SAMPLED = 30  # Rows of each class, on average.


@dataclass(frozen=True)
class Examples(Outline):
    """Rows in memory. `y` holds numbers or, if there are `classes`, each row's place among them."""

    batch: Batch
    y: NDArray[Any]

    @classmethod
    def of(cls, outline: Outline, rows: list[tuple[Batch, NDArray[Any]]]) -> "Examples":
        batches, y = zip(*rows, strict=True)
        return cls(**vars(outline), batch=Batch.joined(batches), y=np.concatenate(y))

    @cached_property
    def complete(self) -> NDArray[np.bool_]:
        """Which rows lack no number, other than in columns that are wholly empty."""
        gaps = np.isnan(self.batch.numbers)
        return np.count_nonzero(gaps[:, ~gaps.all(axis=0)], axis=1) == 0

    def take(self, chosen: NDArray[np.bool_]) -> Batch:
        return self.batch if chosen.all() else self.batch.take(chosen)


@dataclass(frozen=True)
class Spilled:
    """Rows on disk, whose features would take `size` bytes of memory."""

    outline: Outline
    census: Census
    numbering: Numbering
    spill: Spill
    size: int

    @property
    def parts(self) -> int:
        """How many parts to read them in. The first fifth of the parts has the held-out rows."""
        return HELD_OUT_SHARE * max(ceil(self.size / _PART / HELD_OUT_SHARE), _FEWEST_HELD_PARTS)

    def part(self, i: int) -> tuple[Batch, NDArray[Any]]:
        return self.numbering.of(*self.spill.part(i, self.parts))

    def sample(self, seed: int) -> Examples:
        """Draw as many rows at random as memory allows, with some from every class."""
        outline, share, rows = self.outline, _SAMPLE / self.size, []
        random, chances = np.random.default_rng(seed), _FEWEST_SAMPLED / outline.sizes
        for batch, y in map(self.part, range(self.parts)):
            chance = np.maximum(chances, share)[y] if len(chances) else share
            if (chosen := random.random(len(y)) < chance).any():
                rows.append((batch.take(chosen), y[chosen]))
        return Examples.of(outline, rows)


def read_examples(
    table: Table,
    request: Request,
    seed: int = 0,
    *,
    streams: bool = False,
    progress: Callable[[str], None] = lambda doing: None,
) -> Examples | Spilled:
    """Parse the table once. `streams` says that a classifier will read the rows part by part."""
    reader = prepare(table, request)
    census = Census(len(reader.plan.categories))
    spill = Spill(table.scratch.new_path(), rough=streams and reader.task.classifies)
    kept: list[tuple[Batch, NDArray[Any]]] = []
    for rows in reader.rows(table, census):
        kept.append(census.enter(rows))
        check_growth(reader, census)
        progress(f"Reading the table ({census.read:,} rows)")
        if census.statistics or bytes_needed(reader, census) > _MOST_IN_MEMORY:
            for i, (batch, y) in enumerate(kept):
                mixed = shuffled(batch, y, (seed, census.rows, i))
                census.measure(*mixed)
                spill.add(*mixed)
            kept.clear()
    outline, numbering = build_outline(reader, census)
    if kept:
        return Examples.of(outline, [numbering.of(batch, y) for batch, y in kept])
    return Spilled(outline, census, numbering, spill, bytes_needed(reader, census))
