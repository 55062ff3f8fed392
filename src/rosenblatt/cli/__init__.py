"""The `rosenblatt` command. Each verb imports the library when it runs, so `--help` is quick."""

import os
import sys
from glob import glob
from io import TextIOWrapper
from typing import Annotated

import typer

from rosenblatt.cli import study
from rosenblatt.cli.console import plain_failures
from rosenblatt.cli.demo import demo
from rosenblatt.cli.export import export
from rosenblatt.cli.fit import fit
from rosenblatt.cli.predict import predict
from rosenblatt.cli.show import show
from rosenblatt.cli.startup import tune_process
from rosenblatt.layout import say
from rosenblatt.screen import off_screen

app = typer.Typer(
    name="rosenblatt",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for verb in (demo, fit, predict, show, export):
    app.command()(verb)
app.add_typer(study.app, name="study")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"rosenblatt {version('rosenblatt')}")
        raise typer.Exit


@app.callback()
def rosenblatt(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version and exit."
        ),
    ] = False,
) -> None:
    """Perceptrons you can read: small models whose weights or formula are the answer."""


def main(args: list[str] | None = None) -> None:
    """Run the command and exit with its status."""
    tune_process()
    for stream in sys.stdout, sys.stderr:  # Windows would write a pipe or a file in its own code.
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    words = sys.argv[1:] if args is None else args
    if os.name == "nt":  # Its shell leaves * to the program. Typer would expand data[1].csv too.
        words = [name for word in words for name in ("*" in word and glob(word)) or [word]]  # noqa: PTH207
    with plain_failures(), off_screen():
        app(words, prog_name="rosenblatt")
