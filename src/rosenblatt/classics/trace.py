"""`rosenblatt demo --trace`: a line for each step of training."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import Any

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.layout import say

LONGEST_LULL = 20  # Of the steps in a row that change nothing, so many are listed.
WIDTH = 8  # Of a number.


def say_perceptron_steps(model: Any) -> None:
    weights = f"{_over('w and bias, before', 3)}  {_over('after', 3)}"
    say(f"\n{_heading('label', 'score')}  {'update':<6}  {weights}", "dim")
    for updated, steps in groupby(model.history_.steps(), lambda step: step["updated"]):
        for step in islice(steps, None if updated else LONGEST_LULL):
            before = _numbers([*step["weights_before"], step["bias_before"]])
            after = _numbers([*step["weights_after"], step["bias_after"]])
            answer = "yes" if updated else "no"
            say(f"{_opening(step, step['target'])}  {answer:<6}  {before}  {after}")
        if more := _count(steps):
            say(f"  ... and {more:,} more with no update", "dim")
    say()


def say_network_steps(model: Any) -> None:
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
            say(f"{blank}  slope   {_layers(*_slopes(step))}")
        say(f"{blank}  after   {_layers(step['hidden_after'], step['output_after'])}")
    say()


@np.errstate(over="ignore", invalid="ignore")  # The last step of a run that diverges.
def _slopes(step: dict[str, Any]) -> tuple[Floats, Floats]:
    """Those of the loss e²/2, along W and along v."""
    x, W, v = (np.array(step[key]) for key in ("inputs", "hidden_before", "output_before"))
    z = W @ x
    e = step["score"] - step["label"]
    delta = 2 * e * v * z
    return np.outer(delta, x), e * z**2


def _layers(hidden: Any, output: Any) -> str:
    return f"{_numbers(np.ravel(hidden).tolist())}  {_numbers(output)}"


def _heading(wanted: str, found: str) -> str:
    return f"{'pass':>4} {'row':>5}  {_over('inputs', 2)} {wanted:>{WIDTH}} {found:>{WIDTH}}"


def _opening(step: dict[str, Any], label: float) -> str:
    numbers = _numbers([*step["inputs"], label, step["score"]])
    return f"{step['pass']:>4} {step['row']:>5}  {numbers}"


def _over(heading: str, numbers: int) -> str:
    """A heading as wide as so many numbers."""
    return f"{heading:>{numbers * (WIDTH + 1) - 1}}"


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{_number(value):>{WIDTH}}" for value in values)


def _number(value: float) -> str:
    if not abs(value) < 1000:
        return f"{value:.1e}"
    if value == round(value):
        return f"{value:z.0f}"
    return f"{value:z.4f}" if abs(value) < 100 else f"{value:.3f}"


def _count(steps: Iterator[Any]) -> int:
    return sum(1 for _ in steps)
