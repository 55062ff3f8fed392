"""`rosenblatt demo`: the two classic programs, XOR and division."""

import math
import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from rosenblatt.cli.arguments import check_destination
from rosenblatt.cli.console import note, progress
from rosenblatt.cli.startup import import_scikit_learn
from rosenblatt.cli.trace import say_network_steps, say_perceptron_steps
from rosenblatt.layout import say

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
    XOR = "xor"
    DIVIDE = "divide"


# The programs that take each of these options. None stands for multiply and moons together.
TAKEN_BY = {
    "--start": (Program.MULTIPLY, None),
    "--output-rate": (Program.MULTIPLY, Program.XOR, Program.DIVIDE, None),
    "--gap": (Program.MOONS, None),
    "--order": (Program.MOONS, None),
    "--epochs": (Program.MOONS, None),
    "--trace": (Program.MULTIPLY, Program.MOONS, Program.XOR, None),
}


def demo(
    program: Annotated[
        Program | None, typer.Argument(help="If left out, multiply and moons.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Picks the data and the first weights.")] = 0,
    rate: Annotated[float, typer.Option(help="The learning rate.")] = 1.0,
    output_rate: Annotated[
        float | None, typer.Option(help="A rate of its own for a network's output layer.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(help="Rows to learn from: 500; 2000 for moons; 1000 for xor.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            metavar="WEIGHTS", help="multiply: the classic start, W unit by unit, then v."
        ),
    ] = None,
    gap: Annotated[
        float | None, typer.Option(help="moons: 2 unless given. Below 0, they interlock.")
    ] = None,
    order: Annotated[
        str | None, typer.Option(metavar="NAME", help="moons: class unless given, or shuffled.")
    ] = None,
    epochs: Annotated[
        int | None, typer.Option(help="moons: the most passes, 1000 unless given.")
    ] = None,
    trace: Annotated[bool, typer.Option("--trace", help="Print a table of the steps.")] = False,
    out: Annotated[Path, typer.Option(help="The folder for the pictures.")] = Path(),
    animate: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Show multiply or moons learning: GIF or HTML."),
    ] = None,
    show: Annotated[bool, typer.Option("--show", help="Open the pictures in windows.")] = False,
) -> None:
    """Run the classic programs and draw their pictures."""
    moons = _given(gap=gap, order=order, epochs=epochs)
    _check_options(
        program, moons | _given(start=start, output_rate=output_rate, trace=trace or None)
    )
    if animate is not None:
        _check_animation(animate, program, out)
    first_weights = {} if start is None else _read_start(start)
    import_scikit_learn()
    pictures = []
    settings = _given(seed=seed, rate=rate, steps=steps)
    layered = settings if output_rate is None else settings | {"rate": (rate, output_rate)}
    if program in (None, Program.MULTIPLY):
        pictures.append(_multiply(layered, first_weights, trace, out / "graph_mul.png", animate))
    if program is None:
        say()
    if program in (None, Program.MOONS):
        pictures.append(_moons(settings | moons, trace, out / "graph_moons.png", animate))
    if program is Program.XOR:
        pictures.append(_xor(layered, trace, out / "graph_xor.png"))
    if program is Program.DIVIDE:
        pictures.append(_divide(layered, out / "graph_div.png"))
    if show:
        _show(pictures)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _check_options(program: Program | None, given: dict[str, Any]) -> None:
    for name in given:
        option = "--" + name.replace("_", "-")
        if program not in TAKEN_BY[option]:
            takers = ", ".join(taker for taker in TAKEN_BY[option] if taker)
            raise ValueError(f"demo {program} has no {option}. It is for: {takers}.")


def _read_start(text: str) -> dict[str, Any]:
    """Six numbers, between commas, spaces or the brackets that the demo prints."""
    try:
        weights = [float(word) for word in re.findall(r"[^\s,\[\]]+", text.replace("−", "-"))]
    except ValueError:
        weights = []
    if len(weights) != 6 or not all(map(math.isfinite, weights)):
        raise ValueError(f"--start takes 6 numbers, W unit by unit and then v, not {text!r}.")
    return {"hidden_init": [weights[0:2], weights[2:4]], "output_init": weights[4:6]}


def _check_animation(path: Path, program: Program | None, out: Path) -> None:
    if program not in (Program.MULTIPLY, Program.MOONS):
        cause = "needs one program" if program is None else f"cannot show {program}"
        raise ValueError(
            f"--animate {cause}. Use demo multiply --animate FILE or demo moons --animate FILE."
        )
    if path.suffix.lower() not in (".gif", ".html"):
        raise ValueError(f"--animate {path} must end in .gif or .html.")
    # The folder for the pictures is made on the way.
    if out.exists() or path.parent.resolve() != out.resolve():
        check_destination(path, option="--animate")


