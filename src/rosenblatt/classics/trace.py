"""`rosenblatt demo --trace`: a line for each step of training."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import Any

from rosenblatt.layout import say

LONGEST_LULL = 20  # Of the steps in a row that change nothing, so many are listed.
WIDTH = 8  # Of a number.


def say_perceptron_steps(model: Any) -> None:
    say(
        f"\n{_heading()}  {'update':<6}  {_over('w and bias, before', 3)}  {_over('after', 3)}",
        "dim",
    )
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
    say(f"\n{_heading()}  {'':<6}  {_over('W, unit by unit', 4)}  {_over('v', 2)}", "dim")
    for step in model.history_.steps():
        opening = _opening(step, step["label"])
        for when in "before", "after":
            hidden = [weight for unit in step[f"hidden_{when}"] for weight in unit]
            say(f"{opening}  {when:<6}  {_numbers(hidden)}  {_numbers(step[f'output_{when}'])}")
            opening = " " * len(opening)
    say()


def _heading() -> str:
    return f"{'pass':>4} {'row':>5}  {_over('inputs', 2)} {'label':>{WIDTH}} {'score':>{WIDTH}}"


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
