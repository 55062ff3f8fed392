"""Fit on some rows and score on the others. The encoder too learns from training rows only."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.compiled.threads import cores, in_threads, one_thread
from rosenblatt.tables.columns.batch import Batch
from rosenblatt.tables.learners import Learner
from rosenblatt.tables.measures import (
    Scores,
    confusion,
    quiet_where_undefined,
    rms,
    score,
)
from rosenblatt.tables.rows.encoding import Encoder, Selection, Statistics, learn_encoder
from rosenblatt.tables.rows.examples import Examples
from rosenblatt.tables.training.weights import centre_categories

Mask = NDArray[np.bool_]

NOTHING_TO_LEARN = (
    "No column is left to learn from: each is ignored, constant, an identifier or of a kind that "
    "this model does not take."
)
_FOLDS = 5
# From here on, one fifth of the rows gives the score to within about a point.
_ROWS_FOR_ONE_FOLD = 10_000
_ENOUGH_FOR_SLOW_FITS = 600
_MOST_TO_HOLD_OUT_SINGLY = 10
# Fits that run side by side each hold a copy of the rows.
_MOST_CELLS_AT_ONCE = 10_000_000
_SAMPLE_ROWS, _SAMPLE_CELLS = 2_000, 2_000_000


@dataclass(frozen=True)
class Fit:
    """`estimator` is None where the rows left nothing to learn."""

    statistics: Statistics
    encoder: Encoder
    kept: Selection
    estimator: Any

    def encode(self, batch: Batch) -> Any:
        """Turn rows with all the table's columns and terms into the estimator's features."""
        return self.encoder.encode(self.kept.of(batch))


@dataclass(frozen=True)
class HeldOut:
    """For each row scored: its index, its target, the answer, and the baseline's answer.

    `baseline` stands in for the answer on the rows where a formula was `undefined`.
    """

    folds: int
    rows: NDArray[np.int64]
    truth: NDArray[Any]
    predicted: NDArray[Any]
    baseline: NDArray[Any]
    undefined: Mask

    def scores(self, classes: int = 0) -> Scores:
        truth, predicted, baseline = self.truth, self.predicted, self.baseline
        if classes:
            counts = confusion(truth, predicted, classes)
            return Scores.of_classes(counts, np.mean(truth == baseline), self.folds)
        error = rms(predicted - truth)
        return Scores(
            score(truth, predicted), score(truth, baseline), error, self.folds, len(truth)
        )


@dataclass(frozen=True)
class Trial:
    """A learner's fit on all rows, and how fits on fewer did on the rest."""

    learner: Learner
    fit: Fit
    held: HeldOut
    fold_fits: tuple[Fit, ...]
    recalled: NDArray[Any] = field(default_factory=lambda: np.empty(0))
    """For numbers, the answers of `fit` on its own rows."""


