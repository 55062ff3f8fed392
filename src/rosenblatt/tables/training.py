"""Fit on some rows and score on the others. The encoder too learns from training rows only."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.tables.encoding import Batch, Encoder, Selection, Totals, learn_encoder
from rosenblatt.tables.examples import Examples
from rosenblatt.tables.learners import Learner

_FOLDS = 5
# From here on, one fifth of the rows gives the score to within about a point.
_ROWS_FOR_ONE_FOLD = 10_000


@dataclass(frozen=True)
class Fit:
    """`estimator` is None where the rows left nothing to learn."""

    totals: Totals
    encoder: Encoder
    kept: Selection
    estimator: Any


@dataclass(frozen=True)
class HeldOut:
    """For each row scored: its target, the model's answer, and the answer that ignores X."""

    folds: int
    truth: NDArray[Any]
    predicted: NDArray[Any]
    baseline: NDArray[Any]


def fit_rows(
    examples: Examples, batches: list[Batch], y: NDArray[Any], learner: Learner, seed: int
) -> Fit:
    totals = reduce(add, map(Totals.of, batches))
    encoder, kept = learn_encoder(
        examples.numbers, examples.categories, totals, standardise=learner.standardise
    )
    if not len(encoder.spread) or (learner.classifies and y.min() == y.max()):
        return Fit(totals, encoder, kept, None)
    if encoder.is_sparse and not learner.classifies:
        names = ", ".join(repr(column.name) for column in encoder.categories)
        raise ValueError(f"This model cannot take so many values. Leave out some of {names}.")
    return Fit(totals, encoder, kept, learner.create(seed).fit(encoder.encode(batches, kept), y))


def hold_out(
    examples: Examples, learner: Learner, seed: int, progress: Callable[[str], None]
) -> HeldOut:
    """Score every row of a small table once, and a fifth of a large one."""
    y = examples.y
    order = np.random.default_rng(seed).permutation(len(y))
    if learner.classifies:  # Dealing out each class in turn gives every fold its share.
        order = order[np.argsort(y[order].astype(np.int16), kind="stable")]
    fold = np.empty(len(y), np.int8)
    fold[order] = np.arange(len(y)) % _FOLDS
    folds = 1 if len(y) >= _ROWS_FOR_ONE_FOLD else min(_FOLDS, len(y))
    parts = []
    for k in range(folds):
        progress(f"Scoring on held-out rows ({k + 1} of {folds})")
        held = fold == k
        seen = y[~held]
        fit = fit_rows(examples, _rows(examples, ~held), seen, learner, seed)
        usual = np.bincount(seen).argmax() if learner.classifies else seen.mean()
        predicted = baseline = np.full(held.sum(), usual)
        if fit.estimator is not None:
            predicted = fit.estimator.predict(fit.encoder.encode(_rows(examples, held), fit.kept))
        parts.append((y[held], predicted, baseline))
    return HeldOut(folds, *map(np.concatenate, zip(*parts, strict=True)))


def score(truth: NDArray[Any], predicted: NDArray[Any], *, classifies: bool) -> float:
    """Return the accuracy, or R² for numbers."""
    if classifies:
        return float(np.mean(truth == predicted))
    error, variance = np.mean((truth - predicted) ** 2), truth.var()
    return float(1 - error / variance) if variance else float(error == 0)


def _rows(examples: Examples, chosen: NDArray[np.bool_]) -> list[Batch]:
    masks = np.split(chosen, np.cumsum([len(batch) for batch in examples.batches])[:-1])
    return [batch.take(mask) for batch, mask in zip(examples.batches, masks, strict=True)]
