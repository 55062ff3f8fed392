"""Fit and rank the user's formulas or, for groups with no formula, the shapes of a search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from rosenblatt.formulas.given import parse_hypothesis
from rosenblatt.inference.naming import with_parameters
from rosenblatt.inference.program import MAX_PARAMETERS
from rosenblatt.inference.verdicts.numbers import fitted_numbers
from rosenblatt.model.expression import Expression, Formula, columns_of, to_text
from rosenblatt.model.expression.walking import parameters_of
from rosenblatt.reading import Column, Dataset, Rows
from rosenblatt.tables.encoding import learn_encoder
from rosenblatt.tables.learners import LEARNERS, Learner
from rosenblatt.tables.statistics import Statistics
from rosenblatt.tables.training.fits import Fit, Trial, fit_on
from rosenblatt.tables.training.groups import Grouped
from rosenblatt.tables.training.shapes import Measurements, aicc, with_refitted_folds
from rosenblatt.tables.training.split import Split
from rosenblatt.tables.wishes import Wishes
from rosenblatt.wording import counted, listed, quoted

_MOST_GROUPS = 50
_GROUPS_SEARCHED, _MOST_SHAPES = 3, 8
_FEWEST_TO_SEARCH = 4  # Rows of a group.
_BESIDE = 0.05  # Of the way from a row to the mean: off the rows, yet within their range.
_SAME_CURVE = 1e-5  # Of the target's range. Two descents to one minimum end nearer than this.


@dataclass(frozen=True)
class Tried:
    """One settled shape, fitted."""

    number: int
    trial: Trial
    grouped: Grouped
    measured: Measurements
    aicc: float | None


def given_shapes(texts: Sequence[str], data: Dataset) -> list[Expression]:
    """An ignored column's name is free for a parameter, and so is that of the error bars."""
    schema = data.schema
    unusable = {name for name, kind, _ in data.summary.left_out if kind == "identifier"}
    names = [*(column.name for column in schema.inputs), *unusable]
    numbers = {column.name for column in schema.numbers}
    shapes = [parse_hypothesis(text, names) for text in texts]
    for text, shape in zip(texts, shapes, strict=True):
        if schema.target.name in parameters_of(shape):
            raise ValueError(
                f"The formula {quoted(text)} uses {quoted(schema.target.name)}, which is the "
                "target. Name another with --target."
            )
        if others := [name for name in columns_of(shape) if name not in numbers]:
            raise ValueError(
                f"The formula uses {listed(others)}, which was not read as numbers. For "
                "parameters in each of its groups, give --by. If it holds numbers, give --kind."
            )
        if not columns_of(shape):
            raise ValueError(f"The formula uses no column. The columns are {listed(names, 12)}.")
    return shapes


def searched_shapes(data: Dataset, by: Column, wishes: Wishes, seed: int) -> list[Expression]:
    """What the search finds in all rows together, and in each of the largest groups alone."""
    rows, numbers = data.sample(seed), frozenset(column.name for column in data.schema.numbers)
    search = replace(LEARNERS["product"], columns=numbers).with_params(**wishes.search_params)
    groups = rows.codes[:, data.schema.categories.index(by)]
    largest = np.argsort(-np.bincount(groups), kind="stable")[:_GROUPS_SEARCHED]
    winners, runners_up = list[Formula](), list[Formula]()
    for some in rows, *(rows.where(groups == group) for group in largest):
        if len(some) < _FEWEST_TO_SEARCH:
            continue
        fit = fit_on(search, data.holding(some), seed)
        if found := fit.estimator:
            names = fit.encoder.names()
            winners.append(found.formula_.renamed(names))
            runners_up += [one.formula.renamed(names) for one in found.candidates_]
    # Differences between groups look like noise to the search, so a runner-up may well be best.
    shapes: dict[str, Expression] = {}
    for formula in *winners, *sorted(runners_up, key=fitted_numbers):
        shape = with_parameters(formula.expression, data.schema.names)
        size = len(parameters_of(shape)) * len(by.values)
        if columns_of(shape) and 0 < size < min(len(rows), MAX_PARAMETERS):
            shapes.setdefault(to_text(shape), shape)
    if not shapes:
        raise ValueError("The search finds no curve to fit in each group. Give one with --formula.")
    return list(shapes.values())[:_MOST_SHAPES]


