"""`rosenblatt demo`: the two classic programs, XOR and division."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import rosenblatt
from rosenblatt.cli.arguments import check_destination, read_start
from rosenblatt.cli.console import note, progress
from rosenblatt.cli.startup import import_scikit_learn
from rosenblatt.layout import say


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
            metavar="WEIGHTS", help='multiply: W unit by unit, then v, as in "1 0 0 1 1 -1".'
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
        typer.Option(metavar="FILE", help="Show multiply, moons or xor learning: GIF or HTML."),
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
    first_weights = {} if start is None else read_start(start, units=2)
    import_scikit_learn()
    settings = _given(seed=seed, rate=rate, steps=steps)
    layered = settings if output_rate is None else settings | {"rate": (rate, output_rate)}
    programs = {
        Program.MULTIPLY: ("graph_mul.png", partial(_multiply, layered, first_weights, trace)),
        Program.MOONS: ("graph_moons.png", partial(_moons, settings | moons, trace)),
        Program.XOR: ("graph_xor.png", partial(_xor, layered, trace)),
        Program.DIVIDE: ("graph_div.png", partial(_divide, layered)),
    }
    figures: list[Any] = []
    for one in [program] if program else [Program.MULTIPLY, Program.MOONS]:
        if figures:
            say()
        name, run_and_print = programs[one]
        run, picture = run_and_print()
        out.mkdir(parents=True, exist_ok=True)
        rosenblatt.plot.save(picture, out / name)
        say(f"\nWrote {out / name}")
        figures.append(picture.figure.figure)
        if animate:
            with progress("Drawing the frames"):
                rosenblatt.plot.animate(run, animate)
            say(f"Wrote {animate}")
    if show:
        _show(figures)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _check_options(program: Program | None, given: dict[str, Any]) -> None:
    for name in given:
        option = "--" + name.replace("_", "-")
        if program not in TAKEN_BY[option]:
            takers = ", ".join(taker for taker in TAKEN_BY[option] if taker)
            raise ValueError(f"demo {program} has no {option}. It is for: {takers}.")


def _check_animation(path: Path, program: Program | None, out: Path) -> None:
    if program not in (Program.MULTIPLY, Program.MOONS, Program.XOR):
        cause = "needs one program" if program is None else f"cannot show {program}"
        raise ValueError(f"--animate {cause}. Use it with demo multiply, demo moons or demo xor.")
    if path.suffix.lower() not in (".gif", ".html"):
        raise ValueError(f"--animate {path} must end in .gif or .html.")
    # The folder for the pictures is made on the way.
    if out.exists() or path.parent.resolve() != out.resolve():
        check_destination(path, option="--animate")


def _multiply(settings: dict[str, Any], start: dict[str, Any], trace: bool) -> tuple[Any, Any]:
    """Like each program below, it prints its run, and returns that with its picture."""
    with progress("Learning to multiply"):
        from rosenblatt import classics, plot
        from rosenblatt.classics.text import print_multiplication

        runs = {
            "classic": classics.multiply("classic", **settings, **start),
            "safe": classics.multiply("safe", **settings),  # Its start is part of the recipe.
        }
    say("The multiplication perceptron: can two square units learn a*b?", "bold")
    for run in runs.values():
        say()
        print_multiplication(run, trace)
    titled = {f"{name.capitalize()} recipe: {r.outcome}": r.trajectory for name, r in runs.items()}
    return list(runs.values()), plot.trajectories(titled, names=["a", "b"])


def _moons(settings: dict[str, Any], trace: bool) -> tuple[Any, Any]:
    with progress("Separating the moons"):
        from rosenblatt import classics
        from rosenblatt.classics.text import print_moons
        from rosenblatt.plot.demos import lines

        run = classics.moons(**settings, record_weights=trace)
    print_moons(run, trace)
    return run, lines(run)


def _xor(settings: dict[str, Any], trace: bool) -> tuple[Any, Any]:
    with progress("Learning AND and XOR"):
        from rosenblatt import classics
        from rosenblatt.classics.text import print_xor
        from rosenblatt.plot.demos import truth_tables

        run = classics.xor(**settings)
    print_xor(run, trace)
    return run, truth_tables(run)


def _divide(settings: dict[str, Any]) -> tuple[Any, Any]:
    with progress("Learning to divide"):
        from rosenblatt import classics
        from rosenblatt.classics.text import print_division
        from rosenblatt.plot.demos import quotients

        run = classics.divide(**settings)
    print_division(run)
    return run, quotients(run.formulas, run.inside, run.beyond[1])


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
