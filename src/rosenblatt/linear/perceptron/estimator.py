"""The textbook perceptron as a scikit-learn classifier."""

from copy import deepcopy
from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike

from rosenblatt.arrays import Floats, or_ones
from rosenblatt.compiled.decorators import machine_code
from rosenblatt.compiled.rows import UNWEIGHTED, Row, Rows
from rosenblatt.estimators import inputs
from rosenblatt.estimators.labels import Batch, check_class_weight_names, class_weights, score_count
from rosenblatt.linear.base import Step, StreamingClassifier
from rosenblatt.linear.perceptron.history import History, PerceptronReplay, Progress, StopReason
from rosenblatt.linear.perceptron.passes import Task, train_one
from rosenblatt.linear.perceptron.training import (
    LAST_MISTAKE,
    Examples,
    Patience,
    Pocket,
    Trainer,
    run_epochs,
)
from rosenblatt.linear.perceptron.weights import (
    Rules,
    first_weights,
    shown,
    with_classes,
    with_spare,
    zeros_with_spare,
)
from rosenblatt.model.fields import Saved


class Perceptron(StreamingClassifier):
    """Rosenblatt's rule. For each row x with label y = ±1, from zero weights:

        if y (w·x + b) ≤ 0:    w ← w + eta0 · y x,    b ← b + eta0 · y

    With more than two classes, each has a rule of its own against the rest. Columns are taken
    as they are; `AveragedPerceptron` is the better choice for a real table.

    Parameters
    ----------
    max_iter : int or "auto"
        The most passes over the rows. "auto" is 1,000, or more when the data is small.
    tol : float or None
        The least fall in the mean loss that counts as help. None runs all `max_iter` passes.
    n_iter_no_change : int or "auto"
        Stop after this many passes without help. "auto" is 5, but goes on while small data
        looks separable.
    pocket : bool
        Keep the weights that made the fewest errors at the end of a pass, instead of the last.
    update_on_tie : bool
        Whether a score of exactly zero is a mistake for y = −1 too. False is the classic rule.
    record_weights : bool
        Keep the weights after each update in `history_`, and the rows, for `history_.records()`.
    eta0, fit_intercept, shuffle, random_state, n_jobs, verbose, class_weight, warm_start, \
penalty, alpha, l1_ratio, early_stopping, validation_fraction
        As in scikit-learn's `Perceptron`.

    Attributes
    ----------
    coef_ : (1, columns) for two classes, otherwise (classes, columns)
    intercept_ : (1,) or (classes,)
    classes_ : (classes,)
    n_iter_ : int
        Passes made.
    stop_reason_ : StopReason
    history_ : History

    Examples
    --------
    >>> model = Perceptron(shuffle=False).fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1])
    >>> model.coef_, model.intercept_
    (array([[3., 2.]]), array([-4.]))
    >>> print(model.stop_reason_, model.history_.mistakes)
    separated [2 3 3 2 2 3 2 1 0]
    """

    stop_reason_: Annotated[StopReason, Saved()]
    _progress: Annotated[Progress, Saved(flat=True)]
    # Passes so far. With the seed, it sets the order of the next.
    _epochs: Annotated[int, Saved("passes_in_all")]
    _stream_rules: Annotated[Rules | None, Saved()] = None  # With the spare: see weights.py.
    # For warm_start: a fingerprint of the pocket's weights, and the rules as training left them.
    _resume_from: tuple[int, Rules] | None = None

    def __init__(
        self,
        *,
        penalty: Literal["l2", "l1", "elasticnet"] | None = None,
        alpha: float = 0.0001,
        l1_ratio: float = 0.15,
        fit_intercept: bool = True,
        max_iter: int | Literal["auto"] = "auto",
        tol: float | None = 0.001,
        shuffle: bool = True,
        verbose: int = 0,
        eta0: float = 1.0,
        n_jobs: int | None = None,
        random_state: Any = 0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | Literal["auto"] = "auto",
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        warm_start: bool = False,
        pocket: bool = True,
        update_on_tie: bool = True,
        record_weights: bool = False,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.eta0 = eta0
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.pocket = pocket
        self.update_on_tie = update_on_tie
        self.record_weights = record_weights

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        coef_init: ArrayLike | None = None,
        intercept_init: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from X, shaped (rows, columns), and its labels y."""
        self._check_params()
        batch = self._read_all(X, y, sample_weight)
        check_class_weight_names(self.class_weight, batch.classes)
        counts = batch.counts()
        resumed = self.warm_start and self.__sklearn_is_fitted__() and coef_init is None
        if resumed:
            inputs.check_columns(self, X, batch.X, batch.names)
            if batch.classes.tolist() != self.classes_.tolist():
                raise ValueError(f"warm_start needs the same classes: {self.classes_.tolist()}.")
            coef_init, intercept_init = self._last_rules or self._weights()
        epoch = self._epochs if resumed else 0

        training, held = batch, None
        if self.early_stopping:
            training, held = batch.split(self.validation_fraction, self.random_state)
        rows = inputs.as_rows(training.X)
        task = self._task(training, counts, first=int(len(batch.classes) == 2))
        held_out = None
        if held:
            weight = self._task(held, counts, task.first).own
            held_out = Examples(inputs.as_rows(held.X), held.label, weight)
        pocket = Pocket(held_out or Examples(rows, task.label, task.own)) if self.pocket else None

        start = partial(first_weights, batch, coef_init, intercept_init)
        trainer = self._trainer(rows, start(), task, epoch)
        try:
            if pocket and resumed:
                pocket.offer(first_weights(batch, *self._weights()).stacked())
            last, mistakes, reason = run_epochs(
                trainer, *self._limits(trainer.cost), held_out, pocket, bool(self.verbose)
            )
        except FloatingPointError:
            inputs.refuse_values(batch.X)
        history = History(mistakes)
        if self.record_weights:
            history = self._recorded(history, training, start(), task, epoch, slice(None))

        best = pocket.best if pocket and pocket.best else last
        self._stream_rules = self._columns = None
        self._keep(batch.X.shape[1], batch.names, batch.classes, False, *best)
        same = best is last or all(map(np.array_equal, best, last))
        self._resume_from = None if same else (best.fingerprint(), last)
        self._class_counts, self._epochs = counts, epoch + len(mistakes)
        self.n_iter_, self.stop_reason_ = len(mistakes), reason
        self._progress = Progress(len(mistakes) * len(batch.label), history)
        return self

    @property
    def history_(self) -> History:
        return self._progress.history

    @property
    def t_(self) -> float:
        """As in scikit-learn: one more than the rows visited."""
        return self._progress.rows_visited + 1.0

    def _learn(self, batch: Batch) -> None:
        fitted, counts = self.__sklearn_is_fitted__(), self._counts_with(batch)
        start = self._stream_weights(batch)
        rows = inputs.as_rows(batch.X, start.W.dtype.type)
        task = self._task(batch, counts, first=int(len(start.b) == 1))
        epoch = self._epochs if fitted else 0
        trainer = self._trainer(rows, start.copy() if self.record_weights else start, task, epoch)
        try:
            history = History(trainer.run(1).mistakes)
        except FloatingPointError:
            inputs.refuse_values(batch.X)
        seen = slice(None) if batch.closed else shown(batch.classes)
        if self.record_weights:
            history = self._recorded(history, batch, start, task, epoch, seen)

        W, b = trainer.weights()
        self._keep(batch.X.shape[1], batch.names, batch.classes, batch.closed, W[seen], b[seen])
        self._stream_rules, self._resume_from = Rules(W, b), None
        # A single row has no order to shuffle, and the shortcut for it counts no pass either.
        self._class_counts, self._epochs = counts, epoch + (len(batch.label) > 1)
        self.n_iter_, self.stop_reason_ = 1, StopReason.MAX_ITER
        visited = self._progress.rows_visited if fitted else 0
        self._progress = Progress(visited + len(batch.label), history)

    def _recorded(
        self, history: History, batch: Batch, start: Rules, task: Task, epoch: int, seen: slice
    ) -> History:
        """The same training again, keeping each update to the rules that are `seen`."""
        trainer = self._trainer(
            inputs.as_rows(batch.X, start.W.dtype.type), start.copy(), task, epoch
        )
        rows, weights = trainer.retrace(history.mistakes)
        kept = deepcopy((batch, start, task))  # The caller may go on to change X.
        passes = range(epoch, epoch + len(history.mistakes))
        replay = PerceptronReplay(*kept, passes, trainer.strengths, range(len(start.b))[seen])
        return History(history.mistakes, rows, weights[:, seen], replay)

    def _stepper(self, like: Row) -> Step | None:
        if (
            not self._stream_rules
            or self.penalty
            or self.class_weight is not None
            or self.record_weights
        ):
            return None
        (W, b), progress = self._stream_rules, self._progress
        if not all(map(np.may_share_memory, (W, b), self._weights())):  # Set by hand, or loaded.
            return None
        room = np.empty(len(W), W.dtype), np.arange(len(W), dtype=np.uint32)
        settings = float(self.eta0), float(self.fit_intercept), bool(self.update_on_tie)
        held = W, b, *room, self._class_counts, *settings
        learn = partial(machine_code(train_one, *held, like, 0), *held)
        histories = [History(made) for made in np.arange(len(W) + 1)[:, None]]

        def step(x: Row, label: int) -> bool:
            if (mistakes := learn(x, label)) < 0:
                return False
            progress.rows_visited += 1
            progress.history = histories[mistakes]
            return True

        return step

    def _widen(self, columns: int) -> None:
        # New arrays are no views of the stream's, so the next row goes the way of a batch.
        more = (0, 0), (0, columns)
        self.coef_ = np.pad(self._weights()[0], more)
        if rules := self._stream_rules:
            self._stream_rules = Rules(np.pad(rules.W, more), rules.b)

    def _stream_weights(self, batch: Batch) -> Rules:
        """A copy of the weights for a stream to go on from."""
        classes = len(batch.classes)
        if not self.__sklearn_is_fitted__():
            return first_weights(batch) if batch.closed else zeros_with_spare(batch)
        now = Rules(*self._weights())
        if batch.closed:
            return now.copy()
        rules = with_spare(now, self.classes_, self._stream_rules)
        return with_classes(rules, self._places_in(batch.classes), classes)

    @property
    def _last_rules(self) -> Annotated[Rules | None, Saved()]:
        """Where training stopped, if `coef_` still holds the pocket's weights."""
        last = self._resume_from
        return last[1] if last and last[0] == Rules(*self._weights()).fingerprint() else None

    @_last_rules.setter
    def _last_rules(self, last: Rules | None) -> None:
        self._resume_from = (Rules(*self._weights()).fingerprint(), last) if last else None

    def _task(self, batch: Batch, counts: Floats, first: int) -> Task:
        own = rest = UNWEIGHTED if batch.weight is None else batch.weight
        if self.class_weight is not None:
            rest = or_ones(batch.weight, len(batch.label))
            own = rest * class_weights(self.class_weight, batch.classes, counts)[batch.label]
            rest = own if len(batch.classes) <= 2 else rest
        return Task(
            batch.label, first, own, rest, float(self.eta0), float(self.fit_intercept),
            bool(self.update_on_tie), bool(self.shuffle), inputs.random_key(self.random_state),
            until_clean=self.tol is not None and self.penalty is None,
        )  # fmt: skip

    def _trainer(self, rows: Rows, start: Rules, task: Task, epoch: int) -> Trainer:
        strength = self.eta0 * self.alpha if self.penalty else 0.0
        l1_ratio = {"l1": 1.0, "l2": 0.0}.get(self.penalty or "", self.l1_ratio)
        threads = effective_n_jobs(self.n_jobs) if self.n_jobs and not self.record_weights else 1
        l1, l2 = float(l1_ratio * strength), float((1 - l1_ratio) * strength)
        return Trainer(rows, start, task, epoch, l1, l2, threads)

    def _limits(self, visits: float) -> tuple[int, Patience | None]:
        if self.tol is None:
            return 1000 if self.max_iter == "auto" else int(self.max_iter), None
        roomy = max(1000, int(2 * LAST_MISTAKE / max(visits, 20)))
        auto = self.n_iter_no_change == "auto"
        hopeful = auto and not self.early_stopping and self.penalty is None
        patience = Patience(self.tol, 5 if auto else int(self.n_iter_no_change), hopeful, visits)
        return roomy if self.max_iter == "auto" else int(self.max_iter), patience

    def _check_params(self) -> None:
        inputs.check_number("eta0", self.eta0, 0, open_ends=True)
        inputs.check_number("max_iter", self.max_iter, 1, whole=True, also=["auto"])
        inputs.check_number("n_iter_no_change", self.n_iter_no_change, 1, whole=True, also=["auto"])
        inputs.check_number("tol", self.tol, 0, also=[None])
        if self.penalty is not None:
            if self.penalty not in ("l2", "l1", "elasticnet"):
                raise ValueError(
                    f"penalty must be 'l2', 'l1', 'elasticnet' or None, not {self.penalty!r}."
                )
            inputs.check_number("alpha", self.alpha, 0)
            inputs.check_number("l1_ratio", self.l1_ratio, 0, 1)
        if self.early_stopping:
            inputs.check_number(
                "validation_fraction", self.validation_fraction, 0, 1, open_ends=True
            )
        if self.n_jobs is not None and not (
            isinstance(self.n_jobs, int | np.integer) and self.n_jobs
        ):
            raise ValueError(f"n_jobs must be None or a whole number but 0, not {self.n_jobs!r}.")
        inputs.check_flags(
            self, "fit_intercept", "shuffle", "early_stopping", "warm_start", "pocket",
            "update_on_tie", "record_weights",
        )  # fmt: skip

    def _check_state(self) -> None:
        super()._check_state()
        classes, columns = len(self.classes_), self.n_features_in_
        rules = score_count(classes) if self._classes_closed else classes + 1
        shapes = [part.shape for part in self._stream_rules or ()]
        if shapes not in ([], [(rules, columns), (rules,)]):
            raise ValueError("The state of the stream does not fit the classes and columns.")
