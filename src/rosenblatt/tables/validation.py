"""Score the winner in each way that new rows could differ, and let the honest score lead."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import log, sqrt
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from rosenblatt.adapters.columns import without_inputs
from rosenblatt.adapters.statistics import add_up
from rosenblatt.arrays import Booleans
from rosenblatt.reading import Column, Dataset, NewRows, ReadOptions, Rows, read_new_rows
from rosenblatt.report.facts import Scheme
from rosenblatt.report.scores import ClassScore, NumberScore
from rosenblatt.tables.comparison import Compare, Comparison, NothingToLearn
from rosenblatt.tables.copies import Hashes, originals, repeated, row_keys
from rosenblatt.tables.held_out import HeldOut
from rosenblatt.tables.roles import weighted
from rosenblatt.tables.splits import Split
from rosenblatt.wording import counted, quoted

Score: TypeAlias = ClassScore | NumberScore

# A score is clearly worse if it is lower by a point, its shortfall from 1 is 15% larger, and
# chance, at 95%, does not explain that.
_A_POINT, _LARGER, _STANDARD_ERRORS = 0.01, 1.15, 1.645
_WORTH_A_CHANGE = 0.97  # Of the loss. Otherwise the model that also suits known groups is kept.
_ONLY_NAMES_GROUPS = "new ones are predicted better without it"


@dataclass(frozen=True)
class Scored:
    """How a model did on the rows that one split holds out, which may have `decided` for it."""

    model: str
    score: Any
    baseline: Any
    loss: float
    scheme: Scheme
    column: str | None = None
    folds: int = 1
    decided: bool = False

    @classmethod
    def of(cls, comparison: Comparison, model: str) -> Self:
        split = comparison.split
        i, held = [one.name for one in comparison.candidates].index(model), comparison.held
        figures = held.scores[i], held.baseline, float(held.losses.means[i])
        return cls(model, *figures, split.scheme, split.column, split.folds)


@dataclass(frozen=True)
class Validation:
    """A comparison, and its winner's `scores`, of which the first leads."""

    comparison: Comparison
    scores: Sequence[Scored]
    flattering: Scored | None = None
    """The score that would have led, had another not been clearly worse."""

    @classmethod
    def of(cls, comparison: Comparison) -> Self:
        scored = Scored.of(comparison, comparison.winner.name)
        return cls(comparison, [replace(scored, decided=True)])

    def checked_on(self, splits: Sequence[Split], known: Mapping[Split, Comparison]) -> Self:
        """The winner is refitted for each split, unless its score there is `known`."""
        scores, winner = list(self.scores), self.comparison.winner
        for split in splits:
            comparison = known.get(split) or self.comparison.on(split, [winner])
            scores.append(Scored.of(comparison, winner.name))
        return replace(self, scores=scores)

    def noting(self, notes: Sequence[str]) -> Self:
        notes = [*self.comparison.notes, *notes]
        return replace(self, comparison=replace(self.comparison, notes=notes))


def validate(compare: Compare, data: Dataset, splits: Sequence[Split]) -> Validation:
    """Compare on the first split. If another is clearly harder, compare again on that."""
    found = Validation.of(compare(data, splits[0], None)).checked_on(splits[1:], {})
    usual = found.scores[0]
    worse = [one for one in found.scores[1:] if _is_harder(one, usual)]
    if not worse:
        return found
    lead = max(worse, key=lambda one: one.score.shortfall)
    [hardest] = [split for split in splits if split.scheme is lead.scheme]

    with suppress(NothingToLearn):  # The subjects were the only input.
        if lead.scheme is Scheme.LATEST:
            comparison = found.comparison.on(hardest, found.comparison.candidates)
            known = {splits[0]: found.comparison}
        else:
            data = without_inputs(data, {str(lead.column): _ONLY_NAMES_GROUPS})
            comparison, known = compare(data, hardest, found.comparison.measure), {}
        rival = Validation.of(comparison)
        if rival.scores[0].loss < _WORTH_A_CHANGE * lead.loss:
            others = [split for split in splits if split is not hardest]
            return replace(rival.checked_on(others, known), flattering=usual)
    scores = [lead, *(one for one in found.scores if one is not lead)]
    return replace(found, scores=scores, flattering=usual)


def _is_harder(check: Scored, usual: Scored) -> bool:
    """R² also falls where the target varies less, as the end of a trend does. Errors must grow."""
    if not is_clearly_worse(check.score, usual.score):
        return False
    if isinstance(check.score, ClassScore):
        return True
    return _is_clear_growth(check.loss / usual.loss, check.score, usual.score)


