"""The perceptron's line on the double moon: after its first pass, and once it separates them."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from rosenblatt.plot.data import some
from rosenblatt.plot.regions import boundary

if TYPE_CHECKING:
    from rosenblatt.classics import MoonsRun

FAR = 1000.0  # Well outside the picture.


def lines(run: "MoonsRun") -> Axes:
    """The last line in red. If more passes followed the first, its line is dashed."""
    ax = boundary(run.separator, run.X, run.y)
    ax.set(aspect="equal", xlabel="x", ylabel="y")
    if run.passes_needed <= 1:
        ax.set_title("Rosenblatt's perceptron after one pass", fontweight="bold")
        return ax

    ax.set_title(f"Rosenblatt's perceptron after {run.passes_needed:,} passes", fontweight="bold")
    ax.autoscale(False)
    ends, _ = far_ends(np.append(run.perceptron.coef_, run.perceptron.intercept_))
    first = ax.plot(*ends.T, color="0.25", linestyle="--", label="after one pass")
    legend: Any = ax.get_legend()
    handles = [*legend.legend_handles, *first]
    if not run.errors_left:  # Otherwise rings already mark the last line's mistakes.
        wrong = some(np.flatnonzero(run.perceptron.predict(run.X) != run.y))
        across, up = run.X[wrong].T
        rings = ax.scatter(across, up, 36, "none", edgecolors="0.1", linewidths=0.4, zorder=3)
        rings.set_label(f"misplaced then ({run.errors:,})")
        handles.append(rings)
    ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    return ax


def far_ends(weights: Any) -> tuple[Any, Any]:
    """Two far points with a score of zero, and a long stride into the side that answers +1."""
    w, bias, size = weights[:2], weights[2], np.hypot(*weights[:2])
    if size == 0:  # One answer everywhere: a line out of sight gives the same.
        w, bias, size = np.array([0.0, 1.0]), FAR / 2 if bias > 0 else -FAR / 2, 1.0
    normal = w / size
    nearest, along = -bias / size * normal, FAR * np.array([-normal[1], normal[0]])
    return np.array([nearest - along, nearest + along]), FAR * normal