def _multiply(
    settings: dict[str, Any], start: dict[str, Any], trace: bool, path: Path, animation: Path | None
) -> Any:
    with progress("Learning to multiply"):
        from rosenblatt import classics, plot

        runs = {
            "classic": classics.multiply("classic", **settings, **start),
            "safe": classics.multiply("safe", **settings),  # Its start is part of the recipe.
        }
    say("The multiplication perceptron: can two square units learn a*b?", "bold")
    for recipe, run in runs.items():
        hidden, output = run.trajectory.hidden, run.trajectory.output
        say(f"\n{recipe.capitalize()} recipe", "bold")
        if trace:
            say_network_steps(run.network)
        for label, step in ("first", 0), ("last", -1):
            rows = " ".join(map(_numbers, hidden[step]))
            say(f"  {label:<6} W = [{rows}]  v = {_numbers(output[step])}")
        say(f"  read-out (a^2, b^2, ab) = {_numbers(run.read_out)}, aiming for [0 0 1]")
        verdict = VERDICTS[run.outcome].format(steps=len(output) - 1)
        say(f"  {verdict}", "cyan" if run.outcome == "converged" else "yellow")
    titled = {f"{name.capitalize()} recipe: {r.outcome}": r.trajectory for name, r in runs.items()}
    figure = _write(plot.trajectories(titled, names=["a", "b"]), path)
    _animate(list(runs.values()), animation)
    return figure


def _moons(settings: dict[str, Any], trace: bool, path: Path, animation: Path | None) -> Any:
    with progress("Separating the moons"):
        from rosenblatt import classics
        from rosenblatt.plot.moons import lines

        run = classics.moons(**settings, record_weights=trace)
    say("Rosenblatt's perceptron: can one pass separate the double moon?", "bold")
    if trace:
        say_perceptron_steps(run.separator)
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
    figure = _write(lines(run), path)
    _animate(run, animation)
    return figure


def _xor(settings: dict[str, Any], trace: bool, path: Path) -> Any:
    with progress("Learning AND and XOR"):
        from rosenblatt import classics
        from rosenblatt.plot.xor import truth_tables

        run = classics.xor(**settings)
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
        say_network_steps(run.network)
    rows = " ".join(map(_numbers, run.network.hidden_weights_))
    say(f"  last   W = [{rows}]  v = {_numbers(run.network.output_weights_)}")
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
    return _write(truth_tables(run), path)


def _say_passes(perceptron: Any, trace: bool) -> None:
    if trace:
        say_perceptron_steps(perceptron)
    say(f"  updates in each pass: {' '.join(map(str, perceptron.history_.mistakes))}")
    say(_line(perceptron))


def _divide(settings: dict[str, Any], path: Path) -> Any:
    with progress("Learning to divide"):
        from rosenblatt import classics
        from rosenblatt.plot.division import quotients

        run = classics.divide(**settings)
    inside, beyond = (f"[{low:g}, {high:g})" for low, high in (run.inside, run.beyond))
    say(f"Division: can a network learn a/b from a and b in {inside}?", "bold")
    formulas = {}
    for name, attempt in ("Square units", run.square), ("Product units", run.product):
        formulas[name] = attempt.network.formula_.renamed(("a", "b"))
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
    return _write(quotients(formulas, run.inside, run.beyond[1]), path)


def _line(perceptron: Any) -> str:
    return f"  weights = {_numbers(perceptron.coef_[0])}  bias = {perceptron.intercept_[0]:g}"


def _numbers(values: Any) -> str:
    return "[" + " ".join(f"{x: .4f}" if abs(x) < 1e3 else f"{x: .2e}" for x in values) + "]"


def _write(picture: Any, path: Path) -> Any:
    """Save a picture, and return its whole figure."""
    from rosenblatt import plot

    path.parent.mkdir(parents=True, exist_ok=True)
    plot.save(picture, path)
    say(f"\nWrote {path}")
    return picture.figure.figure


def _animate(run: Any, path: Path | None) -> None:
    from rosenblatt import plot

    if path is not None:
        with progress("Drawing the frames"):
            plot.animate(run, path)
        say(f"Wrote {path}")


def _show(figures: list[Any]) -> None:
    """Open a window for each figure, and wait until all are closed."""
    from matplotlib import pyplot

    if not _has_screen():
        note(
            "There is no screen to show the pictures on, or no Tk or Qt to open a window with. "
            "They are in the files."
        )
        return
    for figure in figures:
        # pyplot only manages figures that it has asked for, so answer with the finished one.
        ready: Any = lambda *_, figure=figure, **__: figure  # noqa: E731
        pyplot.figure(FigureClass=ready)
    note("Close the windows to finish.", "dim")
    pyplot.show()


def _has_screen() -> bool:
    from matplotlib import pyplot
    from matplotlib.backends import backend_registry

    try:
        # Without a screen the choice falls on a backend for files, unless the user has set one.
        pyplot.switch_backend(pyplot.get_backend())
    except ImportError:
        return False
    return backend_registry.resolve_backend(pyplot.get_backend())[1] is not None