def is_clearly_worse(score: Score, usual: Score) -> bool:
    if score.shortfall < usual.shortfall + _A_POINT:
        return False
    return usual.shortfall <= 0 or _is_clear_growth(score.shortfall / usual.shortfall, score, usual)


def _is_clear_growth(ratio: float, score: Score, usual: Score) -> bool:
    """For a ratio of the errors behind two scores."""
    error = sqrt(score.shortfall_variance + usual.shortfall_variance)
    return log(ratio) > max(log(_LARGER), _STANDARD_ERRORS * error)


def with_test(
    found: Validation, test: Any, options: ReadOptions, weight: Column | None
) -> Validation:
    """The score on another table, which had no part in fitting or choosing, leads."""
    comparison = found.comparison
    data, schema = comparison.data, comparison.data.schema
    if weight:
        schema = replace(schema, inputs=(*schema.inputs, weight))
    training = _TrainingRows.of(data)

    def score(table: Iterator[NewRows]) -> tuple[dict[bool, list[HeldOut]], Counter[str]]:
        parts: dict[bool, list[HeldOut]] = {False: [], True: []}
        passed_over = Counter[str]()
        for new in table:
            rows = new.rows
            rows = rows.where(rows.target >= 0 if schema.classes else ~np.isnan(rows.target))
            if weight:
                rows = weighted(schema, weight, rows)
                rows = replace(rows, numbers=rows.numbers[:, :-1])
            labels = new.unknown.get(schema.target.name, Counter())
            strangers = labels.total() - labels[""]
            passed_over.update(strangers=strangers, empty=len(new.rows) - len(rows) - strangers)
            is_known = training.hold(rows)
            for known, own in parts.items():
                if len(some := rows.where(is_known == known)):
                    own.append(HeldOut.of(comparison.measure, [comparison.winner], None, some))
        return parts, passed_over

    try:
        parts, passed_over = read_new_rows(test, options, schema, score)
    except ValueError as error:
        raise ValueError(f"With --test: {error}") from error
    fresh, shared = (sum(one.scores[0].rows for one in own) for own in parts.values())
    if not fresh + shared:
        known = "a class that the model knows" if schema.classes else "a number"
        raise ValueError(f"No row of the test table has {known} in {quoted(schema.target.name)}.")

    notes, scored = [], parts[False] + parts[True]
    has_every_case = found.scores[0].scheme is Scheme.TRAINING
    if shared > 2 * training.chance * (fresh + shared) and not has_every_case:
        notes.append(f"The score leaves out {counted(shared, 'test row')} that training had too.")
        scored = parts[False]
    if empty := passed_over["empty"]:
        lacks = "no target or no weight" if weight else "no target"
        notes.append(f"The score leaves out {counted(empty, 'test row')} with {lacks}.")
    if not scored:
        return found.noting([*notes, "No test row is left, so the training table gives the score."])
    held = add_up(scored)
    own, usual = held.scores[0], held.baseline
    if strangers := passed_over["strangers"]:
        own, usual = replace(own, strangers=strangers), replace(usual, strangers=strangers)
        notes.append(
            f"The test table has {counted(strangers, 'more row')} of classes that are not in "
            "training. They are mistakes in the accuracy, and the other figures leave them out."
        )
    lead = Scored(comparison.winner.name, own, usual, held.losses.means[0], Scheme.TEST)
    return Validation(comparison, [lead, *found.scores]).noting(notes)


class _TrainingRows(NamedTuple):
    """Their hashes, and the `chance` that a new row is one of them."""

    keys: Hashes
    chance: float
    precision: np.dtype[Any]

    @classmethod
    def of(cls, data: Dataset) -> Self:
        keys = np.concatenate(list(data.map(row_keys)))
        precision, has_copies = next(data.map(_precision_and_copies))
        return cls(np.sort(keys), 0 if has_copies else repeated(keys).mean(), precision)

    def hold(self, rows: Rows) -> Booleans:
        keys = row_keys(replace(rows, numbers=rows.numbers.astype(self.precision)))
        return np.asarray(self.keys.take(self.keys.searchsorted(keys), mode="clip") == keys)


def _precision_and_copies(rows: Rows) -> tuple[np.dtype[Any], bool]:
    """Whether most rows that repeat are copies, which say nothing of chance."""
    copies = np.count_nonzero(repeated(originals(rows)))
    return rows.numbers.dtype, bool(2 * copies > np.count_nonzero(repeated(row_keys(rows))))
