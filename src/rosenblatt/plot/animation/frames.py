"""Which moments of a perceptron's training get a frame, and what each frame says.

The arithmetic of a step is written out as on a blackboard.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import issparse

from rosenblatt.arrays import Floats, Integers
from rosenblatt.plot.animation.scene import moments
from rosenblatt.plot.data import Data
from rosenblatt.report.style import brief

if TYPE_CHECKING:
    from rosenblatt.linear.perceptron.estimator import Perceptron

FEW_ROWS = 12  # Of so few, the rows that need no update get a frame too,
OPENING = 60  # among this many first steps.
ROUNDING = 1e-6  # Allows for weights that were kept as float32.

MOST_LINES = 7  # Of a frame's working.
PASSES_LISTED = 4
ONE_BY_ONE = 45  # Enough for the whole of AND, and for nine turns of XOR's cycle.

DIGITS = 5
NOISE = 1e-12  # Of the numbers that were added: what is left of 0.1 + 0.2 − 0.3, and its like.


@dataclass(frozen=True)
class PerceptronRun:
    model: "Perceptron"
    X: Floats
    signs: Integers
    """Each row's label as −1 or +1."""
    names: list[Any]
    passes: Integers
    """The pass of each step, from 1."""
    rows: Integers
    updated: Any
    weights: Floats
    """(steps + 1, 3): w and b at the start, and after each step."""

    def label(self, sign: int) -> str:
        """The class, and the sign that the rule knows it by."""
        name, signed = self.model.classes_[int(sign > 0)], "+1" if sign > 0 else "−1"
        return f"y = {signed}" + ("" if str(name) == str(sign) else f" (label {brief(name, 14)})")

    def factor(self, step: int) -> float:
        """What the step's row was multiplied by: the label, the rate and the row's weight."""
        row = self.rows[step]
        before, after = self.weights[step : step + 2]
        x = np.append(self.X[row], float(self.model.fit_intercept))
        plain = self.model.eta0 * self.signs[row]
        if np.allclose(before + plain * x, after, rtol=ROUNDING, atol=ROUNDING * abs(plain * x)):
            return float(plain)
        return float((after - before) @ x / (x @ x))


def two_columns(model: Any, X: Any, y: Any) -> tuple[Floats, Any, list[Any]]:
    """X as numbers, y, and the names of the columns."""
    if model.n_features_in_ != 2:
        raise ValueError(
            f"Only a model of two columns can be animated, and this has {model.n_features_in_}. "
            "Fit it on two columns."
        )
    data = Data(X, y)
    names = list(getattr(model, "feature_names_in_", data.names))
    if len(data.names) != 2 or (hasattr(X, "columns") and data.names != names):
        raise ValueError(f"X must have the model's two columns, {names[:2]}, not {data.names}.")
    points = np.column_stack([data.numbers(0), data.numbers(1)])
    if not np.isfinite(points).all():
        raise ValueError("X has missing or infinite values. Give the rows that were fitted.")
    return points, data.y, names


def perceptron_run(model: "Perceptron", X: Any, y: Any) -> PerceptronRun:
    """A perceptron that records keeps its rows, so X and y may be left out."""
    _check_settings(model)
    history: Any = model.history_
    history.records(first=0)  # It says why, if there are none.
    batch = history.replay.batch
    fitted, labels = batch.X.toarray() if issparse(batch.X) else batch.X, batch.classes[batch.label]
    X, y, names = two_columns(model, fitted if X is None else X, labels if y is None else y)
    if not (np.array_equal(X, fitted) and y.tolist() == labels.tolist()):
        raise ValueError(
            "These are not the rows that the Perceptron last learnt from. "
            "Give those, in the same order, or leave out X and y."
        )
    signs = np.where(batch.label == 1, 1, -1)
    return PerceptronRun(model, X, signs, names, *_steps(history, len(X) <= FEW_ROWS))


