"""Rank whole columns by their effect: the standard deviation of their part in a model's score."""

from collections.abc import Iterator, Sequence

import numpy as np

from rosenblatt.arrays import Floats, rms
from rosenblatt.model.encoder import Encoder
from rosenblatt.model.expression import Formula
from rosenblatt.model.model import Model
from rosenblatt.model.rows import Rows
from rosenblatt.model.schema import Column, Kind
from rosenblatt.report.facts import MOST_RANKED, ColumnEffect, Part
from rosenblatt.wording import listed

_MOST_PARTS = 12  # Values or words listed under a column.
_SHUFFLED_ROWS = 1_000  # A shorter table is repeated, since one shuffle of it is mostly luck.
_OVERLAP = 0.9  # A correlation that makes a weight's variance five times larger.
_FEWEST_TO_COMPARE = 10  # In fewer rows, such a correlation can come by chance.


def by_shuffling(model: Model, X: Floats) -> Iterator[ColumnEffect]:
    """Give each row of X another row's value in one column, and see how far the scores move.

    For a sum of columns, that is √2 times the standard deviation of the column's part.
    """
    encoder, names = model.encoder, model.encoder.names()
    formulas = [Formula(names, tree) for tree in model.over_features]
    X = np.tile(X, (max(_SHUFFLED_ROWS // len(X), 1), 1))
    scores = np.array([formula.evaluate(X) for formula in formulas])
    order = np.random.default_rng(0).permutation(len(X))
    other_rows = np.empty_like(order)
    other_rows[order] = np.roll(order, 1)

    def moves(place: slice, cells: Floats) -> Floats:
        """(scores, rows), without the rows where a score is undefined."""
        changed = X.copy()
        changed[:, place] = cells
        with np.errstate(invalid="ignore"):
            moved = np.array([formula.evaluate(changed) for formula in formulas]) - scores
        defined = np.isfinite(moved).all(axis=0)
        return moved[:, defined] if defined.any() else np.zeros((len(formulas), 1))

    used = {j for formula in formulas for j in formula.used}
    for column in encoder.columns:
        place = encoder.places[column.name]
        if used.isdisjoint(range(place.start, place.stop)):
            continue
        effect = rms(between_classes(moves(place, X[other_rows, place]))) / np.sqrt(2)
        parts: tuple[Part, ...] = ()
        if column.kind is Kind.CATEGORY:
            each_value = np.eye(len(column.values))
            levels = np.column_stack([moves(place, value).mean(axis=1) for value in each_value])
            levels -= (levels @ encoder.average(column))[:, None]
            parts = largest_parts(levels, column, encoder)
        yield ColumnEffect(column.name, float(effect), parts)


def largest_parts(weights: Floats, column: Column, encoder: Encoder) -> tuple[Part, ...]:
    """`weights` has a row for each score, and a column for each of this column's features."""
    place, labels = encoder.places[column.name], encoder.schema.score_labels
    shares = encoder.shares[place]
    typical = np.sqrt(shares) if column.kind is Kind.CATEGORY else encoder.deviation[place]
    sizes = np.hypot.reduce(between_classes(weights), axis=0, initial=0) * typical
    parts = []
    for i in np.argsort(-sizes, kind="stable")[:_MOST_PARTS].tolist():
        # Of many classes, keep the one that the feature speaks most for, and most against.
        ends = dict.fromkeys([int(weights[:, i].argmax()), int(weights[:, i].argmin())])
        toward = tuple((labels[k], float(weights[k, i])) for k in ends)
        if column.values:
            parts.append(Part(column.values[i], float(shares[i]), toward))
        else:
            parts.append(Part(None, None, toward))
    return tuple(parts)


def between_classes(scores: Floats) -> Floats:
    """Take off the mean over the classes, which run down the rows. No probability changes."""
    return scores - scores.mean(axis=0) if len(scores) > 1 else scores


def overlap_notes(ranking: Sequence[ColumnEffect], encoder: Encoder, rows: Rows) -> list[str]:
    """Name leading columns that nearly repeat each other: numbers, and categories of two values."""
    from scipy.sparse.csgraph import connected_components  # Slow to import.

    schema = encoder.schema
    cells = dict(zip(schema.numbers, encoder.filled(rows.numbers).T, strict=True))
    for column, codes in zip(schema.categories, rows.codes.T, strict=True):
        if len(column.values) <= 2:
            cells[column] = codes == 0
    by_name = {column.name: own for column, own in cells.items()}
    names = [one.column for one in ranking[:MOST_RANKED] if one.effect and one.column in by_name]
    if len(names) < 2 or len(rows) < _FEWEST_TO_COMPARE:
        return []
    with np.errstate(all="ignore"):
        correlation = np.corrcoef([by_name[name] for name in names])
    count, group = connected_components(np.abs(correlation) > _OVERLAP)
    groups = [[name for name, g in zip(names, group, strict=True) if g == k] for k in range(count)]
    if not (texts := [listed(members, MOST_RANKED) for members in groups if len(members) > 1]):
        return []
    return [
        f"Some columns move together, with a correlation above {_OVERLAP}: {'; '.join(texts)}. "
        "They share one effect, or offset each other, so read each group as a whole."
    ]
