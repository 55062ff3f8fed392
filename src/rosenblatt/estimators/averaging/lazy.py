"""Dask arrays and data frames: their partitions, with the labels of the same rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rosenblatt.cluster import awaited


def is_lazy(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def current_client() -> Any:
    """The Dask client that is in use, or None for local threads."""
    from dask.base import get_scheduler

    return getattr(get_scheduler(), "__self__", None)


def computed(tasks: list[Any], client: Any) -> list[Any]:
    import dask

    return list(awaited(client, client.compute(tasks)) if client else dask.compute(*tasks))


def with_labels(function: Callable[..., Any], X: Any, y: Any, weight: Any) -> list[Any]:
    """A lazy call of `function` for each partition of X, with its labels and any weights."""
    import dask

    if y is None:
        raise ValueError("A classifier requires y to be passed, but the target y is None.")
    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions, not {X.ndim}.")
    others = [y] if weight is None or np.isscalar(weight) else [y, weight]
    # Dask plans each data frame by itself. X and y would then group a folder's files differently
    # and, after a merge, hold their rows in different orders. Unplanned, they share their tasks.
    planned = not any(map(_is_frame, others))
    blocks = _blocks(X if _is_frame(X) else X.rechunk({1: -1}), planned)
    columns = [blocks, *(_cut_like(X, blocks, other) for other in others)]
    return [dask.delayed(function)(*each) for each in zip(*columns, strict=True)]


def per_partition(method: Callable[[Any], Any], X: Any, example: Any) -> Any:
    """A lazy array of the method's answers, which are like those in `example`."""

    def answer(rows: Any) -> Any:
        return method(rows) if rows.shape[0] else example[:0]

    if _is_frame(X):
        return X.map_partitions(answer, meta=example[:0])
    X, wide = X.rechunk({1: -1}), example.ndim == 2
    shape = {"chunks": (X.chunks[0], example.shape[1:])} if wide else {"drop_axis": 1}
    return X.map_blocks(answer, meta=example[:0], dtype=example.dtype, **shape)


def _is_frame(X: Any) -> bool:
    return hasattr(X, "map_partitions")


def _blocks(X: Any, planned: bool) -> list[Any]:
    return list(np.ravel(X.to_delayed(optimize_graph=planned)))


def _cut_like(X: Any, blocks: list[Any], other: Any) -> list[Any]:
    """Labels or weights in the partitions of X, which are `blocks`."""
    import dask.array as da

    sizes = _sizes(X)
    if not is_lazy(other):
        other = da.from_array(np.asarray(other), -1)
    elif None in (sizes, _sizes(other)) and other.npartitions == len(blocks):
        return _blocks(other, planned=False)  # Counting their rows would mean reading them twice.
    pieces = _blocks(other, planned=False)
    sizes, own_sizes = sizes or _counted(blocks), _sizes(other) or _counted(pieces)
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
