"""The one path from a table to a model: read, split, fit each candidate, choose, and report."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from rosenblatt.adapters import AUTO, adapters_for, classifies
from rosenblatt.adapters.adapter import Adapter, Progress
from rosenblatt.adapters.columns import input_for, name_in
from rosenblatt.adapters.error_bars import doubting_target, with_sigma, without_error_bars
from rosenblatt.adapters.options import Options
from rosenblatt.compiled.startup import start_numba
from rosenblatt.compiled.threads import one_thread
from rosenblatt.reading import Column, Dataset, ReadOptions, Request, read_table
from rosenblatt.tables.codes import in_the_better_reading
from rosenblatt.tables.comparison import Compare, Comparison
from rosenblatt.tables.fitted import Fitted, groups_in
from rosenblatt.tables.report import describe
from rosenblatt.tables.roles import Roles, Scoring, with_roles
from rosenblatt.tables.validation import validate, with_test
from rosenblatt.warning import held_warnings, warn

_ONLY_STREAMS = "Only the averaged classifier trains on a cluster"


@dataclass(frozen=True)
class Job:
    """One call of `TableModel.fit`. `models` are the names that the user gave."""

    models: Sequence[str]
    options: Options
    scoring: Scoring
    read_options: ReadOptions
    seed: int
    progress: Progress
    labels: Sequence[Any] | None = None
    """The target's own classes, if the table holds only their places."""

    def run(self, table: Any, request: Request, client: Any) -> Fitted:
        adapters = adapters_for(self.models, self.options)
        streams = any(one.streams for one in adapters)
        if client is not None and not streams:
            raise ValueError(f"{_ONLY_STREAMS}.")
        declared = list(request.kinds or ())
        request = with_roles(request, self.options, self.scoring)
        task = classifies(self.models, self.options)
        request = replace(request, classifies=task, single_precision=streams)
        reading = read_table(
            table, self.read_options, request, seed=self.seed, client=client, progress=self.progress
        )
        with ThreadPoolExecutor(1) as pool, held_warnings() as held:
            pool.submit(start_numba)
            with reading as data:
                pool.shutdown()
                data = doubting_target(data) if request.target is None else data
                with one_thread():
                    fitted = self._fit(self._labelled(data), adapters, declared)
        # The other warnings are about held-out rows, and the report has their gist.
        for message in sorted(message for message in held if held[message] is ConvergenceWarning):
            warn(message, ConvergenceWarning)
        return fitted

    def _fit(self, data: Dataset, adapters: Sequence[Adapter], declared: list[str]) -> Fitted:
        data, roles = Roles.of(data, self.scoring, self.seed, guess=not self.options.fixes_shape)
        adapters, not_tried = self._suited(adapters, data)
        if not any(one.streams for one in adapters):
            working = max((one.working_bytes(data.schema) for one in adapters), default=0)
            data = data.holding(data.sample(self.seed, working))
        data, sigma = self._with_error_bars(data, declared)
        for adapter in list(adapters):
            data, adapters = adapter.prepare(data, adapters, self.seed, self.progress)

        is_auto = list(self.models) == [AUTO]
        compare: Compare = partial(
            Comparison.of, adapters, progress=self.progress, may_skip=is_auto
        )
        if is_auto and not self.options.given():
            quick = [one for one in adapters if not one.is_slow]
            quickly = partial(Comparison.of, quick, progress=self.progress, may_skip=False)
            given = [name_in(data.schema, one) for one in (*declared, self.scoring.time) if one]
            compare = partial(in_the_better_reading, compare, quickly, given)
        found = validate(compare, data, roles.splits(data))
        if self.scoring.test is not None:
            found = with_test(found, self.scoring.test, self.read_options, roles.weight)

        winner = found.comparison.winner
        model, report, points = describe(found, not_tried, sigma, roles.weight)
        model = replace(model, groups=groups_in(report))
        return Fitted(
            winner.adapter.kind, model, report, sigma, roles.weight, points, winner.final.estimator
        )

    def _labelled(self, data: Dataset) -> Dataset:
        if self.labels is None or not data.schema.classes:
            return data
        classes = tuple(self.labels[int(place)] for place in data.schema.classes)
        target = replace(data.schema.target, values=tuple(map(str, classes)), spellings=())
        return replace(data, schema=replace(data.schema, target=target, classes=classes))

    def _suited(self, named: Sequence[Adapter], data: Dataset) -> tuple[list[Adapter], list[str]]:
        """The models that take part, and a note on each that is too slow to join unasked."""
        has_classes, adapters, notes = bool(data.schema.classes), [], []
        if not has_classes and ((balanced := self.options.balanced) or self.options.passes):
            what = "--balanced is for classes" if balanced else "--passes is for classifiers"
            raise ValueError(f"{what}, and the target is taken for numbers.")
        for one in named:
            if not (one.classifier if has_classes else one.regressor):
                continue
            if one.name in self.models or len(named) == 1:
                adapters.append(one)
            elif one.suits(data) and (limit := one.limit_passed(data)):
                hint = f"--model {one.name} asks for it."
                notes.append(f"The {one.name} model was not tried on {limit}. {hint}")
            elif one.suits(data):
                adapters.append(one)
        if data.client is not None and not all(one.streams for one in adapters):
            why = f", and the target is taken for numbers: {data.summary.task_reason}"
            raise ValueError(f"{_ONLY_STREAMS}{'' if has_classes else why}.")
        return adapters, notes

    def _with_error_bars(self, data: Dataset, declared: list[str]) -> tuple[Dataset, Column | None]:
        """A column whose kind was `declared`, or that a formula may use, stays an input."""
        if data.schema.classes:
            return data, None
        sigma = None
        if self.options.asks_for_numbers:
            data = replace(
                data, summary=replace(data.summary, task_reason="a formula was asked for")
            )
        if self.options.sigma is not None:
            sigma = input_for("--sigma", data.schema, self.options.sigma)
            data = with_sigma(data, data.sample(self.seed), sigma)
        if not self.options.formula:
            kept = [name_in(data.schema, column) for column in declared]
            data = without_error_bars(data, data.sample(self.seed), kept)
        return data, sigma
