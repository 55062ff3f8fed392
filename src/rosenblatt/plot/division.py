"""Formulas that were taught a/b, beside the truth."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from rosenblatt.model.expression import Formula
from rosenblatt.plot.style import COLOURS, DASHES, new_figure, panel, plain


def quotients(formulas: Mapping[str, Formula], taught: tuple[float, float], reach: float) -> Figure:
    """Draw each formula of (a, b) along a and along b, from the `taught` range out to `reach`."""
    figure = new_figure(11, 4.4)
    figure.suptitle("Learning a/b, and leaving the training range", fontweight="bold")
    middle, line = float(np.mean(taught)), np.linspace(taught[0] / 2, reach, 300)
    for j, (ax, moved, fixed) in enumerate(zip(figure.subplots(1, 2), "ab", "ba", strict=True)):
        X = np.full((len(line), 2), middle)
        X[:, j] = line
        truth = X[:, 0] / X[:, 1]
        panel(ax, f"Along {moved}, with {fixed} = {middle:g}")
        ax.axvspan(*taught, color=COLOURS[4], alpha=0.18, linewidth=0, label="training range")
        ax.plot(line, truth, color="0.8", linewidth=7, solid_capstyle="butt", label="a/b")
        for i, (name, formula) in enumerate(reversed(list(formulas.items()))):
            colour, dash = COLOURS[i % len(COLOURS)], DASHES[i % len(DASHES)]
            ax.plot(line, formula(X), color=colour, linestyle=dash, linewidth=2, label=plain(name))
        ax.set(xlabel=moved, ylabel="output", xlim=line[[0, -1]])
        ax.set_ylim(-0.3 * truth.max(), 1.4 * truth.max())
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    return figure
