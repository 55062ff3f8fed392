"""From a table's rows to a fitted estimator and its report, in the way that their size allows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

from rosenblatt.cluster import connected
from rosenblatt.tables.formulas.choosing import compare
from rosenblatt.tables.job import Job
from rosenblatt.tables.learners import CLASSIFIER, entrants
from rosenblatt.tables.options import ReadOptions
from rosenblatt.tables.report import Report, Standing
from rosenblatt.tables.rows.examples import Examples, Spilled
from rosenblatt.tables.rows.outline import Outline
from rosenblatt.tables.training.account import account, account_for_formula
from rosenblatt.tables.training.cluster import train_on_cluster
from rosenblatt.tables.training.folds import NOTHING_TO_LEARN, Fit, try_out
from rosenblatt.tables.training.giveaways import giveaway_notes
from rosenblatt.tables.training.streaming import train_from_disk
from rosenblatt.tables.wording import counted

Result: TypeAlias = tuple[Outline, Fit, Report]


def learn(job: Job, rows: Examples | Spilled, progress: Callable[[str], None]) -> Result:
    if isinstance(rows, Examples):
        return _in_memory(job, rows, progress)
    if not (learner := job.streamer) or not rows.outline.task.classifies:
        return _in_memory(job, rows.sample(job.random_state), progress)
    batch, y = rows.part(0)
    rows.outline.notes.extend(giveaway_notes(rows.outline, [batch], y))
    del batch, y
    progress(f"Fitting and scoring the {learner.name} model")
    fit, scores = train_from_disk(rows, learner, job.random_state)
    return rows.outline, fit, account(rows.outline, learner, fit, scores)


def learn_on_cluster(
    job: Job, table: Any, options: ReadOptions, client: Any, progress: Callable[[str], None]
) -> Result:
    request = job.request
    if not (learner := job.streamer):
        raise ValueError(f"Only the {CLASSIFIER} classifier trains on a cluster.")
    with connected(client) as cluster:
        outline, fit, scores = train_on_cluster(
            table, options, request, learner, job.random_state, cluster, progress
        )
    return outline, fit, account(outline, learner, fit, scores)


def _in_memory(job: Job, examples: Examples, progress: Callable[[str], None]) -> Result:
    classes = examples.task.classifies
    learners, let_off = entrants(job.model, classes=classes, numbers=len(examples.numbers))
    if job.passes is not None and not classes:
        raise ValueError("--passes is for classifiers, and the target is taken for numbers.")
    learners = [replace(learner, passes=job.passes) for learner in learners]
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
    examples.notes.extend(giveaway_notes(examples, examples.batches, examples.y))
    if not (trials := try_out(examples, learners, job.random_state, progress)):
        raise ValueError(NOTHING_TO_LEARN)
    if classes:
        [trial] = trials
        scores = trial.held.scores(len(examples.classes))
        return examples, trial.fit, account(examples, trial.learner, trial.fit, scores)
    comparison = compare(examples, trials)
    chosen = trials[[entrant.standing for entrant in comparison].index(Standing.CHOSEN)]
    return examples, chosen.fit, account_for_formula(examples, chosen, trials, comparison)
