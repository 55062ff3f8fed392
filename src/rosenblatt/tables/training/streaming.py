"""Fit and score a classifier on rows that are never all in memory."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from threading import Event
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rosenblatt.tables.columns.batch import Batch
from rosenblatt.tables.learners import Learner
from rosenblatt.tables.measures import Scores, confusion
from rosenblatt.tables.rows.census import HELD_OUT_SHARE, Census
from rosenblatt.tables.rows.encoding import Encoder, Selection, Statistics, learn_encoder
from rosenblatt.tables.rows.examples import Spilled
from rosenblatt.tables.rows.outline import Numbering, Outline
from rosenblatt.tables.training.folds import NOTHING_TO_LEARN, Fit
from rosenblatt.tables.training.weights import centre_categories

_MOST_BYTES_KEPT = 100_000_000

Part: TypeAlias = Callable[[], Sequence[tuple[Batch, NDArray[Any]]]]


@dataclass(frozen=True)
class Training:
    """The two fits of a table: on the rows that are not held out, to be scored, and on all."""

    outline: Outline
    census: Census
    numbering: Numbering
    learner: Learner
    seed: int
    client: Any = None

    def fit_all(self, parts: Sequence[Part]) -> Fit:
        held, rest = self.census.statistics
        fit = self._fit(parts, held + rest)
        if fit.estimator is None:
            raise ValueError(NOTHING_TO_LEARN)
        return fit

    def score(
        self, rest: Sequence[Part], held: Sequence[Part], spread: Callable[..., Iterable[Any]] = map
    ) -> tuple[Scores, list[Fit]]:
        """Also return the fit that was scored. `spread` is a `map` that runs where the rows are."""
        sizes = self.outline.sizes
        out = np.bincount(self.numbering.labels, self.census.held_labels, len(sizes)).astype(int)
        if not out.any():
            raise ValueError(f"No file has {HELD_OUT_SHARE} rows, so none can be held out.")
        usual, counts = int((sizes - out).argmax()), np.zeros((len(sizes), len(sizes)), int)
        fit = self._fit(rest, self.census.statistics[1]) if (sizes > out).sum() > 1 else None
        if fit and fit.estimator is not None:
            counts += sum(spread(partial(_confusion, fit, len(sizes)), held))
        else:
            counts[:, usual] = out
        return Scores.of_classes(counts, out[usual] / out.sum(), folds=1), [fit] if fit else []

    def _fit(self, parts: Sequence[Part], statistics: Statistics) -> Fit:
        outline = self.outline
        statistics = statistics.renumbered(self.numbering.terms, self.numbering.width)
        encoder, kept = learn_encoder(outline.numbers, outline.categories, statistics, self.learner)
        if not len(encoder.spread):
            return Fit(statistics, encoder, kept, None)
        encoded = [partial(_encoded, part, encoder, kept) for part in parts]
        estimator = self.learner.create(self.seed).fit_parts(encoded, self.client)
        centre_categories(estimator, encoder)
        return Fit(statistics, encoder, kept, estimator)


def train_from_disk(rows: Spilled, learner: Learner, seed: int) -> tuple[Fit, Scores, list[Fit]]:
    """The two fits run side by side. A table that is small on disk is read from there once."""
    read = cache(rows.part) if rows.spill.path.stat().st_size <= _MOST_BYTES_KEPT else rows.part
    training, stopped = Training(rows.outline, rows.census, rows.numbering, learner, seed), Event()

    def load(i: int) -> list[tuple[Batch, NDArray[Any]]]:
        if stopped.is_set():  # Ctrl-C reaches only the main thread.
            raise InterruptedError
        return [read(i)]

    parts, held = [partial(load, i) for i in range(rows.parts)], rows.parts // HELD_OUT_SHARE
    with ThreadPoolExecutor(1) as pool:
        try:
            scores = pool.submit(training.score, parts[held:], parts[:held])
            return training.fit_all(parts), *scores.result()
        finally:
            stopped.set()


def _encoded(part: Part, encoder: Encoder, kept: Selection) -> tuple[Any, NDArray[Any]]:
    if not (rows := part()):
        return np.empty((0, len(encoder.spread))), np.empty(0, np.int32)
    batches, y = zip(*rows, strict=True)
    return encoder.encode(kept.of(Batch.joined(batches))), np.concatenate(y)


def _confusion(fit: Fit, classes: int, part: Part) -> NDArray[np.int64]:
    X, y = _encoded(part, fit.encoder, fit.kept)
    return confusion(y, fit.estimator.predict(X) if len(y) else y, classes)
