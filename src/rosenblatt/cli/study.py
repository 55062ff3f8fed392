"""`rosenblatt study`: many runs, counted."""

import csv
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import rosenblatt
from rosenblatt.cli import arguments
from rosenblatt.cli.console import note, progress_bar
from rosenblatt.files import atomic_write

if TYPE_CHECKING:
    from rosenblatt.study import Sweep

app = typer.Typer(
    help="Count how many training runs succeed.\n\n"
    "A comma-separated list sweeps an option, and several lists make a grid.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Runs = Annotated[str, Option(metavar="N", help="Independent runs for each setting.")]
Rate = Annotated[str, Option(metavar="RATE", help="The learning rate.")]
Seed = Annotated[str, Option(metavar="N", help="Decides every run's start and data.")]
Out = Annotated[Path | None, Option(metavar="FILE", help="Write the results as CSV.")]
Threads = Annotated[int | None, Option(min=1, metavar="N", help="By default, one for each core.")]


@app.command()
def multiply(
    runs: Runs = "100000",
    steps: Annotated[str, Option(metavar="N", help="Steps in each run.")] = "500",
    rate: Rate = "1",
    units: Annotated[str, Option(metavar="N", help="Square units in each network.")] = "2",
    recipe: Annotated[
        str,
        Option(
            metavar="NAME",
            help="classic, safe, or parts of safe joined by +: "
            "opposite-signs, small-start, normalised-step.",
        ),
    ] = "classic",
    seed: Seed = "0",
    start: Annotated[
        str | None,
        Option(metavar="WEIGHTS", help="One start for all runs: W unit by unit, then v."),
    ] = None,
    out: Out = None,
    plot: arguments.Plot = None,
    as_json: arguments.Json = False,
    threads: Threads = None,
    scheduler: arguments.Scheduler = None,
) -> None:
    """How often does the square network learn a*b, and how does it fail?"""
    options: dict[str, Any] = {
        "runs": _numbers("runs", runs),
        "steps": _numbers("steps", steps),
        "learning_rate": _numbers("rate", rate),
        "n_units": _numbers("units", units),
        "recipe": _words(recipe),
        "seed": _numbers("seed", seed),
    }
    if start is not None:
        n_units, *others = options["n_units"]
        if others or not isinstance(n_units, int) or n_units < 1:
            raise ValueError(f"--start needs one whole number of --units from 1 up, not {units}.")
        options |= arguments.read_start(start, n_units)
    _study("multiplication", options, out, plot, as_json, threads, scheduler)


@app.command()
def moons(
    runs: Runs = "10000",
    steps: Annotated[str, Option(metavar="N", help="Points in the two moons.")] = "2000",
    order: Annotated[str, Option(metavar="NAME", help="class or shuffled.")] = "class",
    epochs: Annotated[str, Option(metavar="N", help="The most passes over the points.")] = "1",
    gap: Annotated[str, Option(metavar="SIZE", help="Below 0, the moons interlock.")] = "2",
    rate: Rate = "1",
    seed: Seed = "0",
    out: Out = None,
    plot: arguments.Plot = None,
    as_json: arguments.Json = False,
    threads: Threads = None,
    scheduler: arguments.Scheduler = None,
) -> None:
    """How often does Rosenblatt's rule separate the double moon?"""
    options = {
        "runs": _numbers("runs", runs),
        "steps": _numbers("steps", steps),
        "order": _words(order),
        "epochs": _numbers("epochs", epochs),
        "gap": _numbers("gap", gap),
        "learning_rate": _numbers("rate", rate),
        "seed": _numbers("seed", seed),
    }
    _study("moons", options, out, plot, as_json, threads, scheduler)


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


def _numbers(option: str, text: str) -> list[float]:
    words = _words(text)
    if any(word[:1] == "0" and word[1:2].isdigit() for word in words[1:]):
        raise ValueError(f"In --{option} {text}, commas separate a list. Write 1000, not 1,000.")
    try:
        return [int(word) if word.lstrip("-").isdecimal() else float(word) for word in words]
    except ValueError:
        raise ValueError(f"--{option} takes numbers separated by commas, not {text!r}.") from None


def _study(
    name: str, options: dict[str, Any], out: Path | None, picture: Path | None, as_json: bool,
    threads: int | None, scheduler: str | None,
) -> None:  # fmt: skip
    if out:
        arguments.check_destination(out)
    if picture:
        arguments.check_picture(picture)
    from rosenblatt import study
    from rosenblatt.study.results import print_sweep

    stopped = False
    try:
        with progress_bar("Training") as progress:
            results = study.sweep(
                getattr(study, name), **options, n_jobs=threads or -1, client=scheduler,
                progress=progress,
            )  # fmt: skip
    except study.Interrupted as interrupted:
        results, stopped = interrupted.counted, True
    if as_json:
        records = [result.to_dict() for result in results]
        print(json.dumps({"results": records, "partial": stopped}, indent=2), flush=True)
    elif results:
        print_sweep(results)
    if stopped:
        counted = sum(result.runs for result in results)
        note(f"\nStopped after {counted:,} runs: the results are partial.", "yellow")
    if out and stopped and out.exists():
        note(f"{out} is left as it was.")
    elif out and results:
        _write(results, out)
    if stopped:
        raise typer.Exit(130)
    if picture:
        rosenblatt.plot.save(rosenblatt.plot.study_sheet(results), picture)
        note(f"\nWrote {picture}.", "dim")


def _write(results: "Sweep", out: Path) -> None:
    records = results.records()
    with atomic_write(out) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, records[0])
        writer.writeheader()
        writer.writerows(records)
    note(f"\nWrote {out}.", "dim")
