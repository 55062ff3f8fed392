"""Each run in words, for the command, for `print` and for a notebook. `trace` adds its steps."""

from collections.abc import Iterable
from itertools import groupby, islice
from typing import Any

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.layout import say

VERDICTS = {
    "converged": "It converged: the network has learnt to multiply.",
    "diverged": "It did not converge: it diverged, with a weight past a million at step {steps}.",
    "trapped": "It did not converge in {steps} steps. It is trapped for as long as its output "
    "weights have one sign, as a*b takes both.",
    "unfinished": "It did not converge in {steps} steps: it is unfinished.",
}
FAILURES = {
    "Square units": "doubling a and b makes any sum of squares four times as large, "
    "but leaves a/b as it was.",
    "Product units": "these few rows do not settle the exponents.",
}
EXACT = 1e-9

LONGEST_LULL = 20  # Of the steps in a row that change nothing, so many are listed.
WIDTH = 8  # Of a number.


def print_multiplication(run: Any, trace: bool = False) -> None:
    hidden, output = run.trajectory.hidden, run.trajectory.output
    say(f"{run.network.recipe.capitalize()} recipe", "bold")
    if trace:
        _say_network_steps(run.network)
    for label, step in ("first", 0), ("last", -1):
        _say_weights(label, hidden[step], output[step])
    say(f"  read-out (a^2, b^2, ab) = {_numbers(run.read_out)}, aiming for [0 0 1]")
    say(f"  {_verdict(run)}", "cyan" if run.outcome == "converged" else "yellow")


def _verdict(run: Any) -> str:
    if not run.network.hidden_weights_.any():
        return "It cannot learn: with W at zero every slope is zero, so no weight moves."
    return VERDICTS[run.outcome].format(steps=len(run.trajectory.output) - 1)


def print_moons(run: Any, trace: bool = False) -> None:
    say("Rosenblatt's perceptron: can one pass separate the double moon?", "bold")
    if trace:
        _say_perceptron_steps(run.separator)
    else:
        say()
    say(f"  {run.updates:,} of {len(run.y):,} points caused an update.")
    say(_line(run.perceptron))
    if run.errors:
        say(f"  After one pass the line misplaces {run.errors:,} of the points.", "yellow")
    if run.passes_needed > 1:
        updates = run.separator.history_.mistakes.sum()
        say(
            f"\n  The rule goes on, to {run.passes_needed:,} passes and {updates:,} updates in all."
        )
        say(_line(run.separator))
        if run.errors_left:
            say(f"  The line still misplaces {run.errors_left:,} of the points.", "yellow")
    if not run.errors_left:
        say("  The line separates the moons: no point is on the wrong side.", "cyan")
    elif run.separable:
        say("  Some line separates these points, so with more --epochs the rule finds one.")
    else:
        say("  No line separates these points, so the rule would never stop.")


def print_xor(run: Any, trace: bool = False) -> None:
    say("XOR: what can two square units learn that one line cannot?", "bold")

    say("\nThe perceptron on AND", "bold")
    _say_passes(run.and_perceptron, trace)
    say("  It has learnt AND: a whole pass needed no update.", "cyan")

    say("\nThe perceptron on XOR", "bold")
    _say_passes(run.xor_perceptron, trace)
    first, again = run.cycle
    say(f"  It cycles: pass {again} starts with the same weights as pass {first}.", "yellow")
    say("  The rows come in the same order, so the same mistakes follow for ever.")

    say("\nTwo square units on XOR", "bold")
    if trace:
        _say_network_steps(run.network)
    _say_weights("last", run.network.hidden_weights_, run.network.output_weights_)
    say(f"  read-out (a^2, b^2, ab) = {_numbers(run.read_out)}, aiming for [1 1 -2]")
    if run.solved:
        say("  It has learnt XOR: a^2 + b^2 - 2ab is (a - b)^2.", "cyan")
    else:
        say("  It has not reached (a - b)^2. Try more --steps, or another --seed.", "yellow")

    say("\n  a  b   AND  perceptron   XOR  perceptron  square units", "dim")
    models = run.and_perceptron, run.xor_perceptron, run.network
    answers = (model.predict(run.X) for model in models)
    for (a, b), both, one, *said in zip(run.X, run.y_and, run.y_xor, *answers, strict=True):
        say(f"  {a:g}  {b:g} {both:>5} {said[0]:>11} {one:>5} {said[1]:>11} {said[2]:>z13.4f}")