def _steps(history: Any, few: bool) -> tuple[Integers, Integers, Any, Floats]:
    """The first steps one by one, and from then on those that made an update."""
    opening = history.records(first=OPENING if few else 1)
    later = slice(sum(step["updated"] for step in opening), None)
    passes = np.repeat(np.arange(len(history.mistakes)) + 1, history.mistakes)[later]
    start = [*opening[0]["weights_before"], opening[0]["bias_before"]]
    after = [[*step["weights_after"], step["bias_after"]] for step in opening]
    return (
        np.append([step["pass"] for step in opening], passes),
        np.append([step["row"] for step in opening], history.rows[later]),
        np.append([step["updated"] for step in opening], np.ones(len(passes), bool)),
        np.vstack([start, after, history.weights[later, 0]]),
    )


def _check_settings(model: "Perceptron") -> None:
    if len(model.classes_) != 2:
        raise ValueError(
            f"One line divides two classes, and this Perceptron has {len(model.classes_)}. "
            f"Fit it on two of them, or on y == {model.classes_.tolist()[0]!r}."
        )
    if model.penalty:
        raise ValueError(
            "A penalty moves the weights at every row, and the frames show only the plain rule. "
            "Fit the Perceptron with penalty=None."
        )
    if model.early_stopping:
        raise ValueError(
            "With early_stopping, some rows were held out of training. "
            "Fit the Perceptron with early_stopping=False."
        )


@dataclass(frozen=True)
class Frame:
    caption: str
    before: Floats
    after: Floats
    """The weights: w, then b."""
    ringed: Integers
    seen: int
    """The rows before this one have been visited."""
    working: list[str]
    passes: list[tuple[str, str, str]]
    """A table of the latest passes."""
    conclusion: str

    @property
    def moved(self) -> bool:
        return not np.array_equal(self.before, self.after)


def storyboard(run: PerceptronRun) -> list[Frame]:
    """The start, the steps and the end of each pass. Of a long run, ever fewer as it goes on."""
    captioner = _Captioner(run)
    # Each pass's end comes after its steps, and after the ends of the passes before it.
    ends = captioner.ends[1:] + np.arange(len(captioner.ends) - 1)
    events = {*moments(int(ends[-1])), *range(min(ONE_BY_ONE, ends[-1])), int(ends[0])}
    frames, previous = [captioner.start()], -1
    for event in sorted(events):
        done = int(ends.searchsorted(event))
        frame = captioner.end_of(done + 1) if ends[done] == event else captioner.step(event - done)
        if event > previous + 1:
            frame = replace(frame, caption=f"Later… {frame.caption}")
        frames.append(frame)
        previous = event
    kept = np.append(run.model.coef_, run.model.intercept_)
    if run.model.pocket and not np.array_equal(kept, run.weights[-1]):
        frames.append(captioner.pocket(kept))
    return frames


