"""The one path from a table to a model: read, split, encode and fit, score, compare, report."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any

from sklearn.exceptions import ConvergenceWarning

from rosenblatt.compiled.startup import start_numba
from rosenblatt.compiled.threads import one_thread
from rosenblatt.reading import Column, Dataset, ReadOptions, Request, read_table
from rosenblatt.tables import narrowing
from rosenblatt.tables.curve_wishes import CurveWishes
from rosenblatt.tables.entrants import suited
from rosenblatt.tables.learners import (
    ADDITIVE,
    AUTO,
    CLASSIFIER,
    Learner,
    classifies,
    learners_named,
)
from rosenblatt.tables.reporting.building import Outcome, describe
from rosenblatt.tables.training.comparing import Contest
from rosenblatt.tables.training.fits import Trial, fit_trials, working_bytes
from rosenblatt.tables.training.held_out import score_trials
from rosenblatt.tables.training.measures import ClassMeasure, Measure, NumberMeasure
from rosenblatt.tables.training.roles import Cast, Roles
from rosenblatt.tables.training.screening import fit_screened
from rosenblatt.tables.training.split import Split
from rosenblatt.tables.training.testing import with_test
from rosenblatt.tables.training.validation import validate, with_folds
from rosenblatt.tables.wishes import Wishes
from rosenblatt.warning import held_warnings, warn

if TYPE_CHECKING:
    from rosenblatt.tables.training.verdicts import Judged

_ONLY_STREAMS = f"Only the {CLASSIFIER} classifier trains on a cluster"
_FORMULA_ASKED = "a formula was asked for"


@dataclass(frozen=True)
class Job:
    """One call of `TableModel.fit`. `models` are the names that the user gave."""

    models: Sequence[str]
    passes: int | None
    seed: int
    progress: Callable[[str], None]
    wishes: Wishes
    curve_wishes: CurveWishes
    roles: Roles
    balanced: bool = False

    def __post_init__(self) -> None:
        if self.passes is not None and not (isinstance(self.passes, Integral) and self.passes > 0):
            raise ValueError(f"passes must be a whole number from 1, not {self.passes!r}.")

    def run(self, table: Any, options: ReadOptions, request: Request, client: Any) -> Outcome:
        models = self.wishes.models(self.curve_wishes.models(self.models))
        learners = self.wishes.applied_to(learners_named(models))
        streams = any(learner.streams for learner in learners)
        if client is not None and not streams:
            raise ValueError(f"{_ONLY_STREAMS}.")
        request = replace(request, classifies=classifies(learners), single_precision=streams)
        declared, request = list(request.kinds or ()), self.wishes.reading(request)
        request = self.roles.reading(request)
        with ThreadPoolExecutor(1) as pool, held_warnings() as held:
            pool.submit(start_numba)
            with read_table(
                table, options, request, seed=self.seed, client=client, progress=self.progress
            ) as data:
                pool.shutdown()
                if request.target is None:
                    data = narrowing.doubting_target(data)
                data, cast = self.roles.cast(data, options, self.seed)
                outcome = self._fit(data, learners, declared, cast)
        # The other warnings are about held-out rows, and the report has their gist.
        for message in sorted(message for message in held if held[message] is ConvergenceWarning):
            warn(message, ConvergenceWarning)
        weight = cast.weight.name if cast.weight else None
        return replace(outcome, report=replace(outcome.report, weight=weight), weight=cast.weight)

    def _fit(
        self, data: Dataset, learners: list[Learner], declared: list[str], cast: Cast
    ) -> Outcome:
        """A column whose kind was `declared` is an input, whatever its name."""
        learners, notes = self._entrants(data, learners)
        if not any(learner.streams for learner in learners):
            working = max((working_bytes(learner, data) for learner in learners), default=0)
            data = data.holding(data.sample(self.seed, working))
        if data.schema.classes:
            return self._compare(data, learners, notes, cast)
        kept = [narrowing.name_in(data.schema, column) for column in declared]
        data, sigma = self._with_wishes(data)
        if self.wishes.fits_shapes:
            from rosenblatt.tables.fitting_shapes import fit_shapes  # Slow to import.

            outcome = fit_shapes(data, self.wishes, learners, kept, cast, self.progress)
        else:
            data = narrowing.without_error_bars(data, data.sample(self.seed), kept)
            outcome = self._compare(data, learners, notes, cast)
        report = replace(outcome.report, sigma=sigma.name if sigma else None)
        return replace(outcome, report=report, sigma=sigma)

    def _with_wishes(self, data: Dataset) -> tuple[Dataset, Column | None]:
        if self.wishes != Wishes():
            data = replace(data, summary=replace(data.summary, task_reason=_FORMULA_ASKED))
        if self.wishes.sigma is None:
            return data, None
        sigma = narrowing.input_for("--sigma", data.schema, self.wishes.sigma)
        return narrowing.with_sigma(data, data.sample(self.seed), sigma), sigma

    def _compare(
        self, data: Dataset, learners: list[Learner], notes: list[str], cast: Cast
    ) -> Outcome:
        learners = [cast.applied_to(learner, data.schema) for learner in learners]
        splits = cast.splits(data, slow=any(one.searches for one in learners))
        with one_thread():
            found = with_test(validate(partial(self._compete, learners), data, splits), cast)
            return describe(found, [*notes, *found.contest.not_tried])

    def _compete(self, learners: list[Learner], data: Dataset, split: Split) -> Contest:
        if list(self.models) == [AUTO]:
            trials, skipped = fit_screened(learners, data, split, self.progress)
        else:
            trials, skipped = fit_trials(learners, data, split, self.progress), []
        trials = with_folds(trials, data, split)
        measure, judged = _measure_and_verdicts(trials, data, self.seed, self.wishes.loss)
        held = score_trials(trials, data, split, measure)
        return Contest(trials, measure, held, judged, not_tried=skipped)

    def _entrants(self, data: Dataset, named: list[Learner]) -> tuple[list[Learner], list[str]]:
        """The learners that suit the table, and notes on those that are too slow for it."""
        classes = bool(data.schema.classes)
        learners = [learner for learner in named if learner.classifies == classes]
        asked = self.curve_wishes.models(self.models)
        learners, notes = suited(learners, data, asked, has_passes=self.passes is not None)
        learners = [self.curve_wishes.applied_to(learner, data.schema) for learner in learners]
        if self.balanced:
            if not classes:
                raise ValueError("--balanced is for classes, and the target is taken for numbers.")
            learners = [one.with_params(class_weight="balanced") for one in learners]
        if self.passes is not None:
            if all(learner.has_terms for learner in learners):
                raise ValueError(f"--passes is for perceptrons, and not the {ADDITIVE} model.")
            if not classes:
                raise ValueError(
                    "--passes is for classifiers, and the target is taken for numbers."
                )
            learners = [
                one if one.has_terms else one.with_params(max_iter=self.passes) for one in learners
            ]
        if data.client is not None and not all(learner.streams for learner in learners):
            why = f", and the target is taken for numbers: {data.summary.task_reason}"
            raise ValueError(f"{_ONLY_STREAMS}{'' if classes else why}.")
        return learners, notes


def _measure_and_verdicts(
    trials: list[Trial], data: Dataset, seed: int, loss: str | None
) -> tuple[Measure, Mapping[str, "Judged"]]:
    if data.schema.classes:
        return ClassMeasure.of(trials), {}
    # The parts of SciPy that judge a formula are slow to import.
    from rosenblatt.tables.training.verdicts import judge_trials

    sample = data.sample(seed)
    measure = NumberMeasure.of(sample, loss or "auto")
    return measure, judge_trials(trials, sample.where(measure.complete(sample)))
