"""Fit each model on all rows and in each fold, score the folds, and choose one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import inf
from threading import Event
from typing import Self, TypeAlias

import numpy as np

from rosenblatt.adapters.adapter import Adapter, Candidate, Fit, Progress
from rosenblatt.adapters.columns import complete_rows
from rosenblatt.compiled.threads import in_threads
from rosenblatt.reading import Dataset, Rows
from rosenblatt.report.facts import Standing
from rosenblatt.tables.held_out import (
    ClassMeasure,
    HeldOut,
    Losses,
    Measure,
    NumberMeasure,
    threads_for,
)
from rosenblatt.tables.splits import Split
from rosenblatt.wording import counted

# In a shorter table a fold can lack the rows that show a curve's peak or its end, so that the
# folds' errors say more about those rows than about the formula.
_ROWS_FOR_STEADY_FOLDS = 25
_AS_LIKELY = 1e-6  # Two fits of one formula differ in their evidence by rounding.


class NothingToLearn(ValueError):
    """No model takes any of the columns."""


@dataclass(frozen=True)
class Comparison:
    data: Dataset
    split: Split
    candidates: Sequence[Candidate]
    measure: Measure
    held: HeldOut
    notes: Sequence[str] = ()
    """On the models and the test rows that were left out."""

    @classmethod
    def of(
        cls,
        adapters: Sequence[Adapter],
        data: Dataset,
        split: Split,
        measure: Measure | None,
        *,
        progress: Progress,
        may_skip: bool,
    ) -> Self:
        """With `may_skip`, a slow model may stay out, or drop out after its first folds.

        Losses can be set against those of an earlier comparison only under its `measure`.
        """
        later = [one for one in adapters if one.is_slow and may_skip and len(adapters) > 1]
        first = [one for one in adapters if one not in later]
        candidates, notes = _fitted(first, data, _split_for(first, split), progress), []
        for adapter in later:
            training, held_out = split.training(data, 0), split.held_out(data, 0).sample(split.seed)
            if note := adapter.reason_to_skip(candidates, training, held_out, split.seed):
                notes.append(note)
            else:
                candidates += _fitted([adapter], data, split.shortened(), progress)
        if not any(one.adapter.may_win for one in candidates):
            raise NothingToLearn(
                "No column is left to learn from: each is ignored, constant, an identifier or of a "
                "kind that this model does not take."
            )
        candidates.sort(key=lambda one: adapters.index(one.adapter))
        shared = _split_for([one.adapter for one in candidates], split)
        if data.schema.classes:
            measure = measure or ClassMeasure.of(candidates)
        else:
            candidates, likeliest = _with_misses(_judged(candidates, data), data, shared)
            measure = measure or likeliest
        held = HeldOut.in_folds(measure, candidates, data, shared)
        found = cls(data, shared, candidates, measure, held, notes)
        if not later or shared.folds == split.folds or found.winner.adapter.is_slow:
            return found
        rows = counted(held.baseline.rows, "held-out row")
        notes += [
            f"The {one.name} model lost on {rows}, and was not scored on the rest." for one in later
        ]
        return found.between([one for one in candidates if one.adapter not in later], split)

    def on(self, split: Split, candidates: Sequence[Candidate]) -> Self:
        """The same final fits, with the folds of another split."""
        split = _split_for([one.adapter for one in candidates], split)

        def refit(candidate: Candidate, fold: int) -> Fit:
            training = split.training(self.data, fold)
            return candidate.adapter.refit(candidate.final, training, split.seed)

        folds, threads = range(split.folds), threads_for(self.data)
        candidates = [
            replace(one, folds=tuple(in_threads(partial(refit, one), folds, threads)))
            for one in candidates
        ]
        return self.between(candidates, split)

    def between(self, candidates: Sequence[Candidate], split: Split) -> Self:
        """Other candidates, whose folds are those of this split."""
        held = HeldOut.in_folds(self.measure, candidates, self.data, split)
        return replace(self, split=split, candidates=candidates, held=held)

    @cached_property
    def sizes(self) -> list[int | None]:
        return [one.adapter.size(one.final) for one in self.candidates]

    @property
    def chosen(self) -> int:
        return self.standings.index(Standing.CHOSEN)

    @property
    def winner(self) -> Candidate:
        return self.candidates[self.chosen]

    @cached_property
    def standings(self) -> list[Standing]:
        """Exactly one is chosen."""
        everyone = list(range(len(self.candidates)))
        defined = [i for i in everyone if not self.held.undefined[i]] or everyone
        tied = self._tied(everyone)
        standings = dict.fromkeys(everyone, Standing.UNDEFINED)
        standings |= dict.fromkeys(defined, Standing.WORSE)
        for i in near_best(self.held.losses, defined):
            is_zero = self.candidates[i].has_false_zeros
            standings[i] = Standing.FALSE_ZEROS if is_zero else Standing.RULED_OUT
        standings |= dict.fromkeys(tied, Standing.TIED)
        standings[min(tied, key=self._size)] = Standing.PASSED_OVER
        allowed = [i for i in everyone if self.candidates[i].adapter.may_win]
        standings[min(self._tied(allowed), key=self._size)] = Standing.CHOSEN
        return list(standings.values())

    def _size(self, i: int) -> float:
        size = self.sizes[i]
        return inf if size is None else size

    def _tied(self, field: list[int]) -> list[int]:
        """An exact law wins, and on a short table the evidence. Otherwise the held-out loss."""
        judged = {i: one for i in field if (one := self.candidates[i].judged)}
        if exact := [i for i in judged if judged[i].verdict == "exact"]:
            return exact
        defined = [i for i in field if not self.held.undefined[i]] or field
        if self.data.summary.rows < _ROWS_FOR_STEADY_FOLDS and len(judged) == len(field):
            most = max(judged[i].evidence for i in defined)
            return [i for i in defined if judged[i].evidence >= most - _AS_LIKELY]
        near = near_best(self.held.losses, defined)
        return [i for i in near if not self.candidates[i].has_false_zeros] or near


Compare: TypeAlias = Callable[[Dataset, Split, Measure | None], Comparison]


def near_best(losses: Losses, field: Sequence[int]) -> list[int]:
    """Those whose mean loss is within one paired standard error of the least.

    One huge miss widens that error as much as the gap, so it counts for at most the best's own.
    """
    means = losses.means
    best = min(field, key=means.__getitem__)
    own = losses.standard_error(best)
    return [i for i in field if means[i] - means[best] <= min(losses.standard_error(i, best), own)]


def _split_for(adapters: Sequence[Adapter], split: Split) -> Split:
    return split.shortened() if any(one.is_slow for one in adapters) else split


def _fitted(
    adapters: Sequence[Adapter], data: Dataset, split: Split, progress: Progress
) -> list[Candidate]:
    """Leave out a model that finds nothing to learn."""
    threads, stopped = threads_for(data), Event()
    if threads > 1:
        data = data.changed(partial(_unless_stopped, stopped))
    fits: dict[tuple[int, int | None], Fit] = {}

    def run(job: tuple[int, int | None]) -> Fit:
        adapter, fold = adapters[job[0]], job[1]
        try:
            if fold is None:
                progress(f"Fitting the {adapter.name} model on all rows")
                return adapter.fit(data, split.seed)
            progress(f"Scoring the {adapter.name} model ({fold + 1} of {split.folds})")
            return adapter.refit(fits.get((job[0], None)), split.training(data, fold), split.seed)
        except (KeyboardInterrupt, SystemExit):  # These reach only the main thread.
            stopped.set()
            raise

    try:
        for i, adapter in enumerate(adapters):
            if adapter.folds_follow_final:
                fits[i, None] = run((i, None))
        useful = [
            i for i in range(len(adapters)) if (i, None) not in fits or fits[i, None].estimator
        ]
        jobs = [(i, fold) for i in useful for fold in (None, *range(split.folds))]
        jobs = [job for job in jobs if job not in fits]
        # Each sample from disk fills the memory that a fit may have, so they take turns.
        samples = not data.in_memory and not all(one.streams for one in adapters)
        fits |= zip(jobs, in_threads(run, jobs, 1 if samples else threads), strict=True)
    finally:
        stopped.set()
    return [
        Candidate(adapter, fits[i, None], tuple(fits[i, fold] for fold in range(split.folds)))
        for i, adapter in enumerate(adapters)
        if fits[i, None].estimator is not None
    ]


def _unless_stopped(stopped: Event, part: int, rows: Rows) -> Rows:
    if stopped.is_set():
        raise InterruptedError
    return rows


def _judged(candidates: Sequence[Candidate], data: Dataset) -> list[Candidate]:
    """Judge each formula against all the others, on the rows that they were fitted to."""
    rows = complete_rows(data.sample(0))
    rivals = [rival for one in candidates for rival in one.adapter.rivals(one.final, rows)]
    return [replace(one, judged=one.adapter.judge(one.final, rows, rivals)) for one in candidates]


def _with_misses(
    candidates: Sequence[Candidate], data: Dataset, split: Split
) -> tuple[list[Candidate], NumberMeasure]:
    """The held-out rows show which of the families that were fitted suits them best."""
    held = [split.held_out(data, fold).sample(split.seed).some() for fold in range(split.folds)]
    rows = Rows.joined(held)
    answers = [np.concatenate(list(map(Fit.predict, one.folds, held))) for one in candidates]
    deciding = [own for own, one in zip(answers, candidates, strict=True) if one.adapter.may_win]
    families = (one.final.model.family for one in candidates if one.adapter.may_win)
    measure = NumberMeasure.of(rows, deciding, sorted({one.power for one in families if one}))
    needs_mean = (rows.target > 0) & bool(measure.family.power)  # No scatter is left at 0.
    return [
        replace(one, misses=own - rows.target, has_false_zeros=not own[needs_mean].all())
        for one, own in zip(candidates, answers, strict=True)
    ], measure
