"""Rank whole columns by their effect: the standard deviation of their part in a model's score."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rosenblatt.arrays import Floats, rms
from rosenblatt.model.expression import Formula
from rosenblatt.reading import Column, Kind, Rows
from rosenblatt.tables.encoding import Encoder
from rosenblatt.tables.report import ColumnEffect, Part
from rosenblatt.tables.reporting.descriptions import describe_term
from rosenblatt.tables.reporting.terms import dates_in
from rosenblatt.tables.training.fits import Fit, Trial
from rosenblatt.tables.trees import over_features
from rosenblatt.tables.weights import LinearWeights, between_classes, score_labels
from rosenblatt.wording import listed

_MOST_PARTS = 12  # Values or words listed under a column.
_MOST_COMPARED = 12  # As many columns as a report shows.
_SHUFFLED_ROWS = 1_000  # A shorter table is repeated, since one shuffle of it is mostly luck.
_OVERLAP = 0.9  # A correlation that makes a weight's variance five times larger.
_FEWEST_TO_COMPARE = 10  # In fewer rows, such a correlation can come by chance.


def rank(trial: Trial, sample: Rows | None) -> tuple[ColumnEffect, ...]:
    """A weighted sum is ranked by its weights, and any other tree by trying it on some rows."""
    effects: list[ColumnEffect] = []
    if trial.weights:
        effects += _by_weights(trial.weights, _chance_variances(trial, trial.weights))
    elif trial.learner.has_terms:
        effects += _of_terms(trial)
    elif trial.trees and sample is not None:
        effects += _by_shuffling(trial, trial.final.to_evaluate(sample)[1])
    return tuple(sorted(effects, key=lambda entry: -entry.effect))


def _of_terms(trial: Trial) -> Iterator[ColumnEffect]:
    schema = trial.final.encoder.schema
    dates, classes = dates_in(schema), tuple(map(str, schema.classes))
    for i, term in enumerate(trial.terms):
        shape = describe_term(term, dates, classes) if i < _MOST_COMPARED else None
        yield ColumnEffect(term.name, term.importance, (), shape)


def _by_weights(linear: LinearWeights, chance: dict[str, float]) -> Iterator[ColumnEffect]:
    encoder, coef = linear.encoder, between_classes(linear.coef)
    for column in encoder.columns:
        place = encoder.places[column.name]
        variance = part_variance(coef[:, place], column, encoder) - chance.get(column.name, 0.0)
        parts = largest_parts(coef[:, place], column, encoder)
        yield ColumnEffect(column.name, max(variance, 0.0) ** 0.5, parts)


def _chance_variances(trial: Trial, whole: LinearWeights) -> dict[str, float]:
    """How much of each category's or text's variance its weights have by chance alone.

    Hundreds of useless values would add up to a large effect. A fit to a share s of the rows
    differs from the whole by (1 − s) / s times that chance.
    """
    encoder, coef = whole.encoder, between_classes(whole.coef)
    columns = [column for column in encoder.columns if column.values]
    estimates: dict[str, list[float]] = {column.name: [] for column in columns}
    for fold in trial.folds:
        if not columns or fold.estimator is None:
            continue
        own = LinearWeights.of(over_features(fold.estimator, fold.encoder), fold.encoder)
        if own is None:  # The fold lacked a class.
            continue
        share = fold.statistics.rows / trial.final.statistics.rows
        if share >= 1:  # A truth table holds nothing out, and has no chance in it.
            continue
        values = {column.name: column.values for column in fold.encoder.columns}
        for column in columns:
            change = coef[:, encoder.places[column.name]].copy()
            if known := values.get(column.name):  # Either may lack values, but the order is one.
                weights = between_classes(own.coef[:, fold.encoder.places[column.name]])
                shared = set(known).intersection(column.values)
                in_whole = [value in shared for value in column.values]
                change[:, in_whole] -= weights[:, [value in shared for value in known]]
            estimates[column.name].append(
                part_variance(change, column, encoder) * share / (1 - share)
            )
    return {name: float(np.mean(found)) for name, found in estimates.items() if found}


def part_variance(weights: Floats, column: Column, encoder: Encoder) -> float:
    """The variance of a column's part in the scores, as a mean over the classes.

    A category's values exclude each other. Words are taken to occur independently.
    """
    place = encoder.places[column.name]
    if column.kind is not Kind.CATEGORY:
        return float(np.mean(weights**2 @ encoder.spread[place] ** 2))
    shares = encoder.shares[place]
    return max(float(np.mean(weights**2 @ shares - (weights @ shares) ** 2)), 0.0)


def _by_shuffling(trial: Trial, X: Floats) -> Iterator[ColumnEffect]:
    """Give each row of X another row's value in one column, and see how far the scores move.

    For a sum of columns, that is √2 times the standard deviation of the column's part.
    """
    encoder, names = trial.final.encoder, trial.final.encoder.names()
    formulas = [Formula(names, tree) for tree in trial.trees]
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
    place, labels = encoder.places[column.name], score_labels(encoder.schema)
    shares = encoder.shares[place]
    typical = np.sqrt(shares) if column.kind is Kind.CATEGORY else encoder.spread[place]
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


def overlap_notes(ranking: Sequence[ColumnEffect], trial: Trial, sample: Rows) -> list[str]:
    """Name leading columns that nearly repeat each other."""
    if len(sample) < _FEWEST_TO_COMPARE:
        return []
    leading = [entry.column for entry in ranking[:_MOST_COMPARED] if entry.effect]
    if trial.learner.has_terms:
        names, cells = _as_numbers(leading, trial.final, sample)
    else:
        names, cells = _as_features(leading, trial.final, sample)
    if len(names) < 2:
        return []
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


def _as_numbers(columns: list[str], fit: Fit, sample: Rows) -> tuple[list[str], Floats]:
    """Those that are numbers or dates, with their cells. A gap counts as the mean."""
    places = {column.name: j for j, column in enumerate(fit.encoder.schema.numbers)}
    names = [name for name in columns if name in places]
    cells = np.ma.masked_invalid(sample.numbers[:, [places[name] for name in names]])
    return names, (cells - cells.mean(axis=0)).filled(0)


def _as_features(columns: list[str], fit: Fit, sample: Rows) -> tuple[list[str], Floats]:
    """Those that are one feature, as a number is and, in effect, a category of two values."""
    places = fit.encoder.places
    names = [name for name in columns if places[name].stop - places[name].start <= 2]
    cells = fit.features(sample)[:, [places[name].start for name in names]]
    return names, cells.toarray() if sparse.issparse(cells) else cells
