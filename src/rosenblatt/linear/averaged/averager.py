"""The averaged rule in training: its weights, and what it has gathered to set its steps."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Self

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import machine_code
from rosenblatt.compiled.linear import zero_weights
from rosenblatt.compiled.rows import Row, Rows, part_of
from rosenblatt.linear.averaged import shrinkage
from rosenblatt.linear.averaged.passes import (
    State,
    Tallies,
    epoch,
    read_out,
    shrink,
    stream,
    stream_one,
)
from rosenblatt.linear.averaged.shrinkage import (
    ERROR,
    ROWS,
    SQUARED_WEIGHT,
    WEIGHT,
    Evidence,
    base_error,
    base_rates,
)
from rosenblatt.model.fields import Saved

USUAL_MARGIN = 3.0


@dataclass
class Averager:
    """Learns from passes over fixed rows, or from a stream.

    A stream is tuned afresh whenever it has grown by a third. That depends only on the count of
    rows, so the size of the batches makes no difference.
    """

    V: Annotated[Floats, Saved("weights")]  # The latest.
    # Each update times the number of its step, summed. The mean is V − U / steps.
    U: Annotated[Floats, Saved("timed_updates")]
    eta: Annotated[Floats, Saved("step_sizes")]  # For each input.
    centre: Floats
    gain: Floats
    moments: Annotated[Floats, Saved("column_moments")]
    sums: Annotated[Floats, Saved("class_sums")]  # These two are filled by `tally_class`.
    totals: Annotated[Floats, Saved("class_tallies")]
    margin: float
    bias: Annotated[float, Saved("constant_input")]  # 1, or 0 for no intercept.
    steps: int = 0
    rows: int = 0
    tune_at: Annotated[int, Saved("next_tuning")] = 1
    # η for a column that has had no value yet.
    first_step: Annotated[float, Saved("first_step_size")] = 0.0
    penalty: float = 1.0

    @classmethod
    def start(cls, rules: int, columns: int, sparse: bool, margin: float, bias: float) -> Self:
        V, U = (zero_weights(sparse, rules, columns + 1, np.float64) for _ in range(2))
        eta, centre, gain = np.zeros(columns + 1), np.zeros(columns), np.zeros(columns)
        classes = max(rules, 2)
        tallies = np.zeros((4, columns)), np.zeros((classes, columns)), np.zeros((4, classes))
        return cls(V, U, eta, centre, gain, *tallies, margin, bias)

    @property
    def state(self) -> State:
        return self.V, self.U, self.eta, self.centre, self.gain

    @property
    def tallies(self) -> Tallies:
        return self.moments, self.sums, self.totals

    def mean(self) -> Floats:
        """The model, as weights on the standardised columns."""
        return self.V - self.U / max(self.steps, 1)

    def expect(self, moments: Floats, sums: Floats, totals: Floats) -> None:
        """Take the tallies of all the rows before a fit, and start from their base rates."""
        self.moments, self.sums, self.totals = moments, sums, totals
        self.rows = int(totals[ROWS].sum())
        # A class whose weight is zero counts as a thousandth of a row.
        logs = self.bias * np.log(np.maximum(base_rates(totals), 1e-3 / self.rows))
        self.V[:, -1] = logs[1] - logs[0] if len(self.V) == 1 else logs - logs.mean()

    def evidence(self) -> Evidence:
        return Evidence.of(self.rows, *self.tallies, centred=bool(self.bias))

    def tune(
        self, evidence: Evidence, passes: int = 1, error: float | None = None, ways: int = 1
    ) -> None:
        """Set the scaling, the penalty and the steps.

        `error` is the squared error of the latest pass. With several `ways`, each pass is the
        mean of so many passes over shares of the rows.
        """
        # Rare columns are judged by rows that were new, since they can learn the others by heart.
        new_misfit = self._misfit(self.totals[ERROR].sum())
        misfit = new_misfit if error is None else self._misfit(error)
        caution = self.margin / USUAL_MARGIN
        square = evidence.squares.sum() / self.rows + self.bias
        penalty = shrinkage.first_penalty(square)
        if self.steps:
            before, row_error = self.penalty / caution, misfit * base_error(self.totals)
            trust = shrinkage.trust(evidence.variance, new_misfit, before, passes)
            weights, squares = self.mean()[:, :-1], evidence.squares * trust**2
            penalty = min(penalty, shrinkage.likely_penalty(weights, squares, row_error, before))
        self.penalty = caution * penalty

        trust = shrinkage.trust(evidence.variance, new_misfit, penalty, passes)
        new_trust = shrinkage.trust(evidence.new_variance, new_misfit, penalty, passes)
        self.centre, self.gain = evidence.centre, evidence.gain * trust
        squares = evidence.squares * trust**2

        # After the intercept, one more column stands for those that have had no value yet.
        squares = np.append(squares, [self.bias * self.rows, 0]) / ways
        longest = shrinkage.longest_step(self.penalty)
        noise = misfit * max(self.totals[SQUARED_WEIGHT].sum() / self.rows, 1)
        eta = shrinkage.steps(squares, self.rows / ways, passes, noise, longest)
        self.eta, self.first_step = eta[:-1], float(eta[-1] * new_trust**2)
        self.tune_at = self.rows + self.rows // 3 + 1

    def pass_over(self, X: Rows, label: Integers, weight: Floats, key: int) -> float:
        """Learn from rows that are already in the tallies. Return their squared error."""
        error = epoch(X, label, weight, self.state, self.steps, self.bias, key)
        self.steps += len(label)
        return error

    def note_first(self, error: float) -> None:
        """Keep the squared error of the first pass, in which each row was new."""
        self.totals[ERROR] = error * base_rates(self.totals)

    def pay_penalty(self, ways: int = 1) -> None:
        shrink(self.state, self.steps, self.penalty / ways)

    def learn(self, X: Rows, label: Integers, weight: Floats) -> None:
        """Go on with the stream."""
        start = 0
        while start < len(label):
            count = min(len(label) - start, self.tune_at - self.rows)
            part = slice(start, start + count)
            stream(
                part_of(X, part), label[part], weight[part], self.state, self.tallies,
                self.steps, self.bias, self.first_step,
            )  # fmt: skip
            self.steps += count
            self.rows += count
            start += count
            if self.rows == self.tune_at:
                self.tune(self.evidence())

    def one_by_one(
        self, W: Floats, b: Floats, counts: Floats, like: Row
    ) -> Callable[[Row, int], bool]:
        """`learn` for a row `like` this, which also renews W, b and the counts. It never tunes."""
        room, tune_at = np.full(self.V.shape[1] + 2 * len(W), self.bias), self.tune_at
        held = self.state, self.tallies, self.first_step, W, b, counts, room
        kernel = partial(machine_code(stream_one, *held, like, 0, 0), *held)

        def learn(x: Row, label: int) -> bool:
            if self.rows + 1 >= tune_at or not kernel(x, label, self.steps):
                return False
            self.steps += 1
            self.rows += 1
            return True

        return learn

    def weights(self) -> tuple[Floats, Floats]:
        """Weights on the raw columns."""
        V = self.V
        W, b = np.empty_like(V, shape=(len(V), V.shape[1] - 1)), np.empty(len(V))
        read_out(self.state, max(self.steps, 1), W, b)
        return W, b

    def add_classes(self, places: Integers, classes: int) -> None:
        """Make room for new classes. The known ones move to `places`."""

        def moved(old: Floats) -> Floats:
            new = np.zeros_like(old, shape=(classes, old.shape[1]))
            new[places] = old[: len(places)]
            return new

        def moved_rules(old: Floats) -> Floats:
            if classes == 2:  # The one class known so far was learnt as the first.
                return -old if places[0] else old
            return moved(old if len(old) > 1 else np.concatenate([-old, old]) / 2)

        self.V, self.U = moved_rules(self.V), moved_rules(self.U)
        self.sums, self.totals = moved(self.sums), moved(self.totals.T).T

    def widened(self, columns: int) -> "Averager":
        """With more columns, before the intercept."""

        def padded(old: Floats, last: int = 0) -> Floats:
            new = np.zeros_like(old, shape=(*old.shape[:-1], old.shape[-1] + columns))
            kept = old.shape[-1] - last
            new[..., :kept], new[..., kept + columns :] = old[..., :kept], old[..., kept:]
            return new

        return replace(
            self, V=padded(self.V, 1), U=padded(self.U, 1), eta=padded(self.eta, 1),
            centre=padded(self.centre), gain=padded(self.gain), moments=padded(self.moments),
            sums=padded(self.sums), totals=self.totals.copy(),
        )  # fmt: skip

    def check(self, rules: int, columns: int) -> None:
        """Raise ValueError unless compiled code can safely be given this state."""
        arrays, classes = (*self.state, *self.tallies), max(rules, 2)
        wide, flat = (rules, columns + 1), (columns,)
        shapes = [wide, wide, wide[1:], flat, flat, (4, columns), (classes, columns), (4, classes)]
        if (
            [array.shape for array in arrays] != shapes
            or any(array.dtype != np.float64 for array in arrays)
            or not 0 <= self.rows < self.tune_at
        ):
            raise ValueError("The state of the averaged rule does not fit its classes and columns.")

    @property
    def is_writeable(self) -> bool:
        """Learning writes in place, but joblib and `TableModel` hand over read-only arrays."""
        return all(array.flags.writeable for array in (*self.state, *self.tallies))

    def _misfit(self, error: float) -> float:
        """A sum of squared errors as a share of the base rates'. 1 until there is one."""
        expected = base_error(self.totals) * self.totals[WEIGHT].sum()
        return max(error / expected, shrinkage.TINY) if 0 < error < expected else 1.0
