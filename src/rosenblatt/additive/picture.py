"""The terms of an additive model: curves, bars and maps."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D
from matplotlib.ticker import Locator, MaxNLocator

from rosenblatt.additive.axes import BAND, Side, by_class, dates_in, most_moved, roundest, sides_of
from rosenblatt.additive.terms import Term
from rosenblatt.arrays import Floats, Integers
from rosenblatt.report.style import COLOURS, DASHES, brief, new_figure, panel
from rosenblatt.wording import figure as figure_text

MOST_TERMS = 9
_ACROSS, _PANEL_WIDTH, _PANEL_HEIGHT = 3, 4.3, 3.1
_MOST_NAMES, _MOST_POINTS, _MOST_TICKS, _SPREAD_BARS = 14, 31, 6, 40
_CROWDED = 0.3  # If 90% of the rows take less of a linear axis, its ends are squeezed.
_HUDDLED = 0.05  # So they are if half of the bins take less.
_TICK_LETTERS = 36  # So many fit side by side under a panel.
_SPREAD_HEIGHT = 0.16  # Of a panel.
_FACTORS = 1.02, 1.05, 1.1, 1.2, 1.5, 2, 3, 5, 10, 100, 1e4


@dataclass(frozen=True)
class _Score:
    """What the terms add up to. There are `classes` only if each has its own score."""

    label: str
    classes: Sequence[str] = ()
    multiplies: bool = False

    @classmethod
    def of(cls, model: Any) -> Self:
        classes = [brief(label, 20) for label in getattr(model, "classes_", ())]
        if len(classes) > 2:
            return cls("log-odds of each class", classes)
        if classes:
            return cls(f"log-odds of '{classes[1]}'")
        target = brief(model.report_.target, 24) if hasattr(model, "report_") else "the prediction"
        if getattr(model, "estimator_", model).link_ == "log":
            return cls(f"factor on {target}", multiplies=True)
        if hasattr(model, "schema_"):
            target = brief(model.schema_.with_unit(model.report_.target), 24)
        return cls(f"change in {target}")

    def mark(self, axis: Any) -> None:
        if self.multiplies:
            axis.set_major_locator(_FactorLocator())
            axis.set_major_formatter(lambda score, _: f"×{figure_text(np.exp(score), 3)}")
        else:
            axis.set_major_locator(MaxNLocator(5))
            axis.set_major_formatter(lambda score, _: figure_text(score))


class _FactorLocator(Locator):
    """Round factors, on an axis of their logs."""

    def __call__(self) -> Any:
        assert self.axis
        low, high = sorted(self.axis.get_view_interval())
        step = next((f for f in _FACTORS if np.log(f) * _MOST_TICKS >= high - low), _FACTORS[-1])
        logs = np.log(step) * np.arange(ceil(low / np.log(step)), high / np.log(step))
        slack = np.log(step) / 6
        return np.log([roundest(np.exp(one - slack), np.exp(one + slack)) for one in logs])


def terms(model: Any, most: int = MOST_TERMS, figure: FigureBase | None = None) -> FigureBase:
    """The `most` important terms of an additive estimator, or of a `TableModel` that has one.

    A column of numbers is a curve with its 95% band, over the spread of the training rows. A
    category is bars, and a pair is a map.
    """
    if not hasattr(getattr(model, "estimator_", model), "contributions"):
        name = f"{model.report_.model} model" if hasattr(model, "report_") else type(model).__name__
        raise ValueError(f"This {name} is not an additive model, so it has no terms to draw.")
    if not hasattr(model, "terms_"):
        raise ValueError(f"This {type(model).__name__} is not fitted yet.")
    if not (shown := list(model.terms_)[: max(most, 0)]):
        raise ValueError("There are no terms to draw.")
    figure = new_figure(*size_for(len(shown))) if figure is None else figure
    score, dates = _Score.of(model), dates_in(model.schema_) if hasattr(model, "schema_") else set()
    grid = figure.add_gridspec(ceil(len(shown) / _ACROSS), min(len(shown), _ACROSS))
    limits = _limits(shown)
    with_unit = model.schema_.with_unit if hasattr(model, "schema_") else str
    for i, term in enumerate(shown):
        sides = sides_of(term, dates)
        title = " × ".join(brief(with_unit(side.name), 44 // len(sides)) for side in sides)
        ax = panel(figure.add_subplot(grid[divmod(i, _ACROSS)]), f"{i + 1}. {title}")
        if len(sides) == 2:
            _map(ax, term, sides, score)
        elif sides[0].has_names:
            _bars(ax, term, sides[0], score, limits)
        else:
            _curve(ax, term, sides[0], score, limits)
    if score.classes:
        keys = [Line2D([], [], **_look(k)) for k in range(len(score.classes))]
        figure.legend(keys, score.classes, loc="outside right center", frameon=False, fontsize=9)
    figure.supxlabel(_caption(shown, len(model.terms_)), fontsize=8, color="0.35")
    return figure


def size_for(count: int) -> tuple[float, float]:
    across, down = min(count, _ACROSS), ceil(count / _ACROSS)
    return max(_PANEL_WIDTH * across, 6.5), _PANEL_HEIGHT * down + 0.5


def _caption(shown: Sequence[Term], count: int) -> str:
    text = (
        f"The first {len(shown)} of {count} terms, each" if len(shown) < count else "Each term is"
    )
    text += " measured from its average, with 95% intervals. Grey bars show where the rows lie."
    if any(len(term.bins) == 2 for term in shown):
        text += "\nA map shows what a pair adds to its two columns' own terms, and is hatched "
        text += "where there is no row."
    return text


def _limits(shown: Sequence[Term]) -> tuple[float, float]:
    """One scale for all curves and bars, so that they can be compared."""
    low = high = 0.0
    for term in (term for term in shown if len(term.bins) == 1):
        scores, errors = (one[:, term.shares > 0] for one in by_class(term))
        low, high = min(low, (scores - errors).min()), max(high, (scores + errors).max())
    margin = 0.06 * (high - low) or 1.0
    return low - margin, high + margin


def _look(k: int) -> dict[str, Any]:
    return {"color": COLOURS[k % len(COLOURS)], "linestyle": DASHES[k // len(COLOURS) % 4]}


def _curve(ax: Axes, term: Term, side: Side, score: _Score, limits: tuple[float, float]) -> None:
    scores, errors = by_class(term)
    first, stop = 0, len(side.values)
    if first in side.codes:  # A code such as −999 is drawn beside the curve, as a gap is.
        first += 1
    if stop - 1 in side.codes:
        stop -= 1
    bins, bounds = np.arange(first, stop), side.bounds[first : stop + 1].copy()
    for b, code in side.codes.items():  # The next value is as far beyond the edge as the code.
        bounds[-1 if b else 0] = 2 * bounds[-1 if b else 0] - code
    as_points = side.exact_values is not None and len(bins) <= _MOST_POINTS
    to_axis, from_axis = _scale(ax, side, bins, bounds)
    start, end = to_axis(bounds[[0, -1]])
    width = (end - start) or 1.0

    apart = {b: side.text(code) for b, code in side.codes.items()}
    if side.shares[-1]:
        apart[len(side.shares) - 1] = "missing"
    beside = from_axis(end + width * 0.17 * np.arange(1, len(apart) + 1))
    for k, (own, band) in enumerate(zip(scores, BAND * errors, strict=True)):
        look, low, high = _look(k), (own - band)[bins], (own + band)[bins]
        shade: dict[str, Any] = {"color": look["color"], "alpha": 0.2, "linewidth": 0}
        if as_points:
            ax.plot(side.values[bins], own[bins], marker="o", markersize=3, **look)
            ax.fill_between(side.values[bins], low, high, **shade)
        else:
            ax.stairs(own[bins], bounds, baseline=None, linewidth=1.5, **look)
            ax.stairs(high, bounds, baseline=low, fill=True, **shade)
        if apart:
            ax.errorbar(beside, own[[*apart]], band[[*apart]], fmt="o", ms=4, color=look["color"])

    if as_points:
        places, shares = to_axis(side.values[bins]), side.shares[bins]
        thickness = np.clip(0.7 * np.diff(places).min(initial=width), width / 80, width / 15)
    else:
        cuts, thickness = np.linspace(start, end, _SPREAD_BARS + 1), width / _SPREAD_BARS
        below = np.interp(from_axis(cuts), bounds, np.append(0, np.cumsum(side.shares[bins])))
        places, shares = cuts[:-1] + thickness / 2, np.diff(below)
    places, shares = np.append(places, to_axis(beside)), np.append(shares, side.shares[[*apart]])
    left, right = from_axis(places - thickness / 2), from_axis(places + thickness / 2)
    heights, on_floor = _SPREAD_HEIGHT * shares / shares.max(), ax.get_xaxis_transform()
    ax.bar(left, heights, right - left, align="edge", color="0.8", transform=on_floor, zorder=0.6)

    closest = np.diff(side.values[bins]).min(initial=width)
    has_room = len(bins) <= _MOST_TICKS + 2 and closest >= width / (2 * _MOST_TICKS)
    if as_points and has_room and ax.get_xscale() == "linear":
        ticks = side.values[bins].tolist()
    else:
        ticks = _ticks(ax, side, bounds, from_axis(np.linspace(start, end, 3 * _MOST_TICKS - 1)))
    labels = [*map(side.text, ticks), *apart.values()]
    ax.set_xticks([*ticks, *beside], labels, fontsize=8)
    if max(map(len, labels), default=0) * len(labels) >= _TICK_LETTERS:
        ax.tick_params(axis="x", labelrotation=30)
    ax.set_xlim(*from_axis(np.array([start - 0.04 * width, max(*places, end) + 0.06 * width])))
    ax.set_ylim(limits[0] - _SPREAD_HEIGHT * 1.2 * (limits[1] - limits[0]), limits[1])
    if apart:
        ax.axvline(from_axis(end + 0.07 * width), color="0.6", linewidth=0.8, linestyle=":")
    ax.axhline(0, color="0.5", linewidth=0.8)
    ax.set_ylabel(score.label, fontsize=9)
    score.mark(ax.yaxis)


def _scale(ax: Axes, side: Side, bins: Integers, bounds: Floats) -> tuple[Any, Any]:
    """Linear, unless long tails would crowd the rows. Then it is linear only near the median."""
    shares = np.zeros(len(side.values))
    shares[bins] = side.shares[bins]
    low, median, high = side.quantiles([0.05, 0.5, 0.95], shares)
    is_crowded = high - low < _CROWDED * np.ptp(bounds)
    is_huddled = np.abs(bounds[[0, -1]] - np.median(bounds)).min() < _HUDDLED * np.ptp(bounds)
    if side.is_date or not (is_crowded or is_huddled) or len(bins) < _MOST_TICKS:
        return np.asarray, np.asarray
    to_quartiles = np.abs(side.quantiles([0.25, 0.75], shares) - median)
    unit = to_quartiles.min() or to_quartiles.mean() or np.median(np.diff(bounds))
    functions = (lambda x: np.arcsinh((x - median) / unit)), (lambda u: median + unit * np.sinh(u))
    ax.set_xscale("function", functions=functions)
    ax.set_xlabel("long tails are squeezed", fontsize=8, color="0.35")
    return functions


def _ticks(ax: Axes, side: Side, bounds: Floats, evenly: Floats) -> list[float]:
    if ax.get_xscale() != "linear":
        return [roundest(*pair) for pair in zip(evenly[::3], evenly[1::3], strict=True)]
    if side.is_date and not side.part:
        return np.linspace(bounds[0], bounds[-1], 7)[1::2].tolist()
    is_whole = not (side.values % 1).any()
    ticks = MaxNLocator(_MOST_TICKS - 1, steps=[1, 2, 5, 10], integer=is_whole)
    return [one for one in ticks.tick_values(*bounds[[0, -1]]) if bounds[0] <= one <= bounds[-1]]


def _bars(ax: Axes, term: Term, side: Side, score: _Score, limits: tuple[float, float]) -> None:
    scores, errors = by_class(term)
    shown = _main_values(side, np.abs(scores).max(axis=0) * np.sqrt(side.shares))
    if not side.part:
        shown = shown[np.argsort(-scores[most_moved(term), shown], kind="stable")]
    height = 0.75 / len(scores)
    for k, (own, band) in enumerate(zip(scores[:, shown], BAND * errors[:, shown], strict=True)):
        places = np.arange(len(shown)) + height * (k - (len(scores) - 1) / 2)
        whiskers = {"ecolor": "0.25", "elinewidth": 0.8}
        ax.barh(places, own, height, xerr=band, color=_look(k)["color"], error_kw=whiskers)
    shares = [f"{share:.0%}" if share >= 0.01 else "<1%" for share in side.shares[shown]]
    names = [f"{brief(side.names[b], 18)} ({text})" for b, text in zip(shown, shares, strict=True)]
    ax.set_yticks(range(len(shown)), names, fontsize=8)
    spare = max(4 - len(shown), 0) / 2
    ax.set(xlim=limits, ylim=(len(shown) - 0.4 + spare, -0.6 - spare))
    ax.set_xlabel(_with_count(score.label, side, shown), fontsize=9)
    ax.axvline(0, color="0.5", linewidth=0.8)
    ax.grid(False, axis="y")
    score.mark(ax.xaxis)


def _main_values(side: Side, weight: Floats) -> Integers:
    """The bins of most `weight`, in their own order. They are few enough for each to be named."""
    present = np.flatnonzero(side.shares)
    return np.sort(present[np.argsort(-weight[present], kind="stable")[:_MOST_NAMES]])


def _with_count(label: str, side: Side, shown: Integers) -> str:
    if len(shown) == (present := np.count_nonzero(side.shares)):
        return label
    return f"{label}\nthe {len(shown)} of {present:,} values that matter most"


def _map(ax: Axes, term: Term, sides: Sequence[Side], score: _Score) -> None:
    """Each bin is equally wide, and so holds about as many rows as the next."""
    k = most_moved(term)
    scores = by_class(term)[0][k]
    variance = term.shares * (scores / (np.abs(scores).max() or 1.0)) ** 2
    across, down = (
        _main_values(side, variance.sum(other)) if side.has_names else np.flatnonzero(side.shares)
        for side, other in zip(sides, (1, 0), strict=True)
    )
    cells = np.ma.masked_where(term.shares == 0, scores)[np.ix_(across, down)]
    mesh = ax.pcolormesh(cells.T, cmap="RdBu_r", norm=CenteredNorm())
    ax.patch.set(hatch="////", edgecolor="0.8")
    ax.grid(False)
    for axis, side, bins in zip((ax.xaxis, ax.yaxis), sides, (across, down), strict=True):
        ticks = _map_ticks(side, bins)
        axis.set_ticks(list(ticks), [brief(text, 16) for text in ticks.values()], fontsize=8)
        axis.set_label_text(_with_count(brief(side.name), side, bins), fontsize=9)
    if sum(len(label.get_text()) + 1 for label in ax.get_xticklabels()) > _TICK_LETTERS:
        ax.tick_params(axis="x", labelrotation=90 if len(ax.get_xticks()) > 8 else 35)
    bar = ax.figure.colorbar(mesh, ax=ax)
    bar.set_label(f"log-odds of '{score.classes[k]}'" if score.classes else score.label, size=9)
    bar.ax.tick_params(labelsize=8)
    score.mark(bar.ax.yaxis)


def _map_ticks(side: Side, bins: Integers) -> dict[float, str]:
    """Names stand beside their bins, and numbers at the edges between bins."""
    if side.has_names:
        return {i + 0.5: side.names[b] for i, b in enumerate(bins)}
    numbers = bins[bins < len(side.shares) - 1]
    ticks = {len(bins) - 0.5: "missing"} if len(numbers) < len(bins) else {}
    step = ceil(len(numbers) / _MOST_TICKS) or 1
    if side.exact_values is not None:
        return ticks | {i + 0.5: side.span(b, b) for i, b in list(enumerate(numbers))[::step]}
    stop = len(numbers) - 1 if ticks and step > 1 else len(numbers)  # Clear of "missing".
    return ticks | {i: side.edge_text(numbers[i]) for i in range(1, stop, step)}
