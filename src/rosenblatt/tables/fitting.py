"""The one path from a table to a model: read, split, encode and fit, score, compare, report."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from rosenblatt.compiled.startup import start_numba
from rosenblatt.compiled.threads import one_thread
from rosenblatt.reading import Dataset, ReadOptions, Request, read_table
from rosenblatt.tables.learners import CLASSIFIER, Learner, classifies, learners_named
from rosenblatt.tables.predicting.novelty import quiet_estimators
from rosenblatt.tables.reporting.building import Outcome, describe
from rosenblatt.tables.training.comparing import Contest
from rosenblatt.tables.training.fits import fit_trials
from rosenblatt.tables.training.held_out import score_trials
from rosenblatt.tables.training.measures import ClassMeasure, NumberMeasure
from rosenblatt.tables.training.split import Split
from rosenblatt.wording import counted


@dataclass(frozen=True)
class Job:
    """One call of `TableModel.fit`. `models` are the names that the user gave."""

    models: Sequence[str]
    passes: int | None
    seed: int
    progress: Callable[[str], None]

    def __post_init__(self) -> None:
        if self.passes is not None and not (isinstance(self.passes, Integral) and self.passes > 0):
            raise ValueError(f"passes must be a whole number from 1, not {self.passes!r}.")

    def run(self, table: Any, options: ReadOptions, request: Request, client: Any) -> Outcome:
        learners = learners_named(self.models)
        streams = any(learner.streams for learner in learners)
        if client is not None and not streams:
            raise ValueError(f"Only the {CLASSIFIER} classifier trains on a cluster.")
        request = replace(request, classifies=classifies(learners), single_precision=streams)
        with ThreadPoolExecutor(1) as pool:
            numba_started = pool.submit(start_numba)
            with read_table(
                table, options, request, seed=self.seed, client=client, progress=self.progress
            ) as data:
                numba_started.result()
                return self._fit(data, learners)

    def _fit(self, data: Dataset, learners: list[Learner]) -> Outcome:
        learners, notes = self._entrants(data, learners)
        rows = data.summary.rows
        if not data.in_memory:
            sample = None if any(one.streams for one in learners) else data.sample(self.seed)
            notes[:0] = _sample_notes(data, learners, sample)
            if sample is not None:
                data, rows = data.holding(sample), len(sample)
        split = Split.of(data, rows, self.seed, slow=any(one.searches for one in learners))
        with quiet_estimators(), one_thread():
            contest = _contest(learners, data, split, self.progress)
            return describe(contest, data, notes)

    def _entrants(self, data: Dataset, learners: list[Learner]) -> tuple[list[Learner], list[str]]:
        """The learners that suit the table, and a note on each that is too slow for it."""
        classes, notes, able = bool(data.schema.classes), [], []
        if self.passes is not None:
            if not classes:
                raise ValueError(
                    "--passes is for classifiers, and the target is taken for numbers."
                )
            learners = [learner.with_params(max_iter=self.passes) for learner in learners]
        for learner in (learner for learner in learners if learner.classifies == classes):
            most = None if learner.name in self.models else learner.most_numbers
            if most is None or len(data.schema.numbers) <= most:
                able.append(learner)
            else:
                notes.append(
                    f"The {learner.name} model was not tried on over {most} columns of numbers. "
                    f"--model {learner.name} asks for it."
                )
        if data.client is not None and not all(learner.streams for learner in able):
            why = f", and the target is taken for numbers: {data.summary.task_reason}"
            raise ValueError(
                f"Only the {CLASSIFIER} classifier trains on a cluster{'' if classes else why}."
            )
        return able, notes


def _contest(
    learners: list[Learner], data: Dataset, split: Split, progress: Callable[[str], None]
) -> Contest:
    if not (trials := fit_trials(learners, data, split, progress)):
        raise ValueError(
            "No column is left to learn from: each is ignored, constant, an identifier or of a "
            "kind that this model does not take."
        )
    if data.schema.classes:
        by_class = ClassMeasure.of(trials)
        return Contest(trials, by_class, score_trials(trials, data, split, by_class), {})
    # The parts of SciPy that judge a formula are slow to import.
    from rosenblatt.tables.training.verdicts import judge_trials

    sample = data.sample(split.seed)
    measure = NumberMeasure.of(sample)
    judged = judge_trials(trials, sample.where(measure.complete(sample)))
    return Contest(trials, measure, score_trials(trials, data, split, measure), judged)


def _sample_notes(data: Dataset, learners: list[Learner], sample: Any) -> list[str]:
    """Say which models could not take all the rows."""
    if sample is None:
        return [
            f"The {learner.name} model cannot stream, so it learnt from a random sample of the "
            "rows. It is scored on the same rows as the others."
            for learner in learners
            if not learner.streams
        ]
    if len(sample) == data.summary.rows:
        return []
    hint = f" --model {CLASSIFIER} uses all rows." if data.schema.classes else ""
    return [
        f"This model cannot stream, so it used a random sample of {counted(len(sample), 'row')} "
        f"out of {data.summary.rows:,}. The scores and the counts of missing cells are the "
        f"sample's.{hint}"
    ]
