"""From a table to a fitted estimator and its report, in the way that the table's size allows."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, TypeAlias

from rosenblatt.cluster import connected
from rosenblatt.compiled.startup import start_numba
from rosenblatt.tables.learners import AUTO, CLASSIFIER, LEARNERS, Learner, entrants
from rosenblatt.tables.options import ReadOptions
from rosenblatt.tables.report import Report
from rosenblatt.tables.rows.examples import Examples, Spilled, read_examples
from rosenblatt.tables.rows.outline import Outline
from rosenblatt.tables.rows.reading import Request
from rosenblatt.tables.sources.restarts import Corrections, with_restarts
from rosenblatt.tables.sources.scratch import open_scratch
from rosenblatt.tables.sources.table import Table
from rosenblatt.tables.training.cluster import train_on_cluster
from rosenblatt.tables.training.folds import NOTHING_TO_LEARN, Fit, cross_validate, encoded_sample
from rosenblatt.tables.training.leaks import copy_notes, giveaway_notes
from rosenblatt.tables.training.ranking import overlap_notes
from rosenblatt.tables.training.reporting import build_report
from rosenblatt.tables.training.streaming import train_from_disk
from rosenblatt.tables.wording import counted

Result: TypeAlias = tuple[Outline, Fit, Report]


@dataclass(frozen=True)
class Job:
    """One call of `TableModel.fit`."""

    table: Any
    options: ReadOptions
    request: Request
    model: str
    passes: int | None
    seed: int
    progress: Callable[[str], None]

    def __post_init__(self) -> None:
        if self.passes is not None and not (isinstance(self.passes, Integral) and self.passes > 0):
            raise ValueError(f"passes must be a whole number from 1, not {self.passes!r}.")

    def run(self) -> Result:
        learner = self._streamer()

        def read(corrections: Corrections) -> Examples | Spilled:
            table, streams = (
                Table(self.table, scratch, self.options, corrections),
                learner is not None,
            )
            return read_examples(
                table, self.request, self.seed, streams=streams, progress=self.progress
            )

        with open_scratch() as scratch:
            with ThreadPoolExecutor(1) as pool:
                pool.submit(start_numba)
                rows = with_restarts(read)
            if isinstance(rows, Examples):
                return self._in_memory(rows)
            if learner and rows.outline.task.classifies:
                return self._from_disk(rows, learner)
            return self._in_memory(rows.sample(self.seed))

    def run_on_cluster(self, client: Any) -> Result:
        if not (learner := self._streamer()):
            raise ValueError(f"Only the {CLASSIFIER} classifier trains on a cluster.")
        with connected(client) as cluster:
            outline, fit, scores, folds = train_on_cluster(
                self.table, self.options, self.request, learner, self.seed, cluster, self.progress
            )
        return outline, fit, build_report(outline, learner, fit, scores, folds)

    def _streamer(self) -> Learner | None:
        """The learner for a target of classes, if it can stream."""
        learner = LEARNERS.get(CLASSIFIER if self.model == AUTO else self.model)
        return replace(learner, passes=self.passes) if learner and learner.streams else None

    def _from_disk(self, rows: Spilled, learner: Learner) -> Result:
        rows.outline.notes.extend(giveaway_notes(rows.outline, *rows.part(0)))
        self.progress(f"Fitting and scoring the {learner.name} model")
        fit, scores, folds = train_from_disk(rows, learner, self.seed)
        return rows.outline, fit, build_report(rows.outline, learner, fit, scores, folds)

    def _in_memory(self, examples: Examples) -> Result:
        classes = examples.task.classifies
        if self.passes is not None and not classes:
            raise ValueError("--passes is for classifiers, and the target is taken for numbers.")
        learners, too_slow = entrants(self.model, classes=classes, numbers=len(examples.numbers))
        learners = [replace(learner, passes=self.passes) for learner in learners]
        examples.notes.extend(_limit_notes(examples, too_slow))
        examples.notes.extend(giveaway_notes(examples, examples.batch, examples.y))
        examples.notes.extend(copy_notes(examples.batch, examples.y))
        if not (trials := cross_validate(examples, learners, self.seed, self.progress)):
            raise ValueError(NOTHING_TO_LEARN)
        if classes:
            [trial] = trials
            scores = trial.held.scores(len(examples.classes))
            report = build_report(examples, trial.learner, trial.fit, scores, trial.fold_fits)
            X, _ = encoded_sample(examples, trial.fit)
            notes = (*report.notes, *overlap_notes(report.ranking, trial.fit.encoder, X))
            return examples, trial.fit, replace(report, notes=notes)
        # The parts of SciPy that judge a formula are slow to import.
        from rosenblatt.tables.formulas.law import choose_formula

        return examples, *choose_formula(examples, trials)


def _limit_notes(examples: Examples, too_slow: list[Learner]) -> list[str]:
    """Say which rows and models were passed over because of the table's size."""
    notes = []
    if len(examples.y) < examples.rows:
        hint = f" --model {CLASSIFIER} uses all rows." if examples.task.classifies else ""
        notes.append(
            f"This model cannot stream, so it used a random sample of "
            f"{counted(len(examples.y), 'row')} out of {examples.rows:,}. The scores and the "
            f"counts of missing cells are the sample's.{hint}"
        )
    return notes + [
        f"The {learner.name} model was not tried on over {learner.most_numbers} columns of "
        f"numbers. --model {learner.name} asks for it."
        for learner in too_slow
    ]
