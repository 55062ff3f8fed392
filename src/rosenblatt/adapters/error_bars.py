"""The column of a target's error bars, whether the user named it or not. It is no feature."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from rosenblatt.adapters.columns import noting, only_complete, without_inputs
from rosenblatt.arrays import Floats
from rosenblatt.reading import Column, Dataset, Kind, Rows, Schema
from rosenblatt.wording import counted, listed, quoted

_PLAIN = (
    "sem", "stderr", "stderror", "standarderror", "stdev", "stddev", "standarddeviation",
    "uncertainty", "errorbar", "yerr", "yerror",
)  # fmt: skip
_DOUBTFUL = "se", "sd", "std", "err", "error", "unc", "sigma", "σ"  # Alone, they may be inputs.
_MARKS = _PLAIN + _DOUBTFUL
_PREFIXES = "d", "delta", "δ", "e", "u", "s"  # As in dy. They may be inputs too.
_MEANS = "mean", "avg", "average"
_UNIT = re.compile(r"\(.*\)|\[.*\]")
_FEWEST_SPARE = 5
_CLEAR = 6  # An F statistic that chance gives once in a thousand times.
_ROUNDING = 1e-4  # Of the variance. Error bars that were computed from the target leave less.


def with_sigma(data: Dataset, rows: Rows, column: Column) -> Dataset:
    """Move a column to the rows' `sigma`."""
    sigma = rows.numbers[:, data.schema.numbers.index(column)]
    if bad := int(np.count_nonzero(sigma <= 0)):
        raise ValueError(
            f"An error bar must be above 0, but {quoted(column.name)} is 0 or less in "
            f"{counted(bad, 'row')}. Empty those cells to leave their rows out."
        )
    data = only_complete(data.holding(replace(rows, sigma=sigma.copy())), [column.name])
    return without_inputs(data, {column.name: "it gives the target's error bars"})


def without_error_bars(data: Dataset, rows: Rows, kept: Collection[str]) -> Dataset:
    """The target's follow it, and are not known before it. An input's only echo that input."""
    rows = rows.some()
    of_inputs = [name for name in _inputs_error_bars(data.schema, rows) if name not in kept]
    names = [name for name in _error_bars_of(data.schema, rows) if name not in kept]
    if names and rows.sigma is None:
        data = noting(
            data,
            f"What looks like the target's error is no feature: {listed(names)}. To weigh the "
            f"rows by it, give --sigma {quoted(names[0])}. If it is an input, give "
            f"--kind {quoted(names[0] + '=number')}.",
        )
    reasons = dict.fromkeys(of_inputs, "it looks like an input's error, and adds nothing")
    return without_inputs(data, reasons | dict.fromkeys(names, "it looks like the target's error"))


def doubting_target(data: Dataset) -> Dataset:
    """For a target that was taken only because it is the last column."""
    name, others = data.schema.target.name, [column.name for column in data.schema.numbers]
    if data.schema.classes or len(others) < 2 or not is_named_as_error(name, others):
        return data
    return noting(
        data,
        f"The target is the last column, {quoted(name)}, which is named like an error bar. If it "
        f"is one, give --sigma {quoted(name)}.",
    )


def _error_bars_of(schema: Schema, rows: Rows) -> Iterator[str]:
    """The columns that are plainly the target's error, by their names and their cells."""
    # Beside an input that is called mean, sd belongs to that.
    has_other_mean = any(_bare(column.name) in _MEANS for column in schema.numbers)
    for j, column in enumerate(schema.numbers):
        cells, name = rows.numbers[:, j], _bare(column.name)
        cells = cells[~np.isnan(cells)]
        if column.kind is not Kind.NUMBER or not cells.any() or cells.min() < 0:
            continue
        stands_alone = not has_other_mean
        if _names_error_of(column.name, schema.target.name) or (stands_alone and name in _PLAIN):
            yield column.name
        elif _has_prefix(column.name, schema.target.name) or (stands_alone and name in _DOUBTFUL):
            is_small = np.median(cells) < max(rows.target.std(), np.median(np.abs(rows.target)) / 2)
            if is_small and not _is_a_cause(rows, j):
                yield column.name