class _Captioner:
    def __init__(self, run: PerceptronRun) -> None:
        mistakes = run.model.history_.mistakes
        # Nothing happens after the first pass without a mistake.
        self.run, self.mistakes = run, mistakes[: np.count_nonzero(mistakes) + 1]
        self.weights = _denoised(run.weights, abs(run.weights).max(axis=0))
        # For the start and for each pass, the steps that have been made by its end.
        self.ends = run.passes.searchsorted(np.arange(len(self.mistakes) + 1), side="right")

    def start(self) -> Frame:
        tie = "≤ 0" if self.run.model.update_on_tie else "< 0, or if score = 0 and y = +1"
        bias = "b ← b + rate × y" if self.run.model.fit_intercept else "b stays as it is"
        working = [
            self._state(self.weights[0]), "", "score = w·x + b",
            f"A mistake if y × score {tie}. Then:", "w ← w + rate × y × x", bias,
            f"The rate is {_number(self.run.model.eta0)}.",
        ]  # fmt: skip
        return self._frame("Before the first step", 0, 0, np.empty(0, int), working)

    def step(self, step: int) -> Frame:
        run = self.run
        row, (before, after) = run.rows[step], self.weights[step : step + 2]
        point, sign = run.X[row], run.signs[row]
        terms = before * np.append(point, 1)
        score = float(_denoised(terms.sum(), abs(terms).sum()))
        working = [
            f"x = {_vector(point)},  {run.label(sign)}",
            f"score = {_score_sum(before, point, score)}",
        ]
        if run.updated[step]:
            verdict = f"update {np.count_nonzero(run.updated[: step + 1]):,}"
            factor = run.factor(step)
            weighted = factor != run.model.eta0 * sign
            w_sum, w, b_sum = _update_sums(before, factor, point, after)
            working += [
                self._why_updated(score, sign),
                f"Add rate × {'row weight × ' if weighted else ''}y × x:",
                f"w ← {w_sum}",
                f"    {w}",
                f"b ← {b_sum}" if run.model.fit_intercept else f"b stays {_number(after[2])}",
            ]
        else:
            verdict = "no update"
            working += [self._why_left(score, sign), "", self._state(after)]
        caption = f"Pass {run.passes[step]:,}, row {row:,}: {verdict}"
        frame = self._frame(caption, step + 1, run.passes[step] - 1, np.array([row]), working)
        in_order = run.passes[step] == 1 and not run.model.shuffle
        return replace(frame, before=before, seen=row + 1 if in_order else frame.seen)

    def end_of(self, passes: int) -> Frame:
        steps, made = self.ends[passes], self.mistakes[passes - 1]
        wrong, tally = self._wrong(self.run.weights[steps])
        working = [self._state(self.weights[steps]), "", tally]
        if not made:
            working.append("A whole pass needed no update.")
        elif passes == len(self.mistakes):
            working.append("Training stops here.")
        caption = f"End of pass {passes:,}: {made:,} update{'' if made == 1 else 's'}"
        return self._frame(caption, steps, passes, wrong, working)

    def pocket(self, kept: Floats) -> Frame:
        wrong, tally = self._wrong(kept)
        kept = _denoised(kept, abs(self.weights).max(axis=0))
        working = [self._state(kept), "", tally]
        caption = "The model keeps its best weights (the pocket)"
        frame = self._frame(caption, self.ends[-1], len(self.mistakes), wrong, working)
        return replace(frame, before=kept, after=kept)

    def _frame(
        self, caption: str, steps: int, passes: int, ringed: Integers, working: list[str]
    ) -> Frame:
        """After so many steps, and so many whole passes."""
        table = [("pass", "updates", "w and b at its end")]
        for done in range(max(0, passes + 1 - PASSES_LISTED), passes + 1):
            first = (f"{done:,}", f"{self.mistakes[done - 1]:,}") if done else ("start", "")
            table.append((*first, _vector(self.weights[self.ends[done]])))
        now, conclusion = self.weights[steps], self._conclusion(steps, passes)
        return Frame(caption, now, now, ringed, len(self.run.X), working, table, conclusion)

    def _state(self, weights: Floats) -> str:
        return f"w = {_vector(weights[:2])},  b = {_number(weights[2])}"

    def _why_updated(self, score: float, sign: int) -> str:
        if score != 0:
            return "The sign is wrong: a mistake."
        if self.run.model.update_on_tie:
            return "A score of 0 counts as a mistake."
        if sign > 0:
            return "A score of 0 answers −1: a mistake."
        return "Rounding error gives the score the wrong sign."

    def _why_left(self, score: float, sign: int) -> str:
        if score * sign > 0:
            return "The sign is right."
        if score != 0:
            return "The sign is wrong, but the row has no weight."
        if sign < 0 and not self.run.model.update_on_tie:
            return "A score of 0 answers −1, which is right."
        return "Rounding error gives the score the right sign."

    def _wrong(self, weights: Floats) -> tuple[Integers, str]:
        X, signs = self.run.X, self.run.signs
        wrong = np.flatnonzero((X @ weights[:2] + weights[2] > 0) != (signs > 0))
        if not len(wrong):
            return wrong, f"All {len(X):,} points get the right answer."
        return wrong, f"Wrong answers: {len(wrong):,} of {len(X):,} (ringed)."

    def _conclusion(self, steps: int, passes: int) -> str:
        """What follows from weights that come back, once they have."""
        if self._cycle and passes >= self._cycle[1]:
            began, ended = self._cycle
            which = "it" if ended == began + 1 else f"pass {began + 1:,}"
            return f"Pass {ended:,} ended where {which} began,\nso this cycle repeats for ever."
        if steps >= self._first_return:
            # The updates in between sum to zero, which they could not if some w·x + b had the sign
            # of y on all their rows.
            line = "line" if self.run.model.fit_intercept else "line through 0"
            return f"The weights came back, so no\n{line} divides the classes."
        return ""

    @cached_property
    def _cycle(self) -> tuple[int, int] | None:
        """Two passes that end alike. If the order is fixed, all that follows is a repeat."""
        if self.run.model.shuffle:
            return None
        repeat = _first_repeat(self.run.weights[self.ends])
        return repeat if repeat and self.mistakes[repeat[1] - 1] else None

    @cached_property
    def _first_return(self) -> float:
        steps = np.append(0, np.flatnonzero(self.run.updated) + 1)
        repeat = _first_repeat(self.weights[steps])
        return steps[repeat[1]] if repeat else np.inf


