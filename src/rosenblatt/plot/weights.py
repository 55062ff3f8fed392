"""A square network's weights against the step."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import FixedLocator, MaxNLocator

from rosenblatt.plot.style import COLOURS, DASHES, new_figure, plain, tidy

if TYPE_CHECKING:
    from rosenblatt.rules.square_run import Trajectory

MOST_UNITS = 12


def trajectory(
    run: "Trajectory", names: Sequence[str] | None = None, figure: FigureBase | None = None
) -> FigureBase:
    """Draw a network's `trajectory_`: a panel for each hidden unit, and one for the output."""
    _, units, inputs = run.hidden.shape
    if units > MOST_UNITS:
        raise ValueError(f"At most {MOST_UNITS} units can be drawn, not {units}.")
    names = [f"x{j}" for j in range(inputs)] if names is None else names
    figure = new_figure(6.5, 2.3 * (units + 1)) if figure is None else figure
    panels = [(f"Hidden unit {k + 1}", run.hidden[:, k], names) for k in range(units)]
    panels += [("Output unit", run.output, [f"unit {k + 1}" for k in range(units)])]
    axes = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for ax, (title, weights, sources) in zip(axes, panels, strict=True):
        tidy(ax)
        # The last step of a diverged run can be too large for an axis to hold.
        weights = np.where(np.abs(weights) < 1e100, weights, np.nan)
        if (np.abs(weights) > 100 * max(1.0, np.abs(weights[0]).max())).any():
            _stretch(ax, np.log10(np.nanmax(np.abs(weights))))
        for i, (line, source) in enumerate(zip(weights.T, sources, strict=True)):
            colour, dash = COLOURS[i % len(COLOURS)], DASHES[i % len(DASHES)]
            ax.plot(line, color=colour, linestyle=dash, label=f"from {plain(source)}")
        ax.set_title(title, loc="left", fontsize=10)
        ax.set_ylabel("weight")
        ax.margins(x=0.015, y=0.1)
        ax.legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=4, frameon=False, fontsize=9)
    axes[-1].set_xlabel("step")
    axes[-1].xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    return figure


def _stretch(ax: Axes, decades: float) -> None:
    """Use a log scale beyond ±1, and keep room inside it for the steps before the blow-up."""
    ax.set_yscale("symlog", linthresh=1, linscale=decades / 3)
    ticks = 10.0 ** (np.arange(4) * np.ceil(decades / 3))
    ax.yaxis.set_major_locator(FixedLocator([*-ticks, 0, *ticks]))
    ax.minorticks_off()


def trajectories(
    runs: Mapping[str, "Trajectory"],
    names: Sequence[str] | None = None,
    figure: Figure | None = None,
) -> Figure:
    """Draw several runs side by side, each under its title."""
    figure = new_figure(6 * len(runs), 7.2) if figure is None else figure
    columns = figure.subfigures(1, len(runs), squeeze=False, wspace=0.04)[0]
    for column, (title, run) in zip(columns, runs.items(), strict=True):
        trajectory(run, names, column).suptitle(plain(title), fontweight="bold")
    return figure
