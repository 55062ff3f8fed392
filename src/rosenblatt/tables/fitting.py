"""From a table to a fitted estimator and its report, by the way that the table's size allows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from rosenblatt.cluster import connected
from rosenblatt.tables.account import account, account_for_formula
from rosenblatt.tables.choosing import compare
from rosenblatt.tables.examples import Examples, Spilled, read_examples
from rosenblatt.tables.learners import AUTO, CLASSIFIER, LEARNERS, Learner, entrants
from rosenblatt.tables.lessons import with_lessons
from rosenblatt.tables.options import ReadOptions
from rosenblatt.tables.outline import Outline
from rosenblatt.tables.reading import Request
from rosenblatt.tables.report import Report, Standing
from rosenblatt.tables.scratch import open_scratch
from rosenblatt.tables.spreading import train_on_cluster
from rosenblatt.tables.streaming import train_from_disk
from rosenblatt.tables.table import Table
from rosenblatt.tables.training import NOTHING_TO_LEARN, Fit, try_out
from rosenblatt.tables.wording import counted

Result: TypeAlias = tuple[Outline, Fit, Report]


@dataclass(frozen=True)
class Fitting:
    request: Request
    options: ReadOptions
    model: str
    passes: int | None
    seed: int
    progress: Callable[[str], None]

    @property
    def streamer(self) -> Learner | None:
        """The learner for a target of classes, if it can stream."""
        learner = LEARNERS.get(CLASSIFIER if self.model == AUTO else self.model)
        return replace(learner, passes=self.passes) if learner and learner.streams else None

    def here(self, table: Any) -> Result:
        learner = self.streamer
        with open_scratch() as scratch:
            rows = with_lessons(
                lambda lessons: read_examples(
                    Table(table, scratch, self.options, lessons),
                    self.request,
                    self.seed,
                    streams=learner is not None,
                    progress=self.progress,
                )
            )
            if isinstance(rows, Spilled):
                if learner and rows.outline.task.classifies:
                    self.progress(f"Fitting and scoring the {learner.name} model")
                    fit, scores = train_from_disk(rows, learner, self.seed)
                    return rows.outline, fit, account(rows.outline, learner, fit, scores)
                rows = rows.sample(self.seed)
        return self._in_memory(rows)

    def on_cluster(self, table: Any, client: Any) -> Result:
        if not (learner := self.streamer):
            raise ValueError(f"Only the {CLASSIFIER} classifier trains on a cluster.")
        with connected(client) as cluster:
            outline, fit, scores = train_on_cluster(
                table, self.options, self.request, learner, self.seed, cluster, self.progress
            )
        return outline, fit, account(outline, learner, fit, scores)

    def _in_memory(self, examples: Examples) -> Result:
        classes = examples.task.classifies
        learners, let_off = entrants(self.model, classes=classes, numbers=len(examples.numbers))
        if self.passes is not None and not classes:
            raise ValueError("--passes is for classifiers, and the target is taken for numbers.")
        learners = [replace(learner, passes=self.passes) for learner in learners]
        if len(examples.y) < examples.rows:
            examples.notes.append(
                f"This model cannot stream, so it used a random sample of "
                f"{counted(len(examples.y), 'row')} out of {examples.rows:,}. The scores and the "
                "counts of missing cells are the sample's."
                + f" --model {CLASSIFIER} uses all rows."
                * classes
            )
        examples.notes.extend(
            f"The {learner.name} model was not tried on over {learner.most_numbers} columns of "
            f"numbers. --model {learner.name} asks for it."
            for learner in let_off
        )
        if not (trials := try_out(examples, learners, self.seed, self.progress)):
            raise ValueError(NOTHING_TO_LEARN)
        if classes:
            [trial] = trials
            scores = trial.held.scores(len(examples.classes))
            return examples, trial.fit, account(examples, trial.learner, trial.fit, scores)
        comparison = compare(examples, trials)
        chosen = trials[[entrant.standing for entrant in comparison].index(Standing.CHOSEN)]
        return examples, chosen.fit, account_for_formula(examples, chosen, trials, comparison)
