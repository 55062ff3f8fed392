"""`rosenblatt demo`: the two classic programs, and division."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from rosenblatt.cli.console import progress, say

VERDICTS = {
    "converged": "It converged: the network has learnt to multiply.",
    "diverged": "It did not converge: it diverged, with a weight past a million at step {steps}.",
    "trapped": "It did not converge: it is trapped. Both output weights have one sign, "
    "but a*b takes both.",
    "unfinished": "It did not converge in {steps} steps: it is unfinished.",
}
FAILURES = {
    "Square units": "doubling a and b makes any sum of squares four times as large, "
    "but leaves a/b as it was.",
    "Product units": "these few rows do not settle the exponents.",
}
EXACT = 1e-9


class Program(StrEnum):
    MULTIPLY = "multiply"
    MOONS = "moons"
    DIVIDE = "divide"


def demo(
    program: Annotated[
        Program | None, typer.Argument(help="If left out, multiply and moons.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Picks the data and the first weights.")] = 0,
    rate: Annotated[float, typer.Option(help="The learning rate.")] = 1.0,
    steps: Annotated[
        int | None, typer.Option(help="Rows to learn from: 500, or 2000 for moons.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for the pictures.")] = Path(),
) -> None:
    """Run the classic programs and draw their pictures."""
    settings = {"seed": seed, "rate": rate} | ({} if steps is None else {"steps": steps})
    if program in (None, Program.MULTIPLY):
        _multiply(settings, out / "graph_mul.png")
    if program is None:
        say()
    if program in (None, Program.MOONS):
        _moons(settings, out / "graph_moons.png")
    if program is Program.DIVIDE:
        _divide(settings, out / "graph_div.png")


def _multiply(settings: dict[str, Any], path: Path) -> None:
    with progress("Learning to multiply"):
        from rosenblatt import classics, plot

        runs = {recipe: classics.multiply(recipe, **settings) for recipe in ("classic", "safe")}
    say("The multiplication perceptron: can two square units learn a*b?", "bold")
    for recipe, run in runs.items():
        hidden, output = run.trajectory.hidden, run.trajectory.output
        say(f"\n{recipe.capitalize()} recipe", "bold")
        for label, step in ("first", 0), ("last", -1):
            rows = " ".join(map(_numbers, hidden[step]))
            say(f"  {label:<6} W = [{rows}]  v = {_numbers(output[step])}")
        say(f"  read-out (a^2, b^2, ab) = {_numbers(run.read_out)}, aiming for [0 0 1]")
        verdict = VERDICTS[run.outcome].format(steps=len(output) - 1)
        say(f"  {verdict}", "cyan" if run.outcome == "converged" else "yellow")
    titled = {f"{name.capitalize()} recipe: {r.outcome}": r.trajectory for name, r in runs.items()}
    _write(plot.trajectories(titled, names=["a", "b"]), path)


def _moons(settings: dict[str, Any], path: Path) -> None:
    with progress("Separating the moons"):
        from rosenblatt import classics, plot

        run = classics.moons(**settings)
    say("Rosenblatt's perceptron: can one pass separate the double moon?\n", "bold")
    say(f"  {run.updates:,} of {len(run.y):,} points caused an update.")
    say(f"  weights = {_numbers(run.perceptron.coef_[0])}  bias = {run.perceptron.intercept_[0]:g}")
    if run.errors:
        say(f"  Not separated: the line misplaces {run.errors:,} of the points.", "yellow")
        say(f"  The moons are separable: with these points it takes {run.passes_needed} passes.")
    else:
        say("  The line separates the moons: no point is on the wrong side.", "cyan")
    ax = plot.boundary(run.perceptron, run.X, run.y)
    ax.set_aspect("equal")
    ax.set_title("Rosenblatt's perceptron after one pass", fontweight="bold")
    _write(ax, path)


def _divide(settings: dict[str, Any], path: Path) -> None:
    with progress("Learning to divide"):
        from rosenblatt import classics, plot

        run = classics.divide(**settings)
    inside, beyond = (f"[{low:g}, {high:g})" for low, high in (run.inside, run.beyond))
    say(f"Division: can a network learn a/b from a and b in {inside}?", "bold")
    formulas = {}
    for name, attempt in ("Square units", run.square), ("Product units", run.product):
        formulas[name] = replace(attempt.network.formula_, names=("a", "b"))
        say(f"\n{name}", "bold")
        say(f"  y = {formulas[name]}")
        say(
            f"  relative error {attempt.error_inside:.2g} in {inside}, "
            f"and {attempt.error_beyond:.2g} in {beyond}"
        )
        if attempt.error_beyond < EXACT:
            say("  It has learnt to divide: it is exact, also far from its rows.", "cyan")
        else:
            say(f"  It has not learnt to divide: {FAILURES[name]}", "yellow")
    _write(plot.quotients(formulas, run.inside, run.beyond[1]), path)


def _numbers(values: Any) -> str:
    return "[" + " ".join(f"{x: .4f}" if abs(x) < 1e3 else f"{x: .2e}" for x in values) + "]"


def _write(picture: Any, path: Path) -> None:
    from rosenblatt import plot

    path.parent.mkdir(parents=True, exist_ok=True)
    plot.save(picture, path)
    say(f"\nWrote {path}")