def try_shapes(
    shapes: Sequence[Expression], by: Column | None, wishes: Wishes, data: Dataset, split: Split,
    progress: Callable[[str], None],
) -> list[Tried]:  # fmt: skip
    _check_groups(shapes, by, wishes.share)
    rows, tried = data.sample(split.seed), list[Tried]()
    statistics = Statistics.of(data.schema, rows)
    for shape in shapes:
        number = len(tried) + 1
        name = f"formula {number}" if len(shapes) > 1 else "formula"
        progress(f"Fitting {name}")
        columns = frozenset([*columns_of(shape), *([by.name] if by else [])])
        learner = Learner(name, "", classifies=False, columns=columns, is_given=True)
        fit = Fit(statistics, *learn_encoder(data.schema, statistics, learner))
        features = zip(fit.encoder.features(), fit.encoder.names(), strict=True)
        flags = {value: flag for (_, value), flag in features if value is not None}
        grouped = Grouped(shape, flags, wishes.share)
        if len(grouped.meanings) > len(rows):
            raise ValueError(
                f"{quoted(to_text(shape))} has {len(grouped.meanings)} numbers to fit, and the "
                f"table only {counted(len(rows), 'row')}."
            )
        measured = Measurements.of(fit, rows, wishes.loss_or_default)
        # A model file holds a formula as text.
        estimator = grouped.fit(measured).set_params(formula=to_text(grouped.tree), start=None)
        trial = Trial(learner, replace(fit, estimator=estimator), ())
        size = len(grouped.meanings)
        alike = [one.trial.final for one in tried if len(one.grouped.meanings) == size]
        if not wishes.formulas and any(_is_same_curve(one, trial.final, rows) for one in alike):
            continue  # The search wrote one shape in two ways.
        trial = with_refitted_folds(trial, grouped.tree, data, split)
        fitted = trial.final.predict(rows)
        criterion = aicc(rows, fitted, size, relative=trial.is_relative)
        tried.append(Tried(number, trial, grouped, measured, criterion))
    return tried


def favourite(tried: Sequence[Tried], pick: int | None) -> Tried:
    """The one that was picked, or that of least AICc. With too few rows for it, the shortest."""
    if pick is None:
        return min(tried, key=rank_of)
    if pick > len(tried):
        raise ValueError(f"--pick takes one of the shapes that were found, 1 to {len(tried)}.")
    return tried[pick - 1]


def rank_of(one: Tried) -> tuple[float, int]:
    return inf if one.aicc is None else one.aicc, len(one.grouped.meanings)


def _is_same_curve(one: Fit, other: Fit, rows: Rows) -> bool:
    """Judged beside the rows, since different curves can meet on a few doses."""
    inwards = rows.numbers.mean(axis=0) - rows.numbers
    beside = replace(rows, numbers=rows.numbers + _BESIDE * inwards)
    allowed = _SAME_CURVE * np.ptp(rows.target)
    return np.allclose(one.predict(beside), other.predict(beside), rtol=0, atol=allowed)


def _check_groups(shapes: Sequence[Expression], by: Column | None, share: Sequence[str]) -> None:
    if by is None:
        return
    if not 2 <= len(by.values) <= _MOST_GROUPS:
        raise ValueError(
            f"--by takes 2 to {_MOST_GROUPS} groups, and {quoted(by.name)} has {len(by.values):,}."
        )
    names = list(dict.fromkeys(name for shape in shapes for name in parameters_of(shape)))
    if unknown := [name for name in share if name not in names]:
        raise ValueError(f"--share {listed(unknown)} names no parameter of {listed(names, 12)}.")
    for shape in shapes:
        sizes = (1 if name in share else len(by.values) for name in parameters_of(shape))
        if sum(sizes) > MAX_PARAMETERS:
            raise ValueError(f"The groups have more than the limit of {MAX_PARAMETERS} parameters.")
