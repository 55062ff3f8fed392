"""`rosenblatt fit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import rosenblatt
from rosenblatt.adapters import AUTO, model_names
from rosenblatt.cli import arguments
from rosenblatt.cli.console import note, progress
from rosenblatt.cli.show import draw, print_report
from rosenblatt.cli.startup import import_arrow, import_scikit_learn
from rosenblatt.reading import KIND_CHOICES, ReadOptions


def fit(
    tables: arguments.TablePaths,
    target: Annotated[
        str | None,
        Option(metavar="COLUMN", help="What to predict, by name or number.  [default: the last]"),
    ] = None,
    model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help=f"{', '.join(model_names())}. auto compares the additive model with the "
            "averaged one for labels, and with formulas for measurements. Repeat it to compare the "
            "models named.  [default: auto]",
        ),
    ] = None,
    group: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Hold out whole groups, such as patients, for the score."),
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="Score on the latest rows by this column.")
    ] = None,
    test: Annotated[
        Path | None, Option(metavar="TABLE", exists=True, help="Score on this other table.")
    ] = None,
    weight: Annotated[
        str | None, Option(metavar="COLUMN", help="The column that says how much each row counts.")
    ] = None,
    balanced: Annotated[
        bool, Option("--balanced", help="Let each class count alike, however rare it is.")
    ] = False,
    pairs: Annotated[
        int | None,
        Option(min=0, metavar="N", help="The most pairs of columns in the additive model."),
    ] = None,
    monotone: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN=up|down",
            help="Make the additive model only rise, or only fall, with it. Can be repeated.",
        ),
    ] = None,
    formula: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help='Fit your own, such as "a*exp(-k*t)". Repeat it to rank some.'),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Fit one shape, with parameters for each group.")
    ] = None,
    share: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A parameter that the groups share. Can be repeated."),
    ] = None,
    sigma: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of the target's error bars.")
    ] = None,
    pick: Annotated[
        int | None, Option(min=1, metavar="N", help="Take the formula that the report numbers N.")
    ] = None,
    loss: Annotated[
        str | None,
        Option(metavar="NAME", help="A formula's errors: squared, relative, or auto to choose."),
    ] = None,
    max_terms: Annotated[
        int | None, Option(min=1, metavar="N", help="The most terms that the search may use.")
    ] = None,
    snap: Annotated[
        bool, Option("--snap/--no-snap", help="Whether the search prefers simple fractions.")
    ] = True,
    functions: Annotated[
        str | None,
        Option(metavar="NAMES", help="Those that the search may use, such as exp,log; or none."),
    ] = None,
    time_limit: Annotated[
        float | None,
        Option(metavar="SECONDS", help="The most that the search may take. Longer finds more."),
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Leave a column out. Can be repeated.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="MODEL", help="Save the model here.")] = None,
    plot: arguments.Plot = None,
    runners_up: Annotated[
        int, Option(min=0, metavar="N", help="Draw so many other curves beside the chosen one.")
    ] = 0,
    json: arguments.Json = False,
    seed: Annotated[
        int, Option(min=0, max=2**32 - 1, metavar="N", help="Decides the order of the rows.")
    ] = 0,
    passes: Annotated[
        int | None,
        Option(min=1, metavar="N", help="A classifier's passes over the rows.  [default: its own]"),
    ] = None,
    scheduler: arguments.Scheduler = None,
    kind: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN=KIND",
            help=f"Read a column as {', '.join(KIND_CHOICES)}. Can be repeated.",
        ),
    ] = None,
    header: arguments.Header = None,
    skip: arguments.Skip = None,
    separator: arguments.Separator = None,
    decimal: arguments.Decimal = None,
    dates: arguments.Dates = None,
    encoding: arguments.Encoding = "utf-8",
    sheet: arguments.Sheet = None,
    missing: arguments.Missing = None,
    totals: arguments.Totals = None,
    last_year: arguments.LastYear = None,
) -> None:
    """Learn to predict one column of a table from the others."""
    options = ReadOptions(
        header, skip, separator, decimal, dates, encoding, sheet, missing or (), totals, last_year
    )
    kinds = _by_column(kind, "--kind takes COLUMN=KIND, such as --kind zip=category.")
    directions = _by_column(monotone, "--monotone takes COLUMN=up or COLUMN=down.")
    models = model[0] if model and len(model) == 1 else model or AUTO
    import_arrow()
    import_scikit_learn()
    sources = [*tables, str(test)] if test else tables
    if out:
        arguments.check_output(out, "model", *sources)
    if plot:
        arguments.check_picture(plot, *sources)
        if out and plot.resolve() == out.resolve():
            raise ValueError(f"--plot and --out both name {out}. Choose another name for one.")

    with progress("Reading the table") as step:
        fitted = rosenblatt.TableModel(
            target, models, ignore or (), kinds, seed, passes, formula=formula, by=by,
            share=share or (), sigma=sigma, pick=pick, loss=loss, max_terms=max_terms, snap=snap,
            functions=None if functions is None else functions.replace(",", " ").split(),
            pairs=pairs, monotone=directions or None, group=group, time=time,
            test=test and str(test), weight=weight, balanced=balanced, time_limit=time_limit,
        )  # fmt: skip
        fitted.fit(tables, options, progress=step, client=scheduler)
        if out:
            rosenblatt.save(fitted, out)
    print_report(fitted.report_, fitted.to_dict if json else None)
    if not json:
        note(f"\nSaved as {out}." if out else "\nTo keep this model, add --out FILE.", "dim")
    if plot:
        draw(fitted, plot, quietly=json, runners_up=runners_up)


def _by_column(settings: list[str] | None, usage: str) -> dict[str, str]:
    if not all("=" in setting for setting in settings or ()):
        raise ValueError(usage)
    by_column: dict[str, str] = {}
    for name, _, value in (one.rpartition("=") for one in settings or ()):
        if by_column.setdefault(name, value) != value:
            raise ValueError(f"{name!r} cannot be both {by_column[name]!r} and {value!r}.")
    return by_column
