"""A square network's surface closing on a·b, beside its weights."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import SubFigure
from matplotlib.ticker import StrMethodFormatter

from rosenblatt.plot.animation_scene import Scene, moments
from rosenblatt.plot.networks import trajectory
from rosenblatt.plot.style import COLOURS, RED, new_figure

if TYPE_CHECKING:
    from rosenblatt.classics import MultiplicationRun

MOST_RUNS = 4
HEIGHT = 1.5
BLOW_UP = 5  # The last steps of a diverged run, which all get a frame.
LONG = 100  # Past this many steps, a linear axis would squeeze the learning into its edge.
GRID = np.stack(np.meshgrid(*2 * [np.linspace(-1, 1, 13)]), axis=-1)


def surface_scene(runs: Sequence["MultiplicationRun"]) -> Scene:
    """A row for each run. One that has stopped stays at its last step."""
    if len(runs) > MOST_RUNS:
        raise ValueError(f"At most {MOST_RUNS} runs can be animated together, not {len(runs)}.")
    ends = [len(run.trajectory.output) - 1 for run in runs]
    chosen = {*moments(max(ends)), *ends}
    for run, end in zip(runs, ends, strict=True):
        if run.outcome == "diverged":
            chosen.update(range(max(0, end - BLOW_UP), end))
    steps = sorted(chosen)

    figure = new_figure(10, 0.3 + 3.9 * len(runs))
    halves = figure.subfigures(len(runs), 2, squeeze=False, width_ratios=[4, 5])
    rows = [_row(run, *pair) for run, pair in zip(runs, halves, strict=True)]

    def pose(frame: int) -> None:
        for (_, go_to), end in zip(rows, ends, strict=True):
            go_to(min(steps[frame], end))

    moving = [artist for artists, _ in rows for artist in artists]
    captions = [f"Step {step:,} of {steps[-1]:,}" for step in steps]
    return Scene(figure, moving, pose, captions, "Two square units learn to multiply", 150)


def _row(
    run: "MultiplicationRun", left: SubFigure, right: SubFigure
) -> tuple[list[Artist], Callable[[int], None]]:
    """Draw one run. Returns what moves, and a function that moves it to a step."""
    hidden, output = run.trajectory.hidden, run.trajectory.output
    last = len(output) - 1
    trajectory(run.trajectory, ["a", "b"], right)
    cursors = [panel.axvline(0, color=RED, linewidth=1.5) for panel in right.axes]
    if last > LONG:
        right.axes[-1].set_xscale("symlog", linthresh=1, linscale=0.3)
        right.axes[-1].set_xlim(-0.3, 1.2 * last)
        right.axes[-1].xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))

    ax: Any = left.add_subplot(projection="3d", computed_zorder=False)
    a, b = GRID[..., 0], GRID[..., 1]
    surface = ax.plot_surface(a, b, a * b, rstride=1, cstride=1, shade=False, antialiased=False)
    target = ax.plot_wireframe(a, b, a * b, rstride=2, cstride=2, color="0.15", linewidth=0.7)
    ticks = [-1, 0, 1]
    ax.set(xticks=ticks, yticks=ticks, zticks=ticks, xlabel="a", ylabel="b", zlim=(-HEIGHT, HEIGHT))
    ax.view_init(elev=24, azim=-62)
    ax.tick_params(labelcolor="0.25", labelsize=9, pad=0)
    for axis in ax.xaxis, ax.yaxis, ax.zaxis:
        axis.set_pane_color("white")
        axis.labelpad = -4
    shades = LinearSegmentedColormap.from_list("gap", [COLOURS[4], COLOURS[1], RED], N=24)
    gap = ScalarMappable(Normalize(0, 1), shades)
    bar = left.colorbar(gap, ax=ax, location="left", shrink=0.6, ticks=[0, 0.5, 1], extend="max")
    bar.set_label("distance from a·b (the mesh)", fontsize=9)
    bar.ax.tick_params(labelsize=9)
    ending = f"diverges at step {last:,}" if run.outcome == "diverged" else f"ends {run.outcome}"
    recipe, rate = run.network.recipe.capitalize(), run.network.learning_rate
    rates = " and ".join(f"{one:g}" for one in np.atleast_1d(rate))
    left.suptitle(f"{recipe} recipe, rate {rates}: {ending}", fontsize=11)
    read_out = left.supxlabel("out", fontsize=10)

    def go_to(step: int) -> None:
        for cursor in cursors:
            cursor.set_xdata([step, step])
        W, v = hidden[step], output[step]
        with np.errstate(all="ignore"):  # The last step of a diverged run can overflow.
            heights, form = np.nan_to_num((GRID @ W.T) ** 2 @ v, nan=HEIGHT), (W.T * v) @ W
            terms = map(_signed, (form[0, 0], form[1, 1], 2 * form[0, 1]))
        cut = " (cut off)" if np.abs(heights).max() > HEIGHT else ""
        text = "out = {} a² {} b² {} ab".format(*terms)
        read_out.set_text(text.replace("= + ", "= ").replace("= − ", "= −") + cut)
        surface.set_verts(_tiles(np.dstack([a, b, heights.clip(-HEIGHT, HEIGHT)])))
        surface.set_facecolor(gap.to_rgba(_tiles(np.abs(heights - a * b).clip(0, 9)).mean(axis=1)))
        surface.do_3d_projection()

    return [surface, target, read_out, *cursors], go_to


def _tiles(grid: Any) -> Any:
    """The four corners of each cell of a grid."""
    corners = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=2)
    return corners.reshape(-1, *corners.shape[2:])


def _signed(number: float) -> str:
    size = f"{abs(number):.2f}" if abs(number) < 1e3 else f"{abs(number):.0e}"
    return f"{'−' if number <= -0.005 else '+'} {size}"