def _inputs_error_bars(schema: Schema, rows: Rows) -> Iterator[str]:
    """Those that are named as another input's error, and tell nothing more of the target."""
    names = [column.name for column in schema.numbers]
    marked = (j for j, name in enumerate(names) if any(mark in _bare(name) for mark in _MARKS))
    for j in marked:
        own = next((k for k, other in enumerate(names) if _names_error_of(names[j], other)), None)
        if own is not None and not np.any(rows.numbers[:, j] < 0) and not _adds(rows, j, own):
            yield names[j]


def _adds(rows: Rows, bar: int, own: int) -> bool:
    """By an F-test of a quadratic in ranks, where a bar that grows with its input is that input."""
    X, y = _ranks(rows)
    others = np.column_stack([np.delete(X, bar, axis=1), X[:, own] ** 2])
    X = np.column_stack([others, X[:, bar], X[:, bar] ** 2, X[:, bar] * X[:, own]])
    left, without = _left_over(X, y), _left_over(others, y)
    return (without - left) / 3 * (len(y) - X.shape[1] - 1) > _CLEAR * (left + _ROUNDING * y.var())


def is_named_as_error(name: str, others: list[str]) -> bool:
    """Say whether a column's name marks it as the error of one of the others."""
    bare = _bare(name)
    return bare in _MARKS or any(
        _names_error_of(name, other) or _has_prefix(name, other) for other in others
    )


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", _UNIT.sub("", name).casefold())


def _bare(name: str) -> str:
    return "".join(_words(name))


def _names_error_of(name: str, target: str) -> bool:
    """As height_err does of height, and sd_height of mean_height. But dose is not the se of DO."""
    stems = {_bare(target), "".join(word for word in _words(target) if word not in _MEANS)} - {""}
    words = _words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    marks = [mark for mark in _MARKS if len(mark) != 2 or mark in words]
    return any(_bare(name) in (stem + mark, mark + stem) for stem in stems for mark in marks)


def _has_prefix(name: str, target: str) -> bool:
    """As dy has, and e_flux. But drain is not the error of rain."""
    stem, words = _bare(target), _words(name)
    if len(words) > 1:
        return words[0] in _PREFIXES and "".join(words[1:]) == stem
    is_set_apart = len(stem) <= 2 or name[1:2].isupper()
    return _bare(name) in (f"δ{stem}", f"delta{stem}") or (
        _bare(name) == f"d{stem}" and (is_set_apart or (name == f"d{target}" and len(stem) > 4))
    )


def _is_a_cause(rows: Rows, j: int) -> bool:
    """Say whether this column makes the target together with others, as in force = sigma × area.

    Among rows with the same target, more of one cause then means less of the others. An error bar
    follows the target, or what the others say of it, and so shows no such trade.
    """
    X, y = _ranks(rows)
    own, design = X[:, j], np.column_stack([np.delete(X, j, axis=1), np.ones(len(y))])
    if len(y) <= X.shape[1] + _FEWEST_SPARE:
        return False
    by_others = design @ np.linalg.lstsq(np.column_stack([design, own]), y)[0][:-1]
    both = np.column_stack([y, by_others])
    slopes = np.linalg.lstsq(np.column_stack([both, np.ones(len(y))]), own)[0]
    left, without = _left_over(both, own), min(_left_over(one[:, None], own) for one in both.T)
    is_clear = (without - left) * (len(y) - X.shape[1] - 1) > _CLEAR * (
        left + _ROUNDING * own.var()
    )
    return bool(is_clear and slopes[0] * slopes[1] < 0)


def _ranks(rows: Rows) -> tuple[Floats, Floats]:
    from scipy.stats import rankdata  # Slow to import.

    return rankdata(np.nan_to_num(rows.numbers), axis=0) / len(rows), rankdata(rows.target)


def _left_over(X: Floats, y: Floats) -> float:
    """The variance that a straight fit leaves."""
    design = np.column_stack([X, np.ones(len(y))])
    return float(np.var(y - design @ np.linalg.lstsq(design, y)[0]))
