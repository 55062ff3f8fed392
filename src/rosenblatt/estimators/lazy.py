"""Dask arrays and data frames: their partitions, with the targets of the same rows.

Dask plans each collection by itself. Planned apart, X and y would group a folder's files
differently and, after a merge or shuffle, hold their rows in different orders. So columns of a data
frame are taken unplanned, and then share their tasks.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from rosenblatt.cluster import awaited

# Dask's names for the tasks that end a merge or shuffle of data frames.
_REORDERING = (
    "diskshuffle", "simpleshuffle", "taskshuffle", "p2pshuffle", "hashjoinp2p", "broadcastjoin",
)  # fmt: skip


def is_lazy(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def current_client() -> Any:
    """The Dask client that is in use, or None for local threads."""
    from dask.base import get_scheduler

    return getattr(get_scheduler(), "__self__", None)


def computed(tasks: list[Any], client: Any) -> list[Any]:
    import dask

    return list(awaited(client, client.compute(tasks)) if client else dask.compute(*tasks))


def in_memory(X: Any, y: Any, weight: Any) -> tuple[Any, Any, Any]:
    """X, y and the weights as they are or, if X is lazy, computed with their rows in step."""
    if not is_lazy(X):
        if is_lazy(y) or is_lazy(weight):
            _check_same_order(X, [y, weight])
        return X, y, weight
    partitions = computed(with_targets(_as_tuple, X, y, weight), current_client())
    X, y, *weights = map(_joined, zip(*partitions, strict=True))
    return X, y, weights[0] if weights else weight


def with_targets(function: Callable[..., Any], X: Any, y: Any, weight: Any) -> list[Any]:
    """A lazy call of `function` for each partition of X, with its targets and any weights."""
    import dask

    if y is None:
        raise ValueError("This model requires y to be passed, but the target y is None.")
    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions, not {X.ndim}.")
    others = [y] if weight is None or np.isscalar(weight) else [y, weight]
    _check_same_order(X, others)
    planned = not any(map(_is_frame, others))
    blocks = _blocks(X if _is_frame(X) else X.rechunk({1: -1}), planned)
    columns = [blocks, *(_cut_like(X, blocks, other) for other in others)]
    return [dask.delayed(function)(*each) for each in zip(*columns, strict=True)]


def per_partition(method: Callable[[Any], Any], X: Any, example: Any) -> Any:
    """A lazy array of the method's answers, which are like those in `example`."""
    no_rows = example[:0]

    def answer(rows: Any) -> Any:
        return method(rows) if rows.shape[0] else no_rows

    if _is_frame(X):
        return X.map_partitions(answer, meta=no_rows)
    X = X.rechunk({1: -1})
    if example.ndim == 1:
        return X.map_blocks(answer, meta=no_rows, dtype=example.dtype, drop_axis=1)
    chunks = X.chunks[0], example.shape[1:]
    return X.map_blocks(answer, meta=no_rows, dtype=example.dtype, chunks=chunks)


def _check_same_order(X: Any, others: list[Any]) -> None:
    """An array that was made from a data frame is planned already, so it can only be refused."""
    reorderings = _reorderings(X)
    if any(_reorderings(other) != reorderings for other in others):
        raise ValueError(
            "X and y, or the weights, come out of a Dask merge or shuffle separately, so their "
            "rows may be in different orders. Pass columns of one Dask frame as they are, "
            "as in fit(frame[columns], frame[target]), or persist() the frame first."
        )


def _reorderings(collection: Any) -> set[str]:
    """The names of the merges and shuffles that have yet to run for it."""
    if not is_lazy(collection):
        return set()
    names = set()
    for key, task in dict(collection.__dask_graph__()).items():
        name = str(key[0] if isinstance(key, tuple) else key)
        # After persist(), a name stays but stands for data.
        calls_a_function = isinstance(task, tuple) or hasattr(task, "func")
        if calls_a_function and any(word in name for word in _REORDERING):
            names.add(name)
    return names


def _is_frame(X: Any) -> bool:
    return hasattr(X, "map_partitions")


def _blocks(X: Any, planned: bool) -> list[Any]:
    return list(np.ravel(X.to_delayed(optimize_graph=planned)))


def _cut_like(X: Any, blocks: list[Any], other: Any) -> list[Any]:
    """Targets or weights in the partitions of X, which are `blocks`."""
    import dask.array as da

    sizes = _sizes(X)
    if not is_lazy(other):
        other = da.from_array(np.asarray(other), -1)
    elif None in (sizes, _sizes(other)) and other.npartitions == len(blocks):
        return _blocks(other, planned=False)  # Counting their rows would mean reading them twice.
    pieces = _blocks(other, planned=False)
    sizes = sizes or _counted(blocks)
    own_sizes = _sizes(other) or _counted(pieces)
    if sum(own_sizes) != sum(sizes):
        raise ValueError(f"X has {sum(sizes)} rows, but y or its weights {sum(own_sizes)}.")
    return _recut(pieces, own_sizes, sizes)


def _sizes(X: Any) -> list[int] | None:
    """The rows in each partition, if they are known."""
    return None if _is_frame(X) or np.isnan(X.chunks[0]).any() else list(X.chunks[0])


def _counted(blocks: list[Any]) -> list[int]:
    import dask

    return computed([dask.delayed(np.size)(block, 0) for block in blocks], current_client())


def _recut(pieces: list[Any], sizes: list[int], wanted: list[int]) -> list[Any]:
    import dask
    import dask.array as da

    arrays = [
        da.from_delayed(dask.delayed(np.ravel)(piece), (size,), object)
        for piece, size in zip(pieces, sizes, strict=True)
    ]
    return _blocks(da.concatenate(arrays).rechunk((tuple(wanted),)), planned=False)


def _as_tuple(*parts: Any) -> tuple[Any, ...]:
    return parts


def _joined(pieces: tuple[Any, ...]) -> Any:
    if hasattr(pieces[0], "iloc"):
        import pandas as pd

        return pd.concat(pieces)
    return sparse.vstack(pieces) if sparse.issparse(pieces[0]) else np.concatenate(pieces)
