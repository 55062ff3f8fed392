"""The outcomes of studies, and the distributions behind them."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter

from rosenblatt.report.style import COLOURS, DASHES, MARKERS, RED, new_figure, panel
from rosenblatt.study import Histogram, MoonsStudy, MultiplicationStudy, Study, Sweep
from rosenblatt.study.results import shown

BALANCED = 4 ** (-1 / 3)
_MOST_LABELS = 12
_HATCHES = "", "//", "", ".."


def outcomes(results: Study | Sweep, ax: Axes | None = None) -> Axes:
    """The share of each outcome with its 95% interval: along a sweep, or as bars."""
    sweep = _as_sweep(results)
    ax = panel(ax, "How the runs ended")
    names = list(sweep[0].counts)
    along = _values(sweep, sweep.varied[0]) if len(sweep.varied) == 1 else []
    numeric = bool(along) and all(isinstance(value, Real) for value in along)
    start = np.zeros(len(sweep))
    for i, name in enumerate(names):
        shares = [result.shares[name] for result in sweep]
        value, low, high = np.array([(s.value, s.low, s.high) for s in shares]).T
        errors, label = np.abs([value - low, high - value]), _words(name)
        if numeric:
            order = np.argsort(along)
            ax.errorbar(
                np.take(along, order), value[order], errors[:, order], color=COLOURS[i],
                marker=MARKERS[i], markersize=4, linestyle=DASHES[i], capsize=2, label=label,
            )  # fmt: skip
        elif len(sweep) == 1:
            bar = ax.barh(label, value, xerr=errors, color=COLOURS[i], capsize=3)
            ax.bar_label(bar, [f"{value[0]:.1%}"], padding=5, fontsize=9)
        else:
            look: Any = {"color": COLOURS[i], "edgecolor": "white", "hatch": _HATCHES[i]}
            ax.barh(range(len(sweep)), value, left=start, xerr=errors, label=label, **look)
            start += value
    if numeric:
        ax.set(xlabel=_words(sweep.varied[0]), ylabel="share of runs", ylim=(-0.03, 1.03))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        if min(along) > 0 and max(along) >= 30 * min(along):
            ax.set_xscale("log")
            ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=12))
            ax.xaxis.set_major_formatter("{x:g}")
            ax.minorticks_off()
    else:
        ax.set(xlabel="share of runs", xlim=(0, 1.13 if len(sweep) == 1 else 1))
        ax.set_xticks(np.linspace(0, 1, 6), [f"{share}%" for share in range(0, 101, 20)])
        ax.invert_yaxis()
        ax.grid(False, axis="y")
        if len(sweep) > 1:
            settings = zip(*(_values(sweep, name) for name in sweep.varied), strict=True)
            _label(ax.yaxis, [", ".join(map(shown, own)) for own in settings], 30)
            ax.set_ylabel(_words(", ".join(sweep.varied)))
    if len(sweep) > 1:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    return ax


def outcome_map(results: Sweep, outcome: str | None = None, ax: Axes | None = None) -> Axes:
    """The share of one outcome, by default success, over a grid of two options."""
    if len(results.varied) != 2:
        raise ValueError(f"A map needs a sweep over two options, not {len(results.varied)}.")
    outcome = outcome or next(iter(results[0].counts))
    if outcome not in results[0].counts:
        raise ValueError(f"The outcomes are {', '.join(results[0].counts)}, not {outcome!r}.")
    ax = panel(ax, f"Share of runs {_words(outcome)}")
    names = sorted(results.varied, key=lambda name: len(set(_values(results, name))))
    rows, columns = (list(dict.fromkeys(_values(results, name))) for name in names)
    shares = np.full((len(rows), len(columns)), np.nan)
    for result, row, column in zip(results, *(_values(results, n) for n in names), strict=True):
        shares[rows.index(row), columns.index(column)] = result.shares[outcome].value
    image = ax.imshow(shares, "cividis", vmin=0, vmax=1, aspect="auto", origin="lower")
    ax.figure.colorbar(image, ax=ax, format=PercentFormatter(1))
    if len(columns) <= _MOST_LABELS:
        for i, j in np.argwhere(np.isfinite(shares)):
            share = shares[i, j]
            text = "100%" if share == 1 else f"{min(share, 0.999):.1%}"
            colour = "black" if share > 0.55 else "white"
            ax.text(j, i, text, ha="center", va="center", fontsize=8, color=colour)
    _label(ax.yaxis, list(map(shown, rows)))
    _label(ax.xaxis, list(map(shown, columns)))
    ax.set(ylabel=_words(names[0]), xlabel=_words(names[1]))
    ax.grid(False)
    return ax


def final_weights(result: MultiplicationStudy, ax: Axes | None = None) -> Axes:
    """The sizes of the hidden weights in converged runs, with the balanced 0.630 marked."""
    ax = _histogram(result.hidden_weights, panel(ax, "Final hidden weights"), "size of a weight")
    if result.settings.n_units == 2:
        ax.axvline(BALANCED, color=RED, linewidth=1.2, label=f"balanced, {BALANCED:.3f}")
        ax.legend(frameon=False, fontsize=9, loc="upper left")
    return ax


def steps_to_converge(result: MultiplicationStudy, ax: Axes | None = None) -> Axes:
    """The step from which each converged run stayed converged."""
    return _histogram(result.steps_to_converge, panel(ax, "Steps to converge"), "step")


def study_sheet(results: Study | Sweep, figure: FigureBase | None = None) -> FigureBase:
    """One sheet for a study or a sweep."""
    sweep = _as_sweep(results)
    first = sweep[0]
    if len(sweep) > 1:
        figure = figure or new_figure(8.5, float(np.clip(0.25 * len(sweep), 4.2, 6)))
        (outcome_map if len(sweep.varied) == 2 else outcomes)(sweep, ax=figure.add_subplot())
    else:
        figure = figure or new_figure(12.5, 3.8)
        left, middle, right = figure.subplots(1, 3)
        outcomes(first, left)
        if isinstance(first, MoonsStudy):
            bound = first.novikoff_bound
            title = "Updates" + (f" (Novikoff's bound: {bound:,.0f})" if bound < np.inf else "")
            _histogram(first.updates, panel(middle, title), "updates in a run")
            _histogram(first.test_errors, panel(right, "Test error"), "errors on new points", True)
            right.xaxis.set_major_formatter(PercentFormatter(1))
        else:
            steps_to_converge(first, middle)
            final_weights(first, right)
    figure.suptitle(_words(", ".join(_fixed(sweep))), fontweight="bold", fontsize=11)
    return figure


def _words(names: str) -> str:
    return names.replace("n_units", "units").replace("_", " ")


def _as_sweep(results: Study | Sweep) -> Sweep:
    return Sweep([results] if isinstance(results, Study) else results)


def _values(sweep: Sweep, name: str) -> list[Any]:
    return [result.settings.to_dict().get(name, result.settings.runs) for result in sweep]


def _fixed(sweep: Sweep) -> Iterator[str]:
    if "runs" not in sweep.varied:
        yield f"{sweep[0].runs:,} runs{' each' * (len(sweep) > 1)}"
    for name, value in sweep[0].settings.to_dict().items():
        if name not in (*sweep.varied, "seed"):
            yield f"fixed {name}" if name.endswith("_init") else f"{name} {shown(value)}"
    if any(result.partial for result in sweep):
        yield "partial"


def _label(axis: Any, labels: list[str], most: int = _MOST_LABELS) -> None:
    every = -(-len(labels) // most)
    axis.set_ticks(range(0, len(labels), every), labels[::every])


def _histogram(histogram: Histogram, ax: Axes, label: str, log: bool = False) -> Axes:
    """Draw all but the largest thousandth, in at most some 100 bars."""
    ax.set(xlabel=label, ylabel="share")
    if not histogram.counts.any():
        ax.text(0.5, 0.5, "No run converged", ha="center", transform=ax.transAxes)
        return ax
    values, unit = histogram.values, histogram.values[1] - histogram.values[0]
    top = max(histogram.quantile(0.999), values[0] + 5 * unit)
    width = unit * np.ceil(top / unit / 100)
    edges = np.arange(values[0] - unit / 2, top + width, width)
    shares, _ = np.histogram(values, edges, weights=histogram.counts / histogram.counts.sum())
    ax.stairs(shares, edges, fill=True, color=COLOURS[0], alpha=0.85)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=unit >= 1, steps=[1, 2, 5, 10]))
    if log:
        ax.set_yscale("log")
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    return ax
