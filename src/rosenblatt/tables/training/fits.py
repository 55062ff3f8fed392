"""Fit each model on all rows, and again for each fold. The encoder too sees only training rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from math import ceil
from threading import Event
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import has_fit_parameter

from rosenblatt.arrays import Booleans, Floats
from rosenblatt.compiled.threads import cores, in_threads
from rosenblatt.estimators.regression import column_names
from rosenblatt.linear.base import LinearClassifier
from rosenblatt.linear.least_squares import LeastSquares
from rosenblatt.model.expression import Expression, Formula
from rosenblatt.model.expression.digits import has_inner_numbers
from rosenblatt.reading import Dataset, Kind, Recoding, Rows
from rosenblatt.tables.coding import CodedEncoder
from rosenblatt.tables.encoding import Encoder, learn_encoder
from rosenblatt.tables.learners import Learner
from rosenblatt.tables.statistics import Statistics, add_up
from rosenblatt.tables.training.split import Split
from rosenblatt.tables.trees import as_formula, over_features, terms_over_columns
from rosenblatt.tables.weighing import bars_or_weights
from rosenblatt.tables.weights import LinearWeights, centred, score_labels

if TYPE_CHECKING:
    from rosenblatt.additive.terms import Term

_MOST_CELLS_AT_ONCE = 10_000_000  # Fits that run side by side each hold a copy of a part.
_MOST_CELLS_EVALUATED, _FEWEST_ROWS_EVALUATED = 2_000_000, 20
# What the additive model holds for a row as it learns: its bins, and some arrays for each score.
_ADDITIVE_ROW_BYTES, _ADDITIVE_SCORE_BYTES = 120, 60
_SEARCH_ROW_BYTES = 400  # Measured on four columns. In a wide table the features take more.
_COMPLETE_ROWS_FOR_EACH_COLUMN = 20
_ROWS_TO_TRUST_A_SHAPE = 100  # From here on, choosing a short formula's shape flatters it little.


@dataclass(frozen=True)
class Fit:
    """A learner's result on some rows. `estimator` is None where they left nothing to learn."""

    statistics: Statistics
    encoder: Encoder
    recode: Recoding
    estimator: Any = None
    has_probabilities: bool = False

    def features(self, rows: Rows) -> Any:
        return self.encoder.encode(self.recode(rows))

    def plain_features(self, rows: Rows) -> Any:
        """With each number in its own units, as the trees take them."""
        return self.encoder.in_own_units().encode(self.recode(rows))

    def to_evaluate(self, rows: Rows) -> tuple[Rows, Floats]:
        """As many of the rows as a dense array has room for, and their plain features."""
        most = max(_MOST_CELLS_EVALUATED // self.encoder.width, _FEWEST_ROWS_EVALUATED)
        rows = rows.take(slice(None, None, ceil(len(rows) / most)))
        X = self.plain_features(rows)
        return rows, X.toarray() if sparse.issparse(X) else X

    def predict(self, rows: Rows) -> NDArray[Any]:
        if self.estimator is None or not len(rows):
            return np.full(len(rows), self.statistics.usual_answer)
        blocks = (self.features(rows.take(block)) for block in self.encoder.blocks(len(rows)))
        return np.concatenate([self.estimator.predict(X) for X in blocks])

    def probabilities(self, rows: Rows) -> Floats:
        """Shaped (rows, classes). A class that its training rows lacked gets 0."""
        shares = self.statistics.class_weights / self.statistics.weight
        if self.estimator is None:
            return np.tile(shares, (len(rows), 1))
        chances = np.zeros((len(rows), len(shares)))
        chances[:, self.estimator.classes_] = self.estimator.predict_proba(self.features(rows))
        return chances


@dataclass(frozen=True)
class Trial:
    """A learner's `final` fit on all rows, and those that stand in for it in the `folds`."""

    learner: Learner
    final: Fit
    folds: tuple[Fit, ...]

    @property
    def is_relative(self) -> bool:
        """Whether it was fitted to relative errors."""
        return getattr(self.final.estimator, "loss_", None) == "relative"

    @cached_property
    def trees(self) -> tuple[Expression, ...]:
        """The final fit's scores over its features, or none if it has no readable form."""
        return over_features(self.final.estimator, self.final.encoder)

    @cached_property
    def weights(self) -> LinearWeights | None:
        """The trees as an array, if they are weighted sums."""
        return LinearWeights.of(self.trees, self.final.encoder)

    @cached_property
    def terms(self) -> list["Term"]:
        """An additive model's terms, over the table's own columns. Other models have none."""
        return terms_over_columns(self.final.estimator, self.final.encoder)

    @cached_property
    def formula(self) -> Formula | None:
        """The one tree of a readable model of numbers."""
        if self.learner.classifies or self.learner.has_terms or not self.trees:
            return None
        return as_formula(self.trees[0], self.final.encoder)


def fit_trials(
    learners: Sequence[Learner], data: Dataset, split: Split, progress: Callable[[str], None],
    done: Sequence[Trial] = (),
) -> list[Trial]:  # fmt: skip
    """Leave out a learner that finds nothing to learn. One that `keeps_shape` gets no folds.

    A trial that is `done` is not run again.
    """
    by_name = {trial.learner.name: trial for trial in done}
    to_run = [learner for learner in learners if learner.name not in by_name]
    by_name |= {trial.learner.name: trial for trial in _run(to_run, data, split, progress)}
    trials = [by_name[learner.name] for learner in learners]
    if all(trial.final.estimator is None for trial in trials):
        raise ValueError(
            "No column is left to learn from: each is ignored, constant, an identifier or of a "
            "kind that this model does not take."
        )
    return [trial for trial in trials if trial.final.estimator is not None]


def _run(
    learners: Sequence[Learner], data: Dataset, split: Split, progress: Callable[[str], None]
) -> list[Trial]:
    threads, stopped = threads_for(data), Event()
    if threads > 1:
        data = data.changed(partial(_unless_stopped, stopped))

    def run(job: tuple[Learner, int | None]) -> Fit:
        learner, fold = job
        try:
            if fold is None:
                progress(f"Fitting the {learner.name} model on all rows")
                return fit_on(learner, data, split.seed)
            progress(f"Scoring the {learner.name} model ({fold + 1} of {split.folds})")
            return fit_on(learner, split.training(data, fold), split.seed)
        except (KeyboardInterrupt, SystemExit):  # These reach only the main thread.
            stopped.set()
            raise

    try:
        # A search goes first, since its result tells how much its folds need to try.
        finals = {one.name: run((one, None)) for one in learners if one.searches}
        folds = {
            one.name: 0 if keeps_shape(one, finals.get(one.name)) else split.folds
            for one in learners
        }
        jobs = [
            (for_folds(learner, finals.get(learner.name)), fold)
            for learner in learners
            for fold in (None, *range(folds[learner.name]))
            if fold is not None or learner.name not in finals
        ]
        # Each sample from disk fills the memory that a fit may have, so they take turns.
        samples = not data.in_memory and not all(one.streams for one in learners)
        fits = iter(in_threads(run, jobs, 1 if samples else threads))
    finally:
        stopped.set()
    return [
        Trial(one, finals.get(one.name) or next(fits), tuple(islice(fits, folds[one.name])))
        for one in learners
    ]


def keeps_shape(learner: Learner, final: Fit | None) -> bool:
    """Say whether the folds should refit the final formula's numbers, and not search again.

    A fold's own search would number other formulas to pick from, and one for functions of several
    columns takes seconds.
    """
    if final is None or getattr(final.estimator, "uncertainty_", None) is None:
        return False
    is_slow = final.encoder.width > 1 and has_inner_numbers(final.estimator.formula_.expression)
    return "pick" in learner.params or (is_slow and final.statistics.rows >= _ROWS_TO_TRUST_A_SHAPE)


def for_folds(learner: Learner, final: Fit | None) -> Learner:
    """Functions of several columns take long to find. If all the rows show none, fewer will not."""
    if final is None or final.estimator is None or final.encoder.width == 1:
        return learner
    has_functions = has_inner_numbers(final.estimator.formula_.expression)
    return learner if has_functions else learner.with_params(functions=())


def threads_for(data: Dataset) -> int:
    """How many jobs may work on these rows at once. A cluster has its own threads."""
    part = data.first_part()
    if part is None:
        return 1
    return max(min(cores(), _MOST_CELLS_AT_ONCE // (part.cells() + 1)), 1)


def _unless_stopped(stopped: Event, part: int, rows: Rows) -> Rows:
    if stopped.is_set():
        raise InterruptedError
    return rows


def fit_on(learner: Learner, data: Dataset, seed: int) -> Fit:
    """A learner that cannot stream takes as many of the rows as memory holds."""
    if data.in_memory or not learner.streams:
        data = data.holding(data.sample(seed, working_bytes(learner, data)))
    statistics = add_up(data.map(partial(Statistics.of, data.schema)))
    encoder, recode = learn_encoder(data.schema, statistics, learner)
    if learner.has_terms:
        encoder = CodedEncoder.of(encoder, learner.monotone)
        learner = _told_of_columns(learner, encoder)
    estimator = learner.create(seed)
    fit = Fit(statistics, encoder, recode, has_probabilities=hasattr(estimator, "predict_proba"))
    one_class = np.count_nonzero(statistics.class_sizes) == 1
    if not fit.encoder.width or one_class:
        return fit

    if data.in_memory:
        rows = data.sample(seed)
        if not (learner.classifies or learner.has_terms):
            rows = rows.where(complete_in(rows, required_columns(rows)))
        options: dict[str, Any] = _weighing(learner, estimator, rows)
        if has_fit_parameter(estimator, "dates"):
            numbers = encoder.schema.numbers
            options["dates"] = [j for j, column in enumerate(numbers) if column.kind is Kind.DATE]
        estimator.fit(fit.features(rows), rows.target, **options)
    else:
        estimator.fit_parts(data.loaders(partial(_lesson, fit)), data.client)
    if isinstance(estimator, LeastSquares | LinearClassifier):  # Their weights may be set.
        weights = centred(estimator.coef_, estimator.intercept_, fit.encoder)
        estimator.coef_, estimator.intercept_ = weights
    return replace(fit, estimator=estimator)


def working_bytes(learner: Learner, data: Dataset) -> int:
    """What the learner holds for each row as it learns, beside the features."""
    if learner.has_terms:
        return _ADDITIVE_ROW_BYTES + _ADDITIVE_SCORE_BYTES * len(score_labels(data.schema))
    return _SEARCH_ROW_BYTES if learner.searches else 0


def _told_of_columns(learner: Learner, encoder: Encoder) -> Learner:
    """The estimator gets a bare matrix, and must know its categories and monotone columns."""
    names = column_names(None, encoder.width)
    name_of = {column: names[place.start] for column, place in encoder.places.items()}
    monotone = {name_of[one]: way for one, way in learner.monotone.items() if one in name_of}
    categories = [name_of[column.name] for column in encoder.schema.categories]
    return learner.with_params(categories=categories, monotone=monotone or None)


def _lesson(fit: Fit, rows: Rows) -> tuple[Any, NDArray[Any], Floats | None]:
    return fit.features(rows), rows.target, rows.weight


def _weighing(learner: Learner, estimator: Any, rows: Rows) -> dict[str, Floats]:
    """The rows' error bars and weights, in the form that the estimator takes."""
    sigma, weight = bars_or_weights(rows)
    takes_sigma = has_fit_parameter(estimator, "sigma")
    if sigma is not None:
        if takes_sigma:
            return {"sigma": sigma}
        weight = (sigma.min() / sigma) ** 2
    if weight is None:
        return {}
    if has_fit_parameter(estimator, "sample_weight"):
        return {"sample_weight": weight / weight.mean()}
    if takes_sigma:
        return {"sigma": weight**-0.5}
    option = "--weight" if sigma is None else "--sigma"
    raise ValueError(f"The {learner.name} model cannot weigh its rows, so it takes no {option}.")


def required_columns(rows: Rows) -> Booleans:
    """The columns of numbers that a row must have, to be fitted by a formula.

    A filled-in number breaks a law that every complete row obeys. So all columns that are not
    empty are required, unless that leaves too few rows.
    """
    required = np.asarray(~np.isnan(rows.numbers).all(axis=0))
    plenty = _COMPLETE_ROWS_FOR_EACH_COLUMN * len(required)
    enough = max(len(rows) / 2, min(0.75 * len(rows), plenty), 2)
    return required if complete_in(rows, required).sum() >= enough else np.zeros_like(required)


def complete_in(rows: Rows, required: Booleans) -> Booleans:
    return np.asarray(~(np.isnan(rows.numbers) & required).any(axis=1))
