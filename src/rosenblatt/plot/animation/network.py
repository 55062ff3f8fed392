"""A square network's surface closing on its target, beside its weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import SubFigure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from rosenblatt.arrays import Floats
from rosenblatt.plot.animation.scene import Scene, moments
from rosenblatt.plot.data import some
from rosenblatt.report.style import COLOURS, DASHES, RED, brief, new_figure, tidy

if TYPE_CHECKING:
    from rosenblatt.networks.square.passes import Trajectory

MOST_RUNS = 4
MOST_DOTS = 300
FEW_DOTS = 20  # So few are drawn large.
MOST_VERTICES = 1000  # Of a weight's line.
HEADROOM = 0.25  # Above and below the target, as a share of its range.
BLOW_UP = 5  # The last steps of a diverged run, which all get a frame.
LONG = 100  # Past this many steps, a linear axis would squeeze the learning into its edge.
GROWTH = 5  # A diverging weight leaves its panel at this many times the largest first weight.

Move = Callable[[int], None]


@dataclass(frozen=True)
class NetworkRun:
    """What one network did."""

    trajectory: "Trajectory"
    title: str
    ending: str
    """Told only once the run has stopped."""
    diverged: bool
    names: Sequence[str] = ("a", "b")
    rows: tuple[Floats, Floats] | None = None
    """The X and y that it learnt from. Without them, its target is a·b on (−1, 1)²."""

    @property
    def last(self) -> int:
        return len(self.trajectory.output) - 1


def network_scene(runs: Sequence[NetworkRun]) -> Scene:
    """A row for each run. One that has stopped stays at its last step."""
    if len(runs) > MOST_RUNS:
        raise ValueError(f"At most {MOST_RUNS} runs can be animated together, not {len(runs)}.")
    ends = [run.last for run in runs]
    chosen, horizon = {*moments(max(ends)), *ends}, max(ends)
    for run in runs:
        if run.diverged:
            chosen.update(range(max(0, run.last - BLOW_UP), run.last))
            horizon = max(horizon, 2 * LONG)  # An axis that stopped short would tell the ending.
    steps = sorted(chosen)

    figure = new_figure(13, 6.8) if len(runs) == 1 else new_figure(15, 4 * len(runs))
    halves = figure.subfigures(len(runs), 2, squeeze=False)
    moving: list[Artist] = []
    moves: list[tuple[Move, int]] = []
    for run, (left, right) in zip(runs, halves, strict=True):
        for artists, move in _surface(run, left), _weights(run, right, horizon):
            moving += artists
            moves.append((move, run.last))

    def pose(frame: int) -> None:
        for move, last in moves:
            move(min(steps[frame], last))

    aim = "to multiply" if all(run.rows is None for run in runs) else "from the points"
    return Scene(
        figure, moving, pose, [f"Step {step:,}" for step in steps], f"Square units learn {aim}", 250
    )


def _surface(run: NetworkRun, figure: SubFigure) -> tuple[list[Artist], Move]:
    """Returns what moves, and a function that moves it to a step."""
    corners = np.array([[-1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]])
    X, y = run.rows or (corners, corners.prod(axis=1))
    grid = np.stack(np.meshgrid(*np.linspace(X.min(axis=0), X.max(axis=0), 13).T), axis=-1)
    a, b = grid[..., 0], grid[..., 1]
    margin = HEADROOM * (np.ptp(y) or 1.0)
    floor, ceiling = y.min() - margin, y.max() + margin

    ax: Any = figure.add_subplot(projection="3d", computed_zorder=False)
    surface = ax.plot_surface(a, b, 0 * a, rstride=1, cstride=1, shade=False, antialiased=False)
    shades = LinearSegmentedColormap.from_list("gap", [COLOURS[4], COLOURS[1], RED], N=24)
    gap = ScalarMappable(Normalize(0, 1), shades)
    if run.rows is None:
        target = ax.plot_wireframe(a, b, a * b, rstride=2, cstride=2, color="0.15", linewidth=0.8)
        bar = figure.colorbar(gap, ax=ax, location="left", shrink=0.6, ticks=[0, 1], extend="max")
        bar.set_label("distance from a·b (the mesh)", fontsize=12)
    else:
        dots = some(np.arange(len(y)), MOST_DOTS)
        size = 14 if len(y) <= FEW_DOTS else 4
        (target,) = ax.plot(*X[dots].T, y[dots], "o", color="0.1", markersize=size)
        surface.set(facecolor=COLOURS[4], edgecolor=COLOURS[0], linewidth=0.5)
        ax.set_zlabel("y", fontsize=13)
    first, second = (brief(name, 18) for name in run.names)
    ax.set_xlabel(first, fontsize=13)
    ax.set_ylabel(second, fontsize=13)
    ax.set_zlim(floor, ceiling)
    ax.view_init(elev=24, azim=-62 if run.rows is None else -118)
    ax.tick_params(labelcolor="0.25", labelsize=11, pad=0)
    for axis in ax.xaxis, ax.yaxis, ax.zaxis:
        axis.set_pane_color("white")
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    heading = figure.suptitle(run.title, fontsize=15)
    read_out = figure.supxlabel("out" if run.rows is None else "out\n\nerror", fontsize=14)

    def move(step: int) -> None:
        W, v = run.trajectory.hidden[step], run.trajectory.output[step]
        with np.errstate(all="ignore"):  # The last step of a diverged run can overflow.
            heights, form = np.nan_to_num((grid @ W.T) ** 2 @ v, nan=ceiling), (W.T * v) @ W
            terms = np.array([form[0, 0], form[1, 1], 2 * form[0, 1]])
            error = np.sqrt(np.mean(((X @ W.T) ** 2 @ v - y) ** 2))
        shown = heights.clip(floor, ceiling)
        text = "out = {} a² {} b² {} ab".format(*map(_signed, terms, _places(X, y)))
        text = text.replace("= + ", "= ").replace("= − ", "= −")
        text += "" if np.array_equal(shown, heights) else " (cut off)"
        if run.rows is None:
            surface.set_facecolor(gap.to_rgba(_tiles(abs(heights - a * b).clip(0, 9)).mean(axis=1)))
        else:
            text += "" if (first, second) == ("a", "b") else f"\na is {first}, b is {second}"
            text += f"\nroot mean square error {error:.3g}"
        read_out.set_text(text)
        heading.set_text(run.title + (f": {run.ending}" if step == run.last else ""))
        surface.set_verts(_tiles(np.dstack([a, b, shown])))
        surface.do_3d_projection()

    return [surface, target, read_out, heading], move


def _weights(run: NetworkRun, figure: SubFigure, horizon: int) -> tuple[list[Artist], Move]:
    """Each weight's line, drawn as far as the step. A colour for each unit."""
    spaced = np.geomspace(1, run.last + 1, MOST_VERTICES).round().astype(int) - 1
    vertices = np.unique(spaced)
    layers = {
        "Hidden weights: solid from a, dashed from b": run.trajectory.hidden,
        "Output weights: a colour for each unit": run.trajectory.output[..., None],
    }
    lines = []
    for ax, (title, weights) in zip(figure.subplots(2, sharex=True), layers.items(), strict=True):
        tidy(ax)
        ax.set_title(title, loc="left", fontsize=13)
        ax.tick_params(labelsize=12)
        reach = GROWTH * abs(weights[0]).max() if run.diverged else 1.1 * abs(weights).max()
        ax.set_ylim(-(reach or 1), reach or 1)
        for unit, source in np.ndindex(weights.shape[1:]):
            colour = COLOURS[unit % len(COLOURS)]
            (line,) = ax.plot([], [], DASHES[source], color=colour, marker="o", markevery=[-1])
            lines.append((line, weights[:, unit, source], 1000 * reach))
    if horizon > LONG:
        ax.set_xscale("symlog", linthresh=1, linscale=0.3)
        ax.set_xlim(-0.3, 1.2 * horizon)
    else:
        ax.set_xlim(-0.02 * horizon, 1.02 * horizon)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.set_xlabel("step", fontsize=13)

    def move(step: int) -> None:
        past = np.append(vertices[vertices < step], step)
        for line, weight, far in lines:
            line.set_data(past, weight[past].clip(-far, far))

    return [line for line, _, _ in lines], move


def _tiles(grid: Any) -> Any:
    """The four corners of each cell of a grid."""
    corners = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=2)
    return corners.reshape(-1, *corners.shape[2:])


def _places(X: Floats, y: Floats) -> list[int]:
    """The decimal places at which the coefficients of a², b² and ab give y to about a hundredth."""
    a, b = abs(X).max(axis=0)
    ratios = np.array([a * a, b * b, a * b]) / (abs(y).max() or 1.0)
    return [max(0, 2 + round(np.log10(ratio or 1.0))) for ratio in ratios]


def _signed(number: float, places: int) -> str:
    size = f"{abs(number):.{places}f}" if abs(number) < 1e6 else f"{abs(number):.0e}"
    return f"{'−' if number < 0 and float(size) else '+'} {size}"