def _first_repeat(weights: Floats) -> tuple[int, int] | None:
    """The places of the first weights to come twice."""
    met: dict[tuple[float, ...], int] = {}
    for place, key in enumerate(map(tuple, weights.tolist())):
        if met.setdefault(key, place) != place:
            return met[key], place
    return None


def _number(value: float) -> str:
    """
    >>> _number(-0.0), _number(-1 / 3), _number(123456.7), _number(2.5e-9)
    ('0', '−0.33333', '123457', '2.5e−09')
    """
    whole = 10**DIGITS <= abs(value) < 1e8
    return (f"{value:.0f}" if whole else f"{value:z.{DIGITS}g}").replace("-", "−")


def _vector(values: Iterable[float]) -> str:
    return "(" + ", ".join(map(_number, values)) + ")"


def _denoised(values: Floats, size: Floats | float) -> Floats:
    """With zero for what is only the rounding error of numbers of that size."""
    return np.where(np.abs(values) < NOISE * size, 0.0, values)


def _score_sum(weights: Floats, point: Floats, score: float) -> str:
    """
    >>> _score_sum(np.array([2, -1, -3]), np.array([1, -0.5]), -0.5)
    '2 × 1 − 1 × (−0.5) − 3 = −0.5'
    """
    (w1, w2, b), (x1, x2) = weights, point
    terms = f"{_number(w1)} × {_factor(x1)} {_added(w2)} × {_factor(x2)} {_added(b)}"
    return f"{terms} {_equals(*weights, *point, score)} {_number(score)}"


def _update_sums(before: Floats, step: float, point: Floats, after: Floats) -> tuple[str, str, str]:
    """The sum for w, its result, and the sum for b. `step` is the rate times the label.

    >>> _update_sums(np.array([1, 1, 0]), -2, np.array([0, 1]), np.array([1, -1, -2]))
    ('(1, 1) − 2 × (0, 1)', '= (1, −1)', '0 − 2 = −2')
    """
    return (
        f"{_vector(before[:2])} {_added(step)} × {_vector(point)}",
        f"{_equals(*before[:2], step, *point, *after[:2])} {_vector(after[:2])}",
        f"{_number(before[2])} {_added(step)} {_equals(before[2], step, after[2])} "
        + _number(after[2]),
    )


def _added(value: float) -> str:
    return f"{'−' if value < 0 else '+'} {_number(abs(value))}"


def _factor(value: float) -> str:
    return f"({_number(value)})" if value < 0 else _number(value)


def _equals(*values: float) -> str:
    """A sum whose numbers were rounded to be shown holds only roughly."""
    shown = [float(_number(value).replace("−", "-")) for value in values]
    return "=" if np.allclose(shown, values, rtol=NOISE, atol=0) else "≈"
