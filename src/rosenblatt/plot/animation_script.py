"""Which moments of a perceptron's training get a frame, and what each frame says."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.plot.animation_lesson import Lesson
from rosenblatt.plot.animation_scene import moments
from rosenblatt.plot.animation_words import denoised, number, score_sum, update_sums, vector

MOST_LINES = 7  # Of a frame's working.
PASSES_LISTED = 4
ONE_BY_ONE = 45  # Enough for the whole of AND, and for nine turns of XOR's cycle.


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
    moral: str

    @property
    def moved(self) -> bool:
        return not np.array_equal(self.before, self.after)


def script(lesson: Lesson) -> list[Frame]:
    """The start, the steps and the end of each pass. Of a long run, ever fewer as it goes on."""
    teller = _Teller(lesson)
    # Each pass's end comes after its steps, and after the ends of the passes before it.
    ends = teller.ends[1:] + np.arange(len(teller.ends) - 1)
    events = {*moments(int(ends[-1])), *range(min(ONE_BY_ONE, ends[-1])), int(ends[0])}
    frames, previous = [teller.start()], -1
    for event in sorted(events):
        done = int(ends.searchsorted(event))
        frame = teller.end_of(done + 1) if ends[done] == event else teller.step(event - done)
        if event > previous + 1:
            frame = replace(frame, caption=f"Later… {frame.caption}")
        frames.append(frame)
        previous = event
    kept = np.append(lesson.model.coef_, lesson.model.intercept_)
    if lesson.model.pocket and not np.array_equal(kept, lesson.weights[-1]):
        frames.append(teller.pocket(kept))
    return frames


class _Teller:
    def __init__(self, lesson: Lesson) -> None:
        mistakes = lesson.model.history_.mistakes
        # Nothing happens after the first pass without a mistake.
        self.lesson, self.mistakes = lesson, mistakes[: np.count_nonzero(mistakes) + 1]
        self.weights = denoised(lesson.weights, abs(lesson.weights).max(axis=0))
        # For the start and for each pass, the steps that have been made by its end.
        self.ends = lesson.passes.searchsorted(np.arange(len(self.mistakes) + 1), side="right")

    def start(self) -> Frame:
        tie = "≤ 0" if self.lesson.model.update_on_tie else "< 0, or if score = 0 and y = +1"
        bias = "b ← b + rate × y" if self.lesson.model.fit_intercept else "b stays as it is"
        working = [
            self._state(self.weights[0]), "", "score = w·x + b",
            f"A mistake if y × score {tie}. Then:", "w ← w + rate × y × x", bias,
            f"The rate is {number(self.lesson.model.eta0)}.",
        ]  # fmt: skip
        return self._frame("Before the first step", 0, 0, np.empty(0, int), working)

    def step(self, step: int) -> Frame:
        lesson = self.lesson
        row, (before, after) = lesson.rows[step], self.weights[step : step + 2]
        point, sign = lesson.X[row], lesson.signs[row]
        terms = before * np.append(point, 1)
        score = float(denoised(terms.sum(), abs(terms).sum()))
        working = [
            f"x = {vector(point)},  {lesson.label(sign)}",
            f"score = {score_sum(before, point, score)}",
        ]
        if lesson.updated[step]:
            verdict = f"update {np.count_nonzero(lesson.updated[: step + 1]):,}"
            factor = lesson.factor(step)
            weighted = factor != lesson.model.eta0 * sign
            w_sum, w, b_sum = update_sums(before, factor, point, after)
            working += [
                self._why_updated(score, sign),
                f"Add rate × {'row weight × ' if weighted else ''}y × x:",
                f"w ← {w_sum}",
                f"    {w}",
                f"b ← {b_sum}" if lesson.model.fit_intercept else f"b stays {number(after[2])}",
            ]
        else:
            verdict = "no update"
            working += [self._why_left(score, sign), "", self._state(after)]
        caption = f"Pass {lesson.passes[step]:,}, row {row:,}: {verdict}"
        frame = self._frame(caption, step + 1, lesson.passes[step] - 1, np.array([row]), working)
        in_order = lesson.passes[step] == 1 and not lesson.model.shuffle
        return replace(frame, before=before, seen=row + 1 if in_order else frame.seen)

    def end_of(self, passes: int) -> Frame:
        steps, made = self.ends[passes], self.mistakes[passes - 1]
        wrong, tally = self._wrong(self.lesson.weights[steps])
        working = [self._state(self.weights[steps]), "", tally]
        if not made:
            working.append("A whole pass needed no update.")
        elif passes == len(self.mistakes):
            working.append("Training stops here.")
        caption = f"End of pass {passes:,}: {made:,} update{'' if made == 1 else 's'}"
        return self._frame(caption, steps, passes, wrong, working)

    def pocket(self, kept: Floats) -> Frame:
        wrong, tally = self._wrong(kept)
        kept = denoised(kept, abs(self.weights).max(axis=0))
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
            table.append((*first, vector(self.weights[self.ends[done]])))
        now, moral = self.weights[steps], self._moral(steps, passes)
        return Frame(caption, now, now, ringed, len(self.lesson.X), working, table, moral)

    def _state(self, weights: Floats) -> str:
        return f"w = {vector(weights[:2])},  b = {number(weights[2])}"

    def _why_updated(self, score: float, sign: int) -> str:
        if score != 0:
            return "The sign is wrong: a mistake."
        if self.lesson.model.update_on_tie:
            return "A score of 0 counts as a mistake."
        if sign > 0:
            return "A score of 0 answers −1: a mistake."
        return "Rounding error gives the score the wrong sign."

    def _why_left(self, score: float, sign: int) -> str:
        if score * sign > 0:
            return "The sign is right."
        if score != 0:
            return "The sign is wrong, but the row has no weight."
        if sign < 0 and not self.lesson.model.update_on_tie:
            return "A score of 0 answers −1, which is right."
        return "Rounding error gives the score the right sign."

    def _wrong(self, weights: Floats) -> tuple[Integers, str]:
        X, signs = self.lesson.X, self.lesson.signs
        wrong = np.flatnonzero((X @ weights[:2] + weights[2] > 0) != (signs > 0))
        if not len(wrong):
            return wrong, f"All {len(X):,} points get the right answer."
        return wrong, f"Wrong answers: {len(wrong):,} of {len(X):,} (ringed)."

    def _moral(self, steps: int, passes: int) -> str:
        """What follows from weights that come back, once they have."""
        if self._cycle and passes >= self._cycle[1]:
            began, ended = self._cycle
            which = "it" if ended == began + 1 else f"pass {began + 1:,}"
            return f"Pass {ended:,} ended where {which} began,\nso this cycle repeats for ever."
        if steps >= self._first_return:
            # The updates in between sum to zero, which they could not if some w·x + b had the sign
            # of y on all their rows.
            line = "line" if self.lesson.model.fit_intercept else "line through 0"
            return f"The weights came back, so no\n{line} divides the classes."
        return ""

    @cached_property
    def _cycle(self) -> tuple[int, int] | None:
        """Two passes that end alike. If the order is fixed, all that follows is a repeat."""
        if self.lesson.model.shuffle:
            return None
        repeat = _first_repeat(self.lesson.weights[self.ends])
        return repeat if repeat and self.mistakes[repeat[1] - 1] else None

    @cached_property
    def _first_return(self) -> float:
        steps = np.append(0, np.flatnonzero(self.lesson.updated) + 1)
        repeat = _first_repeat(self.weights[steps])
        return steps[repeat[1]] if repeat else np.inf


def _first_repeat(weights: Floats) -> tuple[int, int] | None:
    """The places of the first weights to come twice."""
    met: dict[tuple[float, ...], int] = {}
    for place, key in enumerate(map(tuple, weights.tolist())):
        if met.setdefault(key, place) != place:
            return met[key], place
    return None
