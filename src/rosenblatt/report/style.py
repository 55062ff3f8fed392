"""What all pictures share."""

from contextlib import suppress
from os import PathLike
from typing import Any

from matplotlib import get_backend
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from rosenblatt.files import atomic_write
from rosenblatt.screen import is_on_screen

# Colours for colour-blind readers: Okabe and Ito's, then Tol's. Dashes and markers repeat them.
COLOURS = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#555555", "#F0E442", "#D55E00",
    "#332288", "#999933", "#882255",
)  # fmt: skip
RED = "#B2182B"
DASHES = ("-", "--", "-.", ":")
MARKERS = "o^sDvP"
_MOST_SAVED_AND_OPEN = 8  # Enough to save a few and then show them; pyplot warns from 20.


class Picture(Figure):
    """A figure that knows whether it is in a file, and that a notebook shows only once."""

    is_saved = False

    def savefig(self, *args: Any, **options: Any) -> None:
        super().savefig(*args, **options)
        self.is_saved = True

    def _repr_mimebundle_(self, **_: Any) -> None:
        """A notebook is about to show it, and would do so again if it were open after the cell."""
        if self.canvas.manager and "inline" in get_backend():
            from matplotlib import pyplot

            pyplot.close(self)


def new_figure(width: float, height: float) -> Figure:
    """A figure that notebooks and `pyplot.show` will show, unless it is made `off_screen`."""
    if is_on_screen():
        from matplotlib import pyplot

        _close_old_saved_pictures()
        with suppress(ImportError):  # The user's backend needs a screen, and there is none.
            return pyplot.figure(figsize=(width, height), layout="constrained", FigureClass=Picture)
    return Figure((width, height), layout="constrained")


def _close_old_saved_pictures() -> None:
    """pyplot keeps each figure until it is closed, which a loop that saves them seldom does."""
    from matplotlib import pyplot

    figures = map(pyplot.figure, pyplot.get_fignums())
    saved = [figure for figure in figures if isinstance(figure, Picture) and figure.is_saved]
    for figure in saved[:-_MOST_SAVED_AND_OPEN]:
        pyplot.close(figure)


def tidy(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color("0.6")
    ax.tick_params(color="0.6", labelcolor="0.25", labelsize=9)
    ax.grid(True, color="0.9", linewidth=0.7)
    ax.set_axisbelow(True)


def panel(ax: Axes | None, title: str) -> Axes:
    """The given axes, or those of a new figure, tidied and titled."""
    ax = new_figure(6.5, 4).add_subplot() if ax is None else ax
    tidy(ax)
    ax.set_title(title, loc="left", fontsize=10)
    return ax


def plain(text: object) -> str:
    """Keep a user's text from being read as mathematics."""
    printable = "".join(c if c.isprintable() or c == "\n" else " " for c in str(text))
    return printable.replace("$", r"\$")


def brief(text: object, most: int = 32) -> str:
    """A user's text on one line, short enough to leave room for the picture."""
    line = " ".join(str(text).split())
    return plain(line if len(line) <= most else line[: most - 1] + "…")


def remark(ax: Axes, text: str) -> None:
    """Say under the axes what a reader could not see. The text is already `plain`."""
    ax.annotate(
        text, (0.5, 0), (0, -4), xycoords=ax.xaxis.label, textcoords="offset points",
        ha="center", va="top", fontsize=8, color="0.35",
    )  # fmt: skip


def save(picture: Axes | FigureBase, path: str | PathLike[str]) -> None:
    """Write the whole figure, in the format that the suffix names."""
    figure = picture.figure.figure
    with atomic_write(path) as temporary:
        figure.savefig(temporary, dpi=130, format=temporary.suffix[1:], bbox_inches="tight")
