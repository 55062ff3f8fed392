"""The one path from a table to a model: read, split, encode and fit, score, compare, report."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any

from sklearn.exceptions import ConvergenceWarning

from rosenblatt.compiled.startup import start_numba
from rosenblatt.compiled.threads import one_thread
from rosenblatt.reading import Dataset, ReadOptions, Request, read_table
from rosenblatt.tables.learners import CLASSIFIER, Learner, classifies, learners_named
from rosenblatt.tables.reporting.building import Outcome, describe
from rosenblatt.tables.training.comparing import Contest
from rosenblatt.tables.training.fits import Trial, fit_trials
from rosenblatt.tables.training.held_out import score_trials
from rosenblatt.tables.training.measures import ClassMeasure, Measure, NumberMeasure
from rosenblatt.tables.training.split import Split
from rosenblatt.warning import held_warnings, warn

if TYPE_CHECKING:
    from rosenblatt.tables.training.verdicts import Judged

_ONLY_STREAMS = f"Only the {CLASSIFIER} classifier trains on a cluster"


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
            raise ValueError(f"{_ONLY_STREAMS}.")
        request = replace(request, classifies=classifies(learners), single_precision=streams)
        with ThreadPoolExecutor(1) as pool, held_warnings() as held:
            pool.submit(start_numba)
            with read_table(
                table, options, request, seed=self.seed, client=client, progress=self.progress
            ) as data:
                pool.shutdown()
                outcome = self._fit(data, learners)
        # The other warnings are about held-out rows, and the report has their gist.
        for message in sorted(message for message in held if held[message] is ConvergenceWarning):
            warn(message, ConvergenceWarning)
        return outcome

    def _fit(self, data: Dataset, learners: list[Learner]) -> Outcome:
        learners, too_slow = self._entrants(data, learners)
        rows = data.summary.rows
        if not any(learner.streams for learner in learners):
            sample = data.sample(self.seed)
            data, rows = data.holding(sample), len(sample)
        split = Split.of(data, rows, self.seed, slow=any(one.searches for one in learners))
        with one_thread():
            trials = fit_trials(learners, data, split, self.progress)
            measure, judged = _measure_and_verdicts(trials, data, self.seed)
            contest = Contest(trials, measure, score_trials(trials, data, split, measure), judged)
            return describe(contest, data, too_slow)

    def _entrants(self, data: Dataset, named: list[Learner]) -> tuple[list[Learner], list[Learner]]:
        """The learners that suit the table, and those that would but are too slow for it."""
        classes = bool(data.schema.classes)
        learners = [learner for learner in named if learner.classifies == classes]
        if self.passes is not None:
            if not classes:
                raise ValueError(
                    "--passes is for classifiers, and the target is taken for numbers."
                )
            learners = [learner.with_params(max_iter=self.passes) for learner in learners]
        if data.client is not None and not all(learner.streams for learner in learners):
            why = f", and the target is taken for numbers: {data.summary.task_reason}"
            raise ValueError(f"{_ONLY_STREAMS}{'' if classes else why}.")
        too_slow = [
            learner
            for learner in learners
            if len(data.schema.numbers) > learner.most_numbers and learner.name not in self.models
        ]
        return [learner for learner in learners if learner not in too_slow], too_slow


def _measure_and_verdicts(
    trials: list[Trial], data: Dataset, seed: int
) -> tuple[Measure, Mapping[str, "Judged"]]:
    if data.schema.classes:
        return ClassMeasure.of(trials), {}
    # The parts of SciPy that judge a formula are slow to import.
    from rosenblatt.tables.training.verdicts import judge_trials

    sample = data.sample(seed)
    measure = NumberMeasure.of(sample)
    return measure, judge_trials(trials, sample.where(measure.complete(sample)))