def print_division(run: Any) -> None:
    inside, beyond = (f"[{low:g}, {high:g})" for low, high in (run.inside, run.beyond))
    say(f"Division: can a network learn a/b from a and b in {inside}?", "bold")
    for name, attempt in run.attempts.items():
        say(f"\n{name}", "bold")
        say(f"  y = {run.formulas[name]}")
        say(
            f"  relative error {attempt.error_inside:.2g} in {inside}, "
            f"and {attempt.error_beyond:.2g} in {beyond}"
        )
        if attempt.error_beyond < EXACT:
            say("  It has learnt to divide: it is exact, also far from its rows.", "cyan")
        else:
            say(f"  It has not learnt to divide: {FAILURES[name]}", "yellow")


def _say_passes(perceptron: Any, trace: bool) -> None:
    if trace:
        _say_perceptron_steps(perceptron)
    say(f"  updates in each pass: {' '.join(map(str, perceptron.history_.mistakes))}")
    say(_line(perceptron))


def _say_weights(label: str, hidden: Floats, output: Floats) -> None:
    say(f"  {label:<6} W = [{' '.join(map(_numbers, hidden))}]  v = {_numbers(output)}")


def _line(perceptron: Any) -> str:
    return f"  weights = {_numbers(perceptron.coef_[0])}  bias = {perceptron.intercept_[0]:g}"


def _numbers(values: Any) -> str:
    return "[" + " ".join(f"{x: .4f}" if abs(x) < 1e3 else f"{x: .2e}" for x in values) + "]"


def _say_perceptron_steps(model: Any) -> None:
    weights = f"{_over('w and bias, before', 3)}  {_over('after', 3)}"
    say(f"\n{_heading('label', 'score')}  {'update':<6}  {weights}", "dim")
    for updated, steps in groupby(model.history_.steps(), lambda step: step["updated"]):
        for step in islice(steps, None if updated else LONGEST_LULL):
            before = _columns([*step["weights_before"], step["bias_before"]])
            after = _columns([*step["weights_after"], step["bias_after"]])
            answer = "yes" if updated else "no"
            say(f"{_opening(step, step['target'])}  {answer:<6}  {before}  {after}")
        if more := sum(1 for _ in steps):
            say(f"  ... and {more:,} more with no update", "dim")
    say()


def _say_network_steps(model: Any) -> None:
    """A classic step is the rate times the slopes, so those are shown, to check by hand."""
    classic = model.recipe == "classic"
    if not classic:
        say("\nThese steps are damped, and taken on whitened inputs, so they are not the", "dim")
        say("plain slopes. W is converted back, to fit the inputs shown.", "dim")
    say(f"\n{_heading('y', 'out')}  {'':<6}  {_over('W, unit by unit', 4)}  {_over('v', 2)}", "dim")
    for step in model.history_.steps():
        opening = _opening(step, step["label"])
        blank = " " * len(opening)
        say(f"{opening}  before  {_layers(step['hidden_before'], step['output_before'])}")
        if classic:
            say(f"{blank}  slope   {_layers(*_gradients(step))}")
        say(f"{blank}  after   {_layers(step['hidden_after'], step['output_after'])}")
    say()


@np.errstate(over="ignore", invalid="ignore")  # The last step of a run that diverges.
def _gradients(step: dict[str, Any]) -> tuple[Floats, Floats]:
    """Those of the loss e²/2, along W and along v."""
    x, W, v = (np.array(step[key]) for key in ("inputs", "hidden_before", "output_before"))
    z = W @ x
    e = step["score"] - step["label"]
    delta = 2 * e * v * z
    return np.outer(delta, x), e * z**2


def _layers(hidden: Any, output: Any) -> str:
    return f"{_columns(np.ravel(hidden).tolist())}  {_columns(output)}"


def _heading(wanted: str, found: str) -> str:
    return f"{'pass':>4} {'row':>5}  {_over('inputs', 2)} {wanted:>{WIDTH}} {found:>{WIDTH}}"


def _opening(step: dict[str, Any], label: float) -> str:
    numbers = _columns([*step["inputs"], label, step["score"]])
    return f"{step['pass']:>4} {step['row']:>5}  {numbers}"


def _over(heading: str, numbers: int) -> str:
    """A heading as wide as so many numbers."""
    return f"{heading:>{numbers * (WIDTH + 1) - 1}}"


def _columns(values: Iterable[float]) -> str:
    return " ".join(f"{_number(value):>{WIDTH}}" for value in values)


def _number(value: float) -> str:
    if not abs(value) < 1000:
        return f"{value:.1e}"
    if value == round(value):
        return f"{value:z.0f}"
    return f"{value:z.4f}" if abs(value) < 100 else f"{value:.3f}"
