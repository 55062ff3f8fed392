"""A square network's weights against the step."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import FixedLocator, MaxNLocator

from rosenblatt.report.style import COLOURS, DASHES, new_figure, panel, plain, tidy

if TYPE_CHECKING:
    from rosenblatt.networks.square.passes import Trajectory

MOST_UNITS = 12


def trajectory(
    run: Any, names: Sequence[str] | None = None, figure: FigureBase | None = None
) -> FigureBase:
    """Draw a network, a replay or a trajectory: a panel for each hidden unit, and the output."""
    names = getattr(run, "feature_names_in_", None) if names is None else names
    run = _recorded(run)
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
    _count_steps(axes[-1])
    return figure


def coefficients(run: Any, ax: Axes | None = None) -> Axes:
    """The coefficients of a², b² and ab, which close on 0, 0 and 1 as a network learns a·b."""
    run = _recorded(run)
    if (inputs := run.hidden.shape[2]) != 2:
        raise ValueError(f"Only a network of 2 inputs has three coefficients, not one of {inputs}.")
    ax = panel(ax, "The network multiplied out")
    a, b = np.moveaxis(run.hidden, 2, 0)
    with np.errstate(all="ignore"):
        lines = np.array([(run.output * term).sum(axis=1) for term in (a * a, b * b, 2 * a * b)])
    lines[~(np.abs(lines) < 1e100)] = np.nan
    if (np.abs(lines) > 100).any():
        _stretch(ax, np.log10(np.nanmax(np.abs(lines))))
    for line, name, colour, dash in zip(lines, ("a²", "b²", "ab"), COLOURS, DASHES, strict=False):
        end = f"{round(line[-1], 4):z.3g}".replace("-", "−")
        ax.plot(line, color=colour, linestyle=dash, label=f"{name} ends at {end}")
    ax.hlines([0, 1], 0, len(a) - 1, color="0.4", linewidth=0.8, linestyle=":", zorder=1)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=3, frameon=False, fontsize=9)
    ax.set_ylabel("coefficient")
    _count_steps(ax)
    return ax


def _recorded(run: Any) -> "Trajectory":
    found: Any = getattr(run, "trajectory_", None) or getattr(run, "trajectory", run)
    if not hasattr(found, "hidden"):
        raise ValueError(
            f"This {type(run).__name__} has no trajectory. "
            "A SquareNetwork keeps one if it is fitted with record_weights=True."
        )
    return found


def _count_steps(ax: Axes) -> None:
    ax.set_xlabel("step")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def _stretch(ax: Axes, decades: float) -> None:
    """Use a log scale beyond ±1, and keep room inside it for the steps before the blow-up."""
    ax.set_yscale("symlog", linthresh=1, linscale=decades / 3)
    ticks = 10.0 ** (np.arange(4) * np.ceil(decades / 3))
    ax.yaxis.set_major_locator(FixedLocator([*-ticks, 0, *ticks]))
    ax.minorticks_off()


def trajectories(
    runs: Mapping[str, Any], names: Sequence[str] | None = None, figure: Figure | None = None
) -> Figure:
    """Draw several runs side by side, each under its title."""
    figure = new_figure(6 * len(runs), 7.2) if figure is None else figure
    columns = figure.subfigures(1, len(runs), squeeze=False, wspace=0.04)[0]
    for column, (title, run) in zip(columns, runs.items(), strict=True):
        trajectory(run, names, column).suptitle(plain(title), fontweight="bold")
    return figure