def cross_validate(
    examples: Examples, learners: Sequence[Learner], seed: int, progress: Callable[[str], None]
) -> list[Trial]:
    """Fit each learner on all rows, and score them all on the same held-out rows."""
    folds = _folds(examples, seed, slow=any(learner.slow for learner in learners))
    everything = np.ones(len(examples.y), bool)

    def run(task: tuple[Learner, int]) -> Any:
        learner, k = task
        if not k:
            progress(f"Fitting the {learner.name} model on all rows")
            return _fit_rows(examples, everything, learner, seed)
        progress(f"Scoring the {learner.name} model ({k} of {len(folds)})")
        return _answer(examples, folds[k - 1], learner, seed)

    cells = examples.batch.numbers.size + examples.batch.terms.nnz
    threads = max(min(cores(), _MOST_CELLS_AT_ONCE // (cells + 1)), 1)
    trials = []
    with quiet_where_undefined(), one_thread():
        results = iter(in_threads(run, product(learners, range(len(folds) + 1)), threads))
        for learner in learners:
            fit, *scored = islice(results, len(folds) + 1)
            fold_fits, answers = zip(*scored, strict=True)
            held = HeldOut(len(folds), *map(np.concatenate, zip(*answers, strict=True)))
            if fit.estimator is not None:
                trial = Trial(learner, fit, held, fold_fits)
                trials.append(trial if learner.classifies else _recalled(examples, trial))
    return trials


def _fit_rows(examples: Examples, chosen: Mask, learner: Learner, seed: int) -> Fit:
    statistics = Statistics.of(examples.take(chosen))
    encoder, kept = learn_encoder(examples.numbers, examples.categories, statistics, learner)
    if not learner.classifies:
        chosen = rows_to_fit(examples, chosen)
    y = examples.y[chosen]
    if not len(encoder.spread) or len(y) < 2 or (learner.classifies and y.min() == y.max()):
        return Fit(statistics, encoder, kept, None)
    X = encoder.encode(kept.of(examples.take(chosen)))
    estimator = learner.create(seed).fit(X, y)
    if learner.linear:
        centre_categories(estimator, encoder)
    return Fit(statistics, encoder, kept, estimator)


def rows_to_fit(examples: Examples, chosen: Mask | None = None) -> Mask:
    """Narrow the rows to those with no number missing, if enough are left.

    A filled-in number breaks a law that every complete row obeys.
    """
    chosen = np.ones(len(examples.y), bool) if chosen is None else chosen
    complete, n = chosen & examples.complete, chosen.sum()
    enough = max(n / 2, min(0.75 * n, 20 * len(examples.numbers)))
    return complete if complete.sum() >= enough else chosen


def encoded_sample(examples: Examples, fit: Fit) -> tuple[NDArray[Any], NDArray[Any]]:
    """Take some of the rows that were fitted, from all through the table, as dense features."""
    rows = np.flatnonzero(rows_to_fit(examples))
    n = min(len(rows), _SAMPLE_ROWS, max(_SAMPLE_CELLS // len(fit.encoder.spread), 20))
    chosen = np.zeros(len(examples.y), bool)
    chosen[np.random.default_rng(0).choice(rows, n, replace=False)] = True
    X = fit.encode(examples.take(chosen))
    return X.toarray() if sparse.issparse(X) else X, examples.y[chosen]


def _folds(examples: Examples, seed: int, *, slow: bool) -> list[Mask]:
    """Hold out every row of a small table once, and a fifth of a large one."""
    y, n = examples.y, len(examples.y)
    order = np.random.default_rng(seed).permutation(n)
    parts = min(_FOLDS, n)
    if len(examples.classes):  # Sorting by class gives every fold its share of each.
        order = order[np.argsort(y[order].astype(np.int16), kind="stable")]
    elif n <= _MOST_TO_HOLD_OUT_SINGLY:
        parts = n
    fold = np.empty(n, np.int8)
    fold[order] = np.arange(n) % parts
    wanted = ceil(_ENOUGH_FOR_SLOW_FITS * parts / n) if slow else parts
    return [fold == k for k in range(1 if n >= _ROWS_FOR_ONE_FOLD else min(wanted, parts))]


def _answer(examples: Examples, held: Mask, learner: Learner, seed: int) -> tuple[Fit, Any]:
    """Return one fold's fit, and its share of `HeldOut`."""
    fit, seen = _fit_rows(examples, ~held, learner, seed), examples.y[~held]
    usual = np.bincount(seen).argmax() if learner.classifies else seen.mean()
    predicted = baseline = np.full(held.sum(), usual)
    if fit.estimator is not None:
        predicted = fit.estimator.predict(fit.encode(examples.take(held)))
    undefined = ~np.isfinite(predicted)
    predicted = np.where(undefined, baseline, predicted)
    return fit, (np.flatnonzero(held), examples.y[held], predicted, baseline, undefined)


def _recalled(examples: Examples, trial: Trial) -> Trial:
    fit = trial.fit
    return replace(trial, recalled=fit.estimator.predict(fit.encode(examples.batch)))
