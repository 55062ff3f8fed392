"""Rank whole columns by their effect: the standard deviation of their part in a model's score."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from rosenblatt.expression import Formula
from rosenblatt.expression.cells import Floats
from rosenblatt.tables.columns.kinds import Column
from rosenblatt.tables.options import Kind
from rosenblatt.tables.report import ColumnEffect, Part
from rosenblatt.tables.rows.encoding import Encoder
from rosenblatt.tables.training.weights import LinearWeights
from rosenblatt.tables.wording import listed

_MOST_PARTS = 12  # Values or words listed under a column.
_MOST_COMPARED = 12  # As many columns as a report shows.
_SHUFFLED_ROWS = 1_000  # A shorter table is repeated, since one shuffle of it is mostly luck.
_OVERLAP = 0.9  # A correlation that makes a weight's variance five times larger.
_FEWEST_TO_COMPARE = 10  # In fewer rows, such a correlation can come by chance.


def rank_linear(
    whole: LinearWeights, folds: Sequence[LinearWeights], share: float
) -> tuple[ColumnEffect, ...]:
    """`folds` are fits to this `share` of the rows."""
    encoder, coef, ranking = whole.encoder, whole.between_classes(), []
    for column, place in encoder.places.items():
        weights, spread = coef[:, place], encoder.spread[place]
        shares = encoder.shares[place] if column.kind is Kind.CATEGORY else None
        variance = _variance(weights, spread, shares)
        if column in encoder.categories and folds:
            # Hundreds of useless values would add up to a large effect by chance alone. A fit to
            # a share s of the rows differs from the whole by (1 − s) / s times that chance.
            chance = [
                _variance(weights - _weights_of(fold, column, encoder), spread, shares)
                for fold in folds
            ]
            variance = max(variance - float(np.mean(chance)) * share / (1 - share), 0.0)
        sizes = np.sqrt(np.mean(weights**2, axis=0)) * (spread if shares is None else shares**0.5)
        parts = [
            _part(encoder, column, i, whole.coef[:, place.start + i], whole.labels)
            for i in np.argsort(-sizes, kind="stable")[:_MOST_PARTS].tolist()
        ]
        ranking.append(ColumnEffect(column.name, variance**0.5, tuple(parts)))
    return _in_order(ranking)


def rank_formula(formula: Formula, encoder: Encoder, X: Floats) -> tuple[ColumnEffect, ...]:
    """Give each row of X another row's value in one column, and see how far the answers move.

    For a sum of columns, that is √2 times the standard deviation of the column's part.
    """
    X = np.tile(X, (max(_SHUFFLED_ROWS // len(X), 1), 1))
    answers, ranking = formula.evaluate(X), []
    order = np.random.default_rng(0).permutation(len(X))
    others = np.empty_like(order)
    others[order] = np.roll(order, 1)

    def moves(place: slice, cells: Floats) -> Floats:
        changed = X.copy()
        changed[:, place] = cells
        with np.errstate(invalid="ignore"):
            moved = formula.evaluate(changed) - answers
        return moved[np.isfinite(moved)] if np.isfinite(moved).any() else np.zeros(1)

    used = set(formula.used)
    for column, place in encoder.places.items():
        if used.isdisjoint(range(place.start, place.stop)):
            continue
        moved, parts = moves(place, X[others, place]), []
        effect = np.hypot.reduce(moved, initial=0) / np.sqrt(2 * len(moved))
        if column.kind is Kind.CATEGORY:
            shares = encoder.shares[place]
            levels = np.array([moves(place, value).mean() for value in np.eye(len(shares))])
            levels -= np.average(levels, weights=shares)
            for i in np.argsort(-np.abs(levels) * shares**0.5, kind="stable")[:_MOST_PARTS]:
                parts.append(_part(encoder, column, i, levels[[i]], (None,)))
        ranking.append(ColumnEffect(column.name, float(effect), tuple(parts)))
    return _in_order(ranking)


def overlap_notes(ranking: Sequence[ColumnEffect], encoder: Encoder, X: Floats) -> list[str]:
    """Name leading columns that nearly repeat each other, in the rows X."""
    places = {column.name: place for column, place in encoder.places.items()}
    leading = [entry.column for entry in ranking[:_MOST_COMPARED] if entry.effect]
    # A number is one feature, and so in effect is a category of two values.
    names = [name for name in leading if places[name].stop - places[name].start <= 2]
    if len(names) < 2 or X.shape[0] < _FEWEST_TO_COMPARE:
        return []
    cells = X[:, [places[name].start for name in names]]
    with np.errstate(all="ignore"):
        correlation = np.corrcoef(cells, rowvar=False)
    count, group = connected_components(np.abs(correlation) > _OVERLAP)
    groups = [[name for name, g in zip(names, group, strict=True) if g == k] for k in range(count)]
    if not (texts := [listed(members, _MOST_COMPARED) for members in groups if len(members) > 1]):
        return []
    return [
        f"Some columns move together, with a correlation above {_OVERLAP}: {'; '.join(texts)}. "
        "They share one effect, or offset each other, so read each group as a whole."
    ]


def _variance(weights: Floats, spread: Floats, shares: Floats | None) -> float:
    """The variance of a column's part in the scores, as a mean over the classes.

    A category's values exclude each other. Words are taken to occur independently.
    """
    if shares is None:
        return float(np.mean(weights**2 @ spread**2))
    return max(float(np.mean(weights**2 @ shares - (weights @ shares) ** 2)), 0.0)


def _weights_of(fold: LinearWeights, column: Column, encoder: Encoder) -> Floats:
    """A fold's weights for the values that `encoder` knows in a column, and 0 where it has none."""
    wanted = encoder.values_of(column)
    weights = np.zeros((len(fold.coef), len(wanted)))
    if column in fold.encoder.categories:
        start = fold.encoder.places[column].start
        known = {value: start + i for i, value in enumerate(fold.encoder.values_of(column))}
        places = np.array([known.get(value, -1) for value in wanted])
        weights[:, places >= 0] = fold.between_classes()[:, places[places >= 0]]
    return weights


def _part(
    encoder: Encoder, column: Column, i: int, weights: Floats, labels: Sequence[str | None]
) -> Part:
    """Of many classes, keep the one that the feature speaks most for, and most against."""
    ends = dict.fromkeys([int(weights.argmax()), int(weights.argmin())])
    toward = tuple((labels[k], float(weights[k])) for k in ends)
    if column not in encoder.categories:
        return Part(None, None, toward)
    share = encoder.shares[encoder.places[column]][i]
    return Part(encoder.values_of(column)[i], float(share), toward)


def _in_order(ranking: list[ColumnEffect]) -> tuple[ColumnEffect, ...]:
    return tuple(sorted(ranking, key=lambda entry: -entry.effect))
