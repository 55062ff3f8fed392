"""`rosenblatt demo`: the two classic programs, and division."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from rosenblatt.cli.arguments import check_destination
from rosenblatt.cli.console import note, progress
from rosenblatt.cli.startup import import_scikit_learn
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
    animate: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Show multiply or moons learning: GIF or HTML."),
    ] = None,
    show: Annotated[bool, typer.Option("--show", help="Open the pictures in windows.")] = False,
) -> None:
    """Run the classic programs and draw their pictures."""
    if animate is not None:
        _check_animation(animate, program, out)
    import_scikit_learn()
    pictures = []
    settings = {"seed": seed, "rate": rate} | ({} if steps is None else {"steps": steps})
    if program in (None, Program.MULTIPLY):
        pictures.append(_multiply(settings, out / "graph_mul.png", animate))
    if program is None:
        say()
    if program in (None, Program.MOONS):
        pictures.append(_moons(settings, out / "graph_moons.png", animate))
    if program is Program.DIVIDE:
        pictures.append(_divide(settings, out / "graph_div.png"))
    if show:
        _show(pictures)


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


def _multiply(settings: dict[str, Any], path: Path, animation: Path | None) -> Any:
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
    figure = _write(plot.trajectories(titled, names=["a", "b"]), path)
    _animate(list(runs.values()), animation)
    return figure


def _moons(settings: dict[str, Any], path: Path, animation: Path | None) -> Any:
    with progress("Separating the moons"):
        from rosenblatt import classics
        from rosenblatt.plot.moons import lines

        run = classics.moons(**settings)
    say("Rosenblatt's perceptron: can one pass separate the double moon?\n", "bold")
    say(f"  {run.updates:,} of {len(run.y):,} points caused an update.")
    say(_line(run.perceptron))
    if run.errors:
        say(f"  Not yet: after one pass the line misplaces {run.errors:,} of the points.", "yellow")
        updates = run.separator.history_.mistakes.sum()
        say(f"\n  The rule goes on, to {run.passes_needed} passes and {updates:,} updates in all.")
        say(_line(run.separator))
    say("  The line separates the moons: no point is on the wrong side.", "cyan")
    figure = _write(lines(run), path)
    _animate(run, animation)
    return figure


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
