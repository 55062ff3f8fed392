"""The few points that a fitted model of numbers keeps for its picture. They are never saved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from rosenblatt.arrays import Floats, rms
from rosenblatt.model.expression import Formula
from rosenblatt.reading import Kind, Rows
from rosenblatt.tables.encoding import Encoder
from rosenblatt.tables.report import ColumnEffect
from rosenblatt.tables.reporting.curves import Curves
from rosenblatt.tables.training.fits import Trial

_MOST_KEPT = 500
_OFFSET_EFFECT = 1.25  # Times the target's spread. An unrelated column's effect is at most 1.


@dataclass(frozen=True, eq=False)
class Points:
    """Of some rows: the target, the model's answer, and the value `along` one `column`."""

    measured: Floats
    fitted: Floats
    column: str | None
    """None if there is no curve to draw."""
    along: Floats
    typical: dict[str, float | str]
    """A cell for each column: a number's median, a category's commonest value, or usual words."""
    curves: Curves | None = None
    """For a formula in one column of numbers."""

    @classmethod
    def of(
        cls, trial: Trial, ranking: Sequence[ColumnEffect], sample: Rows,
        rivals: Mapping[str, Formula],
    ) -> Self:  # fmt: skip
        fit = trial.final
        kept = np.random.default_rng(0).permutation(len(sample))[:_MOST_KEPT]
        measured, fitted = sample.target[kept], fit.predict(sample.take(kept))
        has_curve = trial.trees and not trial.learner.has_terms
        column = _column_to_draw(ranking, fit.encoder, sample.target) if has_curve else None
        if column is None:
            return cls(measured, fitted, None, np.empty(0), {})
        numbers = fit.encoder.filled(fit.recode(sample).numbers)
        along = numbers[kept, fit.encoder.places[column].start]
        curves = Curves.of(trial, sample.take(kept), rivals)
        return cls(measured, fitted, column, along, _typical(fit.encoder, numbers), curves)


def _column_to_draw(ranking: Sequence[ColumnEffect], encoder: Encoder, y: Floats) -> str | None:
    """The column of numbers that has the largest effect, or the only one.

    An effect far beyond the target's own spread is offset by another column's, so that its curve
    runs where no row is. Such a column comes last.
    """
    numbers = [column.name for column in encoder.schema.numbers]
    ranked = [entry for entry in ranking if entry.effect and entry.column in numbers]
    if not ranked:
        return numbers[0] if encoder.width == len(numbers) == 1 else None
    largest = _OFFSET_EFFECT * rms(y - y.mean())
    return next((entry for entry in ranked if entry.effect <= largest), ranked[0]).column


def _typical(encoder: Encoder, numbers: Floats) -> dict[str, float | str]:
    medians = np.quantile(numbers, 0.5, axis=0, method="lower")
    cells: dict[str, float | str] = {}
    for column in encoder.columns:
        place = encoder.places[column.name]
        if column.kind is Kind.CATEGORY:
            cells[column.name] = column.values[encoder.shares[place].argmax()]
        elif column.kind is Kind.TEXT:
            cells[column.name] = " ".join(compress(column.values, encoder.shares[place] > 0.5))
        else:
            cells[column.name] = float(medians[place.start])
    return cells
