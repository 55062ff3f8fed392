"""What all pictures share."""

from os import PathLike

from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from rosenblatt.files import atomic_write

# Colours for colour-blind readers: Okabe and Ito's, then Tol's. Dashes and markers repeat them.
COLOURS = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#555555", "#F0E442", "#D55E00",
    "#332288", "#999933", "#882255",
)  # fmt: skip
RED = "#B2182B"
DASHES = ("-", "--", "-.", ":")
MARKERS = "o^sDvP"


def new_figure(width: float, height: float) -> Figure:
    """A figure that pyplot does not know of, so that it needs no backend and no closing."""
    return Figure((width, height), layout="constrained")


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
    return "".join(c if c.isprintable() or c == "\n" else " " for c in str(text)).replace(
        "$", r"\$"
    )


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
