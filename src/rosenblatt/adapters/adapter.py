"""What a kind of model says of itself, so that one path can fit, compare and report them all."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from inspect import signature
from itertools import compress
from math import ceil, inf, log
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rosenblatt.adapters import ranking
from rosenblatt.adapters.columns import bars_or_weights, precisions
from rosenblatt.adapters.options import Options
from rosenblatt.adapters.statistics import Statistics, add_up, encoder_of
from rosenblatt.arrays import Booleans, Floats, rms
from rosenblatt.model.encoder import Encoder
from rosenblatt.model.expression import Formula
from rosenblatt.model.family import Family
from rosenblatt.model.functions import function_of
from rosenblatt.model.links import link_of, probabilities
from rosenblatt.model.model import Model
from rosenblatt.model.rows import Recoding, Rows
from rosenblatt.model.schema import Schema
from rosenblatt.reading import Dataset
from rosenblatt.report import summary
from rosenblatt.report.facts import ColumnEffect, Report
from rosenblatt.report.points import Points
from rosenblatt.report.sections import Section

if TYPE_CHECKING:
    from rosenblatt.inference.verdicts.verdict import Judgement, Rival

Progress: TypeAlias = Callable[[str], None]

_MANY_VALUES = 50
_MOST_CELLS_EVALUATED, _FEWEST_ROWS_EVALUATED = 2_000_000, 20
_LAWLIKE = 0.1  # Residuals under this share of the target's spread: an R² of 0.99.
_REACH = 4  # Standard deviations.


@dataclass(frozen=True, eq=False)
class Fit:
    """A model's result on some rows. `estimator` is None where they left nothing to learn."""

    statistics: Statistics
    encoder: Encoder
    recode: Callable[[Rows], Rows]
    """From the table's schema to the encoder's."""
    estimator: Any = None
    never_negative: bool = False

    @cached_property
    def model(self) -> Model:
        return model_of(self.estimator, self.encoder, never_negative=self.never_negative)

    @property
    def unbounded(self) -> "Fit":
        """With its function's own values, also where they are below zero."""
        return replace(self, never_negative=False)

    def features(self, rows: Rows) -> Any:
        """As the estimator takes them."""
        return self.encoder.encode(self.recode(rows))

    def plain_features(self, rows: Rows) -> Any:
        """With each number in its own units, as the model's trees take them."""
        return self.encoder.in_own_units().encode(self.recode(rows))

    def some_features(self, rows: Rows) -> Floats:
        """The plain features of as many of the rows as a dense array has room for."""
        most = max(_MOST_CELLS_EVALUATED // self.encoder.width, _FEWEST_ROWS_EVALUATED)
        X = self.plain_features(rows.take(slice(None, None, ceil(len(rows) / most))))
        return X if isinstance(X, np.ndarray) else X.toarray()

    def predict(self, rows: Rows) -> NDArray[Any]:
        """Numbers, or places among the table's classes."""
        blocks = [self.answers(rows.take(block))[0] for block in self.encoder.blocks(len(rows))]
        return np.concatenate(blocks) if blocks else rows.target

    def answers(self, rows: Rows, *, probable: bool = False) -> tuple[NDArray[Any], Floats | None]:
        """For one block, also with probabilities. A class that its training rows lacked gets 0."""
        shares = self.statistics.class_weights / self.statistics.weight
        if self.estimator is None:
            usual = np.full(len(rows), self.statistics.usual_answer)
            return usual, np.tile(shares, (len(rows), 1)) if probable else None
        scores, chances = self.model.scores(self.recode(rows)), None
        if not len(shares):
            return self.model.answers(scores), None
        if probable:
            chances = np.zeros((len(rows), len(shares)))
            chances[:, self.estimator.classes_] = probabilities(scores)
        return self.estimator.classes_[self.model.answers(scores)], chances


def model_of(estimator: Any, encoder: Encoder, **others: Any) -> Model:
    link, family = link_of(estimator), getattr(estimator, "family_", Family())
    function = function_of(estimator, encoder.names())
    return Model(encoder, function, link, None if encoder.schema.classes else family, **others)


@dataclass(frozen=True)
class Judged:
    """A formula, its values on the `rows` that it was fitted to, and the reason for its verdict."""

    formula: Formula
    rows: Rows
    fitted: Floats
    family: Family
    numbers: int
    """Those that were suited to the rows, by fitting or by choice."""
    judgement: "Judgement"
    runners_up: Sequence[Formula]
    """All that a search kept, in the order in which `pick` counts them."""

    @property
    def verdict(self) -> str:
        return self.judgement.verdict.value

    @property
    def evidence(self) -> float:
        """Its log-likelihood, less ½ ln n for each of its numbers (Schwarz, 1978)."""
        rows = self.rows
        likelihood = self.family.log_likelihood(rows.target, self.fitted, precisions(rows))
        return likelihood - self.numbers * log(len(rows)) / 2


@dataclass(frozen=True)
class Candidate:
    """A model in a comparison: its `final` fit on all rows, and those that stand in for it."""

    adapter: "Adapter"
    final: Fit
    folds: tuple[Fit, ...]
    judged: Judged | None = None
    """What the training rows say of it, if it is a formula."""
    misses: Floats | None = None
    """For numbers, how far the folds are off on some of the held-out rows."""
    has_false_zeros: bool = False
    """Whether it answered 0 for a held-out row above 0, though the scatter grows with the mean."""

    @property
    def name(self) -> str:
        return self.adapter.name


@dataclass(frozen=True)
class Outcome:
    """What the winner's adapter has to describe it by. A cluster gives no rows."""

    winner: Candidate
    candidates: Sequence[Candidate]
    rows: Rows | None
    """All of them, or a random share of a large table."""
    sample: Rows | None
    """A few of those, with no number missing."""


class Result(NamedTuple):
    """What a `TableModel` keeps."""

    model: Model
    report: Report
    points: Points | None = None


class Panel(NamedTuple):
    """A row of the sheet: its size in inches, and what draws it on a `figure`."""

    width: float
    height: float
    draw: Callable[..., object]


@dataclass(frozen=True, eq=False)
class Adapter:
    """The defaults suit any estimator with `fit`, `predict` and `expressions`."""

    kind: str
    """Its name in `ADAPTERS`."""
    name: str
    """In the report. One kind may enter several models."""
    options: Options
    columns: frozenset[str] | None = None
    """The only ones that it may use, if there is such a limit."""
    may_win: bool = True
    """If not, it is fitted only to be shown beside the winner."""

    # What it can take

    classifier: ClassVar[str | None] = None
    regressor: ClassVar[str | None] = None
    """Where its estimators are, as "module:Class". They are slow to import."""
    function: ClassVar[type | None] = None
    """The class of their `function_`, by which the command predicts without importing them."""
    encoder: ClassVar[type[Encoder]] = Encoder
    is_formula: ClassVar[bool] = False
    takes_options: ClassVar[tuple[str, ...]] = ()
    most_values: ClassVar[int | None] = None
    """The most values of categories that it takes. With a limit, it takes no words or subjects."""
    most_numbers: ClassVar[float] = inf
    """With more columns of numbers it is too slow to join a comparison unasked."""
    standardises: ClassVar[bool] = False
    """For an estimator with no scaling of its own."""
    streams: ClassVar[bool] = False
    """Whether it has `fit_parts`, and so can learn from more rows than memory holds."""
    is_slow: ClassVar[bool] = False
    """Whether it takes seconds even on a small table, so that it is not fitted without need."""
    folds_follow_final: ClassVar[bool] = False
    """Whether `refit` needs the final fit."""

    def obeys(self, option: str) -> bool:
        return option in self.takes_options

    def suits(self, data: Dataset) -> bool:
        """Whether it should join a comparison unasked."""
        return True

    def limit_passed(self, data: Dataset) -> str | None:
        """What makes it too slow for that, in words that follow "not tried on"."""
        if len(data.schema.numbers) > self.most_numbers:
            return f"over {self.most_numbers} columns of numbers"
        return None

    def reason_to_skip(
        self, quick: Sequence[Candidate], training: Dataset, held_out: Rows, seed: int
    ) -> str | None:
        """If it `is_slow`, it may see how the others did in their first fold before it starts."""
        return None

    def prepare(
        self, data: Dataset, adapters: Sequence["Adapter"], seed: int, progress: Progress
    ) -> tuple[Dataset, Sequence["Adapter"]]:
        """Its chance to check the options against the table, and to narrow the comparison."""
        return data, adapters

    def numbers_taken(self, statistics: Statistics) -> Booleans:
        return statistics.numbers.varies

    def fewest_rows(self, values: int, schema: Schema) -> int:
        """For one of so many values to get a feature. One row's would mostly memorise that row."""
        return 1 if schema.classes and values <= _MANY_VALUES else 2

    def values_taken(self, schema: Schema, statistics: Statistics) -> dict[str, Booleans]:
        """Mark the values and words that get a feature, in each column that has any."""
        taken = {}
        for name, values in statistics.values.items():
            kept = values.rows >= self.fewest_rows(int(np.count_nonzero(values.rows)), schema)
            kept &= values.deviation(statistics.rows) > 0
            if kept.any() and (self.columns is None or name in self.columns):
                taken[name] = kept
        if self.most_values is None:
            return taken
        categories = [column.name for column in schema.categories if column.name in taken]
        categories.sort(key=lambda name: taken[name].sum())
        sizes = np.cumsum([taken[name].sum() for name in categories])
        return {name: taken[name] for name in compress(categories, sizes <= self.most_values)}

    def encoder_for(self, schema: Schema, statistics: Statistics) -> tuple[Encoder, Recoding]:
        numbers = self.numbers_taken(statistics)
        if self.columns is not None:
            numbers = numbers & np.array([one.name in self.columns for one in schema.numbers], bool)
        values = self.values_taken(schema, statistics)
        return encoder_of(schema, statistics, numbers, values, standardise=self.standardises)

    def working_bytes(self, schema: Schema) -> int:
        """What it holds for each row as it learns, beside the features."""
        return 0

    # How it is fitted

    def estimator_class(self, schema: Schema) -> Any:
        if (home := self.classifier if schema.classes else self.regressor) is None:
            raise ValueError(f"the {self.name} model does not suit the table's target")
        return resolve_name(home)

    def parameters(self, encoder: Encoder) -> dict[str, Any]:
        """For the estimator."""
        parameters: dict[str, Any] = {"class_weight": "balanced"} if self.options.balanced else {}
        if self.options.passes and self.obeys("passes"):
            parameters["max_iter"] = self.options.passes
        return parameters

    def fit(self, data: Dataset, seed: int) -> Fit:
        """The encoder too sees only these rows. One that cannot stream takes what memory holds."""
        if data.in_memory or not self.streams:
            data = data.holding(data.sample(seed, self.working_bytes(data.schema)))
        statistics = add_up(data.map(partial(Statistics.of, data.schema)))
        fit = Fit(statistics, *self.encoder_for(data.schema, statistics))
        if not fit.encoder.width or np.count_nonzero(statistics.class_sizes) == 1:
            return fit
        estimator = self.estimator_class(data.schema)().set_params(**self.parameters(fit.encoder))
        if "random_state" in estimator.get_params():
            estimator.set_params(random_state=seed)
        if not data.in_memory:
            estimator.fit_parts(data.loaders(partial(_lesson, fit)), data.client)
            return replace(fit, estimator=estimator)
        rows = self.rows_to_fit(data.sample(seed))
        return self.bounded(replace(fit, estimator=self.train(estimator, fit, rows)), rows)

    def refit(self, final: Fit | None, data: Dataset, seed: int) -> Fit:
        """On the training rows of a fold."""
        return self.fit(data, seed)

    def rows_to_fit(self, rows: Rows) -> Rows:
        return rows

    def train(self, estimator: Any, fit: Fit, rows: Rows, **more: Any) -> Any:
        """Give the estimator the rows, with their error bars or weights in a form that it takes."""
        sigma, weight = bars_or_weights(rows)
        takes = signature(estimator.fit).parameters
        if sigma is not None and "sigma" in takes:
            more["sigma"] = sigma
        elif sigma is not None or weight is not None:
            if "sample_weight" in takes:
                more["sample_weight"] = precisions(rows)
            elif "sigma" in takes:
                more["sigma"] = precisions(rows) ** -0.5
            else:
                option = "--weight" if sigma is None else "--sigma"
                raise ValueError(
                    f"The {self.name} model cannot weigh its rows, so it takes no {option}."
                )
        if fit.encoder.schema.classes and "sample_weight" in more:  # They scale a rule's steps.
            more["sample_weight"] = more["sample_weight"] / more["sample_weight"].mean()
        estimator.fit(fit.features(rows), rows.target, **more)
        return estimator

    def bounded(self, fit: Fit, rows: Rows) -> Fit:
        """A target that is never negative gets no negative answer, unless a law leads there.

        A law may: a gas's pressure falls to nothing at −273 °C, though no reading was below zero.
        But if its own scatter comes within reach of zero, then something held the rows above it.
        """
        if fit.encoder.schema.classes or rows.target.min() < 0:
            return fit
        fitted = fit.predict(rows)
        noise = rms(np.nan_to_num(fitted - rows.target))
        is_free = self.is_law(noise, rows.target) and fitted.min() > _REACH * noise
        return fit if is_free else replace(fit, never_negative=True)

    def is_law(self, noise: float, y: Floats) -> bool:
        return noise < _LAWLIKE * rms(y - y.mean())

    # How it is compared

    def size(self, fit: Fit) -> int | None:
        """Count the fitted numbers. A model with no readable form has no size, and loses a tie."""
        if not (trees := fit.model.over_features):
            return None
        from rosenblatt.inference.verdicts.numbers import fitted_numbers  # Slow to import.

        return sum(fitted_numbers(Formula(fit.encoder.names(), tree)) for tree in trees)

    def rivals(self, fit: Fit, rows: Rows) -> list["Rival"]:
        """The formulas that it sets against all the others, when they are judged."""
        return []

    def judge(self, fit: Fit, rows: Rows, rivals: Sequence["Rival"]) -> Judged | None:
        return None

    # How it is reported

    def ranking(self, outcome: Outcome) -> Iterable[ColumnEffect]:
        if outcome.sample is None or not outcome.winner.final.model.over_features:
            return ()
        fit = outcome.winner.final
        return ranking.by_shuffling(fit.model, fit.some_features(outcome.sample))

    def describe(self, result: Result, outcome: Outcome) -> Result:
        """Add what only this kind can say of the winner."""
        effects = tuple(sorted(self.ranking(outcome), key=lambda one: -one.effect))
        fit, sample = outcome.winner.final, outcome.sample
        report, points = replace(result.report, ranking=effects), None
        if sample is not None and summary.is_worth_ranking(report):
            report = report.noting(*ranking.overlap_notes(effects, fit.encoder, fit.recode(sample)))
        if sample is not None and not report.classes:
            some = Points.some_of(sample)
            points = Points(some.target, fit.predict(some))
        return Result(result.model, report, points)

    def sections(self, report: Report, model: Model) -> Iterable[Section]:
        """Its part of the printed report, after the comparison and before the notes."""
        yield summary.scores(report)
        if report.ranking:
            yield summary.ranking(report)

    def why_unused(self) -> str:
        """Of a column that is not among its `columns`."""
        return "this model does not take it"

    def terms(self, model: Model) -> Sequence[Any] | None:
        """`TableModel.terms_`, if it is a sum of tables of scores."""
        return None

    def panel(self, table_model: Any) -> Panel | None:
        """Its own row of the sheet."""
        return None

    def to_json(self, model: Model) -> Mapping[str, Any]:
        """What it adds to `--json`."""
        return {}


def _lesson(fit: Fit, rows: Rows) -> tuple[Any, NDArray[Any], Floats | None]:
    return fit.features(rows), rows.target, rows.weight
